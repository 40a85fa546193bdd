//! All that is watched while there is a NodePlan, and its objects at one moment.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};
use skerry_consolidate::Labels;
use skerry_reconcile::Kind;

use crate::objects::{Budget, Claim, Class, DaemonSet, Node, Pod, PodReader, Recommendation, Replicator, Volume};
use crate::pace::{Pace, Urgency};
use crate::watch::{Trust, Watch};

#[derive(Default)]
pub struct Snapshot {
    pub nodes: Vec<Arc<Node>>,
    pub pods: Vec<Arc<Pod>>,
    pub replicators: Vec<Arc<Replicator>>,
    pub daemon_sets: Vec<Arc<DaemonSet>>,
    pub budgets: Vec<Arc<Budget>>,
    pub claims: Vec<Arc<Claim>>,
    pub volumes: Vec<Arc<Volume>>,
    pub classes: Vec<Arc<Class>>,
    pub namespaces: Vec<Arc<(String, Labels)>>,
    pub recommendations: Vec<Arc<Recommendation>>,
}

pub struct Watches {
    pub nodes: Watch<Node>,
    pub pods: Watch<Pod>,
    replica_sets: Watch<Replicator>,
    stateful_sets: Watch<Replicator>,
    daemon_sets: Watch<DaemonSet>,
    budgets: Watch<Budget>,
    claims: Watch<Claim>,
    volumes: Watch<Volume>,
    classes: Watch<Class>,
    namespaces: Watch<(String, Labels)>,
    recommendations: Watch<Recommendation>,
}

impl Watches {
    pub fn start(client: &Client, pace: &Pace) -> Self {
        let (mut reader, for_pods) = (PodReader::default(), pace.clone());
        let labels = |it: Namespace| Some((it.metadata.name?, it.metadata.labels.unwrap_or_default()));
        Self {
            nodes: watch(client, pace, Node::read),
            pods: Watch::start(
                Api::all(client.clone()),
                move |pod| reader.read(pod),
                move |old, new| for_pods.ask(urgency(old, new)),
            ),
            replica_sets: watch(client, pace, Replicator::of_replica_set),
            stateful_sets: watch(client, pace, Replicator::of_stateful_set),
            daemon_sets: watch(client, pace, DaemonSet::read),
            budgets: watch(client, pace, Budget::read),
            claims: watch(client, pace, Claim::read),
            volumes: watch(client, pace, Volume::read),
            classes: watch(client, pace, Class::read),
            namespaces: watch(client, pace, labels),
            recommendations: watch(client, pace, Recommendation::read),
        }
    }

    /// That of the worst.
    pub fn trust(&self) -> Trust {
        let needed = [
            self.nodes.trust(),
            self.pods.trust(),
            self.replica_sets.trust(),
            self.stateful_sets.trust(),
            self.daemon_sets.trust(),
            self.budgets.trust(),
            self.claims.trust(),
            self.volumes.trust(),
            self.classes.trust(),
            self.namespaces.trust(),
        ];
        // Nodes can be woken for pending pods without any recommendation.
        let recommendations = match self.recommendations.trust() {
            Trust::Unlisted(resource) => Trust::Behind(resource),
            trust => trust,
        };
        needed.into_iter().fold(recommendations, Trust::max)
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            nodes: self.nodes.all(),
            pods: self.pods.all(),
            replicators: [self.replica_sets.all(), self.stateful_sets.all()].concat(),
            daemon_sets: self.daemon_sets.all(),
            budgets: self.budgets.all(),
            claims: self.claims.all(),
            volumes: self.volumes.all(),
            classes: self.classes.all(),
            namespaces: self.namespaces.all(),
            recommendations: self.recommendations.all(),
        }
    }
}

fn watch<K: Kind, T: PartialEq + Send + Sync + 'static>(
    client: &Client,
    pace: &Pace,
    digest: fn(K) -> Option<T>,
) -> Watch<T> {
    let pace = pace.clone();
    Watch::start(Api::all(client.clone()), digest, move |_, _| pace.ask(Urgency::Routine))
}

/// A new list of pods is urgent too, since it may hold any change.
fn urgency(old: Option<&Pod>, new: Option<&Pod>) -> Urgency {
    match (old.map(Pod::is_unschedulable), new.map(Pod::is_unschedulable)) {
        (None | Some(false), Some(true)) | (None, None) => Urgency::Urgent,
        _ => Urgency::Routine,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{pod, unschedulable};

    #[test]
    fn a_pod_is_urgent_at_the_moment_that_it_becomes_unschedulable() {
        let (new, stuck) = (pod(json!({"spec": {"nodeName": null}})), pod(unschedulable()));
        for (before, after, wanted) in [
            (None, Some(&new), Urgency::Routine),
            (Some(&new), Some(&stuck), Urgency::Urgent),
            (None, Some(&stuck), Urgency::Urgent),
            (Some(&stuck), Some(&stuck), Urgency::Routine),
            (Some(&stuck), None, Urgency::Routine),
        ] {
            assert_eq!(urgency(before, after), wanted);
        }
    }
}
