//! The cache against a mirror on loopback that can be corrupted, repaired and taken away.

mod choice;

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;

const PACKAGE: &str = "linux-aarch64/etcd-9.9-0.conda";
const ETCD: &[u8] = b"#!/bin/sh\necho etcd\n";

struct Mirror {
    folder: TempDir,
    artifacts: Artifacts,
    requests: Arc<AtomicUsize>,
}

impl Mirror {
    async fn serving(file: &str, package: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        let (served, pins) = (folder.path().join(file), folder.path().join("pins"));
        fs::create_dir_all(served.parent().unwrap()).unwrap();
        fs::write(&served, package).unwrap();
        fs::write(&pins, format!("# skerry-pins 1\n{}  {file}\n", sha256(package))).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let source = Source::mirror(format!("http://ops:secret@{}", listener.local_addr().unwrap())).with_pins(pins);
        let requests = Arc::default();
        tokio::spawn(serve(listener, folder.path().to_owned(), Arc::clone(&requests)));
        Self { artifacts: Artifacts::new(folder.path().join("cache"), source).for_arch(Arch::Arm64), folder, requests }
    }

    async fn new() -> Self {
        Self::serving(PACKAGE, &conda()).await
    }

    async fn get(&self, binary: Binary) -> Result<Artifact, Error> {
        self.artifacts.get(&self.artifacts.pinned(KubernetesVersion::default())?, binary).await
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

async fn serve(listener: TcpListener, folder: PathBuf, requests: Arc<AtomicUsize>) {
    while let Ok((mut stream, _)) = listener.accept().await {
        requests.fetch_add(1, Ordering::SeqCst);
        let mut lines = BufReader::new(&mut stream).lines();
        let request = lines.next_line().await.unwrap().unwrap();
        while lines.next_line().await.unwrap().is_some_and(|header| !header.is_empty()) {}
        let response = match fs::read(folder.join(&request.split(' ').nth(1).unwrap()[1..])) {
            Ok(body) => [b"HTTP/1.0 200 OK\r\n\r\n".to_vec(), body].concat(),
            Err(_) => b"HTTP/1.0 404 Not Found\r\n\r\n".to_vec(),
        };
        stream.write_all(&response).await.unwrap();
    }
}

fn sha256(bytes: &[u8]) -> String {
    skerry_api::names::hex(&Sha256::digest(bytes))
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

fn conda() -> Vec<u8> {
    let tar = tar(&[("bin/etcd", ETCD), ("bin/etcdctl", b"etcdctl")]);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("pkg-etcd-9.9-0.tar.zst", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    zip.write_all(&ruzstd::encoding::compress_to_vec(&tar[..], ruzstd::encoding::CompressionLevel::Fastest)).unwrap();
    zip.finish().unwrap().into_inner()
}

#[tokio::test]
async fn many_tasks_share_one_download() {
    let mirror = Mirror::new().await;
    let gets = [Binary::Etcd, Binary::Etcdctl].repeat(8).into_iter().map(|binary| mirror.get(binary));
    let artifacts = futures::future::try_join_all(gets).await.unwrap();

    assert_eq!(mirror.requests(), 1);
    assert_eq!(fs::read(&artifacts[0].path).unwrap(), ETCD);
    assert_eq!((artifacts[0].sha256.clone(), artifacts[0].size), (sha256(ETCD), ETCD.len() as u64));
    assert_eq!(fs::read(&artifacts[1].path).unwrap(), b"etcdctl");
}

#[tokio::test]
async fn a_corrupt_download_is_explained_discarded_and_works_once_fixed() {
    let mirror = Mirror::new().await;
    fs::write(mirror.path(PACKAGE), &conda()[..100]).unwrap();

    let message = mirror.get(Binary::Etcd).await.unwrap_err().to_string();
    assert!(message.contains("is corrupt") && message.contains("SKERRY_MIRROR"), "{message}");
    assert_eq!(fs::read_dir(mirror.path("cache/packages/linux-aarch64")).unwrap().count(), 0);

    fs::write(mirror.path(PACKAGE), conda()).unwrap();
    assert_eq!(mirror.get(Binary::Etcd).await.unwrap().sha256, sha256(ETCD));
}

#[tokio::test]
async fn a_missing_file_is_reported_without_the_mirrors_password() {
    let mirror = Mirror::new().await;
    fs::remove_file(mirror.path(PACKAGE)).unwrap();
    let message = mirror.get(Binary::Etcd).await.unwrap_err().to_string();
    assert!(message.contains("404") && message.contains(PACKAGE) && !message.contains("secret"), "{message}");
}

#[tokio::test]
async fn a_damaged_binary_is_unpacked_again_without_a_download() {
    let mirror = Mirror::new().await;
    let etcd = mirror.get(Binary::Etcd).await.unwrap();
    let damages: [fn(File); 2] = [
        |file| file.set_len(3).unwrap(),
        |file| file.write_all_at(b"?", 0).and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH)).unwrap(),
    ];
    for damage in damages {
        damage(File::options().write(true).open(&etcd.path).unwrap());
        assert_eq!(mirror.get(Binary::Etcd).await.unwrap(), etcd);
        assert_eq!(fs::read(&etcd.path).unwrap(), ETCD);
    }
    assert_eq!(mirror.requests(), 1);
}

#[tokio::test]
async fn a_damaged_package_is_downloaded_again_only_when_needed() {
    let mirror = Mirror::new().await;
    let etcd = mirror.get(Binary::Etcd).await.unwrap();
    fs::write(mirror.path("cache/packages").join(PACKAGE), "damaged").unwrap();
    File::open(&etcd.path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!((mirror.get(Binary::Etcd).await.unwrap(), mirror.requests()), (etcd.clone(), 1));

    fs::remove_file(&etcd.path).unwrap();
    assert_eq!((mirror.get(Binary::Etcd).await.unwrap(), mirror.requests()), (etcd, 2));
}

#[tokio::test]
async fn a_folder_of_older_packages_serves_as_a_mirror() {
    let mut package = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    package.write_all(&tar(&[("bin/etcd", ETCD)])).unwrap();
    let mut mirror = Mirror::serving("linux-aarch64/etcd-9.9-0.tar.bz2", &package.finish().unwrap()).await;
    mirror.artifacts.source = Source::mirror(mirror.folder.path()).with_pins(mirror.path("pins"));

    assert_eq!(mirror.get(Binary::Etcd).await.unwrap().sha256, sha256(ETCD));
    assert!(mirror.get(Binary::Etcdctl).await.unwrap_err().to_string().contains("holds no bin/etcdctl"));
    assert_eq!(mirror.requests(), 0);
}

#[tokio::test]
async fn a_package_without_a_pin_says_how_to_supply_one() {
    let message = Mirror::new().await.get(Binary::Kubelet).await.unwrap_err().to_string();
    assert!(message.contains("kubelet on arm64") && message.contains("SKERRY_PINS"), "{message}");
}

#[tokio::test]
async fn each_upstream_release_is_fetched_by_its_published_path_and_unpacked() {
    for (binary, file, member) in [
        (Binary::Kubelet, "dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubelet", None),
        (
            Binary::Etcdctl,
            "github.com/etcd-io/etcd/releases/download/v3.5.5/etcd-v3.5.5-linux-arm64.tar.gz",
            Some("etcd-v3.5.5-linux-arm64/etcdctl"),
        ),
        (
            Binary::CoreDns,
            "github.com/coredns/coredns/releases/download/v1.12.1/coredns_1.12.1_linux_arm64.tgz",
            Some("coredns"),
        ),
        (
            Binary::CniBridge,
            "github.com/containernetworking/plugins/releases/download/v1.3.0/cni-plugins-linux-arm64-v1.3.0.tgz",
            Some("./bridge"),
        ),
        (Binary::Helm, "get.helm.sh/helm-v4.0.0-rc.1-linux-arm64.tar.gz", Some("linux-arm64/helm")),
    ] {
        let package = member.map_or(ETCD.to_vec(), |member| {
            let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            archive.write_all(&tar(&[("LICENSE", b"text"), (member, ETCD)])).unwrap();
            archive.finish().unwrap()
        });
        let mirror = Mirror::serving(file, &package).await;
        assert_eq!(fs::read(mirror.get(binary).await.unwrap().path).unwrap(), ETCD, "{file}");
        assert_eq!(fs::read(mirror.path("cache/packages").join(file)).unwrap(), package);
        let pin = mirror.artifacts.own_pins().unwrap().remove(0);
        assert_eq!(source::published_at(&pin).await.unwrap().as_str(), format!("https://{file}"));

        let message = mirror.get(Binary::KubeProxy).await.unwrap_err().to_string();
        assert!(message.contains("SHA256  dl.k8s.io/release/v1.34.3/bin/linux/arm64/kube-proxy"), "{message}");
    }
}
