//! Models of VPA beside the documented defaults of two node autoscalers, which add a host once a pod is pending.

use std::collections::BTreeMap;

use super::{
    WAKE_SECONDS,
    scheduler::{Bindings, Running},
    workloads::{Sizing, Workloads},
};
use crate::{Seconds, UnixTime, amount::Amount};

/// cluster-autoscaler's `--scale-down-unneeded-time`, which Karpenter is given as well.
const UNNEEDED_TIME: Seconds = 600;

pub struct Peer<'a> {
    workloads: &'a Workloads<'a>,
    /// Only a host of which less than this share is requested is emptied.
    threshold: f64,
    bindings: Bindings,
    /// The hosts that are on, oldest first, and from when each takes pods.
    hosts: Vec<(usize, UnixTime)>,
    unneeded_since: BTreeMap<usize, UnixTime>,
}

impl<'a> Peer<'a> {
    pub fn cluster_autoscaler(workloads: &'a Workloads<'a>, host: Amount) -> Self {
        Self { threshold: 0.5, ..Self::karpenter(workloads, host) }
    }

    pub fn karpenter(workloads: &'a Workloads<'a>, host: Amount) -> Self {
        let bindings = Bindings::new(workloads.replicas.len(), host);
        Self { workloads, threshold: f64::INFINITY, bindings, hosts: Vec::new(), unneeded_since: BTreeMap::new() }
    }

    pub fn pods(&self) -> &[Option<Running>] {
        &self.bindings.pods
    }

    pub fn hosts_on(&self) -> Vec<usize> {
        let mut hosts = self.ready_by(UnixTime::MAX);
        hosts.sort_unstable();
        hosts
    }

    pub fn step(&mut self, now: UnixTime) {
        let is_first = self.pods().iter().all(Option::is_none);
        self.resize(now);
        // A peer starts with the hosts that it needs, so that it is not charged for the start of the replay.
        let ready_at = if is_first { now } else { now.saturating_add(WAKE_SECONDS) };
        while !self.bindings.clone().schedule(&self.ready_by(UnixTime::MAX)) {
            let taken = self.hosts_on();
            let free = (0..).zip(&taken).find(|&(number, &host)| number != host).map_or(taken.len(), |it| it.0);
            self.hosts.push((free, ready_at));
        }
        if self.bindings.schedule(&self.ready_by(now)) {
            self.scale_down(now);
        } else {
            self.unneeded_since.clear();
        }
    }

    fn ready_by(&self, time: UnixTime) -> Vec<usize> {
        self.hosts.iter().filter(|&&(_, ready_at)| ready_at <= time).map(|&(host, _)| host).collect()
    }

    /// Every pod takes its new size. A host that is then too full loses the pods that grew most.
    fn resize(&mut self, now: UnixTime) {
        let mut growth = Vec::new();
        for pod in 0..self.bindings.pods.len() {
            let (before, wanted) = (self.bindings.pods[pod], self.workloads.wanted(pod, Sizing::Vpa, now));
            let grown = wanted.unwrap_or_default() - before.map_or(Amount::ZERO, |it| it.request);
            growth.push(grown.dominant_share(self.bindings.size));
            if wanted != before.map(|it| it.request) {
                self.bindings.set(pod, wanted.map(|request| Running { request, host: before.and_then(|it| it.host) }));
            }
        }
        for &(host, _) in &self.hosts {
            while !self.bindings.has_room(host, Amount::ZERO) {
                let Some(pod) = self.bindings.on(Some(host)).min_by(|&a, &b| growth[b].total_cmp(&growth[a])) else {
                    break;
                };
                self.bindings.unbind(pod);
            }
        }
    }

    fn scale_down(&mut self, now: UnixTime) {
        let (ready, size) = (self.ready_by(now), self.bindings.size);
        let mut due = Vec::new();
        let before = std::mem::take(&mut self.unneeded_since);
        for &host in ready.iter().filter(|&&host| self.bindings.load(host).dominant_share(size) < self.threshold) {
            let mut without = self.bindings.clone();
            self.bindings.on(Some(host)).for_each(|pod| without.unbind(pod));
            if without.schedule(&Vec::from_iter(ready.iter().copied().filter(|&other| other != host))) {
                let since = before.get(&host).copied().unwrap_or(now);
                self.unneeded_since.insert(host, since);
                due.extend((now - since >= UNNEEDED_TIME).then_some((host, without)));
            }
        }
        if let Some((host, without)) = due.into_iter().min_by_key(|(host, _)| self.bindings.on(Some(*host)).count()) {
            self.bindings = without;
            self.hosts.retain(|&(other, _)| other != host);
            self.unneeded_since.clear();
        }
    }
}
