# shellcheck shell=bash disable=SC2154
# Removes the cache of binaries, and what serves it to other hosts. Binaries that are installed stay.
systemctl stop cache-skerry.socket 'cache-skerry@*.service' 2>/dev/null || true
rm -rf --one-file-system "$binary_cache" /run/cache-skerry /run/systemd/system/cache-skerry{.socket,@.service}
