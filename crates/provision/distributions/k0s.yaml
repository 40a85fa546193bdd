{# /etc/k0s/k0s.yaml, which only controllers read. Checked against
   https://github.com/k0sproject/k0s/blob/01d48338c11f05187bf67bebe40f2491f2effd80/docs/configuration.md
   https://github.com/k0sproject/k0s/blob/015415db216f7dd21e5841870c3006c31d9271cc/docs/nllb.md
   https://github.com/k0sproject/k0s/blob/8f430bcd104f2330509f6aef75ca0a6c5f0c075e/pkg/component/controller/etcd.go -#}
apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
metadata: {name: k0s}
spec:
  api:
    address: {{ address | json }}
    sans: {{ names | json }}
  storage:
    type: etcd
    etcd:
      peerAddress: {{ address | json }}
      {#- By default it is the hostname, which two machines may share. #}
      extraArgs: {name: {{ name | json }}}
  controllerManager:
    extraArgs: {node-cidr-mask-size: "{{ node_prefix }}"}
  network:
    provider: {{ "custom" if has_custom_cni else "kuberouter" }}
    podCIDR: {{ pods | json }}
    serviceCIDR: {{ services | json }}
    {#- Without it, a worker knows only the controller that it joined. #}
    nodeLocalLoadBalancing: {enabled: true, type: EnvoyProxy}
  telemetry: {enabled: false}
