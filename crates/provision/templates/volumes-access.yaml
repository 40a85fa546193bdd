# All that each role may do for local volumes. An agent cannot make one, since that would let it mount any folder
# of any node.
operator:
  cluster:
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
    - {apiGroups: [""], resources: [persistentvolumes], verbs: [create]}
    - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
agent:
  cluster:
    - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch, patch, delete]}
