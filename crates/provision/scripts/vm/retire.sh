# shellcheck shell=bash disable=SC2154
# Removes the images and the service that VMs needed, unless a VM is left. Packages stay.
[[ -d $root ]] || exit 0
lock_vms
[[ -z $(ls -A "$root/vms" 2>/dev/null) ]] || exit 0
systemctl disable --quiet --now skerry-vm-filters.service 2>/dev/null || true
rm -f /etc/systemd/system/skerry-vm-filters.service
systemctl daemon-reload
rm -rf --one-file-system "$root"/{images,vms,runtime.sh,format,lock}
# It may be a mount point.
rmdir "$root" 2>/dev/null || true
