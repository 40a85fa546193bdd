# What a tenant may do: write requests, and read what comes of them.
apiVersion: v1
kind: ServiceAccount
metadata: {name: "{{ account }}", namespace: "{{ name }}"}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "skerry:tenant", namespace: "{{ name }}"}
rules:
  - apiGroups: [swn.uom.gr]
    resources: [multiclusterslicerequests, slicerequests]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [skerry.dev], resources: [clusters], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
  # Its own, for the limits.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "skerry:tenant", namespace: "{{ name }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "skerry:tenant"}
subjects: [{kind: ServiceAccount, name: "{{ account }}", namespace: "{{ name }}"}]
---
# Recipes run on a tenant's own hosts, so they are no secret from it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "skerry:catalogue", namespace: "{{ system }}"}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: ["{{ recipes }}"], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "skerry:catalogue", namespace: "{{ system }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "skerry:catalogue"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}]
