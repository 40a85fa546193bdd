apiVersion: v1
kind: Namespace
metadata: {name: {{ namespace }}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: skerry-operator, namespace: {{ namespace }}}
{%- set subjects = {
  "operator": {"kind": "ServiceAccount", "name": "skerry-operator", "namespace": namespace},
  "agent": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "skerry:agents"},
} %}
{%- for part in parts %}
{%- if part.namespace %}
---
apiVersion: v1
kind: Namespace
metadata: {name: {{ part.namespace }}}
{%- endif %}
{%- for role, scopes in part.access | items %}
{%- for scope, rules in scopes | items %}
{%- set kind = "ClusterRole" if scope == "cluster" else "Role" %}
{%- set name = "skerry:" ~ role ~ ":" ~ part.name %}
{%- set metadata = {"name": name} if scope == "cluster" else {"name": name, "namespace": part.namespace or namespace} %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ kind }}
metadata: {{ metadata | json }}
rules: {{ rules | json }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ kind }}Binding
metadata: {{ metadata | json }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ kind }}, name: "{{ name }}"}
subjects: [{{ subjects[role] | json }}]
{%- endfor %}
{%- endfor %}
{%- endfor %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "skerry:operator:leases", namespace: {{ lease_namespace }}}
rules: [{apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: {{ leases | json }}, verbs: [get, create, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "skerry:operator:leases", namespace: {{ lease_namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "skerry:operator:leases"}
subjects: [{{ subjects.operator | json }}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: skerry-agent-own-node}
spec:
  matchConditions: [{name: agents, expression: "request.userInfo.username.startsWith('skerry:agent:')"}]
  variables: [{name: node, expression: "request.userInfo.username.substring(size('skerry:agent:'))"}]
  {{ agent_policy | indent(2) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: skerry-agent-own-node}
spec: {policyName: skerry-agent-own-node, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: skerry-operator, namespace: {{ namespace }}}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: skerry, app.kubernetes.io/component: local-operator}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: skerry, app.kubernetes.io/component: local-operator}
      # Two builds may carry one tag.
      annotations: {skerry.dev/build: "{{ build }}"}
    spec:
      serviceAccountName: skerry-operator
      priorityClassName: system-cluster-critical
      # The control plane never sleeps, and nothing but this pod asks for sleeping nodes to be woken.
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: "{{ image }}"
          args: [operator, "--controllers={{ parts | map(attribute='name') | join(',') }}", "--listen=0.0.0.0:8080"]
          env:
            - {name: SKERRY_IMAGE, value: "{{ image }}"}
            - name: SKERRY_IDENTITY
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports: [{name: http, containerPort: 8080}]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: http}, initialDelaySeconds: 30, timeoutSeconds: 5}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
