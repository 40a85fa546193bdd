//! MLSysOpsDatacenter: labels a site's members, and reports on them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::FutureExt;
use k8s_openapi::api::core::v1::Node;
use kube::runtime::reflector::ObjectRef;
use kube::{Client, ResourceExt};
use serde_json::json;
use skerry_api::amounts::quantity;
use skerry_api::field::{self, IgnoredField};
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::{DatacenterStatus, MLSysOpsDatacenter};
use skerry_api::skerry::Host;
use skerry_api::wording::count;
use skerry_fleet::sites::{Accepted, Refusal, Sites};
use skerry_reconcile::{
    Cache, Change, Driver, Error, Index, Kind, Outcome, Reconciler, Result, Rounds, Starting, Verdict, write_all,
};

use crate::context::Context;
use crate::sites::Register;

/// Serves sites in a management cluster, where Hosts are members as well as Nodes. Never returns.
pub(crate) async fn run(context: &Context) {
    let (nodes, hosts) = (Cache::start(&context.client).await, Some(context.hosts.clone()));
    Datacenters { sites: context.sites.clone(), hosts, nodes }.run().await;
}

/// Serves sites in any cluster, with no other kind of Skerry's installed. Never returns.
pub async fn run_alone(client: Client, trusted: Vec<String>, starting: Starting) {
    let (all, nodes) = tokio::join!(Cache::start(&client), Cache::start(&client));
    drop(starting);
    Datacenters { sites: Register::new(&all, trusted), hosts: None, nodes }.run().await;
}

fn sites_listing<K: Kind>(
    by_member: &Index<MLSysOpsDatacenter>,
) -> impl Fn(&Change<K>) -> Vec<ObjectRef<MLSysOpsDatacenter>> + use<K> {
    let by_member = by_member.clone();
    move |change| {
        let name = change.sides().find_map(|member| member.meta().name.as_ref());
        let listing = name.map(|name| by_member.find(name)).unwrap_or_default();
        listing.iter().map(|datacenter| ObjectRef::from_obj(&**datacenter)).collect()
    }
}

async fn relabel<K: Kind>(members: &Cache<K>, sites: &Sites) -> Result<()> {
    let due = members.filter(|member| !keys::is_paused(member) && sites.relabel(member).is_some());
    // A long round takes each member as it is by its turn.
    let write = |name: String| async move {
        let Some(member) = members.get(None, &name) else { return Ok(()) };
        let Some(edit) = sites.relabel(&*member).filter(|_| !keys::is_paused(&*member)) else { return Ok(()) };
        let metadata = json!({"labels": edit.labels, "annotations": {annotation::SITE_LABELS: edit.record}});
        members.patch(&member, json!({"metadata": metadata})).boxed().await.map(drop)
    };
    write_all(due.into_iter().map(|member| write(member.name_any())).collect()).await
}

#[derive(Clone)]
struct Datacenters {
    sites: Register,
    hosts: Option<Cache<Host>>,
    nodes: Cache<Node>,
}

impl Reconciler for Datacenters {
    type Kind = MLSysOpsDatacenter;
    type Status = DatacenterStatus;

    async fn reconcile(&self, datacenter: &MLSysOpsDatacenter) -> Result<Outcome<DatacenterStatus>> {
        let sites = self.sites.current();
        // It has been deleted or replaced since this reconcile began.
        let Accepted { site, lost } = match sites.verdict(datacenter).ok_or(Error::Conflict)? {
            Ok(accepted) => accepted,
            Err(refusal) => return Ok(refused(refusal).with(DatacenterStatus::default())),
        };
        let (status, labelled) = self.census(&site.members, &sites);
        let verdict = if !lost.is_empty() {
            let conflicts = lost.iter().map(|(member, owner)| format!("{member} is already in the older site {owner}"));
            Verdict::stalled("MemberTaken", format!("nodes: {}; list each in one site only", field::join(conflicts)))
        } else if !status.missing.is_empty() {
            let missing = status.missing.join(", ");
            let message = match self.hosts {
                Some(_) => format!("nodes: no Host or Node is named {missing}; add with `skerry host add`"),
                None => format!("nodes: no Node is named {missing}; `kubectl get nodes` lists those there are"),
            };
            Verdict::progressing("MembersMissing", message)
        } else if !labelled {
            Verdict::progressing("Labelling", "labelling its members")
        } else {
            let hosts =
                self.hosts.iter().flat_map(|hosts| datacenter.spec.nodes.iter().flat_map(|it| hosts.get(None, it)));
            let asleep = hosts.filter(|host| host.is_fit() && !host.is_reachable()).count();
            let asleep = if asleep > 0 { format!(", {asleep} asleep") } else { String::new() };
            Verdict::ready(format!("{}, {} reachable{asleep}", count(status.found, "member"), status.reachable))
        };
        let has_two_towns = datacenter.spec.city.is_some() && datacenter.spec.locality.is_some();
        let ignored = has_two_towns.then(|| IgnoredField::new("locality", "city is set, and comes first"));
        Ok(verdict.with(status).ignoring(ignored.into_iter().collect()))
    }
}

impl Datacenters {
    async fn run(self) {
        let all = &self.sites.all;
        let by_member = all.index(|datacenter| datacenter.spec.nodes.clone());
        let mut driver = Driver::new(self.clone(), all).watches(&self.nodes, sites_listing(&by_member));
        // Labels are kept across all sites at once, so that they also leave with a site that is already gone.
        let mut rounds = Rounds::default().on_edit(all).on_edit(&self.nodes);
        if let Some(hosts) = &self.hosts {
            (driver, rounds) = (driver.watches(hosts, sites_listing(&by_member)), rounds.on_edit(hosts));
        }
        let (queue, edits) = (driver.queue(), AtomicU64::new(all.edits()));
        let labeller = rounds.run("site labeller", async || {
            // An edit to one site can settle or start a conflict with any other.
            let now = all.edits();
            if edits.swap(now, Ordering::Relaxed) != now {
                all.all().iter().for_each(|datacenter| queue.push(ObjectRef::from_obj(&**datacenter)));
            }
            let sites = self.sites.current();
            if let Some(hosts) = &self.hosts {
                relabel(hosts, &sites).await?;
            }
            relabel(&self.nodes, &sites).await
        });
        tokio::join!(driver.run(), labeller);
    }

    /// The status, and whether every member has its labels.
    fn census(&self, members: &[String], sites: &Sites) -> (DatacenterStatus, bool) {
        let (mut status, mut clusters, mut labelled) = (DatacenterStatus::default(), BTreeSet::new(), true);
        for name in members {
            let (is_reachable, cpus, memory_bytes) =
                if let Some(host) = self.hosts.as_ref().and_then(|hosts| hosts.get(None, name)) {
                    labelled &= keys::is_paused(&*host) || sites.relabel(&*host).is_none();
                    clusters.extend(host.claim().map(|claim| format!("{}/{}", claim.namespace, claim.name)));
                    let is_in_use = host.claim().is_some() || host.spec.hypervisor.is_some();
                    *(if is_in_use { &mut status.claimed } else { &mut status.free }) += 1;
                    let facts = host.facts();
                    (host.is_reachable(), facts.map(|facts| facts.cpus.into()), facts.map(|facts| facts.memory_bytes))
                } else if let Some(node) = self.nodes.get(None, name) {
                    labelled &= keys::is_paused(&*node) || sites.relabel(&*node).is_none();
                    (crate::remote::nodes::trouble(&node).is_none(), capacity(&node, "cpu"), capacity(&node, "memory"))
                } else {
                    status.missing.push(name.clone());
                    continue;
                };
            status.found += 1;
            status.reachable += u32::from(is_reachable);
            status.cpus = status.cpus.saturating_add(cpus.unwrap_or(0));
            status.memory_bytes = status.memory_bytes.saturating_add(memory_bytes.unwrap_or(0));
        }
        (DatacenterStatus { clusters: clusters.into_iter().collect(), ..status }, labelled)
    }
}

fn refused(refusal: &Refusal) -> Verdict {
    let reason = match refusal {
        Refusal::Untrusted(_) => "UntrustedNamespace",
        Refusal::Invalid(_) => "InvalidSpec",
        Refusal::IdTaken(_) => "IdTaken",
    };
    Verdict::stalled(reason, refusal)
}

fn capacity(node: &Node, resource: &str) -> Option<u64> {
    let text = &node.status.as_ref()?.capacity.as_ref()?.get(resource)?.0;
    quantity(text).map(|amount| amount as u64)
}
