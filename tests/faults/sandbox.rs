//! The binary's own operator on real sandbox hosts: killed at seeded moments, and let down by a host.

use std::thread::sleep;
use std::time::Instant;

use nix::sys::signal::Signal;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use skerry_simulation::objects;

use crate::harness::{TestHome, eventually, send_signal, shell};
use crate::story::lab;

const HOSTS: [&str; 3] = ["a", "b", "c"];
const LAB: &str = "workloadcluster/lab";
const KILLS: u32 = 4;
/// What Skerry has on a machine, and which of its services run.
const INVENTORY: &str = "find /etc/skerry /opt/skerry /var/lib/skerry/stamps -maxdepth 2 2>/dev/null | sort
    systemctl list-units --plain --no-legend 'skerry-*.service' | tr -s ' ' | cut -d ' ' -f 1,3";

/// Whether all that was asked for is done.
fn is_settled(test: &TestHome, wanted: Option<&Value>) -> Result<(), String> {
    let Some(wanted) = wanted else {
        let left = test.kubectl(&["get", "workloadclusters", "-o", "name"]) + &test.claimed_hosts();
        return if left.is_empty() { Ok(()) } else { Err(left) };
    };
    let (object, hosts) = (test.get(LAB), 1 + wanted["spec"]["nodePools"][0]["nodeCount"].as_u64().unwrap());
    let ready = &object["status"]["conditions"][0];
    let is_ready = ready["reason"] == "Ready" && ready["observedGeneration"] == object["metadata"]["generation"];
    if is_ready && test.claimed_hosts().split(' ').count() as u64 == hosts { Ok(()) } else { Err(ready.to_string()) }
}

fn state(test: &TestHome, is_built: bool) -> Vec<String> {
    let mut state = Vec::from(HOSTS.map(|host| test.on_host(host, INVENTORY)));
    let secrets = test.kubectl(&["get", "secrets", "-A", "-o", "name"]);
    let drafts = shell(&format!("find {} -name '.tmp*' 2>/dev/null || true", test.home.snapshots().display()));
    state.extend([test.claimed_hosts(), secrets.lines().count().to_string(), drafts]);
    if is_built {
        let node = "{.metadata.name} {.status.nodeInfo.kubeletVersion} {.spec.unschedulable} {.spec.taints};";
        let nodes = format!("-o=jsonpath={{range .items[*]}}{node}{{end}}");
        state.push(test.kubectl(&["--kubeconfig", &test.kubeconfig_of("lab"), "get", "nodes", &nodes]));
    }
    state
}

#[test]
#[ignore = "slow: make test-full"]
fn an_operator_that_is_killed_at_seeded_moments_ends_where_an_undisturbed_one_does() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&HOSTS);
    let acts =
        [Some(lab("1.33", 1, 1)), Some(lab("1.34", 1, 1)), Some(lab("1.34", 1, 2)), Some(lab("1.34", 1, 1)), None];
    let play = |act: &Option<Value>| match act {
        Some(cluster) => test.apply(cluster),
        None => drop(test.kubectl(&["delete", LAB, "--wait=false"])),
    };
    let undisturbed = acts.each_ref().map(|act| {
        play(act);
        let began = Instant::now();
        eventually("it has settled", || is_settled(&test, act.as_ref()));
        (began.elapsed(), state(&test, act.is_some()))
    });

    HOSTS.iter().for_each(|host| _ = test.on_host(host, "rm -rf /var/cache/skerry-binaries"));
    let (mut random, mut killed) = (StdRng::seed_from_u64(1), None);
    for (act, (took, expected)) in acts.iter().zip(undisturbed) {
        play(act);
        let mut kills = 0;
        for _ in 0..KILLS {
            let operator =
                eventually("it runs", || test.management().operator_pid().filter(|pid| Some(*pid) != killed).ok_or(()));
            sleep(took.mul_f64(random.random_range(0.0..1.5)) / KILLS);
            if is_settled(&test, act.as_ref()).is_err() {
                send_signal(Some(operator), Signal::SIGKILL);
                (kills, killed) = (kills + 1, Some(operator));
            }
        }
        eprintln!("Killed {kills} times in an act of {took:.0?}");
        eventually("it has settled", || is_settled(&test, act.as_ref()));
        eventually("it is as undisturbed", || {
            Some(state(&test, act.is_some()))
                .filter(|state| *state != expected)
                .map_or(Ok(()), |state| Err((state, &expected)))
        });
    }
    assert!(killed.is_some());
}

#[test]
#[ignore = "slow: make test-full"]
fn a_host_is_built_through_a_full_disk_a_dropped_upload_and_a_power_cut() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "3s");
    test.set_env("SKERRY_SSH_TIMEOUT", "5s");
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    let (cluster, drafts) = ("clusters.skerry.dev/lab", "find /opt/skerry -maxdepth 2 -name '*.??????'");
    let mount = "mkdir /opt/skerry; mount -t tmpfs -o size=64k small /opt/skerry";
    test.on_host("a", mount);
    test.apply(&objects::cluster("lab", 0, None));
    test.wait_for_message(cluster, "StepFailed", "No space left on device");

    // Sends a signal to the sessions of this host's own sshd, once an upload is under way.
    let mid_upload = |signal| {
        format!(
            r#"timeout 300 sh -c "until {drafts} -size +1M | grep -q .; do sleep 0.02; done"
            for session in $(pgrep -P "$(systemctl show -p MainPID --value ssh)"); do
                kill -{signal} $(pgrep -P "$session" sshd) "$session"
            done"#
        )
    };
    test.on_host("a", &format!("umount -l /opt/skerry; {}", mid_upload("KILL")));
    // The reason may still be that of a step beside it, which met the full disk.
    eventually("the loss is reported", || {
        let message = test.get(cluster)["status"]["conditions"][0]["message"].to_string();
        if message.contains("the connection was lost") { Ok(()) } else { Err(message) }
    });

    test.on_host("a", &mid_upload("STOP"));
    test.run(&["sandbox", "stop", "a"]);
    test.run(&["sandbox", "start", "a"]);
    test.wait_until_ready(cluster);
    assert_eq!(test.on_host("a", drafts), "");

    test.kubectl(&["delete", cluster, "--timeout=10m"]);
    assert_eq!((test.claimed_hosts(), test.on_host("a", "ls -d /*/skerry || true")), Default::default());
}
