#!/bin/bash
# Packs the programs of the current folder as kubeadm wants them: programs.tar for the hosts, and an archive for each
# image. Libraries and iptables come from the hosts' own tree.
set -euo pipefail
tree=$1 kubernetes=$2 etcd=$3 architecture=$4

# Copies the file $1 to $3 in the folder $2.
put() {
  install -D -m 755 "$1" "$2$3"
}

# Copies the libraries that the tree's program $1 loads to the folder $2.
put_libraries() {
  for library in $(chroot "$tree" ldd "$1" | grep -o '/[^ ]*'); do
    put "$tree$(chroot "$tree" realpath "$library")" "$2" "$library"
  done
}

# Makes the program $1 into the image localhost/$1:$2, with whatever its root holds already.
image() {
  local name=$1 tag=$2 folder=$1.image
  put "$name" "$name.root" "/usr/local/bin/$name"
  mkdir "$folder"
  tar -c -f "$folder/layer.tar" -C "$name.root" .
  cat >"$folder/config.json" <<END
{"architecture": "$architecture", "os": "linux",
 "config": {"Entrypoint": ["/usr/local/bin/$name"], "Env": ["PATH=/usr/local/bin:/usr/sbin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$folder/layer.tar" | cut -d ' ' -f 1)"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"localhost/$name:$tag\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$folder/manifest.json"
  tar -c -f "$name.tar" -C "$folder" layer.tar config.json manifest.json
  rm -r "$folder" "$name.root"
}

for name in kubeadm kubelet; do put $name programs /usr/local/bin/$name; done
for name in bridge host-local loopback portmap; do put $name programs /opt/cni/bin/$name; done
tar -c -f programs.tar -C programs usr/local/bin opt/cni
rm -r programs

iptables=/usr/sbin/xtables-nft-multi
put "$tree$iptables" kube-proxy.root $iptables
put_libraries $iptables kube-proxy.root
(cd "$tree" && cp -a --parents etc/protocols usr/lib/*/xtables usr/lib/*/libm.so.6 "$OLDPWD/kube-proxy.root")
for name in ip{,6}tables{,-save,-restore}; do ln -s $iptables "kube-proxy.root/usr/sbin/$name"; done

for name in kube-{apiserver,controller-manager,scheduler,proxy}; do
  put_libraries /bin/true "$name.root"
  image "$name" "v$kubernetes"
done
put_libraries /bin/true etcd.root
image etcd "$etcd"
image coredns bench
image pause bench
