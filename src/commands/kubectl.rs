//! `skerry kubectl`: the cached kubectl, aimed at the right cluster.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Context;
use nix::sys::memfd::{MFdFlags, memfd_create};
use skerry_local::{Home, ManagementCluster};
use skerry_provision::artifacts::{Binary, KubernetesVersion};
use tokio::signal::unix::{SignalKind, signal};

use crate::target::{Target, TargetArgs};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed to kubectl
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let own = args.args.iter().take_while(|arg| *arg != "--").filter_map(|arg| arg.to_str()?.split('=').next());
    let is_aimed = own.into_iter().any(|flag| flag == "--kubeconfig" || flag == "--context");
    let mut kubectl = Kubectl::new(&home).await?;
    if target.cluster.is_some() {
        let target = target.resolve().await?;
        kubectl.aim(&target)?;
        if target.is_tunnelled() {
            // The tunnel is this process's, so it must stay. Ctrl-C is kubectl's to handle.
            let _interrupts = signal(SignalKind::interrupt())?;
            let status = kubectl.command.args(args.args).status().context("cannot run kubectl")?;
            return Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
        }
    } else if !is_aimed
        && target.kubeconfig.is_none()
        && target.context.is_none()
        && ManagementCluster::new(&home).is_running()
    {
        kubectl.command.env("KUBECONFIG", ManagementCluster::new(&home).kubeconfig_path());
    } else {
        kubectl.command.envs(target.kubeconfig.iter().map(|path| ("KUBECONFIG", path)));
        kubectl.command.args(target.context.iter().map(|context| format!("--context={context}")));
    }
    Err(kubectl.command.args(args.args).exec()).context("cannot run kubectl")
}

pub struct Kubectl {
    pub command: Command,
    /// A kubeconfig in memory, which kubectl inherits, so that no credential is left on disk.
    kubeconfig: Option<File>,
}

impl Kubectl {
    pub async fn new(home: &Home) -> anyhow::Result<Self> {
        let artifacts = home.artifacts()?;
        let binary = artifacts.get(&artifacts.pinned(KubernetesVersion::default())?, Binary::Kubectl).await?;
        Ok(Self { command: Command::new(binary.path), kubeconfig: None })
    }

    pub fn aim(&mut self, target: &Target) -> anyhow::Result<()> {
        let file = self.kubeconfig.insert(memfd_create("kubeconfig", MFdFlags::empty())?.into());
        file.write_all(target.to_yaml()?.as_bytes())?;
        self.command.env("KUBECONFIG", format!("/proc/self/fd/{}", file.as_raw_fd()));
        Ok(())
    }
}
