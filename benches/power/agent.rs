//! The agent in a cluster of one sandbox host, as real pods come and go.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::harness::{EDGE, TestHome, TunedNode, eventually};
use crate::spread;

const PODS: usize = 15;

fn milliseconds(moment: SystemTime) -> f64 {
    moment.duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1e3
}

/// The longest time from Running to tuned, in milliseconds, and the most anonymous memory that the agent had, in MiB.
pub fn measure(test: &TestHome, sys: &Path) -> (f64, f64) {
    test.run(&["up"]);
    test.run(&["sandbox", "add", "big", "--sysfs", sys.to_str().unwrap()]);
    let node = TunedNode::alone(test, "big");
    node.apply(EDGE);

    // The kernel keeps no peak of anonymous memory, so it is read after each pod.
    let mut anonymous = 0.0_f64;
    let run = |index| {
        let times = run_pod(&node, sys, &format!("pod-{index}"));
        anonymous = anonymous.max(memory(&node, "RssAnon:"));
        times
    };
    let (starts, waits) = (0..PODS).map(run).unzip();
    let ([_, start, _], [best, median, worst]) = (spread(starts), spread(waits));
    println!("From a pod's creation to Running: {start:.0} ms, the median of {PODS}");
    println!("From Running to tuned: {median:.0} ms, between {best:.0} and {worst:.0}; below 0 is before Running");

    let resident = memory(&node, "VmHWM:");
    println!("The agent's memory: at most {anonymous:.1} MiB anonymous, and {resident:.1} with its program's pages");
    (worst, anonymous)
}

/// A field of the agent's status in /proc, in MiB.
fn memory(node: &TunedNode, field: &str) -> f64 {
    let status = node.shell("cat /proc/$(systemctl show --value --property=MainPID skerry-agent)/status");
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// The milliseconds from when a watch shows the pod to when it shows it Running, and from then to its CPU's last write.
fn run_pod(node: &TunedNode, sys: &Path, name: &str) -> (f64, f64) {
    let mut kubectl = node.kubectl.command();
    kubectl.args(["get", "pods", "--watch"]);
    kubectl.args([r#"--output=jsonpath={.status.phase}{"\n"}"#, &format!("--field-selector=metadata.name={name}")]);
    let mut watch = kubectl.stdout(Stdio::piped()).spawn().unwrap();
    let phases = BufReader::new(watch.stdout.take().unwrap()).lines();
    let observer = std::thread::spawn(|| {
        let mut seen = phases.map(|phase| (phase.unwrap(), milliseconds(SystemTime::now())));
        (seen.next().unwrap().1, seen.find(|(phase, _)| phase == "Running").unwrap().1)
    });
    node.create_pod(name, "64Mi");
    let (created, running) = observer.join().unwrap();
    watch.kill().unwrap();
    watch.wait().unwrap();

    let cpu = sys.join(format!("devices/system/cpu/cpu{}", node.cpu_of(name)));
    // The deepest idle state is the last thing that `performance` writes.
    let last = cpu.join(format!("cpuidle/state{}/disable", fs::read_dir(cpu.join("cpuidle")).unwrap().count() - 1));
    let wait_for =
        |value| eventually("it is written", || fs::read_to_string(&last).ok().filter(|now| now == value).ok_or(()));
    wait_for("1\n");
    let tuned = milliseconds(fs::metadata(&last).unwrap().modified().unwrap());
    node.kubectl.run(&["delete", "pod", name]);
    wait_for("0\n");
    (running - created, tuned - running)
}
