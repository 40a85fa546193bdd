# shellcheck shell=bash disable=SC2034,SC2154
# MicroK8s, from its snap and a launch configuration. Each host starts as a cluster of its own, and then joins. See
# stages.sh.
#
# Written for the channels 1.34/stable and 1.33/stable, and never run with them. Checked against
#   https://github.com/canonical/microk8s/blob/03188d5869dd74c3e45ee539004786e75fe2967b/snap/hooks/install
#   https://github.com/canonical/microk8s/blob/0a11d61ec29b596f7c0fed77e743e468be40f5cd/scripts/wrappers/add_token.py
#   https://github.com/canonical/microk8s/blob/dff3627959d4774198000795a0a0afcaa003324b/scripts/wrappers/join.py
#   https://github.com/canonical/microk8s/blob/3f595537449de831e88aeef23617aea1d31a30ce/scripts/wrappers/remove_node.py
#   https://github.com/canonical/microk8s/blob/b8f8180a1398d67ed3bb4587f54564dc20b6404a/microk8s-resources/default-hooks/reconcile.d/90-calico-apply
data=/var/snap/microk8s/current
units=(snap.microk8s.daemon-{kubelite,containerd,k8s-dqlite,cluster-agent,apiserver-proxy}.service)
folders=(/var/snap/microk8s /root/snap/microk8s /var/lib/calico /var/log/calico /run/calico)
admin_kubeconfig=$data/credentials/client.config
kubelet_kubeconfig=$data/credentials/kubelet.config
server_ca=$data/certs/ca.crt
client_ca=$data/certs/ca.crt
client_ca_key=$data/certs/ca.key
calico=$data/args/cni-network/cni.yaml

# The archive holds what `snap download` writes for microk8s, its base and snapd, and optionally images.tar.
install_from_mirror() {
  local file
  fetch "https://snapcraft.io/microk8s/${release%/*}-$(architecture).tar" archive
  rm -rf snaps
  mkdir snaps
  tar -x -f archive -C snaps --no-same-owner
  [[ ! -e snaps/images.tar ]] || install -D -m 644 snaps/images.tar /var/snap/microk8s/common/sideload/images.tar
  for file in snaps/*.assert; do snap ack "$file"; done
  for file in snaps/{snapd,core}*.snap; do [[ ! -e $file ]] || snap install "$file"; done
  snap install snaps/microk8s*.snap --classic
  rm -r archive snaps
}

download() {
  local hostname
  hostname=$(uname -n)
  [[ ${hostname,,} == "$node" ]] ||
    fail "MicroK8s names a node after its machine, $hostname; run \`hostnamectl set-hostname $node\` there"
  if ! has snap; then
    install_packages snapd
    systemctl enable --quiet --now snapd.socket
  fi
  snap wait system seed.loaded
  # A classic snap needs this, which Red Hat's package leaves out.
  [[ -e /snap || -L /snap ]] || ln -s /var/lib/snapd/snap /snap
  if ! snap list microk8s &>/dev/null; then
    write_private /var/snap/microk8s/common/.microk8s.yaml <<<"$config"
    if [[ -n $mirror ]]; then
      install_from_mirror
    else
      snap install microk8s --classic --channel="$release" || unreachable "microk8s $release from the Snap Store"
    fi
  fi
  # Otherwise snapd restarts the node whenever a patch release appears.
  snap refresh --hold microk8s
  # Its Calico would take the address of whichever interface comes first.
  sed -i 's/"first-found"/"kubernetes-internal-ip"/' "$calico"
}

launch() {
  local flags=()
  if [[ -z $join_server ]]; then
    # MicroK8s applies this file once, and may have done so before it was edited.
    await "MicroK8s did not come up" kubectl --kubeconfig="$admin_kubeconfig" --request-timeout=30s apply --filename="$calico"
    return
  fi
  # The last thing that a join does is to leave this file.
  [[ ! -e $data/var/lock/no-cert-reissue ]] || return 0
  await "MicroK8s did not come up" kubectl --kubeconfig="$admin_kubeconfig" --request-timeout=10s get --raw=/readyz
  [[ $role == master ]] || flags=(--worker)
  microk8s join "$join_server:25000/$token" "${flags[@]}" </dev/null
}

# Hosts that join copy their join server's arguments for the kubelet, so the dns add-on must have set its own.
is_settled() {
  grep -q -e --cluster-dns "$data/args/kubelet" || { echo "its dns add-on is not enabled" && false; }
}

invitation() {
  microk8s add-node --token-ttl 3600 --format token-check
}

ctr() {
  microk8s ctr "$@"
}

# It is dismissed by force if this fails.
depart() {
  microk8s leave || true
}

# It fails for a host that has no Node, even when that is out of the datastore.
dismiss() {
  microk8s remove-node "$leaver_address" --force || ! grep -qF " $leaver_address:" "$data/var/kubernetes/backend/cluster.yaml"
}

uninstall() {
  if has snap && snap list microk8s &>/dev/null; then snap remove --purge microk8s; fi
  # Those of Calico, its own network.
  remove_links 'cali[0-9a-f]{11}|vxlan(-v6)?\.calico'
  remove_rules 'cali[-:]|cali[46]0|generated for MicroK8s'
  ip route flush root "$pods" proto 80 || true
}
