apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: skerry.dev/local
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Delete
---
# RBAC lets an agent delete any volume object. This leaves it those that Kubernetes has given up.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: skerry-agent-released-volumes}
spec:
  failurePolicy: Fail
  matchConditions: [{name: agents, expression: "request.userInfo.username.startsWith('skerry:agent:')"}]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [persistentvolumes]}]
  validations:
    - expression: oldObject.status.phase == 'Released' && oldObject.spec.persistentVolumeReclaimPolicy == 'Delete'
      message: an agent may delete only a released volume whose policy is Delete
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: skerry-agent-released-volumes}
spec: {policyName: skerry-agent-released-volumes, validationActions: [Deny]}
---
# An agent that could edit a volume could have any folder of any node mounted. It may only report on its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: skerry-agent-own-volumes}
spec:
  failurePolicy: Fail
  matchConditions: [{name: agents, expression: "request.userInfo.username.startsWith('skerry:agent:')"}]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [persistentvolumes]}]
  variables:
    - {name: before, expression: oldObject.metadata}
    - {name: after, expression: object.metadata}
    - {name: had, expression: "variables.before.?annotations.orValue({})"}
    - {name: has, expression: "variables.after.?annotations.orValue({})"}
  validations:
    - expression: >-
        request.userInfo.username == 'skerry:agent:' + variables.before.labels['skerry.dev/volume-node']
        && object.spec == oldObject.spec
        && variables.after.labels == variables.before.labels
        && variables.after.?finalizers == variables.before.?finalizers
        && variables.after.?ownerReferences == variables.before.?ownerReferences
        && (variables.has.map(key, key) + variables.had.map(key, key)).all(key,
          key == 'skerry.dev/volume-state' || variables.has[?key] == variables.had[?key])
      message: an agent may set only skerry.dev/volume-state, on the volumes of its own node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: skerry-agent-own-volumes}
spec: {policyName: skerry-agent-own-volumes, validationActions: [Deny]}
