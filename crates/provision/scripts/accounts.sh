# shellcheck shell=bash disable=SC2154
# Brings the accounts that Skerry made to $names. With $kubeconfig, they and recipes can run kubectl.
require_claim "$claim"

[[ -d $state/accounts ]] || mkdir "$state/accounts"
for record in "$state"/accounts/*; do
  [[ " ${names[*]} " == *" ${record##*/} "* ]] || remove_account "${record##*/}"
done

if [[ -n $kubeconfig ]]; then
  (umask 077 && printf %s "$kubeconfig" >"$state/admin.conf")
  link_program kubectl
fi

((${#names[@]})) || exit 0
has sudo || install_packages sudo
has pkill || install_packages procps

# Writes its input to the file $2 in the home of $1, as that account, so that no link there leads anywhere new.
write_as() {
  # shellcheck disable=SC2016
  setpriv --reuid="$1" --regid="$1" --clear-groups sh -c 'umask 077 && mkdir -p "${1%/*}" && exec cat >"$1"' - "/home/$1/$2"
}

for index in "${!names[@]}"; do
  name=${names[index]}
  if [[ ! -e $state/accounts/$name ]]; then
    if getent passwd "$name" >/dev/null || getent group "$name" >/dev/null || [[ -e /home/$name ]]; then
      fail "this machine already has an account, group or home named $name; choose another name"
    fi
    : >"$state/accounts/$name"
  fi
  # Unlike "!", a hash of "*" locks the password and still lets keys in.
  if ! uid=$(id -u "$name" 2>/dev/null); then
    useradd --create-home --home-dir "/home/$name" --user-group --shell /bin/bash --password '*' "$name"
    uid=$(id -u "$name")
  fi
  line_of entry /etc/shadow "$name:"
  [[ ${entry%%:*} == "${hashes[index]:-*}" ]] || chpasswd --encrypted <<<"$name:${hashes[index]:-*}"
  install -D -m 440 /dev/stdin "/etc/sudoers.d/skerry-$uid" <<<"#$uid ALL=(ALL:ALL) NOPASSWD: ALL"

  # Keys that the user has added stay.
  marker='# Skerry keeps the keys above this line.'
  own=$(sed "1,/^$marker/d" "/home/$name/.ssh/authorized_keys" 2>/dev/null) || own=
  printf '%s\n' "${keys[index]}" "$marker" ${own:+"$own"} | write_as "$name" .ssh/authorized_keys
  [[ -z $kubeconfig ]] || printf %s "$kubeconfig" | write_as "$name" .kube/config
  if has restorecon; then restorecon -R "/home/$name" || true; fi
done
