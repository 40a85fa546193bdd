# shellcheck shell=bash disable=SC2034
# What the scripts for a hypervisor share. It comes before them.
root=/var/lib/skerry-vms

# Makes the folders, and stops unless their layout is this release's.
open_root() {
  install -d -m 711 "$root" "$root/vms"
  install -d -m 700 "$root/images" "$root/images/checked"
  [[ -s $root/format ]] || echo 1 >"$root/format"
  [[ $(<"$root/format") == 1 ]] || fail "a newer Skerry has set up this hypervisor; upgrade the operator"
}

# Waits until no other script is at work on VMs, also none that a stopped operator has left running.
lock_vms() {
  exec 9>>"$root/lock"
  flock 9
}

free_bytes() {
  df --block-size=1 --output=avail "$root" | tail -n 1 | tr -d ' '
}

# Stops unless $1 bytes are free for $2.
require_space() {
  local free
  free=$(free_bytes)
  ((free >= $1)) || fail "$2 needs $(($1 >> 20)) MiB, and the disk of $root has $((free >> 20)) MiB free; make room there"
}

sha256_of() {
  if has openssl; then openssl dgst -sha256 -r <"$1"; else sha256sum <"$1"; fi | cut -c -64
}

# Stops if the image $1 has been found to be damaged.
refuse_damaged() {
  [[ -e $root/images/$1.damaged ]] || return 0
  fail "the image was damaged before it was added ($(<"$root/images/$1.damaged")); add a sound one with \`skerry osimage add\`"
}

# Puts its input in the file $1, whole or not at all.
put() {
  cat >"$1.new"
  sync "$1.new"
  mv "$1.new" "$1"
}
