# All that the operator may do in a management cluster, besides what it may for sites: everywhere, in skerry-system, and
# in the namespace for Config Connector. It reaches the clusters that it builds with their own keys.
operator:
  cluster:
    - {apiGroups: [skerry.dev], resources: [hosts, clusters], verbs: [list, watch, create, update, patch, delete]}
    - {apiGroups: [skerry.dev], resources: [osimages], verbs: [list, watch, patch]}
    - {apiGroups: [skerry.dev], resources: [hosts/status, clusters/status, osimages/status], verbs: [update]}
    - {apiGroups: [skerry.dev], resources: [attachedclusters, bundles], verbs: [list, watch, patch]}
    - {apiGroups: [skerry.dev], resources: [attachedclusters/status, bundles/status], verbs: [update]}
    - apiGroups: [mlsysops.eu]
      resources: [mlsysopsapps, mlsysopsnodes, mlsysopsclusters, mlsysopscontinuums]
      verbs: [list, watch, patch]
    - apiGroups: [mlsysops.eu]
      resources: [mlsysopsapps/status, mlsysopsnodes/status, mlsysopsclusters/status, mlsysopscontinuums/status]
      verbs: [update]
    # A Bundle's manifests.
    - {apiGroups: [""], resources: [configmaps], verbs: [get]}
    # Users' requests, which it marks but never makes or deletes. Some API servers let an object be named as an owner
    # only by those who may update its finalizers.
    - {apiGroups: [infra.tna.cloud.google.com], resources: [workloadclusters], verbs: [list, watch, patch]}
    - apiGroups: [infra.tna.cloud.google.com]
      resources: [workloadclusters/status, workloadclusters/finalizers]
      verbs: [update]
    - apiGroups: [swn.uom.gr]
      resources: [multiclusterslicerequests, slicerequests, computeresources]
      verbs: [list, watch, patch]
    - apiGroups: [swn.uom.gr]
      resources:
        - multiclusterslicerequests/status
        - multiclusterslicerequests/finalizers
        - slicerequests/status
        - slicerequests/finalizers
        - computeresources/status
      verbs: [update]
    # A kubeconfig is published beside its request, in any namespace, and RBAC cannot limit a watch to a label.
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
    # For tenants' limits.
    - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
    # To tell an object that is deleted from one that goes with its CRD or with Skerry's namespace.
    - {apiGroups: [""], resources: [namespaces], resourceNames: [skerry-system], verbs: [get]}
    - apiGroups: [apiextensions.k8s.io]
      resources: [customresourcedefinitions]
      resourceNames:
        - hosts.skerry.dev
        - clusters.skerry.dev
        - osimages.skerry.dev
        - bundles.skerry.dev
        - mlsysopsapps.mlsysops.eu
        - workloadclusters.infra.tna.cloud.google.com
        - multiclusterslicerequests.swn.uom.gr
        - slicerequests.swn.uom.gr
        - computeresources.swn.uom.gr
      verbs: [get]
    # Everywhere, so that a WorkloadCluster never goes while resources of its own remain in an earlier namespace.
    - apiGroups: [container.cnrm.cloud.google.com]
      resources: &gke [containerclusters, containernodepools]
      verbs: [list, watch]
    - apiGroups: [edgecontainer.cnrm.cloud.google.com]
      resources: &gdce [edgecontainerclusters, edgecontainernodepools, edgecontainervpnconnections]
      verbs: [list, watch]
  system:
    - {apiGroups: [""], resources: [configmaps], resourceNames: [skerry-recipes], verbs: [list, watch]}
    # To say where the gateway is.
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [skerry-gateway], verbs: [get, create, patch]}
    # For the usage record.
    - {apiGroups: [""], resources: [configmaps], verbs: [create, patch]}
  google:
    - {apiGroups: [container.cnrm.cloud.google.com], resources: *gke, verbs: [create, patch, delete]}
    - {apiGroups: [edgecontainer.cnrm.cloud.google.com], resources: *gdce, verbs: [create, patch, delete]}
