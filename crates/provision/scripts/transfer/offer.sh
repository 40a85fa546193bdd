# shellcheck shell=bash disable=SC2154
# Serves the cache at $address:$port for the next $seconds, and prints the token that a request must carry. A transfer
# that has begun goes on. All of this is in /run, and its names are not `skerry…`, since it may outlast a release.
folder=/run/cache-skerry units=/run/systemd/system

if ! systemctl is-active --quiet cache-skerry.socket; then
  mkdir -p "$folder"
  printf %s "$sender" >"$folder/send.sh"
  cp /proc/sys/kernel/random/uuid "$folder/token"
  cat >"$units/cache-skerry.socket" <<END
[Unit]
Description=Cached binaries for nearby hosts (Skerry)
StopWhenUnneeded=yes
CollectMode=inactive-or-failed

[Socket]
ListenStream=$address:$port
Accept=yes
MaxConnections=32
END
  cat >"$units/cache-skerry@.service" <<END
[Unit]
Description=Cached binaries for a nearby host (Skerry)
CollectMode=inactive-or-failed

[Service]
ExecStart=-/bin/bash $folder/send.sh $folder/token $binary_cache
StandardInput=socket
StandardError=null
DynamicUser=yes
RuntimeMaxSec=1h
END
fi
systemd-run --quiet --collect --description='Keeps cache-skerry.socket open' \
  --property={Requires,After}=cache-skerry.socket sleep "$seconds"
echo "token=$(<"$folder/token")"
