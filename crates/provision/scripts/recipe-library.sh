# shellcheck shell=bash disable=SC2154
# What every recipe's script may use. It follows the prelude and the recipe's variables.
bin=/opt/skerry/bin
shared=/opt/clusterslice/shared
export PATH=$bin:$PATH HELM_CACHE_HOME=$state/helm HELM_CONFIG_HOME=$state/helm KUBECACHEDIR=$state/kubectl
[[ ! -f $state/admin.conf ]] || export KUBECONFIG=$state/admin.conf
# The recipe's own folder, which lasts until it is removed.
[[ $0 != */* ]] || cd "${0%/*}" || exit

# Ends the script without failing. It runs again later, and meanwhile status shows the message.
not_yet() {
  echo "$*"
  exit 75
}

# Ends the script on all hosts but one. What follows acts on the whole cluster.
only_on_first() {
  [[ -z $first ]] || return 0
  echo "nothing to do here; only the first master runs this"
  exit 0
}

# Goes on only if another cluster's file $1 has arrived.
await_file() {
  [[ -f $shared/$1 ]] || not_yet "waiting for the file $1"
}

# Offers its input to the slice's other clusters as a $1. They find it by its first line, whatever the file is called.
# Only root may read it, here and there.
offer() {
  if [[ -n $share_file ]]; then
    install -m 600 /dev/null "$shared/$share_file"
    { echo "# $1 of $cluster" && cat; } >"$shared/$share_file"
  else
    cat >/dev/null
    echo "other clusters cannot use this until its entry has a sharefile"
  fi
}

# Writes to the file $3 the $1 that the cluster $2 offers, or any cluster if that is empty. Waits until there is one.
receive() {
  local file heading
  for file in "$shared/$wait_for_file" "$shared"/*; do
    [[ -f $file ]] || continue
    read -r heading <"$file" || continue
    [[ $heading == "# $1 of $2" || (-z $2 && $heading == "# $1 of "*) ]] || continue
    tail -n +2 "$file" >"$3"
    return
  done
  not_yet "waiting for $1${2:+ on $2}, whose entry needs a sharefile"
}

# Prints the items of the parameter $1, written [a,b], one on each line.
items_of() {
  tr -d '[] ' <<<"${parameters[$1]}" | tr , '\n' | sed '/^$/d'
}

# Prints where the URL $1 is to be had.
mirrored() {
  if is_mirrored "$1"; then echo "$mirror/${1#*://}"; else echo "$1"; fi
}

is_mirrored() {
  [[ -n $mirror && $1 == https://* ]]
}

require_sound_mirror() {
  ! is_mirrored "$1" || [[ -z $mirror_fault ]] || fail "cannot download $1: $mirror_fault"
}

# Where the mirror has digests, deletes the file $1 and fails unless it has that of a path which $2 matches as a pattern.
verify() {
  local path found problem="\`digests\` does not list ${2//\\/}"
  ((${#mirror_digests[@]})) || return 0
  found=$(sha256sum <"$1")
  for path in "${!mirror_digests[@]}"; do
    # shellcheck disable=SC2053
    [[ $path == $2 ]] || continue
    [[ ${mirror_digests[$path]} != "${found%% *}" ]] || return 0
    problem="$path does not match its line of \`digests\`"
  done
  rm -f "$1"
  fail "$problem, in the ConfigMap skerry-system/skerry-recipes"
}

unreachable() {
  fail "cannot download $1; if this site has no route there, an administrator can set" \
    "\`mirror\` in the ConfigMap skerry-system/skerry-recipes"
}

# Downloads the URL $1 to the file $2.
fetch() {
  local url path=${1#*://} flags=(--fail --silent --show-error --location --connect-timeout 20)
  require_sound_mirror "$1"
  url=$(mirrored "$1")
  [[ $url != https://* ]] || flags+=(--proto-redir '=https')
  has curl || install_packages curl ca-certificates
  curl "${flags[@]}" --output "$2" --url "$url" || unreachable "$url"
  # The list has files' names, in which nothing is percent-encoded.
  printf -v path %b "${path//%/\\x}"
  ! is_mirrored "$1" || verify "$2" "$(printf %q "$path")"
}

# Prints this machine's architecture as Go names it.
architecture() {
  uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'
}

# Puts the program $1, from the archive at the URL $2, on everyone's path.
fetch_program() {
  local file
  fetch "$2" archive
  rm -rf unpacked
  mkdir unpacked
  tar -x -f archive -C unpacked --no-same-owner
  file=$(find unpacked -type f -name "$1*" -print -quit)
  install "${file:?is not in $2}" "$bin/$1"
  rm -r archive unpacked
  link_program "$1"
}

# Runs the rest of the arguments as the account $1, in its home.
as_user() {
  local home
  home=$(getent passwd "$1" | cut -d : -f 6)
  runuser -u "$1" -- env -C "$home" -u KUBECONFIG HOME="$home" "${@:2}"
}

# Whether the object that `kubectl get` would show is there. Not being able to tell is a failure.
exists() {
  local found
  found=$(kubectl get --ignore-not-found --output=name "$@") || exit
  [[ -n $found ]]
}

# Applies the objects that the arguments name. The kinds that CRDs among them define can be used once it returns, and also
# by the other objects.
apply() {
  local input='' output status=0 crds
  [[ " $* " != *[\ =f]-\ * && $* != */dev/stdin* ]] || input=$(</dev/stdin)
  output=$(kubectl apply --server-side --force-conflicts "$@" <<<"$input") || status=$?
  [[ -z $output ]] || printf '%s\n' "$output"
  [[ $output == *customresourcedefinition.* ]] || return "$status"
  mapfile -t crds < <(sed -nE 's|^customresourcedefinition[^/]*/([^ ]+).*|\1|p' <<<"$output")
  await_kinds "${crds[@]}"
  ((status == 0)) || kubectl apply --server-side --force-conflicts "$@" <<<"$input"
}

# Waits until discovery lists the CRDs that the arguments name, which happens some time after they are established. That
# also renews kubectl's cache. A CRD that serves no version is never listed, so this gives up in the end.
await_kinds() {
  local served
  for _ in {1..60}; do
    # It fails while any aggregated API is down, and still lists the rest.
    served=$(kubectl api-resources --cached=false --output=name 2>/dev/null) || true
    grep -qvxF -e "$served" < <(printf '%s\n' "$@") || return 0
    sleep 1
  done
}

# Applies the object that `kubectl create` would make of the arguments.
ensure() {
  kubectl create "$@" --dry-run=client --output=json | apply --filename=-
}

# Succeeds if each KIND/NAME after the namespace $1 has all its pods up to date and available.
rolled_out() {
  local workload
  for workload in "${@:2}"; do kubectl rollout status --namespace="$1" --timeout=10s "$workload" || return; done
}

# Downloads the chart $1, at the version $2 and from the repository $3 where those are given.
pull_chart() {
  local file source=("$(mirrored "$1")" ${2:+"--version=$2"})
  [[ -z ${3-} ]] || source+=("--repo=$(mirrored "$3")")
  require_sound_mirror "${3:-$1}"
  rm -f ./*.tgz
  helm pull "${source[@]}" || unreachable "$(mirrored "${3:-$1}")"
  # A repository's index says in which folder the archive lies.
  for file in *.tgz; do ! is_mirrored "${3:-$1}" || verify "$file" "*/$(printf %q "$file")"; done
}

# A run that was cut short leaves the release $1 of the namespace $2 locked.
unlock_release() {
  kubectl delete secret --namespace="$2" --selector="owner=helm,name=$1,status in (pending-install,pending-upgrade)" >/dev/null
}

# Installs the downloaded chart as the release $1 of the namespace $2. The rest are Helm's flags.
install_release() {
  unlock_release "$1" "$2"
  helm upgrade --install "$1" ./*.tgz --namespace="$2" --create-namespace "${@:3}" \
    --force-conflicts --hide-notes --wait --timeout="$((deadline * 9 / 10))s"
  # It may have brought CRDs.
  rm -rf "$KUBECACHEDIR/discovery"
}

# Runs the recipe's `edit` in the downloaded chart.
edit_chart() {
  rm -rf chart
  mkdir chart
  tar -x -f ./*.tgz -C chart --strip-components=1 --no-same-owner
  (
    cd chart || exit
    eval "$edit"
  )
  rm ./*.tgz
  tar -c -z -f edited.tgz chart
}

# shellcheck disable=SC2154
install_chart() {
  only_on_first
  pull_chart "$chart" "$version" "$repository"
  [[ -z $edit ]] || edit_chart
  printf '%s\n' "$values" >values.json
  install_release "$release" "$namespace" --values=values.json
}

# shellcheck disable=SC2154
uninstall_chart() {
  helm uninstall "$release" --namespace="$namespace" --ignore-not-found
}

# shellcheck disable=SC2154
install_manifests() {
  local index
  only_on_first
  mkdir -p manifests
  for index in "${!urls[@]}"; do fetch "${urls[index]}" "manifests/$index.yaml"; done
  [[ -z $namespace ]] || ensure namespace "$namespace"
  for index in "${!urls[@]}"; do
    apply ${namespace:+"--namespace=$namespace"} --filename="manifests/$index.yaml"
  done
}

# shellcheck disable=SC2154
uninstall_manifests() {
  local index
  for ((index = ${#urls[@]} - 1; index >= 0; index--)); do
    [[ -f manifests/$index.yaml ]] || continue
    kubectl delete --ignore-not-found ${namespace:+"--namespace=$namespace"} --filename="manifests/$index.yaml"
  done
}

# Makes the DaemonSet of Flannel in the file $1 use each node's own address. Left to itself, it takes the default route's.
bind_flannel() {
  sed -i -E 's/^( *)- name: POD_NAME$/\1- {name: FLANNELD_IFACE, valueFrom: {fieldRef: {fieldPath: status.hostIP} } }\n&/' "$1"
  grep -q FLANNELD_IFACE "$1" || fail "this release of Flannel cannot be told its node's address; choose another version"
}

# Prints the address from which this machine would reach the internet, if any. It sends nothing.
default_address() {
  { ip -4 route get 8.8.8.8 2>/dev/null || true; } | sed -nE 's/.* src ([^ ]+).*/\1/p'
}

# Fails unless the software $1, which always takes the default route's address, would thereby take the node's own.
require_default_route() {
  local found
  found=$(default_address)
  [[ $found == "$node_address" ]] ||
    fail "$1 can use only the address of the default route, which on $node is ${found:-none} and not the node's" \
      "$node_address; move the default route to that interface, or change the Host's nodeAddress"
}

# Ends this node's pods for good, so that a fabric does not put back what its `clean` removes. The kernel keeps the
# links of an Open vSwitch among them until that pod's own tool removes them.
stop_pods() {
  local pid unit kubelets=(skerry-kubelet)
  case $distribution in
  k3s) kubelets=(k3s k3s-agent) ;;
  k0s) kubelets=(k0scontroller k0sworker) ;;
  microk8s) kubelets=(snap.microk8s.daemon-kubelite) ;;
  esac
  for unit in "${kubelets[@]}"; do systemctl stop "$unit.service" 2>/dev/null || true; done
  for pid in $(pgrep -x ovs-vswitchd); do
    grep -qs kubepods "/proc/$pid/cgroup" || continue
    kill -STOP "$pid" || continue
    nsenter --target "$pid" --mount ovs-dpctl del-dp ovs-system || true
  done
  systemctl kill --signal=KILL kubepods.slice 2>/dev/null || true
  # A kubelet may keep its cgroups without systemd. On a machine that is itself a pod, they cannot be told from its own.
  grep -qs :/kubepods /proc/self/cgroup && return
  grep -ls :/kubepods /proc/[0-9]*/cgroup | cut -d / -f 3 | xargs -r kill -KILL 2>/dev/null || true
}

# Deletes the links whose whole names match the extended regular expression $1, and so their routes.
remove_links() {
  local link
  for link in /sys/class/net/*; do
    [[ ! ${link##*/} =~ ^($1)$ ]] || ip link delete "${link##*/}" || true
  done
}

# Deletes the iptables rules and chains, and the IP sets, in which the extended regular expression $1 is found. A pod
# may have chosen another backend than the machine's.
remove_rules() {
  local tables rules
  for tables in ip{,6}tables{,-nft,-legacy}; do
    rules=$("$tables-save" 2>/dev/null) || continue
    grep -qE "$1" <<<"$rules" || continue
    grep -vE "$1" <<<"$rules" | "$tables-restore" || true
  done
  if has ipset; then ipset list -name | grep -E "$1" | xargs -r -n 1 ipset destroy || true; fi
}
