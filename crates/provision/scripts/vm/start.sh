# shellcheck shell=bash disable=SC2154
# Makes the VM $id unless it is there, gives it its settings, and starts it. Prints its host key, or that its image is due.
open_root
folder=$root/vms/$id
user=skerry-vm-$id

# Asks the subnet who has the VM's addresses. The answers are read later, so that nothing waits for them.
ask_neighbours() {
  for at in "${!addresses[@]}"; do
    [[ $(ip route get "${addresses[at]}" 2>/dev/null) == "${addresses[at]} dev ${interfaces[at]} "* ]] || continue
    ip neighbour flush to "${addresses[at]}"
    echo >"/dev/udp/${addresses[at]}/9" || true
  done
}

require_free_addresses() {
  for address in "${addresses[@]}"; do
    if grep -qsxF "$address" "$root"/vms/*/addresses || [[ -n $(ip -o address show to "$address") ]] ||
      [[ -n $(ip neighbour show to "$address" nud reachable) ]]; then
      fail "another machine has the address $address; stop that, or take the address out of the hypervisor's or the slot"
    fi
  done
}

make_vm() {
  rm -rf --one-file-system "$folder"
  require_free_addresses
  # The disk takes all its space now, so that nothing which fills the hypervisor later can stop the VM.
  local space=$((disk_bytes + disk_bytes / 1000 + (16 << 20))) complaint
  require_space "$space" "the VM's disk"
  id -u "$user" &>/dev/null || useradd --system --user-group --home-dir / --shell /usr/sbin/nologin "$user"
  trap 'rm -rf --one-file-system "$folder"' EXIT
  install -d -m 750 -g "$user" "$folder" "$folder/seed"
  # By its own link the VM keeps its image, whatever becomes of the hypervisor's.
  ln "$image" "$folder/image"
  qemu-img create -q -f qcow2 -b image -F "${image##*.}" "$folder/disk.qcow2" "$disk_bytes"
  complaint=$(fallocate --keep-size --length "$space" "$folder/disk.qcow2" 2>&1) ||
    [[ $complaint == *supported* ]] || fail "$complaint"
  chown "$user" "$folder/disk.qcow2"
  echo "$user_data" >"$folder/seed/user-data"
  echo "$meta_data" >"$folder/seed/meta-data"
  echo "$network_config" >"$folder/seed/network-config"
  printf '%s\n' "${addresses[@]}" >"$folder/addresses"
  sync "$folder"/{disk.qcow2,addresses} "$folder"/seed/*
  # This comes last, and says that the VM is whole.
  put "$folder/host-key" <<<"$host_key"
  trap - EXIT
}

# Whether the image $1 has its hash. It is read again once it has been written to, or after a day, since disks rot.
is_sound() {
  local checked=$root/images/checked/$sha256
  [[ $checked -nt $1 && -n $(find "$checked" -mtime -1) ]] && return
  [[ $(sha256_of "$1") == "$sha256" ]] && touch "$checked"
}

if [[ ! -e $folder/host-key ]]; then
  [[ $may_make == true ]] || fail "the hypervisor does not have it"
  refuse_damaged "$sha256"
  ask_neighbours
  sleep 0.3 &
  image=$(find "$root/images" -name "$sha256.*")
  # A damaged one is sent again.
  if [[ -z $image ]] || ! is_sound "$image"; then
    rm -f "$image"
    echo lacks=image
    exit 0
  fi
  wait
fi
lock_vms
[[ -e $folder/host-key ]] || make_vm

put "$root/runtime.sh" <<<"$runtime"
declare -p name emulates cpus memory_mib interfaces macs addresses floating ranges | put "$folder/settings"
units=/etc/systemd/system
if [[ $(cat "$units/$user.service" "$units/skerry-vm-filters.service" 2>/dev/null) != "$unit"$'\n'"$filters_unit" ]]; then
  put "$units/$user.service" <<<"$unit"
  put "$units/skerry-vm-filters.service" <<<"$filters_unit"
  systemctl daemon-reload
fi
systemctl is-enabled --quiet "$user.service" || systemctl enable --quiet "$user.service"
if systemctl is-active --quiet "$user.service"; then
  bash "$root/runtime.sh" filter "$id"
else
  # QEMU has read its arguments and opened its files within this time.
  if ! { systemctl restart "$user.service" 2>/dev/null && sleep 1 && systemctl is-active --quiet "$user.service"; }; then
    fail "QEMU does not start: $(journalctl --quiet --output=cat --lines=4 --identifier="$user")"
  fi
fi
echo "host_key=$(<"$folder/host-key")"
