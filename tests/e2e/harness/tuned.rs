//! A node with the static CPU policy, whose CPUs a test tunes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skerry_local::SYSFS_MOUNT;

use super::{Kubectl, TestHome, eventually};

/// Leaves CPU 0 alone, gives the rest the profile `frugal`, and offers `performance`.
pub const EDGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/power/edge.yaml");

pub struct TunedNode<'a> {
    pub test: &'a TestHome,
    /// As its cluster's admin.
    pub kubectl: Kubectl,
    pub name: &'a str,
}

impl<'a> TunedNode<'a> {
    /// Makes a cluster of the one free host, which is called `name`.
    pub fn alone(test: &'a TestHome, name: &'a str) -> Self {
        let control_plane = json!({"schedulable": true, "kubelet": {"cpuPolicy": "static"}});
        let spec = json!({"kubernetes": {}, "controlPlane": control_plane});
        let metadata = json!({"name": name, "namespace": "skerry-system"});
        test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": metadata, "spec": spec}));
        test.wait_until_ready(&format!("clusters.skerry.dev/{name} -n skerry-system"));
        Self { test, kubectl: test.kubectl_of(name), name }
    }

    /// Applies a file or folder, and waits until all its objects are Ready.
    #[track_caller]
    pub fn apply(&self, path: &str) {
        self.test.run(&["--kubeconfig", &self.kubectl.kubeconfig, "apply", "--wait", "-f", path]);
    }

    /// A power object, as [`TestHome::get`] and [`TestHome::wait_for`] take it.
    pub fn object(&self, name: &str) -> String {
        self.kubectl.object(&format!("{name} -n intel-power"))
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.test.on_host(self.name, &format!("cd {SYSFS_MOUNT}/devices/system/cpu\n{script}"))
    }

    /// Creates a pod that requests `performance` for one CPU, and `memory` of its limit of 64Mi.
    pub fn create_pod(&self, name: &str, memory: &str) {
        let amounts = |memory| json!({"cpu": "1", "memory": memory, "power.intel.com/performance": "1"});
        let container = json!({
            "name": "main",
            "image": skerry_provision::image::SKERRY,
            "args": ["probe", "serve", "hello"],
            "resources": {"requests": amounts(memory), "limits": amounts("64Mi")},
        });
        let node = json!({"kubernetes.io/hostname": self.name});
        let spec = json!({"containers": [container], "nodeSelector": node, "restartPolicy": "Never"});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
        self.kubectl.run(&["create", "-f", &self.test.file(&format!("{name}.json"), pod)]);
    }

    #[track_caller]
    pub fn wait_for_phase(&self, pod: &str, phase: &str) {
        self.kubectl.run(&["wait", &format!("--for=jsonpath={{.status.phase}}={phase}"), "pod", pod, "--timeout=4m"]);
    }

    /// The one CPU of a running pod, from the kubelet's own checkpoint, which the agent does not read.
    #[track_caller]
    pub fn cpu_of(&self, pod: &str) -> u32 {
        let uid = self.kubectl.run(&["get", "pod", pod, "-o", "jsonpath={.metadata.uid}"]);
        let state: Value = serde_json::from_str(&self.shell("cat /var/lib/kubelet/cpu_manager_state")).unwrap();
        let containers = state["entries"][uid].as_object().unwrap_or_else(|| panic!("{pod} is not in {state}"));
        containers.values().next().unwrap().as_str().unwrap().parse().unwrap()
    }

    /// Each CPU's range in kHz, its preference, and whether its deepest idle state is disabled.
    pub fn settings(&self) -> BTreeMap<u32, String> {
        let files = "cpufreq/scaling_min_freq cpufreq/scaling_max_freq cpufreq/energy_perf* cpuidle/state3/disable";
        let lines = self.shell(&format!("for cpu in cpu[0-9]*; do echo ${{cpu#cpu}} $(cd $cpu; cat {files}); done"));
        let parse = |(cpu, values): (&str, &str)| (cpu.parse().unwrap(), values.to_owned());
        lines.lines().filter_map(|line| line.split_once(' ')).map(parse).collect()
    }

    /// Waits until every CPU has the settings that `expected` gives for its number.
    #[track_caller]
    pub fn wait_for_settings<'s>(&self, expected: impl Fn(u32) -> &'s str) {
        eventually(&format!("the CPUs of {} are as expected", self.name), || {
            let settings = self.settings();
            assert!(settings.len() > 1, "the power tests need two CPUs");
            if settings.iter().all(|(&cpu, values)| values == expected(cpu)) { Ok(()) } else { Err(settings) }
        });
    }
}
