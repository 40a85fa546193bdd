# shellcheck shell=bash disable=SC2154
# Describes the machine as key=value lines. Changes nothing. $1 is sshd's SSH_CONNECTION.
has ip || fail "the ip command is missing; install iproute2"
read -r _ _ arrival _ <<<"$1" || true

echo "hostname=$(uname -n)"
echo "machine_id=$(cat /etc/machine-id 2>/dev/null)"
echo "os=$(sed -n 's/^PRETTY_NAME="\{0,1\}\([^"]*\).*/\1/p' /etc/os-release)"
echo "kernel=$(uname -r)"
echo "architecture=$(uname -m)"
echo "cpus=$(getconf _NPROCESSORS_ONLN)"
echo "memory_kib=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
echo "clock=$(date +%s)"
echo "arrival=${arrival:-}"
echo "claim=$(cat "$claim_file" 2>/dev/null)"
[[ -z $(ls -A "$set_aside" 2>/dev/null) ]] || echo set_aside=yes
# Prints the network cards under the interface $1. A bridge or a bond often has a MAC that wakes none of them.
cards_under() {
  local lower
  [[ ! -e /sys/class/net/$1/device ]] || echo "$1"
  for lower in "/sys/class/net/$1"/lower_*; do [[ ! -e $lower ]] || cards_under "${lower##*/lower_}"; done
}
ip -o -4 address show scope global | while read -r _ link _ address _; do
  [[ $link != skerry0 && $link != skerry-vxlan ]] || continue
  echo "address=$address"
  read -r card _ <<<"$(cards_under "$link")"
  ip -o link show dev "${card:-$link}" | sed -nE "s,.* (link/ether|permaddr) ([^ \\]*).*,mac=${address%/*} \2,p"
done

if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
  echo cgroup=2
  grep -qw memory /sys/fs/cgroup/cgroup.controllers || echo lacks=memory-cgroup
else
  echo cgroup=1
  [[ -d /sys/fs/cgroup/memory ]] || echo lacks=memory-cgroup
fi
[[ -d /run/systemd/system ]] || echo lacks=systemd
grep -qw overlay /proc/filesystems || modprobe -qn overlay 2>/dev/null || echo module=overlay
[[ -d /proc/sys/net/bridge ]] || modprobe -qn br_netfilter 2>/dev/null || echo module=br_netfilter
(($(wc -l </proc/swaps) < 2)) || echo swap=on
[[ $(cat /sys/fs/selinux/enforce 2>/dev/null) != 1 ]] || echo selinux=enforcing

if has ufw && [[ $(ufw status 2>/dev/null) == "Status: active"* ]]; then echo firewall=ufw; fi
if systemctl is-active --quiet firewalld 2>/dev/null; then echo firewall=firewalld; fi

for trace in /var/lib/kubelet/{config.yaml,pods} /etc/kubernetes/kubelet.conf /var/lib/rancher/{k3s,rke2} /var/lib/k0s \
  /var/snap/microk8s; do
  [[ ! -e $trace ]] || echo "kubernetes=$trace"
done
