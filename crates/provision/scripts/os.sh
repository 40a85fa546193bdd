# shellcheck shell=bash disable=SC2154
# Sets the kernel's $arguments, upgrades packages if it $upgrades, and reboots if that, the OS or the user asks for it.
# Prints done=BOOT-ID once all of the $order is in effect. Until then, run it again.
require_claim "$claim"
exec 9>>"$state/os.lock"
flock 9
line_of boot /proc/sys/kernel/random/boot_id

upgrade() {
  if has apt-get; then
    local hold=/etc/apt/preferences.d/skerry-hold
    trap 'rm -f /etc/apt/preferences.d/skerry-hold' EXIT
    [[ $holds_containerd == false ]] || printf 'Package: containerd containerd.io\nPin: version *\nPin-Priority: -1\n' >"$hold"
    dpkg --configure --pending &>/dev/null </dev/null || true
    apt_get update --error-on=any
    apt_get -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold upgrade --with-new-pkgs
  elif has dnf; then
    local options=()
    [[ $holds_containerd == false ]] || options=('--exclude=containerd*')
    dnf -q -y "${options[@]}" upgrade </dev/null
  else
    fail "neither apt-get nor dnf is here; remove osUpdates"
  fi
}

# Debian leaves that file only where unattended-upgrades is installed, so a kernel newer than this boot counts too.
os_asks_for_reboot() {
  [[ ! -e /run/reboot-required ]] || return 0
  if has dnf && dnf needs-restarting --help &>/dev/null; then
    dnf -q needs-restarting --reboothint &>/dev/null || return 0
  fi
  [[ -n $(find /boot -maxdepth 1 -name 'vmlinuz-*' -newerct "@$(sed -n 's/^btime //p' /proc/stat)" 2>/dev/null) ]]
}

line_of finished "$state/stamps/os"
line_of ordered_in "$state/reboot" "$order "
if [[ $finished != "$order" && -z $ordered_in ]]; then
  set_kernel_arguments "${arguments[@]}"
  if [[ $upgrades == true ]]; then
    keep_proxy "$proxy"
    upgrade 9>&-
  fi
  if [[ $reboots == true ]] || arguments_await_reboot || { [[ $upgrades == true ]] && os_asks_for_reboot; }; then
    ordered_in=$boot
    echo "$order $boot" >"$state/reboot"
    sync
  elif [[ $upgrades == true && -e /etc/systemd/system/skerry-containerd.service ]]; then
    # Its package may be among those upgraded.
    systemctl try-restart skerry-containerd.service
  fi
fi
if [[ $ordered_in == "$boot" ]]; then
  reboot_soon
  exit 0
fi

line_of in_effect /proc/cmdline
for argument in "${arguments[@]}"; do
  [[ " $in_effect " == *" $argument "* ]] || fail "it has rebooted, but its boot loader did not pass on $argument"
done
stamp os "$order"
echo "done=$boot"
