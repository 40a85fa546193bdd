# The same power profiles on every cluster at an edge site. First make its ConfigMap:
#   skerry kubectl create configmap edge-power --from-file=examples/power/edge.yaml
apiVersion: skerry.dev/v1
kind: Bundle
metadata:
  name: edge-power
spec:
  clusterSelector:
    matchLabels: {skerry.dev/layer: edge}
  manifests:
    - configMap: edge-power
