#!/bin/bash
# Puts back the images of the build $2, named from $3 on, whenever the containerd at $1 has lost one. Their second copy
# is in a namespace that the kubelet does not see, and shares its content with the first.
set -euo pipefail
socket=$1 build=$2
images=("${@:3}")
copied=/var/lib/skerry/containerd/skerry-copy

ctr_in() {
  ctr --address "$socket" --namespace "$@"
}

has_all() {
  [[ $(ctr_in "$1" images list --quiet | grep -cxF "${images[@]/#/-e}") == "${#images[@]}" ]]
}

copy() {
  ctr_in "$1" images export - "${images[@]}" | ctr_in "$2" images import "${@:3}" - >/dev/null
}

# The first look waits too, so that it takes nothing from the node's start. The kubelet spares images that are so new.
while sleep 15; do
  if has_all k8s.io; then
    [[ $(cat "$copied" 2>/dev/null) != "$build" ]] || continue
    copy k8s.io skerry --no-unpack && echo "$build" >"$copied"
  elif has_all skerry && copy skerry k8s.io; then
    echo "the built-in images had been removed, and are back"
    for image in "${images[@]}"; do ctr_in k8s.io images label "$image" io.cri-containerd.pinned=pinned >/dev/null; done
  fi
done
