//! `skerry recommend --live`, against a real API server.

use std::fmt::Write;
use std::process::Command;

use serde_json::{Value, json};
use skerry_rightsize::example::Shape;

use crate::harness::{TestHome, output};

const WORKLOADS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
      containers: [{name: app, image: app, resources: {requests: {cpu: 1500m}, limits: {memory: 256Mi}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics:
    - type: ContainerResource
      containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: '@yearly'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: dump, image: dump}]}}}}
";

#[test]
fn present_requests_come_from_the_cluster_and_it_accepts_the_patches() {
    let test = TestHome::new();
    let mut trace = String::from("workload,timestamp,cpu,memory\n");
    for name in ["default/backup", "default/web/app", "default/web/injected", "default/web/proxy", "not a name/web"] {
        for sample in Shape::Flat.samples(0.2, 400.0, 1).take(288) {
            writeln!(trace, "{name},{},{},{}", sample.time, sample.cpu, sample.memory).unwrap();
        }
    }
    let (manifest, csv) = (test.file("workloads.yaml", WORKLOADS), test.file("trace.csv", trace));
    test.run(&["up"]);
    test.kubectl(&["apply", "-f", &manifest]);
    let recommend = |format| test.run(&["recommend", "--csv", &csv, "--live", "-o", format]);
    let containers = || serde_json::from_str::<Value>(&recommend("json")).unwrap()["containers"].take();

    let before = containers();
    assert_eq!(before[1]["present"]["requests"], json!({"cpu": 1.5, "memory": 256 << 20}));
    assert_eq!(before[1]["present"]["replicas"], 3);

    let mut shell = Command::new("/bin/sh");
    shell.env("PATH", TestHome::program("kubectl").parent().unwrap()).env("HOME", test.scratch(""));
    output(shell.env("KUBECONFIG", test.plane().kubeconfig_path()).args(["-ec", &recommend("patches")])).unwrap();

    let after = containers();
    let [backup, app, injected, proxy] = [0, 1, 2, 3].map(|index| &after[index]);
    assert_eq!(backup["present"]["requests"], backup["recommended"]);
    assert_eq!(proxy["present"]["requests"], proxy["recommended"]);
    // The HPA scales on this container's CPU, which therefore stays.
    assert_eq!(app["present"]["requests"], json!({"cpu": 1.5, "memory": app["recommended"]["memory"]}));
    assert_eq!(injected["present"]["requests"]["cpu"], Value::Null);
}
