//! Each pool's demand history, which is kept in a ConfigMap.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use skerry_api::keys::{FIELD_MANAGER, SYSTEM_NAMESPACE, label};
use skerry_api::skerry::{HISTORY_KEY, NodePlan, NodeState, ScaledPool, history_name};
use skerry_consolidate::{Demand, History, HistoryError, UnixTime};
use skerry_reconcile::{Error, Events, Verdict};

use crate::pace::{Pace, Urgency};
use crate::watch::{Trust, Watch};

/// Demand changes with every pod, and a history may be 200 KB.
pub const WRITE_INTERVAL: Duration = Duration::from_secs(30);
/// The answer to the management cluster waits for the writes, but no longer than this for each.
const WRITE_PATIENCE: Duration = Duration::from_secs(3);
const UNREADABLE: &str = "HistoryUnreadable";

/// One version of a ConfigMap.
#[derive(PartialEq)]
struct Stored {
    /// Resource versions of one kind are integers that only grow.
    version: u128,
    text: Option<String>,
}

impl Stored {
    fn read(object: ConfigMap) -> Option<Self> {
        let version =
            object.resource_version().filter(|_| object.name_any().starts_with(&history_name("")))?.parse().ok()?;
        Some(Self { version, text: object.data.and_then(|mut data| data.remove(HISTORY_KEY)) })
    }
}

/// A pool's history, and how it stands to the ConfigMap.
#[derive(Default)]
struct Record {
    history: History,
    /// Of the ConfigMap, as it was last read or written.
    version: Option<u128>,
    /// The watch has shown the ConfigMap, so its absence there means that it was deleted.
    was_watched: bool,
    is_unsaved: bool,
    /// Why the ConfigMap must not be overwritten.
    later_version: Option<String>,
    /// Why the last write failed.
    failure: Option<String>,
    tried: Option<Instant>,
}

impl Record {
    /// Takes over what someone else has written or deleted. An error is given once for each such edit.
    fn follow(&mut self, stored: Option<&Stored>) -> Result<(), HistoryError> {
        let Some(stored) = stored else {
            if self.was_watched {
                *self = Self::default();
            }
            return Ok(());
        };
        self.was_watched = true;
        if Some(stored.version) <= self.version {
            return Ok(());
        }
        *self = Self { version: Some(stored.version), was_watched: true, ..Self::default() };
        let read = stored.text.as_deref().map(History::from_json).transpose();
        if let Err(error @ HistoryError::LaterVersion(_)) = &read {
            self.later_version = Some(error.to_string());
        }
        self.history = read?.unwrap_or_default();
        Ok(())
    }

    fn record(&mut self, now: UnixTime, demand: Demand, hosts_on: u32) {
        self.is_unsaved |= self.history.record(now, demand, hosts_on) && self.later_version.is_none();
    }

    fn is_due(&self) -> bool {
        self.is_unsaved && self.tried.is_none_or(|tried| tried.elapsed() >= WRITE_INTERVAL)
    }

    /// Applies only to the version that was read, so that it undoes nobody's edit.
    async fn save(&mut self, api: &Api<ConfigMap>, pool: &str, owner: &NodePlan) {
        let name = history_name(pool);
        let metadata = ObjectMeta {
            name: Some(name.clone()),
            labels: Some([(label::POOL.into(), pool.into())].into()),
            owner_references: owner.owner_ref(&()).map(|owner| vec![owner]),
            resource_version: self.version.map(|version| version.to_string()),
            ..ObjectMeta::default()
        };
        let data = Some([(HISTORY_KEY.into(), self.history.to_json())].into());
        let (object, field_manager) =
            (ConfigMap { metadata, data, ..ConfigMap::default() }, Some(FIELD_MANAGER.into()));
        let write = async {
            match self.version {
                Some(_) => {
                    api.patch(&name, &PatchParams { field_manager, ..Default::default() }, &Patch::Merge(&object)).await
                }
                None => api.create(&PostParams { field_manager, ..Default::default() }, &object).await,
            }
        };
        let written = tokio::time::timeout(WRITE_PATIENCE, write).await;
        (self.tried, self.failure) = (Some(Instant::now()), None);
        match written {
            Ok(Ok(written)) => (self.version, self.is_unsaved) = (Stored::read(written).map(|it| it.version), false),
            // The watch is about to show what someone else wrote.
            Ok(Err(kube::Error::Api(status))) if status.code == 409 => {}
            Ok(Err(kube::Error::Api(status))) if status.is_not_found() && self.version.is_some() => self.version = None,
            Ok(Err(error)) => self.failure = Some(Error::from(error).to_string()),
            Err(_) => self.failure = Some("the API server did not answer in time".into()),
        }
    }
}

pub struct Histories {
    client: Client,
    stored: Watch<Stored>,
    /// By pool.
    records: BTreeMap<String, Record>,
}

impl Histories {
    pub fn start(client: &Client, pace: &Pace) -> Self {
        let (api, pace) = (Api::namespaced(client.clone(), SYSTEM_NAMESPACE), pace.clone());
        let stored = Watch::start(api, Stored::read, move |_, _| pace.ask(Urgency::Routine));
        Self { client: client.clone(), stored, records: BTreeMap::new() }
    }

    pub fn trust(&self) -> Trust {
        self.stored.trust()
    }

    /// Those of the plan's pools, with what others have written since the last time.
    pub async fn load(&mut self, plan: &NodePlan) -> BTreeMap<String, History> {
        self.records.retain(|name, _| plan.spec.pools.iter().any(|pool| pool.name == *name));
        for pool in &plan.spec.pools {
            let name = history_name(&pool.name);
            let stored = self.stored.get(SYSTEM_NAMESPACE, &name);
            if let Err(error) = self.records.entry(pool.name.clone()).or_default().follow(stored.as_deref()) {
                let note = format!("{}: {error}", title(&pool.name));
                Events::new(self.client.clone()).warning(&plan.object_ref(&()), UNREADABLE, &note).await;
            }
        }
        self.records.iter().map(|(pool, record)| (pool.clone(), record.history.clone())).collect()
    }

    pub async fn record(&mut self, plan: &NodePlan, demand: &BTreeMap<String, Demand>, now: UnixTime) {
        let api = Api::namespaced(self.client.clone(), SYSTEM_NAMESPACE);
        for pool in &plan.spec.pools {
            let (Some(record), Some(demand)) = (self.records.get_mut(&pool.name), demand.get(&pool.name)) else {
                continue;
            };
            record.record(now, *demand, hosts_on(pool));
            if record.is_due() {
                record.save(&api, &pool.name, plan).await;
            }
        }
    }

    pub fn is_unsaved(&self) -> bool {
        self.records.values().any(|record| record.is_unsaved)
    }

    /// Planning goes on without a stored history, so the NodePlan stays Ready.
    pub fn trouble(&self) -> Option<Verdict> {
        Verdict::gravest(self.records.iter().filter_map(|(pool, record)| {
            let unreadable = record.later_version.as_ref().map(|why| Verdict::ready_but(UNREADABLE, why));
            let unsaved = record.failure.as_ref().map(|why| Verdict::ready_but("HistoryNotSaved", why));
            Some(unreadable.or(unsaved)?.about(title(pool)))
        }))
    }
}

fn title(pool: &str) -> String {
    format!("ConfigMap {SYSTEM_NAMESPACE}/{}", history_name(pool))
}

fn hosts_on(pool: &ScaledPool) -> u32 {
    pool.nodes.iter().map(|node| u32::from(node.state != NodeState::Asleep)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn demand(cpu_millis: u64) -> Demand {
        Demand { cpu_millis, memory_bytes: 0 }
    }

    fn stored(version: u128, cpu_millis: u64) -> Stored {
        let mut history = History::default();
        history.record(0, demand(cpu_millis), 1);
        Stored { version, text: Some(history.to_json()) }
    }

    fn first(record: &Record) -> Option<u64> {
        record.history.points().next().map(|point| point.demand.cpu_millis)
    }

    #[test]
    fn only_a_change_is_written_and_not_too_often() {
        let mut record = Record::default();
        record.follow(Some(&stored(1, 100))).unwrap();
        record.record(9000, demand(100), 1);
        assert!(!record.is_due());
        record.record(9000, demand(200), 1);
        assert!(record.is_due());
        record.tried = Some(Instant::now());
        assert!(record.is_unsaved && !record.is_due());
    }

    #[test]
    fn an_edit_or_a_deletion_is_taken_over_but_a_watch_that_lags_undoes_nothing() {
        let mut record = Record { version: Some(10), ..Record::default() };
        record.record(0, demand(7), 1);
        for (shown, wanted) in [
            (None, Some(7)),
            (Some(stored(9, 100)), Some(7)),
            (Some(stored(10, 100)), Some(7)),
            (Some(stored(11, 200)), Some(200)),
            (None, None),
        ] {
            record.follow(shown.as_ref()).unwrap();
            assert_eq!(first(&record), wanted);
        }
    }

    #[test]
    fn an_unreadable_history_is_reported_once_and_overwritten_unless_it_is_of_a_later_version() {
        for (text, is_overwritten) in [("{", true), (r#"{"version": 99}"#, false)] {
            let (mut record, stored) = (Record::default(), Stored { version: 1, text: Some(text.into()) });
            assert!(record.follow(Some(&stored)).is_err() && record.follow(Some(&stored)).is_ok());
            record.record(0, demand(7), 1);
            assert_eq!((first(&record), record.is_due()), (Some(7), is_overwritten));
        }
    }
}
