//! Asks the planner what it would do to a running cluster.

use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use kube::{Client, ResourceExt};
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Distribution, Host, Membership, PoolSizes};
use skerry_fleet::allocation::{Allocation, Change};
use skerry_fleet::plan::{self, Plan, Pods, Severity, Wait};
use skerry_provision::transport::Transport;

use crate::cluster::observe::{self, Inside};
use crate::failure::CLUSTER_UNREACHABLE;
use crate::model::{Design, Member, Record};
use crate::remote::connection::Connection;
use crate::remote::nodes::Nodes;
use crate::remote::{drain, volumes};

/// What a cluster's own API has said.
pub struct Running {
    nodes: Nodes,
    /// By node.
    pods: Vec<(String, Pods)>,
}

impl Running {
    /// Also notes on `hosts` the volumes that they may not have heard of yet.
    pub async fn observe(
        client: &Client,
        transport: &dyn Transport,
        cluster: &Cluster,
        id: &str,
        hosts: &mut [Arc<Host>],
    ) -> Option<Self> {
        let Connection(api) =
            Connection::open(client, transport, &cluster.namespace()?, &cluster.name_any()).await.ok()?;
        let Inside { api, nodes, volumes, .. } = Inside::read(api, &Member::among(hosts.to_vec(), id)).await.ok()?;
        for host in hosts.iter_mut().filter(|host| host.is_claimed_by(id) && !host.membership().is_plain) {
            let volumes = volumes::summary(&host.name_any(), &volumes);
            Membership { volumes, ..host.membership() }.write(Arc::make_mut(host));
        }
        let pods = join_all(Vec::from_iter(nodes.values().map(|node| drain::observe(&api, node, None)))).await;
        let pods = nodes.keys().cloned().zip(pods).filter_map(|(name, pods)| Some((name, pods.ok()?.1))).collect();
        Some(Self { nodes, pods })
    }
}

/// The Hosts as the allocator would leave them.
pub fn allocated(hosts: &[Arc<Host>], allocation: &Allocation) -> Vec<Arc<Host>> {
    let change = |mut host: Arc<Host>| {
        allocation
            .changes
            .get(&host.name_any())
            .into_iter()
            .for_each(|change: &Change| change.apply_to(Arc::make_mut(&mut host), Timestamp::now()));
        host
    };
    hosts.iter().cloned().map(change).chain(allocation.vms.values().cloned().map(Arc::new)).collect()
}

pub fn forecast(cluster: &Cluster, id: &str, record: &Record, hosts: &[Arc<Host>], running: Option<&Running>) -> Plan {
    let (members, built) = (Member::among(hosts.to_vec(), id), record.kubernetes.as_ref());
    let Ok(design) = Design::parse(&cluster.spec, Some(record)) else { return Plan::default() };
    let design = design.with_hosts(&cluster.spec, &members, built).with_sizes(&PoolSizes::of(cluster), &members);
    let mut observed = observe::describe(cluster, &design, built, &members, running.map(|running| &running.nodes));
    let restore =
        keys::annotation_of(cluster, annotation::RESTORE).filter(|_| design.distribution() == Distribution::Vanilla);
    let spec = observe::spec(&design, restore.map(Into::into));
    for (name, pods) in running.iter().flat_map(|running| &running.pods) {
        let Some(host) = observed.hosts.iter_mut().find(|host| host.name == *name) else { continue };
        // Whether a grace period gives notice to a pod without a controller shows only then.
        let has_grace = host.membership.is_leaving && spec.pool_of(host).is_some_and(|pool| pool.grace.is_some());
        let without_controller = pods.without_controller.clone().filter(|_| !has_grace);
        host.node
            .iter_mut()
            .for_each(|node| node.pods = Some(Pods { without_controller: without_controller.clone(), ..pods.clone() }));
    }
    let mut forecast = plan::forecast(&spec, &observed, Timestamp::now());
    if running.is_none() && observed.nodes().next().is_some() {
        let message =
            "its API does not answer from here, so the restarts and drains that it needs are not shown".into();
        forecast.waits.push(Wait { host: None, severity: Severity::Failure, reason: CLUSTER_UNREACHABLE, message });
    }
    forecast
}
