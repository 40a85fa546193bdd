//! Moves a snapshot's revision past every one that the cluster has ever handed out.
//!
//! A restore would otherwise turn revisions back, and each watcher would wait for its own to come round again, serving
//! the state from before meanwhile. etcd starts at the revision of its last compaction where that is the highest it
//! knows, and refuses watches from before it, so every client lists again. `etcdutl --bump-revision` is not in etcd 3.4.
//!
//! The snapshot is a bbolt file, followed by its SHA-256. One key is set in it, which is less code than a crate that
//! maps and writes such files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

/// Each restore starts this many revisions after the last: thirty years of a thousand writes a second.
const REVISIONS_PER_EPOCH: u64 = 1_000_000_000_000;
const BUCKET: &[u8] = b"meta";
const KEY: &[u8] = b"finishedCompactRev";

/// The size of a page's header, of each element after it, and of a bucket's header.
const HEADER: usize = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
/// Places in the two meta pages that begin the file.
const PAGE_SIZE: usize = 24;
const ROOT: usize = 32;
const PAGE_COUNT: usize = 56;
const CHECKSUM: usize = 72;
/// More than the trees that are read here have. It ends a cycle.
const MAX_DEPTH: usize = 4;

/// Writes the gzipped `snapshot` to `output` as the start of `epoch`. It is unpacked in `scratch` meanwhile.
pub fn bump_revision(snapshot: &Path, epoch: u32, scratch: &Path, output: impl Write) -> io::Result<()> {
    let mut file = tempfile::tempfile_in(scratch)?;
    // gzip's own checksum stands in for the digest that is cut off here.
    let size = io::copy(&mut GzDecoder::new(File::open(snapshot)?), &mut file)?;
    file.set_len(size.checked_sub(32).ok_or_else(damaged)?)?;
    let revision = REVISIONS_PER_EPOCH.saturating_mul(epoch.into());
    set(&file, [&revision.to_be_bytes()[..], b"_", &[0; 8]].concat())?;

    file.rewind()?;
    let (mut output, mut digest) = (GzEncoder::new(output, Compression::fast()), Sha256::new());
    let mut chunk = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut chunk)? {
        digest.update(&chunk[..length]);
        output.write_all(&chunk[..length])?;
    }
    output.write_all(&digest.finalize())?;
    output.finish().map(drop)
}

/// Writes the bucket anew, with `value` under the key, as a page at the end of the file.
fn set(file: &File, value: Vec<u8>) -> io::Result<()> {
    let mut meta = [0; CHECKSUM + 8];
    file.read_exact_at(&mut meta, 0)?;
    let (page_size, page_count) = (number::<4>(&meta, PAGE_SIZE)?, number::<8>(&meta, PAGE_COUNT)?);
    if number::<8>(&meta, CHECKSUM)? != checksum(&meta) || page_size * page_count != file.metadata()?.len() {
        return Err(damaged());
    }
    let pages = Pages { file, size: page_size };
    let buckets = pages.entries(number::<8>(&meta, ROOT)?, 0)?;
    let bucket = buckets.iter().find(|entry| entry.key == BUCKET).ok_or_else(damaged)?;
    let entries = match number::<8>(&bucket.value, 0)? {
        // A small bucket has its page inside its header's value.
        0 => leaf(bucket.value.get(HEADER..).ok_or_else(damaged)?, 0)?,
        root => pages.entries(root, 0)?,
    };
    let mut entries = BTreeMap::from_iter(entries.into_iter().map(|entry| (entry.key, entry.value)));
    entries.insert(KEY.into(), value);

    file.write_all_at(&leaf_page(page_count, page_size, &entries)?, page_count * page_size)?;
    file.write_all_at(&page_count.to_le_bytes(), bucket.value_at)?;
    for at in [0, page_size] {
        file.read_exact_at(&mut meta, at)?;
        meta[PAGE_COUNT..][..8].copy_from_slice(&(page_count + 1).to_le_bytes());
        let checksum = checksum(&meta);
        meta[CHECKSUM..].copy_from_slice(&checksum.to_le_bytes());
        file.write_all_at(&meta, at)?;
    }
    Ok(())
}

struct Entry {
    key: Vec<u8>,
    value: Vec<u8>,
    /// Where in the file the value lies.
    value_at: u64,
}

struct Pages<'a> {
    file: &'a File,
    size: u64,
}

impl Pages<'_> {
    /// All that lie under a page.
    fn entries(&self, id: u64, depth: usize) -> io::Result<Vec<Entry>> {
        let (at, mut page) = (id.saturating_mul(self.size), vec![0; HEADER]);
        self.file.read_exact_at(&mut page, at)?;
        page.resize(((number::<4>(&page, 12)? + 1) * self.size) as usize, 0);
        self.file.read_exact_at(&mut page, at)?;
        match number::<2>(&page, 8)? {
            LEAF => leaf(&page, at),
            BRANCH if depth < MAX_DEPTH => {
                let children =
                    elements(&page)?.map(|element| self.entries(number::<8>(&page, element + 8)?, depth + 1));
                Ok(children.collect::<io::Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            _ => Err(damaged()),
        }
    }
}

/// Where each of a page's elements begins.
fn elements(page: &[u8]) -> io::Result<impl Iterator<Item = usize> + use<>> {
    Ok((1..=number::<2>(page, 10)? as usize).map(|index| index * HEADER))
}

fn leaf(page: &[u8], at: u64) -> io::Result<Vec<Entry>> {
    let entry = |element: usize| {
        let key = element + number::<4>(page, element + 4)? as usize;
        let value = key + number::<4>(page, element + 8)? as usize;
        let end = value + number::<4>(page, element + 12)? as usize;
        let (key, content) = page.get(key..value).zip(page.get(value..end)).ok_or_else(damaged)?;
        Ok(Entry { key: key.into(), value: content.into(), value_at: at + value as u64 })
    };
    elements(page)?.map(entry).collect()
}

fn leaf_page(id: u64, size: u64, entries: &BTreeMap<Vec<u8>, Vec<u8>>) -> io::Result<Vec<u8>> {
    let header = [&id.to_le_bytes()[..], &(LEAF as u16).to_le_bytes(), &(entries.len() as u16).to_le_bytes(), &[0; 4]];
    let (mut page, mut content) = (header.concat(), Vec::new());
    for (index, (key, value)) in entries.iter().enumerate() {
        let distance = (entries.len() - index) * HEADER + content.len();
        page.extend([0, distance, key.len(), value.len()].into_iter().flat_map(|field| (field as u32).to_le_bytes()));
        content.extend(key.iter().chain(value));
    }
    page.append(&mut content);
    if page.len() as u64 > size {
        return Err(damaged());
    }
    page.resize(size as usize, 0);
    Ok(page)
}

fn number<const BYTES: usize>(bytes: &[u8], at: usize) -> io::Result<u64> {
    let digits = bytes.get(at..at + BYTES).ok_or_else(damaged)?;
    Ok(digits.iter().rev().fold(0, |number, digit| number << 8 | u64::from(*digit)))
}

/// FNV-1a.
fn checksum(meta: &[u8; CHECKSUM + 8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    meta[HEADER..CHECKSUM].iter().fold(0xcbf2_9ce4_8422_2325, step)
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not a whole snapshot of etcd")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_no_snapshot_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        for content in [vec![], vec![0; 40], vec![0xff; 4 * 4096 + 32]] {
            let path = folder.path().join("snapshot");
            let mut packed = GzEncoder::new(File::create(&path).unwrap(), Compression::fast());
            packed.write_all(&content).unwrap();
            packed.finish().unwrap();
            assert!(bump_revision(&path, 1, folder.path(), io::sink()).is_err());
        }
    }
}
