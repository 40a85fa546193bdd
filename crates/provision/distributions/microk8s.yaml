{# The launch configuration. Checked against
   https://canonical.com/microk8s/docs/ref-launch-config
   https://github.com/canonical/microk8s/pull/4035
   https://github.com/canonical/microk8s-cluster-agent/blob/0c84abf022f4c099e85107c9808adab33a66f385/pkg/k8sinit/apply.go -#}
version: 0.2.0
extraCNIEnv:
  IPv4_CLUSTER_CIDR: {{ pods | json }}
  IPv4_SERVICE_CIDR: {{ services | json }}
extraSANs: {{ (names + [api_address]) | json }}
extraKubeAPIServerArgs:
  {#- Otherwise it waits for a default route, and sends pods to that route's address. #}
  --advertise-address: {{ address | json }}
  {#- Its default lets everyone do everything. #}
  --authorization-mode: RBAC,Node
  {#- Otherwise a host can join only if its name resolves. #}
  --kubelet-preferred-address-types: InternalIP,Hostname
extraKubeletArgs:
  {#- Otherwise any pod's token may run commands in the node's other pods. #}
  --authorization-mode: Webhook
  --node-ip: {{ address | json }}
  --max-pods: "{{ max_pods }}"
{%- if is_bootstrap %}
addons: [{name: dns}]
{%- endif %}
