//! Floating addresses: the control plane's endpoint, and those of LoadBalancer Services. The machine's own keepalived
//! holds them. The agent writes its configuration and keeps it running.

mod plan;

use std::io;
use std::net::Ipv4Addr;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Service};
use kube::Client;
use minijinja::value::Serde;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use skerry_reconcile::{Cache, Starting};
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use crate::network::{Error, Table, address_of};
use crate::notify_of_changes;

/// Nothing here outlasts a reboot, so a machine that was replaced meanwhile claims no address.
const FOLDER: &str = "/run/skerry/keepalived";
const REPAIR_INTERVAL: Duration = Duration::from_secs(5);
/// keepalived drops a signal that comes while it starts or reloads.
const SETTLING: Duration = Duration::from_secs(1);

pub struct Settings {
    pub node: String,
    pub endpoint: Option<Ipv4Addr>,
    pub load_balancers: bool,
}

/// Returns only if netlink cannot be opened.
pub async fn run(client: Client, settings: Settings, starting: Starting) -> Result<(), Error> {
    let (table, changed) = (Table::open()?, Arc::new(Notify::new()));
    let nodes = Cache::<Node>::start(&client).await;
    let services = if settings.load_balancers { Some(Cache::<Service>::start(&client).await) } else { None };
    drop(starting);
    notify_of_changes(&changed, &nodes);
    if let Some(services) = &services {
        notify_of_changes(&changed, services);
    }

    let mut keepalived = Keepalived::default();
    loop {
        let converge = async {
            let Some(own) = nodes.get(None, &settings.node).as_deref().and_then(address_of) else { return Ok(()) };
            let interface = table.interface_with(own).await?;
            let services = services.as_ref().map(Cache::all).unwrap_or_default();
            let floats = plan::floats(interface.network, &settings, &nodes.all(), &services);
            let values = json!({"folder": FOLDER, "own": own, "interface": interface.name, "floats": floats});
            let config = minijinja::Environment::new().render_str(include_str!("keepalived.conf"), Serde(values));
            let config = config.map_err(io::Error::other)? + "\n";
            keepalived.keep((!floats.is_empty()).then_some(config)).await?;
            Ok::<_, Error>(())
        };
        if let Err(error) = converge.await {
            crate::FAILURES.count(["floating"]);
            tracing::warn!(%error, "cannot keep the floating addresses");
        }
        tokio::time::sleep(SETTLING).await;
        let _ = tokio::time::timeout(REPAIR_INTERVAL, changed.notified()).await;
    }
}

/// The process, with the configuration that it has. systemd ends it with the agent, and it then gives up its addresses.
#[derive(Default)]
struct Keepalived(Option<(Child, String)>);

impl Keepalived {
    /// Without a configuration it does not run.
    async fn keep(&mut self, wanted: Option<String>) -> io::Result<()> {
        self.0.take_if(|(child, _)| !matches!(child.try_wait(), Ok(None)));
        let signal = |child: &Child, signal| child.id().map_or(Ok(()), |id| kill(Pid::from_raw(id as i32), signal));
        match (&mut self.0, wanted) {
            (Some((_, config)), Some(wanted)) if *config == wanted => {}
            (Some((child, config)), Some(wanted)) => {
                write(&wanted)?;
                signal(child, Signal::SIGHUP)?;
                *config = wanted;
            }
            (Some((child, _)), None) => {
                signal(child, Signal::SIGTERM)?;
                child.wait().await?;
            }
            (None, Some(wanted)) => {
                write(&wanted)?;
                let files = [("use-file", "keepalived.conf"), ("pid", "main.pid"), ("vrrp_pid", "vrrp.pid")];
                let mut command = Command::new("keepalived");
                command.args(["--dont-fork", "--log-console", "--no-syslog", "--vrrp"]).stdin(Stdio::null());
                command.args(files.map(|(option, file)| format!("--{option}={FOLDER}/{file}")));
                self.0 = Some((command.spawn()?, wanted));
            }
            (None, None) => {}
        }
        Ok(())
    }
}

fn write(config: &str) -> io::Result<()> {
    std::fs::create_dir_all(FOLDER)?;
    for (name, content) in [("check.sh", include_str!("check.sh")), ("keepalived.conf", config)] {
        std::fs::write(format!("{FOLDER}/draft"), content)?;
        std::fs::rename(format!("{FOLDER}/draft"), format!("{FOLDER}/{name}"))?;
    }
    Ok(())
}
