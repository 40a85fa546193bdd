//! What a cluster of one node takes while it does nothing.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::harness::{TestHome, shell};
use crate::kubeadm::Kit;
use crate::rig;

const SETTLING: Duration = Duration::from_secs(60);
const WINDOW: Duration = Duration::from_secs(120);
/// Those of its services that run Skerry's binary or its scripts.
const OWN_SERVICES: [&str; 6] = ["agent", "api-proxy", "api-extensions", "dns-relay", "image-keeper", "etcd-defrag"];
/// A line for each process: its clock ticks with those of its ended children, its anonymous KiB, its name and its cgroup.
const CENSUS: &str = r#"for process in /proc/[0-9]*; do
    ticks=$(sed 's/.*) //' $process/stat | awk '{ print $12 + $13 + $14 + $15 }')
    echo $ticks $(awk '/^RssAnon/ { print $2 }' $process/status) $(cat $process/comm) $(grep -E 'systemd:|^0::' $process/cgroup)
done 2>/dev/null"#;

#[derive(Clone, Copy, Default)]
pub struct Use {
    pub anonymous_mib: f64,
    /// Of one core.
    pub percent: f64,
}

impl std::iter::Sum for Use {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            anonymous_mib: sum.anonymous_mib + one.anonymous_mib,
            percent: sum.percent + one.percent,
        })
    }
}

impl std::fmt::Display for Use {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1} MiB of anonymous memory and {:.2}% of a core", self.anonymous_mib, self.percent)
    }
}

/// By the part of Skerry that the processes belong to, and under `None` for the rest of the machine.
pub type Node = BTreeMap<Option<&'static str>, Use>;

/// The management cluster stays up, since its routine checks are part of the cost.
pub fn skerry() -> Node {
    let test = rig::boot(&[""; 0]);
    let management = rig::up(&test);
    test.add_hosts(&["a"]);
    test.apply(&rig::cluster("idle", 0));
    rig::wait_until_ready(&management, "idle");
    let node = watch(&test, "a");
    assert!(["agent", "api-proxy", "api-extensions", "operator"].iter().all(|part| node.contains_key(&Some(part))));
    node
}

pub fn kubeadm(kit: &Kit) -> Node {
    let test = rig::boot(&["a", "b"]);
    kit.installer(&test, ["a", "b"]).build_one_node();
    watch(&test, "a")
}

fn watch(test: &TestHome, host: &str) -> Node {
    sleep(SETTLING);
    let (before, clock) = (census(test, host), Instant::now());
    sleep(WINDOW);
    let (after, seconds) = (census(test, host), clock.elapsed().as_secs_f64());
    let ticks_per_second: f64 = shell("getconf CLK_TCK").parse().unwrap();
    let use_of = |(part, [ticks, kibibytes]): (_, [f64; 2])| {
        let ticks = ticks - before.get(&part).map_or(0.0, |earlier| earlier[0]);
        (part, Use { anonymous_mib: kibibytes / 1024.0, percent: 100.0 * ticks / ticks_per_second / seconds })
    };
    after.into_iter().map(use_of).collect()
}

fn census(test: &TestHome, host: &str) -> BTreeMap<Option<&'static str>, [f64; 2]> {
    let mut parts = BTreeMap::<_, [f64; 2]>::new();
    for line in test.on_host(host, CENSUS).lines() {
        // One that has ended meanwhile lacks some.
        let [ticks, kibibytes, name, _, ..] = Vec::from_iter(line.split(' '))[..] else { continue };
        let Some((ticks, kibibytes)) = ticks.parse::<f64>().ok().zip(kibibytes.parse::<f64>().ok()) else { continue };
        let service = OWN_SERVICES.into_iter().find(|service| line.contains(&format!("/skerry-{service}.service")));
        let sum = parts.entry(service.or((name == "skerry").then_some("operator"))).or_default();
        *sum = [sum[0] + ticks, sum[1] + kibibytes];
    }
    parts
}
