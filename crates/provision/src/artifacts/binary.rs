//! The binaries that can be had, the packages that hold them, and the architectures they are built for.

use std::fmt;

/// A processor architecture, displayed as Kubernetes names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    Amd64,
    Arm64,
}

impl Arch {
    pub(super) const ALL: [Self; 2] = [Self::Amd64, Self::Arm64];

    /// The architecture that this binary was built for.
    pub fn native() -> Self {
        if cfg!(target_arch = "aarch64") { Self::Arm64 } else { Self::Amd64 }
    }

    /// Reads the output of `uname -m`.
    pub fn from_uname(machine: &str) -> Option<Self> {
        match machine.trim() {
            "x86_64" | "amd64" => Some(Self::Amd64),
            "aarch64" | "arm64" => Some(Self::Arm64),
            _ => None,
        }
    }

    /// The channel's folder for this architecture.
    pub(super) fn subdir(self) -> &'static str {
        match self {
            Self::Amd64 => "linux-64",
            Self::Arm64 => "linux-aarch64",
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binary {
    Etcd,
    Etcdctl,
    /// Restores snapshots from etcd 3.6 on, and only those releases are expected to hold it.
    Etcdutl,
    KubeApiserver,
    KubeControllerManager,
    KubeScheduler,
    Kubelet,
    KubeProxy,
    Kubectl,
    Helm,
    CoreDns,
    CniBridge,
    CniHostLocal,
    CniLoopback,
    CniPortmap,
}

impl Binary {
    pub const CNI_PLUGINS: [Self; 4] = [Self::CniBridge, Self::CniHostLocal, Self::CniLoopback, Self::CniPortmap];

    /// Those that every cluster needs.
    pub const ALL: [Self; 14] = [
        Self::Etcd,
        Self::Etcdctl,
        Self::KubeApiserver,
        Self::KubeControllerManager,
        Self::KubeScheduler,
        Self::Kubelet,
        Self::KubeProxy,
        Self::Kubectl,
        Self::Helm,
        Self::CoreDns,
        Self::CniBridge,
        Self::CniHostLocal,
        Self::CniLoopback,
        Self::CniPortmap,
    ];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::Etcdctl => "etcdctl",
            Self::Etcdutl => "etcdutl",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::KubeProxy => "kube-proxy",
            Self::Kubectl => "kubectl",
            Self::Helm => "helm",
            Self::CoreDns => "coredns",
            Self::CniBridge => "bridge",
            Self::CniHostLocal => "host-local",
            Self::CniLoopback => "loopback",
            Self::CniPortmap => "portmap",
        }
    }

    pub(super) fn package(self) -> Package {
        match self {
            Self::Etcd | Self::Etcdctl | Self::Etcdutl => Package::Etcd,
            Self::KubeApiserver | Self::KubeControllerManager | Self::KubeScheduler => Package::Server,
            Self::Kubelet | Self::KubeProxy => Package::Node,
            Self::Kubectl => Package::Client,
            Self::Helm => Package::Helm,
            Self::CoreDns => Package::CoreDns,
            Self::CniBridge | Self::CniHostLocal | Self::CniLoopback | Self::CniPortmap => Package::CniPlugins,
        }
    }

    /// The binary's path inside its conda package.
    pub(super) fn member(self) -> String {
        let folder = if self.package() == Package::CniPlugins { "lib/cni" } else { "bin" };
        format!("{folder}/{}", self.file_name())
    }
}

/// Binaries that are released together, under one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Project {
    Kubernetes,
    Etcd,
    CoreDns,
    CniPlugins,
    Helm,
}

impl Project {
    pub const ALL: [Self; 5] = [Self::Kubernetes, Self::Etcd, Self::CoreDns, Self::CniPlugins, Self::Helm];

    pub(super) fn binaries(self) -> impl Iterator<Item = Binary> {
        Binary::ALL.into_iter().filter(move |binary| binary.package().project() == self)
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kubernetes => "Kubernetes",
            Self::Etcd => "etcd",
            Self::CoreDns => "CoreDNS",
            Self::CniPlugins => "CNI plugins",
            Self::Helm => "Helm",
        })
    }
}

/// What one file of the conda channel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Package {
    Etcd,
    Server,
    Node,
    Client,
    Helm,
    CoreDns,
    CniPlugins,
}

impl Package {
    pub fn from_name(name: &str) -> Option<Self> {
        Binary::ALL.into_iter().map(Binary::package).find(|package| package.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::Server => "kubernetes-server",
            Self::Node => "kubernetes-node",
            Self::Client => "kubernetes-client",
            Self::Helm => "kubernetes-helm",
            Self::CoreDns => "coredns",
            Self::CniPlugins => "cni-plugins",
        }
    }

    pub fn project(self) -> Project {
        match self {
            Self::Server | Self::Node | Self::Client => Project::Kubernetes,
            Self::Etcd => Project::Etcd,
            Self::CoreDns => Project::CoreDns,
            Self::CniPlugins => Project::CniPlugins,
            Self::Helm => Project::Helm,
        }
    }

    pub fn binaries(self) -> impl Iterator<Item = Binary> {
        Binary::ALL.into_iter().filter(move |binary| binary.package() == self)
    }
}
