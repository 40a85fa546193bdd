# shellcheck shell=sh
# Removes the very line that authorize.sh adds for the public key on standard input. Any other line is someone else's.
set -eu
umask 077
read -r key
# A cluster runs here that this operator no longer knows, and whoever manages it needs the key.
if [ -d /etc/skerry ]; then
  echo key=claimed
  exit 0
fi
grep -qsxF "$key skerry" ~/.ssh/authorized_keys || exit 0

file=$(readlink -f ~/.ssh/authorized_keys)
trap 'rm -f "$file.skerry"' EXIT
# The copy has the file's owner and mode, and takes its place only once it is whole.
cp -p "$file" "$file.skerry"
LC_ALL=C grep -vxF "$key skerry" "$file" >"$file.skerry" || [ $? = 1 ]
mv -f "$file.skerry" "$file"
