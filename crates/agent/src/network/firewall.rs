//! Brings back the node's firewall rules after something has flushed them, as a reload of nftables or firewalld does.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

use super::{REPAIR_INTERVAL, host_ports};

/// The tables and built-in chains from which the node's forwarding unit jumps to a chain of its own.
const HOOKS: [(&str, &str); 2] = [("filter", "FORWARD"), ("nat", "POSTROUTING")];
const FORWARDING: &str = "/proc/sys/net/ipv4/ip_forward";

pub struct Settings {
    /// The systemd units that write rules when they start. The first is the one that sets up forwarding.
    pub units: Vec<String>,
    /// The folder that the container runtime takes CNI plugins from.
    pub cni_plugins: PathBuf,
}

/// Never returns. It needs no API server.
pub async fn run(settings: Settings) {
    loop {
        for (task, result) in [
            ("firewall", restore_forwarding(&settings.units).await),
            ("host-ports", host_ports::restore(&settings.cni_plugins).await),
        ] {
            if let Err(error) = result {
                crate::FAILURES.count([task]);
                tracing::warn!(task, %error, "cannot restore the node's firewall rules");
            }
        }
        tokio::time::sleep(REPAIR_INTERVAL).await;
    }
}

/// kube-proxy is among the units because it notices only chains that are deleted. Emptied ones stay so for an hour.
async fn restore_forwarding(units: &[String]) -> io::Result<()> {
    if is_forwarding().await? {
        return Ok(());
    }
    tracing::warn!("the rules that forward pods' traffic are gone; restarting {}", units.join(" and "));
    for unit in units {
        let output = Command::new("systemctl").args(["restart", "--", unit]).stdin(Stdio::null()).output().await?;
        if !output.status.success() {
            return Err(failure("systemctl", &output));
        }
        if !is_forwarding().await? {
            return Err(io::Error::other(format!("they are still missing after a restart of {unit}")));
        }
    }
    Ok(())
}

async fn is_forwarding() -> io::Result<bool> {
    for (table, hook) in HOOKS {
        let own = format!("SKERRY-{hook}");
        let is_hooked = rules(table, hook).await?.iter().any(|rule| rule.ends_with(&format!(" -j {own}")));
        if !is_hooked || rules(table, &own).await?.is_empty() {
            return Ok(false);
        }
    }
    Ok(std::fs::read_to_string(FORWARDING)?.trim() == "1")
}

/// The rules of a chain, and none if it does not exist.
pub(super) async fn rules(table: &str, chain: &str) -> io::Result<Vec<String>> {
    let mut command = Command::new("iptables");
    let output = command.args(["--wait", "5", "-t", table, "-S", chain]).stdin(Stdio::null()).output().await?;
    match output.status.code() {
        // Any other status, such as that for a lock which is held, says nothing about the rules.
        Some(0 | 1) => {
            let listing = String::from_utf8_lossy(&output.stdout);
            Ok(listing.lines().filter(|line| line.starts_with("-A ")).map(Into::into).collect())
        }
        _ => Err(failure("iptables", &output)),
    }
}

pub(super) fn failure(program: &str, output: &std::process::Output) -> io::Error {
    let said = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    io::Error::other(format!("{program} failed: {}", said.trim()))
}
