//! The script that places files, run on a folder in place of a machine.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use skerry_api::names::digest;

use super::parcel::Compressed;
use crate::artifacts::Artifact;
use crate::step::{self, Machine, Step};
use crate::transport::Process;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("stamps")).unwrap();
        fs::write(folder.path("claim"), "lab\n").unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn cached(&self, text: &str) -> PathBuf {
        self.path("cache").join(digest(text))
    }

    /// Places a file for each text, named like it. Gives those that it has placed.
    async fn place(&self, source: &str, texts: &[&str], limits: [u64; 2]) -> Vec<String> {
        let compress = |text: &&str| {
            fs::write(self.path("original"), text).unwrap();
            let parcel = Artifact::of_file(self.path("original")).unwrap().into();
            Compressed::new(self.0.path().into()).open(&parcel).unwrap()
        };
        let copies = Vec::from_iter(texts.iter().map(compress));
        let step = Step::new("place", include_str!("../../scripts/transfer/upload.sh"))
            .set("state", self.0.path().display())
            .set("claim_file", self.path("claim").display())
            .set("binary_cache", self.path("cache").display())
            .set("claim", "lab")
            .set("source", source)
            .set_list("paths", texts.iter().map(|text| self.path("bin").join(text).display().to_string()))
            .set_list("digests", texts.iter().map(digest))
            .set_list("lengths", copies.iter().map(|copy| copy.metadata().unwrap().len()))
            .set("cache_limit", limits[0])
            .set("least_free", limits[1])
            .input_files(copies);
        let report = Machine::new(Box::new(Process::new("sh", ["-c"])), "root").run(step).await.unwrap();
        let is_placed = |text: &&&str| step::pairs(&report).any(|pair| pair == ("placed", &digest(text)));
        texts.iter().filter(is_placed).map(ToString::to_string).collect()
    }

    fn release(&self) {
        fs::remove_dir_all(self.path("bin")).unwrap();
    }
}

const ROOMY: [u64; 2] = [1000, 0];

#[tokio::test]
async fn a_cached_file_is_used_only_if_it_still_has_its_hash() {
    let (folder, texts) = (Folder::new(), ["changed", "linked", "missing", "sound"]);
    assert_eq!(folder.place("gzip", &texts, ROOMY).await, texts);
    assert_eq!(folder.place("cache", &texts, ROOMY).await, texts);
    folder.release();
    fs::write(folder.cached("changed"), "chanced").unwrap();
    fs::rename(folder.cached("linked"), folder.path("elsewhere")).unwrap();
    symlink(folder.path("elsewhere"), folder.cached("linked")).unwrap();
    fs::remove_file(folder.cached("missing")).unwrap();

    assert_eq!(folder.place("cache", &texts, ROOMY).await, ["sound"]);
    assert_eq!(["bin", "cache"].map(|name| fs::read_dir(folder.path(name)).unwrap().count()), [1, 1]);
    let sound = fs::metadata(folder.path("bin/sound")).unwrap();
    assert_eq!((sound.nlink(), sound.mode() & 0o7777), (2, 0o755));
}

#[tokio::test]
async fn the_cache_keeps_what_was_used_last_and_on_a_full_disk_only_what_is_installed() {
    let folder = Folder::new();
    let kept = || ["one", "two", "six", "ten"].map(|text| folder.cached(text).exists());
    folder.place("gzip", &["one", "two"], ROOMY).await;
    for text in ["one", "two"] {
        fs::File::open(folder.cached(text)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    folder.release();
    folder.place("cache", &["one"], ROOMY).await;
    folder.place("gzip", &["six"], [6, 0]).await;
    assert_eq!(kept(), [true, false, true, false]);

    fs::remove_file(folder.path("bin/one")).unwrap();
    folder.place("gzip", &["ten"], [1000, 1 << 62]).await;
    assert_eq!(kept(), [false, false, true, true]);
}

#[tokio::test]
async fn a_host_without_room_for_a_cache_still_gets_its_files() {
    let folder = Folder::new();
    fs::write(folder.path("cache"), "not a folder").unwrap();
    assert_eq!(folder.place("gzip", &["one"], ROOMY).await, ["one"]);
    assert_eq!(fs::read_to_string(folder.path("bin/one")).unwrap(), "one");
}

#[tokio::test]
async fn a_cache_that_is_a_link_is_neither_filled_nor_trimmed() {
    let folder = Folder::new();
    fs::create_dir(folder.path("elsewhere")).unwrap();
    fs::write(folder.path("elsewhere/theirs"), "data").unwrap();
    symlink(folder.path("elsewhere"), folder.path("cache")).unwrap();
    assert_eq!(folder.place("gzip", &["one"], [0, 0]).await, ["one"]);
    assert!(folder.path("elsewhere/theirs").exists() && !folder.cached("one").exists());
}

#[test]
fn a_host_sends_only_files_of_its_cache_and_only_for_its_token() {
    let (folder, one) = (Folder::new(), digest("one"));
    fs::create_dir(folder.path("cache")).unwrap();
    fs::write(folder.cached("one"), "one").unwrap();
    fs::write(folder.path("token"), "word\n").unwrap();
    for (request, answer) in [
        (format!("word {one} {one}"), "oneone"),
        (format!("other {one}"), ""),
        (format!("* {one}"), ""),
        (format!("word {one} ../claim"), ""),
        ("word *".into(), ""),
        ("word".into(), ""),
    ] {
        fs::write(folder.path("request"), format!("{request}\n")).unwrap();
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", include_str!("../../scripts/transfer/send.sh"), "send"]);
        bash.args(["token", "cache"].map(|name| folder.path(name)))
            .stdin(fs::File::open(folder.path("request")).unwrap());
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap(), answer, "{request}");
    }
}
