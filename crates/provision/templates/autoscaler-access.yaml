# All that the autoscaler may do. It can change neither a Node nor the NodePlan's spec: the management cluster does that.
operator:
  cluster:
    - {apiGroups: [skerry.dev], resources: [nodeplans], verbs: [list, watch]}
    - {apiGroups: [skerry.dev], resources: [nodeplans/status], verbs: [update]}
    - {apiGroups: [""], resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
    - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
    - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
    - {apiGroups: [autoscaling.containers.ai], resources: [alamedarecommendations], verbs: [list, watch]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  namespace:
    - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch]}
