# shellcheck shell=bash disable=SC2154
# What a VM's unit runs. The first argument names one of these functions, and the second is the VM's id.
set -euo pipefail
root=/var/lib/skerry-vms
action=$1 id=${2-}
folder=$root/vms/$id user=skerry-vm-$id table=skerry_vm_$id
# shellcheck source=/dev/null
[[ -z $id ]] || . "$folder/settings"

# The hypervisor's end of the VM's interface number $1.
device() {
  echo "skv${id:0:10}$1"
}

is_bridge() {
  [[ -d /sys/class/net/$1/bridge ]]
}

# Lets the guest send only from its own MAC and IPv4 addresses, and its cluster's.
filter() {
  local at source hook
  {
    echo "add table netdev $table; delete table netdev $table; table netdev $table {"
    for at in "${!interfaces[@]}"; do
      # What a guest sends comes in by a tap, and goes out by a macvtap.
      if is_bridge "${interfaces[at]}"; then hook=ingress; else hook=egress; fi
      echo "chain guest$at { type filter hook $hook device $(device "$at") priority filter; policy drop"
      echo "ether saddr != ${macs[at]} drop"
      echo "ether type != { ip, arp } drop"
      echo "udp sport 67 drop comment \"no DHCP server\""
      echo "arp saddr ether != ${macs[at]} drop"
      for source in "${addresses[@]}" "${floating[@]}"; do echo "arp saddr ip $source accept"; done
      for source in "${addresses[@]}" "${floating[@]}" "${ranges[@]}"; do echo "ip saddr $source accept"; done
      echo "}"
    done
    echo "}"
  } | nft --file -
}

# Adds a device beside the hypervisor's own interface, whose settings it leaves as they are.
connect() {
  local at device major minor
  disconnect
  for at in "${!interfaces[@]}"; do
    device=$(device "$at")
    if is_bridge "${interfaces[at]}"; then
      ip tuntap add dev "$device" mode tap user "$user" vnet_hdr
      # A bridge takes the lowest of its ports' addresses, so this one is high.
      ip link set dev "$device" address "fe${macs[at]:2}" mtu "$(<"/sys/class/net/${interfaces[at]}/mtu")"
      ip link set dev "$device" master "${interfaces[at]}"
    else
      ip link add link "${interfaces[at]}" name "$device" address "${macs[at]}" type macvtap mode bridge
      ip link set dev "$device" allmulticast on
      IFS=: read -r major minor < <(cat "/sys/class/net/$device"/macvtap/*/dev)
      mknod -m 600 "/dev/$device" c "$major" "$minor"
      chown "$user" "/dev/$device"
    fi
    ip link set dev "$device" addrgenmode none 2>/dev/null || true
  done
  filter
  for at in "${!interfaces[@]}"; do ip link set dev "$(device "$at")" up; done
}

disconnect() {
  local at
  for at in "${!interfaces[@]}"; do
    [[ ! -e /sys/class/net/$(device "$at") ]] || ip link delete "$(device "$at")"
    rm -f "/dev/$(device "$at")"
  done
  nft "add table netdev $table; delete table netdev $table"
}

# Becomes QEMU, whose output is the guest's serial console.
run() {
  local qemu options emulated=max at device descriptor
  qemu=$(command -v "qemu-system-$(uname -m)" || echo /usr/libexec/qemu-kvm)
  if [[ $(uname -m) == x86_64 ]]; then
    # Some images' GRUB does not boot without a display adapter.
    options=(-machine q35 -device VGA)
    # x86-64-v2. The instructions that later processors have for speed are the slowest to emulate.
    emulated=qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt
  else
    options=(-machine "virt,gic-version=max" -bios /usr/share/AAVMF/AAVMF_CODE.fd)
  fi
  if [[ $emulates == true ]]; then options+=(-accel "tcg,tb-size=1024" -cpu "$emulated"); else options+=(-accel kvm -cpu host); fi
  for at in "${!interfaces[@]}"; do
    device=$(device "$at")
    if [[ -c /dev/$device ]]; then
      exec {descriptor}<>"/dev/$device"
      options+=(-netdev "tap,id=net$at,fd=$descriptor")
    else
      options+=(-netdev "tap,id=net$at,ifname=$device,script=no,downscript=no")
    fi
    options+=(-device "virtio-net-pci,netdev=net$at,mac=${macs[at]},host_mtu=$(<"/sys/class/net/$device/mtu"),romfile=")
  done
  mkfifo "$RUNTIME_DIRECTORY"/monitor.{in,out}
  exec "$qemu" -name "$name" -uuid "736b6572-7279-4000-8000-$id" -nodefaults -no-user-config -display none \
    -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny \
    -smp "$cpus" -m "$memory_mib" "${options[@]}" -device virtio-rng-pci \
    -drive "id=disk,if=none,format=qcow2,file=$folder/disk.qcow2" -device virtio-blk-pci,drive=disk,bootindex=0 \
    -blockdev "node-name=seed,driver=vvfat,dir=$folder/seed,label=CIDATA,read-only=on" -device virtio-blk-pci,drive=seed \
    -smbios type=1,serial=ds=nocloud -chardev stdio,id=console,signal=off -serial chardev:console \
    -chardev "pipe,id=monitor,path=$RUNTIME_DIRECTORY/monitor" -mon monitor
}

# Presses the guest's power button, and waits for it.
shut_down() {
  [[ -n ${MAINPID-} ]] || return 0
  echo system_powerdown 1<>"$RUNTIME_DIRECTORY/monitor.in"
  tail --pid="$MAINPID" --sleep-interval=0.1 --follow /dev/null
}

# Puts back the filters that something flushes, as a reload of nftables does.
keep_filters() {
  { echo && nft monitor destroy tables; } | while read -r _; do
    for folder in "$root"/vms/*/; do
      id=$(basename "$folder")
      if [[ -e /sys/class/net/$(device 0) ]] && ! nft list table netdev "skerry_vm_$id" &>/dev/null; then
        bash "$0" filter "$id" || true
      fi
    done
  done
}

"$action"
