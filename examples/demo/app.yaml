# An app of two components, placed by what each needs. The nodes' descriptions say which has the camera.
#   skerry kubectl get mlsapp lookout -o yaml
apiVersion: mlsysops.eu/v1
kind: MLSysOpsNode
metadata:
  name: volos-2
continuum_layer: edge
labels: [control-room]
environment: {node_type: native}
hardware: {}
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsNode
metadata:
  name: volos-3
continuum_layer: far_edge
sensors:
  - camera: {model: imx477, camera_type: rgb, framerate: 30}
    protocol: RTSP
    endpoint: rtsp://192.0.2.7/harbour
environment: {node_type: native}
hardware: {}
---
apiVersion: mlsysops.eu/v1
kind: MLSysOpsApp
metadata:
  name: lookout
cluster_placement:
  cluster_id: [demo]
  location: {country: [el]}
components:
  - metadata: {name: camera}
    node_placement: {continuum_layer: [far_edge]}
    sensors:
      - camera: {camera_type: rgb, minimum_framerate: 20}
        endpoint_variable: CAMERA
    containers:
      - image: localhost/skerry:0.1.0
        command: [/skerry, probe, serve, "Pictures from $(CAMERA)"]
        ports: [{container_port: 8080}]
  - metadata: {name: viewer}
    depends_on: [camera]
    node_placement: {continuum_layer: [edge], labels: [control-room]}
    containers:
      - image: localhost/skerry:0.1.0
        command: [/skerry, probe, serve, "I watch $(SERVICE_ADDR)"]
component_interactions:
  - {component_name1: viewer, type: egress, component_name2: camera}
