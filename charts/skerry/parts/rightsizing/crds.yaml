apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: alamedaservices.federatorai.containers.ai
spec:
  group: federatorai.containers.ai
  names:
    kind: AlamedaService
    plural: alamedaservices
    singular: alamedaservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.enableExecution
      name: Execution
      type: boolean
    - jsonPath: .spec.version
      name: Version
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
        description: Installs right-sizing in a cluster.
        properties:
          spec:
            description: >-
              What to install. Where several blocks configure the optimizer, the first that
              sets a value wins.
            properties:
              alameda-dispatcher:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaAi:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaDatahub:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaExecutor:
                description: Configures the executor.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaInfluxdb:
                description: Its data storage is the volume that holds usage history.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaNotifier:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              alamedaRabbitMQ:
                description: Has no counterpart in Skerry.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for every component.
                type: object
              enableExecution:
                description: Runs the executor, which alone may resize and scale workloads.
                type: boolean
              enablePreloader:
                description: Runs the preloader, which back-fills history.
                type: boolean
              env:
                description: Environment variables for every component.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      properties:
                        configMapKeyRef:
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                          type: object
                        fieldRef:
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                          type: object
                        resourceFieldRef:
                          properties:
                            containerName:
                              type: string
                            divisor:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            resource:
                              type: string
                          required:
                          - resource
                          type: object
                        secretKeyRef:
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              fedemeter:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              fedemeterInfluxdb:
                description: Has no counterpart in Skerry.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiAgent:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiAgentPreloader:
                description: Configures the preloader.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiAlertDetector:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiAlertManager:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiBackend:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiDataAdapter:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiFrontend:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiPostgreSQL:
                description: Has no counterpart in Skerry.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiRecommendDispatcher:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiRecommendWorker:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              federatoraiRest:
                description: Configures the optimizer.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  bootstrap:
                    description: An init container.
                    properties:
                      image:
                        description: Its image.
                        type: string
                      imagepullpolicy:
                        description: Always, IfNotPresent (the default) or Never.
                        type: string
                    type: object
                  env:
                    description: Environment variables.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  pattern: >-
                                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: The image to run.
                    type: string
                  imagepullpolicy:
                    description: Always, IfNotPresent (the default) or Never.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels.
                    type: object
                  replicas:
                    description: 0 stops the component.
                    format: int32
                    minimum: 0.0
                    type: integer
                  resources:
                    description: Requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: The most that it may use.
                        type: object
                      requests:
                        additionalProperties:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: What it is sure to get.
                        type: object
                    type: object
                  storages:
                    description: Volumes.
                    items:
                      description: A volume.
                      properties:
                        accessModes:
                          description: The claim's access modes.
                          items:
                            type: string
                          type: array
                        class:
                          description: The claim's storage class.
                          type: string
                        size:
                          description: The claim's size.
                          type: string
                        type:
                          description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                          enum:
                          - pvc
                          - ephemeral
                          type: string
                        usage:
                          description: What it holds.
                          enum:
                          - log
                          - data
                          type: string
                      required:
                      - type
                      - usage
                      type: object
                    type: array
                type: object
              imageLocation:
                description: The repository that holds the image. Without it, the operator's own image runs.
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels for every component.
                type: object
              resources:
                description: Requests and limits for every component.
                properties:
                  limits:
                    additionalProperties:
                      pattern: >-
                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: The most that it may use.
                    type: object
                  requests:
                    additionalProperties:
                      pattern: >-
                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: What it is sure to get.
                    type: object
                type: object
              selfDriving:
                description: Right-sizes the optimizer's own pods.
                type: boolean
              serviceExposures:
                description: Services to expose outside the cluster.
                items:
                  description: A copy of a Service that is reachable from outside the cluster.
                  properties:
                    name:
                      description: The Service's name.
                      type: string
                    nodePort:
                      description: The ports to open on each node.
                      properties:
                        ports:
                          description: One entry for each of the Service's ports to expose.
                          items:
                            description: A Service's port and its port on the nodes.
                            properties:
                              nodePort:
                                description: The port on the nodes.
                                format: int32
                                maximum: 65535.0
                                minimum: 0.0
                                type: integer
                              port:
                                description: The Service's port.
                                format: int32
                                maximum: 65535.0
                                minimum: 0.0
                                type: integer
                            required:
                            - nodePort
                            - port
                            type: object
                          type: array
                      required:
                      - ports
                      type: object
                    type:
                      description: How it is exposed.
                      enum:
                      - NodePort
                      type: string
                  required:
                  - name
                  - type
                  type: object
                type: array
              storages:
                description: Volumes for every component.
                items:
                  description: A volume.
                  properties:
                    accessModes:
                      description: The claim's access modes.
                      items:
                        type: string
                      type: array
                    class:
                      description: The claim's storage class.
                      type: string
                    size:
                      description: The claim's size.
                      type: string
                    type:
                      description: pvc is a claim that outlives the service; ephemeral is an emptyDir.
                      enum:
                      - pvc
                      - ephemeral
                      type: string
                    usage:
                      description: What it holds.
                      enum:
                      - log
                      - data
                      type: string
                  required:
                  - type
                  - usage
                  type: object
                type: array
              version:
                description: The tag of the image to run.
                type: string
            required:
            - version
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The state of the installation.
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
              image:
                description: The image that the optimizer runs.
                type: string
              installationStatus:
                description: Set once every component is ready at the requested version.
                properties:
                  readyTime:
                    description: When it became ready.
                    format: date-time
                    type: string
                  version:
                    description: The version.
                    type: string
                type: object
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
  name: alamedascalers.autoscaling.containers.ai
spec:
  group: autoscaling.containers.ai
  names:
    kind: AlamedaScaler
    plural: alamedascalers
    singular: alamedascaler
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.workloads
      name: Workloads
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
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Says which workloads may be resized or scaled.
        properties:
          spec:
            description: The workloads, and what to do with each.
            properties:
              clusterName:
                description: "Has no effect, and may be empty: a scaler acts on the cluster that holds it."
                type: string
              controllers:
                description: One entry for each workload or selection of workloads.
                items:
                  description: A workload or a selection of them, and what to do with it.
                  properties:
                    bounds:
                      description: The range of each container's requests.
                      properties:
                        max:
                          description: No request is set above this, and no limit raised above it.
                          properties:
                            cpu:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            memory:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                        min:
                          description: No request is set below this.
                          properties:
                            cpu:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            memory:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                      type: object
                    enableExecution:
                      description: Lets the executor act, if the AlamedaService enables execution too.
                      type: boolean
                    generic:
                      description: One workload, by name.
                      properties:
                        hpaParameters:
                          description: "Needed for scaling: hpa."
                          properties:
                            maxReplicas:
                              description: The most replicas.
                              format: int32
                              minimum: 1.0
                              type: integer
                            minReplicas:
                              description: The fewest replicas. The default is 1.
                              format: int32
                              minimum: 1.0
                              type: integer
                            targetUtilization:
                              description: >-
                                The percentage of its CPU request, or with kafka and nginx of its capacity,
                                that each replica should use. The default is 70, and with kafka 100.
                              format: int32
                              maximum: 100.0
                              minimum: 1.0
                              type: integer
                          required:
                          - maxReplicas
                          type: object
                        target:
                          description: The workload.
                          properties:
                            kind:
                              description: DeploymentConfig is not supported.
                              enum:
                              - Deployment
                              - StatefulSet
                              - DaemonSet
                              - DeploymentConfig
                              type: string
                            name:
                              description: The workload's name.
                              type: string
                            namespace:
                              description: The scaler's own namespace, unless the scaler is in the service's.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - target
                      type: object
                    kafka:
                      description: "For type: kafka."
                      properties:
                        consumerGroup:
                          description: The workload, and what it consumes.
                          properties:
                            groupId:
                              description: Its consumer group. Needed if the topic has more than one.
                              type: string
                            kind:
                              description: Deployment or StatefulSet.
                              enum:
                              - Deployment
                              - StatefulSet
                              - DaemonSet
                              - DeploymentConfig
                              type: string
                            name:
                              description: The workload's name.
                              type: string
                            namespace:
                              description: The scaler's own namespace, unless the scaler is in the service's.
                              type: string
                            topic:
                              description: The topic that it consumes.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          - topic
                          type: object
                        exporterNamespace:
                          description: >-
                            Where kafka_exporter runs. Series that were scraped from another namespace are
                            left out.
                          type: string
                        hpaParameters:
                          description: "Needed for scaling: hpa."
                          properties:
                            maxReplicas:
                              description: The most replicas.
                              format: int32
                              minimum: 1.0
                              type: integer
                            minReplicas:
                              description: The fewest replicas. The default is 1.
                              format: int32
                              minimum: 1.0
                              type: integer
                            targetUtilization:
                              description: >-
                                The percentage of its CPU request, or with kafka and nginx of its capacity,
                                that each replica should use. The default is 70, and with kafka 100.
                              format: int32
                              maximum: 100.0
                              minimum: 1.0
                              type: integer
                          required:
                          - maxReplicas
                          type: object
                        targetLagSeconds:
                          description: >-
                            The lag to stay under, as the seconds that it takes to consume. The default is
                            60.
                          format: int32
                          minimum: 15.0
                          type: integer
                      required:
                      - consumerGroup
                      - exporterNamespace
                      type: object
                    namespaces:
                      description: >-
                        Where the selector looks, if not in the scaler's namespace. Others need a
                        scaler in the service's namespace.
                      items:
                        type: string
                      type: array
                    nginx:
                      description: "For type: nginx."
                      properties:
                        exporterNamespace:
                          description: Where the ingress-nginx controller runs.
                          type: string
                        hpaParameters:
                          description: The bounds, and the response time to stay under.
                          properties:
                            maxReplicas:
                              description: The most replicas.
                              format: int32
                              minimum: 1.0
                              type: integer
                            minReplicas:
                              description: The fewest replicas. The default is 1.
                              format: int32
                              minimum: 1.0
                              type: integer
                            replicaMarginPercentage:
                              description: How many more replicas to run than the load needs, in percent. The default is 0.
                              format: int32
                              minimum: 0.0
                              type: integer
                            targetResponseTime:
                              description: The mean response time to stay under, in milliseconds.
                              format: int32
                              minimum: 1.0
                              type: integer
                            targetUtilization:
                              description: >-
                                The percentage of its CPU request, or with kafka and nginx of its capacity,
                                that each replica should use. The default is 70, and with kafka 100.
                              format: int32
                              maximum: 100.0
                              minimum: 1.0
                              type: integer
                          required:
                          - maxReplicas
                          - targetResponseTime
                          type: object
                        serviceName:
                          description: The Service, in the workload's namespace, that Ingresses send its requests to.
                          type: string
                        target:
                          description: The workload.
                          properties:
                            kind:
                              description: DeploymentConfig is not supported.
                              enum:
                              - Deployment
                              - StatefulSet
                              - DaemonSet
                              - DeploymentConfig
                              type: string
                            name:
                              description: The workload's name.
                              type: string
                            namespace:
                              description: The scaler's own namespace, unless the scaler is in the service's.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - exporterNamespace
                      - hpaParameters
                      - serviceName
                      - target
                      type: object
                    policy:
                      description: >-
                        cautious reserves more than balanced, and runs short less often. The default is
                        the service's.
                      enum:
                      - balanced
                      - cautious
                      type: string
                    scaling:
                      description: vpa resizes pods, hpa sets the number of replicas, and predictOnly only advises.
                      enum:
                      - hpa
                      - predictOnly
                      - vpa
                      type: string
                    selector:
                      description: "In place of generic: the Deployments, StatefulSets and DaemonSets with these labels. Empty selects all."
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
                    type:
                      description: >-
                        generic goes by CPU and memory use, kafka by a topic's messages, and nginx by a
                        Service's requests.
                      enum:
                      - generic
                      - kafka
                      - nginx
                      type: string
                  required:
                  - scaling
                  - type
                  type: object
                type: array
            required:
            - clusterName
            type: object
          status:
            description: What the scaler reaches.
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
              workloads:
                description: How many workloads it governs.
                format: int64
                maximum: 4294967295.0
                minimum: 0.0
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
  name: alamedarecommendations.autoscaling.containers.ai
spec:
  group: autoscaling.containers.ai
  names:
    kind: AlamedaRecommendation
    plural: alamedarecommendations
    singular: alamedarecommendation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.containers[0].resources.requests.cpu
      name: CPU
      type: string
    - jsonPath: .spec.containers[0].resources.requests.memory
      name: Memory
      type: string
    - jsonPath: .status.confidence
      name: Confidence
      type: string
    - jsonPath: .status.execution.state
      name: Execution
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
        description: The sizes recommended for one workload.
        properties:
          spec:
            description: What the workload's pods should have. The optimizer writes it.
            properties:
              containers:
                description: "The containers that have a size: the next hour's where pods are resized, and otherwise the steady one."
                items:
                  properties:
                    name:
                      description: The container's name.
                      type: string
                    resources:
                      description: Its requests, and the limits that go with them.
                      properties:
                        limits:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: The most that it may use.
                          type: object
                        requests:
                          additionalProperties:
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: What it is sure to get.
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
            required:
            - containers
            type: object
          status:
            description: Why, how sure, and what came of it.
            properties:
              alerts:
                description: The alerts that are firing.
                items:
                  properties:
                    container:
                      type: string
                    kind:
                      enum:
                      - MemoryNearLimit
                      - CpuThrottled
                      - UsageOutsideForecast
                      type: string
                    message:
                      type: string
                    since:
                      description: When it began to fire.
                      format: date-time
                      type: string
                  required:
                  - container
                  - kind
                  - message
                  - since
                  type: object
                type: array
              conditions:
                description: Ready, and while it is not, Reconciling.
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
              confidence:
                description: low with under three days of history, medium with under a week, and then high.
                enum:
                - low
                - medium
                - high
                type: string
              containers:
                description: The reasons and forecasts of each container.
                items:
                  properties:
                    cpuForecast:
                      description: The busiest replica's mean use in an hour, in cores.
                      properties:
                        day:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                        hour:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                        week:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                      required:
                      - day
                      - hour
                      - week
                      type: object
                    hours:
                      description: How many of the last 336 hours have samples.
                      format: int64
                      maximum: 4294967295.0
                      minimum: 0.0
                      type: integer
                    lastKill:
                      description: The last time that a replica was killed for want of memory.
                      properties:
                        limitBytes:
                          description: The highest limit that has proved too low in the week up to then.
                          format: int64
                          minimum: 0.0
                          type: integer
                        time:
                          description: When it was killed.
                          format: date-time
                          type: string
                      required:
                      - limitBytes
                      - time
                      type: object
                    memoryForecast:
                      description: The busiest replica's peak use in an hour, in bytes.
                      properties:
                        day:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                        hour:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                        week:
                          description: An expected value, and the range that should hold nine hours in ten.
                          properties:
                            expected:
                              format: double
                              type: number
                            high:
                              format: double
                              type: number
                            low:
                              format: double
                              type: number
                          required:
                          - expected
                          - high
                          - low
                          type: object
                      required:
                      - day
                      - hour
                      - week
                      type: object
                    name:
                      description: The container's name.
                      type: string
                    nextHour:
                      description: The requests for this hour alone, which only resizing in place can follow.
                      properties:
                        cpu:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                    preloadedFrom:
                      description: Where the history that was not measured here came from.
                      type: string
                    reason:
                      description: What its size stands on, or why it has none.
                      type: string
                    requests:
                      description: The largest requests that its replicas have, or without any, its template's.
                      properties:
                        cpu:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                    safeLimits:
                      description: >-
                        Limits that would go with the steady requests, and that nothing in the history
                        came near.
                      properties:
                        cpu:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                    startup:
                      description: >-
                        The most that a replica has used to start, where that is more than it goes on
                        to use.
                      properties:
                        time:
                          description: When it started.
                          format: date-time
                          type: string
                        usage:
                          description: The peak of its first half hour.
                          properties:
                            cpu:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            memory:
                              pattern: >-
                                ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - time
                      - usage
                      type: object
                    steady:
                      description: The requests for a template that is set and then left.
                      properties:
                        cpu:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                    template:
                      description: The requests that its template has.
                      properties:
                        cpu:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          pattern: >-
                            ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      type: object
                  required:
                  - hours
                  - name
                  - reason
                  type: object
                type: array
              currency:
                description: >-
                  The unit of that cost. Absent if the AlamedaService sets prices and names no
                  currency.
                type: string
              execution:
                description: What the executor did, or why it could not.
                properties:
                  message:
                    description: What was done, or what is in the way.
                    type: string
                  state:
                    description: Applied; Waiting, for something that will pass; or Blocked, until someone acts.
                    enum:
                    - Applied
                    - Waiting
                    - Blocked
                    type: string
                  templatePatch:
                    description: "For `kubectl patch`: sets the sizes in the workload's template, where its pods cannot be resized."
                    type: string
                required:
                - message
                - state
                type: object
              mode:
                description: "Advise, Resize or Scale: what the sizes were worked out for."
                enum:
                - Advise
                - Resize
                - Scale
                type: string
              monthlyCost:
                description: Of the containers that have a size, over all replicas.
                properties:
                  present:
                    description: With the requests that the pods have.
                    format: double
                    type: number
                  recommended:
                    description: >-
                      With those of the spec. Where pods are resized, that is this hour's rate, and
                      no forecast for the month.
                    format: double
                    type: number
                  steady:
                    description: With the steady requests.
                    format: double
                    type: number
                  template:
                    description: With the requests that the template has.
                    format: double
                    type: number
                required:
                - present
                - recommended
                type: object
              observedGeneration:
                description: The generation that the status describes.
                format: int64
                type: integer
              replicas:
                description: "For a scaler with scaling: hpa."
                properties:
                  capped:
                    description: The day's peak would need more than maxReplicas.
                    type: boolean
                  dayPeak:
                    description: The most that the next day needs.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  now:
                    description: >-
                      Enough for this hour and the next or, where they follow traffic, for the next
                      ten minutes.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                required:
                - capped
                - dayPeak
                - now
                type: object
              scaler:
                description: The AlamedaScaler that governs the workload, as namespace/name.
                type: string
              stale:
                description: Usage is not being measured. Nothing shrinks until it is again.
                type: boolean
              templatePatch:
                description: "For `kubectl patch`: gives the workload's template the steady sizes. For a Rollout it is a JSON patch."
                type: string
              traffic:
                description: For a scaler of type kafka or nginx.
                properties:
                  partitions:
                    description: The topic's partitions. There are never more replicas.
                    format: int64
                    maximum: 4294967295.0
                    minimum: 0.0
                    type: integer
                  replicaCapacity:
                    description: >-
                      The messages or requests that one replica serves in a second. Unset until it
                      has been seen saturated.
                    format: double
                    type: number
                type: object
              validUntil:
                description: >-
                  After this the recommendation counts as stale, because the optimizer would have
                  renewed it.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
