# shellcheck shell=bash disable=SC2154
# Removes the dialer. It is not stopped, since this script runs over its link: it ends when the gateway refuses it.

# A cluster runs here that this operator no longer knows, and whoever manages it needs the link.
[[ ! -d /etc/skerry ]] || exit 0
systemctl disable --quiet "$unit" || true
rm -rf "/etc/systemd/system/$unit" "$settings" "$programs"
systemctl daemon-reload
