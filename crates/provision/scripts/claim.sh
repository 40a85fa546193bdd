# shellcheck shell=bash disable=SC2154
# Writes the claim on a machine that has none, and reports what is installed and what sets the machine apart.
if [[ ! -e $claim_file ]]; then
  mkdir -p "${claim_file%/*}"
  draft=$(mktemp "$claim_file.XXXXXX")
  echo "$claim" >"$draft"
  sync "$draft"
  # Of two operators that race, only one makes the link.
  ln "$draft" "$claim_file" 2>/dev/null || true
  rm "$draft"
fi
require_claim "$claim"

mkdir -p "$state/stamps"
# The layout of /etc/skerry, /opt/skerry and /var/lib/skerry.
[[ -s $state/format ]] || echo 1 >"$state/format"
[[ $(<"$state/format") == 1 ]] || fail "a newer Skerry built this host; upgrade the operator"
for file in "$state"/stamps/*; do
  [[ ! -f $file ]] || echo "stamp=${file##*/} $(<"$file")"
done

echo "memory_kib=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
if systemd-detect-virt --quiet --container; then echo container=yes; fi
capabilities=$(sed -n 's/^CapEff:\s*//p' /proc/self/status)
((0x$capabilities >> 24 & 1)) || echo "file_limit=$(ulimit -Hn)" # without CAP_SYS_RESOURCE

# Pods cannot use a resolver on the host's loopback, and CoreDNS would ask itself.
for file in /etc/resolv.conf /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf; do
  if grep -qs '^nameserver' "$file" && ! grep -qE '^nameserver\s+(127\.|::1)' "$file"; then
    echo "resolv_conf=$file"
    exit 0
  fi
done
sed -nE 's/^nameserver\s+(\S+).*/resolver=\1/p; s/^(search|domain)\s+/search=/p' /etc/resolv.conf 2>/dev/null || true
