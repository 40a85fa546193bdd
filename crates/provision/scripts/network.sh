#!/bin/bash
# Lets the pod range $1 through this machine, and out of it under the machine's own address. Runs at each boot.
# Where there are more arguments, it sends DNS queries for the address $2 to the relay at $3.
set -euo pipefail
pods=$1
before=/var/lib/skerry/sysctl.before

grep -qw overlay /proc/filesystems || modprobe overlay
[[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
for file in /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-ip{,6}tables; do
  [[ $(<"$file") != 1 ]] || continue
  grep -qs "^$file " "$before" || echo "$file $(<"$file")" >>"$before"
  echo 1 >"$file"
done

iptables-restore --wait --noflush <<RULES
*filter
:SKERRY-FORWARD -
-A SKERRY-FORWARD -s $pods -j ACCEPT
-A SKERRY-FORWARD -d $pods -j ACCEPT
COMMIT
*nat
:SKERRY-POSTROUTING -
-A SKERRY-POSTROUTING -s $pods ! -d $pods -j MASQUERADE
COMMIT
RULES

# Appended, so kube-proxy's rules come first, and only the policy, which Docker and ufw set to DROP, is overruled.
jump() {
  iptables --wait -t "$1" -C "$2" -j "SKERRY-$2" 2>/dev/null || iptables --wait -t "$1" -A "$2" -j "SKERRY-$2"
}
jump filter FORWARD
jump nat POSTROUTING

# At a boot, a pool's sysctls were set before the modules above had added theirs.
[[ ! -f /etc/sysctl.d/zz-skerry.conf ]] || /usr/lib/systemd/systemd-sysctl /etc/sysctl.d/zz-skerry.conf || true

(($# > 1)) || exit 0
iptables-restore --wait --noflush <<RULES
*nat
:SKERRY-PREROUTING -
:SKERRY-OUTPUT -
-A SKERRY-PREROUTING -s $pods -j SKERRY-OUTPUT
-A SKERRY-OUTPUT -d $2 -p udp --dport 53 -j DNAT --to-destination $3
-A SKERRY-OUTPUT -d $2 -p tcp --dport 53 -j DNAT --to-destination $3
COMMIT
RULES
jump nat PREROUTING
jump nat OUTPUT
