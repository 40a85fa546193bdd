# Gives the Cluster `lab` the id by which MLSysOps files name it, and keeps this namespace's apps to that cluster.
apiVersion: mlsysops.eu/v1
kind: MLSysOpsCluster
metadata:
  name: lab
cluster_id: campus-lab
nodes: [] # The nodes that it should have; status lists any that are missing.
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsContinuum
metadata:
  name: campus
continuum_id: campus
clusters: [campus-lab]
