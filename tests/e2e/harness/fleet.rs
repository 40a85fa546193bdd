//! One cluster that many tests share, since building one is what takes time.

use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::json;

use super::{Kubectl, TestHome};

/// A WorkloadCluster on three sandbox hosts. A test keeps to names of its own, and leaves the nodes as it found them.
pub struct Fleet {
    pub test: TestHome,
    /// As the built cluster's admin.
    pub kubectl: Kubectl,
    /// A static is never dropped, so this purges the home once its input closes, which is when the tests end.
    _janitor: Child,
}

impl Fleet {
    const CLUSTER: &str = "shared";
    pub const CONTROL_PLANE: &str = "shared-1";
    /// The only node of the pool `general`.
    pub const GENERAL: &str = "shared-2";
    /// The only node of the pool `pinned`, which has the static CPU policy.
    pub const PINNED: &str = "shared-3";

    pub fn get() -> &'static Self {
        static FLEET: LazyLock<Fleet> = LazyLock::new(Fleet::build);
        &FLEET
    }

    fn build() -> Self {
        let test = TestHome::new();
        test.run(&["up"]);
        test.add_hosts(&[Self::CONTROL_PLANE, Self::GENERAL, Self::PINNED]);
        let pinned = json!({"name": "pinned", "nodeCount": 1, "kubelet": {"cpuPolicy": "static"}});
        let pools = json!({"nodePools": [{"name": "general", "nodeCount": 1}, pinned]});
        test.apply(&super::workload_cluster(Self::CLUSTER, pools));
        test.wait_until_ready("workloadcluster/shared");

        let mut janitor = Command::new("sh");
        janitor.args(["-c", r#"cat; "$0" down --purge --force; rm -r "$HOME""#]).arg(test.command().get_program());
        janitor.envs(test.command().get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
        let _janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Self { kubectl: test.kubectl_of(Self::CLUSTER), test, _janitor }
    }
}
