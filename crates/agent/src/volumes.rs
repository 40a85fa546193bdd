//! Local volumes: a folder for each PersistentVolume of this node.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeSpec};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use skerry_api::names;
use skerry_api::volumes::{FOLDER, NODE_LABEL, STATE, VolumeState};
use skerry_reconcile::{Cache, Error, Result, Rounds};

/// No watch shows that a folder has gone.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);

/// Never returns.
pub async fn run(client: Client, node: &str) {
    let own = watcher::Config::default().labels(&format!("{NODE_LABEL}={}", names::to_label_value(node)));
    let volumes = Cache::<PersistentVolume>::start_with(Api::all(client), own).await;
    let round = || async {
        let mut result = Ok(());
        for volume in volumes.all() {
            result = tend(&volumes, &volume).await.and(result);
        }
        result
    };
    Rounds::default().on_change(&volumes).at_least_every(CHECK_INTERVAL).run("volume keeper", round).await;
}

/// Data goes only when Kubernetes says that its claim is gone and its policy is Delete. A volume object that
/// vanishes in any other way leaves its folder.
async fn tend(volumes: &Cache<PersistentVolume>, volume: &PersistentVolume) -> Result<()> {
    let folder = Path::new(FOLDER).join(volume.name_any());
    let is_here = |spec: &&PersistentVolumeSpec| spec.local.as_ref().is_some_and(|it| folder == Path::new(&it.path));
    let Some(spec) = volume.spec.as_ref().filter(is_here) else { return Ok(()) };
    let is_released = volume.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Released"));
    let reported = VolumeState::of(volume);
    let found = match reported {
        // The operator sees to the rest.
        Some(VolumeState::Discarded) => return Ok(()),
        // An empty folder in place of a lost one would pass for the data.
        Some(_) if !on_disk(folder.clone(), Path::try_exists).await? => VolumeState::Missing,
        _ if is_released && spec.persistent_volume_reclaim_policy.as_deref() == Some("Delete") => {
            // Were this cut short, the volume would count as lost, and the operator would delete it.
            on_disk(folder, remove).await?;
            return volumes.delete(volume).await;
        }
        Some(_) => VolumeState::Created,
        None => on_disk(folder, create).await.map(|()| VolumeState::Created)?,
    };
    if reported != Some(found) {
        volumes.annotate(volume, STATE, Some(found.as_str())).await?;
    }
    Ok(())
}

async fn on_disk<T: Send + 'static>(folder: PathBuf, work: fn(&Path) -> io::Result<T>) -> Result<T> {
    let name = folder.display().to_string();
    let result = tokio::task::spawn_blocking(move || work(&folder)).await.unwrap_or_else(|panic| Err(panic.into()));
    result.map_err(|error| Error::failing("VolumeFailed", format!("{name}: {error}")))
}

/// Any user of a pod may write to it. The folder above keeps the node's other users out.
fn create(folder: &Path) -> io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    let unfinished = folder.with_added_extension("new");
    DirBuilder::new().recursive(true).mode(0o700).create(&unfinished)?;
    fs::set_permissions(&unfinished, Permissions::from_mode(0o777))?;
    fs::rename(unfinished, folder)
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
