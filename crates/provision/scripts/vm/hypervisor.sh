# shellcheck shell=bash disable=SC2154
# Readies a machine to run VMs, drops the images that are not among $images, and describes it as key=value lines.
machine=$(uname -m)
if [[ $emulates == false ]]; then
  modprobe --all --quiet kvm_intel kvm_amd 2>/dev/null || true
  # The device can be there although the CPU cannot virtualise.
  if ! { : <>/dev/kvm; } 2>/dev/null || [[ ! -c /dev/kvm ]] ||
    { [[ $machine == x86_64 ]] && ! grep -qwE 'vmx|svm' /proc/cpuinfo; }; then
    echo lacks=kvm
    exit 0
  fi
fi

missing=()
if ! has "qemu-system-$machine" && [[ ! -x /usr/libexec/qemu-kvm ]]; then
  case $machine-$(has apt-get && echo apt) in
  x86_64-apt) missing+=(qemu-system-x86) ;;
  *-apt) missing+=(qemu-system-arm qemu-efi-aarch64) ;;
  *) missing+=(qemu-kvm-core) ;;
  esac
fi
has qemu-img || if has apt-get; then missing+=(qemu-utils); else missing+=(qemu-img); fi
has nft || missing+=(nftables)
((${#missing[@]} == 0)) || install_packages "${missing[@]}"

open_root
for file in "$root"/images/{*.{qcow2,raw,damaged},checked/*}; do
  name=${file##*/}
  [[ " ${images[*]} " == *" ${name%.*} "* ]] || rm -f "$file"
done

echo "free_bytes=$(free_bytes)"
for folder in "$root"/vms/*/; do
  [[ -d $folder ]] || continue
  echo "vm=$(basename "$folder")"
  stat --format='vm_blocks=%b' "$folder/disk.qcow2" 2>/dev/null || true
done
ip -o link show | while read -r _ link _; do echo "interface=${link%%[@:]*}"; done
ip -o -4 address show scope global | while read -r _ link _ address _; do echo "address=$link $address"; done
ip -4 route show default | sed -n 's/^default via \([^ ]*\).*/gateway=\1/p'
cat /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf /etc/resolv.conf 2>/dev/null |
  sed -nE 's/^nameserver\s+(\S+).*/nameserver=\1/p' || true
