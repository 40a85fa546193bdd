//! The yardstick: real kubeadm, driven over SSH as fast as a script can, with the binaries that Skerry uses.
//!
//! Its images are made before any clock starts. All files travel at once, images straight into containerd, and nothing
//! is checked or flushed. The worker is prepared while `kubeadm init` runs. Routes and the CNI configuration are
//! written ahead, so no network add-on has to start.

use std::fs::{self, File};
use std::io;
use std::net::Ipv4Addr;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde_json::{Value, json};
use skerry_local::Home;
use skerry_provision::artifacts::{Arch, Binary, KubernetesVersion, Wanted};
use skerry_provision::vanilla::CONTROLLER_RATES;
use tempfile::TempDir;

use crate::harness::{TestHome, output};
use crate::rig::{self, block_on};

pub const COREDNS: &str = "localhost/coredns:bench";
const TOKEN: &str = "bench0.0123456789abcdef";
const WORKER_IMAGES: [&str; 3] = ["pause", "kube-proxy", "coredns"];
const CONTROL_PLANE_IMAGES: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"];

/// The controller manager's limits on requests.
#[derive(Clone, Copy, Debug)]
pub enum Rates {
    Default,
    Skerry,
}

/// A folder of archives: `programs.tar`, and one for each image.
pub struct Kit(TempDir);

impl Kit {
    pub fn prepare() -> Self {
        let folder = tempfile::Builder::new().prefix("skerry-test-").tempdir_in("/var/tmp").unwrap();
        let (home, version) = (Home::from_env().unwrap(), KubernetesVersion::default());
        let artifacts = home.artifacts().unwrap();
        let release = block_on(artifacts.choose(Wanted::Exactly(version), None)).unwrap();
        for binary in Binary::ALL {
            let artifact = block_on(artifacts.get(&release, binary)).unwrap();
            symlink(artifact.path, folder.path().join(binary.file_name())).unwrap();
        }
        fs::write(folder.path().join("pause"), skerry_provision::image::PAUSE_PROGRAM).unwrap();
        unpack_kubeadm(home.cache(), version, &folder.path().join("kubeadm"));

        let mut pack = Command::new("bash");
        pack.args(["-c", include_str!("pack.sh"), "pack"]).current_dir(&folder);
        pack.arg(skerry_local::sandbox::Image::new(&home).build().unwrap());
        output(pack.args([version.to_string(), etcd_version(folder.path()), Arch::native().to_string()])).unwrap();
        Self(folder)
    }

    pub fn installer<'a>(&'a self, test: &'a TestHome, hosts: [&str; 2]) -> Installer<'a> {
        let key = test.file("key", test.home.ssh_private_key().unwrap());
        fs::set_permissions(key, fs::Permissions::from_mode(0o600)).unwrap();
        let known =
            test.sandbox().hosts().unwrap().into_iter().map(|host| format!("{} {}\n", host.address, host.host_key));
        test.file("known_hosts", String::from_iter(known));
        let (kit, etcd_version) = (self.0.path(), etcd_version(self.0.path()));
        Installer { kit, test, addresses: hosts.map(|host| test.address_of(host)), etcd_version }
    }
}

fn etcd_version(folder: &Path) -> String {
    let report = output(Command::new(folder.join("etcd")).arg("--version")).unwrap();
    report.lines().next().and_then(|line| line.rsplit(' ').next()).unwrap().to_owned()
}

/// It comes in the kubelet's package.
fn unpack_kubeadm(cache: &Path, version: KubernetesVersion, target: &Path) {
    let pattern = format!("kubernetes-node-{version}-*.conda");
    let found = output(Command::new("find").arg(cache.join("packages")).args(["-name", &pattern])).unwrap();
    let package = found.lines().next().expect("the channel's kubernetes-node is not in the cache; run `skerry fetch`");
    let mut zip = zip::ZipArchive::new(File::open(package).unwrap()).unwrap();
    let index = (0..zip.len()).find(|index| zip.by_index(*index).unwrap().name_raw().starts_with(b"pkg-")).unwrap();
    let mut files = tar::Archive::new(ruzstd::decoding::StreamingDecoder::new(zip.by_index(index).unwrap()).unwrap());
    let mut entries = files.entries().unwrap().map(Result::unwrap);
    let mut kubeadm = entries.find(|entry| entry.path().unwrap().ends_with("bin/kubeadm")).unwrap();
    io::copy(&mut kubeadm, &mut File::create(target).unwrap()).unwrap();
}

pub struct Installer<'a> {
    kit: &'a Path,
    test: &'a TestHome,
    /// The control plane's, and the worker's.
    addresses: [Ipv4Addr; 2],
    etcd_version: String,
}

impl Installer<'_> {
    /// Calls `use_cluster` as soon as `kubeadm init` has ended, while the worker joins.
    pub fn build(&self, rates: Rates, use_cluster: impl FnOnce(&Client)) {
        thread::scope(|scope| {
            let worker = scope.spawn(|| self.prepare(1, &WORKER_IMAGES));
            self.prepare(0, &[&CONTROL_PLANE_IMAGES[..], &WORKER_IMAGES].concat());
            let kubeconfig = self.init(rates);
            scope.spawn(|| {
                worker.join().unwrap();
                self.kubeadm(1, "join", &[self.join_configuration()], "true");
            });
            let cluster = rig::connect(&kubeconfig);
            use_cluster(&cluster);
            suit_old_coredns(cluster);
        });
    }

    /// The worker stays untouched.
    pub fn build_one_node(&self) {
        self.prepare(0, &[&CONTROL_PLANE_IMAGES[..], &WORKER_IMAGES].concat());
        suit_old_coredns(rig::connect(&self.init(Rates::Default)));
    }

    /// Gives the admin's kubeconfig.
    fn init(&self, rates: Rates) -> String {
        self.kubeadm(0, "init", &self.init_configuration(rates), "cat /etc/kubernetes/admin.conf")
    }

    fn prepare(&self, host: usize, images: &[&str]) {
        let archive = |name: &str| File::open(self.kit.join(format!("{name}.tar"))).unwrap().into();
        thread::scope(|scope| {
            scope.spawn(|| self.ssh(host, "tar -x -C /", archive("programs")));
            let script = File::open(self.test.file(&format!("host-{host}.sh"), include_str!("host.sh"))).unwrap();
            self.ssh(host, &format!("bash -s {host} {}", self.addresses[1 - host]), script.into());
            for image in images {
                scope.spawn(move || self.ssh(host, "ctr --namespace k8s.io images import -", archive(image)));
            }
        });
    }

    fn kubeadm(&self, host: usize, action: &str, documents: &[Value], then: &str) -> String {
        let text = Vec::from_iter(documents.iter().map(Value::to_string)).join("\n---\n");
        let input = File::open(self.test.file(&format!("{action}.yaml"), text)).unwrap();
        let command = format!("cat >kubeadm.yaml && kubeadm {action} --config=kubeadm.yaml >&2 && {then}");
        self.ssh(host, &command, input.into())
    }

    /// With OpenSSH's fastest cipher, and a key exchange that takes it next to no time.
    fn ssh(&self, host: usize, command: &str, input: Stdio) -> String {
        let mut ssh = Command::new("ssh");
        ssh.args(["-F", "none", "-c", "aes128-gcm@openssh.com", "-o", "KexAlgorithms=curve25519-sha256"]);
        ssh.args(["-o", "BatchMode=yes", "-o", "UserKnownHostsFile=known_hosts", "-i", "key"]);
        ssh.arg(format!("root@{}", self.addresses[host])).arg(command).current_dir(self.test.scratch(""));
        let result = ssh.stdin(input).output().unwrap();
        assert!(result.status.success(), "{command}: {}", String::from_utf8_lossy(&result.stderr));
        String::from_utf8(result.stdout).unwrap()
    }

    /// Beyond names and addresses, it sets only what a sandbox host needs, and Skerry sets there too.
    fn init_configuration(&self, rates: Rates) -> [Value; 4] {
        let flags = match rates {
            Rates::Default => vec![],
            Rates::Skerry => {
                CONTROLLER_RATES.map(|(name, rate)| json!({"name": name, "value": rate.to_string()})).into()
            }
        };
        [
            json!({
                "apiVersion": "kubeadm.k8s.io/v1beta4",
                "kind": "InitConfiguration",
                "bootstrapTokens": [{"token": TOKEN}],
                "localAPIEndpoint": {"advertiseAddress": self.addresses[0]},
                "nodeRegistration": registration(),
            }),
            json!({
                "apiVersion": "kubeadm.k8s.io/v1beta4",
                "kind": "ClusterConfiguration",
                "kubernetesVersion": format!("v{}", KubernetesVersion::default()),
                "imageRepository": "localhost",
                "etcd": {"local": {"imageTag": self.etcd_version}},
                "dns": {"imageTag": "bench"},
                "networking": {"podSubnet": "10.244.0.0/16"},
                "controllerManager": {"extraArgs": flags},
            }),
            json!({
                "apiVersion": "kubelet.config.k8s.io/v1beta1",
                "kind": "KubeletConfiguration",
                "evictionHard": {"memory.available": "100Mi"},
                "imageGCHighThresholdPercent": 100,
            }),
            json!({
                "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
                "kind": "KubeProxyConfiguration",
                "conntrack": {"maxPerCore": 0},
            }),
        ]
    }

    fn join_configuration(&self) -> Value {
        let endpoint = format!("{}:6443", self.addresses[0]);
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "JoinConfiguration",
            "discovery": {"bootstrapToken": {"apiServerEndpoint": endpoint, "token": TOKEN, "unsafeSkipCAVerification": true}},
            "nodeRegistration": registration(),
        })
    }
}

/// A sandbox host cannot show the kernel's configuration.
fn registration() -> Value {
    json!({"imagePullPolicy": "Never", "ignorePreflightErrors": ["SystemVerification"]})
}

/// The pinned CoreDNS would crash on the cache's `disable` lines, and its restarts would take time from the rest.
fn suit_old_coredns(cluster: Client) {
    let maps = Api::<ConfigMap>::namespaced(cluster, "kube-system");
    let mut map = block_on(maps.get("coredns")).unwrap();
    let corefile = map.data.as_mut().unwrap().get_mut("Corefile").unwrap();
    *corefile = corefile.split_inclusive('\n').filter(|line| !line.trim().starts_with("disable ")).collect();
    block_on(maps.replace("coredns", &Default::default(), &map)).unwrap();
}
