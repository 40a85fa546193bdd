//! Where the management cluster's files are in the home.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Component;
use crate::Home;
use crate::process::Process;

#[derive(Clone, Debug)]
pub(super) struct Layout(PathBuf);

/// What the supervisor has started, as it last wrote down. Any of these may have died since.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Processes {
    pub supervisor: Option<Process>,
    pub components: BTreeMap<Component, Process>,
    /// Why the supervisor gave up, if it did.
    pub failure: Option<String>,
}

impl Layout {
    pub fn new(home: &Home) -> Self {
        Self(home.path().to_owned())
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.0.join(format!("logs/{name}.log"))
    }

    pub fn folder(&self) -> PathBuf {
        self.0.join("plane")
    }

    pub fn endpoints(&self) -> PathBuf {
        self.folder().join("endpoints.json")
    }

    /// Where the gateway listens, if that has been set.
    pub fn gateway(&self) -> PathBuf {
        self.folder().join("gateway.json")
    }

    pub fn processes(&self) -> PathBuf {
        self.folder().join("processes.json")
    }

    pub fn etcd_data(&self) -> PathBuf {
        self.folder().join("etcd")
    }

    /// The data as that version of etcd left it.
    pub fn etcd_copy(&self, version: &str) -> PathBuf {
        self.folder().join(format!("etcd-{version}"))
    }

    pub fn release(&self) -> PathBuf {
        self.folder().join("release.json")
    }

    /// The keys that are made once, and without which etcd's data is useless.
    pub fn keys(&self) -> PathBuf {
        self.folder().join("keys.json")
    }

    /// A file that is derived from the keys at every start.
    pub fn pki(&self, file: &str) -> PathBuf {
        self.folder().join("pki").join(file)
    }
}
