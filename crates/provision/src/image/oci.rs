//! Writes OCI image archives. The same files always give the same bytes.
//!
//! The three small JSON documents are only written, never read. For their types, oci-spec 0.10 would add fifteen crates
//! to the build, among them second versions of darling and strum, and it writes no layers or archives. It also keeps
//! annotations in a `HashMap`, whose order differs from run to run.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use serde_json::{Value, json};
use skerry_api::names::digest;

use crate::artifacts::Arch;
use crate::hasher::Hasher;

const BLOCK: usize = 256 << 10;

pub enum Content {
    /// Held open, so that a replacement on disk changes nothing.
    File(File),
    Bytes(Vec<u8>),
}

impl Content {
    pub fn open(source: impl AsRef<Path>) -> io::Result<Self> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", source.as_ref().display()));
        File::open(&source).map(Self::File).map_err(named)
    }
}

/// An uncompressed layer, which is packed anew whenever its bytes are needed.
pub struct Layer {
    files: Vec<(String, Content)>,
    pub sha256: String,
    size: u64,
}

impl Layer {
    pub fn new(files: Vec<(String, Content)>) -> io::Result<Self> {
        let mut hasher = Hasher::default();
        pack(&files, &mut hasher)?;
        Ok(Self { files, size: hasher.size(), sha256: hasher.sha256() })
    }
}

pub fn pack(files: &[(String, Content)], output: impl Write) -> io::Result<()> {
    let mut layer = tar::Builder::new(output);
    for (path, content) in files {
        match content {
            Content::Bytes(bytes) => append(&mut layer, path, bytes.len() as u64, &bytes[..])?,
            Content::File(file) => {
                // Opened anew, for a position of its own.
                let file = File::open(super::path_to(file))?;
                append(&mut layer, path, file.metadata()?.len(), BufReader::with_capacity(BLOCK, file))?;
            }
        }
    }
    layer.finish()
}

pub struct Image<'a> {
    /// With its tag, as in `localhost/skerry:1.0.0`.
    pub name: &'a str,
    pub layers: &'a [&'a Layer],
    pub entrypoint: &'a str,
}

pub fn write_archive(images: &[Image], output: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(io::BufWriter::with_capacity(BLOCK, output));
    let mut written = BTreeSet::new();
    for layer in images.iter().flat_map(|image| image.layers).filter(|layer| written.insert(&layer.sha256)) {
        // Only the header. The layer fills whole blocks, so it needs no padding.
        append(&mut archive, &format!("blobs/sha256/{}", layer.sha256), layer.size, io::empty())?;
        pack(&layer.files, archive.get_mut())?;
    }
    let manifests = images.iter().map(|image| append_manifest(&mut archive, image)).collect::<io::Result<Vec<_>>>()?;
    for (path, content) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"}).to_string()),
        ("index.json", json!({"schemaVersion": 2, "manifests": manifests}).to_string()),
    ] {
        append(&mut archive, path, content.len() as u64, content.as_bytes())?;
    }
    archive.into_inner()?.flush()
}

fn append_manifest(archive: &mut tar::Builder<impl Write>, image: &Image) -> io::Result<Value> {
    let mut blob = |kind: &str, content: Value| {
        let content = content.to_string();
        let sha256 = digest(&content);
        append(archive, &format!("blobs/sha256/{sha256}"), content.len() as u64, content.as_bytes())?;
        io::Result::Ok(descriptor(kind, &sha256, content.len() as u64))
    };
    let diff_ids: Vec<_> = image.layers.iter().map(|layer| format!("sha256:{}", layer.sha256)).collect();
    let environment = ["PATH=/", "LD_LIBRARY_PATH=/lib", super::ONE_HEAP];
    let config = json!({
        "architecture": Arch::native().to_string(),
        "os": "linux",
        "config": {"Entrypoint": [image.entrypoint], "Env": environment, "User": "65532:65532"},
        "rootfs": {"type": "layers", "diff_ids": diff_ids},
    });
    let layers = image.layers.iter().map(|layer| descriptor("layer.v1.tar", &layer.sha256, layer.size));
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": blob("config.v1+json", config)?,
        "layers": layers.collect::<Vec<_>>(),
    });
    let mut entry = blob("manifest.v1+json", manifest)?;
    let tag = image.name.rsplit(':').next();
    entry["annotations"] = json!({"io.containerd.image.name": image.name, "org.opencontainers.image.ref.name": tag});
    Ok(entry)
}

fn descriptor(kind: &str, sha256: &str, size: u64) -> Value {
    json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": format!("sha256:{sha256}"), "size": size})
}

fn append(archive: &mut tar::Builder<impl Write>, path: &str, size: u64, content: impl Read) -> io::Result<()> {
    crate::tarball::append(archive, path, 0o755, size, content)
}
