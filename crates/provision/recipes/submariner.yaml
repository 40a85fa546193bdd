format: 1
summary: Submariner, connecting this cluster's pods and Services to those of a broker's other clusters
version: v0.24.2
checked:
  how: read
  against: https://github.com/submariner-io/subctl/blob/0167684f662dc0aceb98ab751827928d650787e5/cmd/subctl/join.go
  unconfirmed: >-
    The flags at this very release. That its nftables rules keep a CNI from masquerading traffic between clusters.
# Over Calico it needs Calico's API server, which MicroK8s lacks.
distributions: [vanilla, k3s, k0s]
deadline: 20m
parameters:
  cable_driver: {about: "libreswan, wireguard or vxlan; the same in every cluster", default: libreswan}
  natt: {about: "true if NAT lies between the clusters", default: "false"}
  broker: {about: "The cluster that has submariner-broker, if several do", default: ""}
script: |
  require_default_route Submariner
  only_on_first
  receive submariner-broker "${parameters[broker]}" broker-info.subm
  has xz || install_packages "$(if has apt-get; then echo xz-utils; else echo xz; fi)"
  fetch_program subctl "https://github.com/submariner-io/releases/releases/download/$version/subctl-$version-linux-$(architecture).tar.xz"
  kubectl label --overwrite node "$node" submariner.io/gateway=true
  # Behind NAT, a gateway asks the internet for its own address.
  if [[ ${parameters[natt]} == true ]]; then reach=(--natt=true); else reach=(--natt=false --air-gapped); fi
  # The health check stops a gateway that has no address among the pods', as on a master that has run no pod.
  [[ -n $(ip -oneline address show to "$pods") ]] || reach+=(--health-check=false)
  subctl join broker-info.subm --clusterid="$cluster" --clustercidr="$pods" --servicecidr="$services" \
    --cable-driver="${parameters[cable_driver]}" --label-gateway=false "${reach[@]}"
ready: |
  only_on_first
  rolled_out submariner-operator daemonset/submariner-gateway daemonset/submariner-routeagent
  kubectl get gateways.submariner.io --namespace=submariner-operator --output='jsonpath={.items[*].status.connections[*].status}' |
    grep -w connected || fail "no tunnel is up; see \`subctl show connections\`"
uninstall: |
  only_on_first
  if exists namespace submariner-operator; then subctl uninstall --yes; fi
clean: |
  remove_links 'vx-submariner|submariner|vxlan-tunnel'
  remove_rules SUBMARINER-
  for family in ip ip6 inet; do nft delete table "$family" submariner || true; done
  while ip rule delete table 150; do :; done
  ip route flush table 150 || true
  # IPsec policies outlive the gateway, and would swallow the next cluster's traffic.
  for range in "$pods" "$services"; do
    for end in src dst; do ip xfrm policy deleteall "$end" "$range" || true; done
  done
