//! How long one cluster takes to build, with and without a hundred hosts that hang in the middle of other clusters' work.

use std::thread::sleep;
use std::time::{Duration, Instant};

use skerry_simulation::{Condition, Rig, objects};

use crate::harness::eventually;
use crate::{load_average, management};

const HUNG: usize = 100;
const RUNS: usize = 5;
const HOSTS_EACH: usize = 5;
const QUIET: Duration = Duration::from_secs(1);

/// The median time, from creating a Cluster and its Hosts until it is Ready.
fn build(rig: &Rig, series: &str) -> Duration {
    let time = |run| {
        let (name, began) = (format!("{series}-{run}"), Instant::now());
        for host in (0..HOSTS_EACH).map(|index| format!("{name}-{index}")) {
            rig.apply(&objects::host(&host, rig.world.add(&host)));
        }
        let cluster = objects::cluster(&name, HOSTS_EACH - 1, None);
        rig.apply(&cluster);
        while rig.get(&cluster).unwrap()["status"]["conditions"][0]["reason"] != "Ready" {
            assert!(began.elapsed().as_secs() < 600, "{name} is not built");
            sleep(Duration::from_millis(20));
        }
        began.elapsed()
    };
    let mut times = Vec::from_iter((0..RUNS).map(time));
    times.sort();
    times[RUNS / 2]
}

/// Gives the ratio.
pub fn measure() -> f64 {
    let test = management::start();
    let mut rig = Rig::new(&test.home);
    rig.start();
    let alone = build(&rig, "alone");

    for name in (0..HUNG).map(|index| format!("slow-{index}")) {
        rig.apply(&objects::host(&name, rig.world.add(&name)));
        rig.world.set(&name, Condition::HangsAtWork);
    }
    rig.settle(QUIET);
    (0..HUNG / 2).for_each(|index| rig.apply(&objects::cluster(&format!("stuck-{index}"), 1, None)));
    eventually("all hang", || (rig.world.hung() == HUNG).then_some(()).ok_or(()));
    sleep(QUIET);
    let beside = build(&rig, "beside");
    println!(
        "A cluster took {alone:.2?} alone, and {beside:.2?} beside {HUNG} hosts that hang, at a load of {}",
        load_average()
    );
    beside.div_duration_f64(alone)
}
