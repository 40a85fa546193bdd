#!/bin/bash
# Keeps this machine's etcd below its quota of 2 GiB, and lifts the alarm NOSPACE once there is room again.
set -euo pipefail
export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379 ETCDCTL_CACERT=/etc/skerry/etcd/ca.crt \
  ETCDCTL_CERT=/etc/skerry/etcd/member.crt ETCDCTL_KEY=/etc/skerry/etcd/member.key ETCDCTL_COMMAND_TIMEOUT=2m
etcdctl=/opt/skerry/bin/etcdctl

look() {
  status=$($etcdctl endpoint status --write-out=json 2>/dev/null) &&
    [[ $status =~ \"revision\":([0-9]+).*\"dbSize\":([0-9]+).*\"dbSizeInUse\":([0-9]+) ]] &&
    revision=${BASH_REMATCH[1]} size=${BASH_REMATCH[2]} used=${BASH_REMATCH[3]}
}

# The API server drops old revisions only every five minutes. This fails if there are none.
compact() {
  $etcdctl compact --physical "$revision" 2>/dev/null || true
  look
}

while sleep 15; do
  look || continue
  if [[ $status == *NOSPACE* ]]; then
    compact || continue
    ((used > size * 19 / 20)) || $etcdctl defrag || continue
    # This would lift any other alarm too. If there is still no room, the next write raises it again.
    [[ $status == *CORRUPT* ]] || $etcdctl alarm disarm || true
  elif ((size > 1 << 30)); then
    ((used < 3 << 29)) || compact || continue
    # A member does not serve meanwhile, so the members take turns.
    ((used > size * 3 / 4)) || timeout 10m $etcdctl lock /skerry/defrag $etcdctl defrag || true
  fi
done
