# shellcheck shell=bash disable=SC2154
# Replaces the registries' settings by the archive in its input. containerd reads them at each pull, and the kubelet its
# logins every five minutes. Restarting that would make its pods unready for a moment, on every node at once.
require_claim "$claim"
own=/etc/skerry/registries logins=/var/lib/kubelet/config.json

# Links $2 to $1, unless the machine's owner has put something there.
link() {
  [[ ! -e $2 || $(readlink "$2") == "$1" ]] || fail "$2 is not Skerry's; move what it says into the field registries, and remove it"
  mkdir -p "${2%/*}"
  ln -sfT "$1" "$2"
}

stamp registries pending
rm -rf "$own.new"
install -d -m 700 "$own.new" "$own"
tar -x -C "$own.new" --no-same-owner --touch
# File by file, so that no pull finds a registry without its settings.
while IFS= read -rd '' file; do
  mkdir -p "$own/${file%/*}"
  cp "$own.new/$file" "$own/$file.new"
  mv "$own/$file.new" "$own/$file"
done < <(cd "$own.new" && find . -type f -print0)
while IFS= read -rd '' file; do
  [[ -e $own.new/$file ]] || rm -rf "${own:?}/$file"
done < <(cd "$own" && find . -mindepth 1 -depth -print0)
rm -rf "$own.new"
find /etc/containerd/certs.d "$logins" -maxdepth 1 -lname "$own/*" -xtype l -delete 2>/dev/null || true

for folder in "$own"/hosts/*; do
  [[ ! -d $folder ]] || link "$folder" "/etc/containerd/certs.d/${folder##*/}"
done
[[ ! -e $own/logins.json ]] || link "$own/logins.json" "$logins"
stamp registries "$fingerprint"
