//! Releases that this binary has never heard of, from a mirror in upstream's layout. It is filled with the binaries of the
//! shared cache, under other versions.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{CHILD, edit, open_window, settle};
use crate::harness::{TestHome, eventually, serve, shell, window_in_hours, workload_cluster};

const KUBERNETES: [&str; 6] =
    ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl"];

struct Mirror(PathBuf);

impl Mirror {
    /// A copy of a cached binary that ends in its version, which does not keep it from running.
    fn copy(binary: &str, version: &str, folder: &str) -> String {
        format!(
            "install -D {} {folder}/{binary}; printf {version} >>{folder}/{binary}\n",
            TestHome::cached_binary(binary).display()
        )
    }

    fn run(&self, script: &str) -> String {
        shell(&format!("mkdir -p {0}; cd {0}\n{script}", self.0.display()))
    }

    /// Only the kubelet differs from version to version.
    fn kubernetes(&self, version: &str) {
        let folder = format!("dl.k8s.io/release/v{version}/bin/linux/amd64");
        let links =
            KUBERNETES.map(|it| format!("[ -e {it} ] || ln -s {}\n", TestHome::cached_binary(it).display())).concat();
        let sums = "for file in *; do openssl dgst -sha256 -r $file | head -c 64 >$file.sha256; done";
        let stable = format!("echo v{version} >dl.k8s.io/release/stable-{}.txt", &version[..4]);
        self.run(&format!("{}{stable}; cd {folder}\n{links}{sums}", Self::copy("kubelet", version, &folder)));
    }

    /// Gives its line for a pins file.
    fn archive(&self, repository: &str, version: &str, name: &str, inside: &str, binaries: &[&str]) -> String {
        let (folder, tags) = (
            format!("github.com/{repository}/releases/download/v{version}"),
            format!("api.github.com/repos/{repository}/git/matching-refs/tags"),
        );
        let copies =
            String::from_iter(binaries.iter().map(|binary| Self::copy(binary, version, &format!("stage/{inside}"))));
        let sums = if repository.contains("etcd") { "SHA256SUMS".into() } else { format!("{name}.sha256") };
        self.run(&format!(
            r#"{copies}mkdir -p {folder} {tags}; tar -C stage -c . | gzip -1 >{folder}/{name}; rm -r stage
            echo '[{{"ref": "refs/tags/v{version}"}}]' >{tags}/v
            sha256sum {folder}/{name}; cd {folder}; sha256sum {name} >{sums}"#
        ))
    }

    fn coredns(&self, version: &str) -> String {
        self.archive("coredns/coredns", version, &format!("coredns_{version}_linux_amd64.tgz"), ".", &["coredns"])
    }

    fn plugins(&self, version: &str) -> String {
        let name = format!("cni-plugins-linux-amd64-v{version}.tgz");
        self.archive(
            "containernetworking/plugins",
            version,
            &name,
            ".",
            &["bridge", "host-local", "loopback", "portmap"],
        )
    }
}

#[test]
#[ignore = "downloads and unpacks every binary, and builds a cluster of its own"]
fn an_unknown_release_is_built_patched_and_given_new_pins_in_its_window_and_outlives_its_mirror() {
    let mut test = TestHome::new();
    test.use_private_cache();
    let mirror = Mirror(test.scratch("mirror"));
    mirror.kubernetes("1.34.7");
    mirror.archive(
        "etcd-io/etcd",
        "3.5.40",
        "etcd-v3.5.40-linux-amd64.tar.gz",
        "etcd-v3.5.40-linux-amd64",
        &["etcd", "etcdctl"],
    );
    mirror.coredns("1.8.7");
    mirror.plugins("1.3.7");
    test.set_env("SKERRY_PINS", test.file("pins.txt", "# skerry-pins 1\n"));
    test.set_env("SKERRY_MIRROR", serve(Ipv4Addr::LOCALHOST, mirror.0.clone()));
    let defaults = |test: &TestHome| {
        let offers: Vec<Value> = serde_json::from_str(&test.run(&["releases", "-o", "json"])).unwrap();
        let chosen = offers.iter().filter(|offer| offer["default"] == true).take(2);
        Value::from_iter(chosen.map(|offer| json!([offer["source"], offer["tested"], offer["endOfLife"]])))
    };
    assert_eq!(defaults(&test), json!([["conda-forge", true, "2026-10-27"], ["Debian", true, null]]));
    test.set_env("SKERRY_SOURCES", "all");
    assert_eq!(defaults(&test), json!([["upstream", false, "2026-10-27"], ["upstream", false, null]]));

    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    test.apply(&workload_cluster("lab", json!({"maintenancePolicy": window_in_hours(48)})));
    settle(&test, "Ready", "Kubernetes 1.34.7 on 2 nodes");
    let components = || test.get(CHILD)["status"]["components"].take();
    assert_eq!(components(), json!({"etcd": "3.5.40", "coreDNS": "1.8.7", "cniPlugins": "1.3.7"}));
    let running = |host: &str| {
        let kubelet = "/proc/$(systemctl show -P MainPID skerry-kubelet)/exe";
        test.on_host(host, &format!("tail -c 6 {kubelet}; echo -n ' '; tail -c 5 /opt/skerry/cni/bridge"))
    };
    assert_eq!(running("b"), "1.34.7 1.3.7");

    edit(&test, json!({"kubernetesVersion": "1.34.9"}));
    settle(&test, "ReleaseUnavailable", "no source offers Kubernetes 1.34.9");
    if test.get("host/a")["status"]["facts"]["cgroupVersion"] == 1 {
        mirror.kubernetes("1.35.0");
        edit(&test, json!({"kubernetesVersion": "1.35"}));
        settle(&test, "HostUnfit", "b: Kubernetes 1.35 needs cgroup v2");
    }
    mirror.kubernetes("1.34.8");
    edit(&test, json!({"kubernetesVersion": "1.34.8"}));
    settle(&test, "WaitingForWindow", "the upgrade to 1.34.8");
    assert_eq!(running("a"), "1.34.7 1.3.7");
    open_window(&test);
    settle(&test, "Ready", "Kubernetes 1.34.8 on 2 nodes");
    assert_eq!(["a", "b"].map(running), ["1.34.8 1.3.7"; 2]);

    edit(&test, json!({"maintenancePolicy": window_in_hours(48)}));
    settle(&test, "Ready", "");
    test.file("pins.txt", format!("# skerry-pins 1\n{}\n{}\n", mirror.coredns("1.8.8"), mirror.plugins("1.3.8")));
    settle(&test, "WaitingForWindow", "the upgrade to CoreDNS 1.8.8 and CNI plugins 1.3.8");
    assert_eq!(running("b"), "1.34.8 1.3.7");
    open_window(&test);
    settle(&test, "Ready", "");
    assert_eq!(["a", "b"].map(running), ["1.34.8 1.3.8"; 2]);
    let kubectl = test.kubectl_of("lab");
    eventually("the new CoreDNS runs", || {
        let images =
            kubectl.try_line("get pods -n kube-system -l k8s-app=kube-dns --field-selector=status.phase=Running -o jsonpath={..containers[*].image}")?;
        if images.split(' ').all(|image| image.ends_with(":1.8.8")) { Ok(()) } else { Err(images) }
    });
    kubectl.try_line("rollout status -n kube-system deploy/coredns --timeout=10m").unwrap();

    // Neither a source nor the cache's own list has it any more.
    test.management().down().unwrap();
    fs::remove_dir_all(&mirror.0).and(fs::remove_dir_all(test.home.cache().join("packages"))).unwrap();
    test.file("pins.txt", "# skerry-pins 1\n");
    test.run(&["up"]);
    test.add_hosts(&["c"]);
    edit(&test, json!({"nodePools": [{"name": "main", "nodeCount": 2}]}));
    settle(&test, "Ready", "Kubernetes 1.34.8 on 3 nodes");
    assert_eq!(running("c"), "1.34.8 1.3.8");
}
