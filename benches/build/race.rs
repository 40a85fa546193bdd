//! One run of each side, from two booted hosts to the pod's first answer, in seconds.

use std::time::Instant;

use k8s_openapi::api::core::v1::Secret;

use crate::harness::Link;
use crate::kubeadm::{self, Kit, Rates};
use crate::rig;
use crate::workload::{self, Caller};

/// The allocator gives the control plane the first.
const HOSTS: [&str; 2] = ["a", "b"];

pub struct Times {
    pub answer: f64,
    /// The Cluster is Ready once a pod on every node has also reached a Service by name.
    pub ready: f64,
}

/// The first cluster, and then a second on the same hosts. For the first the operator is new, so it still has to be told
/// of the hosts and survey them. `rate` limits its link.
pub fn skerry(rate: Option<&str>) -> [Times; 2] {
    let test = rig::boot(&[""; 0]);
    let management = rig::up(&test);
    rig::add(&test, &HOSTS);
    rate.into_iter().for_each(|rate| rig::limit(&Link::to(&test, HOSTS[0]), rate));
    let caller = Caller::on(&test, HOSTS[0]);
    let build = |name, clock: Instant| {
        test.apply(&rig::cluster(name, 1));
        let secret = rig::watch(&management, &format!("{name}-kubeconfig"), |_: &Secret| true);
        let cluster = rig::connect(str::from_utf8(&secret.data.unwrap()["value"].0).unwrap());
        workload::create(&cluster, &skerry_provision::image::coredns("1.8.4"));
        caller.wait_for_answer();
        let answer = clock.elapsed().as_secs_f64();
        rig::wait_until_ready(&management, name);
        let ready = clock.elapsed().as_secs_f64();
        assert_eq!(test.get("host/a")["spec"]["claimRef"]["pool"], skerry_api::skerry::CONTROL_PLANE);
        Times { answer, ready }
    };

    let clock = rig::start_clock();
    test.run(&[&["sandbox", "add"], &HOSTS[..]].concat());
    let cold = build("cold", clock);
    rig::delete(&test, "cold");
    let warm = build("warm", rig::start_clock());
    rig::keep_journals(&test, "skerry");
    [cold, warm]
}

pub fn kubeadm(kit: &Kit, rates: Rates) -> f64 {
    let test = rig::boot(&HOSTS);
    let (caller, installer) = (Caller::on(&test, HOSTS[0]), kit.installer(&test, HOSTS));

    let clock = rig::start_clock();
    installer.build(rates, |cluster| workload::create(cluster, kubeadm::COREDNS));
    caller.wait_for_answer();
    let answer = clock.elapsed().as_secs_f64();

    rig::keep_journals(&test, &format!("kubeadm-{rates:?}").to_lowercase());
    answer
}
