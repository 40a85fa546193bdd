//! Tells the cluster what the latest reconcile did: in the PowerNode, the Node's capacity, workloads and Events.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kube::api::{ObjectMeta, Patch, PatchParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::condition::Conditioned;
use skerry_api::names;
use skerry_api::power::{PowerNode, PowerNodeStatus, PowerWorkload, RESOURCE_PREFIX};
use skerry_reconcile::{Error, Events, Result, Verdict, conditions};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Watched;
use super::pods::Refusal;
use super::tuning::{self, Latest, Tuned};

/// Lets a burst of reconciles become one report.
const GATHER: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_secs(2);

pub async fn run(watched: Arc<Watched>, mut latest: watch::Receiver<Latest>, energy_measured: bool) {
    let changed = watched.outputs_changed();
    let events = Events::new(watched.node.client().clone());
    let mut reporter = Reporter { watched, events, energy_measured, told: BTreeSet::new() };
    loop {
        let reconcile = latest.borrow_and_update().clone();
        if let (Some(reconcile), Some(node)) = (reconcile, reporter.watched.own_node())
            && let Err(error) = reporter.report(&node, &reconcile).await
        {
            if matches!(error, Error::Conflict) {
                sleep(GATHER).await;
            } else {
                crate::FAILURES.count(["report"]);
                tracing::warn!(%error, "cannot report on the CPUs");
                sleep(RETRY).await;
            }
            continue;
        }
        tokio::select! {
            Ok(()) = latest.changed() => {}
            () = changed.notified() => {}
        }
        sleep(GATHER).await;
    }
}

struct Reporter {
    watched: Arc<Watched>,
    events: Events,
    energy_measured: bool,
    /// The refusals that have had their Event, by pod UID.
    told: BTreeSet<(Option<String>, String)>,
}

impl Reporter {
    async fn report(&mut self, node: &Node, reconcile: &Result<Tuned, tuning::Error>) -> Result<()> {
        let Ok(tuned) = reconcile else { return self.keep_power_node(node, reconcile).await };
        self.tell_pods(&tuned.refusals).await;
        let advertised = self.advertise(node, &tuned.plan.capacity).await;
        let recorded = self.keep_records(node, tuned).await;
        self.keep_power_node(node, reconcile).await.and(advertised).and(recorded)
    }

    /// What the agent writes goes when its Node does.
    fn metadata(&self, node: &Node, name: String) -> ObjectMeta {
        let (namespace, owner_references) =
            (self.watched.settings.namespace.clone(), node.owner_ref(&()).map(|owner| vec![owner]));
        ObjectMeta { name: Some(name), namespace: Some(namespace), owner_references, ..ObjectMeta::default() }
    }

    /// After a reconcile that failed, the rest of the last report stands.
    async fn keep_power_node(&self, node: &Node, reconcile: &Result<Tuned, tuning::Error>) -> Result<()> {
        let (cache, spec) = (&self.watched.power_node, reconcile.as_ref().ok().map(Tuned::spec));
        let object = match (self.watched.own_power_node().map(Arc::unwrap_or_clone), spec) {
            (Some(object), Some(spec)) if object.spec != spec => cache.replace(&PowerNode { spec, ..object }).await?,
            (Some(object), _) => object,
            (None, spec) => {
                let metadata = self.metadata(node, node.name_any());
                cache.create(&PowerNode { metadata, spec: spec.unwrap_or_default(), status: None }).await?
            }
        };
        let (status, verdict) = match reconcile {
            Ok(tuned) => (tuned.status(), tuned.verdict()),
            Err(error) => (object.status.clone().unwrap_or_default(), Verdict::failing(PowerNode::CANNOT_TUNE, error)),
        };
        let generation = object.metadata.generation;
        let status = Some(PowerNodeStatus {
            conditions: conditions(object.conditions(), &verdict, &[], generation, jiff::Timestamp::now()),
            observed_generation: generation,
            energy_measured: self.energy_measured,
            ..status
        });
        if status != object.status {
            cache.replace_status(&object, &json!(PowerNode { status, ..object.clone() })).await?;
        }
        Ok(())
    }

    /// The kubelet would copy capacity to allocatable by itself, but only at its next heartbeat.
    async fn advertise(&self, node: &Node, capacity: &BTreeMap<String, usize>) -> Result<()> {
        let present = node.status.iter().flat_map(|status| status.capacity.iter().flatten());
        let present: BTreeMap<_, _> = present.filter(|(name, _)| name.starts_with(RESOURCE_PREFIX)).collect();
        let wanted = capacity.iter().map(|(profile, count)| (format!("{RESOURCE_PREFIX}{profile}"), count));
        let wanted: BTreeMap<_, _> = wanted.filter(|(name, _)| names::is_label_key(name)).collect();
        let mut edits: BTreeMap<_, _> = present.keys().map(|&name| (name, Value::Null)).collect();
        for (name, count) in &wanted {
            // The API server writes 1000 as 1k.
            if present.get(name).is_some_and(|now| now.0.replace('k', "000") == count.to_string()) {
                edits.remove(name);
            } else {
                edits.insert(name, count.to_string().into());
            }
        }
        if !edits.is_empty() {
            let patch = Patch::Merge(json!({"status": {"capacity": edits, "allocatable": edits}}));
            let nodes = Api::<Node>::all(self.watched.node.client().clone());
            nodes.patch_status(&node.name_any(), &PatchParams::default(), &patch).await?;
        }
        Ok(())
    }

    async fn keep_records(&self, node: &Node, tuned: &Tuned) -> Result<()> {
        let (cache, mut wanted) = (&self.watched.records, tuned.records());
        for record in cache.all() {
            match wanted.remove(&record.name_any()) {
                Some(spec) if spec == record.spec => {}
                Some(spec) => drop(cache.replace(&PowerWorkload { spec, ..PowerWorkload::clone(&record) }).await?),
                None => cache.delete(&record).await?,
            }
        }
        // A user's workload of the same name is left alone. The pods are served all the same.
        wanted.retain(|name, _| tuned.objects.workloads.iter().all(|theirs| theirs.name_any() != *name));
        for (name, spec) in wanted {
            let mut record = PowerWorkload { metadata: self.metadata(node, name), spec, status: None };
            record.labels_mut().insert(PowerWorkload::FROM_PODS_LABEL.into(), names::to_label_value(&node.name_any()));
            cache
                .create(&record)
                .await
                .map_err(|error| Error::failing("NotRecorded", format!("{}: {error}", record.name_any())))?;
        }
        Ok(())
    }

    async fn tell_pods(&mut self, refusals: &[Refusal]) {
        let earlier = std::mem::take(&mut self.told);
        for Refusal { pod, container, why } in refusals {
            let told = (pod.uid(), format!("container {container} does not get its power profile: {why}"));
            if !earlier.contains(&told) {
                self.events.warning(&pod.object_ref(&()), "PowerProfileNotApplied", &told.1).await;
            }
            self.told.insert(told);
        }
    }
}
