# shellcheck shell=bash disable=SC2154
# The stages in the life of a node that a distribution's own installer makes. Runs the one named $stage.
#
# It follows undo.sh, the recipes' library and the distribution's own file, which sets
#   units                                   its systemd units
#   folders                                 all that it keeps data or mounts in
#   admin_kubeconfig, kubelet_kubeconfig    a master's, and any node's
#   server_ca, client_ca, client_ca_key     its CAs, on a master
# and defines download, launch, is_settled, invitation, ctr, depart, dismiss and uninstall.
require_claim "$claim"

notes=$state/distribution
route_unit=skerry-service-route.service

# Tries the rest of the arguments until they succeed. Shortly before the deadline, it fails with $1 and the reasons.
await() {
  local output
  until output=$("${@:2}" 2>&1); do
    if ((SECONDS > deadline - 40)); then
      journalctl "${units[@]/#/--unit=}" --lines=5 --output=cat --quiet | cut -c -130 >&2 || true
      fail "$1: ${output##*$'\n'}"
    fi
    sleep 1
  done
}

# Downloads the file $2 of the release at the URL $1 as the binary $4, if it matches that release's list of digests, $3.
fetch_verified() {
  local digest
  fetch "$1/$3" digests
  digest=$(awk -v name="$2" '$2 == name || $2 == "*" name { print $1 }' digests)
  [[ -n $digest ]] || fail "$(mirrored "$1/$3") does not list $2"
  if ! sha256sum --check --status <<<"$digest  $bin/$4" 2>/dev/null; then
    fetch "$1/$2" draft
    sha256sum --check --status <<<"$digest  draft" || fail "$(mirrored "$1/$2") does not match its published digest"
    install draft "$bin/$4"
    rm draft
  fi
  link_program "$4"
}

# Downloads the bundle of container images at the URL $1 to the file $2, if there is a mirror and it has one.
fetch_images() {
  [[ -n $mirror && ! -e $2 ]] || return 0
  (fetch "$1" draft) 2>/dev/null || return 0
  mkdir -p "${2%/*}"
  mv draft "$2"
}

# Writes its input to the file $1, for root alone.
write_private() {
  install -D -m 600 /dev/stdin "$1"
}

is_up() {
  [[ $role != master ]] || kubectl --kubeconfig="$admin_kubeconfig" --request-timeout=10s get --raw=/readyz || return
  kubectl --kubeconfig="$kubelet_kubeconfig" --request-timeout=10s get node "$node" && is_settled
}

keep_service_route() {
  printf %s "$service_route" >"$notes/service-route.sh"
  cat >"/etc/systemd/system/$route_unit" <<END
[Unit]
Description=Route to the Service range (Skerry)

[Service]
ExecStart=/bin/bash $notes/service-route.sh $services $node_address $route_protocol
Restart=always

[Install]
WantedBy=multi-user.target
END
  systemctl enable --quiet "$route_unit"
  systemctl restart "$route_unit"
}

remove_distribution() {
  stop_pods
  systemctl disable --quiet --now "$route_unit" 2>/dev/null || true
  rm -f "/etc/systemd/system/$route_unit"
  systemctl kill --signal=KILL "${units[@]}" 2>/dev/null || true
  uninstall
  sweep_node "${folders[@]}"
  rm -rf "$state/distribution"
}

stage_download() {
  local file
  # Its data is of no use once the cluster has let it go.
  [[ ! -e $notes/departed ]] || remove_distribution
  mkdir -p "$notes" "$state/release.d" "$bin"
  cd "$notes" || exit
  [[ -e $state/cni.before ]] || find /opt/cni/bin /etc/cni/net.d -mindepth 1 -maxdepth 1 >"$state/cni.before" 2>/dev/null || true
  for file in /proc/sys/net/ipv4/ip_forward /proc/sys/net/bridge/bridge-nf-call-iptables; do
    [[ ! -e $file ]] || grep -qs "^$file " "$state/sysctl.before" || echo "$file $(<"$file")" >>"$state/sysctl.before"
  done
  # A release can so undo even an installation that stopped halfway, and with the code that began it.
  {
    echo 'set -euo pipefail'
    declare -p PATH state bin distribution route_protocol route_unit units folders pods
    declare -f
    echo remove_distribution
  } >draft.sh
  mv draft.sh "$state/release.d/distribution"

  download
  if [[ -n $has_custom_cni ]]; then
    mkdir -p /opt/cni/bin /etc/cni/net.d
    for file in /opt/skerry/cni/*; do [[ -e /opt/cni/bin/${file##*/} ]] || cp "$file" /opt/cni/bin/; done
  fi
  [[ ! -e launched ]] || echo launched=yes
}

# Bootstraps the cluster, or with $join_server and its $token joins it.
stage_start() {
  cd "$notes" || exit
  touch launched
  keep_service_route
  launch >&2
  await "$distribution did not come up" is_up
}

stage_cas() {
  local key
  has openssl || install_packages openssl
  key=$(openssl pkcs8 -topk8 -nocrypt -in "$client_ca_key" | base64 -w 0)
  printf 'server=%s\nclient=%s\nkey=%s\n' "$(base64 -w 0 "$server_ca")" "$(base64 -w 0 "$client_ca")" "$key"
}

# Prints a token that lets hosts join in the role $invited.
stage_invite() {
  local token
  token=$(invitation)
  echo "token=$token"
}

stage_images() {
  local image
  await "its container runtime takes no images" ctr images import "$archive"
  # No registry has these, so the kubelet must never collect them.
  for image in "${images[@]}"; do ctr images label "$image" io.cri-containerd.pinned=pinned >/dev/null; done
}

# Runs on a master that leaves, if it answers.
stage_depart() {
  [[ -e $notes/launched && ! -e $notes/departed ]] || return 0
  depart
  touch "$notes/departed"
}

# Runs on a master that stays, and takes the master $leaver, at $leaver_address, out of the datastore.
stage_dismiss() {
  export KUBECONFIG=$admin_kubeconfig
  dismiss
}

# Each distribution's own tools would follow it in place of their own.
unset KUBECONFIG
"stage_$stage"
