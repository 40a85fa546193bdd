//! A temporary home to run the binary in.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::{chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use skerry_local::{Home, ManagementCluster, Sandbox};
use tempfile::TempDir;

use super::machine::require_root_and_no_route_out;
use super::{output, processes_where, shell, succeeded};

/// The user and group id of an unprivileged user that every Debian has.
pub const NOBODY: u32 = 65534;
pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/skerry");
const BINARY: &str = env!("CARGO_BIN_EXE_skerry");

/// Purged when dropped. If its test failed, the ends of its logs are printed first.
pub struct TestHome {
    pub home: Home,
    binary: PathBuf,
    user: u32,
    folder: TempDir,
    environment: Vec<(&'static str, String)>,
}

impl TestHome {
    /// A home of root's, on the shared cache.
    pub fn new() -> Self {
        require_root_and_no_route_out();
        // /tmp is often in memory, and a host's disk takes hundreds of megabytes.
        let folder = tempfile::Builder::new().prefix("skerry-test-").tempdir_in("/var/tmp").unwrap();
        let home = Home::new(folder.path().join("home"), Home::from_env().unwrap().cache()).unwrap();
        Self { home, binary: BINARY.into(), user: 0, folder, environment: vec![] }
    }

    /// A home of [`NOBODY`]'s, with a binary and a cache of binaries where that user can reach them.
    pub fn unprivileged() -> Self {
        let mut test = Self::new();
        test.use_private_cache();
        fs::remove_file(test.home.cache().join("compressed")).unwrap();
        link_or_copy(&test.binary, test.folder.path());
        succeeded(output(Command::new("find").arg(test.folder.path()).args("-type d -exec chmod 755 {} +".split(' '))));
        chown(&test.folder, Some(NOBODY), Some(NOBODY)).unwrap();
        (test.binary, test.user) = (test.scratch("skerry"), NOBODY);
        test
    }

    /// Moves to a cache of its own with the shared one's binaries and image. Returns the shared one's path.
    pub fn use_private_cache(&mut self) -> PathBuf {
        let (shared, own) = (self.home.cache().to_owned(), self.scratch("cache"));
        fs::create_dir(&own).unwrap();
        link_or_copy(&shared.join("programs"), &own);
        fs::create_dir(own.join("packages")).unwrap();
        fs::copy(shared.join("packages/pins.txt"), own.join("packages/pins.txt")).unwrap();
        for folder in ["compressed", "sandbox"] {
            symlink(shared.join(folder), own.join(folder)).unwrap();
        }
        self.home = Home::new(self.home.path(), own).unwrap();
        shared
    }

    pub fn use_binary(&mut self, binary: PathBuf) {
        self.binary = binary;
    }

    /// From now on runs a binary that does the same, but differs.
    pub fn use_another_build(&mut self) {
        let other = self.scratch("skerry");
        // Another process writes it, or a child that a parallel test forks could hold it open and keep it from running.
        shell(&format!("cp {} {1} && printf 'another build' >>{1}", self.binary.display(), other.display()));
        self.use_binary(other);
    }

    /// For every later command, and so for the operator that `up` starts.
    pub fn set_env(&mut self, name: &'static str, value: impl ToString) {
        self.environment.push((name, value.to_string()));
    }

    /// A path for the test's own files, beside the home.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn management(&self) -> ManagementCluster {
        ManagementCluster::new(&self.home)
    }

    pub fn sandbox(&self) -> Sandbox {
        Sandbox::open(&self.home).unwrap()
    }

    pub fn address_of(&self, host: &str) -> Ipv4Addr {
        self.sandbox().hosts().unwrap().into_iter().find(|other| other.name == host).unwrap().address
    }

    /// An address on the subnet of a sandbox host: 1 is this machine's, and 200 and above are free.
    pub fn on_subnet(&self, host: &str, last: u8) -> Ipv4Addr {
        let [a, b, c, _] = self.address_of(host).octets();
        Ipv4Addr::new(a, b, c, last)
    }

    /// The binary, aimed at this home and at no cluster of the developer's.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.env("SKERRY_HOME", self.home.path()).env("SKERRY_CACHE", self.home.cache());
        command.env("HOME", self.folder.path()).env_remove("KUBECONFIG").env_remove("SUDO_UID");
        command.env("SKERRY_SOURCES", "packaged");
        command.envs(self.environment.iter().cloned()).uid(self.user).gid(self.user);
        command
    }

    /// Runs `skerry`, and gives its stdout if it succeeds, or else its stderr.
    #[track_caller]
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        output(self.command().args(arguments))
    }

    /// Runs `skerry`, which must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        succeeded(self.try_run(arguments))
    }

    /// Runs `skerry` as `sudo` would for the home's user.
    #[track_caller]
    pub fn sudo(&self, arguments: &[&str]) -> String {
        let caller = ["SUDO_UID", "SUDO_GID"].map(|variable| (variable, self.user.to_string()));
        succeeded(output(self.command().uid(0).gid(0).envs(caller).args(arguments)))
    }

    /// Runs a shell script as root in a sandbox host, which must succeed.
    #[track_caller]
    pub fn on_host(&self, name: &str, script: &str) -> String {
        self.run(&["sandbox", "exec", name, "--", "sh", "-ec", script])
    }

    /// Runs kubectl against the embedded management cluster, or the cluster of a `--kubeconfig` among the arguments.
    #[track_caller]
    pub fn try_kubectl(&self, arguments: &[&str]) -> Result<String, String> {
        let mut kubectl = Command::new(Self::cached_binary("kubectl"));
        kubectl.env("KUBECONFIG", self.management().kubeconfig_path()).env("HOME", self.folder.path());
        output(kubectl.args(arguments))
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        succeeded(self.try_kubectl(arguments))
    }

    /// Runs Helm in the namespace `tools`, which must succeed.
    #[track_caller]
    pub fn helm(&self, arguments: &[&str]) -> String {
        let mut helm = Command::new(Self::cached_binary("helm"));
        helm.env("HOME", self.scratch("helm")).env_remove("KUBECONFIG").args(["--namespace", "tools"]);
        succeeded(output(helm.args(arguments)))
    }

    /// A binary in the shared cache, by its file's name.
    pub fn cached_binary(name: &str) -> PathBuf {
        static FETCHED: LazyLock<Value> = LazyLock::new(|| {
            serde_json::from_str(&succeeded(output(
                Command::new(BINARY).args(["fetch", "-o", "json"]).env("SKERRY_SOURCES", "packaged"),
            )))
            .unwrap()
        });
        let binary = FETCHED["programs"].as_array().unwrap().iter().find(|binary| binary["name"] == name);
        binary.unwrap()["path"].as_str().unwrap().into()
    }

    /// Runs `down --purge`, and fails if any process, mount, cgroup, interface, route, rule or file of this home
    /// outlives it.
    #[track_caller]
    pub fn purge_and_check(&self) {
        let state: Value = serde_json::from_slice(&fs::read(self.home.path().join("state.json")).unwrap()).unwrap();
        let id = format!("{:08x}", state["id"].as_u64().unwrap());
        let mentions =
            |file: PathBuf, text: &str| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(text);
        let (path, cgroup) = (self.home.path().to_str().unwrap(), format!("skerry-sandbox-{id}"));
        let processes = || {
            processes_where(|process| {
                mentions(process.join("cgroup"), &cgroup)
                    || ["cmdline", "environ"].into_iter().any(|file| mentions(process.join(file), path))
            })
        };
        assert!(!processes().is_empty(), "nothing of this home runs, so there is nothing to check");

        self.run(&["down", "--purge"]);

        assert_eq!(processes(), [""; 0]);
        let machine = shell("cat /proc/self/mountinfo; ip link; ip route show table all; nft list ruleset");
        assert!(!machine.contains(&id) && !machine.contains(path), "{machine}");
        // Other tests' cgroups come and go meanwhile, which `find` complains of.
        assert_eq!(shell(&format!("find /sys/fs/cgroup -name '{cgroup}*' || true")), "");
        assert!(!self.home.path().exists());
    }
}

fn link_or_copy(from: &Path, to: &Path) {
    let copy = |flags| output(Command::new("cp").arg(flags).args([from, to]));
    succeeded(copy("-al").or_else(|_| copy("-af")));
}

impl Drop for TestHome {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let mut tail = Command::new("sh");
            tail.args(["-c", "tail -n 30 logs/*.log"]).current_dir(self.folder.path().join("home"));
            eprintln!("{}", String::from_utf8_lossy(&tail.output().map(|tail| tail.stdout).unwrap_or_default()));
        }
        // Through the library, since the command may have its reasons to refuse.
        let stopped = self.management().down().and_then(|()| Sandbox::open(&self.home)?.purge());
        assert!(stopped.is_ok() || std::thread::panicking(), "cannot purge the test's home: {stopped:?}");
    }
}
