apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mlsysopsdatacenters.mlsysops.eu
spec:
  group: mlsysops.eu
  names:
    categories:
    - skerry
    kind: MLSysOpsDatacenter
    plural: mlsysopsdatacenters
    shortNames:
    - mlsdatacenter
    singular: mlsysopsdatacenter
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .datacenter_id
      name: Site
      type: string
    - jsonPath: .continuum
      name: Layer
      type: string
    - jsonPath: .status.found
      name: Members
      type: integer
    - jsonPath: .status.free
      name: Free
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
        description: "A site: the machines that form it, and where it is."
        properties:
          city:
            description: The city; render and rende are the same. For others, use locality.
            enum:
            - volos
            - athens
            - render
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
          cloud_provider:
            description: Who runs the machines.
            enum:
            - private
            - aws
            - microsoft_azure
            - gcp
            type: string
          cluster_id:
            description: >-
              The cluster that the site belongs to. A Cluster of that name prefers this
              site's hosts.
            type: string
          continent:
            description: The continent.
            enum:
            - europe
            - asia
            - africa
            - australia
            - north_america
            - south_america
            - antarctica
            type: string
          continuum:
            description: The layer of the cloud-to-edge continuum.
            enum:
            - cloud
            - edge_infrastructure
            - edge
            - far_edge
            type: string
          country:
            description: The country; Greece is el. For others, use region.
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
          datacenter_id:
            description: >-
              The site's name, by which a WorkloadCluster's zone and a slice's
              deploymentdomain select it.
            type: string
          locality:
            description: Any town, as free text, where city is not set. Added by Skerry.
            type: string
          location:
            description: "[longitude, latitude], which an altitude may follow."
            items:
              format: double
              type: number
            type: array
          nodes:
            description: >-
              The members, by the names of their Hosts, or of Nodes of the cluster that the
              operator runs in.
            items:
              type: string
            type: array
          region:
            description: >-
              Any region, as free text. It becomes the members'
              topology.kubernetes.io/region. Added by Skerry.
            type: string
          status:
            properties:
              claimed:
                description: Hosts that a cluster holds.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              clusters:
                description: The clusters that run here, as namespace/name.
                items:
                  type: string
                type: array
              conditions:
                description: Ready means that every member is known and carries the site's labels.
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
              cpus:
                description: The members' CPUs together.
                format: int64
                minimum: 0.0
                type: integer
              found:
                description: Members that are known.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              free:
                description: Hosts that no cluster holds.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
              memoryBytes:
                description: The members' memory together.
                format: int64
                minimum: 0.0
                type: integer
              missing:
                description: Members that are not.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              reachable:
                description: Members that answer.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
                type: integer
            type: object
        required:
        - cluster_id
        - continuum
        - datacenter_id
        - nodes
        type: object
    served: true
    storage: true
    subresources:
      status: {}
