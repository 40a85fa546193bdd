//! The release that the management cluster runs. It is recorded, since etcd moves one minor at a time and never back.

use std::fs;
use std::process::Command;

use skerry_provision::artifacts::{KubernetesVersion, Pins, Project, Release};

use super::layout::Layout;
use crate::error::{Error, IoContext, Result};
use crate::home::{self, Home};

/// `None` while etcd has no data. A home without a record ran the pinned etcd.
pub(super) fn running(home: &Home, layout: &Layout) -> Result<Option<Release>> {
    match home::read_json::<Pins>(&layout.release())? {
        Some(pins) => Ok(Some(pins.at(KubernetesVersion::default()))),
        None if layout.etcd_data().exists() => Ok(Some(home.artifacts()?.pinned(KubernetesVersion::default())?)),
        None => Ok(None),
    }
}

/// While etcd is stopped. Before it gets another minor, its data is copied, for the earlier one could still open that.
pub(super) fn adopt(home: &Home, layout: &Layout, release: &Release) -> Result<()> {
    let minor = |release: &Release| release.number_of(Project::Etcd)[1];
    let earlier = running(home, layout)?.filter(|earlier| minor(earlier) != minor(release));
    if let Some(earlier) = earlier.filter(|_| layout.etcd_data().exists()) {
        let copy = layout.etcd_copy(earlier.version_of(Project::Etcd));
        if copy.exists() {
            fs::remove_dir_all(&copy).cannot("remove", &copy)?;
        }
        let mut cp = Command::new("sh");
        cp.args(["-c", r#"cp -a "$0" "$1" && sync -f "$1""#]).args([&layout.etcd_data(), &copy]);
        let output = cp.output().cannot("write", &copy)?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(Error::ManagementFailed(format!(
                "cannot copy etcd's data before its upgrade: {}",
                cause.trim()
            )));
        }
    }
    home.write_json(&layout.release(), &release.pins())
}
