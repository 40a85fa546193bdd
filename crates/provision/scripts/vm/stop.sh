# shellcheck shell=bash disable=SC2154
# Shuts the VM $id down, and keeps it from starting with its hypervisor.
systemctl disable --quiet --now "skerry-vm-$id.service"
