//! A login through the user's own `ssh`, with their configuration, agent, known hosts and passwords.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use skerry_api::skerry::DEFAULT_SSH_PORT;
use skerry_provision::transport::{Endpoint, Process};
use tempfile::TempDir;

/// `[USER@]ADDRESS[:PORT]`, or an alias from the user's SSH configuration.
#[derive(Clone)]
pub struct Destination {
    name: String,
    port: Option<u16>,
}

impl Destination {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if name.ends_with(']') || !name.contains(':') => (name, Some(port)),
            _ => (text, None),
        };
        let name = name.replace(['[', ']'], "");
        let address = name.rsplit('@').next().unwrap_or_default();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_:".contains(c));
        // Only an IPv6 address has colons, and then at least two.
        let colons = address.matches(':').count();
        if address.is_empty() || name.starts_with('-') || !is_plain || colons == 1 || name.matches(':').count() > colons
        {
            return Err("write it as USER@ADDRESS or USER@ADDRESS:PORT".into());
        }
        let port = port.map(|port| port.parse().map_err(|_| format!("{port:?} is not a port"))).transpose()?;
        Ok(Self { name, port })
    }
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.port, self.name.rsplit_once('@')) {
            (None, _) => f.write_str(&self.name),
            (Some(port), Some((user, address))) if address.contains(':') => write!(f, "{user}@[{address}]:{port}"),
            (Some(port), None) if self.name.contains(':') => write!(f, "[{}]:{port}", self.name),
            (Some(port), _) => write!(f, "{}:{port}", self.name),
        }
    }
}

/// One connection that later commands share, so that a password is asked for once.
pub struct Login {
    /// Where the user's configuration leads.
    pub endpoint: Endpoint,
    arguments: Vec<OsString>,
    _socket_folder: TempDir,
}

/// What `ssh` would do to reach a destination.
pub struct Way {
    pub endpoint: Endpoint,
    pub jump: Option<Destination>,
    arguments: Vec<OsString>,
}

impl Way {
    pub fn find(
        destination: &Destination,
        jump: Option<&Destination>,
        config: Option<&PathBuf>,
    ) -> anyhow::Result<Self> {
        let mut arguments: Vec<OsString> = config.iter().flat_map(|file| ["-F".into(), file.into()]).collect();
        arguments.extend(destination.port.map(|port| format!("-p{port}").into()));
        arguments.extend(jump.map(|jump| format!("-J{jump}").into()));
        arguments.push(destination.name.clone().into());

        let output = Command::new("ssh").arg("-G").args(&arguments).stdin(Stdio::null()).output();
        let output = output.context("cannot run ssh; install OpenSSH's client")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        let settings = String::from_utf8_lossy(&output.stdout);
        let setting = |key: &str| settings.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        if setting("proxycommand").is_some() || setting("proxyjump").is_some_and(|hops| hops.contains(',')) {
            bail!(
                "your SSH configuration reaches it by a command or several hops; the operator can use one, given with --jump"
            );
        }
        let endpoint = Endpoint {
            address: setting("hostname").context("ssh names no host")?.into(),
            port: setting("port").and_then(|port| port.parse().ok()).unwrap_or(DEFAULT_SSH_PORT),
            user: setting("user").context("ssh names no user")?.into(),
            host_key: None,
        };
        let jump = setting("proxyjump").map(Destination::parse).transpose().map_err(anyhow::Error::msg)?;
        Ok(Self { endpoint, jump, arguments })
    }

    pub fn log_in(self) -> anyhow::Result<Login> {
        let folder = tempfile::tempdir()?;
        let arguments = [vec!["-S".into(), folder.path().join("socket").into()], self.arguments].concat();
        // It ends by itself a minute after its last use, should we die before closing it.
        let master = ["-f", "-N", "-M", "-oControlPersist=60", "-oConnectTimeout=15"];
        let status = Command::new("ssh").args(master).args(&arguments).stdout(Stdio::null()).status()?;
        ensure!(status.success(), "cannot log in as {}; make that work with plain ssh first", self.endpoint);
        Ok(Login { endpoint: self.endpoint, arguments, _socket_folder: folder })
    }
}

impl Login {
    pub fn shell(&self) -> Process {
        Process::new("ssh", [OsString::from("-T")].into_iter().chain(self.arguments.clone()))
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        let _ = Command::new("ssh").args(["-O", "exit"]).args(&self.arguments).stderr(Stdio::null()).status();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv6_address_keeps_its_port_without_a_user() {
        assert_eq!(Destination::parse("[::1]:22").unwrap().to_string(), "[::1]:22");
    }

    #[test]
    fn brackets_hide_neither_a_flag_nor_a_missing_address() {
        for text in ["[-v]", "[]", ":22", "ada@", "[a:b]"] {
            assert!(Destination::parse(text).is_err(), "{text}");
        }
    }

    skerry_testing::fuzz!(
        destinations,
        2000,
        ["ada@edge-1.example:2222", "root@[2001:db8::1]:22", "[::1]:22", "a-b"],
        |text: &str| {
            if let Ok(destination) = Destination::parse(text) {
                assert!(!destination.name.is_empty() && !destination.name.starts_with('-'), "ssh takes it for no name");
                let again = Destination::parse(&destination.to_string()).unwrap();
                assert_eq!((again.name, again.port), (destination.name, destination.port));
            }
        }
    );
}
