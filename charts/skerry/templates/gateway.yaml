{{- $clusters := .Values.clusters | default dict }}
{{- if and .Values.operator.enabled $clusters.enabled ($clusters.gateway).address }}
{{- $service := $clusters.gateway.service | default dict }}
# Any replica takes a connection. One that stands by passes it on to the leader.
apiVersion: v1
kind: Service
metadata:
  {{- include "skerry.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ $service.annotations | default dict | toJson }}
spec:
  type: {{ $service.type | default "LoadBalancer" }}
  selector:
    {{- include "skerry.selector" (list . "operator") | nindent 4 }}
  ports:
    - name: gateway
      port: {{ $service.port | default 6444 }}
      targetPort: 6444
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
