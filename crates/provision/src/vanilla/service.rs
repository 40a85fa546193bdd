//! One systemd service of a node, with its binaries and files, as plain data.

use serde::Serialize;
use skerry_api::skerry::Flags;

use super::{Error, Secrets};
use crate::artifacts::Binary;
use crate::pki::{Ca, Request};
use crate::{tarball, template};

pub const BIN: &str = "/opt/skerry/bin";
pub const CNI_BIN: &str = "/opt/skerry/cni";

/// When memory runs out, the kernel kills every pod before it kills such a service. The kubelet sets this for itself.
pub const OUTLIVES_PODS: &str = "OOMScoreAdjust=-999";

/// Where a binary lies on a node.
pub fn path_of(binary: Binary) -> String {
    let folder = if Binary::CNI_PLUGINS.contains(&binary) { CNI_BIN } else { BIN };
    format!("{folder}/{}", binary.file_name())
}

/// When systemd counts a service as started.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// Once its binary runs.
    Exec,
    /// Once it says that it serves.
    Notify,
    /// Once its binary has ended.
    Oneshot,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Issuer {
    Kubernetes,
    Etcd,
    FrontProxy,
}

impl Issuer {
    pub fn of(self, secrets: &Secrets) -> &Ca {
        match self {
            Self::Kubernetes => &secrets.kubernetes,
            Self::Etcd => &secrets.etcd,
            Self::FrontProxy => &secrets.front_proxy,
        }
    }
}

/// Certificates are described, not made, so that a service's fingerprint does not change with each new key.
#[derive(Serialize)]
pub enum Content {
    Text(String),
    /// Becomes two files, ending in `.crt` and `.key`.
    Identity(Issuer, Request),
    Kubeconfig {
        server: String,
        request: Request,
    },
}

#[derive(Serialize)]
pub struct Service {
    pub name: &'static str,
    description: &'static str,
    kind: Start,
    after: &'static [&'static str],
    before: Vec<String>,
    command: Vec<String>,
    settings: Vec<String>,
    files: Vec<(String, Content)>,
    /// Beyond its files, what it must restart for.
    depends_on: Vec<String>,
    #[serde(skip)]
    #[serde(rename = "programs")]
    pub binaries: Vec<Binary>,
}

impl Service {
    pub fn new(name: &'static str, description: &'static str, kind: Start) -> Self {
        let (before, command, settings, files, depends_on, binaries) = Default::default();
        Self { name, description, kind, after: &[], before, command, settings, files, depends_on, binaries }
    }

    /// Starts the command with a binary that is uploaded for it.
    pub fn run(&mut self, binary: Binary) -> &mut Self {
        self.needs(&[binary]).args([path_of(binary)])
    }

    pub fn needs(&mut self, binaries: &[Binary]) -> &mut Self {
        self.binaries.extend(binaries);
        self
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.command.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn flag(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.args([format!("--{name}={value}")])
    }

    /// A user's flags, which come last and so win. The service then counts as started only once it listens on `port` of
    /// loopback, so that one which it refuses fails the step.
    pub fn extra_flags(&mut self, flags: &Flags, port: u16) -> &mut Self {
        flags.iter().for_each(|(name, value)| _ = self.flag(name, value));
        if !flags.is_empty() {
            let wait = format!(
                "until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $MAINPID || exit; sleep 0.2; done"
            );
            self.setting(format!("ExecStartPost=/bin/bash -c '{}'", wait.replace('$', "$$")));
        }
        self
    }

    pub fn after(&mut self, services: &'static [&'static str]) -> &mut Self {
        self.after = services;
        self
    }

    pub fn before_start(&mut self, command: impl IntoIterator<Item = String>) -> &mut Self {
        self.before.extend(command);
        self
    }

    /// A line for the unit's `[Service]` section.
    pub fn setting(&mut self, line: impl Into<String>) -> &mut Self {
        self.settings.push(line.into());
        self
    }

    pub fn restarts_with(&mut self, fingerprint: impl Into<String>) -> &mut Self {
        self.depends_on.push(fingerprint.into());
        self
    }

    /// Adds a file in the service's own folder, and gives its path.
    pub fn file(&mut self, name: &str, text: impl ToString) -> String {
        self.add(name, Content::Text(text.to_string()))
    }

    /// Adds a certificate and its key, and gives their paths.
    pub fn identity(&mut self, name: &str, issuer: Issuer, request: Request) -> (String, String) {
        let stem = self.add(name, Content::Identity(issuer, request));
        (format!("{stem}.crt"), format!("{stem}.key"))
    }

    pub fn kubeconfig(&mut self, server: String, request: Request) -> String {
        self.add("kubeconfig", Content::Kubeconfig { server, request })
    }

    /// A bash script to run before the service is removed from a host that is released.
    pub fn on_release(&mut self, script: String) -> &mut Self {
        self.files.push((format!("/var/lib/skerry/release.d/{}", self.name), Content::Text(script)));
        self
    }

    fn add(&mut self, name: &str, content: Content) -> String {
        let path = format!("/etc/skerry/{}/{name}", self.name);
        self.files.push((path.clone(), content));
        path
    }

    pub fn unit(&self) -> Result<String, Error> {
        Ok(template::render(include_str!("../../templates/unit.service"), self)?)
    }

    pub fn fingerprint(&self, secrets: &Secrets) -> Result<String, Error> {
        let certified = self.files.iter().any(|(_, content)| !matches!(content, Content::Text(_)));
        Ok(super::fingerprint(&(self.unit()?, &self.files, &self.depends_on, certified.then(|| secrets.revision()))))
    }

    /// Adds the unit and every file to `archive`, issuing the certificates.
    pub fn pack(&self, secrets: &Secrets, archive: &mut tar::Builder<Vec<u8>>) -> Result<(), Error> {
        let mut add =
            |path: &str, mode, text: &str| tarball::append(archive, path, mode, text.len() as u64, text.as_bytes());
        add(&format!("/etc/systemd/system/skerry-{}.service", self.name), 0o644, &self.unit()?)?;
        for (path, content) in &self.files {
            match content {
                Content::Text(text) => add(path, 0o600, text)?,
                Content::Identity(issuer, request) => {
                    let identity = issuer.of(secrets).issue(&request.clone().lasting(secrets.lifetime()))?;
                    add(&format!("{path}.crt"), 0o600, &identity.certificate)?;
                    add(&format!("{path}.key"), 0o600, &identity.key)?;
                }
                Content::Kubeconfig { server, request } => {
                    let identity = secrets.kubernetes.issue(&request.clone().lasting(secrets.lifetime()))?;
                    add(path, 0o600, &secrets.kubeconfig("cluster", server, self.name, &identity).to_yaml())?;
                }
            }
        }
        Ok(())
    }
}
