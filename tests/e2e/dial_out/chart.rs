//! The gateway of an operator that Helm has installed, with two replicas.

use super::{heals, paste};
use crate::harness::{CHART, TestHome, TunedNode, eventually};

#[test]
#[ignore = "builds a cluster of its own"]
fn a_host_joins_through_a_standby_and_follows_the_leader() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["hub"]);
    let hub = TunedNode::alone(&test, "hub").kubectl;
    test.run(&["sandbox", "add", "--nat", "edge"]);
    let crds = ["clusters", "sites"].map(|part| test.file(part, test.run(&["crds", "--controller", part])));
    hub.run(&["apply", "--server-side", "--force-conflicts", "-f", &crds[0], "-f", &crds[1]]);
    let values = format!(
        "--set=clusters.enabled=true,clusters.createNamespace=false,clusters.storage.persistent=false,crds.install=false,\
         power.enabled=false,rightsizing.enabled=false,operator.replicas=2,clusters.gateway.address={}:30444,\
         clusters.gateway.service.type=NodePort,clusters.gateway.service.nodePort=30444",
        test.address_of("hub")
    );
    test.helm(&["install", "skerry", CHART, "--create-namespace", "--wait", "--kubeconfig", &hub.kubeconfig, &values]);

    // The Service is narrowed to the standby, so that every connection must be passed on.
    let holder = "get lease/skerry-clusters -n kube-system -o jsonpath={.spec.holderIdentity}";
    let leader = eventually("a pod leads", || hub.try_line(holder));
    hub.try_line("label pods -n tools --all standby=yes").unwrap();
    hub.run(&["label", "pod", "-n", "tools", &leader, "standby-"]);
    let select =
        |selector| hub.run(&["patch", "-n", "tools", "service/skerry-gateway", "--type=merge", "-p", selector]);
    select(r#"{"spec": {"selector": {"standby": "yes"}}}"#);

    let skerry = |arguments: &[&str]| test.try_run(&[&["--kubeconfig", &hub.kubeconfig], arguments].concat());
    paste(&test, "edge", &eventually("there is a gateway", || skerry(&["host", "invite"]))).unwrap();
    test.wait_until_ready(&hub.object("host/edge"));
    skerry(&["doctor", "--host", "edge"]).unwrap();
    let log = hub.run(&["logs", "-n", "tools", &leader]);
    assert!(log.contains("joined") && !log.contains("serviceaccount:tools"), "{log}");

    select(r#"{"spec": {"selector": {"standby": null}}}"#);
    hub.run(&["delete", "pod", "-n", "tools", &leader]);
    heals("under a new leader, the host answers", || skerry(&["doctor", "--host", "edge"]));
}
