#!/bin/bash
# Runs on the operator's own machine, as any user, and changes nothing there.
#
# Usage: debian-index.sh address                       prints the address of Debian's archive
#        debian-index.sh index SUITE ARCH PACKAGE...   prints each package's SHA-256 and file, from the signed index
set -euo pipefail
export LC_ALL=C
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# That of the machine's own sources, or on Ubuntu and the like the one that debootstrap knows.
# shellcheck disable=SC2016
address=$({
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' || true
  sed -n 's/^DEF_MIRROR="\(.*\)"$/\1/p' /usr/sbin/debootstrap || true
} 2>/dev/null | grep -E '^https?://' | sed -n 1p) || true
if [[ -z $address || ! -f $keyring ]]; then
  echo "this machine knows no Debian archive; install debootstrap and debian-archive-keyring" >&2
  exit 1
fi
[[ $1 == index ]] || exec echo "$address"

if ! printf 'glibc 2.34\n%s\n' "$(getconf GNU_LIBC_VERSION)" | sort --check=quiet --version-sort; then
  echo "this machine's C library is too old for Debian's binaries" >&2
  exit 1
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder/lists/partial"
echo "deb [arch=$3 signed-by=$keyring target=Packages] $address $2 main" >"$folder/sources.list"
# The machine's hooks are for its own lists.
cat >"$folder/apt.conf" <<END
#clear APT::Update;
APT::Architectures { "$3"; };
APT::Sandbox::User "";
Acquire { Retries 0; http::Timeout 3; https::Timeout 3; };
Dir { Cache "$folder"; Etc { SourceList "$folder/sources.list"; SourceParts "-"; }; State { Lists "$folder/lists"; status /dev/null; }; };
END
apt-get --config-file "$folder/apt.conf" -qq update --error-on=any >&2
packages=("${@:4}")
apt-cache --config-file "$folder/apt.conf" show "${packages[@]/%/:$3}" |
  awk '/^Filename:/ { file = $2 } /^SHA256:/ { hash = $2 } /^$/ { print hash "  debian/" file }'
