//! The whole operator, installed by Helm in a cluster that then builds another.

use serde_json::{Value, json};

use crate::harness::serve;
use crate::harness::{CHART, Kubectl, TestHome, TunedNode, eventually};
use crate::sites::site;
use crate::workload_cluster::compact;

/// A built cluster has the other parts and skerry-system already.
const CLUSTERS_ONLY: &str =
    "clusters.enabled=true,clusters.createNamespace=false,power.enabled=false,rightsizing.enabled=false";
const OPERATOR: &str = "tools:skerry-operator";
const SLICE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/slicerequest.yaml");

/// The cluster that the chart is installed in.
struct Management<'a> {
    test: &'a TestHome,
    kubectl: Kubectl,
}

impl Management<'_> {
    fn create(&self, object: Value) {
        self.kubectl.run(&["create", "-f", &self.test.file("object.json", object)]);
    }

    /// Registers a host of the sandbox, with the key that it lets in.
    fn register(&self, host: &str) {
        let (key, spec) = (self.test.home.ssh_private_key().unwrap(), self.test.get(&format!("host/{host}")));
        let metadata = json!({"name": "skerry-ssh", "namespace": "skerry-system"});
        let data = json!({"ssh-privatekey": key});
        self.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
        let metadata = json!({"name": host});
        self.create(json!({"apiVersion": "skerry.dev/v1", "kind": "Host", "metadata": metadata, "spec": spec["spec"]}));
        self.test.wait_until_ready(&self.kubectl.object(&format!("host/{host}")));
    }

    /// The pod that holds the lease, once that is not `former`.
    fn leader_after(&self, former: &str) -> String {
        eventually("a pod leads", || {
            let holder = "--output=jsonpath={.spec.holderIdentity}";
            let pod = self.kubectl.try_run(&["get", "lease/skerry-clusters", "-n", "kube-system", holder])?;
            if pod.is_empty() || pod == former { Err(pod) } else { Ok(pod) }
        })
    }

    /// Waits until the pod has found a Cluster ready, and checks that it has not been refused anything so far.
    fn wait_until_settled(&self, pod: &str) {
        let path = format!("/api/v1/namespaces/tools/pods/{pod}:8080/proxy/metrics");
        eventually("the leader has found the cluster ready", || {
            let metrics = self.kubectl.try_run(&["get", "--raw", &path])?;
            metrics.find(r#"skerry_passes_total{kind="Cluster",result="ready"}"#).ok_or(metrics)
        });
        self.check_log(pod);
    }

    fn check_log(&self, pod: &str) {
        let log = self.kubectl.run(&["logs", "-n", "tools", pod]);
        assert!(log.contains("leading") && !log.contains(&format!("serviceaccount:{OPERATOR}")), "{log}");
    }
}

/// The pods download their binaries from this machine's cache, which is laid out as a mirror. They reach it, and the
/// other host, under their node's address.
#[test]
#[ignore = "builds a cluster, and another from inside it"]
fn installed_by_helm_two_replicas_build_a_cluster_under_their_own_rights() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["hub"]);
    let hub = Management { test: &test, kubectl: TunedNode::alone(&test, "hub").kubectl };
    test.add_hosts(&["leaf"]);

    let mirror = serve(test.on_subnet("hub", 1), test.home.cache().join("packages"));
    let values =
        format!("--set={CLUSTERS_ONLY},operator.replicas=2,clusters.mirror={mirror},clusters.sources=packaged");
    // The mirror has no HTTPS, so it is not believed on Debian's hashes.
    let listed = std::fs::read_to_string(test.home.cache().join("packages/pins.txt")).unwrap();
    let pins =
        Vec::from_iter(listed.lines().filter(|line| line.starts_with('#') || line.contains("debian/"))).join("\n");
    let pins = format!("--set-file=clusters.pins={}", test.file("pins.txt", pins));
    let helm = |arguments: &[&str]| test.helm(&[arguments, &["--kubeconfig", &hub.kubectl.kubeconfig]].concat());
    helm(&["install", "skerry", CHART, "--create-namespace", "--wait", "--timeout=10m", &values, &pins]);
    assert_eq!(test.get(&hub.kubectl.object("deployment/skerry-operator -n tools"))["status"]["readyReplicas"], 2);
    assert!(hub.kubectl.may(OPERATOR, "update leases/skerry-clusters -n kube-system"));
    for request in ["create pods", "patch crds", "create clusterrolebindings", "create leases -n kube-system"] {
        assert!(!hub.kubectl.may(OPERATOR, request), "the operator can {request}");
    }

    let edge = hub.kubectl.object("workloadcluster/edge");
    hub.register("leaf");
    hub.create(compact("edge"));
    test.wait_for_message(&edge, "Ready", "1 node");
    let built =
        test.file("edge.kubeconfig", test.run(&["--kubeconfig", &hub.kubectl.kubeconfig, "kubeconfig", "edge"]));
    assert_eq!(test.kubectl(&["--kubeconfig", &built, "get", "nodes", "-o", "name"]), "node/leaf");

    // With no host to spare the slice only waits, which is enough to try the rights for it.
    hub.kubectl.run(&["create", "-f", SLICE]);
    eventually("the slice has a Cluster and a status", || {
        let ready = test.get(&hub.kubectl.object("slicerequest/afternoon"))["status"]["conditions"][0].clone();
        let clusters = hub.kubectl.run(&["get", "clusters.skerry.dev", "-o", "name"]);
        if ready.is_null() || clusters.is_empty() { Err(ready) } else { Ok(()) }
    });
    hub.kubectl.run(&["delete", "-f", SLICE, "--timeout=10m"]);
    hub.create(site("lab", &["leaf"], json!({})));
    test.wait_until_ready(&hub.kubectl.object("mlsdatacenter/lab"));

    let cluster = hub.kubectl.object("clusters.skerry.dev/edge -n skerry-system");
    let snapshots = || test.get(&cluster)["status"]["snapshots"].take();
    let (first, taken) = (hub.leader_after(""), snapshots());
    assert_eq!(taken.as_array().map(Vec::len), Some(1), "{taken}");
    hub.wait_until_settled(&first);
    hub.kubectl.run(&["delete", "pod", "-n", "tools", &first]);
    let second = hub.leader_after(&first);
    hub.wait_until_settled(&second);
    assert_eq!(snapshots(), taken);

    hub.kubectl.run(&["delete", "workloadcluster/edge", "--timeout=10m"]);
    eventually("its host is free", || {
        let claim = test.get(&hub.kubectl.object("host/leaf"))["spec"]["claimRef"].take();
        if claim.is_null() { Ok(()) } else { Err(claim) }
    });
    hub.check_log(&second);

    helm(&["uninstall", "--wait", "skerry"]);
    for kept in ["crd/hosts.skerry.dev", "host/leaf", "pvc/skerry-operator -n tools"] {
        assert_eq!(test.get(&hub.kubectl.object(kept))["metadata"]["deletionTimestamp"], Value::Null, "{kept}");
    }
}

#[test]
fn each_part_brings_its_own_crds_and_what_holds_state_outlives_the_release() {
    let test = TestHome::new();
    let objects = |values: &str| {
        let manifests = test.helm(&["template", "skerry", CHART, "--set", values]);
        serde_saphyr::from_multiple::<Value>(&manifests).unwrap()
    };
    let names = |objects: &[Value], kind: &str| {
        let of_kind = objects.iter().filter(|object| object["kind"] == kind);
        let mut names = Vec::from_iter(of_kind.map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()));
        names.sort();
        names
    };
    let crds = |parts: &[&str]| {
        let crds = parts.iter().flat_map(|part| part.parse::<skerry_api::Controller>().unwrap().crds());
        names(&Vec::from_iter(crds.map(|crd| json!(crd))), "CustomResourceDefinition")
    };
    for (values, parts) in [
        ("rightsizing.enabled=false", &["power"][..]),
        ("power.enabled=false", &["rightsizing"]),
        (CLUSTERS_ONLY, &["clusters", "sites"]),
    ] {
        assert_eq!(names(&objects(values), "CustomResourceDefinition"), crds(parts), "{values}");
    }

    let mut kept = objects("clusters.enabled=true");
    kept.retain(|object| object["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep");
    let only_in_built_clusters = skerry_api::Controller::Autoscaler.crds().len();
    assert_eq!(names(&kept, "CustomResourceDefinition").len(), skerry_api::crds().len() - only_in_built_clusters);
    assert_eq!(names(&kept, "Namespace"), ["intel-power", "skerry-system"]);
    assert_eq!(names(&kept, "PersistentVolumeClaim"), ["skerry-operator"]);
}
