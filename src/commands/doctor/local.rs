//! The checks of this machine: its folders, the embedded management cluster, and what `host add` and the sandbox need.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::ensure;
use kube::ResourceExt;
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};
use skerry_api::skerry::Host;
use skerry_api::wording::count;
use skerry_local::management::Component;
use skerry_local::{Home, ManagementCluster, Sandbox};
use skerry_provision::artifacts::{Artifacts, Binary, Wanted};
use skerry_view::sleep::HostSleep;

use super::{Check, Level, space};
use crate::target::{Target, TargetArgs};

const READY_TIMEOUT: Duration = Duration::from_secs(15);

pub async fn examine(target: &TargetArgs) -> anyhow::Result<Vec<Check>> {
    ensure!(
        !target.is_given(),
        "without --host this examines the machine that it runs on; for a cluster, use `skerry status`"
    );
    let home = Home::from_env()?;
    let mut checks = Vec::new();
    for (name, path, variable) in [("home", home.path(), "SKERRY_HOME"), ("cache", home.cache(), "SKERRY_CACHE")] {
        checks.extend(folder(name, path, variable));
    }
    checks.push(binaries(&home).await);
    checks.extend(management(&home).await);
    checks.push(match Command::new("ssh").arg("-V").output() {
        Ok(version) => Level::Ok.of("ssh", String::from_utf8_lossy(&version.stderr).trim()),
        Err(error) => Level::Warning.of("ssh", format!("`host add` cannot run ssh: {error}; install OpenSSH's client")),
    });
    checks.extend(sandbox(&home).await.unwrap_or_else(|error| vec![Level::Error.of("home", error)]));
    Ok(checks)
}

/// One that is missing is judged by the folder in which it would be made.
fn folder(name: &'static str, path: &Path, variable: &str) -> Vec<Check> {
    let present = path.ancestors().find(|path| path.exists()).unwrap_or(path);
    let remedy = format!("or set {variable} to another folder");
    if !present.is_dir() {
        return vec![Level::Error.of(name, format!("{} is not a folder; move it, {remedy}", present.display()))];
    }
    if let Err(error) = access(present, AccessFlags::W_OK | AccessFlags::X_OK) {
        let message = format!("cannot write in {}: {}; change its owner, {remedy}", present.display(), error.desc());
        return vec![Level::Error.of(name, message)];
    }
    let free = statvfs(present).map(|disk| disk.blocks_available() * disk.fragment_size());
    let space = free.map(|free| space(free, &format!("the {name}"), &format!("make room, {remedy}")));
    [Level::Ok.of(name, path.display())].into_iter().chain(space).collect()
}

async fn binaries(home: &Home) -> Check {
    let artifacts = match home.source() {
        Ok(source) => Artifacts::new(home.cache().into(), source),
        Err(error) => return Level::Error.of("programs", error),
    };
    let release = match artifacts.choose(Wanted::default(), None).await {
        Ok(release) => release,
        Err(error) => return Level::Error.of("programs", error),
    };
    let (version, held) = (release.kubernetes, Binary::ALL.map(|binary| artifacts.has(&release, binary)));
    let held: Result<Vec<_>, _> = held.into_iter().collect();
    match held.map(|held| held.iter().filter(|is_held| !**is_held).count()) {
        Ok(0) => Level::Ok.of("programs", format!("the cache holds all of Kubernetes {version}")),
        Ok(missing) => {
            let message =
                format!("the cache lacks {missing} of the binaries; run `skerry fetch` while there is a network");
            Level::Warning.of("programs", message)
        }
        Err(error) => Level::Error.of("programs", error),
    }
}

async fn management(home: &Home) -> Vec<Check> {
    let management = ManagementCluster::new(home);
    if !management.is_running() {
        return vec![Level::Warning.of("plane", "it is not running; start it with `skerry up`")];
    }
    let dead = Component::ALL.into_iter().filter(|part| management.pid(*part).is_none()).map(Component::name);
    let dead = dead.map(|name| Level::Error.of("plane", format!("{name} is not running; see `skerry logs {name}`")));
    let mut checks = Vec::from_iter(dead);
    let is_ready = async {
        let request = kube::core::Request::new("").get("readyz", &Default::default())?;
        let client = Target::embedded(home)?.client().await?;
        anyhow::Ok(tokio::time::timeout(READY_TIMEOUT, client.request_text(request)).await??)
    };
    if is_ready.await.is_err() {
        let remedy =
            "see `skerry logs kube-apiserver` and `skerry logs etcd`; `skerry down` and `skerry up` start it afresh";
        checks.push(Level::Error.of("plane", format!("the API server is not ready; {remedy}")));
    }
    if checks.is_empty() {
        checks.push(Level::Ok.of("plane", format!("ready at {}", management.url().unwrap_or_default())));
    }
    checks
}

/// The names of the sandbox's Hosts that sleep, as far as the management cluster tells.
async fn sleeping(home: &Home) -> Option<BTreeSet<String>> {
    let client =
        Target::embedded(home).ok().filter(|_| ManagementCluster::new(home).is_running())?.client().await.ok()?;
    let hosts = tokio::time::timeout(READY_TIMEOUT, skerry_view::visible::<Host>(&client)).await.ok()?.ok()?.objects;
    Some(hosts.iter().filter(|host| host.is_sandbox() && HostSleep::of(host).is_some()).map(Host::name_any).collect())
}

async fn sandbox(home: &Home) -> Result<Vec<Check>, skerry_local::Error> {
    let sandbox = Sandbox::open(home)?;
    let hosts = sandbox.hosts()?;
    let stopped = Vec::from_iter(hosts.iter().filter(|host| !host.running).map(|host| host.name.clone()));
    let sleeping = if stopped.is_empty() { None } else { sleeping(home).await }.unwrap_or_default();
    let (asleep, stopped): (Vec<_>, Vec<_>) = stopped.into_iter().partition(|name| sleeping.contains(name));
    let stopped = stopped.into_iter().map(skerry_local::Error::HostStopped);
    let obstacles = sandbox.obstacles().into_iter().chain(stopped);
    let mut checks = Vec::from_iter(obstacles.map(|obstacle| Level::Warning.of("sandbox", obstacle)));
    if checks.is_empty() {
        let running = count(hosts.len() - asleep.len(), "host");
        checks.push(Level::Ok.of("sandbox", format!("it has its tools and cgroups, and runs {running}")));
    }
    if !asleep.is_empty() {
        checks.push(Level::Ok.of("sleep", format!("these sandbox hosts sleep: {}", asleep.join(", "))));
    }
    Ok(checks)
}
