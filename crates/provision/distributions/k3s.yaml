{# /etc/rancher/k3s/config.yaml. Checked against
   https://github.com/k3s-io/docs/blob/02434960d6d5881e47ae8a1c857c4b51f23deec6/docs/cli/server.md -#}
node-name: {{ name | json }}
node-ip: {{ address | json }}
kubelet-arg: {{ kubelet_flags | json }}
{%- if not is_bootstrap %}
server: "https://{{ join_server }}:6443"
token-file: /etc/rancher/k3s/join-token
{%- else %}
{#- Even a lone server runs etcd, so that others can join it. #}
cluster-init: true
{%- endif %}
{%- if is_master %}
tls-san: {{ names | json }}
cluster-cidr: {{ pods | json }}
service-cidr: {{ services | json }}
cluster-dns: {{ dns_address | json }}
kube-controller-manager-arg: ["node-cidr-mask-size={{ node_prefix }}"]
secrets-encryption: true
{%- if has_custom_cni %}
flannel-backend: none
disable-network-policy: true
{%- endif %}
{%- endif %}
