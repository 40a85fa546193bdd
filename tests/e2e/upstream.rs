//! A cluster from the upstream release layout, which is filled with the binaries of the shared cache.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{TestHome, shell, workload_cluster};

const KUBERNETES: [&str; 6] =
    ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl"];
/// Each archive, the folder inside it, and its binaries.
const ARCHIVES: [(&str, &str, &[&str]); 4] = [
    (
        "github.com/etcd-io/etcd/releases/download/v3.4.16/etcd-v3.4.16-linux-amd64.tar.gz",
        "etcd-v3.4.16-linux-amd64/",
        &["etcd", "etcdctl"],
    ),
    ("github.com/coredns/coredns/releases/download/v1.8.4/coredns_1.8.4_linux_amd64.tgz", "", &["coredns"]),
    (
        "github.com/containernetworking/plugins/releases/download/v1.3.0/cni-plugins-linux-amd64-v1.3.0.tgz",
        "./",
        &["bridge", "host-local", "loopback", "portmap"],
    ),
    ("get.helm.sh/helm-v4.2.0-linux-amd64.tar.gz", "linux-amd64/", &["helm"]),
];

/// Serves a folder below `/releases` until the tests end, and gives that URL.
pub fn serve(address: Ipv4Addr, folder: PathBuf) -> String {
    let listener = TcpListener::bind((address, 0)).unwrap();
    let url = format!("http://{}/releases", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let request = head.collect::<String>();
            let path = request.split(' ').nth(1).unwrap().strip_prefix("/releases/").unwrap();
            let mut file = File::open(folder.join(path)).unwrap();
            stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n").unwrap();
            io::copy(&mut file, &mut stream).unwrap();
        }
    });
    url
}

#[test]
#[ignore = "packs, downloads and unpacks every binary, and builds a cluster of its own"]
fn a_cluster_is_built_from_a_mirror_of_the_upstream_releases() {
    let mut test = TestHome::new();
    test.use_private_cache();
    fs::remove_dir_all(test.home.cache().join("programs")).unwrap();
    let (mirror, stage) = (test.scratch("mirror"), test.scratch("stage"));
    let link = |binary: &str, to: PathBuf| {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        symlink(TestHome::cached_binary(binary), to).unwrap();
    };
    for binary in KUBERNETES {
        link(binary, mirror.join("dl.k8s.io/release/v1.34.3/bin/linux/amd64").join(binary));
    }
    for (archive, folder, binaries) in ARCHIVES {
        binaries.iter().for_each(|binary| link(binary, stage.join(folder).join(binary)));
        let (archive, members) = (mirror.join(archive), binaries.join(&format!(" {folder}")));
        fs::create_dir_all(archive.parent().unwrap()).unwrap();
        shell(&format!("tar -C {} -chf - {folder}{members} | gzip -1 >{}", stage.display(), archive.display()));
    }
    let hashes = shell(&format!("cd {} && find -L . -type f -exec sha256sum {{}} +", mirror.display()));
    test.set_env("SKERRY_PINS", test.file("pins.txt", format!("# skerry-pins 1\n{hashes}\n")));
    test.set_env("SKERRY_MIRROR", serve(Ipv4Addr::LOCALHOST, mirror));

    test.run(&["fetch"]);
    assert_eq!(shell(&format!("ls {}/packages", test.home.cache().display())), "dl.k8s.io\nget.helm.sh\ngithub.com");
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    test.apply(&workload_cluster("upstream", json!({})));
    test.wait_for_message("workloadcluster/upstream", "Ready", "Kubernetes 1.34.3 on 2 nodes");
}
