//! One package's place in the cache.
//!
//! ```text
//! packages/PATH                   the verified package; the folder is laid out like a mirror
//! packages/pins.txt               the pins of those packages
//! programs/NAME-VERSION-HASH/     its binaries, each beside a receipt BINARY.json, and the entry's lock
//! ```
//!
//! Readers take no lock: files appear by rename, and a binary counts only while it matches its receipt.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::pins::{self, Pin};
use super::{Artifact, Binary, Error, unpack};
use crate::hasher::Hasher;

/// Among the packages, and in a mirror.
pub(super) const INDEX: &str = "pins.txt";
const RECEIPT_VERSION: u32 = 1;
const LOCK_POLL: Duration = Duration::from_millis(50);

/// What a binary was when last hashed. While its size and time stay the same, it is not hashed again.
#[derive(PartialEq, Serialize, Deserialize)]
struct Receipt {
    version: u32,
    sha256: String,
    size: u64,
    modified: (i64, i64),
}

impl Receipt {
    fn new(sha256: String, file: &Metadata) -> Self {
        Self { version: RECEIPT_VERSION, sha256, size: file.len(), modified: (file.mtime(), file.mtime_nsec()) }
    }

    fn artifact(self, path: PathBuf) -> Artifact {
        Artifact { path, sha256: self.sha256, size: self.size }
    }
}

pub(super) struct Entry {
    cache: PathBuf,
    folder: PathBuf,
    pin: Pin,
}

/// The pins of what has been downloaded, and is still there.
pub(super) fn held(cache: &Path) -> Vec<Pin> {
    let mut listed = pins::read(&cache.join("packages").join(INDEX)).unwrap_or_default();
    listed.retain(|pin| is_held(cache, pin));
    listed
}

pub(super) fn is_held(cache: &Path, pin: &Pin) -> bool {
    let entry = Entry::new(cache, pin.clone());
    cache.join("packages").join(&pin.file).exists() || pin.binaries().all(|binary| entry.inspect(binary).is_some())
}

impl Entry {
    pub fn new(cache: &Path, pin: Pin) -> Self {
        let folder = cache.join("programs").join(format!("{}-{}-{:.12}", pin.package.name(), pin.version, pin.sha256));
        Self { cache: cache.to_owned(), folder, pin }
    }

    /// The binary, if nothing has touched it since it was hashed.
    pub fn untouched(&self, binary: Binary) -> Option<Artifact> {
        let (path, receipt, file) = self.inspect(binary)?;
        (receipt == Receipt::new(receipt.sha256.clone(), &file)).then(|| receipt.artifact(path))
    }

    fn inspect(&self, binary: Binary) -> Option<(PathBuf, Receipt, Metadata)> {
        let path = self.folder.join(binary.file_name());
        let receipt = serde_json::from_slice(&fs::read(path.with_extension("json")).ok()?).ok()?;
        let file = fs::metadata(&path).ok().filter(|file| file.mode() & 0o100 != 0)?;
        Some((path, receipt, file))
    }

    /// Waits for the right to write. It polls, because many blocked threads could starve the holder of one.
    pub async fn lock(self) -> Result<Locked, Error> {
        let path = self.folder.join("lock");
        let file = (|| {
            self.create_folder(&self.folder)?;
            let file = File::options().append(true).create(true).open(&path)?;
            hand_over(&self.cache, &path).map(|()| file)
        })()
        .map_err(cannot_write(&path))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Locked { entry: self, _lock: file }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::Error(cause)) => return Err(Error::Cache { path, cause }),
            }
        }
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        folder.ancestors().take_while(|path| *path != self.cache).try_for_each(|path| hand_over(&self.cache, path))
    }
}

/// Gives what root makes to the cache's owner, who can then go on using the cache without `sudo`.
pub(crate) fn hand_over(cache: &Path, path: &Path) -> io::Result<()> {
    let (cache, file) = (fs::metadata(cache)?, fs::symlink_metadata(path)?);
    if nix::unistd::geteuid().is_root() && file.uid() != cache.uid() {
        lchown(path, Some(cache.uid()), Some(cache.gid()))?;
    }
    Ok(())
}

/// An entry that this task alone may write.
pub(super) struct Locked {
    entry: Entry,
    _lock: File,
}

impl Locked {
    pub fn pin(&self) -> &Pin {
        &self.entry.pin
    }

    fn package(&self) -> PathBuf {
        self.entry.cache.join("packages").join(&self.pin().file)
    }

    /// Gets the binary without a download, if the cache holds enough for that.
    pub fn recover(&self, binary: Binary) -> Result<Option<Artifact>, Error> {
        if let Some(artifact) = self.entry.untouched(binary) {
            return Ok(Some(artifact));
        }
        // A cache that was copied has new times on sound files.
        if let Some((path, receipt, _)) = self.entry.inspect(binary)
            && has_sha256(&path, &receipt.sha256)
        {
            return self.write_receipt(&path, receipt.sha256).map(Some).map_err(cannot_write(&path));
        }
        has_sha256(&self.package(), &self.pin().sha256).then(|| self.unpack(binary)).transpose()
    }

    pub fn begin_download(&self) -> Result<Partial, Error> {
        let package = self.package();
        let folder = package.parent().unwrap_or(&self.entry.cache);
        self.entry.create_folder(folder).and_then(|()| self.begin(&package, 0o644)).map_err(cannot_write(&package))
    }

    /// Keeps a download only if it is the pinned file.
    pub fn accept(&self, download: Partial, origin: &str) -> Result<(), Error> {
        let Pin { file, sha256: expected, .. } = self.pin().clone();
        let actual = download.content.sha256();
        if actual != expected {
            return Err(Error::Corrupt { file, origin: origin.to_owned(), expected, actual });
        }
        let index = self.entry.cache.join("packages").join(INDEX);
        self.note_in(&index).map_err(cannot_write(&index))?;
        download.commit().map_err(cannot_write(&self.package()))
    }

    /// Each line is one write, and a second heading is a comment, so other entries may add theirs at the same time.
    fn note_in(&self, index: &Path) -> io::Result<()> {
        let mut file = File::options().append(true).create(true).open(index)?;
        let heading = if file.metadata()?.len() == 0 { format!("{}\n", pins::HEADER) } else { String::new() };
        file.write_all(format!("{heading}{}\n", self.pin()).as_bytes())?;
        hand_over(&self.entry.cache, index)
    }

    /// Unpacks `wanted`, and in the same pass those of its siblings that are missing or damaged.
    pub fn unpack(&self, wanted: Binary) -> Result<Artifact, Error> {
        let pin = self.pin();
        let missing: Vec<_> = pin.binaries().filter(|&p| self.entry.untouched(p).is_none()).collect();
        unpack::each_file(&self.package(), pin.format, &mut |member, content| {
            let Some(binary) = missing.iter().find(|binary| member == Path::new(&pin.member(**binary))) else {
                return Ok(());
            };
            let path = self.entry.folder.join(binary.file_name());
            let mut file = self.begin(&path, 0o755)?;
            io::copy(&mut BufReader::with_capacity(1 << 20, content), &mut file)?;
            let sha256 = file.content.sha256();
            file.commit()?;
            self.write_receipt(&path, sha256).map(drop)
        })
        .and_then(|()| {
            self.entry.untouched(wanted).ok_or_else(|| io::Error::other(format!("it holds no {}", pin.member(wanted))))
        })
        .map_err(|cause| Error::Unpack { file: pin.file.clone(), cause })
    }

    fn write_receipt(&self, binary: &Path, sha256: String) -> io::Result<Artifact> {
        let receipt = Receipt::new(sha256, &fs::metadata(binary)?);
        let mut file = self.begin(&binary.with_extension("json"), 0o644)?;
        file.write_all(&serde_json::to_vec(&receipt)?)?;
        file.commit()?;
        Ok(receipt.artifact(binary.to_owned()))
    }

    /// The temporary name is fixed, so what a killed process left behind is overwritten rather than piling up.
    fn begin(&self, target: &Path, mode: u32) -> io::Result<Partial> {
        let path = target.with_added_extension("partial");
        let file = NamedTempFile::from_parts(File::create(&path)?, TempPath::try_from_path(&path)?);
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        hand_over(&self.entry.cache, &path)?;
        Ok(Partial { file, content: Hasher::default(), target: target.to_owned() })
    }
}

/// A file being written and hashed. Dropped, it disappears; committed, it takes its target's place at once.
pub(super) struct Partial {
    file: NamedTempFile,
    content: Hasher,
    target: PathBuf,
}

impl Partial {
    pub fn path(&self) -> &Path {
        &self.target
    }

    fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        // Closed first: a binary that is open for writing cannot be run.
        Ok(self.file.into_temp_path().persist(self.target)?)
    }
}

impl Write for Partial {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        self.content.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn has_sha256(path: &Path, expected: &str) -> bool {
    Artifact::of_file(path.into()).is_ok_and(|artifact| artifact.sha256 == expected)
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    |cause| Error::Cache { path, cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_receipt_opens() {
        let receipt: Receipt = serde_json::from_slice(&skerry_testing::fixture("receipt-v1.json")).unwrap();
        assert_eq!((receipt.version, receipt.sha256.len()), (RECEIPT_VERSION, 64));
    }
}
