//! What a search finds each sort of item by.

use skerry_api::skerry::{Member, MemberState};
use skerry_view::Entry;
use skerry_view::autoscaling::PoolNode;
use skerry_view::delivered::{AppDetails, BundleDetails};
use skerry_view::fleet::{Machine, Progress, Site, Slice};
use skerry_view::workloads::Workload;

/// In characters.
const MAX_SEARCH: usize = 200;
/// The words "not ready" are searched for as this one, since they would also find a host called notebook that is Ready.
const NOT_READY: &str = "notready";

pub trait Searchable {
    fn terms(&self) -> Vec<&str>;

    /// What a link to the item names it by.
    fn key(&self) -> Option<String> {
        None
    }
}

#[derive(Default)]
pub struct Search {
    pub text: String,
    words: Vec<String>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        let text = String::from_iter(Vec::from_iter(text.split_whitespace()).join(" ").chars().take(MAX_SEARCH));
        let words = text.to_lowercase().replace("not ready", NOT_READY).split_whitespace().map(Into::into).collect();
        Self { text, words }
    }

    /// Whether each word is in some term of the item, in any case.
    pub fn finds(&self, item: &impl Searchable) -> bool {
        self.words.is_empty() || {
            let terms = item.terms().join(" ").to_lowercase();
            self.words.iter().all(|word| terms.contains(word))
        }
    }
}

impl<T: Searchable> Searchable for &T {
    fn terms(&self) -> Vec<&str> {
        T::terms(self)
    }

    fn key(&self) -> Option<String> {
        T::key(self)
    }
}

impl<D: Searchable> Searchable for Entry<D> {
    fn terms(&self) -> Vec<&str> {
        let mut terms = self.details.terms();
        terms.extend([&self.name, &self.standing.reason, &self.standing.message].map(String::as_str));
        terms.extend(self.namespace.as_deref());
        terms.extend(self.paused.then_some("paused"));
        terms.extend(self.needs_attention().then_some(NOT_READY));
        terms
    }

    /// As the macro `key` of the templates makes it.
    fn key(&self) -> Option<String> {
        Some(
            self.namespace.as_ref().map_or_else(|| self.name.clone(), |namespace| format!("{namespace}_{}", self.name)),
        )
    }
}

impl Searchable for Site {
    fn terms(&self) -> Vec<&str> {
        let names = [&self.summary.id].into_iter().chain(&self.place).chain(&self.nodes).map(String::as_str);
        names.chain([self.summary.layer.as_str()]).chain((self.summary.not_ready > 0).then_some(NOT_READY)).collect()
    }
}

impl Searchable for Machine {
    fn terms(&self) -> Vec<&str> {
        let it = &self.summary;
        let mut terms = vec![&*it.address];
        terms.extend([&it.site, &it.cluster, &it.pool, &it.hypervisor].into_iter().filter_map(Option::as_deref));
        terms.extend(self.facts.iter().flat_map(|facts| [&*facts.os, &facts.architecture]));
        terms.extend((it.cluster.is_none() && !it.runs_vms).then_some("free"));
        terms
    }
}

impl Searchable for Progress {
    fn terms(&self) -> Vec<&str> {
        let given = [&self.summary.version, &self.summary.endpoint, &self.slice].into_iter().flatten();
        let names = given.chain(self.members.iter().map(|member| &member.name)).map(String::as_str);
        names.chain(self.attached.as_ref().map(|_| "attached")).collect()
    }
}

impl Searchable for Slice {
    fn terms(&self) -> Vec<&str> {
        let mut terms = vec![&*self.display];
        terms.extend(self.summary.user.as_deref());
        for cluster in &self.summary.clusters {
            terms.push(&cluster.cluster);
            terms.extend(cluster.hosts.iter().flat_map(|host| [&*host.name, &host.address]));
        }
        terms
    }
}

impl Searchable for AppDetails {
    fn terms(&self) -> Vec<&str> {
        self.copies.iter().map(|copy| &*copy.cluster).collect()
    }
}

impl Searchable for BundleDetails {
    fn terms(&self) -> Vec<&str> {
        self.clusters.iter().map(|cluster| &*cluster.name).chain(self.revision.as_deref()).collect()
    }
}

impl Searchable for Member {
    fn terms(&self) -> Vec<&str> {
        let state = match self.state {
            MemberState::Reserved => "reserved",
            MemberState::Installing => "installing",
            MemberState::NotReady => NOT_READY,
            MemberState::Ready => "ready",
            MemberState::Asleep => "asleep",
            MemberState::Waking => "waking",
            MemberState::Leaving => "leaving",
        };
        [&*self.name, &self.pool, &self.address, state].into_iter().chain(self.os.as_deref()).collect()
    }
}

impl Searchable for PoolNode {
    fn terms(&self) -> Vec<&str> {
        [&self.name].into_iter().chain(&self.reason).chain(&self.kept_on).map(String::as_str).collect()
    }
}

impl Searchable for Workload {
    fn terms(&self) -> Vec<&str> {
        let own = [&self.namespace, &self.kind, &self.title, &self.standing.reason];
        own.into_iter().chain(self.containers.iter().map(|it| &it.name)).map(String::as_str).collect()
    }
}
