#!/bin/bash
# Builds what the tests of VMs and BMCs need, once, in the cache beside the sandbox's image. For x86-64.
#
#   debian-13.qcow2   A cloud image laid out like Debian's own: GRUB, the cloud kernel, cloud-init and netplan.
#   packages/         QEMU and ipmitool, for a sandbox host.
#   sushy/            A virtual environment with sushy-tools, a Redfish service.
#
# The tests have no route out, so the guest and the host each have an APT repository with the packages that Skerry installs there.
#
# Usage: scripts/build-machine-fixtures.sh SKERRY-BINARY
set -euo pipefail

if [ "${1:-}" != --unshared ]; then
    exec "$(dirname "$0")/as-root.sh" "to build a virtual machine's disk" nice unshare --mount "$0" --unshared "$@"
fi
sandbox=$("$2" fetch -o json | sed -n 's/.*"sandboxImage": "\(.*\)".*/\1/p')
folder=${sandbox%/*}/machine-fixtures
mkdir -p "$folder"
work=$(mktemp -d "$folder/work.XXXXXX")
trap 'umount --quiet --recursive "$work/tree" || true; rm -rf --one-file-system "$work"' EXIT
tree=$work/tree
export DEBIAN_FRONTEND=noninteractive LC_ALL=C

apt_in_tree() {
    chroot "$tree" apt-get -qq --no-install-recommends "$@" >/dev/null
}

# Makes /srv/packages in the tree a repository of these packages, and of what they need that the tree lacks.
gather() {
    apt_in_tree clean
    apt_in_tree install --download-only "$@"
    mkdir -p "$tree/srv/packages"
    mv "$tree"/var/cache/apt/archives/*.deb "$tree/srv/packages"
    (cd "$tree/srv/packages" && for file in *.deb; do
        dpkg-deb --field "$file"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c -64)"
    done >Packages)
}

if [ ! -d "$folder/packages" ]; then
    echo "Fetching QEMU's packages" >&2
    cp -a "$sandbox" "$tree"
    cp /etc/resolv.conf /etc/hosts "$tree/etc"
    apt_in_tree update
    gather qemu-system-x86 qemu-utils ipmitool
    mv "$tree/srv/packages" "$folder/packages"
    rm -rf "$tree"
fi

if [ ! -x "$folder/sushy/bin/sushy-emulator" ]; then
    /usr/bin/python3 -m venv --clear "$folder/sushy"
    "$folder/sushy/bin/pip" install --quiet sushy-tools==2.2.0
fi

if [ ! -f "$folder/debian-13.qcow2" ]; then
    echo "Building a cloud image of Debian 13" >&2
    debootstrap --variant=minbase trixie "$tree" >/dev/null
    mount --bind "$tree" "$tree"
    mount -t proc proc "$tree/proc"
    printf '#!/bin/sh\nexit 101\n' >"$tree/usr/sbin/policy-rc.d"
    chmod +x "$tree/usr/sbin/policy-rc.d"
    apt_in_tree install linux-image-cloud-amd64 initramfs-tools zstd grub-pc-bin grub2-common systemd-sysv dbus udev \
        libpam-systemd cloud-init cloud-guest-utils fdisk e2fsprogs netplan.io openssh-server sudo iproute2 procps \
        systemd-timesyncd ca-certificates
    gather containerd iptables nftables keepalived systemd-resolved
    chroot "$tree" sh -c 'dpkg --install /srv/packages/systemd-resolved_*.deb' >/dev/null
    echo 'deb [trusted=yes] file:/srv/packages ./' >"$tree/etc/apt/sources.list"
    echo 'apt: {preserve_sources_list: true}' >"$tree/etc/cloud/cloud.cfg.d/10-repository.cfg"
    echo 'LABEL=root / ext4 rw,discard,errors=remount-ro,x-systemd.growfs 0 1' >"$tree/etc/fstab"
    rm -rf "$tree"/{usr/sbin/policy-rc.d,etc/ssh/ssh_host_*,etc/hostname,var/lib/dbus/machine-id,var/lib/apt/lists/*_*}
    echo uninitialized >"$tree/etc/machine-id"

    # update-grub cannot run without the disk, so the first boot has a menu made by hand.
    mkdir -p "$tree/boot/grub"
    cp -r "$tree/usr/lib/grub/i386-pc" "$tree/boot/grub"
    consoles='console=tty0 console=ttyS0,115200'
    printf '%s\n' GRUB_TIMEOUT=0 GRUB_TERMINAL=console "GRUB_CMDLINE_LINUX='$consoles'" >"$tree/etc/default/grub"
    printf '%s\n' "linux /vmlinuz root=LABEL=root ro $consoles" 'initrd /initrd.img' boot >"$tree/boot/grub/grub.cfg"
    chroot "$tree" grub-mkimage -O i386-pc -p '(hd0,msdos1)/boot/grub' -o /boot/core.img biosdisk part_msdos ext2 linux boot
    umount "$tree/proc"

    disk=$work/disk.raw
    truncate --size 2G "$disk"
    echo 'start=2048, bootable' | sfdisk --quiet "$disk"
    mke2fs -q -t ext4 -L root -d "$tree" -E offset=1048576 "$disk" 2047M
    dd if="$tree/usr/lib/grub/i386-pc/boot.img" of="$disk" bs=440 count=1 conv=notrunc status=none
    dd if="$tree/boot/core.img" of="$disk" seek=1 conv=notrunc status=none
    qemu-img convert -f raw -O qcow2 "$disk" "$work/disk.qcow2"
    mv "$work/disk.qcow2" "$folder/debian-13.qcow2"
fi
