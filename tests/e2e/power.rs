//! Power tuning in clusters: real kubelets and pods, over the sandbox's simulated CPU trees.

mod chart;
mod objects;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;
use skerry_local::SYSFS_MOUNT;

use crate::harness::{EDGE, Fleet, TunedNode, eventually, shell};

const ORIGINAL: &str = "800000 3600000 balance_performance 0";
const FRUGAL: &str = "800000 2200000 balance_power 0";
const PERFORMANCE: &str = "3400000 3600000 performance 1";
const KINDS: &str = "powerconfigs,powerprofiles,powerworkloads,cstates,uncores,timeofdays";

/// The fleet's pinned node, with no power objects and for one test at a time.
fn pinned() -> (MutexGuard<'static, ()>, TunedNode<'static>) {
    static TURN: Mutex<()> = Mutex::new(());
    let (fleet, turn) = (Fleet::get(), TURN.lock().unwrap_or_else(PoisonError::into_inner));
    let node = TunedNode { test: &fleet.test, kubectl: fleet.kubectl.clone(), name: Fleet::PINNED };
    delete_all_objects(&node);
    (turn, node)
}

#[track_caller]
fn delete_all_objects(node: &TunedNode) {
    node.kubectl.run(&["delete", KINDS, "--all", "-n", "intel-power"]);
    node.wait_for_settings(|_| ORIGINAL);
}

/// What [`EDGE`] means for each CPU, while a pod has `pinned`.
fn edge(pinned: Option<u32>) -> impl Fn(u32) -> &'static str {
    move |cpu| match cpu {
        0 => ORIGINAL,
        _ if Some(cpu) == pinned => PERFORMANCE,
        _ => FRUGAL,
    }
}

/// Ends a pod in each way, with the agent up and with it down. `set_agent` returns once the agent has gone.
fn a_cpu_follows_its_pod(node: &TunedNode, set_agent: impl Fn(bool)) {
    node.apply(EDGE);
    node.wait_for_settings(edge(None));
    eventually("the report has the frequencies", || {
        let (report, fields) = (format!("powernode/{}", node.name), "jsonpath={..frequencies[*]['min', 'max']}");
        let found = node.kubectl.try_run(&["get", &report, "-n", "intel-power", "-o", fields])?;
        if found == "800 2200" { Ok(()) } else { Err(found) }
    });
    let record = format!("powerworkload/performance-{}", node.name);

    let deadline = r#"{"spec": {"activeDeadlineSeconds": 1}}"#;
    for (pod, fails, agent_is_up) in [
        ("deleted", false, true),
        ("failed", true, true),
        ("deleted-unseen", false, false),
        ("failed-unseen", true, false),
    ] {
        node.create_pod(pod, "64Mi");
        node.wait_for_phase(pod, "Running");
        let cpu = node.cpu_of(pod);
        node.wait_for_settings(edge(Some(cpu)));
        eventually("the pod is on record", || {
            let fields = "jsonpath={..cpuIds} {..containers[*].pod} {.status.node:}";
            let found = node.kubectl.try_run(&["get", &record, "-n", "intel-power", "-o", fields])?;
            if found == format!("[{cpu}] {pod} {}", node.name) { Ok(()) } else { Err(found) }
        });

        if !agent_is_up {
            set_agent(false);
        }
        if fails {
            node.kubectl.run(&["patch", "pod", pod, "-p", deadline]);
            node.wait_for_phase(pod, "Failed");
        } else {
            node.kubectl.run(&["delete", "pod", pod]);
        }
        if !agent_is_up {
            assert_eq!(node.settings()[&cpu], PERFORMANCE, "an agent that stops must change nothing");
            set_agent(true);
        }
        node.wait_for_settings(edge(None));
        node.kubectl.run(&["wait", "--for=delete", &record, "-n", "intel-power", "--timeout=2m"]);
    }
    node.kubectl.run(&["delete", "pod", "failed", "failed-unseen"]);
}

#[test]
fn a_pods_cpu_is_tuned_and_returns_however_the_pod_ends() {
    let (_turn, node) = pinned();
    a_cpu_follows_its_pod(&node, |up| {
        node.shell(if up { "systemctl start skerry-agent" } else { "systemctl stop skerry-agent" });
    });
    delete_all_objects(&node);
}

#[test]
fn a_restart_writes_nothing_and_drift_is_repaired() {
    let (_turn, node) = pinned();
    node.apply(EDGE);
    let versions =
        || node.kubectl.run(&["get", &format!("{KINDS},powernodes"), "-A", "-o", "jsonpath={..resourceVersion}"]);
    let (before, drift) = (versions(), "cpu1/cpufreq/scaling_max_freq");

    // The repair shows that the new agent has made a whole reconcile.
    node.shell(&format!(
        "systemctl stop skerry-agent; echo 900000 >{drift}; touch /run/before; systemctl start skerry-agent"
    ));
    node.wait_for_settings(edge(None));
    assert_eq!(node.shell(&format!("find . -type f -newer /run/before ! -path ./{drift}")), "");
    assert_eq!(versions(), before);

    let withdrawn = json!({"status": {"capacity": {"power.intel.com/performance": "0"}}}).to_string();
    node.kubectl.run(&["patch", "node", node.name, "--subresource=status", "-p", &withdrawn]);
    eventually("the profile is advertised again", || {
        let capacity = r"jsonpath={.status.capacity.power\.intel\.com/performance}";
        Some(node.kubectl.run(&["get", "node", node.name, "-o", capacity])).filter(|count| count != "0").ok_or(())
    });
    delete_all_objects(&node);
}

#[test]
fn energy_is_not_measured_without_a_counter_and_is_shared_among_pods_with_one() {
    let (_turn, node) = pinned();
    node.test.wait_for_message(&node.object(&format!("powernode/{}", node.name)), "Ready", "simulated CPUs");
    let curl = format!("curl -s http://{}:9781/metrics", node.test.address_of(node.name));
    let as_account = |account: &str| {
        format!(
            "{curl} --oauth2-bearer {}",
            node.kubectl.try_line(&format!("-n kube-system create token {account}")).unwrap()
        )
    };
    let scrape = format!("{} | grep simulated= || true", as_account("skerry-metrics --audience=skerry-metrics"));
    let labels = format!(r#"node="{}",simulated="true""#, node.name);
    assert_eq!(node.shell(&scrape), format!("skerry_energy_measured{{{labels}}} 0"));

    let zone = format!("{SYSFS_MOUNT}/class/powercap/intel-rapl:0");
    node.shell(&format!(
        "mkdir -p {zone}; cd {zone}; echo package-0 >name; echo 262143328850 >max_energy_range_uj; echo 0 >energy_uj
        systemctl restart skerry-agent"
    ));
    node.apply(EDGE);
    node.create_pod("metered", "64Mi");
    let mut counted = 0;
    let (whole, part) = eventually("the pod has used energy", || {
        counted += 1;
        let metrics = node.shell(&format!("cd {zone}; echo {counted}000000 >next; mv next energy_uj; {scrape}"));
        let joules = |series: String| metrics.lines().find_map(|line| line.strip_prefix(&series)?.parse::<f64>().ok());
        let whole = joules(format!("skerry_node_energy_joules_total{{{labels}}} "));
        let part = joules(format!(r#"skerry_pod_energy_joules_total{{{labels},namespace="default",pod="metered"}} "#));
        whole.zip(part.filter(|&part| part > 0.0)).ok_or(metrics)
    });
    assert!(part < whole && whole <= f64::from(counted), "{part} of {whole} J, with {counted} J counted");

    let anonymous = node.shell(&curl);
    assert!(anonymous.contains("skerry_node_energy_joules_total{") && !anonymous.contains("pod="), "{anonymous}");
    assert_eq!(node.shell(&as_account("skerry-probe --audience=skerry-metrics")), "this account may not get /metrics");
    for wrong in [as_account("skerry-metrics"), format!("{curl} --oauth2-bearer forged")] {
        assert_eq!(node.shell(&wrong), "send a Kubernetes token for the audience skerry-metrics");
    }
    let up: serde_json::Value = serde_json::from_str(&node.test.run(&["up", "-o", "json"])).unwrap();
    let cluster =
        node.test.kubectl(&["get", "clusters", "-A", "-o", "jsonpath={.items[0].metadata['namespace','name']}"]);
    let page = format!("{}/clusters/{}/nodes", up["dashboardUrl"].as_str().unwrap(), cluster.replace(' ', "/"));
    eventually("the dashboard has the pod's energy", || {
        let page = shell(&format!("curl -s --noproxy '*' {page}"));
        if page.contains("metered</span>") { Ok(()) } else { Err(page) }
    });

    node.kubectl.run(&["delete", "pod", "metered"]);
    delete_all_objects(&node);
    node.shell(&format!("rm -r {SYSFS_MOUNT}/class; systemctl restart skerry-agent"));
}

#[test]
fn an_agent_can_write_only_what_is_its_own() {
    let (_turn, node) = pinned();
    let user = format!("--as=skerry:agent:{}", node.name);
    let attempt = |arguments: &[&str]| {
        node.kubectl.try_run(&[arguments, &[&user, "--as-group=skerry:agents", "--dry-run=server"]].concat())
    };
    // Unlike `patch`, this reads nothing first, and an agent may not get objects.
    let report = |name: &str| {
        let spec = json!({"apiVersion": "power.intel.com/v1", "kind": "PowerNode", "metadata": {"name": name}});
        attempt(&["create", "-n", "intel-power", "-f", &node.test.file("report.json", spec)]).unwrap_err()
    };
    assert!(report(node.name).contains("already exists"));
    assert!(report("another").contains("only on its own node"));
    let refusals = attempt(&["create", "-f", EDGE]).unwrap_err();
    assert!(refusals.contains(r#"cannot create resource "powerprofiles""#), "{refusals}");
    assert!(refusals.contains("only the workloads that record its own node's pods"), "{refusals}");
}

#[test]
fn on_a_management_cluster_without_nodes_the_objects_stall_and_say_where_they_belong() {
    let test = &Fleet::get().test;
    test.run(&["apply", "-f", EDGE]);
    for object in ["powerworkload/shared", "powerprofile/frugal"] {
        test.wait_for_message(&format!("{object} -n intel-power"), "NoNodes", "skerry --cluster NAME apply");
    }
}
