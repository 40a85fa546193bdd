//! Which hosts must stay on: those whose own switch fails, and those through which others are reached or woken.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ipnet::Ipv4Net;
use skerry_api::condition::{self, Conditioned};
use skerry_api::keys;
use skerry_api::skerry::{Host, POWER_READY};

/// The hosts that hear one another's Wake-on-LAN packets: a subnet, and the bastion or NAT in front of it.
type Segment<'a> = (Option<Ipv4Net>, Option<&'a str>);

pub struct Switches<'a> {
    /// By name.
    relays: HashSet<&'a str>,
    /// By address.
    bastions: HashSet<&'a str>,
    /// For each segment that has a host to wake: the one that stays on to send the packets. It is chosen by a rule that
    /// every caller shares, so that the last two cannot each count on the other.
    senders: HashMap<Segment<'a>, &'a Host>,
}

fn segment(host: &Host) -> Segment<'_> {
    (host.subnet(), host.network())
}

/// Whether `other` could send the packets that wake `host`.
pub fn can_wake(other: &Host, host: &Host) -> bool {
    let via = host.spec.power.as_ref().and_then(|power| power.via.as_ref());
    let is_near = || segment(other) == segment(host) && other.vm().is_none();
    other.metadata.name != host.metadata.name
        && other.is_awake()
        && via.map_or_else(is_near, |via| other.metadata.name.as_ref() == Some(via))
}

impl<'a> Switches<'a> {
    pub fn of(hosts: &'a [Arc<Host>]) -> Self {
        let switches = || hosts.iter().filter_map(|host| Some((&**host, host.spec.power.as_ref()?)));
        let listening = switches().filter(|(_, power)| power.wake_on_lan.is_some() && power.via.is_none());
        let (listening, mut senders) =
            (HashSet::<_>::from_iter(listening.map(|(host, _)| segment(host))), HashMap::new());
        let rank = |host: &'a Host| (host.can_be_switched() && !host.is_control_plane(), &host.metadata.name);
        for host in hosts.iter().filter(|it| it.is_awake() && it.vm().is_none() && listening.contains(&segment(it))) {
            let sender = senders.entry(segment(host)).or_insert(&**host);
            *sender = std::cmp::min_by_key(*sender, host, |it| rank(it));
        }
        Self {
            relays: switches().filter_map(|(_, power)| power.via.as_deref()).collect(),
            bastions: hosts.iter().filter_map(|host| segment(host).1).collect(),
            senders,
        }
    }

    /// Why a host that has a switch is not to be switched off.
    pub fn keeps_on(&self, host: &Host) -> Option<&'static str> {
        let name = host.metadata.name.as_deref().unwrap_or_default();
        if !host.can_be_switched() {
            None
        } else if condition::find(host.conditions(), POWER_READY).is_some_and(|ready| !ready.holds()) {
            Some("its power switch has failed; the condition PowerReady of its Host says why")
        } else if keys::is_paused(host) {
            (!host.sleeps()).then_some("its Host is paused")
        } else if self.relays.contains(name) {
            Some("other hosts are switched through it")
        } else if host
            .addresses()
            .map(|it| it.to_string())
            .chain([host.spec.address.clone()])
            .any(|it| self.bastions.contains(&*it))
        {
            Some("other hosts are reached through it")
        } else {
            let sender = self.senders.get(&segment(host)).filter(|it| it.metadata.name == host.metadata.name);
            sender.map(|_| "it sends the Wake-on-LAN packets on its subnet")
        }
    }
}
