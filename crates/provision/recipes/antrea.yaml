format: 1
summary: Antrea, a Geneve overlay on Open vSwitch with network policy
role: fabric
version: v2.6.2
checked:
  how: read
  against: https://github.com/antrea-io/antrea/blob/371c6294e3d2c88fefc8f01aeb78fb92dd0f3aaf/docs/helm.md
  unconfirmed: The chart's templates at this very release. The interfaces and rules that it cleans.
distributions: [vanilla, k3s, k0s]
deadline: 15m
# Each node's share of the cluster's range is in its spec.podCIDR.
helm:
  chart: "https://github.com/antrea-io/antrea/releases/download/{{ version }}/antrea-chart.tgz"
  release: antrea
  namespace: kube-system
ready: |
  only_on_first
  rolled_out kube-system deployment/antrea-controller daemonset/antrea-agent
clean: |
  stop_pods
  remove_links 'antrea-.*|genev_sys_6081|vxlan_sys_4789'
  remove_rules 'ANTREA-'
  rm -rf --one-file-system /run/antrea /var/log/antrea /etc/sysctl.d/99-zzzz-antrea.conf \
    /var/lib/cni/{networks/antrea,results/antrea-*}
