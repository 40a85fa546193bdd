//! A CNI and a federation of the test's own, and a recipe that finds no route out.

use serde_json::{Value, json};

use super::{publish_recipes, request};
use crate::cluster::TRACES;
use crate::harness::TestHome;

const SLICE: &str = "mcslr/fed";
const HOSTS: [&str; 4] = ["hub", "one", "two", "remote"];

fn spec() -> Value {
    let cluster = |name: &str| {
        let infrastructure = json!({"masters": {"count": 1, "mastertype": name}});
        json!({"name": name, "infrastructure": infrastructure, "kubernetes": {"kubernetestype": "vanilla"}})
    };
    let mut hub = cluster("hub");
    hub["kubernetes"]["networkfabricrecipe"] = json!("weft");
    hub["kubernetes"]["networkfabricparameters"] = json!("{'bridge': 'weft7'}");
    hub["kubernetes"]["networkcidr"] = json!("10.77.0.0/16");
    hub["applications"] = json!([{"name": "remotenode-master"}]);
    let remote = json!({
        "name": "remote",
        "infrastructure": {"nodes": {"count": 1, "nodetype": "remote"}},
        "applications": [{"name": "remotenode-worker"}],
    });
    let multiclustering = json!({"approach": "ocm", "mastercluster": "hub"});
    json!({"multiclustering": multiclustering, "clusters": [cluster("one"), hub, cluster("two"), remote]})
}

#[test]
#[ignore = "slow: make test-full"]
fn three_clusters_federate_over_a_cni_and_leave_no_trace_after_a_failed_download() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&HOSTS);
    for host in HOSTS {
        test.kubectl(&["label", "host", host, &format!("skerry.dev/type={host}")]);
    }
    publish_recipes(&test, serde_saphyr::from_str(include_str!("federation.yaml")).unwrap());
    let clean = HOSTS.map(|host| test.on_host(host, TRACES));

    let mut spec = spec();
    let apply = |spec: &Value| test.apply(&request("MultiClusterSliceRequest", "default", "fed", spec.clone()));
    apply(&spec);
    assert_eq!(test.wait_for(SLICE, "Ready"), "4 clusters on 4 hosts");
    let kubectl = |cluster: &str, arguments: &str| {
        test.run(&Vec::from_iter(["--cluster", cluster, "kubectl"].into_iter().chain(arguments.split(' '))))
    };

    // Ready means that a pod on the remote node has reached CoreDNS on the hub, so the CNI carries traffic.
    assert_eq!(kubectl("fed-hub", "get nodes -o name"), "node/hub\nnode/remote");
    let dns = kubectl("fed-hub", "get pods -n kube-system -l k8s-app=kube-dns -o jsonpath={..status.podIP}");
    assert!(dns.starts_with(&format!("10.77.{}.", test.address_of("hub").octets()[3])), "{dns}");
    let bridges = HOSTS.map(|host| test.on_host(host, "ip -br link show type bridge | cut -d ' ' -f 1"));
    assert_eq!(bridges, ["weft7", "skerry0", "skerry0", "weft7"]);

    let policy = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}, "spec": {}});
    kubectl("fed-hub", &format!("create -f {}", test.file("deny.json", policy)));
    test.wait_for_message("cluster/fed-hub", "PoliciesIgnored", "weft does not enforce the NetworkPolicy default/deny");
    kubectl("fed-hub", "delete networkpolicy deny");

    assert_eq!(kubectl("fed-hub", "get secrets -n members -o name"), "secret/one\nsecret/two");
    let modes = "grep -rl '^# hub of' /opt/clusterslice/shared | xargs stat -c %a";
    assert_eq!(HOSTS.map(|host| test.on_host(host, modes)), ["600"; 4]);
    for member in ["one", "two"] {
        let word = kubectl(&format!("fed-{member}"), "get configmap welcome -n managed -o jsonpath={.data.text}");
        assert_eq!(word, format!("hub accepts {member}"));
    }

    spec["clusters"][3]["applications"] = json!([]);
    spec["clusters"][0]["applications"] = json!([{"name": "metrics-server"}]);
    apply(&spec);
    // A recipe that had outlasted its deadline would be reported as "failed to install … within".
    let message = test.wait_for_message(SLICE, "ApplicationFailed", "failed to install metrics-server: ");
    for text in ["cannot download https://github.com/kubernetes-sigs/", "`mirror` in the ConfigMap skerry-system/"] {
        assert!(message.contains(text), "{message}");
    }
    test.wait_until_ready("cluster/fed-remote");
    assert_eq!(test.on_host("remote", "ip -br link show type bridge; ip route show root 10.77.0.0/16"), "");

    test.kubectl(&["delete", SLICE, "--timeout=10m"]);
    assert_eq!(HOSTS.map(|host| test.on_host(host, TRACES)), clean);
    assert_eq!(test.claimed_hosts(), "");
    assert_eq!(test.kubectl(&["get", "secrets", "-A", "-o", "name"]), "secret/skerry-ssh");
}
