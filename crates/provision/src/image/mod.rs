//! Container images made from binaries at hand, so that a cluster needs no registry.
//!
//! Skerry's image is the running binary with the C library that it runs on. A node unpacks that same image as its
//! agent and starts it through the image's loader, so the node's own C library may be of any age.

mod oci;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use oci::{Content, Image, Layer};
use skerry_api::names::digest;

pub const SKERRY: &str = concat!("localhost/skerry:", env!("CARGO_PKG_VERSION"));
pub const PAUSE: &str = "localhost/skerry/pause:1";
/// Where Skerry's binary lies in its image.
pub const PROGRAM: &str = "/skerry";
/// The C library otherwise keeps a heap for each thread, and none reuses what another has freed.
pub const ONE_HEAP: &str = "MALLOC_ARENA_MAX=1";

#[cfg(target_arch = "x86_64")]
pub(crate) const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";
#[cfg(target_arch = "aarch64")]
pub(crate) const LOADER: &str = "/lib/ld-linux-aarch64.so.1";

/// What Rust and Go binaries link or load. Newer C libraries have folded some of these in, and ship none.
const LIBRARIES: [&str; 9] = [
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libnss_dns.so.2",
    "libnss_files.so.2",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
];
/// Where distributions keep the CAs that HTTPS clients trust. The image has them at the first.
const ROOT_CERTIFICATES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];
pub const PAUSE_PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/pause"));

/// Writes Skerry's image as an OCI archive under `name`.
pub fn write_skerry(name: &str, output: impl Write) -> io::Result<()> {
    oci::write_archive(&[Image { name, layers: &[&libraries()?, &program()?], entrypoint: PROGRAM }], output)
}

/// Writes the files of Skerry's image as a plain tar archive.
pub fn write_files(output: impl Write) -> io::Result<()> {
    oci::pack(&Vec::from_iter(library_files()?.into_iter().chain([program_file()?])), output)
}

pub fn coredns(version: &str) -> String {
    format!("localhost/skerry/coredns:{}", version.replace('+', "-"))
}

/// Those that every node has.
pub(crate) fn all(coredns_version: &str) -> [String; 3] {
    [SKERRY.into(), PAUSE.into(), coredns(coredns_version)]
}

/// Every image that a node needs.
pub(crate) struct NodeImages {
    libraries: Layer,
    program: Layer,
    pause: Layer,
    coredns: Layer,
    coredns_name: String,
    /// Tells one build of Skerry from another. It leaves out the libraries, which come from the operator's machine: any
    /// set that runs the binary will do, and an update of that machine's packages must restart nothing on the nodes.
    pub build: String,
}

impl NodeImages {
    pub fn new(coredns: &Path, version: &str) -> io::Result<Self> {
        Self::of(libraries()?, program()?, coredns, version)
    }

    fn of(libraries: Layer, program: Layer, coredns: &Path, version: &str) -> io::Result<Self> {
        let coredns_name = self::coredns(version);
        let pause = Layer::new(vec![("/pause".into(), Content::Bytes(PAUSE_PROGRAM.into()))])?;
        let coredns = Layer::new(vec![("/coredns".into(), Content::open(coredns)?)])?;
        let build = digest([&program, &pause, &coredns].map(|layer| layer.sha256.as_str()).concat() + version);
        Ok(Self { libraries, program, pause, coredns, coredns_name, build })
    }

    /// The digests of the layers that make up the agent.
    pub fn agent_layers(&self) -> [&str; 2] {
        [&self.libraries.sha256, &self.program.sha256]
    }

    pub fn write_archive(&self, output: impl Write) -> io::Result<()> {
        let images = [
            Image { name: SKERRY, layers: &[&self.libraries, &self.program], entrypoint: PROGRAM },
            Image { name: PAUSE, layers: &[&self.pause], entrypoint: "/pause" },
            Image { name: &self.coredns_name, layers: &[&self.libraries, &self.coredns], entrypoint: "/coredns" },
        ];
        oci::write_archive(&images, output)
    }
}

/// A path that leads to an open file, whatever has become of its name.
fn path_to(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn program() -> io::Result<Layer> {
    Layer::new(vec![program_file()?])
}

fn program_file() -> io::Result<(String, Content)> {
    // Still this binary, even if an upgrade has since replaced its file.
    Ok((PROGRAM.into(), Content::open("/proc/self/exe")?))
}

fn libraries() -> io::Result<Layer> {
    Layer::new(library_files()?)
}

fn library_files() -> io::Result<Vec<(String, Content)>> {
    let folders = library_folders()?;
    let mut files = vec![(LOADER.into(), Content::open(LOADER)?)];
    for name in LIBRARIES {
        if let Some(source) = folders.iter().map(|folder| folder.join(name)).find(|source| source.exists()) {
            files.push((format!("/lib/{name}"), Content::open(source)?));
        }
    }
    if let Some(roots) = ROOT_CERTIFICATES.iter().find(|roots| Path::new(roots).exists()) {
        // Some tools rewrite this file in place, which would change a layer whose digest is already taken.
        files.push((ROOT_CERTIFICATES[0].into(), Content::Bytes(fs::read(roots)?)));
    }
    Ok(files)
}

/// The folders from which this process has loaded libraries.
fn library_folders() -> io::Result<Vec<PathBuf>> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let files = maps.lines().filter_map(|line| line.find('/').map(|start| &line[start..]));
    Ok(files.filter(|file| file.contains(".so")).filter_map(|file| Some(Path::new(file).parent()?.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn building_twice_gives_the_same_archive_so_that_a_restarted_operator_uploads_nothing() {
        let build = |coredns: &str| {
            let images = NodeImages::new(Path::new(coredns), "1").unwrap();
            let mut hasher = crate::hasher::Hasher::default();
            images.write_archive(&mut hasher).unwrap();
            (hasher.sha256(), images.build)
        };
        assert_eq!(build("/bin/sh"), build("/bin/sh"));
        assert_ne!(build("/bin/sh").1, build("/bin/cat").1);
    }

    #[test]
    fn another_c_library_or_ca_bundle_on_this_machine_is_the_same_build() {
        let layer = |text: &str| Layer::new(vec![("/file".into(), Content::Bytes(text.into()))]).unwrap();
        let images =
            |libraries, program| NodeImages::of(layer(libraries), layer(program), Path::new("/bin/sh"), "1").unwrap();
        let (before, updated) = (images("libc 1", "skerry 1"), images("libc 2", "skerry 1"));
        assert_eq!(before.build, updated.build);
        assert_ne!(before.agent_layers(), updated.agent_layers());
        assert_ne!(before.build, images("libc 1", "skerry 2").build);
    }
}
