//! The part of the cluster that concerns one node's CPUs.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::core::NamespaceResourceScope;
use kube::runtime::watcher::Config;
use kube::{Api, Client};
use skerry_api::names;
use skerry_api::power::{CStates, PowerConfig, PowerNode, PowerProfile, PowerWorkload, TimeOfDay, Uncore};
use skerry_power::Objects;
use skerry_reconcile::{Cache, Kind};
use tokio::sync::Notify;

use super::Settings;
use crate::notify_of_changes;

pub struct Watched {
    pub settings: Settings,
    pub node: Cache<Node>,
    pub pods: Cache<Pod>,
    pub power_node: Cache<PowerNode>,
    /// The workloads that this agent keeps from its pods.
    pub records: Cache<PowerWorkload>,
    configs: Cache<PowerConfig>,
    profiles: Cache<PowerProfile>,
    workloads: Cache<PowerWorkload>,
    cstates: Cache<CStates>,
    uncores: Cache<Uncore>,
    schedules: Cache<TimeOfDay>,
}

impl Watched {
    /// Returns once every kind is listed: acting on some of them would undo the tuning that the rest ask for.
    pub async fn start(client: &Client, settings: Settings) -> Self {
        async fn watch<K: Kind<Scope = NamespaceResourceScope>>(client: &Client, at: &str, only: Config) -> Cache<K> {
            Cache::start_with(Api::namespaced(client.clone(), at), only).await
        }
        let (all, at, label) = (Config::default, &settings.namespace, PowerWorkload::FROM_PODS_LABEL);
        let named = || all().fields(&format!("metadata.name={}", settings.node));
        let (node, pods, power_node, records, configs, profiles, workloads, cstates, uncores, schedules) = tokio::join!(
            Cache::start_with(Api::all(client.clone()), named()),
            Cache::start_with(Api::all(client.clone()), all().fields(&format!("spec.nodeName={}", settings.node))),
            watch(client, at, named()),
            watch(client, at, all().labels(&format!("{label}={}", names::to_label_value(&settings.node)))),
            watch(client, at, all()),
            watch(client, at, all()),
            watch(client, at, all().labels(&format!("!{label}"))),
            watch(client, at, named()),
            watch(client, at, named()),
            watch(client, at, named()),
        );
        Self { settings, node, pods, power_node, records, configs, profiles, workloads, cstates, uncores, schedules }
    }

    pub fn objects(&self) -> Objects {
        fn all<K: Kind>(cache: &Cache<K>) -> Vec<K> {
            cache.all().into_iter().map(Arc::unwrap_or_clone).collect()
        }
        Objects {
            configs: all(&self.configs),
            profiles: all(&self.profiles),
            workloads: all(&self.workloads),
            cstates: all(&self.cstates),
            uncores: all(&self.uncores),
            schedules: all(&self.schedules),
        }
    }

    pub fn own_node(&self) -> Option<Arc<Node>> {
        self.node.get(None, &self.settings.node)
    }

    pub fn own_power_node(&self) -> Option<Arc<PowerNode>> {
        self.power_node.get(Some(&self.settings.namespace), &self.settings.node)
    }

    /// Notified whenever the plan may have changed.
    pub fn inputs_changed(&self) -> Arc<Notify> {
        let due = Arc::default();
        notify_of_edits(&due, &self.node);
        notify_of_edits(&due, &self.power_node);
        notify_of_edits(&due, &self.configs);
        notify_of_edits(&due, &self.profiles);
        notify_of_edits(&due, &self.workloads);
        notify_of_edits(&due, &self.cstates);
        notify_of_edits(&due, &self.uncores);
        notify_of_edits(&due, &self.schedules);
        notify_of_changes(&due, &self.pods);
        due
    }

    /// Notified whenever something that the agent writes may have been changed, as by a kubelet that restarts.
    pub fn outputs_changed(&self) -> Arc<Notify> {
        let due = Arc::default();
        notify_of_changes(&due, &self.node);
        notify_of_changes(&due, &self.power_node);
        notify_of_edits(&due, &self.records);
        due
    }
}

fn notify_of_edits<K: Kind>(due: &Arc<Notify>, cache: &Cache<K>) {
    let due = due.clone();
    cache.subscribe(move |change| {
        if change.is_edit() {
            due.notify_one();
        }
    });
}
