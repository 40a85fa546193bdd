# shellcheck shell=bash disable=SC2154
# Removes the cache of binaries, and what serves it to other hosts. A machine that still serves a cluster keeps it.
[[ ! -e $claim_file ]] || exit 0
systemctl stop cache-skerry.socket 'cache-skerry@*.service' 2>/dev/null || true
rm -rf --one-file-system "$binary_cache" /run/cache-skerry /run/systemd/system/cache-skerry{.socket,@.service}
