//! A cluster's snapshots on the operator's own disk, with the keys that open them. The last outlives its cluster.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use skerry_provision::artifacts::Artifact;
use skerry_provision::vanilla::bump_revision;
use skerry_reconcile::{Error, Result};
use tempfile::NamedTempFile;

use crate::context::Context;
use crate::failure::internal;
use crate::model::Record;
use crate::store::Stored;

/// Beside the clusters' folders. It holds those of deleted clusters, each as `TIME_ID` with the time of the deletion.
const DELETED: &str = "deleted";
const KEPT_AFTER_DELETION: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEPT: usize = 8;
const NAME: &str = "%Y%m%dT%H%M%SZ";
const EXTENSION: &str = ".db.gz";
const DRAFT: &str = ".tmp";

/// One cluster's folder.
pub struct SnapshotStore(PathBuf);

impl SnapshotStore {
    pub fn of(context: &Context, cluster_id: &str) -> Self {
        Self(context.environment.snapshots.join(cluster_id))
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned()));
        let mut names = Vec::from_iter(names.filter(|name| time_of(name).is_some()));
        names.sort();
        names
    }

    pub fn last_time(&self) -> Option<Timestamp> {
        time_of(self.list().last()?)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}{EXTENSION}"))
    }

    /// A copy for etcd to start `epoch` from, which lasts as long as the file that comes with it.
    pub async fn open(self, name: String, epoch: u32) -> Result<(Artifact, NamedTempFile)> {
        let open = move || {
            let copy = || {
                let mut draft = self.draft()?;
                bump_revision(&self.path(&name), epoch, &self.0, &mut draft)?;
                Ok((Artifact::of_file(draft.path().into())?, draft))
            };
            copy().map_err(|error| self.error(error))
        };
        tokio::task::spawn_blocking(open).await.map_err(internal)?
    }

    pub fn draft(&self) -> io::Result<NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        NamedTempFile::with_prefix_in(DRAFT, &self.0)
    }

    /// Removes what an operator that was killed has left. A cluster takes one snapshot at a time, so no draft is in use.
    pub fn clear_drafts(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut drafts = files.filter(|file| file.file_name().to_string_lossy().starts_with(DRAFT));
        drafts.try_for_each(|draft| fs::remove_file(draft.path()))
    }

    /// Gives a draft its name, once it is safely on disk.
    fn keep(draft: NamedTempFile, path: PathBuf) -> io::Result<()> {
        draft.as_file().sync_all()?;
        Ok(draft.persist(path).map(drop)?)
    }

    pub fn add(&self, snapshot: NamedTempFile, time: Timestamp, record: &[u8]) -> io::Result<()> {
        let mut keys = self.draft()?;
        keys.write_all(record)?;
        Self::keep(keys, self.0.join(Record::KEY))?;
        Self::keep(snapshot, self.path(&time.strftime(NAME).to_string()))?;
        self.list().iter().rev().skip(KEPT).try_for_each(|name| fs::remove_file(self.path(name)))
    }

    /// Keeps the last snapshot of a cluster that is deleted, for a week.
    pub fn retire(&self, now: Timestamp) -> Result<()> {
        let retire = || {
            let (mut names, id) = (self.list(), self.0.file_name().unwrap_or_default().to_string_lossy());
            if names.pop().is_none() {
                return fs::remove_dir_all(&self.0);
            }
            self.clear_drafts()?;
            names.iter().try_for_each(|name| fs::remove_file(self.path(name)))?;
            let deleted = self.0.with_file_name(DELETED);
            DirBuilder::new().recursive(true).mode(0o700).create(&deleted)?;
            fs::rename(&self.0, deleted.join(format!("{}_{id}", now.strftime(NAME))))
        };
        retire().or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(self.error(error)) })
    }

    /// Removes what has been kept of deleted clusters for long enough.
    pub fn purge(root: &Path, now: Timestamp) -> io::Result<()> {
        let mut due = retired(root).filter(|(time, ..)| now.duration_since(*time) >= KEPT_AFTER_DELETION);
        due.try_for_each(|(.., folder)| fs::remove_dir_all(folder))
    }

    /// Takes over the snapshot of the last deleted cluster whose id passes `is_own`, and gives the record beside it.
    pub fn inherit(&self, is_own: impl Fn(&str) -> bool) -> Result<Option<Record>> {
        let root = self.0.parent().unwrap_or(&self.0);
        if !self.0.exists() {
            let Some((.., folder)) = retired(root).filter(|(_, id, _)| is_own(id)).max() else { return Ok(None) };
            fs::rename(folder, &self.0).map_err(|error| self.error(error))?;
        }
        let record = fs::read(self.0.join(Record::KEY)).map_err(|error| self.error(error))?;
        // The parser's message could quote a key, so it is not passed on.
        serde_json::from_slice(&record).map(Some).map_err(|_| self.error(io::Error::other("its record is unreadable")))
    }

    pub fn error(&self, error: io::Error) -> Error {
        Error::failing(
            "SnapshotFailed",
            format!("cannot use {}: {error}; check its permissions and free space", self.0.display()),
        )
    }
}

/// When each deleted cluster was deleted, its id, and its folder.
fn retired(root: &Path) -> impl Iterator<Item = (Timestamp, String, PathBuf)> {
    fs::read_dir(root.join(DELETED)).into_iter().flatten().flatten().filter_map(|folder| {
        let name = folder.file_name().into_string().ok()?;
        let (time, id) = name.split_once('_')?;
        Some((time_of(time)?, id.into(), folder.path()))
    })
}

fn time_of(name: &str) -> Option<Timestamp> {
    TimeZone::UTC.to_timestamp(DateTime::strptime(NAME, name).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_snapshot_and_its_keys_outlive_their_cluster_by_a_week() {
        let (root, deleted) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let [old, new] = ["old", "new"].map(|id| SnapshotStore(root.path().join(id)));
        for day in [1, 2] {
            let time = deleted - SignedDuration::from_hours(24 * day);
            old.add(old.draft().unwrap(), time, &skerry_testing::fixture(Record::KEY)).unwrap();
        }
        old.retire(deleted).unwrap();
        old.retire(deleted).unwrap();
        SnapshotStore::purge(root.path(), deleted + KEPT_AFTER_DELETION - SignedDuration::from_secs(1)).unwrap();
        assert!(new.inherit(|id| id == "another").unwrap().is_none());
        assert!(new.inherit(|id| id == "old").unwrap().unwrap().kubernetes.is_some());
        assert_eq!((old.list(), new.list()), (vec![], vec!["19691231T000000Z".to_owned()]));

        new.retire(deleted).unwrap();
        SnapshotStore::purge(root.path(), deleted + KEPT_AFTER_DELETION).unwrap();
        assert_eq!(retired(root.path()).count(), 0);
    }

    #[test]
    fn a_snapshot_is_known_by_the_name_that_it_was_stored_under() {
        let folder = tempfile::tempdir().unwrap();
        for file in ["20270102T030405Z.db.gz", "record.v1.json"] {
            fs::write(folder.path().join(file), "").unwrap();
        }
        let times = Vec::from_iter(
            SnapshotStore(folder.path().into()).list().iter().map(|name| time_of(name).unwrap().to_string()),
        );
        assert_eq!(times, ["2027-01-02T03:04:05Z"]);
    }
}
