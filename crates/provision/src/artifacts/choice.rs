//! Chooses the release that a cluster is to run.
//!
//! The user's pins win. Else a new cluster, and one whose Kubernetes changes, get the newest of each project. Any other
//! keeps what it runs, unless that is unsafe or older than what is built in, so a release upstream restarts nothing.

use std::cmp::Reverse;

use futures::future::try_join_all;

use super::pins::{Format, Pin};
use super::release::OLDEST_SAFE_ETCD;
use super::version::{Number, number};
use super::{Artifacts, Error, KubernetesVersion, Project, Release, cache};

/// A tag can be there before its files are.
const UPSTREAM_VERSIONS_TRIED: usize = 3;
/// As etcd's guide to that upgrade demands.
const LAST_STEP_BEFORE_3_6: Number = [3, 5, 32];

#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    Exactly(KubernetesVersion),
    /// The newest patch of this minor, unless one of it runs.
    Minor(u32),
}

impl Default for Wanted {
    fn default() -> Self {
        Self::Minor(KubernetesVersion::default().minor())
    }
}

/// Whether etcd can go from one version straight to the other.
fn etcd_can_move(from: Number, to: Number) -> bool {
    let is_next = to[..2] == [from[0], from[1] + 1] && (from[..2] != [3, 5] || from >= LAST_STEP_BEFORE_3_6);
    to >= from && (to[..2] == from[..2] || is_next)
}

/// The first pin for each of the project's binaries that has one at this version.
fn gather(pins: &[Pin], project: Project, version: &str) -> (Vec<Pin>, bool) {
    let find = |binary| pins.iter().find(|pin| pin.version == version && pin.holds(binary));
    let mut found = Vec::from_iter(project.binaries().filter_map(find).cloned());
    let is_whole = found.len() == project.binaries().count();
    found.dedup();
    (found, is_whole)
}

fn versions_in(pins: &[Pin], project: Project) -> impl Iterator<Item = String> {
    pins.iter().filter(move |pin| pin.project() == project).map(|pin| pin.version.clone())
}

impl Artifacts {
    /// What the user's pins and the built-in ones give, without asking any source. It may lack binaries.
    pub fn pinned(&self, kubernetes: KubernetesVersion) -> Result<Release, Error> {
        let known = [self.own_pins()?, self.built_in()].concat();
        let of = |project| {
            let version = match project {
                Project::Kubernetes => kubernetes.to_string(),
                _ => versions_in(&known, project).next().unwrap_or_default(),
            };
            gather(&known, project, &version).0
        };
        Ok(Release { kubernetes, pins: Project::ALL.into_iter().flat_map(of).collect() })
    }

    pub async fn choose(&self, wanted: Wanted, running: Option<&Release>) -> Result<Release, Error> {
        let own = self.own_pins()?;
        let (kubernetes, mut pins) = self.choose_kubernetes(wanted, &own, running).await?;
        let is_new = running.is_none_or(|running| running.kubernetes != kubernetes);
        let others = Project::ALL.into_iter().skip(1).map(|project| self.choose_other(project, &own, running, is_new));
        pins.extend(try_join_all(Vec::from_iter(others)).await?.concat());
        Ok(Release { kubernetes, pins })
    }

    /// [`pinned`](Self::pinned) for the embedded management cluster, which has the etcd that a cluster would get.
    pub async fn choose_with_etcd(&self, running: Option<&Release>) -> Result<Release, Error> {
        let mut release = self.pinned(KubernetesVersion::default())?;
        release.pins.retain(|pin| pin.project() != Project::Etcd);
        release.pins.extend(self.choose_other(Project::Etcd, &self.own_pins()?, running, running.is_none()).await?);
        Ok(release)
    }

    async fn choose_kubernetes(
        &self,
        wanted: Wanted,
        own: &[Pin],
        running: Option<&Release>,
    ) -> Result<(KubernetesVersion, Vec<Pin>), Error> {
        const PROJECT: Project = Project::Kubernetes;
        let mut known = [own, running.map_or(&[], |running| &running.pins), &self.built_in()].concat();
        let (exact, minor) = match wanted {
            Wanted::Exactly(version) => (Some(version), version.minor()),
            Wanted::Minor(minor) => (running.map(|it| it.kubernetes).filter(|it| it.minor() == minor), minor),
        };
        let of_minor = |version: &String| version.parse().is_ok_and(|it: KubernetesVersion| it.minor() == minor);
        let mut versions = match exact {
            Some(version) => vec![version.to_string()],
            None => versions_in(own, PROJECT).filter(of_minor).collect(),
        };
        if !versions.first().is_some_and(|version| gather(&known, PROJECT, version).1) {
            known.extend(self.listed().await);
        }
        let mut cause = format!("none has a release of 1.{minor}");
        if versions.is_empty() {
            let published = self.upstream_versions(PROJECT, minor).await.map_err(|why| cause = why).unwrap_or_default();
            versions.extend(versions_in(&known, PROJECT).filter(of_minor));
            versions.extend(published.into_iter().take(UPSTREAM_VERSIONS_TRIED));
        }
        let what = exact.map_or(format!("Kubernetes 1.{minor}"), |version| format!("Kubernetes {version}"));
        let pins =
            self.newest(PROJECT, versions, &known, cause).await.map_err(|cause| self.not_offered(&what, cause))?;
        let version = versions_in(&pins, PROJECT).next().and_then(|version| version.parse().ok());
        Ok((version.ok_or_else(|| self.not_offered(&what, "its pins name no release".into()))?, pins))
    }

    async fn choose_other(
        &self,
        project: Project,
        own: &[Pin],
        running: Option<&Release>,
        is_new: bool,
    ) -> Result<Vec<Pin>, Error> {
        let current = Vec::from_iter(running.iter().flat_map(|running| running.of(project)).cloned());
        let (from, is_etcd) = (current.first().map(Pin::number), project == Project::Etcd);
        let is_in_reach = |version: &String| !is_etcd || from.is_none_or(|from| etcd_can_move(from, number(version)));
        let pinned = versions_in(own, project).next();
        // Debian drops a file once it is superseded.
        let may_be_gone = |pin: &Pin| matches!(pin.format, Format::Deb(_)) && !cache::is_held(&self.cache, pin);
        let looks_further = match &pinned {
            Some(pinned) => !is_in_reach(pinned) && from < Some(number(pinned)),
            None => is_new || is_etcd && (from < Some(OLDEST_SAFE_ETCD) || current.iter().any(may_be_gone)),
        };

        let (mut known, mut published) = ([own, &current, &self.built_in()].concat(), vec![]);
        if looks_further {
            let (listed, upstream) = tokio::join!(self.listed(), self.upstream_versions(project, 0));
            published
                .extend(upstream.unwrap_or_default().into_iter().filter(is_in_reach).take(UPSTREAM_VERSIONS_TRIED));
            // The management cluster downloads only one of Debian's two packages.
            let is_whole = |version: &String| gather(&listed, project, version).1;
            let offered = versions_in(&listed, project).filter(is_in_reach).filter(is_whole).chain(published.clone());
            let newest = offered.map(|version| number(&version)).max();
            if is_etcd && newest < Some(OLDEST_SAFE_ETCD) {
                let debian = self.debian().await;
                known.retain(|pin| debian.is_empty() || !may_be_gone(pin) || own.contains(pin));
                known.extend(debian);
            }
            known.extend(listed);
        }
        let mut versions = Vec::from_iter(versions_in(&known, project).chain(published).filter(is_in_reach));
        if let Some(pinned) = pinned {
            // An etcd that is out of reach is approached step by step, and one that is behind is not gone back to.
            versions.retain(|version| match is_in_reach(&pinned) {
                true => *version == pinned,
                false => Some(number(version)) <= from.max(Some(number(&pinned))),
            });
        }
        let cause = "none that can be reached has it".into();
        self.newest(project, versions, &known, cause).await.map_err(|cause| self.not_offered(project, cause))
    }

    /// The pins of the newest of `versions` that can be had whole. The error is why the last could not.
    async fn newest(
        &self,
        project: Project,
        mut versions: Vec<String>,
        known: &[Pin],
        mut cause: String,
    ) -> Result<Vec<Pin>, String> {
        versions.sort_by_key(|version| Reverse(number(version)));
        versions.dedup();
        for version in versions {
            if let (pins, true) = gather(known, project, &version) {
                return Ok(pins);
            }
            match self.upstream_pins(project, &version).await {
                Ok(published) => return Ok(gather(&[known, &published].concat(), project, &version).0),
                Err(why) => cause = why,
            }
        }
        Err(cause)
    }

    fn not_offered(&self, what: impl ToString, cause: String) -> Error {
        Error::NotOffered { what: what.to_string(), arch: self.arch, cause }
    }
}
