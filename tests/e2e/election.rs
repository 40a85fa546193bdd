//! Several operators on one management cluster: who leads, who stands by, and what their probes and metrics say.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use serde_json::json;
use skerry_local::management::Component;

use crate::harness::{TestHome, eventually, output, send_signal};
use crate::sites::site;

/// An operator beside the management cluster's own. Killed when dropped.
struct Operator {
    process: Child,
    address: SocketAddr,
    log: PathBuf,
}

impl Operator {
    /// Returns once it is ready.
    fn start(test: &TestHome, identity: &str, flags: &[&str]) -> Self {
        let address = TcpListener::bind("127.0.0.4:0").unwrap().local_addr().unwrap();
        let (mut command, log) = (test.command(), test.home.path().join(format!("logs/{identity}.log")));
        command.args(["operator", "--identity", identity, "--listen", &address.to_string()]).args(flags);
        let operator = Self { process: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), address, log };
        eventually(&format!("{identity} is ready"), || operator.get("readyz"));
        operator
    }

    fn get(&self, path: &str) -> Result<String, String> {
        output(Command::new("curl").args(["-fsS", "--noproxy", "*", &format!("http://{}/{path}", self.address)]))
    }

    #[track_caller]
    fn wait_for_metric(&self, sample: &str) {
        eventually(sample, || {
            let metrics = self.get("metrics")?;
            if metrics.lines().any(|line| line == sample) { Ok(()) } else { Err(metrics) }
        });
    }

    fn signal(&self, signal: Signal) {
        send_signal(self.process.id().try_into().ok(), signal);
    }

    /// Its exit code and its log.
    #[track_caller]
    fn end(&mut self) -> (Option<i32>, String) {
        let status = eventually("the operator exits", || self.process.try_wait().unwrap().ok_or(()));
        (status.code(), fs::read_to_string(&self.log).unwrap())
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn lease(controller: &str) -> String {
    format!("lease/skerry-{controller} -n kube-system")
}

fn serve_a_site(test: &TestHome, name: &str) {
    test.apply(&site(name, &[&format!("{name}-1")], json!({})));
    test.wait_for(&format!("mlsdatacenter/{name}"), "MembersMissing");
}

/// Every lease here lasts longer than a test waits, so none is won by running out.
#[test]
fn a_standby_idles_through_the_leaders_crash_and_takes_over_when_it_is_stopped() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CONTROLLERS", "clusters");
    test.set_env("SKERRY_LEASE_DURATION", "1h");
    test.run(&["up"]);
    let management = test.management();
    let mut second = Operator::start(&test, "second", &["--controllers=clusters,power"]);
    second.wait_for_metric(r#"skerry_leader{controller="power"} 1"#);

    let (before, crashed) = (test.get(&lease("clusters"))["spec"].take(), management.pid(Component::Operator));
    assert_eq!(before["holderIdentity"], "embedded");
    send_signal(crashed, Signal::SIGKILL);
    eventually("it is restarted", || management.pid(Component::Operator).filter(|&pid| Some(pid) != crashed).ok_or(()));
    serve_a_site(&test, "first");
    assert_eq!(test.get(&lease("clusters"))["spec"]["acquireTime"], before["acquireTime"]);
    let metrics = second.get("metrics").unwrap();
    assert!(metrics.contains(r#"skerry_leader{controller="clusters"} 0"#), "{metrics}");
    assert!(!metrics.contains("MLSysOpsDatacenter") && !metrics.contains("allocator"), "{metrics}");
    assert_eq!(second.get("healthz").unwrap(), "ok");

    // The supervisor would have its operator back before the standby looks.
    send_signal(management.supervisor_pid(), Signal::SIGSTOP);
    send_signal(management.pid(Component::Operator), Signal::SIGTERM);
    second.wait_for_metric(r#"skerry_leader{controller="sites"} 1"#);
    send_signal(management.supervisor_pid(), Signal::SIGCONT);
    serve_a_site(&test, "next");
    second.wait_for_metric(r#"skerry_objects{kind="MLSysOpsDatacenter",state="reconciling"} 2"#);
    let metrics = second.get("metrics").unwrap();
    assert!(metrics.contains(r#"skerry_rounds_total{task="allocator",result="done"}"#), "{metrics}");
    assert!(metrics.contains(r#"skerry_passes_total{kind="MLSysOpsDatacenter",result="progressing"}"#), "{metrics}");

    second.signal(Signal::SIGTERM);
    let (code, log) = second.end();
    assert_eq!(code, Some(0), "{log}");
    serve_a_site(&test, "last");
    assert_eq!(test.get(&lease("clusters"))["spec"]["holderIdentity"], "embedded");
}

#[test]
fn a_leader_that_falls_silent_or_is_deposed_loses_its_lease_and_exits() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CONTROLLERS", "clusters");
    test.run(&["up"]);
    let mut first = Operator::start(&test, "first", &["--controllers=volumes", "--lease-duration=20s"]);
    let mut second = Operator::start(&test, "second", &["--controllers=volumes", "--lease-duration=60s"]);

    first.signal(Signal::SIGSTOP);
    second.wait_for_metric(r#"skerry_leader{controller="volumes"} 1"#);
    first.signal(Signal::SIGCONT);
    let (code, log) = first.end();
    assert!(code == Some(1) && log.contains("lost the lease kube-system/skerry-volumes"), "{code:?}: {log}");
    let held = test.get(&lease("volumes"))["spec"].take();
    assert_eq!((&held["holderIdentity"], &held["leaseTransitions"]), (&json!("second"), &json!(1)));

    test.patch(&lease("volumes"), json!({"spec": {"holderIdentity": "third"}}));
    let (code, log) = second.end();
    assert!(code == Some(1) && log.contains("it is now held by third"), "{code:?}: {log}");
    assert_eq!(test.get(&lease("volumes"))["spec"]["holderIdentity"], "third");
}
