//! Asks the sources what they have. Every answer is remembered for a while, and so is a failure.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::future::{join_all, try_join_all};
use jiff::civil::Date;

use super::pins::{self, Pin};
use super::version::{MINORS, number};
use super::{Arch, Artifacts, Error, KubernetesVersion, Project, cache, debian, upstream};

const ANSWER_LASTS: Duration = Duration::from_secs(600);
/// Debian's index takes ten megabytes.
const DEBIAN_ANSWER_LASTS: Duration = Duration::from_secs(6 * 3600);
const FAILURE_LASTS: Duration = Duration::from_secs(60);

type Answer = Result<Arc<str>, String>;
/// Whoever asks holds its lock, so that others wait for the same answer.
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Answer)>>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Answers(Arc<Mutex<HashMap<String, Slot>>>);

impl Answers {
    pub async fn get(&self, question: &str, ask: impl Future<Output = Result<String, String>>) -> Answer {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(question.into()).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some((_, answer)) = slot.as_ref().filter(|(end, _)| Instant::now() < *end) {
            return answer.clone();
        }
        let answer = ask.await.map(Arc::from).inspect_err(|cause| tracing::debug!(question, cause, "no answer"));
        let lasts = if question.starts_with(debian::FOLDER) { DEBIAN_ANSWER_LASTS } else { ANSWER_LASTS };
        let end = Instant::now() + if answer.is_ok() { lasts } else { FAILURE_LASTS };
        slot.insert((end, answer)).1.clone()
    }
}

/// A version that can be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub project: Project,
    pub version: String,
    pub publisher: &'static str,
    pub is_pinned_by_user: bool,
    pub end_of_life: Option<Date>,
    pub is_tested: bool,
}

impl Artifacts {
    /// All that is pinned or cached, and upstream's newest patch of each minor that Skerry would choose from.
    pub async fn offers(&self) -> Result<Vec<Offer>, Error> {
        let own = self.own_pins()?;
        let (listed, debian) = tokio::join!(self.listed(), self.debian());
        let pinned = [own.clone(), self.built_in(), listed, debian].concat();
        let mut found = Vec::from_iter(pinned.iter().map(|pin| (pin.project(), pin.version.clone(), pin.publisher())));

        let minors = MINORS.iter().map(|minor| (Project::Kubernetes, minor.number));
        let questions = minors.chain(Project::ALL.into_iter().skip(1).map(|project| (project, 0)));
        let newest = |(project, minor)| async move {
            let mut versions = self.upstream_versions(project, minor).await.unwrap_or_default();
            versions.dedup_by_key(|version| number(version)[1]);
            versions.truncate(if project == Project::Etcd { 2 } else { 1 });
            Vec::from_iter(versions.into_iter().map(|version| (project, version, "upstream")))
        };
        found.extend(join_all(questions.map(newest)).await.concat());
        found.sort_by_key(|(project, version, _)| (*project, std::cmp::Reverse(number(version))));
        found.dedup_by(|later, first| (later.0, &later.1) == (first.0, &first.1));

        let offer = |(project, version, publisher): (Project, String, &'static str)| {
            let is_among = |pins: &[Pin]| pins.iter().any(|pin| pin.project() == project && pin.version == version);
            let kubernetes = version.parse::<KubernetesVersion>().ok().filter(|_| project == Project::Kubernetes);
            Offer {
                end_of_life: kubernetes.and_then(|it| Some(it.about()?.end_of_life)),
                is_tested: publisher == "Debian" || publisher == "conda-forge" && is_among(&self.built_in()),
                is_pinned_by_user: is_among(&own),
                project,
                version,
                publisher,
            }
        };
        Ok(found.into_iter().map(offer).collect())
    }

    /// Read at each use, so that fixing the file needs no restart.
    pub(super) fn own_pins(&self) -> Result<Vec<Pin>, Error> {
        let read =
            |path: &std::path::Path| pins::read(path).map_err(|problem| Error::Pins { path: path.into(), problem });
        Ok(self.usable(self.source.pins().map(read).transpose()?.unwrap_or_default()))
    }

    pub(super) fn built_in(&self) -> Vec<Pin> {
        self.usable(pins::built_in())
    }

    fn usable(&self, mut pins: Vec<Pin>) -> Vec<Pin> {
        pins.retain(|pin| pin.arch == self.arch);
        pins
    }

    /// What the cache holds, and what a mirror that was copied from a cache says that it does.
    pub(super) async fn listed(&self) -> Vec<Pin> {
        let mut listed = cache::held(&self.cache);
        if self.source.is_mirror() {
            listed.extend(
                self.read_list(cache::INDEX).await.ok().and_then(|it| pins::parse(&it).ok()).unwrap_or_default(),
            );
        }
        listed.retain(|pin| !(self.source.is_packaged() && pin.is_upstream()));
        self.usable(listed)
    }

    pub(super) async fn debian(&self) -> Vec<Pin> {
        let index = self.answers.get(&format!("{}{}", debian::FOLDER, self.arch), debian::index(self.arch)).await;
        index.ok().and_then(|lines| pins::parse(&format!("{}\n{lines}", pins::HEADER)).ok()).unwrap_or_default()
    }

    /// Newest first, and only those that Skerry can configure. `minor` is that of Kubernetes.
    pub(super) async fn upstream_versions(&self, project: Project, minor: u32) -> Result<Vec<String>, String> {
        let Some((file, folder)) = upstream::listing(project, minor) else { return Ok(vec![]) };
        self.may_ask_upstream()?;
        let listing = match self.source.list_folder(&folder) {
            Some(names) => names.into(),
            None => self.read_list(&file).await?,
        };
        let is_known = |version: &&str| match (project, number(version)) {
            (Project::Kubernetes, [1, found, _]) => found == minor,
            (Project::Etcd, [3, 5 | 6, _]) | (Project::CoreDns | Project::CniPlugins, [1, ..]) => true,
            _ => false,
        };
        let mut versions = Vec::from_iter(upstream::versions(&listing).filter(is_known).map(str::to_owned));
        versions.sort_by_key(|version| std::cmp::Reverse(number(version)));
        versions.dedup();
        Ok(versions)
    }

    /// The pins of one version, from the checksums that are published beside its files.
    pub(super) async fn upstream_pins(&self, project: Project, version: &str) -> Result<Vec<Pin>, String> {
        self.may_ask_upstream()?;
        let arch: Arch = self.arch;
        let pin = |binary| async move {
            let file = upstream::file(binary, version, arch);
            let checksums = upstream::checksums(project, &file);
            let published = self.read_list(&checksums).await.map_err(|cause| format!("{checksums}: {cause}"))?;
            let pin = upstream::checksum(&published, &file).and_then(|sha256| upstream::recognise(&file, &sha256));
            pin.ok_or(format!("{checksums} has no SHA-256 for it"))
        };
        try_join_all(Vec::from_iter(project.binaries().map(pin))).await
    }

    fn may_ask_upstream(&self) -> Result<(), String> {
        if self.source.is_packaged() { Err("SKERRY_SOURCES=packaged rules out upstream".into()) } else { Ok(()) }
    }

    async fn read_list(&self, path: &str) -> Answer {
        self.answers.get(path, self.source.read_list(path)).await
    }
}
