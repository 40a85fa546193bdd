# All that each role may do for power: everywhere, and in the namespace where power objects take effect.
# The clusters that Skerry builds are given these same rules.
operator:
  cluster:
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
    # In every namespace, to tell an object that it is in the wrong one.
    - apiGroups: [power.intel.com]
      resources: [powerconfigs, powerprofiles, powerworkloads, cstates, uncores, timeofdays]
      verbs: [list, watch]
    - apiGroups: [power.intel.com]
      resources:
        - powerconfigs/status
        - powerprofiles/status
        - powerworkloads/status
        - cstates/status
        - uncores/status
        - timeofdays/status
      verbs: [update]
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  namespace:
    - {apiGroups: [power.intel.com], resources: [powernodes], verbs: [list, watch]}
    # The defaults that a PowerConfig lists.
    - {apiGroups: [power.intel.com], resources: [powerprofiles], verbs: [create, delete]}
agent:
  cluster:
    - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
    # To advertise profiles in the Node's capacity.
    - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
    # To check who asks for the metrics that name pods.
    - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
    - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  namespace:
    - apiGroups: [power.intel.com]
      resources: [powerconfigs, powerprofiles, powerworkloads, powernodes, cstates, uncores, timeofdays]
      verbs: [list, watch]
    - {apiGroups: [power.intel.com], resources: [powernodes], verbs: [create, update]}
    - {apiGroups: [power.intel.com], resources: [powernodes/status], verbs: [update]}
    - {apiGroups: [power.intel.com], resources: [powerworkloads], verbs: [create, update, delete]}
