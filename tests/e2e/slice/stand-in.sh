#!/bin/bash
# Answers to the commands of k3s, k0s, snap and microk8s that Skerry gives, by the name that it is called by. It reads
# their configuration, keeps to their paths and kinds of key, and makes a node of the real binaries in /var/parts.
set -euo pipefail
parts=/var/parts

paths() {
  port=6443
  case $1 in
  k3s)
    data=/var/lib/rancher/k3s bridge=cni0 pki=$data/server/tls server_ca=server-ca client_ca=client-ca
    admin=/etc/rancher/k3s/k3s.yaml kubelet=$data/agent/kubelet.kubeconfig new_key=(ecparam -name prime256v1 -genkey -noout)
    ;;
  k0s)
    data=/var/lib/k0s bridge=kube-bridge pki=$data/pki server_ca=ca client_ca=ca
    admin=$pki/admin.conf kubelet=$data/kubelet.conf new_key=(genrsa -traditional)
    ;;
  microk8s)
    data=/var/snap/microk8s/current bridge=vxlan.calico pki=$data/certs server_ca=ca client_ca=ca port=16443
    admin=$data/credentials/client.config kubelet=$data/credentials/kubelet.config new_key=(genrsa)
    ;;
  esac
  distribution=$1 work=$data/work
  name=$(uname -n)
  address=$(ip -o -4 address show dev eth0 | sed 's|.*inet \([0-9.]*\)/.*|\1|')
}

# Prints the value of the key $2 in the YAML file $1.
setting() {
  sed -n "s/^ *$2: \"\{0,1\}\([^\"]*\).*/\1/p" "$1" | grep .
}

# Issues $1.crt under the CA $2, to the subject $3.
issue() {
  openssl req -new -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -keyout "$1.key" -out "$1.crt" -subj "$3" \
    -CA "$pki/$2.crt" -CAkey "$pki/$2.key" -addext basicConstraints=CA:false \
    -addext "subjectAltName=IP:$address,IP:127.0.0.1" 2>/dev/null
}

# Writes the kubeconfig $1 for the certificate $2.crt.
kubeconfig() {
  install -D /dev/stdin "$1" <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "c",
 "clusters": [{"name": "c", "cluster": {"server": "https://$api:$port", "certificate-authority": "$pki/$server_ca.crt"}}],
 "users": [{"name": "u", "user": {"client-certificate": "$work/$2.crt", "client-key": "$work/$2.key"}}],
 "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}]}
END
}

etcdctl() {
  "$parts/etcdctl" --endpoints="http://${join_server:-$address}:2379" "$@"
}

# Prepares a node of the role $1 under the unit $2. $3 is a token, or else $4 the Service range of a new cluster.
prepare() {
  local ca members
  mkdir -p "$pki" "$work" /etc/cni/net.d
  cd "$work"
  if [[ -n $3 ]]; then
    base64 -d <<<"$3" | tar -xz -C "$pki"
    [[ $(<"$pki/role") =~ $1 ]] || { echo "the token is not for a $1" >&2 && exit 1; }
    join_server=$(<"$pki/join_server")
  else
    for ca in "$server_ca" "$client_ca"; do
      openssl "${new_key[@]}" >"$pki/$ca.key"
      openssl req -new -x509 -key "$pki/$ca.key" -subj "/CN=$ca" -out "$pki/$ca.crt"
    done
    echo "$4" >"$pki/services"
  fi
  api=${join_server:-$address}
  if [[ $1 == master ]]; then
    api=$address
    members="--initial-cluster=$name=http://$address:2380"
    if [[ -n $3 ]]; then
      until members=$(etcdctl member add "$name" --peer-urls="http://$address:2380"); do sleep 1; done
      members="--initial-cluster-state=existing --initial-cluster=$(sed -n 's/^ETCD_INITIAL_CLUSTER="\(.*\)"/\1/p' <<<"$members")"
    fi
    echo "$members" >members
    issue serving "$server_ca" /CN=apiserver
    issue admin "$client_ca" /CN=admin/O=system:masters
    kubeconfig "$admin" admin
  fi
  issue node "$client_ca" "/CN=system:node:$name/O=system:nodes"
  kubeconfig "$kubelet" node
  echo "$api" >api
  printf '[Service]\nExecStart=%s run %s\nKillMode=process\nDelegate=yes\n' "$parts/stand-in" "$distribution" \
    >"/etc/systemd/system/$2.service"
  systemctl daemon-reload
}

# One rule serves the API's Service, and a table its name.
run() {
  local service
  cd "$work"
  trap 'jobs -p | xargs kill -KILL' TERM
  service=$(sed 's|0/.*|1|' "$pki/services")
  if [[ -e members ]]; then
    xargs -a members "$parts/etcd" --name="$name" --data-dir=etcd --{listen,initial-advertise}-peer-urls="http://$address:2380" \
      --{listen,advertise}-client-urls="http://$address:2379" &>etcd.log &
    "$parts/kube-apiserver" --etcd-servers="http://$address:2379" --advertise-address="$address" --secure-port="$port" \
      --service-cluster-ip-range="$(<"$pki/services")" --authorization-mode=Node,RBAC --client-ca-file="$pki/$client_ca.crt" \
      --tls-cert-file=serving.crt --tls-private-key-file=serving.key --service-account-issuer=https://stand-in \
      --service-account-{key,signing-key}-file="$pki/$client_ca.key" &>apiserver.log &
  fi
  echo 1 >/proc/sys/net/ipv4/ip_forward
  iptables -t nat -A PREROUTING -d "$service" -p tcp -m comment --comment KUBE-STAND-IN -j DNAT --to-destination "$(<api):$port"
  iptables -t nat -A POSTROUTING -s 10.244.0.0/24 -m comment --comment KUBE-STAND-IN -j MASQUERADE
  printf '.:53 {\n hosts {\n %s kubernetes.default.svc.cluster.local\n }\n}\n' "$service" >Corefile
  "$parts/coredns" &
  cat >/etc/cni/net.d/10-stand-in.conf <<END
{"cniVersion": "0.4.0", "name": "stand-in", "type": "bridge", "bridge": "$bridge", "isDefaultGateway": true,
 "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "dataDir": "$work/ipam"}}
END
  cat >containerd.toml <<END
version = 2
root = "$work/containerd"
state = "$work/state"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc = {address = "$work/containerd.sock"}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/skerry/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$parts", conf_dir = "/etc/cni/net.d"}
END
  containerd --config=containerd.toml &>containerd.log &
  until [[ -S containerd.sock ]] && kubectl --kubeconfig="$kubelet" get --raw=/readyz; do sleep 1; done
  "$parts/kubelet" --kubeconfig="$kubelet" --node-ip="$address" --container-runtime-endpoint="unix://$work/containerd.sock" \
    --cluster-dns="$address" --resolv-conf= --fail-swap-on=false --eviction-hard='memory.available<100Mi' \
    --image-gc-high-threshold=100 --volume-plugin-dir="$work/plugins" &>kubelet.log &
  if [[ $distribution == k3s && -e members ]]; then
    until kubectl --kubeconfig="$admin" annotate node "$name" "etcd.k3s.cattle.io/node-name=$name"; do sleep 1; done
  fi
  wait
}

kubectl() {
  /opt/skerry/bin/kubectl --cache-dir="$work/cache" "$@"
}

# Prints a token for the roles $1.
token() {
  echo "$1" >"$pki/role"
  echo "$address" >"$pki/join_server"
  (cd "$pki" && tar -cz ./*ca.crt ./*ca.key role join_server services) | base64 -w 0
}

# Serves itself where a mirror would hold the three, and takes the place of snapd.
publish() {
  local k3s=/srv/github.com/k3s-io/k3s/releases/download/v1.34.3+k3s1 snaps=/srv/snapcraft.io/microk8s
  local k0s=/srv/github.com/k0sproject/k0s/releases/download/v1.34.3+k0s.0
  install -D "$0" "$k3s/k3s"
  install -D "$0" "$k0s/k0s-v1.34.3+k0s.0-amd64"
  install -D /dev/stdin /srv/raw.githubusercontent.com/k3s-io/k3s/v1.34.3+k3s1/install.sh <<'END'
exec "$INSTALL_K3S_BIN_DIR/k3s" installer "$1"
END
  (cd "$k3s" && sha256sum k3s >sha256sum-amd64.txt)
  (cd "$k0s" && sha256sum --binary k0s-* >sha256sums.txt)
  mkdir -p "$snaps" /snap/bin
  (cd "$snaps" && touch {core22,microk8s}_1.{snap,assert} && tar -cf 1.34-amd64.tar ./*_1.*)
  ln -s "$0" /usr/bin/snap
  systemd-run --quiet busybox httpd -f -h /srv
}

unit=snap.microk8s.daemon-kubelite
called=${0##*/}
[[ $called == stand-in ]] || paths "${called/snap/microk8s}"
case "$called $*" in
"stand-in publish") publish ;;
"stand-in run "*) paths "$2" && run ;;
*" ctr "*) ctr --address="$work/containerd.sock" --namespace=k8s.io "${@:2}" ;;

"k3s installer server") prepare master k3s "" "$(setting /etc/rancher/k3s/config.yaml service-cidr)" ;;
"k3s installer agent") prepare worker k3s-agent "$(<"$(setting /etc/rancher/k3s/config.yaml token-file)")" ;;
"k3s token create "*) token worker ;;

"k0s install controller "*--token-file=*) prepare master k0scontroller "$(</etc/k0s/join-token)" ;;
"k0s install controller "*) prepare master k0scontroller "" "$(setting /etc/k0s/k0s.yaml serviceCIDR)" ;;
"k0s token create --role=controller "*) token master ;;
"k0s etcd member-list") etcdctl member list ;;
"k0s etcd leave "*) etcdctl member remove "$(etcdctl member list | grep -F "//${3#*=}:" | cut -d , -f 1)" ;;
"k0s reset") ;;

"snap list microk8s") [[ -e /snap/bin/microk8s ]] ;;
"snap install "*microk8s*" --classic")
  prepare master "$unit" "" "$(setting /var/snap/microk8s/common/.microk8s.yaml IPv4_SERVICE_CIDR)"
  install -D /dev/stdin "$data/args/kubelet" <<<"--cluster-dns=$address"
  install -D /dev/stdin "$data/args/cni-network/cni.yaml" \
    <<<'{apiVersion: v1, kind: ConfigMap, metadata: {name: calico, namespace: kube-system}, data: {method: "first-found"}}'
  systemctl start "$unit"
  ln -s "$parts/stand-in" /snap/bin/microk8s
  ;;
"snap remove --purge microk8s") rm /snap/bin/microk8s "/etc/systemd/system/$unit.service" ;;
"snap "wait* | "snap "ack* | "snap "install* | "snap refresh --hold microk8s") ;;
"microk8s add-node "*) token 'master worker' ;;
"microk8s join "*" --worker")
  systemctl kill --signal=KILL "$unit"
  systemctl stop "$unit"
  iptables -t nat -F
  rm -r "$work"
  prepare worker "$unit" "${2#*:25000/}"
  systemctl start "$unit"
  install -D /dev/null "$data/var/lock/no-cert-reissue"
  ;;
*) echo "the stand-in does not know: $called $1" >&2 && exit 1 ;;
esac
