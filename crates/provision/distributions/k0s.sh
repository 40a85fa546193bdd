# shellcheck shell=bash disable=SC2034,SC2154
# k0s, by its own `k0s install`. See stages.sh.
#
# Written for v1.34.3+k0s.0 and v1.33.4+k0s.0, and never run with them. Checked against
#   https://github.com/k0sproject/k0s/blob/014ab4c846e03071e9f7cd056e2050ffbae2c4e2/docs/k0s-multi-node.md
#   https://github.com/k0sproject/k0s/blob/086b24333a0fb32252e9d4c8fc4214b2832e8193/docs/remove_controller.md
#   https://github.com/k0sproject/k0s/blob/014ab4c846e03071e9f7cd056e2050ffbae2c4e2/docs/reset.md
#   https://docs.k0sproject.io/stable/cli/k0s_install_controller
data=/var/lib/k0s
units=(k0scontroller.service k0sworker.service)
folders=("$data" /etc/k0s /run/k0s /usr/libexec/k0s /var/lib/kube-router)
admin_kubeconfig=$data/pki/admin.conf
kubelet_kubeconfig=$data/kubelet.conf
server_ca=$data/pki/ca.crt
client_ca=$data/pki/ca.crt
client_ca_key=$data/pki/ca.key

download() {
  local url=https://github.com/k0sproject/k0s/releases/download/${release/+/%2B}
  fetch_verified "$url" "k0s-$release-$(architecture)" sha256sums.txt k0s
  fetch_images "$url/k0s-airgap-bundle-$release-$(architecture)" "$data/images/bundle.tar"
}

launch() {
  local command=worker flags=()
  if is_up &>/dev/null; then return; fi
  if [[ $role == master ]]; then
    # Skerry sets the Node's taints itself. Without the variable, the hostname would name its ControlNode.
    command=controller flags=(--config=/etc/k0s/k0s.yaml --enable-worker --no-taints "--env=AUTOPILOT_HOSTNAME=$node")
    install -D -m 644 /dev/stdin /etc/k0s/k0s.yaml <<<"$config"
  fi
  if [[ -n $token ]]; then
    write_private /etc/k0s/join-token <<<"$token"
    flags+=(--token-file=/etc/k0s/join-token)
  fi
  # CNIs and storage drivers look for the kubelet in its usual folder.
  k0s install "$command" --force "${flags[@]}" --kubelet-root-dir=/var/lib/kubelet \
    --kubelet-extra-args="--hostname-override=$node --node-ip=$node_address ${kubelet_flags[*]/#/--}"
  systemctl restart "k0s$command.service"
}

is_settled() {
  true
}

invitation() {
  if [[ $invited == master ]]; then k0s token create --role=controller --expiry=1h; else k0s token create --role=worker --expiry=1h; fi
}

ctr() {
  k0s ctr "$@"
}

# It must go on voting until it has been dismissed.
depart() {
  systemctl disable --quiet k0scontroller.service || true
}

dismiss() {
  local members
  members=$(k0s etcd member-list)
  [[ $members != *"//$leaver_address:"* ]] || k0s etcd leave --peer-address="$leaver_address"
  if exists crd controlnodes.autopilot.k0sproject.io; then
    kubectl delete controlnodes.autopilot.k0sproject.io "$leaver" --ignore-not-found
  fi
}

uninstall() {
  [[ ! -x $bin/k0s || ! -d /var/lib/k0s ]] || timeout 300 k0s reset &>/dev/null || true
  rm -f /etc/systemd/system/{,multi-user.target.wants/}k0s{controller,worker}.service "$bin/k0s"
  systemctl daemon-reload
  # Those of kube-router, its own network.
  remove_links 'kube-bridge|kube-dummy-if|tun-[0-9a-f]+'
  remove_rules 'KUBE-(ROUTER|NWPLCY|POD-FW|SRC|DST)-|kube-router-|kube-bridge'
  ip route flush root "$pods" proto 17 || true
}
