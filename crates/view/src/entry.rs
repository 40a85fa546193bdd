//! What the read model says of an object of any kind.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::Serialize;
use skerry_api::condition::{self, Conditioned, FIELDS_IGNORED, Phase, READY, Standing};
use skerry_api::keys::{self, SYSTEM_NAMESPACE};

/// One object: what every kind has, and the details of its own.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<D> {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    #[serde(flatten)]
    pub standing: Standing,
    /// When it was last ready, or else first looked at. Absent while it is ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    pub paused: bool,
    pub fields_ignored: Option<String>,
    #[serde(flatten)]
    pub details: D,
}

impl<D> Entry<D> {
    pub(crate) fn new<K: Conditioned + Resource<DynamicType = ()>>(object: &K, details: D) -> Self {
        let standing = object.standing();
        let is_unready = matches!(standing.phase, Phase::Reconciling | Phase::Stalled);
        let ready = condition::find(object.conditions(), READY).filter(|_| is_unready);
        Self {
            kind: K::kind(&()).into(),
            namespace: object.namespace(),
            name: object.name_any(),
            standing,
            since: ready.map(|ready| ready.last_transition_time.0),
            paused: keys::is_paused(object),
            fields_ignored: condition::find(object.conditions(), FIELDS_IGNORED).map(|ignored| ignored.message.clone()),
            details,
        }
    }

    /// A lease that has run its course is not ready, and is no trouble either.
    pub fn needs_attention(&self) -> bool {
        !self.standing.is_ready() && !self.standing.has_ended()
    }

    /// The same object, with other details.
    pub fn with<E>(&self, details: E) -> Entry<E> {
        Entry {
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            standing: self.standing.clone(),
            since: self.since,
            paused: self.paused,
            fields_ignored: self.fields_ignored.clone(),
            details,
        }
    }

    /// The name, behind its namespace where that tells something.
    pub fn title(&self) -> String {
        match self.namespace.as_deref() {
            None | Some("default" | SYSTEM_NAMESPACE) => self.name.clone(),
            Some(namespace) => format!("{namespace}/{}", self.name),
        }
    }
}

pub(crate) fn entries<K, D>(objects: &[Arc<K>], details: impl Fn(&K) -> D) -> Vec<Entry<D>>
where
    K: Conditioned + Resource<DynamicType = ()>,
{
    objects.iter().map(|it| Entry::new(&**it, details(it))).collect()
}
