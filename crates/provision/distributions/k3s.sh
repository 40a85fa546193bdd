# shellcheck shell=bash disable=SC2034,SC2154
# k3s, installed as for a site without internet: its binary first, and then its own installer. See stages.sh.
#
# Written for v1.34.3+k3s1 and v1.33.4+k3s1, and never run with them. Checked against
#   https://github.com/k3s-io/k3s/blob/01388fee2d4682868dfbadba9195517e5016407e/install.sh
#   https://github.com/k3s-io/docs/blob/016306971363a6466b7d665c5644fd578883ac08/docs/cli/token.md
#   https://github.com/k3s-io/k3s/blob/0663681a3d6bc7b5cecb4e46ae75dfcae056a108/pkg/etcd/member_controller.go
data=/var/lib/rancher/k3s
units=(k3s.service k3s-agent.service)
folders=("$data" /etc/rancher/{k3s,node} /run/{k3s,flannel} /run/systemd/system/k3s.service.d)
admin_kubeconfig=/etc/rancher/k3s/k3s.yaml
kubelet_kubeconfig=$data/agent/kubelet.kubeconfig
server_ca=$data/server/tls/server-ca.crt
client_ca=$data/server/tls/client-ca.crt
client_ca_key=$data/server/tls/client-ca.key

download() {
  local tag=${release/+/%2B} program=k3s
  local url=https://github.com/k3s-io/k3s/releases/download/$tag
  [[ $(architecture) == amd64 ]] || program+=-$(architecture)
  fetch_verified "$url" "$program" "sha256sum-$(architecture).txt" k3s
  fetch "https://raw.githubusercontent.com/k3s-io/k3s/$tag/install.sh" install.sh
  fetch_images "$url/k3s-airgap-images-$(architecture).tar.zst" "$data/agent/images/k3s-airgap-images.tar.zst"
}

launch() {
  local command=server unit=k3s.service link
  [[ $role == master ]] || command=agent unit=k3s-agent.service
  if is_up &>/dev/null; then return; fi
  # Left to itself, its Flannel takes the interface of the default route.
  link=$(ip -o -4 address show to "$node_address" | awk 'NR == 1 { print $2 }')
  printf '%sflannel-iface: "%s"\n' "$config" "$link" | write_private /etc/rancher/k3s/config.yaml
  [[ -z $token ]] || write_private /etc/rancher/k3s/join-token <<<"$token"
  INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_START=true INSTALL_K3S_SELINUX_WARN=true INSTALL_K3S_SYMLINK=skip \
    INSTALL_K3S_BIN_DIR=$bin sh install.sh "$command" </dev/null
  # Its unit has no limit on the time to start.
  systemctl restart --no-block "$unit"
}

# A server notes its member of etcd on its Node, without which it could not be dismissed.
is_settled() {
  [[ $role == master ]] || return 0
  kubectl --kubeconfig="$admin_kubeconfig" wait "node/$node" --timeout=5s \
    --for='jsonpath={.metadata.annotations.etcd\.k3s\.cattle\.io/node-name}'
}

# The servers' own token opens the whole cluster, so a worker gets one that expires.
invitation() {
  if [[ $invited == master ]]; then cat "$data/server/token"; else k3s token create --ttl=1h; fi
}

ctr() {
  k3s ctr "$@"
}

# It must go on voting until it has been dismissed. It then exits, and would join again if it were restarted.
depart() {
  printf '[Service]\nRestart=no\n' | install -D -m 644 /dev/stdin /run/systemd/system/k3s.service.d/skerry.conf
  systemctl disable --quiet k3s.service || true
  systemctl daemon-reload
}

# k3s holds the Node back until its member has left etcd.
dismiss() {
  kubectl delete node "$leaver" --ignore-not-found --timeout=2m
}

uninstall() {
  local script
  for script in "$bin"/k3s{,-agent}-uninstall.sh; do
    [[ ! -x $script ]] || "$script" &>/dev/null || true
  done
  rm -f /etc/systemd/system/{,multi-user.target.wants/}k3s{,-agent}.service{,.env} "$bin"/k3s{,-*.sh}
  systemctl daemon-reload
  remove_links 'cni0|flannel.*'
  remove_rules 'FLANNEL-|KUBE-(ROUTER|NWPLCY|POD-FW|SRC|DST)-'
}
