# shellcheck shell=bash disable=SC2154
# Does one $action to this machine's etcd, whose data is in $data.
require_claim "$claim"
# A snapshot holds all of the cluster's objects.
umask 077

etcdctl() {
  /opt/skerry/bin/etcdctl --endpoints=https://127.0.0.1:2379 --cacert=/etc/skerry/etcd/ca.crt \
    --cert=/etc/skerry/etcd/member.crt --key=/etc/skerry/etcd/member.key "$@"
}

# Without its stamp, the next SSH session starts a service again.
stop() {
  for service; do
    rm -f "$state/stamps/$service"
    [[ ! -e /etc/systemd/system/skerry-$service.service ]] || systemctl disable --quiet --now "skerry-$service"
  done
}

# These count only at a member's first start.
introduce() {
  printf 'ETCD_INITIAL_CLUSTER=%s\nETCD_INITIAL_CLUSTER_STATE=%s\n' "$members" "$1" >"$state/etcd.env"
}

case $action in
observe)
  [[ -d $data/member ]] || exit 0
  echo data=yes
  etcdctl --dial-timeout=3s --command-timeout=5s endpoint health &>/dev/null || exit 0
  echo "members=$(etcdctl member list --write-out=json)"
  ;;
change)
  # etcd refuses until its members have been in touch for a while, and a learner has caught up.
  until output=$(etcdctl member "${arguments[@]}" 2>&1); do
    [[ $output =~ unhealthy\ cluster|in\ sync\ with\ leader && $SECONDS -lt 90 ]] || fail "${output##*$'\n'}"
    sleep 0.5
  done
  ;;
found)
  [[ ! -d $data/member ]] || exit 0
  stop apiserver etcd
  introduce new
  [[ -n $snapshot ]] || exit 0
  rm -rf "$data" "$data.draft"
  gunzip <"$snapshot" >"$snapshot.db"
  # The token gives it a cluster id that no member from before has.
  "$restorer" snapshot restore "$snapshot.db" --data-dir="$data.draft" --name="${members%%=*}" \
    --initial-cluster="$members" --initial-advertise-peer-urls="${members#*=}" --initial-cluster-token="$data"
  mv "$data.draft" "$data"
  rm "$snapshot" "$snapshot.db" "$state/stamps/${snapshot##*/}.file"
  ;;
clear)
  stop etcd
  rm -rf "$data"
  ;;
introduce) introduce existing ;;
stop) stop apiserver etcd ;;
save)
  etcdctl snapshot save "$snapshot.db" >/dev/null
  gzip -1 <"$snapshot.db" >"$snapshot"
  rm "$snapshot.db"
  ;;
esac
