format: 1
summary: Multus over Flannel, with the reference CNI plugins, for pods with several interfaces
role: fabric
version: v4.3.2
checked:
  how: read
  against: https://github.com/k8snetworkplumbingwg/multus-cni/blob/0029828181fde4fadee6c16a4106ff5d141a0901/deployments/multus-daemonset-thick.yml
  unconfirmed: The manifest at this very release of Multus.
distributions: [vanilla, k3s]
deadline: 15m
parameters:
  flannel: {about: The release of Flannel, default: v0.28.9}
  plugins: {about: The release of the reference CNI plugins, default: v1.9.1}
script: |
  # Extra interfaces are made by plugins such as macvlan, host-device and static.
  plugins=${parameters[plugins]}
  fetch "https://github.com/containernetworking/plugins/releases/download/$plugins/cni-plugins-linux-$(architecture)-$plugins.tgz" plugins.tar.gz
  mkdir -p /opt/cni/bin
  tar -x -f plugins.tar.gz -C /opt/cni/bin --no-same-owner --skip-old-files
  rm plugins.tar.gz

  only_on_first
  fetch "https://github.com/flannel-io/flannel/releases/download/${parameters[flannel]}/kube-flannel.yml" flannel.yaml
  fetch "https://raw.githubusercontent.com/k8snetworkplumbingwg/multus-cni/$version/deployments/multus-daemonset-thick.yml" multus.yaml
  sed -i "s|10\.244\.0\.0/16|$pods|" flannel.yaml
  bind_flannel flannel.yaml
  # The manifest names a moving tag, and its limit on memory is meant for a demonstration.
  sed -i -E "s|(image: .*/multus-cni):.*|\1:$version-thick|; s|\"50Mi\"|\"200Mi\"|" multus.yaml
  apply --filename=flannel.yaml --filename=multus.yaml
ready: |
  only_on_first
  rolled_out kube-flannel daemonset/kube-flannel-ds
  rolled_out kube-system daemonset/kube-multus-ds
  ls /etc/cni/net.d/00-multus.conf*
clean: |
  stop_pods
  remove_links 'cni0|flannel.*'
  remove_rules 'FLANNEL-'
  rm -rf --one-file-system /run/{flannel,multus,k8s.cni.cncf.io} /etc/cni/multus \
    /var/lib/cni/{flannel,multus,networks/cbr0,results/multus-*}
