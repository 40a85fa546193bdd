apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "skerry:metrics-api"}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [""], resources: [nodes/stats], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "skerry:metrics-api"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "skerry:metrics-api"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "skerry:metrics-api"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "skerry:metrics-reader"
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules: [{apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [get, list]}]
---
apiVersion: v1
kind: Service
metadata: {name: skerry-metrics-api, namespace: kube-system}
spec: {type: ExternalName, externalName: "127.0.0.1"}
{%- if serves_metrics %}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: skerry-metrics-api, namespace: kube-system, port: {{ metrics_port }}}
  caBundle: "{{ ca }}"
{%- endif %}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: skerry}
{%- if hidden_from_dns %}
webhooks:
  - name: endpointslices.skerry.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "https://127.0.0.1:{{ webhook_port }}/endpointslices", caBundle: "{{ ca }}"}
    rules: [{apiGroups: [discovery.k8s.io], apiVersions: [v1], resources: [endpointslices], operations: [CREATE, UPDATE]}]
    # No slice that Kubernetes makes itself gets this far.
    matchConditions:
      - name: needs-or-has-the-label
        expression: >-
          has(object.ports) && object.ports != null && object.ports.exists(entry, !has(entry.port)) ||
          has(object.metadata.labels) && '{{ hidden_from_dns }}' in object.metadata.labels
{%- else %}
webhooks: []
{%- endif %}
