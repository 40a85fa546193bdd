# Sets every field of the four kinds that takes effect, so that the app just fits the node a1.
apiVersion: mlsysops.eu/v1
kind: MLSysOpsApp
metadata: {name: app, namespace: default, annotations: {skerry.dev/prometheus: "http://prometheus.invalid"}}
cluster_placement:
  cluster_id: [lab, b]
  instances: 1
  location: {continent: [Europe], country: [el], city: [volos]}
  cloud_provider: private
  accelerators: [fpga]
  node_types: [edge]
single_node:
  - components: [client]
    continuum_layer: [edge]
    scaling: {scaling_mode: auto, instances: 3, scaling_criteria: max_cpu_utilization}
    mobile: true
    labels: [roof]
    node: a1
components:
  - metadata: {name: server, uid: u}
    node_placement:
      continuum_layer: [edge]
      scaling: {scaling_mode: auto, instances: 3, scaling_criteria: max_cpu_utilization}
      mobile: true
      labels: [roof]
      node: a1
    sensors:
      - camera: {model: d455, camera_type: rgb, minimum_framerate: 20, resolution: 1024x768}
        endpoint_variable: CAMERA
        protocol: RTSP
        instances: 1
      - temperature: {model: sdc30, measurement_unit: celsius, <<: &numbers {instances: 1, measurement_min: 0, measurement_max: 9, accuracy: 1, sampling_frequency: 1}}
        accelerometer: {model: 3038-smt, measurement_unit: m/s^2, <<: *numbers}
        barometer: {model: sb-100, measurement_unit: pa, <<: *numbers}
        air_quality: {model: mq-135, measurement_unit: ug/m^3, <<: *numbers}
    qos_metrics:
      - {application_metric_id: delay, target: 20, relation: lower_or_equal}
      - {application_metric_id: rate, target: 30, relation: greater_or_equal}
    external_access: true
    runtime_class_name: crun
    restart_policy: OnFailure
    os: ubuntu
    node_type: native
    container_runtime: containerd
    containers:
      - image: i
        command: [serve]
        image_pull_policy: Never
        platform_requirements:
          cpu: {requests: 250m, limits: "1", architecture: [arm64], frequency: 1.4, performance_indicator: 30}
          memory: {requests: 64Mi, limits: 1Gi}
          disk: "100"
          gpu: {requests: 1, model: k80, memory: 2, performance_indicator: 300}
          fpga: {model: zcu102, memory: 2, performance_indicator: 300}
        ports: [{container_port: 80, host_ip: 192.0.2.1, host_port: 8080, name: web, protocol: TCP}]
        env: [{name: A, value: a}, {name: B, value_from: {field_ref: {field_path: status.hostIP}}}]
  - metadata: {name: client}
    depends_on: [server]
    containers:
      - {image: i, platform_requirements: {cpu: {requests: 250m}, memory: {requests: 64Mi}, gpu: {limits: 1}}}
  - metadata: {name: spare}
    external_component: true
    host_network: true
    containers: [{image: i, ports: [{container_port: 90}]}]
  - metadata: {name: idle}
    containers: [{image: i}]
component_interactions: [{component_name1: client, type: egress, component_name2: server}]
permitted_actions: [change_container_resource_requirements]
global_satisfaction:
  threshold: 0.5
  relation: greater_or_equal
  achievement_weights: [{metric_id: delay, weight: 1}, {metric_id: rate, weight: 1}]
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsNode
metadata: {name: described, namespace: default}
name: a1
labels: [roof]
continuum_layer: edge
cluster_id: lab
datacenter_id: volos
availability: transient
mobile: true
sensors:
  - camera: {instances: 1, model: d455, camera_type: rgb, framerate: 20, supported_resolutions: [1024x768]}
    instances: 1
    protocol: RTSP
    endpoint: rtsp://camera.invalid
  - temperature: {model: sdc30, measurement_unit: celsius, <<: &numbers {instances: 1, measurement_min: 0, measurement_max: 9, accuracy: 1, sampling_frequency: 1}}
    accelerometer: {model: 3038-smt, measurement_unit: m/s^2, <<: *numbers}
    barometer: {model: sb-100, measurement_unit: pa, <<: *numbers}
    air_quality: {model: mq-135, measurement_unit: ug/m^3, <<: *numbers}
environment: {node_type: native, os: ubuntu, container_runtime: [containerd]}
hardware:
  cpu: {architecture: arm64, cores: 4, frequency: [1.4], performance_indicator: 30}
  memory: "4"
  disk: "100"
  gpu: {model: k80, memory: "2", instances: 2, performance_indicator: 300}
  fpga: {model: zcu102, memory: 2, performance_indicator: 300}
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsCluster
metadata: {name: described, namespace: default}
name: a
cluster_id: lab
datacenter_id: volos
nodes: [a1]
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsContinuum
metadata: {name: all, namespace: default}
continuum_id: all
clusters: [lab]
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsDatacenter
metadata: {name: volos}
datacenter_id: volos
cluster_id: none
continuum: cloud
nodes: []
continent: europe
country: el
city: volos
cloud_provider: private
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsDatacenter
metadata: {name: spare}
datacenter_id: spare
cluster_id: none
continuum: cloud
nodes: []
