//! Creates a whole fleet at once, and waits until it has settled.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::Value;
use skerry_operator::Settings;
use skerry_simulation::tap::Write;
use skerry_simulation::{World, objects, relay};
use tokio::net::UnixListener;
use tokio::runtime::Runtime;

use crate::harness::TestHome;
use crate::operator::{self, Operator};
use crate::stored::{self, CLUSTERS_PER_SITE, HOSTS_PER_SITE};
use crate::{load_average, management, plain};

const QUIET: Duration = Duration::from_secs(3);
const STUCK: Duration = Duration::from_secs(300);

pub struct Fleet {
    /// From the first object's creation to the operator's last write.
    pub took: Duration,
    pub operator: Operator,
    hosts: usize,
    creations: Vec<Write>,
    _runtime: Runtime,
    test: TestHome,
}

fn creations(world: &World, sites: usize, key: &str) -> Vec<Write> {
    let mut objects = vec![objects::ssh_key(key)];
    objects.extend((0..sites).flat_map(|index| stored::site(world, &format!("site-{index}"))));
    let create = |object: &Value| Write {
        method: Method::POST,
        path: objects::collection(object),
        body: object.to_string().into(),
    };
    objects.iter().map(create).collect()
}

impl Fleet {
    pub fn settle(sites: usize) -> Self {
        let (test, runtime) = (management::start(), Runtime::new().unwrap());
        let (world, home) = (World::new(runtime.handle().clone()), &test.home);
        let listener = runtime.block_on(async { UnixListener::bind(operator::socket(home)).unwrap() });
        runtime.spawn(relay::serve(world.clone(), listener));
        let (operator, creations) = (Operator::start(home), creations(&world, sites, &home.ssh_private_key().unwrap()));
        let client = runtime.block_on(skerry_simulation::client(&test.management().kubeconfig_path()));

        let (chains, began) = (plain::chains(creations.clone()), Instant::now());
        runtime.block_on(plain::send(&client, chains));
        let written = || fs::metadata(operator::journal(home)).unwrap().len();
        let (mut last, mut looks) = ((written(), Instant::now()), 1);
        let outcome = loop {
            sleep(Duration::from_millis(50));
            if written() != last.0 {
                (last, looks) = ((written(), Instant::now()), 1);
            } else if last.1.elapsed() > QUIET * looks {
                looks *= 2;
                match runtime.block_on(world.outcome(&client, &home.snapshots())) {
                    Ok(outcome) if written() == last.0 => break outcome,
                    outcome => assert!(last.1.elapsed() < STUCK, "it did not settle: {:?}", outcome.err()),
                }
            }
        };
        assert_eq!(world.violations(), [""; 0]);
        let count = |kind| outcome.keys().filter(|part| part.starts_with(kind)).count();
        let (hosts, clusters, took) = (count("Host "), count("inside "), last.1 - began);
        assert_eq!((hosts, clusters), (sites * HOSTS_PER_SITE, sites * CLUSTERS_PER_SITE));
        println!(
            "{hosts} Hosts, {sites} sites and {clusters} Clusters settled in {took:.1?}, at a load of {}. The operator \
             took {:.1?} of a core, and {:.0} MiB",
            load_average(),
            operator.cpu_time(),
            operator.peak_mib(),
        );
        Self { took, operator, hosts, creations, _runtime: runtime, test }
    }

    fn journal(&self) -> String {
        fs::read_to_string(operator::journal(&self.test.home)).unwrap()
    }

    /// The writes, and the percentage of a core, over the time in which everything is checked once.
    pub fn idle(&self) -> (usize, f64) {
        let (writes, cpu_time, began) = (self.journal().lines().count(), self.operator.cpu_time(), Instant::now());
        sleep(Settings::default().routine_interval(self.hosts));
        let share = (self.operator.cpu_time() - cpu_time).div_duration_f64(began.elapsed());
        (self.journal().lines().count() - writes, share * 100.0)
    }

    /// All that the management cluster was sent and accepted.
    pub fn into_writes(self) -> Vec<Write> {
        let parse = |line: &str| {
            let [method, path, body] = Vec::from_iter(line.splitn(3, ' '))[..] else { panic!("{line}") };
            Write { method: method.parse().unwrap(), path: path.into(), body: body.to_owned().into() }
        };
        self.creations.iter().cloned().chain(self.journal().lines().map(parse)).collect()
    }
}
