# shellcheck shell=bash disable=SC2154
# Loads the images of the $archive into containerd, and unpacks Skerry's own as the node's agent.
require_claim "$claim"

ctr() {
  command ctr --address /run/skerry/containerd.sock --namespace k8s.io "$@" >/dev/null
}
ctr images import "$archive"
# No registry has these, so the kubelet must never collect them.
for image in "${images[@]}"; do
  ctr images label "$image" io.cri-containerd.pinned=pinned
done

mkdir -p "$agent_root"
for layer in "${agent_layers[@]}"; do
  tar -x -f "$state/containerd/io.containerd.content.v1.content/blobs/sha256/$layer" -C "$agent_root" --no-same-owner --touch
done
"${agent[@]}" --version >/dev/null || fail "Skerry's own program does not run on this machine"
rm "$state/stamps/${archive##*/}.file" "$archive"
stamp images "$fingerprint"
