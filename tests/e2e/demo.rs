//! `skerry demo`, from nothing to a pod that answers another.

use skerry_api::skerry::Host;

use crate::harness::{TestHome, eventually};

const KINDS: &str = "hosts,clusters,workloadclusters,mlsysopsdatacenters,mlsysopsapps,secrets";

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

    let app = test.get("mlsysopsapps")["items"][0].take();
    let (name, copy) = (app["metadata"]["name"].as_str().unwrap(), &app["status"]["copies"][0]);
    let why = copy["why"].as_str().unwrap();
    assert!(summary.contains(&format!("app {name} runs in demo: {why}")), "{summary}");
    let page = test.curl(&format!("http://{}/apps", test.management().dashboard().unwrap()), &[]).1;
    assert!(page.contains(r#"href="/clusters/skerry-system/demo""#) && page.contains("Why there: "), "{page}");
    for component in copy["components"].as_array().unwrap() {
        let [name, namespace] = ["name", "namespace"].map(|field| component[field].as_str().unwrap());
        let places = r#"jsonpath={range .items[*]}{.metadata.name} {.spec.nodeName}{"\n"}{end}"#;
        let pods = test.run(&["--cluster", "demo", "kubectl", "get", "pods", "-n", namespace, "-o", places]);
        let node = pods.lines().find_map(|pod| pod.strip_prefix(name)?.split(' ').nth(1)).unwrap();
        assert!(summary.contains(&format!("  {name} on {node}")), "{summary}");
        assert!(page.contains(&format!(r#"<td data-label="Nodes">{node}"#)), "{page}");
    }

    // The cluster's routine check writes this, which would pass for the work of the second run.
    eventually("a Host records the optimizer's volume", || {
        let host = |name| serde_json::from_value::<Host>(test.get(&format!("host/{name}"))).unwrap();
        nodes.into_iter().find_map(|name| host(name).membership().volumes).ok_or("neither does")
    });
    let state = || {
        let versions = "jsonpath={range .items[*]}{.metadata.name}={.metadata.resourceVersion} {end}";
        let pods = ["default", copy["components"][0]["namespace"].as_str().unwrap()].map(|namespace| {
            let starts = "jsonpath={..uid} {..startedAt}";
            test.run(&["--cluster", "demo", "kubectl", "get", "pods", "-n", namespace, "-o", starts])
        });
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
