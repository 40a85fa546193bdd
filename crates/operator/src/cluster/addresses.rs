//! Checks a cluster's floating addresses, and keeps the load-balancer pools of one site's clusters apart.
//!
//! A cluster records the pools that it was let in with, and only recorded pools stand in another's way. So an edit to
//! an older cluster cannot take an address from a younger one that uses it.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use kube::ResourceExt;
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{AddressPools, Cluster, ClusterSpec, Distribution, Endpoint, Facts, HostSpec};
use skerry_fleet::plan::{Observed, POLL};
use skerry_reconcile::{Error, Result, Verdict};
use tokio::sync::Mutex;

use crate::context::{Context, id_of};
use crate::model::{Member, Scope, sources};
use crate::remote::api;
use crate::report::Report;

/// Held from the check until the cache shows the record, since different clusters are reconciled side by side.
static ADMISSION: Mutex<()> = Mutex::const_new(());

/// A cluster's sites are those of its hosts, so this decides nothing until it has some. Returns whether it has recorded
/// new addresses.
pub async fn admit(context: &Context, cluster: &Cluster) -> Result<bool> {
    Ok(admit_endpoint(context, cluster).await? || admit_pools(context, cluster).await?)
}

/// VMs can send only from the addresses that are let in here.
async fn admit_endpoint(context: &Context, cluster: &Cluster) -> Result<bool> {
    let asked = sources::floating_endpoint(cluster).filter(|_| sources::has_vms(cluster));
    if asked == sources::admitted_endpoint(cluster) || sites_of(context, cluster).is_empty() {
        return Ok(false);
    }
    let _turn = ADMISSION.lock().await;
    if let Some((address, whose)) = asked.and_then(|it| Some((it, sources::holder_of(context, cluster, it)?))) {
        return Err(Error::stalled(
            "AddressesTaken",
            format!("the endpoint {address} is {whose}; choose a free address"),
        ));
    }
    context
        .clusters
        .annotate(cluster, annotation::ENDPOINT, asked.map(|it| it.to_string()).as_deref())
        .await
        .map(|_| true)
}

async fn admit_pools(context: &Context, cluster: &Cluster) -> Result<bool> {
    let (asked, sites) = (cluster.spec.network.load_balancer_pools.join(","), sites_of(context, cluster));
    if asked == admitted(cluster) || sites.is_empty() {
        return Ok(false);
    }
    let _turn = ADMISSION.lock().await;
    let pools = AddressPools::parse(&cluster.spec.network.load_balancer_pools, "", &mut FieldErrors::default());
    for other in context.clusters.filter(|other| other.uid() != cluster.uid()) {
        let shared = pools.overlap(&sources::load_balancer_pools(&other));
        if let Some(address) = shared.filter(|_| !sites.is_disjoint(&sites_of(context, &other))) {
            let holder = format!("{}/{}", other.namespace().unwrap_or_default(), other.name_any());
            let message = format!(
                "the load-balancer address {address} is in a pool of the cluster {holder}, in the same site; \
                 choose other addresses"
            );
            return Err(Error::stalled("AddressesTaken", message));
        }
    }
    let record = Some(asked.as_str()).filter(|asked| !asked.is_empty());
    context.clusters.annotate(cluster, annotation::LOAD_BALANCER_POOLS, record).await.map(|_| true)
}

/// Floating addresses must lie in the hosts' subnet, and the endpoint must answer.
pub async fn check(scope: &Scope, members: &[Member], observed: &Observed) -> Report {
    let mut report = Report::default();
    let Some((kubernetes, member)) = scope.design.kubernetes.as_ref().zip(Member::best_control_plane(members)) else {
        return report;
    };
    let Some(subnet) = member.host.facts().and_then(Facts::subnet) else { return report };
    let pools = &kubernetes.load_balancers;
    if kubernetes.distribution == Distribution::Vanilla
        && kubernetes.fabric.is_none()
        && !pools.is_empty()
        && !pools.is_within(subnet)
    {
        let message =
            format!("the addresses for load balancers must lie in the nodes' subnet, {subnet}; choose free ones there");
        report.findings.push(Verdict::stalled("AddressOffLink", message));
    }
    let Some(address) = kubernetes.endpoint.as_ref().and_then(Endpoint::floating) else { return report };
    // The operator may be able to reach the hosts, and yet not their subnet.
    let HostSpec { address: own, .. } = &member.host.spec;
    let is_in_reach = member.host.network().is_none() && own.parse().is_ok_and(|own: Ipv4Addr| subnet.contains(&own));
    let is_outdated = observed.host(member.name()).is_some_and(|host| observed.is_outdated(host));
    if !subnet.contains(&address) {
        let remedy = format!("choose a free address in {subnet}, or for your own balancer write {address}:PORT");
        let message = format!("the endpoint cannot float outside the hosts' subnet; {remedy}");
        report.findings.push(Verdict::stalled("AddressOffLink", message));
    } else if is_in_reach && !is_outdated && !api::answers(address).await {
        let message =
            format!("the endpoint {address} does not answer yet; if that lasts, see `journalctl -u skerry-agent`");
        report.wait(Verdict::progressing("EndpointSilent", message), POLL);
    }
    report
}

/// The spec, with the addresses that were let in last.
pub fn as_admitted(cluster: &Cluster) -> ClusterSpec {
    let mut spec = cluster.spec.clone();
    spec.network.load_balancer_pools = sources::admitted_pools(cluster);
    if sources::has_vms(cluster) && sources::floating_endpoint(cluster).is_some() {
        let endpoint = sources::admitted_endpoint(cluster).map(|address| address.to_string());
        spec.control_plane.iter_mut().for_each(|control_plane| control_plane.endpoint.clone_from(&endpoint));
    }
    spec
}

fn admitted(cluster: &Cluster) -> &str {
    keys::annotation_of(cluster, annotation::LOAD_BALANCER_POOLS).unwrap_or_default()
}

/// Hosts that are in no site count as one.
fn sites_of(context: &Context, cluster: &Cluster) -> BTreeSet<Option<String>> {
    let hosts = id_of(cluster).map(|id| context.hosts_of(id)).unwrap_or_default();
    hosts.iter().map(|host| keys::label_of(&**host, label::SITE).map(str::to_owned)).collect()
}
