//! Enforces NetworkPolicies on the built-in network, for the pods of one node.
//!
//! While the cluster has no policy, there are no rules, and no pods are watched. A pod's containers start only after the
//! [`plugin`] has heard from here that its policies hold.

mod addresses;
mod plan;
pub mod plugin;
mod pod;
mod ruleset;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{ListParams, ObjectMeta};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use plan::{Cluster, Plan};
use plugin::Attachment;
use pod::Pod;
use skerry_reconcile::Cache;
use tokio::sync::{Mutex, Notify, OnceCell};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::REPAIR_INTERVAL;

/// Changes that come within this time are applied together.
const REST: Duration = Duration::from_millis(100);
const API_PATIENCE: Duration = Duration::from_secs(5);

struct Enforcer {
    node: String,
    policies: Cache<NetworkPolicy>,
    selectable: OnceCell<(Cache<Pod>, Cache<Namespace>)>,
    changed: Arc<Notify>,
    /// What the kernel was last given. It is unknown at first, and the rules from before stand meanwhile.
    applied: Mutex<Option<Plan>>,
}

/// Returns only if the plugin's socket fails.
pub async fn run(client: Client, node: String) -> io::Result<()> {
    let (policies, changed) = (Cache::start(&client).await, Arc::default());
    crate::notify_of_changes(&changed, &policies);
    let enforcer =
        Arc::new(Enforcer { node, policies, selectable: OnceCell::new(), changed, applied: Mutex::default() });
    let admit = |attachment| enforcer.clone().admit(attachment);
    tokio::select! {
        failed = plugin::serve(admit) => failed,
        () = enforcer.follow() => Ok(()),
    }
}

impl Enforcer {
    async fn follow(&self) {
        let mut checks = interval(REPAIR_INTERVAL);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = checks.tick() => self.notice_flush().await,
                () = self.changed.notified() => {}
            }
            if let Err(error) = self.converge().await {
                crate::FAILURES.count(["policy"]);
                tracing::warn!(%error, "cannot enforce the NetworkPolicies");
            }
            sleep(REST).await;
        }
    }

    /// Returns once the policies hold for a pod that has just been given its address.
    async fn admit(self: Arc<Self>, attachment: Attachment) -> io::Result<()> {
        addresses::record(attachment.address, &attachment.uid)?;
        self.catch_up(&attachment.namespace).await;
        if self.policies.count() > 0 {
            let Attachment { namespace, name, uid, .. } = attachment;
            let metadata = ObjectMeta { namespace: Some(namespace), name: Some(name), ..ObjectMeta::default() };
            let is_known = |pod: Option<&Pod>| pod.is_some_and(|pod| pod.metadata.uid.as_ref() == Some(&uid));
            self.selectable().await.0.until(&Pod { metadata, ..Pod::default() }, is_known).await;
        }
        self.notice_flush().await;
        self.converge().await
    }

    /// The watch may lag, as after a restart of the API server, and so miss a policy that is older than the pod. While
    /// the server does not answer, the kubelet learns of no new pods either.
    async fn catch_up(&self, namespace: &str) {
        let api = Api::<NetworkPolicy>::namespaced(self.policies.client().clone(), namespace);
        let is_cached = |listed: &ObjectMeta| {
            let cached = listed.name.as_ref().and_then(|name| self.policies.get(Some(namespace), name));
            cached.is_some_and(|cached| {
                cached.metadata.uid == listed.uid && cached.metadata.generation >= listed.generation
            })
        };
        while let Ok(Ok(listed)) = timeout(API_PATIENCE, api.list_metadata(&ListParams::default())).await
            && !listed.iter().all(|policy| is_cached(&policy.metadata))
        {
            sleep(REST).await;
        }
    }

    async fn selectable(&self) -> &(Cache<Pod>, Cache<Namespace>) {
        let start = async || {
            let client = self.policies.client();
            let pods =
                Cache::start_with(Api::all(client.clone()), watcher::Config::default().fields(Pod::ON_THE_NETWORK));
            let (pods, namespaces) = tokio::join!(pods, Cache::start(client));
            let changed = self.changed.clone();
            pods.subscribe(move |change| {
                if change.old.map(Pod::essence) != change.new.map(Pod::essence) {
                    changed.notify_one();
                }
            });
            crate::notify_of_changes(&self.changed, &namespaces);
            (pods, namespaces)
        };
        self.selectable.get_or_init(start).await
    }

    async fn notice_flush(&self) {
        let mut applied = self.applied.lock().await;
        if applied.as_ref().is_some_and(|plan| !plan.is_empty()) && !ruleset::is_loaded().await {
            tracing::warn!("the rules for NetworkPolicies are gone; restoring them");
            *applied = None;
        }
    }

    async fn converge(&self) -> io::Result<()> {
        let mut applied = self.applied.lock().await;
        let plan = self.plan().await?;
        if applied.as_ref() != Some(&plan) {
            *applied = None;
            let loaded = ruleset::load(&plan).await;
            // A kernel without nftables can run pods for as long as no policy concerns them.
            if loaded.is_err() && (!plan.is_empty() || ruleset::is_loaded().await) {
                return loaded;
            }
            *applied = Some(plan);
        }
        Ok(())
    }

    async fn plan(&self) -> io::Result<Plan> {
        if self.policies.count() == 0 {
            return Ok(Plan::default());
        }
        let (pods, namespaces) = self.selectable().await;
        let namespaces = namespaces.all().into_iter().map(|found| (found.name_any(), found.labels().clone())).collect();
        let (policies, pods) = (self.policies.all(), pods.all());
        let cluster = Cluster::new(&self.node, pods.iter().map(AsRef::as_ref), namespaces, &addresses::recorded()?);
        Ok(cluster.plan(policies.iter().map(AsRef::as_ref)))
    }
}
