//! Finds the repository's Markdown pages and example files.

use std::fs;
use std::path::{Path, PathBuf};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files with this extension below a folder, apart from those in hidden folders and in Cargo's output.
pub fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let sources = entries.filter(|entry| {
        let name = entry.file_name();
        name != "target" && !name.as_encoded_bytes().starts_with(b".")
    });
    let found = sources.flat_map(|entry| match entry.file_type().unwrap().is_dir() {
        true => files(&entry.path(), extension),
        false => vec![entry.path()],
    });
    let mut found = Vec::from_iter(found.filter(|path| path.extension().is_some_and(|found| found == extension)));
    found.sort();
    found
}

/// Every Markdown file below a folder.
pub fn pages(root: &Path) -> Vec<PathBuf> {
    files(root, "md")
}
