# shellcheck shell=bash disable=SC2034
# Comes before every script that runs on a host, less the functions that the script does not need. To make that possible,
# each function is one paragraph, and calls only those above it.
set -euo pipefail
umask 022
cd /
export LC_ALL=C HOME=/root DEBIAN_FRONTEND=noninteractive
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin

claim_file=/etc/skerry/claim
state=/var/lib/skerry
binary_cache=/var/cache/skerry-binaries

fail() {
  echo "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# Sets the variable $1 to the first line of the file $2 that begins with $3, less that beginning; or else to nothing.
# Like the other functions that every login runs, it starts no process: on a small board each takes a tenth of a second.
line_of() {
  local line
  printf -v "$1" ''
  [[ -r $2 ]] || return 0
  while IFS= read -r line || [[ -n $line ]]; do
    [[ $line == "${3-}"* ]] || continue
    printf -v "$1" %s "${line#"${3-}"}"
    return
  done <"$2"
}

# Prints the machine's memory as a key=value line.
report_memory() {
  local total
  line_of total /proc/meminfo MemTotal:
  echo "memory_kib=${total//[!0-9]/}"
}

# Prints how the name of each file in the cache begins. That name is its SHA-256.
report_cache() {
  local file
  [[ ! -L $binary_cache ]] || return 0
  for file in "$binary_cache"/*; do
    [[ ! $file =~ /([0-9a-f]{16})[0-9a-f]{48}$ ]] || echo "cached=${BASH_REMATCH[1]}"
  done
}

# Stops unless the machine carries the claim $1.
require_claim() {
  local found
  line_of found "$claim_file"
  if [[ $found != "$1" ]]; then
    echo "its $claim_file says ${found:-none}, not $1" >&2
    exit 97
  fi
}

# Records that the piece $1 is in place with the fingerprint $2.
stamp() {
  echo "$2" >"$state/stamps/$1"
}

# Runs apt-get, waiting out whoever else is using it.
apt_get() {
  local output
  until output=$(apt-get -qq -y -o DPkg::Lock::Timeout=60 "$@" 2>&1 </dev/null); do
    [[ $output == *"Could not get lock"* ]] || fail "$output"
    sleep 5
  done
}

# Has what follows go through the cluster's proxy, if it has one.
use_proxy() {
  local line
  [[ -f /etc/skerry/proxy.env ]] || return 0
  while IFS= read -r line; do export "${line?}"; done </etc/skerry/proxy.env
}

# Makes the NAME=VALUE lines in $1 that proxy, also for later steps.
keep_proxy() {
  if [[ -n $1 ]]; then (umask 077 && printf %s "$1" >/etc/skerry/proxy.env); else rm -f /etc/skerry/proxy.env; fi
  use_proxy
}

install_packages() {
  use_proxy
  # At a machine's first boot, cloud-init may yet change where packages come from.
  if [[ -e /run/cloud-init/status.json && ! -e /run/cloud-init/result.json ]]; then
    timeout 120 cloud-init status --wait &>/dev/null || true
  fi
  if has apt-get; then
    apt_get update
    apt_get install --no-install-recommends "$@"
  elif has dnf; then
    dnf -q -y install "$@" </dev/null
  else
    fail "neither apt-get nor dnf is here; install $* yourself"
  fi
}

# Puts the program $1 of /opt/skerry/bin on everyone's path, unless the machine has its own. A release removes the link.
link_program() {
  [[ -e /usr/local/bin/$1 ]] || ln -sf "/opt/skerry/bin/$1" /usr/local/bin/
}
