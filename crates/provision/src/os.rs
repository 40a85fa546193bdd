//! Work on a node's operating system that may take a reboot.

use std::time::Duration;

use jiff::Timestamp;
use skerry_api::skerry::OsState;
use skerry_fleet::plan::OsSpec;

use crate::claim::{Claimed, undoing};
use crate::step::{self, Error};
use crate::vanilla::{Node, fingerprint};

const DEADLINE: Duration = Duration::from_secs(1800);

impl Claimed {
    /// Brings the machine from `state` to `spec`, and gives its new state. `None` if it has been told to reboot; the same
    /// call then finishes the work once it is back.
    pub async fn update_os(
        &self,
        node: &Node,
        spec: &OsSpec,
        state: &OsState,
        now: Timestamp,
    ) -> Result<Option<OsState>, Error> {
        let (upgrades, reboots) = (spec.is_update_due(state, now), spec.is_reboot_ordered(state));
        let step = undoing("update the OS", include_str!("../scripts/os.sh"))
            .deadline(DEADLINE)
            // Tells this round of work from the last, and stays the same through its reboot.
            .set("order", fingerprint(&(&spec.arguments, &spec.reboots, upgrades, state.updated, &state.boot_id)))
            .set_list("arguments", &spec.arguments)
            .set("upgrades", upgrades)
            .set("reboots", reboots)
            .set("proxy", node.proxy_environment())
            .set("holds_containerd", node.packages.containerd.is_some());
        let report = self.run(step).await?;
        let boot_id = step::pairs(&report).find(|(key, _)| *key == "done");
        Ok(boot_id.map(|(_, boot_id)| spec.fulfilled(state, boot_id.into(), now)))
    }
}
