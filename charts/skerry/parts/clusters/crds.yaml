apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hosts.skerry.dev
spec:
  group: skerry.dev
  names:
    categories:
    - skerry
    kind: Host
    plural: hosts
    singular: host
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .metadata.labels.skerry\.dev/site
      name: Site
      type: string
    - jsonPath: .spec.claimRef.name
      name: Cluster
      type: string
    - jsonPath: .spec.claimRef.pool
      name: Pool
      type: string
    - jsonPath: .spec.vm.hypervisor
      name: Hypervisor
      priority: 1
      type: string
    - jsonPath: .status.power.state
      name: Power
      priority: 1
      type: string
    - jsonPath: .status.facts.os
      name: OS
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A Linux machine that Skerry reaches by SSH.
        properties:
          spec:
            description: A Linux machine that Skerry reaches by SSH.
            properties:
              address:
                description: "Where SSH reaches the machine: an IP address or a DNS name."
                type: string
              claimRef:
                description: The cluster that holds the host. Written by the allocator.
                properties:
                  id:
                    description: The Cluster's skerry.dev/id, which is also written on the machine.
                    type: string
                  name:
                    description: The Cluster's name.
                    type: string
                  namespace:
                    description: The Cluster's namespace.
                    type: string
                  pool:
                    description: The pool that the host serves in, or control-plane.
                    type: string
                required:
                - id
                - name
                - namespace
                - pool
                type: object
              hypervisor:
                description: Makes the host run VMs. It is then not itself given to clusters.
                properties:
                  addresses:
                    description: "Free addresses for its VMs: CIDRs, FIRST-LAST ranges or single addresses. Without any, it runs only the VMs of ComputeResources."
                    items:
                      type: string
                    type: array
                  bridge:
                    description: >-
                      The bridge for its VMs; by default the interface on their subnet. One that is
                      no bridge is shared by macvtap.
                    type: string
                  cpus:
                    description: >-
                      Virtual CPUs for all its VMs; by default all its CPUs but one. More than it has
                      overcommits them.
                    format: int64
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  disk:
                    description: Disk for all its VMs; by default what is free in /var/lib/skerry-vms, less 5Gi.
                    type: string
                  emulate:
                    description: >-
                      Emulates the VMs' CPUs instead of using KVM. That is many times slower, and
                      isolates them less well.
                    type: boolean
                  gateway:
                    description: The VMs' router; by default the host's own on that subnet.
                    type: string
                  memory:
                    description: Memory for all its VMs; by default all but 1Gi and a sixteenth.
                    type: string
                  nameservers:
                    description: The VMs' DNS servers; by default the host's own.
                    items:
                      type: string
                    maxItems: 3
                    type: array
                  subnet:
                    description: The VMs' subnet, for a bridge on which the host itself has no address.
                    type: string
                type: object
              nodeAddress:
                description: >-
                  The IPv4 address for cluster traffic. By default, the one that the SSH
                  connection arrives at.
                type: string
              power:
                description: How the machine is switched on and off.
                properties:
                  idleWatts:
                    description: >-
                      What the machine draws when idle. Where no BMC measures it, the energy that
                      sleep saves is estimated from this.
                    format: int64
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  ipmi:
                    description: A BMC that speaks IPMI 2.0.
                    properties:
                      address:
                        description: The BMC's address, which :PORT may follow.
                        type: string
                      secretRef:
                        description: A Secret in skerry-system with username and password.
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - address
                    - secretRef
                    type: object
                  redfish:
                    description: A BMC that speaks Redfish.
                    properties:
                      caBundle:
                        description: "In PEM: the BMC's own certificate, or its CA's. If absent, the system's CAs are trusted."
                        type: string
                      secretRef:
                        description: A Secret in skerry-system with username and password.
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: The BMC, or one of its systems.
                        type: string
                    required:
                    - secretRef
                    - url
                    type: object
                  via:
                    description: >-
                      A Host that reaches the BMC, or sends the packet. By default the BMC is reached
                      as this host is.
                    type: string
                  wakeOnLan:
                    description: A packet from a host on the same subnet switches it on.
                    type: object
                type: object
              ssh:
                description: How to log in.
                properties:
                  bastion:
                    description: A machine to go through, which must accept the same key.
                    properties:
                      address:
                        description: An IP address or a DNS name.
                        type: string
                      hostKey:
                        description: Its public key. If absent, the first one seen is filled in.
                        type: string
                      port:
                        description: The port of its SSH server; 22 if absent.
                        format: int64
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      user:
                        description: The login there, which needs no privileges.
                        type: string
                    required:
                    - address
                    - user
                    type: object
                  dialOut:
                    description: >-
                      Present if the machine dials the operator's gateway, and SSH runs over that
                      link. Written when it joins.
                    properties:
                      credentialSha256:
                        description: The SHA-256, in hex, of the credential that the machine dials with.
                        type: string
                      network:
                        description: >-
                          A name for the network behind the NAT. Hosts share a subnet only if they also
                          share this.
                        type: string
                    required:
                    - credentialSha256
                    - network
                    type: object
                  hostKey:
                    description: >-
                      The server's public key, as in known_hosts. If absent, the first one seen is
                      filled in.
                    type: string
                  port:
                    description: The port of the SSH server; 22 if absent.
                    format: int64
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  secretRef:
                    description: A Secret in skerry-system whose ssh-privatekey logs in; skerry-ssh if absent.
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                    required:
                    - name
                    type: object
                  user:
                    description: >-
                      root, or a login with passwordless sudo. If absent, the first that works is
                      filled in.
                    type: string
                type: object
              unschedulable:
                description: Keeps the host from being claimed. A cluster that has it keeps it.
                type: boolean
              vm:
                description: Present if the host is a VM that Skerry makes. Written by the allocator.
                properties:
                  cpus:
                    description: Virtual CPUs.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  diskBytes:
                    description: Disk.
                    format: int64
                    minimum: 0.0
                    type: integer
                  hypervisor:
                    description: The Host that runs it.
                    type: string
                  id:
                    description: What its hypervisor knows it by. Names are reused, and this is not.
                    pattern: ^[0-9a-f]{12}$
                    type: string
                  image:
                    description: The name of the OSImage that it was made from.
                    type: string
                  imageSha256:
                    description: The hash that this had then.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  interfaces:
                    description: The first is for SSH and cluster traffic.
                    items:
                      properties:
                        address:
                          description: With the length of its subnet's prefix.
                          type: string
                        mac:
                          description: As 02:53:c0:00:02:32.
                          pattern: ^([0-9a-f]{2}:){5}[0-9a-f]{2}$
                          type: string
                      required:
                      - address
                      - mac
                      type: object
                    maxItems: 2
                    minItems: 1
                    type: array
                  memoryBytes:
                    description: Memory.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - cpus
                - diskBytes
                - hypervisor
                - id
                - image
                - imageSha256
                - interfaces
                - memoryBytes
                type: object
            required:
            - address
            type: object
          status:
            properties:
              conditions:
                description: Ready means that the machine answers and is fit to serve.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              facts:
                description: What the machine last said of itself.
                properties:
                  architecture:
                    description: amd64, arm64, or what uname says.
                    type: string
                  cgroupVersion:
                    description: 1 or 2.
                    format: int64
                    maximum: 255.0
                    minimum: 0.0
                    type: integer
                  containerd:
                    description: The version of containerd, once it is installed.
                    type: string
                  cpus:
                    description: Online CPUs.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  glibc:
                    description: The version of its GNU C library.
                    type: string
                  hostname:
                    description: The machine's own name.
                    type: string
                  kernel:
                    description: The kernel's release.
                    type: string
                  mac:
                    description: The MAC address of the interface that has that address.
                    type: string
                  machineId:
                    description: From /etc/machine-id.
                    type: string
                  memoryBytes:
                    description: Total memory.
                    format: int64
                    minimum: 0.0
                    type: integer
                  networks:
                    description: The IPv4 networks on the machine's own interfaces.
                    items:
                      type: string
                    type: array
                  nodeAddress:
                    description: The address used for cluster traffic.
                    type: string
                  os:
                    description: The distribution and its release.
                    type: string
                  sudo:
                    description: Whether the login gains root through sudo.
                    type: boolean
                  swap:
                    description: Whether swap is on. Pods never use it.
                    type: boolean
                required:
                - architecture
                - cgroupVersion
                - cpus
                - hostname
                - kernel
                - machineId
                - memoryBytes
                - networks
                - nodeAddress
                - os
                - sudo
                - swap
                type: object
              hypervisor:
                description: For a hypervisor.
                properties:
                  capacity:
                    description: What it has for all its VMs.
                    properties:
                      cpus:
                        description: Virtual CPUs.
                        format: int64
                        maximum: 4294967295.0
                        minimum: 0.0
                        type: integer
                      diskBytes:
                        description: Disk.
                        format: int64
                        minimum: 0.0
                        type: integer
                      memoryBytes:
                        description: Memory.
                        format: int64
                        minimum: 0.0
                        type: integer
                    required:
                    - cpus
                    - diskBytes
                    - memoryBytes
                    type: object
                  emulates:
                    description: Whether it runs them without KVM.
                    type: boolean
                  nameservers:
                    description: Its VMs' DNS servers.
                    items:
                      type: string
                    type: array
                  subnets:
                    description: The subnets that its VMs can be on.
                    items:
                      properties:
                        gateway:
                          description: Its router, if it has one.
                          type: string
                        interface:
                          description: The bridge or other interface that leads there.
                          type: string
                        network:
                          description: As 192.0.2.0/24.
                          type: string
                      required:
                      - interface
                      - network
                      type: object
                    type: array
                required:
                - capacity
                - nameservers
                - subnets
                type: object
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              power:
                description: For a host with a power switch.
                properties:
                  state:
                    description: Whether the machine is on.
                    enum:
                    - "On"
                    - "Off"
                    - Unknown
                    type: string
                  watts:
                    description: What it draws, where its BMC says.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                required:
                - state
                type: object
              reachable:
                description: Whether the last attempt to log in succeeded.
                type: boolean
              vm:
                description: For a VM, once it has been made.
                properties:
                  revision:
                    description: The fingerprint of the settings that its hypervisor has for it.
                    type: string
                  started:
                    description: When it was first seen to be started.
                    format: date-time
                    type: string
                required:
                - revision
                - started
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.skerry.dev
spec:
  group: skerry.dev
  names:
    categories:
    - skerry
    kind: Cluster
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Hosts claimed together and, usually, made into a Kubernetes cluster.
        properties:
          spec:
            description: Hosts claimed together and, usually, made into a Kubernetes cluster.
            properties:
              accounts:
                description: >-
                  Accounts to make on every host, with passwordless sudo, and with a kubeconfig
                  on control-plane hosts.
                items:
                  properties:
                    name:
                      description: "The login: neither root nor an account that a host already has."
                      type: string
                    passwordHash:
                      description: A SHA-512 ($6$) or yescrypt ($y$) crypt hash. If absent, the password is locked.
                      type: string
                    sshKeys:
                      description: Public keys that may log in, each as a line of authorized_keys without options.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              admins:
                description: Users who are bound to cluster-admin, each with a kubeconfig in their name.
                items:
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              applications:
                description: Software from the catalogue, installed in this order.
                items:
                  properties:
                    name:
                      description: Unique in the cluster.
                      type: string
                    parameters:
                      additionalProperties:
                        type: string
                      description: Values for the recipe. A list is written [a,b].
                      type: object
                    recipe:
                      description: >-
                        An entry of the catalogue, which `skerry catalog` lists; the same as name if
                        absent.
                      type: string
                    scope:
                      default: cluster
                      description: "Where a script runs: once (cluster, the default), or on each of the masters, the workers or all hosts."
                      enum:
                      - cluster
                      - masters
                      - workers
                      - all
                      type: string
                    shareFile:
                      description: >-
                        A file in /opt/clusterslice/shared to send to the slice's other clusters after
                        installing.
                      type: string
                    skip:
                      description: Neither installs nor uninstalls it.
                      type: boolean
                    version:
                      description: A version in place of the recipe's own.
                      type: string
                    waitForFile:
                      description: A shared file to wait for before installing.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              controlPlane:
                description: The hosts that run the control plane. With kubernetes set, one by default.
                properties:
                  containerd:
                    description: >-
                      TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                      as for a GPU runtime.
                    type: string
                  count:
                    description: "How many hosts: 1, the default, 3 or 5."
                    format: int64
                    maximum: 5.0
                    minimum: 1.0
                    type: integer
                  endpoint:
                    description: "One address for all API servers: a free IPv4 address on the hosts' subnet, which then floats between them, or your own balancer, as NAME or ADDRESS:PORT."
                    type: string
                  extraSANs:
                    description: More names and addresses for the API server's certificate.
                    items:
                      type: string
                    type: array
                  kernel:
                    description: Settings for their kernels. All but sysctls take a drain and a reboot.
                    properties:
                      arguments:
                        description: Further arguments for its command line, such as intel_iommu=on.
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      hugepages:
                        additionalProperties:
                          format: int64
                          maximum: 4294967295.0
                          minimum: 0.0
                          type: integer
                        description: How many huge pages of each size, 2Mi or 1Gi.
                        type: object
                      isolatedCPUs:
                        description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                        type: string
                      sysctls:
                        additionalProperties:
                          type: string
                        description: Values by their dotted names.
                        type: object
                    type: object
                  kubelet:
                    description: Settings for their kubelets.
                    properties:
                      cpuPolicy:
                        default: none
                        description: >-
                          static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                          is none.
                        enum:
                        - none
                        - static
                        type: string
                      reservedCPUs:
                        description: CPUs kept for the system, as in 0-1,8.
                        type: string
                      topologyPolicy:
                        description: >-
                          How strictly a pod's CPUs and devices must share a NUMA node. The default is
                          none.
                        enum:
                        - none
                        - best-effort
                        - restricted
                        - single-numa-node
                        type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for these Nodes.
                    type: object
                  placement:
                    description: Which hosts to use.
                    properties:
                      domain:
                        description: >-
                          Only hosts whose site, or whose label skerry.dev/domain, has this name may
                          serve.
                        type: string
                      login:
                        description: A login to try on hosts that name none.
                        type: string
                      near:
                        description: Prefers hosts whose site is nearest to [longitude, latitude].
                        items:
                          format: double
                          type: number
                        type: array
                      pack:
                        description: >-
                          Keeps the pool in the first site, and then failure domain, that has room for
                          the whole cluster.
                        type: boolean
                      selector:
                        description: Only hosts with these labels may serve.
                        properties:
                          matchExpressions:
                            description: >-
                              matchExpressions is a list of label selector requirements. The requirements are
                              ANDed.
                            items:
                              description: >-
                                A label selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    operator represents a key's relationship to a set of values. Valid operators
                                    are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: >-
                                    values is an array of string values. If the operator is In or NotIn, the values
                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                    array must be empty. This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: >-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains only "value". The
                              requirements are ANDed.
                            type: object
                        type: object
                      spreadBy:
                        description: Spreads the pool evenly over the values of this host label.
                        type: string
                      traits:
                        additionalProperties:
                          type: string
                        description: >-
                          Labels that must match on hosts that have them. A host without the label may
                          serve.
                        type: object
                    type: object
                  schedulable:
                    description: >-
                      Whether ordinary pods may run on these hosts. If absent, they may for as long
                      as the cluster has no workers.
                    type: boolean
                  vm:
                    description: Makes these hosts VMs.
                    properties:
                      cpus:
                        description: 2 if absent.
                        format: int64
                        maximum: 255.0
                        minimum: 1.0
                        type: integer
                      disk:
                        description: 20Gi if absent.
                        type: string
                      image:
                        description: The name of an OSImage. In a slice, osimage names it if this does not.
                        type: string
                      memory:
                        description: 4Gi if absent.
                        type: string
                    type: object
                type: object
              extraArgs:
                description: >-
                  Further flags for Kubernetes' components, each by its name without dashes in
                  front.
                properties:
                  apiServer:
                    additionalProperties:
                      type: string
                    description: For kube-apiserver.
                    type: object
                  controllerManager:
                    additionalProperties:
                      type: string
                    description: For kube-controller-manager.
                    type: object
                  kubelet:
                    additionalProperties:
                      type: string
                    description: For every kubelet.
                    type: object
                  scheduler:
                    additionalProperties:
                      type: string
                    description: For kube-scheduler.
                    type: object
                type: object
              kubernetes:
                description: The Kubernetes to build. If absent, the hosts stay plain Linux machines.
                properties:
                  containerdVersion:
                    description: The version of containerd to ask each host's package manager for.
                    type: string
                  criToolsVersion:
                    description: >-
                      The version of cri-tools to ask each host's package manager for. If absent,
                      they are not installed.
                    type: string
                  distribution:
                    default: vanilla
                    description: >-
                      vanilla, the default, runs upstream binaries as systemd units. k3s, k0s and
                      microk8s use their own installers.
                    enum:
                    - vanilla
                    - k3s
                    - k0s
                    - microk8s
                    type: string
                  version:
                    description: >-
                      As 1.34 or 1.34.3; the newest tested minor if absent. A minor is resolved to
                      its newest patch once. A later patch, or the next minor, upgrades the cluster.
                    type: string
                type: object
              maintenance:
                description: When upgrades and other planned restarts may begin. At any time if absent.
                properties:
                  endTime:
                    description: The end of the first window, in RFC 3339. Every window is as long as this one.
                    type: string
                  recurrence:
                    description: >-
                      An RFC 5545 rule for the windows that follow, as FREQ=WEEKLY;BYDAY=SA,
                      evaluated in UTC. If absent, none follow.
                    type: string
                  startTime:
                    description: The start of the first window, in RFC 3339.
                    type: string
                required:
                - endTime
                - startTime
                type: object
              network:
                description: Addresses. Only loadBalancerPools can change once the cluster is built.
                properties:
                  fabric:
                    description: A pod network from the catalogue, in place of the built-in one.
                    properties:
                      name:
                        description: An entry of the catalogue, which `skerry catalog` lists.
                        type: string
                      parameters:
                        additionalProperties:
                          type: string
                        description: Values for its recipe.
                        type: object
                    required:
                    - name
                    type: object
                  loadBalancerPools:
                    description: "Free addresses on the nodes' subnet for LoadBalancer Services: CIDRs, FIRST-LAST ranges or single addresses."
                    items:
                      type: string
                    type: array
                  maxPodsPerNode:
                    description: >-
                      The kubelet's limit, which also sizes each node's share of the pod range; 110
                      if absent.
                    format: int64
                    type: integer
                  pods:
                    description: The range for pods; 10.244.0.0/16 if absent.
                    items:
                      type: string
                    maxItems: 1
                    type: array
                  services:
                    description: The range for Services; 10.96.0.0/12 if absent.
                    items:
                      type: string
                    maxItems: 1
                    type: array
                type: object
              osUpdates:
                description: >-
                  If set, each node's packages are upgraded regularly, with a drain and, where
                  the OS asks for it, a reboot.
                properties:
                  every:
                    description: The time between two upgrades of a node, such as 7d; at least an hour.
                    type: string
                required:
                - every
                type: object
              pools:
                description: Groups of workers.
                items:
                  properties:
                    autoscale:
                      description: >-
                        Wakes nodes when pods need them or soon will, and switches off those that are
                        not needed.
                      properties:
                        max:
                          description: The most hosts that the pool holds, awake or asleep.
                          format: int64
                          maximum: 5000.0
                          minimum: 1.0
                          type: integer
                        min:
                          description: The fewest nodes that are awake.
                          format: int64
                          maximum: 5000.0
                          minimum: 0.0
                          type: integer
                        sleepAfter:
                          description: >-
                            How long a node must have been unneeded, and is expected to stay so, before it
                            sleeps. If absent, at least ten minutes, and longer for a node that is slow to
                            wake or has many pods.
                          type: string
                      required:
                      - max
                      - min
                      type: object
                    containerd:
                      description: >-
                        TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                        as for a GPU runtime.
                      type: string
                    count:
                      description: How many hosts. A pool has either this or autoscale.
                      format: int64
                      maximum: 5000.0
                      minimum: 0.0
                      type: integer
                    kernel:
                      description: Settings for their kernels. All but sysctls take a drain and a reboot.
                      properties:
                        arguments:
                          description: Further arguments for its command line, such as intel_iommu=on.
                          items:
                            type: string
                          maxItems: 32
                          type: array
                        hugepages:
                          additionalProperties:
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                          description: How many huge pages of each size, 2Mi or 1Gi.
                          type: object
                        isolatedCPUs:
                          description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                          type: string
                        sysctls:
                          additionalProperties:
                            type: string
                          description: Values by their dotted names.
                          type: object
                      type: object
                    kubelet:
                      description: Settings for their kubelets.
                      properties:
                        cpuPolicy:
                          default: none
                          description: >-
                            static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                            is none.
                          enum:
                          - none
                          - static
                          type: string
                        reservedCPUs:
                          description: CPUs kept for the system, as in 0-1,8.
                          type: string
                        topologyPolicy:
                          description: >-
                            How strictly a pod's CPUs and devices must share a NUMA node. The default is
                            none.
                          enum:
                          - none
                          - best-effort
                          - restricted
                          - single-numa-node
                          type: string
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for the pool's Nodes.
                      type: object
                    name:
                      description: A DNS label, unique in the cluster.
                      type: string
                    placement:
                      description: Which hosts to use.
                      properties:
                        domain:
                          description: >-
                            Only hosts whose site, or whose label skerry.dev/domain, has this name may
                            serve.
                          type: string
                        login:
                          description: A login to try on hosts that name none.
                          type: string
                        near:
                          description: Prefers hosts whose site is nearest to [longitude, latitude].
                          items:
                            format: double
                            type: number
                          type: array
                        pack:
                          description: >-
                            Keeps the pool in the first site, and then failure domain, that has room for
                            the whole cluster.
                          type: boolean
                        selector:
                          description: Only hosts with these labels may serve.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        spreadBy:
                          description: Spreads the pool evenly over the values of this host label.
                          type: string
                        traits:
                          additionalProperties:
                            type: string
                          description: >-
                            Labels that must match on hosts that have them. A host without the label may
                            serve.
                          type: object
                      type: object
                    plain:
                      description: >-
                        Keeps these hosts out of Kubernetes, as plain Linux machines. It cannot change
                        while the pool has hosts.
                      type: boolean
                    scaleDown:
                      description: The time that pods get to leave a node before it is drained. None if absent.
                      properties:
                        gracePeriodSeconds:
                          description: The longest that a node that is leaving stays cordoned before it is drained.
                          format: int64
                          type: integer
                        startTime:
                          description: When the grace period starts, in RFC 3339. If absent, when the node is cordoned.
                          type: string
                        waitForPods:
                          description: >-
                            The wait ends early once no pod with these labels is left on the node. If
                            absent, every pod counts.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                      required:
                      - gracePeriodSeconds
                      type: object
                    taints:
                      description: Taints for the pool's Nodes.
                      items:
                        properties:
                          effect:
                            description: What happens to pods that do not tolerate it.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: Has the form of a label key.
                            type: string
                          value:
                            description: Has the form of a label value.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      type: array
                    vm:
                      description: Makes these hosts VMs.
                      properties:
                        cpus:
                          description: 2 if absent.
                          format: int64
                          maximum: 255.0
                          minimum: 1.0
                          type: integer
                        disk:
                          description: 20Gi if absent.
                          type: string
                        image:
                          description: The name of an OSImage. In a slice, osimage names it if this does not.
                          type: string
                        memory:
                          description: 4Gi if absent.
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              proxy:
                description: An HTTP proxy for the nodes' pulls and package installs.
                properties:
                  http:
                    description: The proxy's URL for plain HTTP.
                    type: string
                  https:
                    description: The proxy's URL for HTTPS.
                    type: string
                  noProxy:
                    description: >-
                      Names, .domains, addresses and ranges to reach directly. The cluster's own are
                      added.
                    items:
                      type: string
                    maxItems: 256
                    type: array
                type: object
              registries:
                description: >-
                  How every node, present and future, pulls from these registries. A change
                  restarts no pod.
                items:
                  properties:
                    caBundle:
                      description: CA certificates in PEM, to trust for it and its mirrors beside the host's own.
                      type: string
                    host:
                      description: "As images name it: NAME or NAME:PORT."
                      type: string
                    mirrors:
                      description: URLs to try first, in this order.
                      items:
                        type: string
                      maxItems: 8
                      type: array
                    secretRef:
                      description: >-
                        A kubernetes.io/basic-auth Secret in this object's namespace, or for a
                        WorkloadCluster in skerry-system. Its mirrors get this login too.
                      properties:
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - host
                  type: object
                maxItems: 64
                type: array
              repair:
                description: If set, a host that stays dead is replaced by a spare.
                properties:
                  after:
                    description: How long a host must have been dead; 10m if absent.
                    type: string
                type: object
            type: object
          status:
            properties:
              applications:
                description: The CNI and each application, in order.
                items:
                  properties:
                    name:
                      description: As in the spec.
                      type: string
                    output:
                      description: The end of what it last printed, or what it waits for.
                      type: string
                    state:
                      description: How far it has come.
                      enum:
                      - Pending
                      - Waiting
                      - Installing
                      - Installed
                      - Failed
                      - Skipped
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              components:
                additionalProperties:
                  type: string
                description: >-
                  The versions of etcd and of the other projects that its nodes run, or are being
                  given.
                type: object
              conditions:
                description: >-
                  Ready means that every host serves, and that a pod has run and reached a
                  Service by name.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              endpoint:
                description: >-
                  The API's IP address. Without controlPlane.endpoint it is one host's, and the
                  kubeconfig depends on that host.
                type: string
              hosts:
                description: The hosts that the cluster holds.
                items:
                  properties:
                    address:
                      description: Where SSH reaches it.
                      type: string
                    name:
                      description: The Host's name, which is also its Node's.
                      type: string
                    os:
                      description: The distribution found on it.
                      type: string
                    pool:
                      description: Its pool, or control-plane.
                      type: string
                    sshPort:
                      description: The port of SSH, if its Host names one.
                      format: int64
                      maximum: 65535.0
                      minimum: 0.0
                      type: integer
                    state:
                      description: How far it has come.
                      enum:
                      - Reserved
                      - Installing
                      - NotReady
                      - Ready
                      - Asleep
                      - Waking
                      - Leaving
                      type: string
                  required:
                  - address
                  - name
                  - pool
                  - state
                  type: object
                type: array
              id:
                description: >-
                  A copy of the label skerry.dev/id, from which it is put back if an edit drops
                  it.
                type: string
              maintenance:
                description: The next maintenance window, and what waits for it.
                properties:
                  waiting:
                    description: What waits for it.
                    type: string
                  windowEnd:
                    description: When it closes.
                    format: date-time
                    type: string
                  windowStart:
                    description: >-
                      When the window that is open, or else the next, opens. Absent if none is to
                      come.
                    format: date-time
                    type: string
                type: object
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              snapshots:
                description: The snapshots of etcd that the operator keeps, oldest first.
                items:
                  type: string
                type: array
              version:
                description: The Kubernetes version that runs.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: osimages.skerry.dev
spec:
  group: skerry.dev
  names:
    categories:
    - skerry
    kind: OSImage
    plural: osimages
    singular: osimage
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.format
      name: Format
      type: string
    - jsonPath: .spec.sha256
      name: SHA256
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A cloud image that VMs are made from.
        properties:
          spec:
            description: A cloud image that VMs are made from.
            properties:
              sha256:
                description: The file's hash.
                pattern: ^[0-9a-f]{64}$
                type: string
              source:
                description: "Where the operator gets it if it has no copy: an HTTP or HTTPS URL, or an absolute path on the operator's machine."
                type: string
            required:
            - sha256
            - source
            type: object
          status:
            properties:
              conditions:
                description: Ready means that the operator has a copy with the right hash.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              diskBytes:
                description: The size of the disk in it, which is the least that a VM can have.
                format: int64
                minimum: 0.0
                type: integer
              fileBytes:
                description: The size of the file.
                format: int64
                minimum: 0.0
                type: integer
              format:
                description: How the file holds the disk.
                enum:
                - qcow2
                - raw
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              sha256:
                description: The hash of the copy that the operator has.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: attachedclusters.skerry.dev
spec:
  group: skerry.dev
  names:
    categories:
    - skerry
    kind: AttachedCluster
    plural: attachedclusters
    singular: attachedcluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          A cluster that Skerry did not build, and reaches by a kubeconfig. Skerry never
          touches its machines.
        properties:
          spec:
            description: >-
              A cluster that Skerry did not build, and reaches by a kubeconfig. Skerry never
              touches its machines.
            properties:
              secretRef:
                description: >-
                  A Secret in skerry-system with the kubeconfig under the key value. It may run
                  no program and name no file.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                required:
                - name
                type: object
            required:
            - secretRef
            type: object
          status:
            properties:
              conditions:
                description: Ready means that its API answers, and lists its Nodes.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              id:
                description: >-
                  A copy of the label skerry.dev/id, from which it is put back if an edit drops
                  it.
                type: string
              nodes:
                description: How many Nodes it had then.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              readyNodes:
                description: How many of them were Ready.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              server:
                description: The URL of its API.
                type: string
              version:
                description: The Kubernetes version that it last gave.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.skerry.dev
spec:
  group: skerry.dev
  names:
    categories:
    - skerry
    kind: Bundle
    plural: bundles
    singular: bundle
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.matched
      name: Clusters
      type: integer
    - jsonPath: .status.healthy
      name: Healthy
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Manifests for every cluster that a selector matches.
        properties:
          spec:
            description: Manifests for every cluster that a selector matches.
            properties:
              batchSize:
                description: >-
                  How many clusters get a change together, once one has had it and is healthy; 3
                  if absent.
                format: int64
                maximum: 100.0
                minimum: 1.0
                type: integer
              clusterSelector:
                description: >-
                  Sees a cluster's own labels, its name as skerry.dev/cluster, and the labels of
                  its sites. {} matches all.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              includeSlices:
                description: >-
                  Also matches the clusters of slices, whose tenants can then read all that is in
                  the manifests.
                type: boolean
              manifests:
                description: Where the objects are. Each key of each is YAML or JSON.
                items:
                  description: It has either configMap or secret, in the Bundle's namespace.
                  properties:
                    configMap:
                      description: The name of a ConfigMap.
                      type: string
                    secret:
                      description: The name of a Secret.
                      type: string
                  type: object
                maxItems: 64
                type: array
            required:
            - clusterSelector
            - manifests
            type: object
          status:
            properties:
              clusters:
                description: Up to 100 clusters, those that are not healthy first.
                items:
                  properties:
                    message:
                      description: The same in full.
                      type: string
                    name:
                      description: As `skerry --cluster` takes it.
                      type: string
                    reason:
                      description: Ready, or else why not, in one word.
                      type: string
                  required:
                  - message
                  - name
                  - reason
                  type: object
                type: array
              conditions:
                description: >-
                  Ready means that every cluster that it matches has the present manifests, and
                  that they are healthy there.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              healthy:
                description: On how many of them the present manifests are healthy.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              matched:
                description: How many clusters it matches.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              revision:
                description: Changes with the manifests.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlsysopsapps.mlsysops.eu
spec:
  group: mlsysops.eu
  names:
    categories:
    - skerry
    kind: MLSysOpsApp
    plural: mlsysopsapps
    shortNames:
    - mlsapp
    singular: mlsysopsapp
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.copies[0].cluster
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: An application, which is placed on the clusters and nodes that meet its needs.
        properties:
          cluster_placement:
            description: Which clusters may get a copy, and how many do.
            properties:
              accelerators:
                description: A cluster must have a node with each of these.
                items:
                  enum:
                  - gpu
                  - fpga
                  - tpu
                  type: string
                type: array
              cloud_provider:
                description: Who must run that site.
                enum:
                - private
                - aws
                - microsoft_azure
                - gcp
                type: string
              cluster_id:
                description: The candidates, each by its cluster_id or its name. The default is all.
                items:
                  type: string
                type: array
              instances:
                description: How many clusters get a copy. The default is 1.
                format: int64
                type: integer
              location:
                description: Where the nodes' site must be.
                properties:
                  city:
                    description: Any of these cities.
                    items:
                      enum:
                      - volos
                      - athens
                      - rende
                      - milan
                      - lille
                      - delft
                      - dublin
                      - aveiro
                      - porto
                      - aarhus
                      - jerusalem
                      type: string
                    type: array
                  continent:
                    description: Any of these continents.
                    items:
                      enum:
                      - Europe
                      - Asia
                      - Africa
                      - Australia
                      - North_America
                      - South_America
                      - Antarctica
                      type: string
                    type: array
                  country:
                    description: Any of these countries; Greece is el.
                    items:
                      enum:
                      - el
                      - it
                      - fr
                      - nl
                      - ie
                      - pt
                      - dk
                      - il
                      type: string
                    type: array
                type: object
              node_types:
                description: A cluster must have a node in each of these layers.
                items:
                  enum:
                  - cloud
                  - edge_infrastructure
                  - edge
                  - far_edge
                  type: string
                type: array
            type: object
          component_interactions:
            description: Which component calls which.
            items:
              properties:
                component_name1:
                  description: One component.
                  type: string
                component_name2:
                  description: The other.
                  type: string
                interaction_criticality:
                  description: How much it matters. It has no effect.
                  enum:
                  - low
                  - medium
                  - high
                  type: string
                interaction_metrics:
                  description: Goals for the link. It has no effect.
                  items:
                    properties:
                      measurement_unit:
                        description: Its unit.
                        enum:
                        - milliseconds
                        - Mbps
                        - seconds
                        type: string
                      relation:
                        description: How it should compare.
                        enum:
                        - lower_or_equal
                        - greater_or_equal
                        - equal
                        - lower_than
                        - greater_than
                        type: string
                      system_metric_id:
                        description: What is measured.
                        enum:
                        - latency
                        - bandwidth
                        - end_to_end_invocation_delay
                        type: string
                      target:
                        description: The value to compare it with.
                        format: double
                        type: number
                    type: object
                  type: array
                type:
                  description: >-
                    With egress, the default, the first calls the second; with ingress, the second
                    the first.
                  enum:
                  - ingress
                  - egress
                  type: string
              type: object
            type: array
          components:
            description: Its parts. Each becomes a Deployment or a Job.
            items:
              properties:
                container_runtime:
                  description: A runtime that the node must have.
                  enum:
                  - containerd
                  - docker
                  - emb_serve
                  type: string
                containers:
                  description: The containers of its pods.
                  items:
                    properties:
                      acceleration_api:
                        description: Calls to accelerate. It has no effect.
                        items:
                          properties:
                            call_name:
                              description: The call.
                              enum:
                              - calc_optical_flow
                              - image_inference
                              type: string
                            required_framework:
                              description: Its framework.
                              enum:
                              - pytorch
                              - tensorflow
                              - opencl
                              - "*"
                              type: string
                          required:
                          - call_name
                          type: object
                        type: array
                      command:
                        description: Its entry point and arguments.
                        items:
                          type: string
                        type: array
                      env:
                        description: Its environment variables.
                        items:
                          properties:
                            name:
                              description: Its name.
                              type: string
                            value:
                              description: Its value, in which $(NAME) stands for an earlier variable.
                              type: string
                            value_from:
                              description: Where its value comes from, in place of value.
                              properties:
                                field_ref:
                                  description: A field of the pod.
                                  properties:
                                    field_path:
                                      description: Its path, such as status.hostIP.
                                      type: string
                                  type: object
                              type: object
                          type: object
                        type: array
                      image:
                        description: Its image.
                        type: string
                      image_pull_policy:
                        description: When to pull the image.
                        enum:
                        - Always
                        - Never
                        - IfNotPresent
                        type: string
                      platform_requirements:
                        description: What it needs of a node.
                        properties:
                          cpu:
                            description: Of the processor.
                            properties:
                              architecture:
                                description: The architectures that will do.
                                items:
                                  enum:
                                  - amd64
                                  - arm64
                                  type: string
                                type: array
                              frequency:
                                description: A frequency that the node must reach.
                                format: double
                                type: number
                              limits:
                                description: Its CPU limit.
                                type: string
                              performance_indicator:
                                description: A score that the node must reach.
                                format: double
                                type: number
                              requests:
                                description: The container's CPU request.
                                type: string
                            type: object
                          disk:
                            description: The smallest disk in GiB, as a number in a string.
                            type: string
                          fpga:
                            description: Of an FPGA. The node must have one.
                            properties:
                              memory:
                                description: The least memory, in GiB.
                                format: int64
                                type: integer
                              model:
                                description: Its model.
                                enum:
                                - zcu102
                                type: string
                              performance_indicator:
                                description: A score that it must reach.
                                format: double
                                type: number
                              utilization_request:
                                description: A share of it. It has no effect.
                                type: string
                            type: object
                          gpu:
                            description: Of GPUs. The node must have one.
                            properties:
                              limits:
                                description: The same. Kubernetes needs the two to be equal.
                                format: int64
                                type: integer
                              memory:
                                description: The least memory, in GiB.
                                format: int64
                                type: integer
                              model:
                                description: Their model.
                                enum:
                                - k80
                                - k40
                                type: string
                              performance_indicator:
                                description: A score that they must reach.
                                format: double
                                type: number
                              requests:
                                description: How many nvidia.com/gpu the container gets.
                                format: int64
                                type: integer
                              utilization_request:
                                description: A share of one. It has no effect.
                                type: string
                            type: object
                          mcu:
                            description: Of a microcontroller. It has no effect.
                            properties:
                              architecture:
                                description: The architectures that will do.
                                items:
                                  enum:
                                  - arm-m4
                                  type: string
                                type: array
                              flash:
                                description: The least flash memory.
                                type: string
                              frequency:
                                description: The lowest frequency.
                                format: double
                                type: number
                              limits:
                                description: The most of it.
                                type: string
                              performance_indicator:
                                description: The lowest score.
                                format: double
                                type: number
                              requests:
                                description: The least of it.
                                type: string
                            type: object
                          memory:
                            description: Of memory.
                            properties:
                              limits:
                                description: Its memory limit.
                                type: string
                              requests:
                                description: The container's memory request.
                                type: string
                            type: object
                        type: object
                      ports:
                        description: The ports that it listens on. The component's Service has them all.
                        items:
                          properties:
                            container_port:
                              description: The port in the container.
                              format: int64
                              type: integer
                            host_ip:
                              description: The node's address to bind host_port to.
                              type: string
                            host_port:
                              description: A port of the node that leads to it.
                              format: int64
                              type: integer
                            name:
                              description: Its name.
                              type: string
                            protocol:
                              description: The default is TCP.
                              enum:
                              - UDP
                              - TCP
                              - SCTP
                              type: string
                          type: object
                        type: array
                    type: object
                  type: array
                data_criticality:
                  description: How much its data matters. It has no effect.
                  enum:
                  - low
                  - medium
                  - high
                  type: string
                data_sensitivity:
                  description: Whether its data is sensitive. It has no effect.
                  type: boolean
                depends_on:
                  description: It starts once these components are Ready.
                  items:
                    type: string
                  type: array
                external_access:
                  description: If true, its Service is a NodePort.
                  type: boolean
                external_component:
                  description: If true, a missed goal never moves it, and it is not autoscaled.
                  type: boolean
                host_network:
                  description: As in a Pod.
                  type: boolean
                metadata:
                  description: Its name.
                  properties:
                    name:
                      description: The name of its workload and its Service.
                      type: string
                    uid:
                      description: Any text. Its pods carry it as the annotation mlsysops.eu/component-uid.
                      type: string
                  type: object
                node_placement:
                  description: Which nodes it may run on.
                  properties:
                    continuum_layer:
                      description: The layers that will do; * is any.
                      items:
                        enum:
                        - cloud
                        - far_edge
                        - edge_infrastructure
                        - edge
                        - "*"
                        type: string
                      type: array
                    labels:
                      description: Words that the node's MLSysOpsNode must all have among its labels.
                      items:
                        type: string
                      type: array
                    mobile:
                      description: Whether the node must move about, or must not.
                      type: boolean
                    node:
                      description: The node, by name.
                      type: string
                    scaling:
                      description: How many pods it has.
                      properties:
                        instances:
                          description: The number of pods, or with auto the most. The default is 1, or with auto 10.
                          format: int64
                          type: integer
                        scaling_criteria:
                          description: "With auto: what to follow. Those for CPU and memory work, and the default is CPU."
                          enum:
                          - min_cpu_utilization
                          - max_cpu_utilization
                          - min_memory_percent
                          - max_memory_percent
                          - min_requests_per_sec
                          - max_request_per_sec
                          - min_number_of_instances
                          - max_number_of_instances
                          type: string
                        scaling_mode:
                          description: The default is manual; auto makes a HorizontalPodAutoscaler.
                          enum:
                          - manual
                          - auto
                          type: string
                      type: object
                  type: object
                node_type:
                  description: What sort of machine the node must be.
                  enum:
                  - virtualized
                  - native
                  - bare_metal
                  type: string
                os:
                  description: The node's operating system.
                  enum:
                  - ubuntu
                  - kali
                  - zephyr
                  - debian
                  type: string
                qos_metrics:
                  description: Its goals, which are read from Prometheus.
                  items:
                    properties:
                      application_metric_id:
                        description: The metric's name in Prometheus.
                        type: string
                      relation:
                        description: How the metric should compare with the target.
                        enum:
                        - lower_or_equal
                        - greater_or_equal
                        - equal
                        - lower_than
                        - greater_than
                        type: string
                      system_metrics_hints:
                        description: What would help. It has no effect.
                        items:
                          enum:
                          - cpu_frequency
                          type: string
                        type: array
                      target:
                        description: The value to compare it with.
                        format: double
                        type: number
                    type: object
                  type: array
                restart_policy:
                  description: Never makes a Job, and the others a Deployment.
                  enum:
                  - Always
                  - OnFailure
                  - Never
                  type: string
                runtime_class_name:
                  description: As in a Pod; default is the node's own.
                  enum:
                  - nvidia
                  - default
                  - kata-fc
                  - kata-dragon
                  - urunc
                  - crun
                  - lunatic
                  - nvidia-experimental
                  - spin
                  - wasmedge
                  - slight
                  type: string
                runtime_configuration:
                  description: A configuration file. It has no effect.
                  properties:
                    config_file_path:
                      description: Where it goes.
                      type: string
                    config_specification_file:
                      description: The file.
                      type: string
                  type: object
                sensors:
                  description: The sensors that its node must have.
                  items:
                    properties:
                      accelerometer:
                        description: An accelerometer.
                        properties:
                          accuracy:
                            description: Its accuracy; more is better.
                            format: double
                            type: number
                          instances:
                            description: How many.
                            format: int64
                            type: integer
                          measurement_max:
                            description: The high end of its range.
                            format: double
                            type: number
                          measurement_min:
                            description: The low end of its range.
                            format: double
                            type: number
                          measurement_unit:
                            description: The unit of that range.
                            enum:
                            - m/s^2
                            type: string
                          model:
                            description: Its model.
                            enum:
                            - 3038-smt
                            type: string
                          sampling_frequency:
                            description: Readings a second.
                            format: double
                            type: number
                        type: object
                      air_quality:
                        description: An air-quality sensor.
                        properties:
                          accuracy:
                            description: Its accuracy; more is better.
                            format: double
                            type: number
                          instances:
                            description: How many.
                            format: int64
                            type: integer
                          measurement_max:
                            description: The high end of its range.
                            format: double
                            type: number
                          measurement_min:
                            description: The low end of its range.
                            format: double
                            type: number
                          measurement_unit:
                            description: The unit of that range.
                            enum:
                            - ug/m^3
                            type: string
                          model:
                            description: Its model.
                            enum:
                            - mq-135
                            type: string
                          sampling_frequency:
                            description: Readings a second.
                            format: double
                            type: number
                        type: object
                      barometer:
                        description: A barometer.
                        properties:
                          accuracy:
                            description: Its accuracy; more is better.
                            format: double
                            type: number
                          instances:
                            description: How many.
                            format: int64
                            type: integer
                          measurement_max:
                            description: The high end of its range.
                            format: double
                            type: number
                          measurement_min:
                            description: The low end of its range.
                            format: double
                            type: number
                          measurement_unit:
                            description: The unit of that range.
                            enum:
                            - pa
                            type: string
                          model:
                            description: Its model.
                            enum:
                            - sb-100
                            type: string
                          sampling_frequency:
                            description: Readings a second.
                            format: double
                            type: number
                        type: object
                      camera:
                        description: A camera.
                        properties:
                          camera_type:
                            description: What it must see.
                            enum:
                            - rgb
                            - nir
                            - thermal
                            - monocular
                            type: string
                          minimum_framerate:
                            description: The fewest frames a second.
                            format: int64
                            type: integer
                          model:
                            description: Its model.
                            enum:
                            - imx415
                            - imx219
                            - d455
                            - imx477
                            - picamera-v2
                            type: string
                          resolution:
                            description: A size of picture that it must offer.
                            enum:
                            - 1024x768
                            - 4056x3040
                            type: string
                        type: object
                      endpoint_variable:
                        description: The environment variable that gets the sensor's endpoint.
                        type: string
                      instances:
                        description: The fewest that the node must have.
                        format: double
                        type: number
                      protocol:
                        description: How the component reads it.
                        enum:
                        - MQTT
                        - RTSP
                        type: string
                      temperature:
                        description: A thermometer.
                        properties:
                          accuracy:
                            description: Its accuracy; more is better.
                            format: double
                            type: number
                          instances:
                            description: How many.
                            format: int64
                            type: integer
                          measurement_max:
                            description: The high end of its range.
                            format: double
                            type: number
                          measurement_min:
                            description: The low end of its range.
                            format: double
                            type: number
                          measurement_unit:
                            description: The unit of that range.
                            enum:
                            - celsius
                            - fahrenheit
                            type: string
                          model:
                            description: Its model.
                            enum:
                            - sdc30
                            - ds18b20
                            type: string
                          sampling_frequency:
                            description: Readings a second.
                            format: double
                            type: number
                        type: object
                    type: object
                  type: array
                storage:
                  description: Its storage buckets. It has no effect.
                  properties:
                    buckets:
                      description: The buckets.
                      items:
                        properties:
                          bucket_id:
                            description: Its id.
                            type: string
                          location_restrictions:
                            description: Where it may be.
                            properties:
                              gdpr:
                                description: Only where the GDPR applies.
                                type: boolean
                            type: object
                          max_latency:
                            description: The longest delay.
                            format: double
                            type: number
                          min_download_speed:
                            description: The lowest speed.
                            format: double
                            type: number
                          policy_update_token:
                            description: A token. Whoever can read this object can read it.
                            type: string
                          reduncancy:
                            description: How many spare copies it has.
                            enum:
                            - high
                            - one
                            - none
                            type: string
                          server_side_encryption:
                            description: Whether it is encrypted.
                            enum:
                            - "on"
                            - "off"
                            type: string
                        required:
                        - bucket_id
                        type: object
                      type: array
                  type: object
              required:
              - containers
              - metadata
              type: object
            type: array
          global_satisfaction:
            description: How the goals add up.
            properties:
              achievement_weights:
                description: Each goal's weight. With none, all weigh the same.
                items:
                  properties:
                    metric_id:
                      description: A goal's application_metric_id.
                      type: string
                    weight:
                      description: Its weight. The default is 1.
                      format: double
                      type: number
                  type: object
                type: array
              relation:
                description: >-
                  How the share of met goals should compare with it. The default is
                  greater_or_equal.
                enum:
                - lower_or_equal
                - greater_or_equal
                - equal
                - lower_than
                - greater_than
                type: string
              threshold:
                description: The share, from 0 to 1, to compare with. The default is 1.
                format: double
                type: number
            type: object
          name:
            description: It has no effect unless it is metadata.name.
            type: string
          permitted_actions:
            description: >-
              What Skerry may do of its own accord. A missed goal moves a component only with
              component_relocation or *.
            items:
              enum:
              - component_relocation
              - traffic_redirection
              - change_container_image
              - change_container_runtime_class
              - change_container_cpu_set
              - change_container_resource_requirements
              - acceleration
              - "*"
              type: string
            type: array
          single_node:
            description: Groups of components that share one node.
            items:
              properties:
                components:
                  description: The components, by name.
                  items:
                    type: string
                  type: array
                continuum_layer:
                  description: The layers that will do; * is any.
                  items:
                    enum:
                    - cloud
                    - far_edge
                    - edge_infrastructure
                    - edge
                    - "*"
                    type: string
                  type: array
                labels:
                  description: Words that the node's MLSysOpsNode must all have among its labels.
                  items:
                    type: string
                  type: array
                mobile:
                  description: Whether the node must move about, or must not.
                  type: boolean
                node:
                  description: The node, by name.
                  type: string
                scaling:
                  description: The pods of each that has no scaling of its own.
                  properties:
                    instances:
                      description: The number of pods, or with auto the most. The default is 1, or with auto 10.
                      format: int64
                      type: integer
                    scaling_criteria:
                      description: "With auto: what to follow. Those for CPU and memory work, and the default is CPU."
                      enum:
                      - min_cpu_utilization
                      - max_cpu_utilization
                      - min_memory_percent
                      - max_memory_percent
                      - min_requests_per_sec
                      - max_request_per_sec
                      - min_number_of_instances
                      - max_number_of_instances
                      type: string
                    scaling_mode:
                      description: The default is manual; auto makes a HorizontalPodAutoscaler.
                      enum:
                      - manual
                      - auto
                      type: string
                  type: object
              type: object
            type: array
          status:
            properties:
              conditions:
                description: Ready means that every copy runs as written. GoalsMet is there if it has goals.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              copies:
                description: One for each cluster that has the app.
                items:
                  properties:
                    cluster:
                      description: The cluster, as skerry --cluster takes it.
                      type: string
                    components:
                      description: Its components, in the order in which they start.
                      items:
                        properties:
                          message:
                            description: What it waits for, or what is wrong.
                            type: string
                          name:
                            description: Its name, and that of its workload.
                            type: string
                          namespace:
                            description: Its namespace in that cluster.
                            type: string
                          nodes:
                            description: The nodes that its pods are on.
                            items:
                              type: string
                            type: array
                          ready:
                            description: Whether its pods are up to date and available, or its Job has finished.
                            type: boolean
                        type: object
                      type: array
                    leaving:
                      description: Whether it is taken away once the copy that replaces it is Ready.
                      type: boolean
                    message:
                      description: What it waits for, or what is wrong.
                      type: string
                    ready:
                      description: Whether all its components are Ready.
                      type: boolean
                    why:
                      description: Why that cluster was chosen.
                      type: string
                  type: object
                type: array
              goals:
                description: Its components' goals, in each copy.
                items:
                  properties:
                    cluster:
                      description: The cluster of the copy.
                      type: string
                    component:
                      description: The component.
                      type: string
                    goal:
                      description: The goal, such as latency <= 20.
                      type: string
                    met:
                      description: Whether it is met. It is absent while the metric has no value.
                      type: boolean
                  type: object
                type: array
              moreRejected:
                description: How many more of those there are than are listed.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              rejected:
                description: >-
                  The clusters and nodes that do not qualify, each with a requirement that it
                  fails.
                items:
                  properties:
                    cluster:
                      description: The cluster.
                      type: string
                    component:
                      description: The component that the node does not suit, unless it suits none.
                      type: string
                    message:
                      description: What is needed, and what is there.
                      type: string
                    node:
                      description: The node, unless the cluster fails as a whole.
                      type: string
                    requirement:
                      description: The app's field, such as components[0].sensors[0].camera.model.
                      type: string
                  type: object
                type: array
              satisfaction:
                description: The weighted share of goals that are met, from 0 to 1, once all are measured.
                format: double
                type: number
            type: object
        required:
        - components
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlsysopsnodes.mlsysops.eu
spec:
  group: mlsysops.eu
  names:
    categories:
    - skerry
    kind: MLSysOpsNode
    plural: mlsysopsnodes
    shortNames:
    - mlsnode
    singular: mlsysopsnode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .continuum_layer
      name: Layer
      type: string
    - jsonPath: .cluster_id
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Facts about the Host or Node of its name, by which apps are placed.
        properties:
          acceleration_api:
            description: The calls that it accelerates. It has no effect.
            items:
              properties:
                call_name:
                  description: The call.
                  enum:
                  - calc_optical_flow
                  - image_inference
                  type: string
                supported_platforms:
                  description: What can run it.
                  items:
                    properties:
                      name:
                        description: The sort of device.
                        enum:
                        - cpu
                        - gpu
                        - fpga
                        - tpu
                        type: string
                      suported_frameworks:
                        description: Its frameworks.
                        items:
                          enum:
                          - pytorch
                          - tensorflow
                          - opencl
                          type: string
                        type: array
                    type: object
                  type: array
              required:
              - call_name
              - supported_platforms
              type: object
            type: array
          availability:
            description: A stable node is preferred to a transient one.
            enum:
            - transient
            - stable
            type: string
          cluster_id:
            description: If set, it describes only a node of this cluster.
            type: string
          continuum_layer:
            description: Its layer of the continuum. This comes before its site's.
            enum:
            - cloud
            - edge_infrastructure
            - edge
            - far_edge
            type: string
          datacenter_id:
            description: The site that the node is in, unless a site already has it as a member.
            type: string
          distributed_storage_service:
            description: Its part in a storage service. It has no effect.
            properties:
              available_space:
                description: The space that it offers.
                format: double
                type: number
              member:
                description: Whether it takes part.
                type: boolean
            type: object
          environment:
            description: Its software.
            properties:
              container_runtime:
                description: Its container runtimes.
                items:
                  enum:
                  - containerd
                  - docker
                  - emb_serve
                  type: string
                type: array
              node_type:
                description: What sort of machine it is.
                enum:
                - virtualized
                - native
                - bare_metal
                type: string
              os:
                description: Its operating system.
                enum:
                - ubuntu
                - kali
                - zephyr
                - debian
                type: string
            type: object
          hardware:
            description: Its hardware. What is left out is taken from the Node.
            properties:
              cpu:
                description: Its processor.
                properties:
                  architecture:
                    description: Its architecture.
                    enum:
                    - amd64
                    - arm64
                    type: string
                  cores:
                    description: How many cores it has.
                    format: int64
                    type: integer
                  frequency:
                    description: The frequencies that it runs at, in the unit that apps use.
                    items:
                      format: double
                      type: number
                    type: array
                  model:
                    description: Its model. It has no effect.
                    type: string
                  performance_indicator:
                    description: Its score in a benchmark of your choice.
                    format: double
                    type: number
                type: object
              disk:
                description: Its disk in GiB, as a number in a string.
                type: string
              fpga:
                description: Its FPGA.
                properties:
                  memory:
                    description: Its memory, in GiB.
                    format: int64
                    type: integer
                  model:
                    description: Its model.
                    enum:
                    - zcu102
                    type: string
                  performance_indicator:
                    description: Its score in a benchmark of your choice.
                    format: double
                    type: number
                type: object
              gpu:
                description: Its GPUs.
                properties:
                  instances:
                    description: How many there are.
                    format: double
                    type: number
                  memory:
                    description: The memory of each, in GiB.
                    format: int64
                    type: integer
                  model:
                    description: Their model.
                    enum:
                    - k80
                    - k40
                    type: string
                  performance_indicator:
                    description: Their score in a benchmark of your choice.
                    format: double
                    type: number
                type: object
              mcu:
                description: Its microcontroller. It has no effect.
                properties:
                  architecture:
                    description: Its architecture.
                    enum:
                    - arm-M4
                    type: string
                  cores:
                    description: How many cores it has.
                    format: int64
                    type: integer
                  flash:
                    description: Its flash memory.
                    type: string
                  frequency:
                    description: Its frequency.
                    format: double
                    type: number
                  performance_indicator:
                    description: Its score in a benchmark.
                    format: double
                    type: number
                type: object
              memory:
                description: Its memory, in GiB.
                format: int64
                type: integer
            type: object
          labels:
            description: Plain words that a component's labels can ask for.
            items:
              type: string
            type: array
          location:
            description: "[longitude, latitude]. It has no effect."
            items:
              format: double
              type: number
            type: array
          mobile:
            description: Whether it moves about.
            type: boolean
          name:
            description: The Host or Node that it describes. The default is metadata.name.
            type: string
          network_resources:
            description: Its network links. It has no effect.
            properties:
              basic_interface:
                description: Its usual link.
                properties:
                  application_traffic_permission:
                    description: Whether apps may use it.
                    type: boolean
                  interface_name:
                    description: The interface.
                    type: string
                  name:
                    description: The sort of link.
                    enum:
                    - 4g
                    - 5g
                    - wifi
                    - bluetooth
                    - lora
                    - zigbee
                    - ethernet
                    type: string
                  range:
                    description: How far it reaches.
                    format: double
                    type: number
                type: object
              redirection_interface:
                description: Links that traffic could be moved to.
                items:
                  properties:
                    connection_type:
                      description: The sort of link.
                      enum:
                      - 4g
                      - 5g
                      - wifi
                      - bluetooth
                      - lora
                      - zigbee
                      - ethernet
                      type: string
                    hardware_address:
                      description: Its MAC address.
                      type: string
                    interface_name:
                      description: The interface.
                      type: string
                    mode:
                      description: Whether it needs an access point.
                      enum:
                      - infrastructure
                      - adhoc
                      type: string
                    pairing_info:
                      description: How to join it.
                      properties:
                        ip_address:
                          description: The address.
                          type: string
                        net_key:
                          description: The network's key. Whoever can read this object can read it.
                          type: string
                        network_ssid:
                          description: The network's name.
                          type: string
                      type: object
                    range:
                      description: How far it reaches.
                      format: double
                      type: number
                  required:
                  - connection_type
                  type: object
                type: array
            type: object
          permitted_actions:
            description: What may be done to it. It has no effect.
            items:
              enum:
              - set_power_cap
              - traffic_redirection
              - acceleration
              - cpu_frequency
              - gpu_frequency
              - change_container_cpu_set
              - change_container_image
              - "*"
              type: string
            type: array
          power:
            description: Its power supply and targets. It has no effect.
            properties:
              battery:
                description: Its battery.
                properties:
                  capacity:
                    description: What it holds.
                    properties:
                      levels:
                        description: The amounts.
                        items:
                          format: double
                          type: number
                        type: array
                      measurement_unit:
                        description: Their unit.
                        enum:
                        - wh
                        type: string
                    type: object
                type: object
              grid:
                description: Whether it is on the grid.
                type: boolean
              max_consumption:
                description: The most that it draws.
                properties:
                  measurement_unit:
                    description: Its unit.
                    enum:
                    - w
                    - kw
                    - Mw
                    type: string
                  value:
                    description: The amount.
                    format: double
                    type: number
                type: object
              renewable:
                description: Its own sources.
                items:
                  properties:
                    name:
                      description: The sort of source.
                      enum:
                      - solar_panel
                      type: string
                    production:
                      description: What it yields.
                      properties:
                        levels:
                          description: The amounts.
                          items:
                            format: double
                            type: number
                          type: array
                        measurement_unit:
                          description: Their unit.
                          enum:
                          - wh
                          type: string
                      type: object
                  type: object
                type: array
              target:
                description: What it should keep to.
                properties:
                  co2_emission:
                    description: For emissions.
                    properties:
                      measurement_unit:
                        description: Its unit.
                        enum:
                        - kt/wh
                        - kt/kwh
                        - kt/Mwh
                        type: string
                      relation:
                        description: How the measured amount should compare with it.
                        enum:
                        - lower_or_qqual
                        - lower_or_equal
                        - greater_or_equal
                        - equal
                        - lower_than
                        - greater_than
                        type: string
                      value:
                        description: The amount.
                        format: double
                        type: number
                    type: object
                  consumption:
                    description: For energy.
                    properties:
                      measurement_unit:
                        description: Its unit.
                        enum:
                        - wh
                        - kwh
                        - Mwh
                        type: string
                      relation:
                        description: How the measured amount should compare with it.
                        enum:
                        - lower_or_qqual
                        - lower_or_equal
                        - greater_or_equal
                        - equal
                        - lower_than
                        - greater_than
                        type: string
                      value:
                        description: The amount.
                        format: double
                        type: number
                    type: object
                  cost:
                    description: For cost.
                    properties:
                      measurement_unit:
                        description: Its unit.
                        enum:
                        - wh
                        - kwh
                        - Mwh
                        type: string
                      relation:
                        description: How the measured amount should compare with it.
                        enum:
                        - lower_or_qqual
                        - lower_or_equal
                        - greater_or_equal
                        - equal
                        - lower_than
                        - greater_than
                        type: string
                      value:
                        description: The amount.
                        format: double
                        type: number
                    type: object
                type: object
            type: object
          sensors:
            description: Its sensors.
            items:
              properties:
                accelerometer:
                  description: An accelerometer.
                  properties:
                    accuracy:
                      description: Its accuracy; more is better.
                      format: double
                      type: number
                    instances:
                      description: How many.
                      format: int64
                      type: integer
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      enum:
                      - m/s^2
                      type: string
                    model:
                      description: Its model.
                      enum:
                      - 3038-smt
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      format: double
                      type: number
                  type: object
                air_quality:
                  description: An air-quality sensor.
                  properties:
                    accuracy:
                      description: Its accuracy; more is better.
                      format: double
                      type: number
                    instances:
                      description: How many.
                      format: int64
                      type: integer
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      enum:
                      - ug/m^3
                      type: string
                    model:
                      description: Its model.
                      enum:
                      - mq-135
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      format: double
                      type: number
                  type: object
                barometer:
                  description: A barometer.
                  properties:
                    accuracy:
                      description: Its accuracy; more is better.
                      format: double
                      type: number
                    instances:
                      description: How many.
                      format: int64
                      type: integer
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      enum:
                      - pa
                      type: string
                    model:
                      description: Its model.
                      enum:
                      - sb-100
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      format: double
                      type: number
                  type: object
                camera:
                  description: A camera.
                  properties:
                    camera_type:
                      description: What it sees, such as rgb.
                      type: string
                    framerate:
                      description: Its most frames a second.
                      format: int64
                      type: integer
                    instances:
                      description: How many the node has.
                      format: int64
                      type: integer
                    model:
                      description: Its model.
                      enum:
                      - imx415
                      - imx219
                      - d455
                      - imx477
                      - picamera-v2
                      type: string
                    supported_resolutions:
                      description: The sizes of its pictures.
                      items:
                        enum:
                        - 1024x768
                        - 4056x3040
                        type: string
                      type: array
                  type: object
                co2:
                  description: A CO2 sensor. No app can ask for one.
                  properties:
                    accuracy:
                      description: Its accuracy.
                      format: double
                      type: number
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      type: string
                    model:
                      description: Its model.
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      properties:
                        max:
                          description: The most.
                          format: double
                          type: number
                        min:
                          description: The fewest.
                          format: double
                          type: number
                      type: object
                  type: object
                endpoint:
                  description: Where it is read. A component gets this in its endpoint_variable.
                  type: string
                humidity:
                  description: A hygrometer. No app can ask for one.
                  properties:
                    accuracy:
                      description: Its accuracy.
                      format: double
                      type: number
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      type: string
                    model:
                      description: Its model.
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      properties:
                        max:
                          description: The most.
                          format: double
                          type: number
                        min:
                          description: The fewest.
                          format: double
                          type: number
                      type: object
                  type: object
                instances:
                  description: How many the node has. The default is 1.
                  format: double
                  type: number
                protocol:
                  description: How it is read.
                  enum:
                  - MQTT
                  - RTSP
                  type: string
                sound:
                  description: A microphone. No app can ask for one.
                  properties:
                    accuracy:
                      description: Its accuracy.
                      format: double
                      type: number
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      type: string
                    model:
                      description: Its model.
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      properties:
                        max:
                          description: The most.
                          format: double
                          type: number
                        min:
                          description: The fewest.
                          format: double
                          type: number
                      type: object
                  type: object
                temperature:
                  description: A thermometer.
                  properties:
                    accuracy:
                      description: Its accuracy; more is better.
                      format: double
                      type: number
                    instances:
                      description: How many.
                      format: int64
                      type: integer
                    measurement_max:
                      description: The high end of its range.
                      format: double
                      type: number
                    measurement_min:
                      description: The low end of its range.
                      format: double
                      type: number
                    measurement_unit:
                      description: The unit of that range.
                      enum:
                      - celsius
                      - fahrenheit
                      type: string
                    model:
                      description: Its model.
                      enum:
                      - sdc30
                      - ds18b20
                      type: string
                    sampling_frequency:
                      description: Readings a second.
                      format: double
                      type: number
                  type: object
              type: object
            type: array
          status:
            properties:
              conditions:
                description: Ready means that all that it names has been found.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              found:
                description: The nodes or clusters that it names and that exist.
                items:
                  type: string
                type: array
              missing:
                description: Those that do not.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - continuum_layer
        - environment
        - hardware
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlsysopsclusters.mlsysops.eu
spec:
  group: mlsysops.eu
  names:
    categories:
    - skerry
    kind: MLSysOpsCluster
    plural: mlsysopsclusters
    shortNames:
    - mlscluster
    singular: mlsysopscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .cluster_id
      name: Id
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A cluster_id for the Cluster or AttachedCluster of its name.
        properties:
          cluster_id:
            description: The id by which apps, nodes and continuums name the cluster.
            type: string
          datacenter_id:
            description: The site of those of its nodes that are in no other.
            type: string
          name:
            description: >-
              The cluster, as skerry --cluster takes it. The default is metadata.name. Added
              by Skerry.
            type: string
          nodes:
            description: The nodes that it should have. Status lists those found and those missing.
            items:
              type: string
            type: array
          status:
            properties:
              conditions:
                description: Ready means that all that it names has been found.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              found:
                description: The nodes or clusters that it names and that exist.
                items:
                  type: string
                type: array
              missing:
                description: Those that do not.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - cluster_id
        - nodes
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlsysopscontinuums.mlsysops.eu
spec:
  group: mlsysops.eu
  names:
    categories:
    - skerry
    kind: MLSysOpsContinuum
    plural: mlsysopscontinuums
    shortNames:
    - mlscontinuum
    singular: mlsysopscontinuum
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .continuum_id
      name: Id
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: The clusters that the apps in its namespace may use.
        properties:
          clusters:
            description: The clusters, each by its cluster_id or its name.
            items:
              type: string
            type: array
          continuum_id:
            description: Its name in messages.
            type: string
          status:
            properties:
              conditions:
                description: Ready means that all that it names has been found.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              found:
                description: The nodes or clusters that it names and that exist.
                items:
                  type: string
                type: array
              missing:
                description: Those that do not.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - clusters
        - continuum_id
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadclusters.infra.tna.cloud.google.com
spec:
  group: infra.tna.cloud.google.com
  names:
    categories:
    - skerry
    kind: WorkloadCluster
    plural: workloadclusters
    singular: workloadcluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.origin.backend
      name: Backend
      type: string
    - jsonPath: .spec.zone
      name: Zone
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A long-lived Kubernetes cluster.
        properties:
          spec:
            description: A long-lived Kubernetes cluster.
            properties:
              VPC:
                description: A Google Cloud network.
                type: string
              adminUser:
                description: The e-mail address of the cluster's administrator.
                minLength: 1
                pattern: ^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$
                type: string
              admins:
                description: Users who are bound to cluster-admin, each with a kubeconfig in their name.
                items:
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              applications:
                description: Software from the catalogue, installed in this order.
                items:
                  properties:
                    name:
                      description: Unique in the cluster.
                      type: string
                    parameters:
                      additionalProperties:
                        type: string
                      description: Values for the recipe. A list is written [a,b].
                      type: object
                    recipe:
                      description: >-
                        An entry of the catalogue, which `skerry catalog` lists; the same as name if
                        absent.
                      type: string
                    scope:
                      default: cluster
                      description: "Where a script runs: once (cluster, the default), or on each of the masters, the workers or all hosts."
                      enum:
                      - cluster
                      - masters
                      - workers
                      - all
                      type: string
                    shareFile:
                      description: >-
                        A file in /opt/clusterslice/shared to send to the slice's other clusters after
                        installing.
                      type: string
                    skip:
                      description: Neither installs nor uninstalls it.
                      type: boolean
                    version:
                      description: A version in place of the recipe's own.
                      type: string
                    waitForFile:
                      description: A shared file to wait for before installing.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterIPv4CIDR:
                description: The range for pods.
                items:
                  pattern: ^([0-9]{1,3}\.){3}[0-9]{1,3}(\/([0-9]|[1-2][0-9]|3[0-2]))?$
                  type: string
                maxItems: 1
                minItems: 1
                type: array
              controlPlane:
                description: The hosts that run the control plane.
                properties:
                  containerd:
                    description: >-
                      TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                      as for a GPU runtime.
                    type: string
                  endpoint:
                    description: "One address for all API servers: a free IPv4 address on the hosts' subnet, or your own balancer. Added by Skerry."
                    type: string
                  kernel:
                    description: Settings for their kernels. All but sysctls take a drain and a reboot.
                    properties:
                      arguments:
                        description: Further arguments for its command line, such as intel_iommu=on.
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      hugepages:
                        additionalProperties:
                          format: int64
                          maximum: 4294967295.0
                          minimum: 0.0
                          type: integer
                        description: How many huge pages of each size, 2Mi or 1Gi.
                        type: object
                      isolatedCPUs:
                        description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                        type: string
                      sysctls:
                        additionalProperties:
                          type: string
                        description: Values by their dotted names.
                        type: object
                    type: object
                  kubelet:
                    description: Settings for their kubelets.
                    properties:
                      cpuPolicy:
                        default: none
                        description: >-
                          static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                          is none.
                        enum:
                        - none
                        - static
                        type: string
                      reservedCPUs:
                        description: CPUs kept for the system, as in 0-1,8.
                        type: string
                      topologyPolicy:
                        description: >-
                          How strictly a pod's CPUs and devices must share a NUMA node. The default is
                          none.
                        enum:
                        - none
                        - best-effort
                        - restricted
                        - single-numa-node
                        type: string
                    type: object
                  nodeCount:
                    description: How many hosts; 3 if absent.
                    enum:
                    - 1
                    - 3
                    format: int64
                    type: integer
                  placement:
                    description: Which hosts to use. Added by Skerry.
                    properties:
                      domain:
                        description: >-
                          Only hosts whose site, or whose label skerry.dev/domain, has this name may
                          serve.
                        type: string
                      login:
                        description: A login to try on hosts that name none.
                        type: string
                      near:
                        description: Prefers hosts whose site is nearest to [longitude, latitude].
                        items:
                          format: double
                          type: number
                        type: array
                      pack:
                        description: >-
                          Keeps the pool in the first site, and then failure domain, that has room for
                          the whole cluster.
                        type: boolean
                      selector:
                        description: Only hosts with these labels may serve.
                        properties:
                          matchExpressions:
                            description: >-
                              matchExpressions is a list of label selector requirements. The requirements are
                              ANDed.
                            items:
                              description: >-
                                A label selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    operator represents a key's relationship to a set of values. Valid operators
                                    are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: >-
                                    values is an array of string values. If the operator is In or NotIn, the values
                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                    array must be empty. This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: >-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains only "value". The
                              requirements are ANDed.
                            type: object
                        type: object
                      spreadBy:
                        description: Spreads the pool evenly over the values of this host label.
                        type: string
                      traits:
                        additionalProperties:
                          type: string
                        description: >-
                          Labels that must match on hosts that have them. A host without the label may
                          serve.
                        type: object
                    type: object
                  sharedDeploymentPolicy:
                    description: >-
                      Whether ordinary pods may run on these hosts. If unspecified, they may for as
                      long as there are no workers.
                    enum:
                    - SHARED_DEPLOYMENT_POLICY_UNSPECIFIED
                    - DISALLOWED
                    - ALLOWED
                    type: string
                  vm:
                    description: Makes these hosts VMs. Added by Skerry.
                    properties:
                      cpus:
                        description: 2 if absent.
                        format: int64
                        maximum: 255.0
                        minimum: 1.0
                        type: integer
                      disk:
                        description: 20Gi if absent.
                        type: string
                      image:
                        description: The name of an OSImage. In a slice, osimage names it if this does not.
                        type: string
                      memory:
                        description: 4Gi if absent.
                        type: string
                    type: object
                type: object
              defaultMaxPodsPerNode:
                description: >-
                  The kubelet's limit, which also sizes each node's share of the pod range; 110
                  if absent.
                format: int64
                type: integer
              externalLoadBalancerIpv4AddressPools:
                description: Addresses for LoadBalancer Services.
                items:
                  type: string
                type: array
              extraArgs:
                description: >-
                  Further flags for Kubernetes' components, each by its name without dashes in
                  front.
                properties:
                  apiServer:
                    additionalProperties:
                      type: string
                    description: For kube-apiserver.
                    type: object
                  controllerManager:
                    additionalProperties:
                      type: string
                    description: For kube-controller-manager.
                    type: object
                  kubelet:
                    additionalProperties:
                      type: string
                    description: For every kubelet.
                    type: object
                  scheduler:
                    additionalProperties:
                      type: string
                    description: For kube-scheduler.
                    type: object
                type: object
              fabric:
                description: A pod network from the catalogue, in place of the built-in one. Added by Skerry.
                properties:
                  name:
                    description: An entry of the catalogue, which `skerry catalog` lists.
                    type: string
                  parameters:
                    additionalProperties:
                      type: string
                    description: Values for its recipe.
                    type: object
                required:
                - name
                type: object
              gdceVPNConnectionName:
                description: The name of a VPN connection to that network.
                type: string
              kubernetesVersion:
                description: As 1.34 or 1.34.3; the newest tested minor if absent. Added by Skerry.
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels for the Cluster.
                type: object
              location:
                description: The region label of nodes whose site gives none.
                minLength: 1
                pattern: ^[a-zA-Z0-9-._~%!$&'()*+,;=@]+$
                type: string
              maintenancePolicy:
                description: When planned restarts may begin.
                properties:
                  endTime:
                    description: The end of the first window, in RFC 3339.
                    type: string
                  recurrence:
                    description: An RFC 5545 rule for the windows that follow.
                    type: string
                  startTime:
                    description: The start of the first window, in RFC 3339.
                    type: string
                type: object
              natGatewayIP:
                description: >-
                  An address by which clients outside reach the API server. It is added to the
                  certificate.
                type: string
              nodePools:
                description: Groups of workers.
                items:
                  properties:
                    autoscale:
                      description: >-
                        Wakes nodes when they are needed and switches them off when not, in place of
                        nodeCount. Added by Skerry.
                      properties:
                        max:
                          description: The most hosts that the pool holds, awake or asleep.
                          format: int64
                          maximum: 5000.0
                          minimum: 1.0
                          type: integer
                        min:
                          description: The fewest nodes that are awake.
                          format: int64
                          maximum: 5000.0
                          minimum: 0.0
                          type: integer
                        sleepAfter:
                          description: >-
                            How long a node must have been unneeded, and is expected to stay so, before it
                            sleeps. If absent, at least ten minutes, and longer for a node that is slow to
                            wake or has many pods.
                          type: string
                      required:
                      - max
                      - min
                      type: object
                    containerd:
                      description: >-
                        TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                        as for a GPU runtime.
                      type: string
                    kernel:
                      description: Settings for their kernels. All but sysctls take a drain and a reboot.
                      properties:
                        arguments:
                          description: Further arguments for its command line, such as intel_iommu=on.
                          items:
                            type: string
                          maxItems: 32
                          type: array
                        hugepages:
                          additionalProperties:
                            format: int64
                            maximum: 4294967295.0
                            minimum: 0.0
                            type: integer
                          description: How many huge pages of each size, 2Mi or 1Gi.
                          type: object
                        isolatedCPUs:
                          description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                          type: string
                        sysctls:
                          additionalProperties:
                            type: string
                          description: Values by their dotted names.
                          type: object
                      type: object
                    kubelet:
                      description: Settings for their kubelets.
                      properties:
                        cpuPolicy:
                          default: none
                          description: >-
                            static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                            is none.
                          enum:
                          - none
                          - static
                          type: string
                        reservedCPUs:
                          description: CPUs kept for the system, as in 0-1,8.
                          type: string
                        topologyPolicy:
                          description: >-
                            How strictly a pod's CPUs and devices must share a NUMA node. The default is
                            none.
                          enum:
                          - none
                          - best-effort
                          - restricted
                          - single-numa-node
                          type: string
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for the pool's Nodes.
                      type: object
                    name:
                      description: Unique in the cluster.
                      minLength: 1
                      pattern: ^[a-zA-Z0-9-._~%!$&'()*+,;=@]+$
                      type: string
                    nodeCount:
                      description: How many hosts.
                      format: int64
                      minimum: 1.0
                      type: integer
                    placement:
                      description: >-
                        Which hosts to use. Its domain is the cluster's site unless it names another.
                        Added by Skerry.
                      properties:
                        domain:
                          description: >-
                            Only hosts whose site, or whose label skerry.dev/domain, has this name may
                            serve.
                          type: string
                        login:
                          description: A login to try on hosts that name none.
                          type: string
                        near:
                          description: Prefers hosts whose site is nearest to [longitude, latitude].
                          items:
                            format: double
                            type: number
                          type: array
                        pack:
                          description: >-
                            Keeps the pool in the first site, and then failure domain, that has room for
                            the whole cluster.
                          type: boolean
                        selector:
                          description: Only hosts with these labels may serve.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        spreadBy:
                          description: Spreads the pool evenly over the values of this host label.
                          type: string
                        traits:
                          additionalProperties:
                            type: string
                          description: >-
                            Labels that must match on hosts that have them. A host without the label may
                            serve.
                          type: object
                      type: object
                    scaleDownGracePeriodSeconds:
                      description: How long network functions get to leave a node that is being removed.
                      format: int64
                      type: integer
                    scaleDownTimestamp:
                      description: When that grace period started.
                      format: date-time
                      type: string
                    taints:
                      description: Taints for the pool's Nodes. Added by Skerry.
                      items:
                        properties:
                          effect:
                            description: What happens to pods that do not tolerate it.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: Has the form of a label key.
                            type: string
                          value:
                            description: Has the form of a label value.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      type: array
                    vm:
                      description: Makes these hosts VMs. Added by Skerry.
                      properties:
                        cpus:
                          description: 2 if absent.
                          format: int64
                          maximum: 255.0
                          minimum: 1.0
                          type: integer
                        disk:
                          description: 20Gi if absent.
                          type: string
                        image:
                          description: The name of an OSImage. In a slice, osimage names it if this does not.
                          type: string
                        memory:
                          description: 4Gi if absent.
                          type: string
                      type: object
                  required:
                  - name
                  - nodeCount
                  type: object
                minItems: 1
                type: array
              osUpdates:
                description: >-
                  If set, each node's packages are upgraded regularly, with a drain and, where
                  the OS asks for it, a reboot.
                properties:
                  every:
                    description: The time between two upgrades of a node, such as 7d; at least an hour.
                    type: string
                required:
                - every
                type: object
              proxy:
                description: An HTTP proxy for the nodes' pulls and package installs.
                properties:
                  http:
                    description: The proxy's URL for plain HTTP.
                    type: string
                  https:
                    description: The proxy's URL for HTTPS.
                    type: string
                  noProxy:
                    description: >-
                      Names, .domains, addresses and ranges to reach directly. The cluster's own are
                      added.
                    items:
                      type: string
                    maxItems: 256
                    type: array
                type: object
              registries:
                description: >-
                  How every node, present and future, pulls from these registries. A change
                  restarts no pod.
                items:
                  properties:
                    caBundle:
                      description: CA certificates in PEM, to trust for it and its mirrors beside the host's own.
                      type: string
                    host:
                      description: "As images name it: NAME or NAME:PORT."
                      type: string
                    mirrors:
                      description: URLs to try first, in this order.
                      items:
                        type: string
                      maxItems: 8
                      type: array
                    secretRef:
                      description: >-
                        A kubernetes.io/basic-auth Secret in this object's namespace, or for a
                        WorkloadCluster in skerry-system. Its mirrors get this login too.
                      properties:
                        name:
                          description: The Secret's name.
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - host
                  type: object
                maxItems: 64
                type: array
              repair:
                description: If set, a host that stays dead is replaced by a spare.
                properties:
                  after:
                    description: How long a host must have been dead; 10m if absent.
                    type: string
                type: object
              serviceIPv4CIDR:
                description: The range for Services.
                items:
                  pattern: ^([0-9]{1,3}\.){3}[0-9]{1,3}(\/([0-9]|[1-2][0-9]|3[0-2]))?$
                  type: string
                maxItems: 1
                minItems: 1
                type: array
              targetVersion:
                description: A version of Google's own software.
                enum:
                - "1.5.0"
                type: string
              type:
                description: >-
                  GDCE is built on your hosts and GKE in Google Cloud, unless the annotation
                  skerry.dev/backend says otherwise.
                enum:
                - GKE
                - GDCE
                type: string
              vpnLabels:
                additionalProperties:
                  type: string
                description: Labels for that VPN connection.
                type: object
              zone:
                description: >-
                  The datacenter_id of the site to build in. The annotation skerry.dev/site can
                  name a site without -edge.
                pattern: -edge
                type: string
            required:
            - clusterIPv4CIDR
            - location
            - nodePools
            - serviceIPv4CIDR
            - type
            type: object
          status:
            properties:
              applications:
                description: "On hosts: the CNI and each application, in order. Added by Skerry."
                items:
                  properties:
                    name:
                      description: As in the spec.
                      type: string
                    output:
                      description: The end of what it last printed, or what it waits for.
                      type: string
                    state:
                      description: How far it has come.
                      enum:
                      - Pending
                      - Waiting
                      - Installing
                      - Installed
                      - Failed
                      - Skipped
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              conditions:
                description: >-
                  Ready means that every node serves, and that a pod has run and reached a
                  Service by name.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              endpoint:
                description: The API server's IP address.
                type: string
              maintenance:
                description: "On hosts: the next maintenance window, and what waits for it. Added by Skerry."
                properties:
                  waiting:
                    description: What waits for it.
                    type: string
                  windowEnd:
                    description: When it closes.
                    format: date-time
                    type: string
                  windowStart:
                    description: >-
                      When the window that is open, or else the next, opens. Absent if none is to
                      come.
                    format: date-time
                    type: string
                type: object
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              origin:
                description: >-
                  A copy of the annotation skerry.dev/origin, from which it is put back if an
                  edit drops it. Added by Skerry.
                properties:
                  backend:
                    description: hosts makes a Cluster, and google makes Config Connector resources.
                    enum:
                    - hosts
                    - google
                    type: string
                  type:
                    description: Its spec.type.
                    enum:
                    - GKE
                    - GDCE
                    type: string
                required:
                - backend
                - type
                type: object
              ownedResources:
                description: The objects made for this one.
                items:
                  description: A child object and its Ready condition.
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    version:
                      type: string
                  required:
                  - group
                  - kind
                  - message
                  - name
                  - namespace
                  - reason
                  - status
                  - version
                  type: object
                type: array
              snapshots:
                description: "On hosts: the snapshots of etcd that the operator keeps, oldest first. Added by Skerry."
                items:
                  type: string
                type: array
              version:
                description: "On hosts: the Kubernetes version that runs. Added by Skerry."
                type: string
            required:
            - observedGeneration
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multiclusterslicerequests.swn.uom.gr
spec:
  group: swn.uom.gr
  names:
    categories:
    - skerry
    kind: MultiClusterSliceRequest
    plural: multiclusterslicerequests
    shortNames:
    - mcslr
    singular: multiclusterslicerequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.usernamespace
      name: Namespace
      type: string
    - jsonPath: .spec.credentials.username
      name: Username
      type: string
    - jsonPath: .spec.status
      name: Status
      type: string
    - jsonPath: .status.leaseEnd
      name: Ends
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A lease of several clusters with their software.
        properties:
          spec:
            description: The clusters to lease, and for how long.
            properties:
              clusters:
                description: The clusters.
                items:
                  description: One cluster of a slice.
                  properties:
                    applications:
                      description: Software to install, in this order.
                      items:
                        description: An entry of the catalogue to install.
                        properties:
                          deployed:
                            default: false
                            description: Skips the entry.
                            type: boolean
                          name:
                            description: The recipe's name.
                            enum:
                            - argo
                            - dashboard
                            - docker
                            - helm
                            - kubeview
                            - metrics-server
                            - ocm-hub-init
                            - ocm-hub-approve
                            - ocm-managed
                            - liqo-master
                            - liqo-peer
                            - karmada-init
                            - karmada-join
                            - remotenode-master
                            - remotenode-worker
                            - submariner-broker
                            - submariner
                            - teaching-examples
                            - kubernetes_base
                            - edgenet
                            - edgenet-nodes
                            - l2s-m
                            - benchmarks
                            - updates
                            type: string
                          parameters:
                            description: Values for the recipe, as flat JSON.
                            type: string
                          recipe:
                            description: >-
                              A recipe that the list of names lacks, such as an administrator's own. It takes
                              the place of name.
                            type: string
                          scope:
                            default: cluster
                            description: "Where it runs: once for the cluster, or on each master, worker or host."
                            enum:
                            - cluster
                            - masters
                            - workers
                            - all
                            type: string
                          sharefile:
                            description: A file to send to the slice's other clusters after installing.
                            type: string
                          version:
                            description: A version in place of the recipe's own.
                            type: string
                          waitforfile:
                            description: A file from another cluster to wait for before installing.
                            type: string
                        type: object
                      nullable: true
                      type: array
                    deploymentdomain:
                      default: ""
                      description: The site or domain to take hosts from. Empty means anywhere.
                      type: string
                    infrastructure:
                      description: The hosts.
                      properties:
                        masters:
                          description: "Control plane hosts: 1, 3 or 5."
                          properties:
                            containerd:
                              description: >-
                                TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                                as for a GPU runtime.
                              type: string
                            count:
                              description: How many.
                              format: int64
                              type: integer
                            endpoint:
                              description: "One address for all masters: a free IPv4 address on their subnet, or your own balancer's NAME or ADDRESS:PORT."
                              type: string
                            kernel:
                              description: Settings for their kernels. All but sysctls take a drain and a reboot.
                              properties:
                                arguments:
                                  description: Further arguments for its command line, such as intel_iommu=on.
                                  items:
                                    type: string
                                  maxItems: 32
                                  type: array
                                hugepages:
                                  additionalProperties:
                                    format: int64
                                    maximum: 4294967295.0
                                    minimum: 0.0
                                    type: integer
                                  description: How many huge pages of each size, 2Mi or 1Gi.
                                  type: object
                                isolatedCPUs:
                                  description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                                  type: string
                                sysctls:
                                  additionalProperties:
                                    type: string
                                  description: Values by their dotted names.
                                  type: object
                              type: object
                            kubelet:
                              description: Settings for their kubelets.
                              properties:
                                cpuPolicy:
                                  default: none
                                  description: >-
                                    static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                                    is none.
                                  enum:
                                  - none
                                  - static
                                  type: string
                                reservedCPUs:
                                  description: CPUs kept for the system, as in 0-1,8.
                                  type: string
                                topologyPolicy:
                                  description: >-
                                    How strictly a pod's CPUs and devices must share a NUMA node. The default is
                                    none.
                                  enum:
                                  - none
                                  - best-effort
                                  - restricted
                                  - single-numa-node
                                  type: string
                              type: object
                            mastertype:
                              description: >-
                                vm asks for VMs. Any other is the type that a Host must have, if it declares
                                one.
                              type: string
                            osaccount:
                              default: user
                              description: The SSH login, for VMs and for Hosts that name none.
                              type: string
                            osimage:
                              description: The image that VMs are made from, or that a Host must have if it declares one.
                              type: string
                            vm:
                              description: Makes these hosts VMs of this size.
                              properties:
                                cpus:
                                  description: 2 if absent.
                                  format: int64
                                  maximum: 255.0
                                  minimum: 1.0
                                  type: integer
                                disk:
                                  description: 20Gi if absent.
                                  type: string
                                image:
                                  description: The name of an OSImage. In a slice, osimage names it if this does not.
                                  type: string
                                memory:
                                  description: 4Gi if absent.
                                  type: string
                              type: object
                          type: object
                        nodes:
                          description: Plain Linux machines. With Kubernetes and no masters, the first is the master.
                          properties:
                            count:
                              description: How many.
                              format: int64
                              type: integer
                            nodetype:
                              description: >-
                                vm asks for VMs. Any other is the type that a Host must have, if it declares
                                one.
                              type: string
                            osaccount:
                              default: user
                              description: The SSH login, for VMs and for Hosts that name none.
                              type: string
                            osimage:
                              description: The image that VMs are made from, or that a Host must have if it declares one.
                              type: string
                            vm:
                              description: Makes these hosts VMs of this size.
                              properties:
                                cpus:
                                  description: 2 if absent.
                                  format: int64
                                  maximum: 255.0
                                  minimum: 1.0
                                  type: integer
                                disk:
                                  description: 20Gi if absent.
                                  type: string
                                image:
                                  description: The name of an OSImage. In a slice, osimage names it if this does not.
                                  type: string
                                memory:
                                  description: 4Gi if absent.
                                  type: string
                              type: object
                          type: object
                        repair:
                          description: If set, a host that stays dead is replaced by a spare.
                          properties:
                            after:
                              description: How long a host must have been dead; 10m if absent.
                              type: string
                          type: object
                        workers:
                          description: Worker hosts. Without any, the masters take workloads.
                          properties:
                            containerd:
                              description: >-
                                TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                                as for a GPU runtime.
                              type: string
                            count:
                              description: How many.
                              format: int64
                              type: integer
                            kernel:
                              description: Settings for their kernels. All but sysctls take a drain and a reboot.
                              properties:
                                arguments:
                                  description: Further arguments for its command line, such as intel_iommu=on.
                                  items:
                                    type: string
                                  maxItems: 32
                                  type: array
                                hugepages:
                                  additionalProperties:
                                    format: int64
                                    maximum: 4294967295.0
                                    minimum: 0.0
                                    type: integer
                                  description: How many huge pages of each size, 2Mi or 1Gi.
                                  type: object
                                isolatedCPUs:
                                  description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                                  type: string
                                sysctls:
                                  additionalProperties:
                                    type: string
                                  description: Values by their dotted names.
                                  type: object
                              type: object
                            kubelet:
                              description: Settings for their kubelets.
                              properties:
                                cpuPolicy:
                                  default: none
                                  description: >-
                                    static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                                    is none.
                                  enum:
                                  - none
                                  - static
                                  type: string
                                reservedCPUs:
                                  description: CPUs kept for the system, as in 0-1,8.
                                  type: string
                                topologyPolicy:
                                  description: >-
                                    How strictly a pod's CPUs and devices must share a NUMA node. The default is
                                    none.
                                  enum:
                                  - none
                                  - best-effort
                                  - restricted
                                  - single-numa-node
                                  type: string
                              type: object
                            osaccount:
                              default: user
                              description: The SSH login, for VMs and for Hosts that name none.
                              type: string
                            osimage:
                              description: The image that VMs are made from, or that a Host must have if it declares one.
                              type: string
                            vm:
                              description: Makes these hosts VMs of this size.
                              properties:
                                cpus:
                                  description: 2 if absent.
                                  format: int64
                                  maximum: 255.0
                                  minimum: 1.0
                                  type: integer
                                disk:
                                  description: 20Gi if absent.
                                  type: string
                                image:
                                  description: The name of an OSImage. In a slice, osimage names it if this does not.
                                  type: string
                                memory:
                                  description: 4Gi if absent.
                                  type: string
                              type: object
                            workertype:
                              description: >-
                                vm asks for VMs. Any other is the type that a Host must have, if it declares
                                one.
                              type: string
                          type: object
                      type: object
                    kubernetes:
                      description: The Kubernetes to install on them.
                      properties:
                        containerdversion:
                          description: The version of containerd to ask the host's package manager for.
                          type: string
                        critoolsversion:
                          description: The version of cri-tools to ask the host's package manager for.
                          type: string
                        extraArgs:
                          description: >-
                            Further flags for Kubernetes' components, each by its name without dashes in
                            front.
                          properties:
                            apiServer:
                              additionalProperties:
                                type: string
                              description: For kube-apiserver.
                              type: object
                            controllerManager:
                              additionalProperties:
                                type: string
                              description: For kube-controller-manager.
                              type: object
                            kubelet:
                              additionalProperties:
                                type: string
                              description: For every kubelet.
                              type: object
                            scheduler:
                              additionalProperties:
                                type: string
                              description: For kube-scheduler.
                              type: object
                          type: object
                        kubernetestype:
                          description: The distribution. Empty means no Kubernetes.
                          enum:
                          - ""
                          - vanilla
                          - k3s
                          - k0s
                          - microk8s
                          type: string
                        kubernetesversion:
                          description: Such as 1.34 or v1.34.3.
                          type: string
                        networkcidr:
                          default: 10.244.0.0/16
                          description: The range of pod addresses.
                          type: string
                        networkfabric:
                          description: The pod network. Empty means the distribution's own.
                          enum:
                          - ""
                          - flannel
                          - multus
                          - calico
                          - cilium
                          - kuberouter
                          - weavenet
                          - kubeovn
                          - antrea
                          type: string
                        networkfabricparameters:
                          description: Values for the pod network, as flat JSON.
                          type: string
                        networkfabricrecipe:
                          description: >-
                            A pod network that the list of names lacks, such as an administrator's own. It
                            takes the place of networkfabric.
                          type: string
                        osUpdates:
                          description: >-
                            If set, each node's packages are upgraded regularly, with a drain and, where
                            the OS asks for it, a reboot.
                          properties:
                            every:
                              description: The time between two upgrades of a node, such as 7d; at least an hour.
                              type: string
                          required:
                          - every
                          type: object
                        proxy:
                          description: An HTTP proxy for the nodes' pulls and package installs.
                          properties:
                            http:
                              description: The proxy's URL for plain HTTP.
                              type: string
                            https:
                              description: The proxy's URL for HTTPS.
                              type: string
                            noProxy:
                              description: >-
                                Names, .domains, addresses and ranges to reach directly. The cluster's own are
                                added.
                              items:
                                type: string
                              maxItems: 256
                              type: array
                          type: object
                        registries:
                          description: >-
                            How every node, present and future, pulls from these registries. A change
                            restarts no pod.
                          items:
                            properties:
                              caBundle:
                                description: CA certificates in PEM, to trust for it and its mirrors beside the host's own.
                                type: string
                              host:
                                description: "As images name it: NAME or NAME:PORT."
                                type: string
                              mirrors:
                                description: URLs to try first, in this order.
                                items:
                                  type: string
                                maxItems: 8
                                type: array
                              secretRef:
                                description: >-
                                  A kubernetes.io/basic-auth Secret in this object's namespace, or for a
                                  WorkloadCluster in skerry-system. Its mirrors get this login too.
                                properties:
                                  name:
                                    description: The Secret's name.
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - host
                            type: object
                          maxItems: 64
                          type: array
                        servicecidr:
                          default: 10.96.0.0/12
                          description: The range of Service addresses.
                          type: string
                      type: object
                    name:
                      description: Its name, unique in the request.
                      type: string
                  type: object
                type: array
              credentials:
                description: An account to create on every host.
                properties:
                  password:
                    description: A crypt hash. Anything else leaves the password locked.
                    type: string
                  sshKeys:
                    description: Public keys that may log in, each as a line of authorized_keys without options.
                    items:
                      type: string
                    type: array
                  username:
                    description: "Its name: neither root nor an account that exists."
                    type: string
                type: object
              deploymentstrategy:
                default: ""
                description: How hosts are chosen.
                enum:
                - ""
                - firstone
                - balanced
                type: string
              duration:
                description: >-
                  The lease, from start or else from acceptance, such as 90m, 2h30m or 7d. Empty
                  means no end.
                type: string
              multiclustering:
                description: How the clusters are joined to each other.
                properties:
                  approach:
                    default: ""
                    description: The software that joins them.
                    enum:
                    - liqo
                    - ""
                    - ocm
                    type: string
                  mastercluster:
                    description: The hub. The default is the first cluster.
                    type: string
                type: object
              name:
                description: A display name. The default is `metadata.name`.
                type: string
              start:
                description: >-
                  Books the slice for this time, in RFC 3339. Empty means as soon as it can be
                  had.
                type: string
              status:
                default: defined
                description: Written by Skerry, and never read.
                enum:
                - defined
                - accepted
                - failed
                - deploying_nodes
                - declined
                - expired
                type: string
              updating:
                default: false
                description: Upgrades the hosts' packages after deployment.
                type: boolean
              usernamespace:
                description: The namespace that receives the kubeconfigs.
                type: string
            type: object
          status:
            description: The progress of a request.
            properties:
              clusters:
                description: The clusters that it holds.
                items:
                  description: The progress of one cluster of a slice.
                  properties:
                    applications:
                      description: Its CNI and applications.
                      items:
                        properties:
                          name:
                            description: As in the spec.
                            type: string
                          output:
                            description: The end of what it last printed, or what it waits for.
                            type: string
                          state:
                            description: How far it has come.
                            enum:
                            - Pending
                            - Waiting
                            - Installing
                            - Installed
                            - Failed
                            - Skipped
                            type: string
                        required:
                        - name
                        - state
                        type: object
                      type: array
                    cluster:
                      description: >-
                        Its Cluster. With Kubernetes, the Secret of that name followed by -kubeconfig
                        holds the admin kubeconfig.
                      type: string
                    endpoint:
                      description: The API server's IP address.
                      type: string
                    hosts:
                      description: Its hosts.
                      items:
                        properties:
                          address:
                            description: Where SSH reaches it.
                            type: string
                          name:
                            description: The Host's name, which is also its Node's.
                            type: string
                          os:
                            description: The distribution found on it.
                            type: string
                          pool:
                            description: Its pool, or control-plane.
                            type: string
                          sshPort:
                            description: The port of SSH, if its Host names one.
                            format: int64
                            maximum: 65535.0
                            minimum: 0.0
                            type: integer
                          state:
                            description: How far it has come.
                            enum:
                            - Reserved
                            - Installing
                            - NotReady
                            - Ready
                            - Asleep
                            - Waking
                            - Leaving
                            type: string
                        required:
                        - address
                        - name
                        - pool
                        - state
                        type: object
                      type: array
                    name:
                      description: Its name in the request.
                      type: string
                    reason:
                      description: Ready, or in one word what it waits for.
                      type: string
                    version:
                      description: The Kubernetes version that runs.
                      type: string
                  required:
                  - cluster
                  - name
                  - reason
                  type: object
                type: array
              conditions:
                description: Ready, Reconciling, Stalled and FieldsIgnored.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              displayName:
                description: spec.name, or else metadata.name.
                type: string
              id:
                description: >-
                  A copy of the label skerry.dev/id, from which it is put back if an edit drops
                  it.
                type: string
              leaseEnd:
                description: When they are, or were, released.
                format: date-time
                type: string
              leaseStart:
                description: The booked start, or else when the hosts were reserved.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              queue:
                description: Where it stands while it waits for hosts that others will give back.
                properties:
                  expectedStart:
                    description: When it should get its hosts, if no lease changes. Absent if that is not known.
                    format: date-time
                    type: string
                  position:
                    description: 1 for the oldest.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                required:
                - position
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: slicerequests.swn.uom.gr
spec:
  group: swn.uom.gr
  names:
    categories:
    - skerry
    kind: SliceRequest
    plural: slicerequests
    shortNames:
    - slr
    singular: slicerequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.infrastructure.masters.count
      name: MastersCount
      type: integer
    - jsonPath: .spec.infrastructure.workers.count
      name: WorkersCount
      type: integer
    - jsonPath: .spec.kubernetes.kubernetestype
      name: KubernetesType
      type: string
    - jsonPath: .spec.status
      name: Status
      type: string
    - jsonPath: .status.leaseEnd
      name: Ends
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A lease of one cluster with its software.
        properties:
          spec:
            description: The cluster to lease, and for how long.
            properties:
              applications:
                description: Software to install, in this order.
                items:
                  description: An entry of the catalogue to install.
                  properties:
                    deployed:
                      default: false
                      description: Skips the entry.
                      enum:
                      - true
                      - false
                      type: boolean
                    name:
                      description: The recipe's name.
                      enum:
                      - argo
                      - dashboard
                      - docker
                      - helm
                      - kubeview
                      - metrics-server
                      - ocm-hub-init
                      - ocm-hub-approve
                      - ocm-managed
                      - liqo-master
                      - liqo-peer
                      - karmada-init
                      - karmada-join
                      - remotenode-master
                      - remotenode-worker
                      - submariner-broker
                      - submariner
                      - teaching-examples
                      - kubernetes_base
                      - edgenet
                      - edgenet-nodes
                      - l2s-m
                      - benchmarks
                      - updates
                      type: string
                    parameters:
                      description: Values for the recipe, as flat JSON.
                      type: string
                    recipe:
                      description: >-
                        A recipe that the list of names lacks, such as an administrator's own. It takes
                        the place of name.
                      type: string
                    scope:
                      default: all
                      description: "Where it runs: once for the cluster, or on each master, worker or host."
                      enum:
                      - cluster
                      - masters
                      - workers
                      - all
                      type: string
                    sharefile:
                      description: A file to send to the slice's other clusters after installing.
                      type: string
                    version:
                      description: A version in place of the recipe's own.
                      type: string
                    waitforfile:
                      description: A file from another cluster to wait for before installing.
                      type: string
                  type: object
                nullable: true
                type: array
              credentials:
                description: An account to create on every host.
                properties:
                  password:
                    description: A crypt hash. Anything else leaves the password locked.
                    type: string
                  sshKeys:
                    description: Public keys that may log in, each as a line of authorized_keys without options.
                    items:
                      type: string
                    type: array
                  username:
                    description: "Its name: neither root nor an account that exists."
                    type: string
                type: object
              deploymentdomain:
                default: ""
                description: The site or domain to take hosts from. Empty means anywhere.
                type: string
              deploymentstrategy:
                default: firstone
                description: How hosts are chosen.
                enum:
                - ""
                - firstone
                - balanced
                type: string
              duration:
                description: >-
                  The lease, from start or else from acceptance, such as 90m, 2h30m or 7d. Empty
                  means no end.
                type: string
              infrastructure:
                description: The hosts.
                properties:
                  masters:
                    description: "Control plane hosts: 1, 3 or 5."
                    properties:
                      containerd:
                        description: >-
                          TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                          as for a GPU runtime.
                        type: string
                      count:
                        description: How many.
                        format: int64
                        type: integer
                      endpoint:
                        description: "One address for all masters: a free IPv4 address on their subnet, or your own balancer's NAME or ADDRESS:PORT."
                        type: string
                      kernel:
                        description: Settings for their kernels. All but sysctls take a drain and a reboot.
                        properties:
                          arguments:
                            description: Further arguments for its command line, such as intel_iommu=on.
                            items:
                              type: string
                            maxItems: 32
                            type: array
                          hugepages:
                            additionalProperties:
                              format: int64
                              maximum: 4294967295.0
                              minimum: 0.0
                              type: integer
                            description: How many huge pages of each size, 2Mi or 1Gi.
                            type: object
                          isolatedCPUs:
                            description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                            type: string
                          sysctls:
                            additionalProperties:
                              type: string
                            description: Values by their dotted names.
                            type: object
                        type: object
                      kubelet:
                        description: Settings for their kubelets.
                        properties:
                          cpuPolicy:
                            default: none
                            description: >-
                              static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                              is none.
                            enum:
                            - none
                            - static
                            type: string
                          reservedCPUs:
                            description: CPUs kept for the system, as in 0-1,8.
                            type: string
                          topologyPolicy:
                            description: >-
                              How strictly a pod's CPUs and devices must share a NUMA node. The default is
                              none.
                            enum:
                            - none
                            - best-effort
                            - restricted
                            - single-numa-node
                            type: string
                        type: object
                      mastertype:
                        description: >-
                          vm asks for VMs. Any other is the type that a Host must have, if it declares
                          one.
                        type: string
                      osaccount:
                        default: user
                        description: The SSH login, for VMs and for Hosts that name none.
                        type: string
                      osimage:
                        description: The image that VMs are made from, or that a Host must have if it declares one.
                        type: string
                      vm:
                        description: Makes these hosts VMs of this size.
                        properties:
                          cpus:
                            description: 2 if absent.
                            format: int64
                            maximum: 255.0
                            minimum: 1.0
                            type: integer
                          disk:
                            description: 20Gi if absent.
                            type: string
                          image:
                            description: The name of an OSImage. In a slice, osimage names it if this does not.
                            type: string
                          memory:
                            description: 4Gi if absent.
                            type: string
                        type: object
                    type: object
                  nodes:
                    description: Plain Linux machines. With Kubernetes and no masters, the first is the master.
                    properties:
                      count:
                        description: How many.
                        format: int64
                        type: integer
                      nodetype:
                        description: >-
                          vm asks for VMs. Any other is the type that a Host must have, if it declares
                          one.
                        type: string
                      osaccount:
                        default: user
                        description: The SSH login, for VMs and for Hosts that name none.
                        type: string
                      osimage:
                        description: The image that VMs are made from, or that a Host must have if it declares one.
                        type: string
                      vm:
                        description: Makes these hosts VMs of this size.
                        properties:
                          cpus:
                            description: 2 if absent.
                            format: int64
                            maximum: 255.0
                            minimum: 1.0
                            type: integer
                          disk:
                            description: 20Gi if absent.
                            type: string
                          image:
                            description: The name of an OSImage. In a slice, osimage names it if this does not.
                            type: string
                          memory:
                            description: 4Gi if absent.
                            type: string
                        type: object
                    type: object
                  repair:
                    description: If set, a host that stays dead is replaced by a spare.
                    properties:
                      after:
                        description: How long a host must have been dead; 10m if absent.
                        type: string
                    type: object
                  workers:
                    description: Worker hosts. Without any, the masters take workloads.
                    properties:
                      containerd:
                        description: >-
                          TOML in version 2 of containerd's configuration, which is merged into Skerry's;
                          as for a GPU runtime.
                        type: string
                      count:
                        description: How many.
                        format: int64
                        type: integer
                      kernel:
                        description: Settings for their kernels. All but sysctls take a drain and a reboot.
                        properties:
                          arguments:
                            description: Further arguments for its command line, such as intel_iommu=on.
                            items:
                              type: string
                            maxItems: 32
                            type: array
                          hugepages:
                            additionalProperties:
                              format: int64
                              maximum: 4294967295.0
                              minimum: 0.0
                              type: integer
                            description: How many huge pages of each size, 2Mi or 1Gi.
                            type: object
                          isolatedCPUs:
                            description: CPUs that the kernel schedules nothing on unasked, as in 4-15.
                            type: string
                          sysctls:
                            additionalProperties:
                              type: string
                            description: Values by their dotted names.
                            type: object
                        type: object
                      kubelet:
                        description: Settings for their kubelets.
                        properties:
                          cpuPolicy:
                            default: none
                            description: >-
                              static gives Guaranteed pods with whole CPUs exclusive use of them. The default
                              is none.
                            enum:
                            - none
                            - static
                            type: string
                          reservedCPUs:
                            description: CPUs kept for the system, as in 0-1,8.
                            type: string
                          topologyPolicy:
                            description: >-
                              How strictly a pod's CPUs and devices must share a NUMA node. The default is
                              none.
                            enum:
                            - none
                            - best-effort
                            - restricted
                            - single-numa-node
                            type: string
                        type: object
                      osaccount:
                        default: user
                        description: The SSH login, for VMs and for Hosts that name none.
                        type: string
                      osimage:
                        description: The image that VMs are made from, or that a Host must have if it declares one.
                        type: string
                      vm:
                        description: Makes these hosts VMs of this size.
                        properties:
                          cpus:
                            description: 2 if absent.
                            format: int64
                            maximum: 255.0
                            minimum: 1.0
                            type: integer
                          disk:
                            description: 20Gi if absent.
                            type: string
                          image:
                            description: The name of an OSImage. In a slice, osimage names it if this does not.
                            type: string
                          memory:
                            description: 4Gi if absent.
                            type: string
                        type: object
                      workertype:
                        description: >-
                          vm asks for VMs. Any other is the type that a Host must have, if it declares
                          one.
                        type: string
                    type: object
                type: object
              kubernetes:
                description: The Kubernetes to install on them.
                properties:
                  containerdversion:
                    description: The version of containerd to ask the host's package manager for.
                    type: string
                  critoolsversion:
                    description: The version of cri-tools to ask the host's package manager for.
                    type: string
                  extraArgs:
                    description: >-
                      Further flags for Kubernetes' components, each by its name without dashes in
                      front.
                    properties:
                      apiServer:
                        additionalProperties:
                          type: string
                        description: For kube-apiserver.
                        type: object
                      controllerManager:
                        additionalProperties:
                          type: string
                        description: For kube-controller-manager.
                        type: object
                      kubelet:
                        additionalProperties:
                          type: string
                        description: For every kubelet.
                        type: object
                      scheduler:
                        additionalProperties:
                          type: string
                        description: For kube-scheduler.
                        type: object
                    type: object
                  kubernetestype:
                    description: The distribution. Empty means no Kubernetes.
                    enum:
                    - ""
                    - vanilla
                    - k3s
                    - k0s
                    - microk8s
                    type: string
                  kubernetesversion:
                    description: Such as 1.34 or v1.34.3.
                    type: string
                  networkcidr:
                    default: 10.244.0.0/16
                    description: The range of pod addresses.
                    type: string
                  networkfabric:
                    description: The pod network. Empty means the distribution's own.
                    enum:
                    - ""
                    - flannel
                    - multus
                    - calico
                    - cilium
                    - kuberouter
                    - weavenet
                    - kubeovn
                    - antrea
                    type: string
                  networkfabricparameters:
                    description: Values for the pod network, as flat JSON.
                    type: string
                  networkfabricrecipe:
                    description: >-
                      A pod network that the list of names lacks, such as an administrator's own. It
                      takes the place of networkfabric.
                    type: string
                  osUpdates:
                    description: >-
                      If set, each node's packages are upgraded regularly, with a drain and, where
                      the OS asks for it, a reboot.
                    properties:
                      every:
                        description: The time between two upgrades of a node, such as 7d; at least an hour.
                        type: string
                    required:
                    - every
                    type: object
                  proxy:
                    description: An HTTP proxy for the nodes' pulls and package installs.
                    properties:
                      http:
                        description: The proxy's URL for plain HTTP.
                        type: string
                      https:
                        description: The proxy's URL for HTTPS.
                        type: string
                      noProxy:
                        description: >-
                          Names, .domains, addresses and ranges to reach directly. The cluster's own are
                          added.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  registries:
                    description: >-
                      How every node, present and future, pulls from these registries. A change
                      restarts no pod.
                    items:
                      properties:
                        caBundle:
                          description: CA certificates in PEM, to trust for it and its mirrors beside the host's own.
                          type: string
                        host:
                          description: "As images name it: NAME or NAME:PORT."
                          type: string
                        mirrors:
                          description: URLs to try first, in this order.
                          items:
                            type: string
                          maxItems: 8
                          type: array
                        secretRef:
                          description: >-
                            A kubernetes.io/basic-auth Secret in this object's namespace, or for a
                            WorkloadCluster in skerry-system. Its mirrors get this login too.
                          properties:
                            name:
                              description: The Secret's name.
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - host
                      type: object
                    maxItems: 64
                    type: array
                  servicecidr:
                    default: 10.96.0.0/12
                    description: The range of Service addresses.
                    type: string
                type: object
              name:
                description: A display name. The default is `metadata.name`.
                type: string
              start:
                description: >-
                  Books the slice for this time, in RFC 3339. Empty means as soon as it can be
                  had.
                type: string
              status:
                default: defined
                description: Written by Skerry, and never read.
                enum:
                - defined
                - accepted
                - failed
                - deploying_nodes
                - declined
                - expired
                type: string
              updating:
                default: false
                description: Upgrades the hosts' packages after deployment.
                type: boolean
              usernamespace:
                description: The namespace that receives the kubeconfig.
                type: string
            type: object
          status:
            description: The progress of a request.
            properties:
              clusters:
                description: The clusters that it holds.
                items:
                  description: The progress of one cluster of a slice.
                  properties:
                    applications:
                      description: Its CNI and applications.
                      items:
                        properties:
                          name:
                            description: As in the spec.
                            type: string
                          output:
                            description: The end of what it last printed, or what it waits for.
                            type: string
                          state:
                            description: How far it has come.
                            enum:
                            - Pending
                            - Waiting
                            - Installing
                            - Installed
                            - Failed
                            - Skipped
                            type: string
                        required:
                        - name
                        - state
                        type: object
                      type: array
                    cluster:
                      description: >-
                        Its Cluster. With Kubernetes, the Secret of that name followed by -kubeconfig
                        holds the admin kubeconfig.
                      type: string
                    endpoint:
                      description: The API server's IP address.
                      type: string
                    hosts:
                      description: Its hosts.
                      items:
                        properties:
                          address:
                            description: Where SSH reaches it.
                            type: string
                          name:
                            description: The Host's name, which is also its Node's.
                            type: string
                          os:
                            description: The distribution found on it.
                            type: string
                          pool:
                            description: Its pool, or control-plane.
                            type: string
                          sshPort:
                            description: The port of SSH, if its Host names one.
                            format: int64
                            maximum: 65535.0
                            minimum: 0.0
                            type: integer
                          state:
                            description: How far it has come.
                            enum:
                            - Reserved
                            - Installing
                            - NotReady
                            - Ready
                            - Asleep
                            - Waking
                            - Leaving
                            type: string
                        required:
                        - address
                        - name
                        - pool
                        - state
                        type: object
                      type: array
                    name:
                      description: Its name in the request.
                      type: string
                    reason:
                      description: Ready, or in one word what it waits for.
                      type: string
                    version:
                      description: The Kubernetes version that runs.
                      type: string
                  required:
                  - cluster
                  - name
                  - reason
                  type: object
                type: array
              conditions:
                description: Ready, Reconciling, Stalled and FieldsIgnored.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              displayName:
                description: spec.name, or else metadata.name.
                type: string
              id:
                description: >-
                  A copy of the label skerry.dev/id, from which it is put back if an edit drops
                  it.
                type: string
              leaseEnd:
                description: When they are, or were, released.
                format: date-time
                type: string
              leaseStart:
                description: The booked start, or else when the hosts were reserved.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              queue:
                description: Where it stands while it waits for hosts that others will give back.
                properties:
                  expectedStart:
                    description: When it should get its hosts, if no lease changes. Absent if that is not known.
                    format: date-time
                    type: string
                  position:
                    description: 1 for the oldest.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                required:
                - position
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: computeresources.swn.uom.gr
spec:
  group: swn.uom.gr
  names:
    kind: ComputeResource
    plural: computeresources
    shortNames:
    - cr
    singular: computeresource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.ip
      name: IP
      type: string
    - jsonPath: .spec.resourcetype
      name: ResourceType
      type: string
    - jsonPath: .spec.status
      name: Status
      type: string
    - jsonPath: .spec.domain
      name: Domain
      type: string
    - jsonPath: .spec.slice
      name: Slice
      type: string
    - jsonPath: .spec.apps
      name: Apps
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A machine that slices may lease.
        properties:
          spec:
            description: A machine, and who holds it.
            properties:
              apps:
                default: ""
                description: The applications installed on it.
                type: string
              domain:
                default: ""
                description: Its domain, which requests can ask for.
                type: string
              ip:
                description: The address to reach it at.
                type: string
              mac:
                description: The MAC address of that interface.
                type: string
              name:
                description: A display name.
                type: string
              nodetype:
                description: Its type, which requests can ask for.
                type: string
              operator:
                default: ""
                description: The ClusterSlice component that would manage it.
                enum:
                - ""
                - resource-manager
                - infrastructure-manager-xcpng
                - infrastructure-manager-virtualbox
                - infrastructure-manager-wall2
                - infrastructure-manager-apt
                - infrastructure-manager-wisconsin
                - infrastructure-manager-cloudlab
                type: string
              resourcetype:
                description: What it is, and the role that it may take.
                enum:
                - cloudserver
                - testbed
                - bossmaster
                - bossworker
                - edgenet
                - mastervm
                - workervm
                - masternode
                - workernode
                type: string
              secondaryip:
                default: ""
                description: The address of a second interface.
                type: string
              secondarymac:
                default: ""
                description: The MAC address of a second interface.
                type: string
              site:
                default: ""
                description: The testbed that it is in.
                enum:
                - ""
                - pg-utah
                - apt
                - cl-clemson
                - cl-utah
                - cl-wisconsin
                - pg-wall2
                type: string
              slice:
                default: ""
                description: The slice that holds it.
                type: string
              status:
                default: free
                description: Its state.
                enum:
                - free
                - reserved
                - creating_vm
                - booting
                - os_ready
                - os_configured
                - kubernetes_base
                - kubernetes_master
                - kubernetes_worker
                - join_worker
                - wait_for_plugin
                - install_apps
                - os_completed
                - allocated
                - failed
                - up
                - down
                - created
                type: string
              usernamespace:
                default: ""
                description: The namespace of that slice's user.
                type: string
            type: object
          status:
            description: Whether the machine is in the inventory.
            properties:
              conditions:
                description: Ready, Reconciling, Stalled and FieldsIgnored.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The field or host concerned, the cause and the remedy.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this describes.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: >-
                        Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as
                        AddonsReady.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              host:
                description: The Host that stands for it.
                type: string
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
