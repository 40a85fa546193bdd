//! What is chosen from a mirror that has only checksums, since choosing downloads nothing.

use super::*;

struct Upstream(TempDir);

impl Upstream {
    fn with(releases: &[(Project, &str)]) -> Self {
        let upstream = Self(TempDir::new().unwrap());
        for (project, version) in releases {
            for file in project.binaries().map(|binary| upstream::file(binary, version, Arch::Amd64)) {
                let name = file.rsplit('/').next().unwrap();
                let listed = format!("{}  another.zip\r\n{} *./{name}\r\n", sha256(b""), sha256(file.as_bytes()));
                let text = if *project == Project::Kubernetes { sha256(file.as_bytes()) } else { listed };
                upstream.write(&upstream::checksums(*project, &file), &format!("\u{feff}{text}"));
            }
        }
        upstream
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    fn artifacts(&self, source: Source) -> Artifacts {
        Artifacts::new(self.0.path().join("cache"), source).for_arch(Arch::Amd64)
    }

    fn folder(&self) -> Artifacts {
        self.artifacts(Source::mirror(self.0.path()))
    }

    fn pinning_etcd(&self, version: &str) -> Artifacts {
        let file = upstream::file(Binary::Etcd, version, Arch::Amd64);
        self.write("own.txt", &format!("# skerry-pins 1\n{}  {file}\n", sha256(file.as_bytes())));
        self.artifacts(Source::mirror(self.0.path()).with_pins(self.0.path().join("own.txt")))
    }
}

fn versions(release: &Release) -> String {
    Project::ALL.map(|project| release.version_of(project))[..4].join(" ")
}

const ETCDS: [(Project, &str); 4] =
    [(Project::Etcd, "3.5.16"), (Project::Etcd, "3.5.36"), (Project::Etcd, "3.6.9"), (Project::Etcd, "3.7.0")];

#[test]
fn every_binary_is_built_in_for_every_tested_version() {
    let artifacts = Upstream::with(&[]).folder();
    for version in MINORS.iter().filter_map(Minor::tested) {
        assert_eq!(artifacts.pinned(version).unwrap().hashes(Binary::ALL).len(), Binary::ALL.len());
    }
}

#[tokio::test]
async fn a_new_cluster_gets_the_newest_and_keeps_it_until_its_kubernetes_changes() {
    let kubernetes = ["1.34.9", "1.34.10", "1.35.1"].map(|version| (Project::Kubernetes, version));
    let upstream = Upstream::with(&[&kubernetes[..], &ETCDS, &[(Project::CoreDns, "1.12.1")]].concat());
    // A tag without files, and a pre-release.
    ["v1.34.11", "v1.34.12-rc.0"].iter().for_each(|tag| upstream.write(&format!("dl.k8s.io/release/{tag}/x"), ""));
    let first = upstream.folder().choose(Wanted::default(), None).await.unwrap();
    assert_eq!(versions(&first), "1.34.10 3.6.9 1.12.1 1.3.0");

    let later = Upstream::with(&[(Project::Kubernetes, "1.34.12"), (Project::CoreDns, "1.13.0"), ETCDS[0]]);
    let later = later.folder();
    assert_eq!(later.choose(Wanted::default(), Some(&first)).await.unwrap(), first);
    let patched = later.choose(Wanted::Exactly("1.34.12".parse().unwrap()), Some(&first)).await.unwrap();
    assert_eq!(patched.changes_from(&first), ["Kubernetes 1.34.12", "CoreDNS 1.13.0"]);
    let stored: Pins = serde_json::from_value(serde_json::json!(patched.pins_beside(&first.pins(), |_| true))).unwrap();
    assert_eq!(versions(&stored.at(first.kubernetes)), "1.34.10 3.6.9 1.13.0 1.3.0");

    let refusal = later.choose(Wanted::Minor(36), Some(&first)).await.unwrap_err().to_string();
    assert!(refusal.starts_with("no source offers Kubernetes 1.36"), "{refusal}");
}

#[tokio::test]
async fn etcd_moves_one_minor_at_a_time_and_never_back() {
    let upstream = Upstream::with(&ETCDS);
    let steps = async |artifacts: Artifacts, mut release: Release| {
        let mut seen = vec![];
        for _ in 0..4 {
            release = artifacts.choose(Wanted::default(), Some(&release)).await.unwrap();
            seen.push(release.version_of(Project::Etcd).to_owned());
        }
        seen.dedup();
        seen.join(" ")
    };
    let at = |version| upstream.pinning_etcd(version).pinned(KubernetesVersion::default()).unwrap();
    let (oldest, safe, newest) = (at("3.4.16"), at("3.5.16"), at("3.6.9"));
    assert_eq!(steps(upstream.folder(), oldest.clone()).await, "3.5.36");
    assert_eq!(steps(upstream.folder(), safe.clone()).await, "3.5.16");
    assert_eq!(steps(upstream.pinning_etcd("3.6.9"), oldest.clone()).await, "3.5.36 3.6.9");
    assert_eq!(steps(upstream.pinning_etcd("3.6.9"), safe).await, "3.5.36 3.6.9");
    assert_eq!(steps(upstream.pinning_etcd("3.4.16"), oldest).await, "3.4.16");
    assert_eq!(steps(upstream.pinning_etcd("3.5.36"), newest).await, "3.6.9");
}

#[tokio::test]
async fn a_web_mirror_is_asked_as_the_publishers_are_and_never_when_sources_are_packaged() {
    let upstream = Upstream::with(&[(Project::Kubernetes, "1.34.9"), ETCDS[1]]);
    upstream.write("dl.k8s.io/release/stable-1.34.txt", "v1.34.9\n");
    let tags = r#"[{"ref":"refs/tags/v3.5.36"},{"ref":"refs/tags/v3.6.0-rc.1"},{"ref":"refs/tags/v3.4.40"}]"#;
    upstream.write("api.github.com/repos/etcd-io/etcd/git/matching-refs/tags/v", tags);
    let debian = |name| format!("{}  debian/pool/main/e/etcd/etcd-{name}_3.5.16-4+b1_amd64.deb\n", sha256(b""));
    upstream.write("pins.txt", &format!("# skerry-pins 1\n{}{}", debian("server"), debian("client")));
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::default());
    let source = Source::mirror(format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(serve(listener, upstream.0.path().into(), Arc::clone(&requests)));

    let packaged = upstream.artifacts(source.clone().packaged()).choose(Wanted::default(), None).await.unwrap();
    assert_eq!((versions(&packaged).as_str(), requests.load(Ordering::SeqCst)), ("1.34.3 3.5.16 1.8.4 1.3.0", 1));
    let chosen = upstream.artifacts(source).choose(Wanted::default(), None).await.unwrap();
    assert_eq!(versions(&chosen), "1.34.9 3.5.36 1.8.4 1.3.0");
}

#[tokio::test]
async fn half_of_a_release_is_no_offer() {
    let upstream = Upstream::with(&[]);
    let line = |name| format!("{}  debian/pool/main/e/etcd/etcd-{name}_3.5.16-4_amd64.deb\n", sha256(b""));
    upstream.write("pins.txt", &format!("# skerry-pins 1\n{}", line("server")));
    let artifacts = upstream.folder();
    artifacts.answers.get("debian/amd64", async { Ok(line("server") + &line("client")) }).await.unwrap();
    assert_eq!(versions(&artifacts.choose(Wanted::default(), None).await.unwrap()), "1.34.3 3.5.16 1.8.4 1.3.0");
}

#[tokio::test]
async fn no_hash_is_taken_over_plain_http() {
    let refusal = Source::mirror("http://mirror.invalid").read_list("pins.txt").await.unwrap_err();
    assert!(refusal.contains("without HTTPS"), "{refusal}");
}
