# shellcheck shell=bash disable=SC2154
# Describes the machine as key=value lines. Changes nothing. $1 is sshd's SSH_CONNECTION.
has ip || fail "the ip command is missing; install iproute2"
read -r _ _ arrival _ <<<"$1" || true

# Prints the key $1 with a line of the file $2, as line_of finds it.
report() {
  local value
  line_of value "${@:2}"
  echo "$1=${value//\"/}"
}

read -r hostname kernel architecture < <(uname -nrm)
printf 'hostname=%s\nkernel=%s\narchitecture=%s\nclock=%(%s)T\n' "$hostname" "$kernel" "$architecture" -1
report machine_id /etc/machine-id
report os /etc/os-release PRETTY_NAME=
report claim "$claim_file"
report_cache
report_memory
echo "glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null)"
echo "cpus=$(getconf _NPROCESSORS_ONLN)"
if has containerd && read -r _ _ version _ < <(containerd --version 2>/dev/null); then echo "containerd=$version"; fi
echo "arrival=${arrival:-}"
[[ ! -d $set_aside || -z $(ls -A "$set_aside") ]] || echo set_aside=yes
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
  [[ " $(</sys/fs/cgroup/cgroup.controllers) " == *" memory "* ]] || echo lacks=memory-cgroup
else
  echo cgroup=1
  [[ -d /sys/fs/cgroup/memory ]] || echo lacks=memory-cgroup
fi
[[ -d /run/systemd/system ]] || echo lacks=systemd
[[ -d /sys/module/overlay || $(</proc/filesystems) == *overlay* ]] || modprobe -qn overlay 2>/dev/null || echo module=overlay
[[ -d /proc/sys/net/bridge ]] || modprobe -qn br_netfilter 2>/dev/null || echo module=br_netfilter
line_of swap /proc/swaps /
[[ -z $swap ]] || echo swap=on
line_of enforces /sys/fs/selinux/enforce
[[ $enforces != 1 ]] || echo selinux=enforcing

if has ufw && [[ $(ufw status 2>/dev/null) == "Status: active"* ]]; then echo firewall=ufw; fi
if has firewalld && systemctl is-active --quiet firewalld 2>/dev/null; then echo firewall=firewalld; fi

for trace in /var/lib/kubelet/{config.yaml,pods} /etc/kubernetes/kubelet.conf /var/lib/rancher/{k3s,rke2} /var/lib/k0s \
  /var/snap/microk8s; do
  [[ ! -e $trace ]] || echo "kubernetes=$trace"
done
