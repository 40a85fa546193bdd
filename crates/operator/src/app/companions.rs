//! MLSysOpsNode, MLSysOpsCluster and MLSysOpsContinuum: each says whether what it names exists.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use skerry_api::condition::Conditioned;
use skerry_api::mlsysops::{MLSysOpsCluster, MLSysOpsContinuum, MLSysOpsNode, MemberStatus};
use skerry_api::wording::count;
use skerry_apps::{Directory, check_node, ignored};
use skerry_reconcile::{Cache, Driver, Error, Kind, Outcome, Reconciler, Result, Verdict};

use super::fleet::{Fleet, is_turn};
use crate::delivery::Target;
use crate::delivery::target::{self, Source};
use crate::failure::CLUSTER_UNREACHABLE;

const MISSING: &str = "MembersMissing";

pub async fn run(fleet: &Arc<Fleet>) {
    let (context, by_subject) = (&fleet.context, fleet.nodes.index(|node| vec![node.subject().into()]));
    let of = move |name: &str| Vec::from_iter(by_subject.find(name).iter().map(|node| ObjectRef::from_obj(&**node)));
    let of = Arc::new(of);
    let of_host = of.clone();
    let nodes = driver(Nodes(fleet.clone()), &fleet.nodes, fleet)
        .watches(&context.hosts, move |change| {
            change.sides().next().filter(|_| change.is_edit()).map(|host| of_host(&host.name_any())).unwrap_or_default()
        })
        .watches(&fleet.nodes, move |change| {
            Vec::from_iter(change.sides().filter(|_| change.is_edit()).flat_map(|node| of(node.subject())))
        });
    let clusters = driver(Clusters(fleet.clone()), &fleet.clusters, fleet);
    tokio::join!(nodes.run(), clusters.run(), driver(Continuums(fleet.clone()), &fleet.continuums, fleet).run());
}

fn driver<K: Kind + Conditioned, R: Reconciler<Kind = K>>(reconciler: R, cache: &Cache<K>, fleet: &Fleet) -> Driver<R> {
    Driver::new(reconciler, cache)
        .watches(&fleet.clusters, cache.all_on_edit())
        .watches(&fleet.context.datacenters, cache.all_on_edit())
        .watches(&fleet.context.attached, cache.all_if(is_turn))
        .watches(&fleet.context.clusters, cache.all_if(is_turn))
}

/// The names of the clusters' nodes, with the first failure to learn some.
async fn nodes_of(fleet: &Fleet, clusters: &[Target]) -> (BTreeSet<String>, Option<Error>) {
    let (context, mut names, mut attached, mut failure) = (&fleet.context, BTreeSet::new(), vec![], None);
    for cluster in clusters {
        match cluster.source {
            Source::Built => names.extend(context.hosts_of(&cluster.id).iter().map(|host| host.name_any())),
            Source::Attached(_) => attached.push((cluster, context.settings.check_interval)),
        }
    }
    for ((cluster, _), seen) in attached.iter().zip(fleet.surveys.of(context, attached.clone()).await) {
        match seen {
            Ok(survey) => names.extend(survey.nodes.iter().map(ResourceExt::name_any)),
            Err(why) => {
                failure = failure.or(Some(Error::failing(CLUSTER_UNREACHABLE, format!("{}: {why}", cluster.name))))
            }
        }
    }
    (names, failure)
}

fn report(fleet: &Fleet, verdict: Verdict, site: Option<&str>, status: MemberStatus) -> Outcome<MemberStatus> {
    let unknown = site.filter(|id| fleet.directory().site(id).is_none());
    let unknown = unknown.map(|id| Verdict::progressing(MISSING, format!("datacenter_id: there is no site {id:?}")));
    let verdict = Verdict::gravest([verdict.clone()].into_iter().chain(unknown)).unwrap_or(verdict);
    let next_check = fleet.context.next_check(&verdict);
    verdict.with(status).recheck_in(next_check)
}

fn tally(status: &MemberStatus, field: &str, noun: &str) -> Verdict {
    match status.missing.join(", ") {
        none if none.is_empty() => Verdict::ready(count(status.found.len(), noun)),
        missing => {
            Verdict::progressing(MISSING, format!("{field}: not found: {missing}; add them, or remove them here"))
        }
    }
}

struct Nodes(Arc<Fleet>);

impl Reconciler for Nodes {
    type Kind = MLSysOpsNode;
    type Status = MemberStatus;

    async fn reconcile(&self, node: &MLSysOpsNode) -> Result<Outcome<MemberStatus>> {
        let (context, directory, name) = (&self.0.context, self.0.directory(), node.subject());
        context.settings.check_app_namespace(node)?;
        check_node(node)?;
        if let Some(older) = directory.superseding(node) {
            return Err(Error::stalled("Duplicate", format!("name: the older {older} describes {name}; delete one")));
        }
        let id = node.spec.cluster_id.as_deref();
        let mut is_found = id.is_none() && context.hosts.get(None, name).is_some();
        if !is_found {
            let mut clusters = target::all(context);
            clusters.retain(|it| id.is_none_or(|id| directory.names(id, &it.name)));
            let (names, failure) = nodes_of(&self.0, &clusters).await;
            is_found = names.contains(name);
            if let Some(failure) = failure.filter(|_| !is_found) {
                return Ok(Outcome::from(failure.into_verdict()?).ignoring(ignored::of_node(node)));
            }
        }
        let verdict = match (is_found, id) {
            (true, _) => Verdict::ready(format!("describes {name}")),
            (false, Some(id)) => {
                Verdict::progressing(MISSING, format!("cluster_id: no cluster {id} has a node {name}"))
            }
            (false, None) => Verdict::progressing(MISSING, format!("there is no Host or Node {name}")),
        };
        let status = Directory::members(&[name.into()], |_| is_found);
        Ok(report(&self.0, verdict, node.spec.datacenter_id.as_deref(), status).ignoring(ignored::of_node(node)))
    }
}

struct Clusters(Arc<Fleet>);

impl Reconciler for Clusters {
    type Kind = MLSysOpsCluster;
    type Status = MemberStatus;

    async fn reconcile(&self, cluster: &MLSysOpsCluster) -> Result<Outcome<MemberStatus>> {
        self.0.context.settings.check_app_namespace(cluster)?;
        let mut named = target::all(&self.0.context);
        named.retain(|it| Directory::is_subject(cluster, &it.name));
        let (names, failure) = nodes_of(&self.0, &named).await;
        failure.map_or(Ok(()), Err)?;
        let status = Directory::members(&cluster.spec.nodes, |node| names.contains(node));
        let absent =
            format!("there is no Cluster or AttachedCluster {}; set name to one that exists", cluster.subject());
        let verdict =
            if named.is_empty() { Verdict::progressing(MISSING, absent) } else { tally(&status, "nodes", "node") };
        Ok(report(&self.0, verdict, cluster.spec.datacenter_id.as_deref(), status))
    }
}

struct Continuums(Arc<Fleet>);

impl Reconciler for Continuums {
    type Kind = MLSysOpsContinuum;
    type Status = MemberStatus;

    async fn reconcile(&self, continuum: &MLSysOpsContinuum) -> Result<Outcome<MemberStatus>> {
        self.0.context.settings.check_app_namespace(continuum)?;
        let (directory, all) = (self.0.directory(), target::all(&self.0.context));
        let status =
            Directory::members(&continuum.spec.clusters, |id| all.iter().any(|it| directory.names(id, &it.name)));
        Ok(report(&self.0, tally(&status, "clusters", "cluster"), None, status))
    }
}
