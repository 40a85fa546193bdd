# A cluster that Skerry did not build. `skerry cluster attach` writes this and its Secret; by hand, first run:
#   skerry kubectl -n skerry-system create secret generic attached-partner --from-file=value=partner.kubeconfig
apiVersion: skerry.dev/v1
kind: AttachedCluster
metadata:
  name: partner
spec:
  secretRef: {name: attached-partner}
