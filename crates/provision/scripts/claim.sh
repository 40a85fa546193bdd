# shellcheck shell=bash disable=SC2154
# Writes the claim on a machine that has none, and reports what is installed and what sets the machine apart.
if [[ ! -e $claim_file ]]; then
  mkdir -p "${claim_file%/*}"
  draft=$claim_file.$$
  echo "$claim" >"$draft"
  sync "$draft"
  # Of two operators that race, only one makes the link.
  ln "$draft" "$claim_file" 2>/dev/null || true
  rm "$draft"
fi
require_claim "$claim"

[[ -d $state/stamps ]] || mkdir -p "$state/stamps"
# A password could be guessed from the fingerprint of the file that holds it.
chmod 700 "$state/stamps"
# The layout of /etc/skerry, /opt/skerry and /var/lib/skerry.
[[ -s $state/format ]] || echo 1 >"$state/format"
line_of format "$state/format"
[[ $format == 1 ]] || fail "a newer Skerry built this host; upgrade the operator"
for file in "$state"/stamps/*; do
  [[ -f $file ]] || continue
  line_of fingerprint "$file"
  echo "stamp=${file##*/} $fingerprint"
done

report_cache
report_memory
if systemd-detect-virt --quiet --container; then echo container=yes; fi
line_of capabilities /proc/self/status $'CapEff:\t'
((0x$capabilities >> 24 & 1)) || echo "file_limit=$(ulimit -Hn)" # without CAP_SYS_RESOURCE

# Pods cannot use a resolver on the host's loopback, and CoreDNS would ask itself.
on_loopback=$'\nnameserver[[:blank:]]+(127\\.|::1)'
for file in /etc/resolv.conf /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf; do
  [[ -r $file ]] || continue
  text=$'\n'$(<"$file")
  if [[ $text == *$'\n'nameserver* && ! $text =~ $on_loopback ]]; then
    echo "resolv_conf=$file"
    exit 0
  fi
done
sed -nE 's/^nameserver\s+(\S+).*/resolver=\1/p; s/^(search|domain)\s+/search=/p' /etc/resolv.conf 2>/dev/null || true
