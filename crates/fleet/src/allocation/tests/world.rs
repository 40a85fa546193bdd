use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, json};
use skerry_api::mlsysops::Site;
use skerry_api::skerry::{ClusterSpec, Host, Membership, OsImage, Phase};

use crate::allocation::{Allocation, Change, Demand, Fleet, Group, Lease, VmSlot, allocate};

pub const LEAD: SignedDuration = SignedDuration::from_hours(1);

/// A fleet that applies its own allocations.
#[derive(Default)]
pub struct World {
    pub hosts: Vec<Arc<Host>>,
    pub demands: Vec<Demand>,
    pub ending: BTreeSet<String>,
    pub sites: Vec<Site>,
    pub images: Vec<Arc<OsImage>>,
    pub slots: Vec<VmSlot>,
    pub now: Timestamp,
    pub sleep_after: Option<SignedDuration>,
}

impl World {
    /// `labels` is like `site=a type=vm`, with each key under `skerry.dev/`. `net` and `ready` set facts instead, `via` a bastion, and `nat` a network that it dials out from.
    pub fn host(mut self, name: &str, labels: &str) -> Self {
        let mut labels: BTreeMap<_, _> = labels.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
        let net = labels.remove("net").unwrap_or("203.0.113");
        let ready = labels.remove("ready").unwrap_or("True");
        let bastion = labels.remove("via").map(|address| json!({"address": address, "user": "u"}));
        let dial_out = labels.remove("nat").map(|network| json!({"credentialSha256": "", "network": network}));
        let labels: BTreeMap<_, _> =
            labels.into_iter().map(|(key, value)| (format!("skerry.dev/{key}"), value)).collect();
        let host = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"address": name, "ssh": {"bastion": bastion, "dialOut": dial_out}},
            "status": {
                "conditions": [
                    {"type": "Ready", "status": ready, "reason": "A", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
                ],
                "facts": {
                    "hostname": name, "machineId": name, "os": "", "kernel": "", "architecture": "amd64", "cpus": 1,
                    "memoryBytes": 1, "cgroupVersion": 2, "swap": false, "sudo": false,
                    "nodeAddress": format!("{net}.1"), "networks": [format!("{net}.0/24")],
                },
            },
        });
        self.hosts.push(Arc::new(serde_json::from_value(host).unwrap()));
        self
    }

    pub fn hosts(self, names: &str) -> Self {
        names.split(' ').fold(self, |world, name| world.host(name, ""))
    }

    /// Adds or edits a Cluster. One named `request/part` belongs to a group.
    pub fn cluster(mut self, name: &str, spec: Value) -> Self {
        let spec: ClusterSpec = serde_json::from_value(spec).unwrap();
        let (pools, ranges) = (spec.all_pools(), spec.kubernetes.as_ref().map(|_| spec.parse().unwrap()));
        if let Some(demand) = self.demands.iter_mut().find(|demand| demand.name == name) {
            demand.pools = pools;
            return self;
        }
        let group = name.split_once('/').map(|(id, _)| Group { id: id.into(), revision: "1".into(), size: 0 });
        let created = Timestamp::from_second(self.demands.len() as i64).ok();
        self.demands.push(Demand {
            id: name.into(),
            namespace: "n".into(),
            name: name.into(),
            created,
            group,
            pools,
            ranges,
            subnets: spec.subnets(),
            may_erase_volumes: false,
            lease: Lease::default(),
            booking: None,
        });
        let groups: Vec<_> = self.demands.iter().filter_map(|demand| Some(demand.group.clone()?.id)).collect();
        for group in self.demands.iter_mut().filter_map(|demand| demand.group.as_mut()) {
            group.size = groups.iter().filter(|id| **id == group.id).count();
        }
        self
    }

    pub fn plain(self, name: &str, count: u32) -> Self {
        self.cluster(name, json!({"pools": [{"name": "p", "count": count}]}))
    }

    pub fn allocate(&self) -> Allocation {
        let Self { hosts, demands, ending, sites, images, slots, now, sleep_after } = self;
        allocate(&Fleet {
            hosts,
            demands,
            frozen: &BTreeSet::new(),
            ending,
            sites,
            images,
            slots,
            now: *now,
            booking_lead: LEAD,
            sleep_after: *sleep_after,
        })
    }

    pub fn apply(&mut self, changes: impl IntoIterator<Item = (String, Change)>) {
        for (name, change) in changes {
            let host = Arc::make_mut(self.hosts.iter_mut().find(|host| host.name_any() == name).unwrap());
            change.apply_to(host, self.now);
        }
    }

    pub fn settled(mut self) -> Self {
        self.step();
        let again = self.allocate();
        assert_eq!((again.changes, again.vms), Default::default(), "planning again must change nothing");
        self
    }

    /// One round, after which the VMs that are released have gone.
    pub fn step(&mut self) {
        let Allocation { changes, vms, .. } = self.allocate();
        self.apply(changes);
        self.hosts.retain(|host| host.vm().is_none() || host.phase() < Phase::Releasing);
        self.hosts.extend(vms.into_values().map(Arc::new));
    }

    /// Has room for `cpus` VMs of 1 CPU, 1Gi and 4Gi, and the addresses from .`first` to .`first` + 4.
    pub fn hypervisor(mut self, name: &str, labels: &str, cpus: u64, first: u8) -> Self {
        self = self.host(name, labels);
        let host = Arc::make_mut(self.hosts.last_mut().unwrap());
        let network = host.subnet().unwrap();
        let [a, b, c, _] = network.addr().octets();
        let addresses = json!({"addresses": [format!("{a}.{b}.{c}.{first}-{a}.{b}.{c}.{}", first + 4)]});
        host.spec.hypervisor = serde_json::from_value(addresses).unwrap();
        let capacity = json!({"cpus": cpus, "memoryBytes": cpus << 30, "diskBytes": cpus << 32});
        let offer =
            json!({"capacity": capacity, "subnets": [{"network": network, "interface": "br0"}], "nameservers": []});
        host.status.as_mut().unwrap().hypervisor = serde_json::from_value(offer).unwrap();

        let ready = json!(host.status.as_ref().unwrap().conditions);
        let status = json!({"conditions": ready, "diskBytes": 2_u64 << 30});
        let image = json!({"metadata": {"name": "debian"}, "spec": {"source": "/a", "sha256": "1f"}, "status": status});
        self.images = vec![serde_json::from_value(image).unwrap()];
        self
    }

    /// Settles, and lets every cluster touch its hosts.
    pub fn built(self) -> Self {
        let mut world = self.settled();
        for host in world.hosts.iter_mut().filter(|host| host.claim().is_some()) {
            let is_plain = world.demands.iter().any(|demand| host.is_claimed_by(&demand.id) && demand.ranges.is_none());
            Membership { phase: Phase::Active, is_plain, ..host.membership() }.write(Arc::make_mut(host));
        }
        world
    }

    pub fn with_volumes(mut self, name: &str) -> Self {
        let host = self.hosts.iter_mut().find(|host| host.name_any() == name).unwrap();
        Membership { volumes: Some("n/data".into()), ..host.membership() }.write(Arc::make_mut(host));
        self
    }

    pub fn annotated(mut self, name: &str, key: &str, value: &str) -> Self {
        let host = self.hosts.iter_mut().find(|host| host.name_any() == name).unwrap();
        Arc::make_mut(host).annotations_mut().insert(key.into(), value.into());
        self
    }

    /// A Kubernetes cluster `c` with pools like `a=2 b=1`. One named `gpu` asks for that domain.
    pub fn pools(self, control_planes: u32, pools: &str) -> Self {
        let pool = |(name, count): (&str, &str)| {
            let placement = json!({"domain": (name == "gpu").then_some(name)});
            json!({"name": name, "count": count.parse::<u32>().unwrap(), "placement": placement, "plain": name == "plain"})
        };
        let pools = Vec::from_iter(pools.split(' ').filter_map(|pool| pool.split_once('=')).map(pool));
        self.cluster("c", json!({"kubernetes": {}, "controlPlane": {"count": control_planes}, "pools": pools}))
    }

    /// The pool of each host but the first, after a `-` if it is leaving.
    pub fn layout(&self) -> String {
        let word = |host: &Arc<Host>| format!("{}{}", if host.membership().is_leaving { "-" } else { "" }, host.pool());
        Vec::from_iter(self.hosts.iter().skip(1).map(word)).join(" ").trim().into()
    }

    /// Deletes a Cluster that has yet to touch its hosts.
    pub fn ending(mut self, name: &str) -> Self {
        self.demands.retain(|demand| demand.name != name);
        self.ending.insert(name.into());
        self
    }

    /// Deletes a Cluster whose hosts are clean.
    pub fn without(mut self, name: &str) -> Self {
        self.demands.retain(|demand| demand.name != name);
        for host in self.hosts.iter_mut().filter(|host| host.is_claimed_by(name)) {
            Membership { phase: Phase::Released, is_leaving: true, ..host.membership() }.write(Arc::make_mut(host));
        }
        self.hosts.retain(|host| host.vm().is_none() || !host.is_claimed_by(name));
        self
    }

    pub fn held(&self, cluster: &str) -> String {
        let hosts = self.hosts.iter().filter(|host| host.is_claimed_by(cluster) && !host.membership().is_leaving);
        hosts.map(|host| host.name_any()).collect::<Vec<_>>().join(" ")
    }

    pub fn shortfall(&self, cluster: &str) -> String {
        match self.allocate().placements.remove(cluster) {
            Some(placement) if let Some(why) = placement.shortage() => why,
            other => panic!("{cluster} is not short: {other:?}"),
        }
    }
}
