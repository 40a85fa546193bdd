format: 1
summary: Submariner's broker, which also joins; its sharefile lets clusters connect their pods and Services
version: v0.24.2
checked:
  how: read
  against: https://github.com/submariner-io/subctl/blob/1bb203171f59a1bdf24231cd286096a0a1aed359/cmd/subctl/deploybroker.go
  unconfirmed: >-
    The flags at this very release. That its nftables rules keep a CNI from masquerading traffic between clusters.
# Over Calico it needs Calico's API server, which MicroK8s lacks.
distributions: [vanilla, k3s, k0s]
deadline: 20m
parameters:
  cable_driver: {about: "libreswan, wireguard or vxlan; the same in every cluster", default: libreswan}
  natt: {about: "true if NAT lies between the clusters", default: "false"}
script: |
  require_default_route Submariner
  only_on_first
  has xz || install_packages "$(if has apt-get; then echo xz-utils; else echo xz; fi)"
  fetch_program subctl "https://github.com/submariner-io/releases/releases/download/$version/subctl-$version-linux-$(architecture).tar.xz"
  # A second run would change the tunnels' key. Service discovery is left out, since it edits CoreDNS's configuration,
  # which Skerry keeps.
  [[ -s broker-info.subm ]] || subctl deploy-broker --components=connectivity
  offer submariner-broker <broker-info.subm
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
  kubectl get gateways.submariner.io --namespace=submariner-operator --output='jsonpath={.items[*].status.haStatus}' |
    grep -w active || fail "no gateway is active; see \`subctl show gateways\`"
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
