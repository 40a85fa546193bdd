# A hypervisor and two slots for VMs, in ClusterSlice's terms. The VMs are made when a slice asks for them.
apiVersion: swn.uom.gr/v1
kind: ComputeResource
metadata: {name: rack1, namespace: skerry-system}
spec: {resourcetype: cloudserver, ip: 192.0.2.11, domain: lab}
---
apiVersion: swn.uom.gr/v1
kind: ComputeResource
metadata: {name: master1, namespace: skerry-system}
spec: {resourcetype: mastervm, ip: 192.0.2.205, mac: "02:00:00:00:02:05", domain: lab}
---
apiVersion: swn.uom.gr/v1
kind: ComputeResource
metadata: {name: worker1, namespace: skerry-system}
spec: {resourcetype: workervm, ip: 192.0.2.206, mac: "02:00:00:00:02:06", domain: lab}
