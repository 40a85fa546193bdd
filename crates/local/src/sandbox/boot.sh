#!/bin/sh
# Runs as PID 1 of a host's new namespaces: assembles its file systems, and becomes systemd.
# After the named arguments come the cgroup v1 hierarchies, such as cpu,cpuacct; none means cgroup v2.
set -eu
disk=$1 image=$2 name=$3 sysfs=$4 sysfs_mount=$5
shift 5
umask 022

bind() {
    mkdir -p "$2"
    mount --bind "$1" "$2"
}

# Shows the text $2 in place of the kernel's file /proc/$1.
pretend() {
    [ -e "proc/$1" ] || return 0
    echo "$2" >"run/skerry-sandbox/${1##*/}"
    mount --bind "run/skerry-sandbox/${1##*/}" "proc/$1"
}

echo "$name" >/proc/sys/kernel/hostname

# Relative paths, because the overlay's options cannot hold a comma or a colon.
cd "$disk"
bind "$image" lower
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay root
cd root
bind ../var var
mount -o remount,bind,dev,exec,suid var
mount --bind ../resolv.conf etc/resolv.conf
mount -t tmpfs -o mode=755,nosuid,nodev tmpfs run
mkdir run/skerry-sandbox

if [ -d /lib/modules ]; then
    bind /lib/modules usr/lib/modules
    mount -o remount,bind,ro usr/lib/modules
fi

mount -t tmpfs -o mode=755,nosuid,size=4m tmpfs dev
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/zero c 1 5
mknod -m 666 dev/full c 1 7
mknod -m 666 dev/random c 1 8
mknod -m 666 dev/urandom c 1 9
mknod -m 666 dev/tty c 5 0
# For a host that runs VMs.
mkdir dev/net
mknod -m 666 dev/net/tun c 10 200
# The kubelet insists on reading the kernel's log, and systemd would write to it. This is the null device.
mknod -m 644 dev/kmsg c 1 3
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# Of the kernel's settings, only the network's are the host's own.
mount -t proc proc proc
bind proc/sys proc/sys
bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
pretend sysrq-trigger ''
pretend swaps 'Filename Type Size Used Priority'
pretend sys/kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"
# The kubelet does not start unless it finds these values or can write them.
pretend sys/vm/overcommit_memory 1
pretend sys/vm/panic_on_oom 0
pretend sys/kernel/panic 10
pretend sys/kernel/panic_on_oops 1
pretend sys/kernel/keys/root_maxkeys 1000000
pretend sys/kernel/keys/root_maxbytes 25000000

mount -t sysfs -o ro sysfs sys
if [ $# -eq 0 ]; then
    mount -t cgroup2 cgroup2 sys/fs/cgroup
else
    mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
    for hierarchy; do
        folder=${hierarchy#name=}
        mkdir "sys/fs/cgroup/$folder"
        case $hierarchy in
        name=*) hierarchy=none,$hierarchy ;;
        *,*) for controller in $(echo "$folder" | tr , ' '); do ln -s "$folder" "sys/fs/cgroup/$controller"; done ;;
        esac
        mount -t cgroup -o "$hierarchy" cgroup "sys/fs/cgroup/$folder"
    done
    # Or systemd would mount the remaining controllers, and so add hierarchies to the real machine.
    mount -o remount,ro sys/fs/cgroup
fi

# In a real /sys, class/powercap holds links into devices/virtual/powercap.
for folder in devices/system/cpu class/powercap devices/virtual/powercap; do
    if [ -d "$sysfs/$folder" ]; then bind "$sysfs/$folder" ".$sysfs_mount/$folder"; fi
done
mkdir -p run/systemd/system.conf.d
cat >run/systemd/system.conf.d/sandbox.conf <<END
[Manager]
DefaultEnvironment=SKERRY_SYSFS_ROOT=$sysfs_mount SKERRY_POWER_STATE=/var/lib/skerry-power
END

mkdir run/skerry-sandbox/machine
pivot_root . run/skerry-sandbox/machine
cd /
PATH=/usr/sbin:/usr/bin
hash -r
umount --lazy /run/skerry-sandbox/machine
rmdir /run/skerry-sandbox/machine
mount --make-rshared /
exec env -i container=skerry /lib/systemd/systemd
