//! `skerry demo`, from nothing to a pod that answers another.

use skerry_api::skerry::Host;

use crate::harness::{TestHome, eventually};

const KINDS: &str = "hosts,clusters,workloadclusters,mlsysopsdatacenters,secrets";

#[test]
fn a_pod_answers_another_a_second_run_changes_nothing_and_a_purge_leaves_nothing() {
    let test = TestHome::new();
    let summary = test.run(&["demo"]);
    let call = summary.lines().find_map(|line| line.strip_prefix("A pod on ")).unwrap_or_else(|| panic!("{summary}"));
    let (caller, callee) = call.split_once(" called hello.default.svc.cluster.local:80 and heard: ").unwrap();
    let mut nodes = [caller, callee.trim_start_matches("Hello from a pod on ")];
    nodes.sort_unstable();
    assert_eq!(nodes, ["volos-2", "volos-3"]);
    assert!(summary.contains("was switched off while no pod needed it, and woke in "), "{summary}");
    assert!(summary.contains("whose simulated CPUs are: performance: "), "{summary}");
    assert!(
        summary.contains("generated history") && summary.contains("from cpu 500m, memory 1024Mi to cpu "),
        "{summary}"
    );
    assert!(
        summary.contains(&format!("dashboard is at http://{}", test.management().dashboard().unwrap())),
        "{summary}"
    );
    assert!(summary.contains("Try next") && !summary.contains("Not ready"), "{summary}");

    // The cluster's routine check writes this, which would pass for the work of the second run.
    eventually("a Host records the optimizer's volume", || {
        let host = |name| serde_json::from_value::<Host>(test.get(&format!("host/{name}"))).unwrap();
        nodes.into_iter().find_map(|name| host(name).membership().volumes).ok_or("neither does")
    });
    let state = || {
        let versions = "jsonpath={range .items[*]}{.metadata.name}={.metadata.resourceVersion} {end}";
        let pods = test.run(&["--cluster", "demo", "kubectl", "get", "pods", "-o", "jsonpath={..uid} {..startedAt}"]);
        let units = test.on_host("volos-1", "systemctl show --property=InvocationID 'skerry-*' | sort");
        (test.kubectl(&["get", KINDS, "-A", "-o", versions]), pods, units)
    };
    let before = state();
    test.run(&["demo"]);
    assert_eq!(state(), before);

    test.purge_and_check();
}

#[test]
fn without_root_it_says_what_needs_root_and_why() {
    let message = TestHome::unprivileged().try_run(&["demo"]).unwrap_err();
    assert!(message.contains("needs root, because") && message.contains("sudo"), "{message}");
}
