//! What hosts are sent, and the operator's compressed copy of it: `compressed/SHA256.gz` in its cache.
//!
//! The format is gzip, since that is the one which every host can unpack with what it has.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use futures::future::try_join_all;

use crate::artifacts::{Artifact, hand_over};
use crate::blocking;
use crate::hasher::Hasher;
use crate::image::NodeImages;

/// Room for about five releases. The copies that were used last are kept.
const LIMIT_BYTES: u64 = 1 << 30;
const BLOCK: usize = 256 << 10;

/// A file that holds no secret, so that hosts may keep it and pass it on.
#[derive(Clone)]
pub struct Parcel {
    pub sha256: String,
    pub size: u64,
    content: Content,
}

#[derive(Clone)]
enum Content {
    File(PathBuf),
    /// Their archive, which is packed anew whenever its bytes are needed.
    Images(Arc<NodeImages>),
}

impl From<Artifact> for Parcel {
    fn from(Artifact { path, sha256, size }: Artifact) -> Self {
        Self { sha256, size, content: Content::File(path) }
    }
}

impl Parcel {
    pub(crate) fn of_images(images: Arc<NodeImages>) -> io::Result<Self> {
        let mut hasher = Hasher::default();
        images.write_archive(&mut hasher)?;
        Ok(Self { sha256: hasher.sha256(), size: hasher.size(), content: Content::Images(images) })
    }

    fn write(&self, output: &mut impl Write) -> io::Result<()> {
        match &self.content {
            Content::File(path) => io::copy(&mut BufReader::with_capacity(BLOCK, File::open(path)?), output).map(drop),
            Content::Images(images) => images.write_archive(output),
        }
    }
}

/// Any number of tasks and processes may share one.
#[derive(Clone)]
pub(crate) struct Compressed {
    cache: PathBuf,
}

impl Compressed {
    pub fn new(cache: PathBuf) -> Self {
        Self { cache }
    }

    fn folder(&self) -> PathBuf {
        self.cache.join("compressed")
    }

    fn path(&self, parcel: &Parcel) -> PathBuf {
        self.folder().join(format!("{}.gz", parcel.sha256))
    }

    /// Side by side, and off the runtime's threads.
    pub async fn open_all(&self, parcels: Vec<Parcel>) -> io::Result<Vec<File>> {
        let open = |parcel| {
            let store = self.clone();
            blocking(move || store.open(&parcel))
        };
        try_join_all(parcels.into_iter().map(open)).await
    }

    /// Compresses the parcel first, if this is its first use.
    pub fn open(&self, parcel: &Parcel) -> io::Result<File> {
        let path = self.path(parcel);
        let open = || {
            if !path.exists() {
                self.compress(parcel, &path)?;
            }
            File::open(&path)
        };
        let file = open().map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
        // In a cache that is someone else's, it only leaves sooner.
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    fn compress(&self, parcel: &Parcel, path: &Path) -> io::Result<()> {
        let partial = path.with_extension("partial");
        fs::create_dir_all(self.folder())?;
        hand_over(&self.cache, &self.folder())?;
        let file = File::options().append(true).create(true).open(&partial)?;
        file.lock()?;
        if path.exists() {
            return Ok(());
        }
        hand_over(&self.cache, &partial)?;
        file.set_len(0)?;
        let mut encoder = GzEncoder::new(BufWriter::with_capacity(BLOCK, &file), Compression::default());
        let written = parcel.write(&mut encoder).and_then(|()| encoder.finish()?.flush());
        // A full disk gets its room back.
        written.and_then(|()| file.sync_all()).inspect_err(|_| _ = file.set_len(0))?;
        fs::rename(partial, path)?;
        self.trim(LIMIT_BYTES)
    }

    fn trim(&self, limit: u64) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((Reverse(file.modified().ok()?), file.len(), entry.path()))
        };
        let (mut files, mut total) = (Vec::from_iter(fs::read_dir(self.folder())?.flatten().filter_map(describe)), 0);
        files.sort();
        for (_, size, path) in files {
            total += size;
            if total > limit {
                // Another process may be trimming too.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    /// For when a host has not taken the parcel. A copy that has been damaged here would fail every try.
    pub fn discard_if_damaged(&self, parcel: &Parcel) -> io::Result<()> {
        let (path, mut hasher) = (self.path(parcel), Hasher::default());
        let is_whole = io::copy(&mut GzDecoder::new(File::open(&path)?), &mut hasher).is_ok();
        if is_whole && hasher.sha256() == parcel.sha256 { Ok(()) } else { fs::remove_file(path) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parcel(folder: &Path, text: &str) -> Parcel {
        fs::write(folder.join(text), text.repeat(1000)).unwrap();
        Artifact::of_file(folder.join(text)).unwrap().into()
    }

    fn unpacked(store: &Compressed, parcel: &Parcel) -> io::Result<String> {
        io::read_to_string(GzDecoder::new(store.open(parcel)?))
    }

    #[test]
    fn a_copy_is_made_once_and_again_only_if_it_is_damaged() {
        let cache = tempfile::tempdir().unwrap();
        let (store, parcel) = (Compressed::new(cache.path().into()), parcel(cache.path(), "a"));
        store.open(&parcel).unwrap();
        fs::rename(cache.path().join("a"), cache.path().join("away")).unwrap();
        store.discard_if_damaged(&parcel).unwrap();
        assert_eq!(unpacked(&store, &parcel).unwrap(), "a".repeat(1000));

        fs::rename(cache.path().join("away"), cache.path().join("a")).unwrap();
        fs::write(store.path(&parcel), "damaged").unwrap();
        assert!(unpacked(&store, &parcel).is_err());
        store.discard_if_damaged(&parcel).unwrap();
        assert_eq!(unpacked(&store, &parcel).unwrap(), "a".repeat(1000));
    }

    #[test]
    fn the_copies_that_were_used_last_are_kept() {
        let cache = tempfile::tempdir().unwrap();
        let (store, parcels) = (Compressed::new(cache.path().into()), ["a", "b"].map(|it| parcel(cache.path(), it)));
        parcels.iter().for_each(|parcel| store.open(parcel).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap());
        store.trim(store.open(&parcels[0]).unwrap().metadata().unwrap().len()).unwrap();
        assert_eq!(parcels.map(|parcel| store.path(&parcel).exists()), [true, false]);
    }
}
