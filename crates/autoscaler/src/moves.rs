//! Evicts single pods, so that a node that stays on has room for its others to grow.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{self as core, ObjectReference};
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::{Value, json};
use skerry_reconcile::{Error, Events};

use crate::objects::Pod;

pub struct Eviction {
    pub pod: Arc<Pod>,
    pub reason: String,
}

impl Eviction {
    /// Evicts this very pod, never a later one of its name.
    pub async fn send(self, client: &Client) {
        let (Pod { name, uid, .. }, namespace) = (&*self.pod, &self.pod.shape.namespace);
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"preconditions": {"uid": uid}},
        });
        let reference = ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Pod".into()),
            namespace: Some(namespace.clone()),
            name: Some(name.clone()),
            uid: Some(uid.clone()),
            ..ObjectReference::default()
        };
        let (api, events) = (Api::<core::Pod>::namespaced(client.clone(), namespace), Events::new(client.clone()));
        match api.create_subresource::<_, Value>("eviction", name, &PostParams::default(), &eviction).await {
            Ok(_) => events.normal(&reference, "Moved", &self.reason).await,
            Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => {}
            Err(error) => events.warning(&reference, "MoveFailed", &Error::from(error).to_string()).await,
        }
    }
}
