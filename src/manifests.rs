//! Reads Kubernetes objects from files, folders and standard input.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;
pub use skerry_api::manifests::{Document, Lines, Unreadable, parse};
use skerry_api::manifests::{MAX_FILE_MIB, decode, documents, objects};

/// The objects of each path, in order. A folder gives its YAML and JSON files by name; `-` is standard input.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Value>> {
    let objects = Vec::from_iter(read_by_file(paths)?.into_iter().flat_map(|(_, objects)| objects));
    ensure!(!objects.is_empty(), "there are no objects in what -f names");
    Ok(objects)
}

pub fn read_by_file(paths: &[PathBuf]) -> anyhow::Result<Vec<(PathBuf, Vec<Value>)>> {
    let mut read = Vec::new();
    for path in paths {
        for file in files(path, false).with_context(|| format!("cannot read {}", path.display()))? {
            let objects = read_file(&file).and_then(objects);
            let objects = objects.with_context(|| format!("cannot read {}", file.display()))?;
            read.push((file, objects));
        }
    }
    Ok(read)
}

/// A file, or those of a folder. With `descend`, also of the folders below it that are neither hidden nor links.
pub fn files(path: &Path, descend: bool) -> io::Result<Vec<PathBuf>> {
    if path == "-" || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_manifest =
        |extension: &std::ffi::OsStr| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let path = entry.path();
        if path.is_file() && path.extension().is_some_and(is_manifest) {
            found.push(path);
        } else if descend && entry.file_type()?.is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            let below = files(&path, descend);
            found.extend(below.map_err(|error| io::Error::other(format!("{}: {error}", entry.file_name().display())))?);
        }
    }
    found.sort();
    Ok(found)
}

pub fn read_file(path: &Path) -> Result<Vec<Document>, Unreadable> {
    documents(&read_text(path)?)
}

pub fn read_text(path: &Path) -> Result<String, Unreadable> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((MAX_FILE_MIB << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(Unreadable { line: None, message: format!("it is larger than {MAX_FILE_MIB} MiB; split it") });
    }
    decode(bytes)
}
