//! The Helm chart, with real Helm.

use serde_json::Value;
use skerry_local::SYSFS_MOUNT;

use super::{a_cpu_follows_its_pod, delete_all_objects, edge};
use crate::harness::{CHART, EDGE, TestHome, TunedNode, eventually};

/// Leaves a cluster that Skerry built with none of Skerry's power parts, like any other cluster.
fn remove_built_in_parts(node: &TunedNode) {
    node.shell(
        "mkdir /etc/systemd/system/skerry-agent.service.d
        printf '[Service]\\nEnvironment=SKERRY_POWER=false\\n' >/etc/systemd/system/skerry-agent.service.d/off.conf
        systemctl daemon-reload; systemctl restart skerry-agent",
    );
    let crds = node.test.file("crds.yaml", node.test.run(&["crds", "--controller", "power"]));
    node.kubectl.run(&["delete", "-f", &crds]);
    node.kubectl.run(&["delete", "namespace", "skerry-system", "intel-power"]);
}

/// It makes its socket anew, and admits its pods again. Not in the shared fleet, whose other tests it would upset.
fn a_restart_of_the_kubelet_changes_nothing(node: &TunedNode) {
    node.create_pod("before", "64Mi");
    node.wait_for_phase("before", "Running");
    let tuned = edge(Some(node.cpu_of("before")));
    node.wait_for_settings(&tuned);

    node.shell("systemctl restart skerry-kubelet");
    eventually("the kubelet has the pod again", || {
        node.kubectl.try_run(&["exec", "before", "--", "/skerry", "--version"])
    });
    node.wait_for_settings(&tuned);
    node.kubectl.run(&["delete", "pod", "before"]);
    node.wait_for_settings(edge(None));

    node.create_pod("after", "64Mi");
    node.wait_for_phase("after", "Running");
    node.wait_for_settings(edge(Some(node.cpu_of("after"))));
    node.kubectl.run(&["delete", "pod", "after"]);
}

#[test]
#[ignore = "builds a cluster of its own"]
fn installed_by_helm_the_agent_and_operator_do_the_same() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["solo"]);
    let node = TunedNode::alone(&test, "solo");
    remove_built_in_parts(&node);

    let set_agent = |up: bool| {
        let values = format!("--set=rightsizing.enabled=false,agent.sysfsRoot={SYSFS_MOUNT},agent.enabled={up}");
        let upgrade = ["upgrade", "--install", "--create-namespace", "--wait", "skerry", CHART];
        test.helm(&[&upgrade[..], &["--kubeconfig", &node.kubectl.kubeconfig, &values]].concat());
        if !up {
            let agents = "app.kubernetes.io/component=agent";
            node.kubectl.run(&["wait", "--for=delete", "pod", "-n", "tools", "-l", agents]);
        }
    };
    set_agent(true);
    a_cpu_follows_its_pod(&node, set_agent);
    a_restart_of_the_kubelet_changes_nothing(&node);

    for (account, request) in
        [("agent", "get secrets"), ("agent", "patch nodes"), ("operator", "list pods"), ("operator", "create crds")]
    {
        let is_allowed = node.kubectl.may(&format!("tools:skerry-{account}"), &format!("-A {request}"));
        assert!(!is_allowed, "the {account} can {request}");
    }

    delete_all_objects(&node);
    node.apply(EDGE);
    test.helm(&["uninstall", "--wait", "skerry", "--kubeconfig", &node.kubectl.kubeconfig]);
    assert_eq!(test.get(&node.object("powerworkload/shared"))["metadata"]["deletionTimestamp"], Value::Null);
}

#[test]
fn each_switch_takes_out_its_own_part() {
    let test = TestHome::new();
    let installed = |values: &str| {
        let manifests = test.helm(&["template", "skerry", CHART, "--set", values]);
        let kinds = ["CustomResourceDefinition", "Namespace", "Deployment", "DaemonSet", "ValidatingAdmissionPolicy"];
        let count = |kind| manifests.lines().filter(|line| line.strip_prefix("kind: ") == Some(kind)).count();
        (kinds.map(count), count("ClusterRoleBinding"))
    };
    let (all, bindings) = installed("power.enabled=true");
    let removed = |values| {
        let (left, bindings_left) = installed(values);
        (std::array::from_fn(|kind| all[kind] - left[kind]), bindings - bindings_left)
    };
    assert_eq!(removed("agent.enabled=false"), ([0, 0, 0, 1, 1], 1));
    assert_eq!(removed("agent.confine=false"), ([0, 0, 0, 0, 1], 0));
    assert_eq!(removed("power.createNamespace=false"), ([0, 1, 0, 0, 0], 0));
    assert_eq!(removed("crds.install=false"), ([all[0], 0, 0, 0, 0], 0));
    assert_eq!(removed("operator.enabled=false").0, [0, 0, 1, 0, 0]);
    assert!(matches!(removed("power.enabled=false"), ([7, 1, _, 1, 1], 2)));
}
