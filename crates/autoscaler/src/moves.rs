//! Evicts single pods, so that a node that stays on has room for its others to grow.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{self as core, ObjectReference};
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::{Value, json};
use skerry_consolidate::Move;
use skerry_reconcile::{Error, Events};

use crate::objects::Pod;

/// The scheduler places a replacement, and may put it straight back. So a controller's pods are left alone this long
/// after a move, which also covers a watch that has yet to show it.
const RESPITE: Duration = Duration::from_secs(300);

pub struct Eviction {
    pod: Arc<Pod>,
    reason: String,
}

/// When each controller last had pods moved, by its UID.
#[derive(Default)]
pub struct Moves(HashMap<Option<String>, Instant>);

impl Moves {
    /// Those that may be made now. `find` takes a namespace and a name.
    pub fn admit(
        &mut self,
        moves: Vec<Move>,
        find: impl Fn(&str, &str) -> Option<Arc<Pod>>,
        now: Instant,
    ) -> Vec<Eviction> {
        self.0.retain(|_, moved| now.duration_since(*moved) < RESPITE);
        let found = moves
            .into_iter()
            .filter_map(|it| Some(Eviction { pod: find(&it.namespace, &it.name)?, reason: it.reason }));
        let admitted = Vec::from_iter(found.filter(|it| !self.0.contains_key(&it.pod.shape.controller)));
        self.0.extend(admitted.iter().map(|it| (it.pod.shape.controller.clone(), now)));
        admitted
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{owned_by, pod};

    #[test]
    fn a_controllers_pods_are_not_moved_again_and_again() {
        let (mut moves, start) = (Moves::default(), Instant::now());
        let mut admitted = |controllers: &[&str], after| {
            let wanted =
                controllers.iter().map(|it| Move { namespace: "".into(), name: (*it).into(), reason: (*it).into() });
            let find = |_: &str, name: &str| Some(Arc::new(pod(owned_by("ReplicaSet", name))));
            String::from_iter(moves.admit(wanted.collect(), find, start + after).into_iter().map(|it| it.reason))
        };
        assert_eq!(admitted(&["a", "a"], Duration::ZERO), "aa");
        assert_eq!(admitted(&["a", "b"], RESPITE / 2), "b");
        assert_eq!(admitted(&["a", "b"], RESPITE), "a");
    }
}
