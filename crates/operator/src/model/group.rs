//! The Clusters of one request.

use std::sync::Arc;

use skerry_api::keys::{self, label};
use skerry_api::skerry::{Cluster, Phase};
use skerry_fleet::allocation::Group;

use crate::context::{Context, id_of};

/// The Clusters that get their hosts together with this one, itself included. Those being deleted are not.
pub fn members(context: &Context, cluster: &Cluster) -> Vec<Arc<Cluster>> {
    let Some(group) = Group::of(cluster) else { return vec![Arc::new(cluster.clone())] };
    let mut members = context.clusters_by_group.find(&group.id);
    members.retain(|other| other.metadata.namespace == cluster.metadata.namespace && !keys::is_deleting(&**other));
    members
}

/// Whether every Cluster of the request's latest edit is there, and holds all its hosts.
pub fn is_claimed(context: &Context, cluster: &Cluster) -> bool {
    let is_filled = |cluster: &Cluster| {
        let hosts = id_of(cluster).map(|id| context.hosts_of(id)).unwrap_or_default();
        let count = |name: &str| hosts.iter().filter(|host| host.pool() == name && host.stays()).count();
        cluster.pools(hosts.iter()).iter().all(|pool| count(&pool.name) >= pool.count() as usize)
    };
    if keys::is_deleting(cluster) {
        return is_filled(cluster);
    }
    let (group, mut members) = (Group::of(cluster), members(context, cluster));
    members.retain(|other| Group::of(other) == group);
    members.len() == group.map_or(1, |group| group.size) && members.iter().all(|member| is_filled(member))
}

/// Whether no host that is reserved for the request is yet to come up, as a new VM is, or one that was asleep.
pub fn is_up(context: &Context, cluster: &Cluster) -> bool {
    let members = members(context, cluster);
    let mut hosts = members.iter().filter_map(|member| id_of(member)).flat_map(|id| context.hosts_of(id));
    hosts.all(|host| host.phase() != Phase::Reserved || (host.is_fit() && host.is_awake()))
}

/// What its request calls the Cluster.
pub fn name_of(cluster: &Cluster) -> &str {
    keys::label_of(cluster, label::MEMBER).or(cluster.metadata.name.as_deref()).unwrap_or_default()
}
