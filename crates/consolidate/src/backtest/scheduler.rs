//! The scheduler under which every rule is replayed: the largest pod first, each on the least allocated host.

use crate::amount::Amount;

/// A pod that exists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Running {
    pub request: Amount,
    /// None while it is pending.
    pub host: Option<usize>,
}

/// Where each replica is, and what that adds up to on each host.
#[derive(Clone)]
pub struct Bindings {
    pub size: Amount,
    pub pods: Vec<Option<Running>>,
    loads: Vec<Amount>,
}

impl Bindings {
    pub fn new(replicas: usize, size: Amount) -> Self {
        Self { size, pods: vec![None; replicas], loads: Vec::new() }
    }

    pub fn load(&self, host: usize) -> Amount {
        self.loads.get(host).copied().unwrap_or_default()
    }

    /// Allows for the rounding in sums of VPA's sizes, which are not whole millicores.
    pub fn has_room(&self, host: usize, more: Amount) -> bool {
        (self.load(host) + more).fits_in(self.size + Amount { cpu: 1e-6, memory: 0.0 })
    }

    pub fn on(&self, host: Option<usize>) -> impl Iterator<Item = usize> + '_ {
        (0..self.pods.len()).filter(move |&pod| self.pods[pod].is_some_and(|it| it.host == host))
    }

    pub fn set(&mut self, pod: usize, new: Option<Running>) {
        for (running, sign) in [(std::mem::replace(&mut self.pods[pod], new), -1.0), (new, 1.0)] {
            if let Some(Running { request, host: Some(host) }) = running {
                self.loads.resize(self.loads.len().max(host + 1), Amount::ZERO);
                self.loads[host] += request * sign;
            }
        }
    }

    pub fn unbind(&mut self, pod: usize) {
        self.set(pod, self.pods[pod].map(|running| Running { host: None, ..running }));
    }

    /// Binds the pending pods that fit on one of `hosts`, and says whether that is all of them.
    pub fn schedule(&mut self, hosts: &[usize]) -> bool {
        let mut pending: Vec<_> = self.on(None).filter_map(|pod| Some((pod, self.pods[pod]?.request))).collect();
        pending.sort_by(|a, b| b.1.dominant_share(self.size).total_cmp(&a.1.dominant_share(self.size)));
        let mut are_all_bound = true;
        for (pod, request) in pending {
            let allocated = |host: usize| self.load(host).mean_share(self.size);
            let roomy = hosts.iter().copied().filter(|&host| self.has_room(host, request));
            let host = roomy.min_by(|&a, &b| allocated(a).total_cmp(&allocated(b)));
            self.set(pod, Some(Running { request, host }));
            are_all_bound &= host.is_some();
        }
        are_all_bound
    }
}
