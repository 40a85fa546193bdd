#!/bin/bash
# Checks the sandbox and a cluster's life on cgroup v2, whichever version this machine has, in a virtual machine without a
# network. The guest is this machine's own release of Debian or Ubuntu, so that it can run what was built here. QEMU
# emulates it in software, and is installed in the guest's tree rather than on this machine. For x86-64.
#
# Usage, as Cargo's runner: scripts/test-cgroup-v2.sh E2E-TEST-BINARY [sandbox|cluster]...     (default: both)
set -euo pipefail
scripts=$(realpath "$(dirname "$0")")

if [ "${1:-}" != --unshared ]; then
    exec "$scripts/as-root.sh" "to build a virtual machine's disk" nice unshare --mount "$0" --unshared "$@"
fi
tests=$(realpath "$2")
skerry=${tests%/deps/*}/skerry
shift 2
[ $# -gt 0 ] || set -- sandbox cluster

image=$("$skerry" fetch -o json | sed -n 's/.*"sandboxImage": "\(.*\)".*/\1/p')
cache=${image%/sandbox/*}
# shellcheck source=/dev/null
read -r distribution release < <(. /etc/os-release && echo "$ID $VERSION_CODENAME")
guest=$cache/sandbox/guest-$release
work=$(mktemp -d /var/tmp/skerry-cgroup-v2.XXXXXX)
trap 'rm -rf "$work"' EXIT

if [ ! -d "$guest" ]; then
    echo "Building the guest, once, in $guest" >&2
    kernel=linux-image-cloud-amd64
    [ "$distribution" = debian ] || kernel=linux-image-virtual
    rm -rf "$guest.partial"
    debootstrap --variant=minbase "$release" "$guest.partial" >/dev/null
    DEBIAN_FRONTEND=noninteractive chroot "$guest.partial" sh -c 'apt-get update -qq && apt-get install -qq "$@"' - \
        --no-install-recommends $kernel initramfs-tools qemu-system-x86 systemd-sysv dbus \
        ca-certificates curl iproute2 nftables openssh-client >/dev/null
    rm -f "$guest.partial"/var/cache/apt/archives/*.deb
    mv "$guest.partial" "$guest"
fi

# Shows this machine's $1 at $2 in the guest's tree, for as long as this script runs.
show() {
    if [ -d "$1" ]; then mkdir -p "$guest$2"; else mkdir -p "$guest${2%/*}" && touch "$guest$2"; fi
    mount --bind "$1" "$guest$2"
}
for part in programs compressed packages/pins.txt "${image#"$cache"/}"; do
    show "$cache/$part" "/var/cache/skerry/$part"
done
show "$scripts/cgroup-v2-guest.sh" /usr/local/bin/check
show "$scripts/../examples/power" /examples
show "$tests" /usr/local/bin/e2e
show "$skerry" /usr/local/bin/skerry
# The tests know the binary by this path.
show "$skerry" "$skerry"
mke2fs -q -t ext4 -d "$guest" "$work/disk" 16G

show "$work" /mnt
show /dev/urandom /dev/urandom
boot="root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.unified_cgroup_hierarchy=1 panic=-1"
# Emulation is too slow for Kubernetes' fixed timeouts. A guest that overrates its cycle counter has a slow clock.
slowdown=6
megahertz=$(sed -n '/^cpu MHz/{s/.*: \([0-9]*\).*/\1/p;q}' /proc/cpuinfo)
boot+=" tsc=reliable tsc_early_khz=$((megahertz * 1000 * slowdown))"
run="systemd.run=\"/usr/local/bin/check $*\" systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force"
timeout --foreground 2h chroot "$guest" qemu-system-x86_64 -accel tcg -smp 2 -m 4G -nodefaults -display none -no-reboot \
    -kernel "$(chroot "$guest" sh -c 'ls /boot/vmlinuz-*')" -initrd "$(chroot "$guest" sh -c 'ls /boot/initrd.img-*')" \
    -append "$boot $run" -drive file=/mnt/disk,format=raw,if=virtio,cache=unsafe -device virtio-rng-pci \
    -serial stdio </dev/null | tee "$work/console"
grep -q '^cgroup v2: passed' "$work/console"
