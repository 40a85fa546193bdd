# Write the image with `skerry image`, and push it to your registry or import it on each node.
image:
  repository: localhost/skerry
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  # Install and upgrade the CRDs of the enabled parts. An uninstall keeps them, and so your objects.
  install: true

# Each folder under parts/ is a controller of the operator, with a switch of its name here.
clusters:
  # Make this a management cluster: Hosts, Clusters, WorkloadClusters, slices and sites.
  enabled: false
  # Create skerry-system, which holds the keys of hosts and clusters. An uninstall keeps it.
  createNamespace: true
  # Where ComputeResources take effect.
  inventoryNamespaces: [skerry-system, swn]
  # A URL to download Kubernetes and the other binaries from, in place of their publishers. Without HTTPS, it needs pins.
  mirror: ""
  # packaged keeps to conda-forge and Debian, and never looks for upstream. Debian's etcd then needs pins or a mirror.
  sources: ""
  # The text of a file of your own pins.
  pins: ""
  # One volume, shared by the replicas, for downloads and for the snapshots of each cluster's etcd. An uninstall keeps it.
  storage:
    # Without it, each pod downloads anew, and its snapshots go with it.
    persistent: true
    # A claim of your own, in place of the chart's.
    existingClaim: ""
    # Empty means the default class.
    className: ""
    size: 20Gi
    # Also of an existing claim. With ReadWriteOnce the replicas share a node; with ReadWriteMany they spread.
    accessMode: ReadWriteOnce
  # For hosts that dial out, and for the kubeconfigs of clusters that have no inbound path.
  gateway:
    # The NAME:PORT by which hosts reach the Service below. Without it there is no gateway. Hosts remember it, so give a
    # DNS name that can move.
    address: ""
    service:
      type: LoadBalancer
      port: 6444
      # Empty lets Kubernetes choose.
      nodePort: ""
      annotations: {}
  # For WorkloadClusters on the google back end.
  google:
    project: ""
    projectNumber: ""
    # One that Config Connector acts on. It must exist.
    namespace: ""

power:
  enabled: true
  # Where power objects take effect. An uninstall keeps it.
  namespace: intel-power
  createNamespace: true

sites:
  # Label this cluster's Nodes by the MLSysOpsDatacenters that list them. Always on with clusters.
  enabled: false
  # Where sites take effect.
  namespaces: [skerry-system, default, mlsysops-framework]

# AlamedaService and AlamedaScaler. Nothing is measured or changed until you apply an AlamedaService.
rightsizing:
  enabled: true

operator:
  enabled: true
  # One leads each part, and the others stand by.
  replicas: 1
  # How long a standby waits for a silent leader.
  leaseDuration: 90s
  # Operators exclude each other only if they agree on this.
  leaseNamespace: kube-system
  # Further variables, as in a container's env.
  env: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  priorityClassName: ""
  podAnnotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"

# Runs on each node while power is enabled.
agent:
  enabled: true
  # Hold each agent to its own node's objects, with a ValidatingAdmissionPolicy.
  confine: true
  # Folders of the node.
  sysfsRoot: /sys
  kubeletRoot: /var/lib/kubelet
  stateDir: /var/lib/skerry-power
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  priorityClassName: system-node-critical
  podAnnotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "8080"
