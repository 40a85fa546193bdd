//! Kubernetes Events.

use std::sync::{Arc, Mutex, PoisonError};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;
use kube::runtime::events::{Event, EventType, Recorder};
use skerry_api::wording::shorten;

use crate::concurrency;

/// The API server's limit.
const MAX_NOTE: usize = 1024;
/// A recorder folds repeats into one Event. To do so it keeps all that are recent, and searches them each time.
const REMEMBERED: usize = 128;

/// Publishes Events. One that cannot be written is logged and dropped: nothing depends on it.
#[derive(Clone)]
pub struct Events {
    client: Client,
    /// With the number of Events that it has been given.
    recorder: Arc<Mutex<Option<(Recorder, usize)>>>,
}

impl Events {
    pub fn new(client: Client) -> Self {
        Self { client, recorder: Arc::default() }
    }

    fn recorder(&self) -> Recorder {
        let mut slot = self.recorder.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|(_, given)| *given == REMEMBERED);
        let fresh = || (Recorder::new(self.client.clone(), skerry_api::keys::FIELD_MANAGER.into()), 0);
        let (recorder, given) = slot.get_or_insert_with(fresh);
        *given += 1;
        recorder.clone()
    }

    pub async fn normal(&self, object: &ObjectReference, reason: &str, note: &str) {
        self.publish(EventType::Normal, object, reason, note).await;
    }

    pub async fn warning(&self, object: &ObjectReference, reason: &str, note: &str) {
        self.publish(EventType::Warning, object, reason, note).await;
    }

    async fn publish(&self, type_: EventType, object: &ObjectReference, reason: &str, note: &str) {
        tracing::info!(kind = object.kind, namespace = object.namespace, name = object.name, reason, "{note}");
        let note = Some(shorten(note, MAX_NOTE));
        let event = Event { type_, reason: reason.into(), note, action: "Reconcile".into(), secondary: None };
        if let Err(error) = concurrency::write(self.recorder().publish(&event, object)).await {
            tracing::debug!(%error, "cannot publish an Event");
        }
    }
}
