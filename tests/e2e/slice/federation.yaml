# Recipes of the test's own. The last three take the place of those that `multiclustering` adds.
weft.yaml: |
  format: 1
  summary: A bridge on each node, whose share of the range follows from the node's address
  role: fabric
  ignoresNetworkPolicies: true
  parameters:
    bridge: {about: The bridge's name}
  script: |
    for peer in {2..20}; do
      address=${node_address%.*}.$peer
      [[ $address == "$node_address" ]] || ip route replace "${pods%.0.0/16}.$peer.0/24" via "$address"
    done
    mkdir -p /etc/cni/net.d
    cat >/etc/cni/net.d/10-weft.conf <<END
    {"cniVersion": "0.4.0", "name": "weft", "type": "bridge", "bridge": "${parameters[bridge]}", "isDefaultGateway": true,
     "ipam": {"type": "host-local", "subnet": "${pods%.0.0/16}.${node_address##*.}.0/24", "dataDir": "/run/weft"}}
    END
  ready: |
    only_on_first
    kubectl wait "node/$node" --for=condition=Ready --timeout=10s
  clean: |
    stop_pods
    remove_links "${parameters[bridge]}"
    ip route flush root "$pods"
    rm -rf /run/weft /etc/cni/net.d/10-weft.conf
ocm-hub-init.yaml: |
  format: 1
  summary: Offers a token that can only leave a Secret at the hub
  script: |
    ensure namespace members
    ensure serviceaccount applicant --namespace=members
    ensure role applicant --namespace=members --verb=create --resource=secrets
    ensure rolebinding applicant --namespace=members --role=applicant --serviceaccount=members:applicant
    kubectl config view --raw --flatten >offered
    kubectl --kubeconfig=offered config unset users
    kubectl --kubeconfig=offered config set-credentials applicant --token="$(kubectl create token applicant --namespace=members)"
    kubectl --kubeconfig=offered config set-context --current --user=applicant --namespace=members
    offer hub <offered
ocm-managed.yaml: |
  format: 1
  summary: Gives the hub a way into this cluster
  parameters:
    hub: {about: The hub}
  script: |
    receive hub "${parameters[hub]}" hub.conf
    ensure namespace managed
    [[ -e applied ]] || kubectl --kubeconfig=hub.conf create secret generic "$cluster" --from-file="kubeconfig=$KUBECONFIG"
    touch applied
  ready: kubectl get configmap welcome --namespace=managed
ocm-hub-approve.yaml: |
  format: 1
  summary: Writes to each member that has applied
  parameters:
    managed_clusters: {about: The members}
  script: |
    for member in $(items_of managed_clusters); do
      exists --namespace=members secret "$member" || not_yet "waiting for $member"
      kubectl get secret "$member" --namespace=members --output='jsonpath={.data.kubeconfig}' | base64 -d >"$member.conf"
      KUBECONFIG=$member.conf ensure configmap welcome --namespace=managed --from-literal="text=$cluster accepts $member"
    done
