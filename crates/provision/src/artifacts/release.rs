//! The exact files that one cluster runs. They are in its record, so that a node which joins later gets the same bytes.

use serde::{Deserialize, Serialize};

use super::pins::{Format, Pin};
use super::version::{Number, number};
use super::{Arch, Binary, Error, KubernetesVersion, Project, upstream};

/// Clusters leave any older one by themselves. Before 3.4.21 and 3.5.5, a lone member could lose acknowledged writes.
pub const OLDEST_SAFE_ETCD: Number = [3, 5, 16];

/// One version of each project, and during an upgrade also the Kubernetes from before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins(pub(super) Vec<Pin>);

impl Pins {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, kubernetes: KubernetesVersion) -> Release {
        let version = kubernetes.to_string();
        let pins = self.0.iter().filter(|pin| pin.project() != Project::Kubernetes || pin.version == version);
        Release { kubernetes, pins: pins.cloned().collect() }
    }
}

/// One version of each project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub kubernetes: KubernetesVersion,
    pub(super) pins: Vec<Pin>,
}

impl Release {
    pub fn pins(&self) -> Pins {
        Pins(self.pins.clone())
    }

    /// Its own, and those of `earlier` for each other version of Kubernetes that `is_in_use`.
    pub fn pins_beside(&self, earlier: &Pins, is_in_use: impl Fn(&str) -> bool) -> Pins {
        let version = self.kubernetes.to_string();
        let is_kept = |pin: &&Pin| pin.project() == Project::Kubernetes && pin.version != version;
        let kept = earlier.0.iter().filter(is_kept).filter(|pin| is_in_use(&pin.version));
        Pins(self.pins.iter().chain(kept).cloned().collect())
    }

    /// Empty if it has none.
    pub fn version_of(&self, project: Project) -> &str {
        self.of(project).next().map_or("", |pin| &pin.version)
    }

    pub fn number_of(&self, project: Project) -> Number {
        number(self.version_of(project))
    }

    /// Debian's etcd uses the host's C library.
    pub fn oldest_glibc(&self) -> Option<Number> {
        self.pins.iter().any(|pin| matches!(pin.format, Format::Deb(_))).then_some([2, 34, 0])
    }

    /// Whether it differs from `other` only in patches of Kubernetes and etcd, and in the rest.
    pub fn has_minors_of(&self, other: &Self) -> bool {
        [Project::Kubernetes, Project::Etcd].into_iter().all(|it| self.number_of(it)[..2] == other.number_of(it)[..2])
    }

    pub fn has(&self, binary: Binary) -> bool {
        self.pins.iter().any(|pin| pin.holds(binary))
    }

    /// The hashes of the files that hold these binaries.
    pub fn hashes(&self, binaries: impl IntoIterator<Item = Binary>) -> Vec<&str> {
        binaries.into_iter().filter_map(|binary| Some(self.pin(binary).ok()?.sha256.as_str())).collect()
    }

    /// What it has that `earlier` does not, such as `etcd 3.5.16`.
    pub fn changes_from(&self, earlier: &Self) -> Vec<String> {
        let differs = |project: &Project| self.hashes(project.binaries()) != earlier.hashes(project.binaries());
        let changed = Project::ALL.into_iter().filter(differs);
        changed.map(|project| format!("{project} {}", self.version_of(project))).collect()
    }

    pub(super) fn of(&self, project: Project) -> impl Iterator<Item = &Pin> {
        self.pins.iter().filter(move |pin| pin.project() == project)
    }

    pub(super) fn pin(&self, binary: Binary) -> Result<&Pin, Error> {
        self.pins.iter().find(|pin| pin.holds(binary)).ok_or_else(|| {
            let is_kubernetes = binary.package().project() == Project::Kubernetes;
            let version = if is_kubernetes { self.kubernetes.to_string() } else { "VERSION".into() };
            let arch = self.pins.first().map_or(Arch::native(), |pin| pin.arch);
            let package = format!("{} on {arch}", binary.file_name());
            Error::NotPinned { package, release: upstream::file(binary, &version, arch) }
        })
    }
}
