//! What goes on a host beside Kubernetes: accounts, shared files and applications.

use std::collections::BTreeMap;

use skerry_api::skerry::Account;

use crate::artifacts::{Binary, Release};
use crate::catalogue::Job;
use crate::claim::{Claimed, undoing};
use crate::step;
use crate::transfer::Supply;
use crate::vanilla::{Depot, Error};

/// Where ClusterSlice's users and recipes expect shared files.
const SHARED: &str = "/opt/clusterslice/shared";
/// A cluster's shared files travel in one Secret, which holds 1 MiB.
const MAX_SHARED_FILE: u64 = 256 << 10;

impl Claimed {
    /// Uploads those of `binaries` that the host lacks.
    pub async fn provide(
        &self,
        depot: &Depot,
        supply: &Supply,
        release: &Release,
        binaries: &[Binary],
    ) -> Result<(), Error> {
        supply.deliver(self, &depot.placed(binaries, release).await?).await
    }

    /// Makes and updates `accounts`, and removes the others that Skerry made. `kubeconfig` is for them and for recipes.
    pub async fn set_accounts(&self, accounts: &[Account], kubeconfig: Option<&str>) -> Result<(), Error> {
        let step = undoing("set up accounts", include_str!("../scripts/accounts.sh"))
            .set_list("names", accounts.iter().map(|account| &account.name))
            .set_list("hashes", accounts.iter().map(|account| account.password_hash.as_deref().unwrap_or_default()))
            .set_list("keys", accounts.iter().map(|account| account.ssh_keys.join("\n")))
            .set("kubeconfig", kubeconfig.unwrap_or_default());
        Ok(self.run(step).await.map(drop)?)
    }

    pub async fn receive_shared(&self, files: &BTreeMap<String, Vec<u8>>) -> Result<(), Error> {
        let mode = |content| if is_offer(content) { 0o600 } else { 0o644 };
        let files = Vec::from_iter(
            files.iter().map(|(name, content)| (format!("{SHARED}/{name}"), mode(content), content.clone())),
        );
        Ok(self.send_with_modes("deliver shared files", files).await?)
    }

    pub async fn read_shared(&self, name: &str) -> Result<Vec<u8>, Error> {
        let mut content = Vec::new();
        self.download(&format!("{SHARED}/{name}"), MAX_SHARED_FILE, &mut content).await?;
        Ok(content)
    }

    /// Returns the end of what it printed.
    pub async fn install(&self, job: Job) -> Result<String, Error> {
        Ok(step::tail(&self.run(job.into_step()).await?))
    }

    pub async fn uninstall(&self, name: &str) -> Result<(), Error> {
        let step = undoing(format!("uninstall {name}"), include_str!("../scripts/uninstall.sh")).set("name", name);
        Ok(self.run(step).await.map(drop)?)
    }

    /// Comes before the host is made a node of the cluster `target`, so that uninstalling `name` undoes that.
    pub async fn note_joining(&self, name: &str, target: &str) -> Result<(), Error> {
        let step = undoing("prepare to join", include_str!("../scripts/joined.sh"));
        Ok(self.run(step.set("name", name).set("target", target)).await.map(drop)?)
    }
}

/// Whether a shared file has the heading that a recipe's `offer` gives it. It then holds credentials, and only other recipes
/// read it.
fn is_offer(content: &[u8]) -> bool {
    let heading = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
    String::from_utf8_lossy(heading).strip_prefix("# ").is_some_and(|heading| heading.contains(" of "))
}
