//! A watched digest of one kind.
//!
//! Unlike a [`Cache`](skerry_reconcile::Cache) it ends when it is dropped, says when it may be behind, and tells only
//! of changes to what it keeps.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use kube::core::DeserializeGuard;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, ResourceExt};
use skerry_reconcile::Kind;
use tokio::task::JoinHandle;

/// Objects in one answer to a list. The default of 500 makes the first list the peak of a process's memory.
const PAGE: u32 = 100;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// A namespace, which is empty for a kind that has none, and a name.
type Key = (String, String);

pub struct Watch<T> {
    state: Arc<Mutex<State<T>>>,
    task: JoinHandle<()>,
}

/// How far a watch can be believed, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    Current,
    /// The watch of this resource has failed, and its objects are as they last were.
    Behind(String),
    /// This resource has never been listed.
    Unlisted(String),
}

struct State<T> {
    objects: BTreeMap<Key, Arc<T>>,
    trust: Trust,
}

impl<T: PartialEq + Send + Sync + 'static> Watch<T> {
    /// `digest` gives what is kept of an object, if anything. `changed` gets what was kept before and what is kept now,
    /// or neither when only the trust has changed. It must not block.
    pub fn start<K: Kind>(
        api: Api<DeserializeGuard<K>>,
        digest: impl FnMut(K) -> Option<T> + Send + 'static,
        changed: impl Fn(Option<&T>, Option<&T>) + Send + 'static,
    ) -> Self {
        let resource = K::plural(&()).into_owned();
        let state = Arc::new(Mutex::new(State { objects: BTreeMap::new(), trust: Trust::Unlisted(resource.clone()) }));
        let follower = Follower { resource, state: state.clone(), listed: BTreeMap::new(), digest, changed };
        Self { state, task: tokio::spawn(follower.run(api)) }
    }

    /// By namespace and name.
    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.state).objects.values().cloned().collect()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        lock(&self.state).objects.get(&(namespace.into(), name.into())).cloned()
    }

    pub fn trust(&self) -> Trust {
        lock(&self.state).trust.clone()
    }
}

impl<T> Drop for Watch<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn lock<T>(state: &Mutex<State<T>>) -> MutexGuard<'_, State<T>> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Follower<T, D, C> {
    resource: String,
    state: Arc<Mutex<State<T>>>,
    /// Gathers a list, which takes effect only once it is whole.
    listed: BTreeMap<Key, Arc<T>>,
    digest: D,
    changed: C,
}

impl<T: PartialEq, D, C: Fn(Option<&T>, Option<&T>)> Follower<T, D, C> {
    /// Each failure is followed by a new list. A watch that merely resumed would give no sign of having caught up.
    async fn run<K: Kind>(mut self, api: Api<DeserializeGuard<K>>)
    where
        D: FnMut(K) -> Option<T>,
    {
        let mut retry = FIRST_RETRY;
        loop {
            let mut events = pin!(watcher(api.clone(), watcher::Config::default().page_size(PAGE)));
            let error = loop {
                match events.try_next().await {
                    Ok(Some(event)) => {
                        if matches!(event, Event::Apply(_) | Event::Delete(_)) {
                            retry = FIRST_RETRY;
                        }
                        self.record(event);
                    }
                    Ok(None) => break watcher::Error::NoResourceVersion,
                    Err(error) => break error,
                }
            };
            self.fail(&error);
            tokio::time::sleep(retry).await;
            retry = LAST_RETRY.min(retry * 2);
        }
    }

    fn record<K: Kind>(&mut self, event: Event<DeserializeGuard<K>>)
    where
        D: FnMut(K) -> Option<T>,
    {
        match event {
            Event::Init => self.listed.clear(),
            Event::InitApply(object) => {
                let (key, kept) = self.read(object);
                self.listed.extend(kept.map(|kept| (key, kept)));
            }
            Event::InitDone => self.end_list(),
            Event::Apply(object) => {
                let (key, kept) = self.read(object);
                self.put(key, kept);
            }
            Event::Delete(object) => self.put(key_of(&object), None),
        }
    }

    /// An object that does not fit its type stays as it was last read, so that it cannot stop the watch.
    fn read<K: Kind>(&mut self, object: DeserializeGuard<K>) -> (Key, Option<Arc<T>>)
    where
        D: FnMut(K) -> Option<T>,
    {
        let key = key_of(&object);
        let known = lock(&self.state).objects.get(&key).cloned();
        let kept = match object.0.map(&mut self.digest) {
            Ok(new) if new.as_ref() == known.as_deref() => known,
            Ok(new) => new.map(Arc::new),
            Err(invalid) => {
                tracing::warn!(
                    resource = self.resource,
                    namespace = key.0,
                    name = key.1,
                    "unreadable: {}",
                    invalid.error
                );
                known
            }
        };
        (key, kept)
    }

    fn put(&self, key: Key, new: Option<Arc<T>>) {
        let old = match &new {
            Some(new) => lock(&self.state).objects.insert(key, new.clone()),
            None => lock(&self.state).objects.remove(&key),
        };
        if old.as_ref().map(Arc::as_ptr) != new.as_ref().map(Arc::as_ptr) {
            (self.changed)(old.as_deref(), new.as_deref());
        }
    }

    fn end_list(&mut self) {
        *lock(&self.state) = State { objects: std::mem::take(&mut self.listed), trust: Trust::Current };
        (self.changed)(None, None);
    }

    fn fail(&mut self, error: &watcher::Error) {
        use watcher::Error::{InitialListFailed, WatchError};
        match error {
            // Without its CRD a kind has no objects.
            InitialListFailed(kube::Error::Api(status)) if status.is_not_found() => {
                self.listed.clear();
                self.end_list();
            }
            // A version that has expired is routine, and the list that follows says whether anything is wrong.
            WatchError(status) if status.code == 410 => {}
            error => {
                tracing::warn!(resource = self.resource, %error, "the watch failed and will start again");
                {
                    let trust = &mut lock(&self.state).trust;
                    *trust = Trust::Behind(self.resource.clone()).max(trust.clone());
                }
                (self.changed)(None, None);
            }
        }
    }
}

fn key_of(object: &impl ResourceExt) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::parse;

    #[test]
    fn only_changes_to_what_is_kept_are_told_and_a_failure_costs_trust_until_the_next_list() {
        let object = |version: &str, kept: Value| -> DeserializeGuard<ConfigMap> {
            parse(json!({"metadata": {"name": "a", "resourceVersion": version}, "data": {"kept": kept}}))
        };
        let (resource, told) = (String::from("configmaps"), Cell::new(0));
        let state = State::<String> { objects: BTreeMap::new(), trust: Trust::Unlisted(resource.clone()) };
        let state = Arc::new(Mutex::new(state));
        let mut follower = Follower {
            resource: resource.clone(),
            state: state.clone(),
            listed: BTreeMap::new(),
            digest: |object: ConfigMap| object.data?.remove("kept"),
            changed: |_: Option<&String>, _: Option<&String>| told.set(told.get() + 1),
        };
        let standing = || {
            let state = lock(&state);
            (state.trust.clone(), String::from_iter(state.objects.values().map(|it| it.as_str())), told.take())
        };

        follower.record(Event::InitApply(object("1", json!("x"))));
        follower.fail(&watcher::Error::NoResourceVersion);
        assert_eq!(standing(), (Trust::Unlisted(resource.clone()), "".into(), 1));
        follower.record(Event::InitDone);
        assert_eq!(standing(), (Trust::Current, "x".into(), 1));
        follower.record(Event::Apply(object("2", json!("x"))));
        follower.record(Event::Apply(object("3", json!(["unreadable"]))));
        assert_eq!(standing(), (Trust::Current, "x".into(), 0));
        follower.record(Event::Apply(object("4", json!("y"))));
        follower.fail(&watcher::Error::NoResourceVersion);
        assert_eq!(standing(), (Trust::Behind(resource), "y".into(), 2));
        follower.record(Event::InitDone);
        assert_eq!(standing(), (Trust::Current, "".into(), 1));
    }
}
