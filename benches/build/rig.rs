//! Fresh sandbox hosts, and a watch on them that takes almost no processor time from what is measured.

use std::fmt::Debug;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use kube::config::Kubeconfig;
use kube::core::NamespaceResourceScope;
use kube::runtime::wait::await_condition;
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skerry_api::condition::Conditioned;
use skerry_api::skerry::Cluster;
use skerry_local::HostOptions;
use tokio::runtime::Runtime;

use crate::harness::{Link, TestHome, shell};

pub const POLL: Duration = Duration::from_millis(50);
const DEADLINE: Duration = Duration::from_secs(600);

/// A home with these hosts booted, which nothing knows of yet.
pub fn boot(hosts: &[impl AsRef<str>]) -> TestHome {
    let mut test = TestHome::new();
    if let Some(binary) = std::env::var_os("SKERRY_BENCH_BINARY") {
        test.use_binary(binary.into());
    }
    add(&test, hosts);
    test
}

pub fn add(test: &TestHome, hosts: &[impl AsRef<str>]) {
    let options = HostOptions { authorized_key: test.home.ssh_public_key().unwrap(), sysfs: None };
    hosts.iter().for_each(|host| drop(test.sandbox().add(host.as_ref(), options.clone()).unwrap()));
}

/// Starts a clock, once the disk has caught up with earlier work.
pub fn start_clock() -> Instant {
    shell("sync");
    Instant::now()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

/// Unlike the tests' `eventually`, it looks often enough to time something.
#[track_caller]
pub fn poll<T, E: Debug>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(start.elapsed() < DEADLINE, "gave up waiting until {what}: {error:?}"),
        }
        std::thread::sleep(POLL);
    }
}

pub fn connect(kubeconfig: &str) -> Client {
    block_on(async {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig).unwrap();
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap();
        config.proxy_url = None;
        Client::try_from(config).unwrap()
    })
}

/// Starts the embedded management cluster.
pub fn up(test: &TestHome) -> Client {
    test.run(&["up"]);
    connect(&std::fs::read_to_string(test.management().kubeconfig_path()).unwrap())
}

/// A Cluster of one control-plane host and this many workers, with every default.
pub fn cluster(name: &str, workers: usize) -> Value {
    let spec = json!({"kubernetes": {}, "pools": [{"name": "main", "count": workers}]});
    json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": name}, "spec": spec})
}

/// Watches an object of the management cluster. Asking again and again would take processor time from one side only.
pub fn watch<K>(management: &Client, name: &str, is_done: impl Fn(&K) -> bool) -> K
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let api = Api::<K>::default_namespaced(management.clone());
    let done = await_condition(api.clone(), name, |object: Option<&K>| object.is_some_and(&is_done));
    block_on(async {
        match tokio::time::timeout(DEADLINE, done).await {
            Ok(object) => object.unwrap().unwrap(),
            Err(_) => panic!("gave up waiting for {name}: {:?}", api.get_opt(name).await),
        }
    })
}

pub fn wait_until_ready(management: &Client, cluster: &str) {
    watch(management, cluster, |cluster: &Cluster| cluster.standing().is_ready());
}

/// Returns once its hosts are clean and free.
pub fn delete(test: &TestHome, cluster: &str) {
    test.kubectl(&["delete", "clusters.skerry.dev", cluster, "--timeout=10m"]);
    test.wait_for_claims("");
    test.kubectl(&["wait", "--for=condition=Ready", "hosts", "--all", "--timeout=10m"]);
}

/// Slows what the operator sends to a rate as `tc` writes it.
pub fn limit(link: &Link, rate: &str) {
    shell(&format!("tc qdisc add dev {link} root tbf rate {rate} burst 128kb latency 100ms"));
}

/// Keeps the hosts' journals, if that was asked for.
pub fn keep_journals(test: &TestHome, side: &str) {
    let Some(folder) = std::env::var_os("SKERRY_BENCH_JOURNALS") else { return };
    std::fs::create_dir_all(&folder).unwrap();
    // kubeadm's side has none.
    let _ = std::fs::copy(test.home.path().join("logs/operator.log"), Path::new(&folder).join("operator.log"));
    for host in test.sandbox().hosts().unwrap() {
        let journal = test.on_host(&host.name, "journalctl --output=short-precise");
        std::fs::write(Path::new(&folder).join(format!("{side}-{}.log", host.name)), journal).unwrap();
    }
}
