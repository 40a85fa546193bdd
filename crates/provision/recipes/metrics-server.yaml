format: 1
summary: Metrics Server, in place of the built-in resource metrics API
# 0.9 needs Kubernetes 1.34.
version: v0.8.1
checked:
  how: read
  against: https://github.com/kubernetes-sigs/metrics-server/blob/0128906e5b8cda9603c704e9048a0e180ac35f59/README.md
  unconfirmed: >-
    This release's components.yaml: the linked page is from the time of 0.4.
# k3s and k0s come with it, and MicroK8s has an addon. Only here are the kubelets' certificates known to verify.
distributions: [vanilla]
deadline: 10m
manifest:
  urls:
    - "https://github.com/kubernetes-sigs/metrics-server/releases/{{ 'latest/download' if version == 'latest' else 'download/' ~ version }}/components.yaml"
ready: |
  rolled_out kube-system deployment/metrics-server
  kubectl top node "$node"
