# shellcheck shell=bash disable=SC2154
# Ends the VM $id, and removes all of it. Its folder goes last, so what is cut short is found and done again.
[[ -d $root ]] || exit 0
open_root
lock_vms
user=skerry-vm-$id
if [[ -e /etc/systemd/system/$user.service ]]; then
  systemctl disable --quiet "$user.service"
  # The stop is queued first, so that systemd does not restart what the kill ends.
  systemctl stop --no-block "$user.service"
  systemctl kill --kill-who=main --signal=KILL "$user.service" 2>/dev/null || true
  systemctl stop "$user.service"
  systemctl reset-failed "$user.service" 2>/dev/null || true
  rm "/etc/systemd/system/$user.service"
  systemctl daemon-reload
fi
[[ ! -e $root/vms/$id/settings ]] || bash "$root/runtime.sh" disconnect "$id"
if id -u "$user" &>/dev/null; then userdel "$user"; fi
rm -rf --one-file-system "$root/vms/${id:?}"
