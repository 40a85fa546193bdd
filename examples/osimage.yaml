# `skerry osimage add debian-13` writes one like this, and finds the hash.
apiVersion: skerry.dev/v1
kind: OSImage
metadata: {name: debian-13}
spec:
  source: https://images.lab.example/debian-13-generic-amd64.qcow2
  sha256: "0000000000000000000000000000000000000000000000000000000000000000" # from sha256sum
