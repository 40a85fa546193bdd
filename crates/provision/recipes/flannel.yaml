format: 1
summary: Flannel, a VXLAN overlay without network policy
role: fabric
ignoresNetworkPolicies: true
version: v0.28.9
checked:
  how: read
  against: https://github.com/flannel-io/flannel/blob/5cd0d52648e891d73a6dcb9bb2c67d7c365cf7aa/chart/kube-flannel/values.yaml
  unconfirmed: The folders that it cleans.
distributions: [vanilla, k3s, k0s]
deadline: 10m
helm:
  chart: "https://github.com/flannel-io/flannel/releases/download/{{ version }}/flannel.tgz"
  release: flannel
  namespace: kube-flannel
  values:
    podCidr: "{{ pods }}"
  edit: bind_flannel templates/daemonset.yaml
ready: |
  only_on_first
  rolled_out kube-flannel daemonset/kube-flannel-ds
  test -s /run/flannel/subnet.env
clean: |
  stop_pods
  remove_links 'cni0|flannel.*'
  remove_rules 'FLANNEL-'
  # Those of the backend host-gw lead over the machine's own link.
  ip route flush root "$pods" proto boot || true
  rm -rf /run/flannel /var/lib/cni/{flannel,networks/cbr0,results/cbr0-*}
