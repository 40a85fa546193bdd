apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: powerworkloads.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: PowerWorkload
    plural: powerworkloads
    singular: powerworkload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.powerProfile
      name: Profile
      type: string
    - jsonPath: .spec.allCores
      name: Shared
      type: boolean
    - jsonPath: ".status.node:"
      name: Nodes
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
        description: Gives a PowerProfile to a set of CPUs.
        properties:
          spec:
            description: The CPUs to tune, and the profile to give them.
            properties:
              allCores:
                description: "Makes this the shared pool: every CPU that is neither reserved nor exclusive."
                type: boolean
              name:
                description: A display name.
                type: string
              powerNodeSelector:
                additionalProperties:
                  type: string
                description: Labels of the nodes that a shared workload applies to. Empty means all.
                type: object
              powerProfile:
                description: The name of the PowerProfile to apply.
                type: string
              reservedCPUs:
                description: CPUs to keep out of the shared pool.
                items:
                  description: CPUs that never get the shared pool's settings.
                  properties:
                    cores:
                      description: CPU numbers.
                      items:
                        format: int64
                        type: integer
                      type: array
                    powerProfile:
                      description: Their own profile. Without one they are left untouched.
                      type: string
                  required:
                  - cores
                  type: object
                type: array
              workloadNodes:
                description: The node and CPUs of an exclusive workload.
                properties:
                  containers:
                    description: The containers on those CPUs, filled in by the agent.
                    items:
                      description: A container that has CPUs to itself.
                      properties:
                        exclusiveCpus:
                          description: The CPUs that the kubelet gave it.
                          items:
                            format: int64
                            type: integer
                          type: array
                        id:
                          description: Its id in the container runtime.
                          type: string
                        name:
                          description: The container's name.
                          type: string
                        namespace:
                          description: Its pod's namespace.
                          type: string
                        pod:
                          description: Its pod's name.
                          type: string
                        powerProfile:
                          description: The profile of those CPUs.
                          type: string
                        workload:
                          description: The PowerWorkload that lists it.
                          type: string
                      type: object
                    type: array
                  cpuIds:
                    description: CPU numbers.
                    items:
                      format: int64
                      type: integer
                    type: array
                  name:
                    description: The node's name.
                    type: string
                type: object
            required:
            - name
            type: object
          status:
            description: Where the workload is in force.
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
              "node:":
                description: The nodes where it is in force, sorted and separated by commas.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: powerprofiles.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: PowerProfile
    plural: powerprofiles
    singular: powerprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.min
      name: Min
      type: integer
    - jsonPath: .spec.max
      name: Max
      type: integer
    - jsonPath: .spec.epp
      name: EPP
      type: string
    - jsonPath: .spec.governor
      name: Governor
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
        description: Named CPU settings for workloads and pods to use.
        properties:
          spec:
            description: Frequency and idle settings for a CPU.
            properties:
              advertisedPercent:
                description: >-
                  The share of a node's CPUs that pods may request under this profile. By default
                  it follows `epp`.
                format: int64
                type: integer
              epp:
                description: "The energy-performance preference: performance, balance_performance, balance_power or power. Without bounds, it also sets the frequency range."
                type: string
              governor:
                default: powersave
                description: >-
                  The cpufreq governor. `powersave` follows the load under every driver, through
                  schedutil or the like if need be.
                type: string
              max:
                description: The highest frequency, in MHz.
                format: int64
                type: integer
              maxIdleLatencyMicroseconds:
                description: Disables the idle states that take longer than this to wake from.
                format: int64
                type: integer
              maxPercent:
                description: "In place of `max`: a point in each CPU's own range, from 0 (slowest) to 100 (fastest)."
                format: int64
                type: integer
              min:
                description: The lowest frequency, in MHz.
                format: int64
                type: integer
              minPercent:
                description: "In place of `min`: a point in each CPU's own range, from 0 (slowest) to 100 (fastest)."
                format: int64
                type: integer
              name:
                description: A display name. Workloads and pods refer to `metadata.name`.
                type: string
              shared:
                description: "Keeps the profile for pools: nodes do not offer it to pods."
                type: boolean
              turbo:
                description: If false, caps the range at each CPU's base frequency.
                type: boolean
            required:
            - name
            type: object
          status:
            description: Whether the nodes can apply the profile.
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
              id:
                description: Unused, and always 0.
                format: int64
                type: integer
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
            required:
            - id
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
  name: powerconfigs.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: PowerConfig
    plural: powerconfigs
    singular: powerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodes
      name: Nodes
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
        description: Limits power tuning to some nodes of a cluster.
        properties:
          spec:
            description: The nodes to tune and the default profiles to create.
            properties:
              customDevices:
                description: >-
                  Device resources whose count a pod's profile request may equal, in place of its
                  CPU count.
                items:
                  type: string
                type: array
              powerNodeSelector:
                additionalProperties:
                  type: string
                description: Labels of the nodes to tune. Empty means all.
                type: object
              powerProfiles:
                description: "Default profiles to create: performance, balance-performance, balance-power or power."
                items:
                  type: string
                type: array
            type: object
          status:
            description: The nodes that are tuned.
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
              nodes:
                description: The nodes that the selector matches.
                items:
                  type: string
                type: array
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: powernodes.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: PowerNode
    plural: powernodes
    singular: powernode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.sharedPool
      name: Shared
      type: string
    - jsonPath: .spec.powerWorkloads
      name: Exclusive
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
        description: An agent's report on the node that it is named after.
        properties:
          spec:
            description: A summary of the node's pools. The agent writes it; edits have no effect.
            properties:
              customDevices:
                description: As in the PowerConfig.
                items:
                  type: string
                type: array
              nodeName:
                description: The node's name.
                type: string
              powerContainers:
                description: The containers whose CPUs are tuned.
                items:
                  description: A container that has CPUs to itself.
                  properties:
                    exclusiveCpus:
                      description: The CPUs that the kubelet gave it.
                      items:
                        format: int64
                        type: integer
                      type: array
                    id:
                      description: Its id in the container runtime.
                      type: string
                    name:
                      description: The container's name.
                      type: string
                    namespace:
                      description: Its pod's namespace.
                      type: string
                    pod:
                      description: Its pod's name.
                      type: string
                    powerProfile:
                      description: The profile of those CPUs.
                      type: string
                    workload:
                      description: The PowerWorkload that lists it.
                      type: string
                  type: object
                type: array
              powerProfiles:
                description: The profiles that the node offers to pods.
                items:
                  type: string
                type: array
              powerWorkloads:
                description: The exclusive pools, each with its profile and CPUs.
                items:
                  type: string
                type: array
              reservedPools:
                description: The reserved pools that have a profile, each with its CPUs.
                items:
                  type: string
                type: array
              sharedPool:
                description: The shared pool's profile and CPUs.
                type: string
              unaffectedCores:
                description: The CPUs that are under no profile.
                type: string
            type: object
          status:
            description: What the agent found and did.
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
              drivers:
                description: Its cpufreq drivers. Without one, no frequency can be set.
                items:
                  type: string
                type: array
              energyMeasured:
                description: Whether it has energy counters.
                type: boolean
              frequencies:
                description: The limits that the profiles set, each with the CPUs that have them.
                items:
                  description: The range of frequencies in which some CPUs run.
                  properties:
                    cpus:
                      description: A list such as 0-3,8.
                      type: string
                    max:
                      description: The highest frequency, in MHz.
                      format: int64
                      minimum: 0.0
                      type: integer
                    min:
                      description: The lowest frequency, in MHz.
                      format: int64
                      minimum: 0.0
                      type: integer
                  required:
                  - cpus
                  - max
                  - min
                  type: object
                type: array
              objects:
                description: The objects that address it, as last acted on.
                items:
                  description: One version of an object that the agent has acted on.
                  properties:
                    findings:
                      description: Where the node departs from it.
                      items:
                        description: Where and why a node departs from an object.
                        properties:
                          field:
                            description: The field's path.
                            type: string
                          message:
                            description: The cause and the remedy.
                            type: string
                          severity:
                            description: "Warning: adapted to the hardware. Ignored: the field has no effect. Refused: the object has none."
                            enum:
                            - Warning
                            - Ignored
                            - Refused
                            type: string
                        required:
                        - field
                        - message
                        - severity
                        type: object
                      type: array
                    generation:
                      description: The generation that was acted on.
                      format: int64
                      type: integer
                    kind:
                      description: The object's kind.
                      enum:
                      - PowerConfig
                      - PowerProfile
                      - PowerWorkload
                      - CStates
                      - Uncore
                      - TimeOfDay
                      type: string
                    name:
                      description: Its name.
                      type: string
                    uid:
                      description: Its UID.
                      type: string
                  required:
                  - generation
                  - kind
                  - name
                  - uid
                  type: object
                type: array
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              powerNodeCPUState:
                description: Who has which CPUs.
                properties:
                  guaranteedPods:
                    description: The pods whose CPUs are tuned.
                    items:
                      description: A pod whose CPUs are tuned.
                      properties:
                        containers:
                          description: Its containers that request a profile.
                          items:
                            description: A container that has CPUs to itself.
                            properties:
                              exclusiveCpus:
                                description: The CPUs that the kubelet gave it.
                                items:
                                  format: int64
                                  type: integer
                                type: array
                              id:
                                description: Its id in the container runtime.
                                type: string
                              name:
                                description: The container's name.
                                type: string
                              namespace:
                                description: Its pod's namespace.
                                type: string
                              pod:
                                description: Its pod's name.
                                type: string
                              powerProfile:
                                description: The profile of those CPUs.
                                type: string
                              workload:
                                description: The PowerWorkload that lists it.
                                type: string
                            type: object
                          type: array
                        name:
                          description: The pod's name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                        node:
                          description: Its node.
                          type: string
                        uid:
                          description: Its UID.
                          type: string
                      type: object
                    type: array
                  sharedPool:
                    description: The CPUs of the shared pool.
                    items:
                      format: int64
                      type: integer
                    type: array
                type: object
              simulated:
                description: Whether the node's CPU tree is plain files, with no hardware behind it.
                type: boolean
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
  name: cstates.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: CStates
    plural: cstates
    singular: cstates
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
        description: The idle states of the node that it is named after.
        properties:
          spec:
            description: >-
              Idle states to enable (true) or disable (false). Unlisted states stay as they
              were.
            properties:
              exclusivePoolCStates:
                additionalProperties:
                  additionalProperties:
                    type: boolean
                  type: object
                description: For exclusive CPUs, by the name of their profile.
                type: object
              individualCoreCStates:
                additionalProperties:
                  additionalProperties:
                    type: boolean
                  type: object
                description: By CPU number. A CPU's entry replaces its pool's.
                type: object
              sharedPoolCStates:
                additionalProperties:
                  type: boolean
                description: For the shared pool.
                type: object
            type: object
          status:
            description: Whether the node has applied the idle states.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: uncores.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: Uncore
    plural: uncores
    singular: uncore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.sysMin
      name: Min
      type: integer
    - jsonPath: .spec.sysMax
      name: Max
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
        description: The uncore frequencies of the node that it is named after.
        properties:
          spec:
            description: >-
              Uncore frequency ranges. A die's entry beats its package's, which beats the
              system's.
            properties:
              dieSelector:
                description: Ranges for single packages or dies.
                items:
                  description: The range of one package, or of one die in it.
                  properties:
                    die:
                      description: The die's number. Without it, every die of the package.
                      format: int64
                      type: integer
                    max:
                      description: The highest frequency, in kHz.
                      format: int64
                      type: integer
                    min:
                      description: The lowest frequency, in kHz.
                      format: int64
                      type: integer
                    package:
                      description: The package's number.
                      format: int64
                      type: integer
                  required:
                  - max
                  - min
                  - package
                  type: object
                type: array
              sysMax:
                description: The highest frequency of every die, in kHz.
                format: int64
                type: integer
              sysMin:
                description: The lowest frequency of every die, in kHz.
                format: int64
                type: integer
            type: object
          status:
            description: Whether the node has applied the ranges.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: timeofdays.power.intel.com
spec:
  group: power.intel.com
  names:
    kind: TimeOfDay
    plural: timeofdays
    singular: timeofday
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.powerProfile
      name: Profile
      type: string
    - jsonPath: .status.lastSchedule
      name: Since
      type: string
    - jsonPath: .status.nextSchedule
      name: Until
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
        description: The daily schedule of the node that it is named after.
        properties:
          spec:
            description: A daily schedule. The entry in force is the latest whose time has passed.
            properties:
              reservedCPUs:
                description: CPUs to keep out of the shared pool, untouched.
                items:
                  format: int64
                  type: integer
                type: array
              schedule:
                description: The entries, in any order.
                items:
                  description: What holds from one time of day until the next entry's.
                  properties:
                    cState:
                      description: Idle states, in place of the node's CStates.
                      properties:
                        exclusivePoolCStates:
                          additionalProperties:
                            additionalProperties:
                              type: boolean
                            type: object
                          description: For exclusive CPUs, by the name of their profile.
                          type: object
                        individualCoreCStates:
                          additionalProperties:
                            additionalProperties:
                              type: boolean
                            type: object
                          description: By CPU number. A CPU's entry replaces its pool's.
                          type: object
                        sharedPoolCStates:
                          additionalProperties:
                            type: boolean
                          description: For the shared pool.
                          type: object
                      type: object
                    pods:
                      description: Pods whose exclusive CPUs move to another profile.
                      items:
                        description: Moves some pods to another profile.
                        properties:
                          labels:
                            description: Which pods.
                            properties:
                              matchExpressions:
                                description: Further requirements, all of which must hold.
                                items:
                                  description: A requirement on one label.
                                  properties:
                                    key:
                                      description: The label's key.
                                      type: string
                                    operator:
                                      description: In, NotIn, Exists or DoesNotExist.
                                      type: string
                                    values:
                                      description: The values for In and NotIn.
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
                                description: Labels that a pod must have.
                                type: object
                            type: object
                          target:
                            description: The profile that they get.
                            type: string
                        required:
                        - labels
                        - target
                        type: object
                      type: array
                    powerProfile:
                      description: The shared pool's profile.
                      type: string
                    time:
                      description: HH:MM or HH:MM:SS.
                      type: string
                  required:
                  - time
                  type: object
                type: array
              timeZone:
                description: An IANA zone, such as Europe/Dublin. The default is UTC.
                type: string
            required:
            - schedule
            type: object
          status:
            description: Where the node is in its schedule.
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
              lastSchedule:
                description: The time of the entry in force.
                type: string
              nextSchedule:
                description: The time of the next entry.
                type: string
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              powerProfile:
                description: The shared profile that the entry in force sets.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
