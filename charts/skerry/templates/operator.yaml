{{- if has "operator" (include "skerry.roles" . | fromJsonArray) }}
{{- $role := list . "operator" }}
{{- $replicas := dig "replicas" 1 .Values.operator | int }}
{{- $clusters := ternary .Values.clusters dict (not (empty (.Values.clusters).enabled)) }}
{{- $storage := $clusters.storage | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "skerry.metadata" $role | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if gt $replicas 1 }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- else }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      {{- include "skerry.selector" $role | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "skerry.selector" $role | nindent 8 }}
      annotations: {{ .Values.operator.podAnnotations | default dict | toJson }}
    spec:
      {{- include "skerry.pod" $role | nindent 6 }}
      {{- if gt $replicas 1 }}
      {{- $fellows := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "skerry.selector" $role | fromYaml)) }}
      affinity:
        {{- if and $storage.persistent (eq $storage.accessMode "ReadWriteOnce") }}
        # Only one node can mount their volume.
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{{ toJson $fellows }}]
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: {{ toJson $fellows }}}]
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
        {{- if $clusters }}
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
      containers:
        - {{- include "skerry.container" $role | nindent 10 }}
          args:
            - operator
            - --controllers={{ include "skerry.parts" . | fromJsonArray | join "," }}
            - --power-namespace={{ .Values.power.namespace }}
            - --site-namespaces={{ join "," .Values.sites.namespaces }}
            - --listen=0.0.0.0:8080
          env:
            - {name: SKERRY_IMAGE, value: {{ include "skerry.image" . | quote }}}
            # A container that restarts in its pod resumes its leases without a wait.
            - {name: SKERRY_IDENTITY, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SKERRY_LEASE_NAMESPACE, value: {{ include "skerry.leaseNamespace" . | quote }}}
            {{- with .Values.operator.leaseDuration }}
            - {name: SKERRY_LEASE_DURATION, value: {{ quote . }}}
            {{- end }}
            {{- with $clusters }}
            # Helm installs the CRDs and namespaces, so the operator needs no right to.
            - {name: SKERRY_INSTALL, value: "false"}
            - {name: SKERRY_HOME, value: /var/lib/skerry/home}
            - {name: SKERRY_CACHE, value: /var/lib/skerry/cache}
            - {name: SKERRY_INVENTORY_NAMESPACES, value: {{ join "," .inventoryNamespaces | quote }}}
            {{- with (.gateway).address }}
            - {name: SKERRY_GATEWAY_LISTEN, value: "0.0.0.0:6444"}
            - {name: SKERRY_GATEWAY_ADDRESS, value: {{ quote . }}}
            - {name: SKERRY_GATEWAY_REPLICA_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- end }}
            {{- $google := .google | default dict }}
            {{- $number := $google.projectNumber }}
            {{- if kindIs "float64" $number }}{{ $number = int64 $number }}{{ end }}
            {{- $optional := dict "MIRROR" .mirror "SOURCES" .sources "PINS" (and .pins "/etc/skerry/pins.txt") "GOOGLE_PROJECT" $google.project "GOOGLE_PROJECT_NUMBER" $number "GOOGLE_NAMESPACE" $google.namespace }}
            {{- range $name, $value := $optional }}
            {{- if $value }}
            - {name: SKERRY_{{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- end }}
            {{- range .Values.operator.env }}
            - {{ toJson . }}
            {{- end }}
      {{- with $clusters }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/skerry}
            {{- if .pins }}
            - {name: pins, mountPath: /etc/skerry, readOnly: true}
            {{- end }}
      volumes:
        {{- if $storage.persistent }}
        - name: state
          persistentVolumeClaim: {claimName: {{ $storage.existingClaim | default (print $.Release.Name "-operator") | quote }}}
        {{- else }}
        - {name: state, emptyDir: {}}
        {{- end }}
        {{- if .pins }}
        - {name: pins, configMap: {name: {{ $.Release.Name }}-operator}}
        {{- end }}
      {{- end }}
{{- end }}
