//! What can go wrong in getting a binary. Each message is whole: it holds the cause and the remedy.

use std::io;
use std::path::PathBuf;

use super::Arch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no SHA-256 is pinned for {package}; write a file with the lines \"# skerry-pins 1\" and \
         \"SHA256  {release}\", and set SKERRY_PINS to its path"
    )]
    NotPinned { package: String, release: String },

    #[error(
        "no source offers {what} for {arch} ({cause}); `skerry releases` lists what can be had, and SKERRY_MIRROR or \
         SKERRY_PINS can supply more"
    )]
    NotOffered { what: String, arch: Arch, cause: String },

    #[error("SKERRY_SOURCES is {0:?}; set it to packaged or all")]
    Sources(String),

    #[error("cannot use the pins in {}: {problem}; fix the file, or set SKERRY_PINS to another", .path.display())]
    Pins { path: PathBuf, problem: String },

    #[error(
        "cannot download {file} from {origin}: {cause}; check that it can be reached, or set SKERRY_MIRROR to a URL \
         or folder that holds this file"
    )]
    Download { file: String, origin: String, cause: String },

    #[error(
        "the download of {file} from {origin} is corrupt: its SHA-256 is {actual}, not the pinned {expected}; it was \
         discarded, so fix that copy or set SKERRY_MIRROR to another source"
    )]
    Corrupt { file: String, origin: String, expected: String, actual: String },

    #[error("cannot unpack {file}: {cause}; check the cache's free space, and that the pin names the right package")]
    Unpack { file: String, cause: io::Error },

    #[error(
        "cannot write {}: {cause}; check its permissions and free space, or set SKERRY_CACHE to another folder",
        .path.display()
    )]
    Cache { path: PathBuf, cause: io::Error },

    #[error("unpacking was interrupted ({0}); try again")]
    Interrupted(#[from] tokio::task::JoinError),
}
