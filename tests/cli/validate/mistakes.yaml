# Each marked line is one that `skerry validate` must name, and it must name no other.
---
apiVersion: infra.tna.cloud.google.com/v1alpha1
kind: WorkloadCluster
metadata:
  name: Edge_1 # here
  labels:
    example.org/rack: 7 # here
    example.org: sound
spec:
  type: GDCEE # here
  locaton: thessaly # here
  adminUser: όψη@example.org # here
  clusterIPv4CIDR: 10.244.0.0/16 # here
  serviceIPv4CIDR: [10.96.0.0/16]
  controlPlane: {nodeCount: 2} # here
  nodePools:
    - name: radio
      nodeCount: "2" # here
    - nodeCount: 0 # here
      scaleDownTimestamp: yesterday # here
  cpuPolicy: static # here
---
apiVersion: infra.tna.cloud.google.com/v1alpha1
kind: WorkloadCluster
metadata: {name: loose}
spec:
  type: GDCE
  location: thessaly
  adminUser: first.last-name@example.org
  clusterIPv4CIDR:
    - 999.1.1.1 # here
  serviceIPv4CIDR: [10.96.0.0/16]
  controlPlane: {nodeCount: 1}
  nodePools:
    - &pool {name: radio, nodeCount: 1}
    - *pool # here
---
---
apiVersion: skerry.dev/v1
kind: Cluster
metadata: {name: twice}
spec:
  kubernetes:
    version: 1.34 # here
  pools:
    - {name: a, count: 1}
    - {name: a, count: 1.5} # here
---
apiVersion: swn.uom.gr/v1
kind: SliceRequest
metadata: {name: secret}
spec:
  credentials:
    username: ada
    password: 20270102 # here
---
apiVersion: swn.uom.gr/v1
kind: SliceRequest
metadata: {name: typo}
spec:
  usernamespace: elsewhere # here
  duration: a while # here
  infrastructure: {masters: {count: 1}}
  kubernetes: {kubernetestype: vanilla}
---
apiVersion: swn.uom.gr/v1
kind: SliceRequest
metadata: {name: misspelt}
spec:
  infrastructure: {masters: {count: 1}}
  applications:
    - name: metrics-sever # here
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsDatacenter
metadata:
  name: far
  namespace: lab # here
datacenter_id: far
cluster_id: far
continuum: far_edge
location: [39.36, 122.94] # here
nodes: [a]
---
apiVersion: power.intel.com/v1
kind: PowerProfile
metadata: {name: upside-down, namespace: intel-power}
spec:
  name: upside-down
  min: 3000
  max: 1000 # here
---
apiVersion: power.intel.com/v1 # here
kind: Uncore
metadata: {name: no-spec, namespace: intel-power}
---
apiVersion: federatorai.containers.ai/v1alpha1
kind: AlamedaService
metadata: {name: main}
spec:
  version: latest
  enableExection: true # here
---
apiVersion: autoscaling.containers.ai/v1alpha2
kind: AlamedaScaler
metadata: {name: aimless}
spec:
  clusterName: ""
  controllers:
    - type: generic # here
      scaling: vpa
---
apiVersion: power.intel.com/v1
kind: PowerWorkloads # here
---
apiVersion: autoscaling.containers.ai/v1alpha1 # here
kind: AlamedaScaler
---
apiversion: skerry.dev/v1 # here
kind: Host
---
apiVersion: v1
kind: ConfigMap
metadata: {name: skerry-recipes, namespace: skerry-system}
data:
  greeting.yaml: "format: 1" # here
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: someone-elses}
---
Just some words # here
---
apiVersion: infra.tna.cloud.google.com/v1alpha1
kind: WorkloadCluster
metadata: {name: patterns}
spec:
  type: GDCE
  location: south east # here
  zone: lab # here
  clusterIPv4CIDR: [10.244/16] # here
  serviceIPv4CIDR: [10.96.0.0/16]
  targetVersion: "1.34" # here
  nodePools: [{name: radio, nodeCount: 1}]
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsDatacenter
metadata: {name: berlin}
datacenter_id: berlin
cluster_id: berlin
continuum: edge
country: de # here
city: berlin # here
nodes: [a]
