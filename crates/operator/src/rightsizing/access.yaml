# All that each of a service's programs may do.
# The optimizer and the executor both have these.
watching:
  - {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [federatorai.containers.ai], resources: [alamedaservices], verbs: [list, watch]}
  - {apiGroups: [autoscaling.containers.ai], resources: [alamedascalers, alamedarecommendations], verbs: [list, watch]}
  - {apiGroups: [autoscaling.containers.ai], resources: [alamedarecommendations/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
optimizer:
  # The dashboard asks it for history in its own name, which takes `get`.
  - {apiGroups: [autoscaling.containers.ai], resources: [alamedarecommendations], verbs: [get, create, patch]}
  # To ask about the callers of its API.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
executor:
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [patch]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
  # For a kubelet's CPU policy.
  - {apiGroups: [""], resources: [nodes/configz], verbs: [get]}
preloader:
  # Kubernetes serves no such subresource. The optimizer's API asks for this right.
  - {apiGroups: [federatorai.containers.ai], resources: [alamedaservices/history], verbs: [get, create]}
# These two join the built-in roles of the same names.
view:
  - {apiGroups: [autoscaling.containers.ai], resources: [alamedascalers, alamedarecommendations], verbs: [get, list, watch]}
edit:
  - {apiGroups: [autoscaling.containers.ai], resources: [alamedascalers], verbs: [create, update, patch, delete]}
