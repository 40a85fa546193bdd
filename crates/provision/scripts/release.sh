# shellcheck shell=bash disable=SC2154
# Undoes what Skerry did to the machine, and checks that. The claim goes last, so a release that is cut short runs again.
[[ -e $claim_file ]] || exit 0
require_claim "$claim"

# Ends earlier steps that still run, and whatever they left in the background.
# This script's own processes share its process group.
group_of() {
  local stat
  stat=$(cat "/proc/$1/stat" 2>/dev/null) && read -r _ _ group _ <<<"${stat##*) }" && echo "$group"
}
own_group=$(group_of $$)
while IFS=/ read -r _ _ pid _; do
  [[ $(group_of "$pid") == "$own_group" ]] || kill -KILL "$pid" 2>/dev/null || true
done < <(grep -lszx SKERRY_STEP=1 /proc/[0-9]*/environ)

for account in "$state"/accounts/*; do remove_account "${account##*/}"; done
# What a recipe fails to clean must not keep the machine from its next user.
for script in "$state"/applications/*/clean.sh; do
  [[ ! -f $script ]] || timeout -k 5 60 bash "$script" </dev/null &>/dev/null || true
done
remove_node
set_kernel_arguments
if arguments_await_reboot; then
  reboot_soon
  echo "it is rebooting, to be rid of its pool's kernel arguments"
  exit 75
fi

find /usr/local/bin -maxdepth 1 -lname '/opt/skerry/*' -delete 2>/dev/null || true
erase /opt/skerry /opt/clusterslice/shared /run/skerry
rmdir /opt/clusterslice 2>/dev/null || true
if grep -qs '^[^ ]*/opt/skerry/' /proc/[0-9]*/cmdline; then fail "a program from /opt/skerry still runs"; fi
for volume in "$state"/volumes/*; do
  [[ $keeps_volumes == true && $volume != "$set_aside" && ${volume##*/} != lost+found ]] || continue
  [[ -n $(ls -A "$volume" 2>/dev/null) ]] || continue
  install -d -m 700 "$set_aside" "$set_aside/$claim"
  mv "$volume" "$set_aside/$claim/"
done
spared=$set_aside erase "$state"
spared=$claim_file erase /etc/skerry
erase /etc/skerry
