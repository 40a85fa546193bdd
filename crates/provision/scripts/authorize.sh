# shellcheck shell=sh
# Lets the public key on standard input log in as this user, and prints the server's own public keys.
set -eu
umask 077
read -r key
mkdir -p ~/.ssh
if ! grep -qsF "$key" ~/.ssh/authorized_keys; then
  # The file may lack its last newline.
  if [ -n "$(tail -c 1 ~/.ssh/authorized_keys 2>/dev/null)" ]; then echo >>~/.ssh/authorized_keys; fi
  echo "$key skerry" >>~/.ssh/authorized_keys
fi
if command -v restorecon >/dev/null; then restorecon -R ~/.ssh || true; fi
cat /etc/ssh/ssh_host_ed25519_key.pub /etc/ssh/ssh_host_ecdsa_key.pub /etc/ssh/ssh_host_rsa_key.pub 2>/dev/null || true
