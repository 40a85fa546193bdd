# shellcheck shell=bash disable=SC2154,SC2119,SC2120
# Functions that each undo one thing that Skerry did. They come before the scripts that use them.

# Removes the account $1, if Skerry made it, with its processes and files.
remove_account() {
  local uid
  [[ -e $state/accounts/$1 ]] || return 0
  if uid=$(id -u "$1" 2>/dev/null); then
    rm -f "/etc/sudoers.d/skerry-$uid" "/var/lib/systemd/linger/$1"
    usermod --expiredate 1 "$1"
    loginctl terminate-user "$1" 2>/dev/null || true
    for _ in {1..50}; do
      pkill -KILL -U "$uid" || break
      sleep 0.1
    done
    find /tmp /var/tmp /dev/shm /dev/mqueue /run/lock /run/user /var/spool /var/mail -xdev -uid "$uid" -prune \
      -exec rm -rf --one-file-system {} + 2>/dev/null || true
    for kind in shm:shmem-id sem:semaphore-id msg:queue-id; do
      awk -v uid="$uid" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "cuid") at = i } NR > 1 && $at == uid { print $2 }' \
        "/proc/sysvipc/${kind%:*}" 2>/dev/null | xargs -r -n 1 ipcrm "--${kind#*:}" || true
    done
    userdel "$1"
  fi
  rm -rf --one-file-system "/home/${1:?}"
  rm "$state/accounts/$1"
}

# Has the boot loader add just these arguments to the kernel's command line.
set_kernel_arguments() {
  local before record=$state/kernel-arguments drop_in=/etc/default/grub.d/zz-skerry.cfg
  line_of before "$record"
  [[ $before != "$*" ]] || return 0
  has update-grub || has grubby || fail "kernel arguments need update-grub or grubby, and it has neither; remove them from the pool"
  # Until this is done, the boot loader may have either.
  echo "$before $* skerry.pending" >"$record"
  cat /proc/sys/kernel/random/boot_id >"$record.changed"
  sync "$record" "$record.changed"
  if has update-grub; then
    rm -f "$drop_in"
    (($# == 0)) || install -D -m 644 /dev/stdin "$drop_in" <<<"GRUB_CMDLINE_LINUX=\"\$GRUB_CMDLINE_LINUX $*\""
    update-grub >&2
  else
    [[ -z $before ]] || grubby --update-kernel=ALL --remove-args="$before"
    (($# == 0)) || grubby --update-kernel=ALL --args="$*"
  fi
  echo "$*" >"$record"
  sync
}

arguments_await_reboot() {
  local changed_in
  line_of changed_in "$state/kernel-arguments.changed"
  [[ $changed_in == "$(</proc/sys/kernel/random/boot_id)" ]]
}

# Leaves the time for this script to answer. One that is on its way already stays so.
reboot_soon() {
  [[ $(systemctl is-system-running) == stopping ]] || systemctl is-active --quiet skerry-reboot.timer ||
    systemd-run --quiet --unit=skerry-reboot --on-active=2 --timer-property=AccuracySec=100ms systemctl reboot
}

# Sets just these sysctls, each NAME=VALUE. Any other that it has set gets back the value that it had.
set_sysctls() {
  local setting name record file=/etc/sysctl.d/zz-skerry.conf
  for record in "$state"/sysctls/*; do
    name=${record##*/}
    [[ -f $record && $'\n'$(printf '%s\n' "$@") != *$'\n'"$name="* ]] || continue
    cat "$record" 2>/dev/null >"/proc/sys/${name//./\/}" || true
    rm "$record"
  done
  for setting; do
    name=${setting%%=*} record=$state/sysctls/${setting%%=*}
    [[ -f /proc/sys/${name//./\/} ]] || modprobe --quiet --all br_netfilter nf_conntrack || true
    [[ -f /proc/sys/${name//./\/} ]] || fail "its kernel has no sysctl $name"
    [[ -e $record ]] || install -D -m 600 /dev/stdin "$record" <<<"$(<"/proc/sys/${name//./\/}")"
    echo "${setting#*=}" >"/proc/sys/${name//./\/}" || fail "its kernel refuses $setting"
  done
  if (($#)); then printf '%s\n' "$@" | install -D -m 644 /dev/stdin "$file"; else rm -f "$file"; fi
}

# Erases the folders that the arguments name, but for the path $spared. One that is a mount point, as a disk for data would
# be, stays there empty. So do Skerry's own folders in $state; whatever else is mounted inside is someone's, and is kept.
erase() {
  local folder inner mounts
  mounts=$'\n'$(cut -d ' ' -f 2 /proc/self/mounts)$'\n'
  for folder; do
    [[ $folder != "${spared-}" ]] || continue
    if [[ $mounts != *$'\n'"$folder"[$'\n'/]* && ! (-e ${spared-} && $spared == "$folder"/*) ]]; then
      rm -rf --one-file-system "$folder"
      continue
    fi
    while IFS= read -rd '' inner; do
      [[ $mounts == *$'\n'"$inner"$'\n'* && ! $inner =~ ^$state/(containerd|etcd|volumes)$ ]] || erase "$inner"
    done < <(find "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found -print0)
  done
}

# Prints what is mounted inside a node's folders, and those that the arguments name. Such a folder itself is not listed,
# nor is one directly in $state: the machine's owner has mounted that.
mounts_of_node() {
  local IFS='|' places=(/var/lib/kubelet/ "$state/[^/]+/" /run/skerry/ /run/netns/cni- "${@/%//}")
  cut -d ' ' -f 2 /proc/self/mounts | grep -E "^(${places[*]})" | sort -r
}

# Removes the rules, interfaces, mounts and data that a stopped node leaves, and the folders that the arguments name.
sweep_node() {
  if has iptables-save; then
    for tables in iptables ip6tables; do
      rules=$("$tables-save" 2>/dev/null) || continue
      [[ $rules == *KUBE-* || $rules == *SKERRY-* ]] || continue
      grep -vE 'KUBE-|SKERRY-|CNI-(HOSTPORT|DN)' <<<"$rules" | "$tables-restore"
    done
  fi
  ip route flush table all proto "$route_protocol"
  for device in skerry0 skerry-vxlan; do [[ ! -e /sys/class/net/$device ]] || ip link delete "$device"; done
  nft delete table inet skerry-policy 2>/dev/null || true
  if [[ -f $state/sysctl.before ]]; then
    while read -r file value; do [[ ! -e $file ]] || echo "$value" >"$file"; done <"$state/sysctl.before"
  fi

  if [[ -f $state/cni.before ]]; then
    while read -r file; do
      grep -qxF "$file" "$state/cni.before" || rm -rf --one-file-system "$file"
    done < <(find /opt/cni/bin /etc/cni/net.d -mindepth 1 -maxdepth 1 2>/dev/null)
    rm "$state/cni.before"
  fi

  # The kernel would remove a pod's interface only some time after its namespace has lost its name.
  for pod in /run/netns/cni-*; do nsenter --net="$pod" ip link delete eth0 2>/dev/null || true; done
  while read -r mount; do umount --lazy "$(printf %b "$mount")"; done < <(mounts_of_node "$@")
  # A volume that is still mounted holds someone's data.
  [[ -z $(mounts_of_node "$@") ]] || fail "cannot unmount $(mounts_of_node "$@")"
  find /sys/fs/cgroup -depth -type d -path '*/kubepods*' -delete 2>/dev/null || true
  erase /var/lib/kubelet /var/log/{pods,containers} /run/containerd/runc/k8s.io /run/netns/cni-* \
    /var/lib/cni/results/{skerry,cni-loopback}-* "$@"
}

# Stops Kubernetes, and removes its units, rules, interfaces, mounts and data.
remove_node() {
  local unit_files units
  # A service that changes more than its own files leaves here a script that undoes that.
  for hook in "$state"/release.d/*; do
    [[ ! -f $hook ]] || bash "$hook" </dev/null
    rm -f "$hook"
  done
  set_sysctls
  find /etc/containerd/certs.d -maxdepth 1 -lname '/etc/skerry/*' -delete 2>/dev/null || true
  [[ ! -d /etc/skerry/registries ]] || rmdir /etc/containerd/certs.d 2>/dev/null || true
  rm -rf /etc/skerry/{registries,proxy.env} "$state"/stamps/{registries,sysctls}
  mapfile -t unit_files < <(find /etc/systemd/system -maxdepth 1 -name 'skerry-*.service')
  units=("${unit_files[@]##*/}")
  ((${#units[@]})) || return 0

  systemctl disable --quiet "${units[@]}"
  # Its keepalived needs the time to give up its addresses.
  systemctl stop skerry-agent.service 2>/dev/null || true
  # The stop is queued first, so that systemd restarts nothing that the kill ends.
  systemctl stop --no-block "${units[@]}"
  systemctl kill --signal=KILL "${units[@]}" kubepods.slice 2>/dev/null || true
  systemctl stop "${units[@]}"
  systemctl stop kubepods.slice 2>/dev/null || true
  systemctl reset-failed "${units[@]}" 2>/dev/null || true

  sweep_node "$state/containerd" /run/skerry
  rm -f "$state/stamps/images"
  for unit in "${units[@]#skerry-}"; do rm -rf "/etc/skerry/${unit%.service}" "$state/stamps/${unit%.service}"; done
  rm "${unit_files[@]}"
  systemctl daemon-reload
}

# Takes a remote node out of the cluster that it was lent to, with that cluster's CNI.
remove_remote_node() {
  local fabric=$state/applications/network.fabric
  [[ ! -f $fabric/clean.sh ]] || timeout -k 5 60 bash "$fabric/clean.sh" </dev/null &>/dev/null || true
  remove_node
  rm -rf "$fabric"
}
