//! A watched copy of one kind, and writes that the copy shows by the time they return.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use futures::StreamExt;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{DeserializeGuard, Request};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{self, FIELD_MANAGER};
use skerry_api::wording::mismatch;
use tokio::sync::{Notify, oneshot};

use crate::concurrency;
use crate::store::{Key, Store, key_of};
use crate::{Error, Events, Kind, Metric, Result};

/// How long a write waits for the watch to show it. Past that, preconditions still keep stale reads harmless.
const CATCH_UP: Duration = Duration::from_secs(10);
/// Objects share this many signals, so that a change wakes few of those who wait for another object.
const SIGNALS: usize = 256;
const FAILURES: Metric<1> = Metric::counter("skerry_watch_failures_total", "Failed lists and watches.", ["kind"]);

/// An object before and after an event. At least one side is there.
pub struct Change<'a, K> {
    pub old: Option<&'a K>,
    pub new: Option<&'a K>,
}

impl<'a, K: Kind> Change<'a, K> {
    pub fn sides(&self) -> impl Iterator<Item = &'a K> + use<'a, K> {
        self.old.into_iter().chain(self.new)
    }

    /// Whether anything but status changed.
    pub fn is_edit(&self) -> bool {
        let intent = |object: &'a K| {
            let meta = object.meta();
            (&meta.uid, meta.generation, &meta.labels, &meta.annotations, &meta.finalizers, &meta.deletion_timestamp)
        };
        self.old.map(intent) != self.new.map(intent)
    }
}

type Subscriber<K> = Box<dyn Fn(&Change<K>) + Send>;

/// Every object of a kind, kept current by one watch that all its readers share.
#[derive(Clone)]
pub struct Cache<K: Kind> {
    client: Client,
    store: Arc<RwLock<Store<K>>>,
    subscribers: Arc<Mutex<Vec<Subscriber<K>>>>,
    changed: Arc<[Notify]>,
}

/// Finds the objects of a cache by the terms that each is filed under.
#[derive(Clone)]
pub struct Index<K: Kind> {
    cache: Cache<K>,
    number: usize,
}

impl<K: Kind> Index<K> {
    /// By namespace and name.
    pub fn find(&self, term: &str) -> Vec<Arc<K>> {
        self.cache.read().find(self.number, term)
    }
}

impl<K: Kind> Cache<K> {
    /// Watches all namespaces, and returns once the first list is in.
    pub async fn start(client: &Client) -> Self {
        Self::start_with(Api::all(client.clone()), watcher::Config::default()).await
    }

    /// As [`start`](Self::start), for one namespace or a selection.
    pub async fn start_with(api: Api<DeserializeGuard<K>>, config: watcher::Config) -> Self {
        let cache = Self {
            client: api.clone().into_client(),
            store: Arc::new(RwLock::new(Store::new())),
            subscribers: Arc::default(),
            changed: (0..SIGNALS).map(|_| Notify::new()).collect(),
        };
        let (listing, listed) = oneshot::channel();
        tokio::spawn(cache.clone().follow(api, config, listing));
        let _ = listed.await;
        cache
    }

    /// Drops `listing` once the first list is in.
    async fn follow(self, api: Api<DeserializeGuard<K>>, config: watcher::Config, listing: oneshot::Sender<()>) {
        let (mut listing, mut listed) = (Some(listing), BTreeMap::new());
        let mut events = pin!(watcher(api, config).default_backoff());
        while let Some(event) = events.next().await {
            match event {
                Ok(event) => {
                    if let Some(event) = self.readable(event).await {
                        let ends_list = matches!(event, watcher::Event::InitDone);
                        self.record(event, &mut listed);
                        listing.take_if(|_| ends_list);
                    }
                }
                Err(error) => {
                    FAILURES.count([&K::kind(&())]);
                    tracing::warn!(kind = %K::kind(&()), %error, "the watch failed and will start again");
                }
            }
        }
    }

    /// An object that does not fit its type is reported and skipped, so that it cannot stop the watch.
    async fn readable(&self, event: watcher::Event<DeserializeGuard<K>>) -> Option<watcher::Event<K>> {
        use watcher::Event::{Apply, Delete, Init, InitApply, InitDone};
        let (guard, wrap): (_, fn(K) -> _) = match event {
            Init => return Some(Init),
            InitDone => return Some(InitDone),
            Apply(guard) => (guard, Apply),
            InitApply(guard) => (guard, InitApply),
            Delete(guard) => {
                let known = self.get(guard.namespace().as_deref(), &guard.name_any())?;
                return Some(Delete(K::clone(&known)));
            }
        };
        let reference = guard.object_ref(&());
        match guard.0 {
            Ok(mut object) => {
                object.meta_mut().managed_fields = None;
                Some(wrap(object))
            }
            Err(invalid) => {
                Events::new(self.client.clone()).warning(&reference, "Unreadable", &mismatch(&invalid.error)).await;
                None
            }
        }
    }

    /// `listed` gathers a list, which takes effect only once it is whole.
    fn record(&self, event: watcher::Event<K>, listed: &mut BTreeMap<Key, Arc<K>>) {
        let subscribers = self.subscribers.lock().unwrap_or_else(PoisonError::into_inner);
        let store = || self.store.write().unwrap_or_else(PoisonError::into_inner);
        // The copy takes none of the spare room that parsing leaves, and an unchanged object is not held twice.
        let keep = |object: &K| {
            let known = self.read().objects.get(&key_of(object)).cloned();
            let known = known.filter(|known| known.meta().resource_version == object.meta().resource_version);
            known.unwrap_or_else(|| Arc::new(object.clone()))
        };
        let turnovers = match event {
            watcher::Event::Init => return listed.clear(),
            watcher::Event::InitApply(object) => return drop(listed.insert(key_of(&object), keep(&object))),
            watcher::Event::InitDone => store().replace(std::mem::take(listed)),
            watcher::Event::Apply(object) => {
                let kept = keep(&object);
                Vec::from_iter(store().put(key_of(&object), Some(kept)))
            }
            watcher::Event::Delete(object) => Vec::from_iter(store().put(key_of(&object), None)),
        };
        for change in turnovers.iter().map(|turnover| turnover.change()) {
            subscribers.iter().for_each(|subscriber| subscriber(&change));
            change.sides().take(1).for_each(|object| self.signal(object).notify_waiters());
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, Store<K>> {
        self.store.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn signal(&self, object: &K) -> &Notify {
        let mut hasher = DefaultHasher::new();
        (&object.meta().namespace, &object.meta().name).hash(&mut hasher);
        &self.changed[hasher.finish() as usize % SIGNALS]
    }

    /// Files each object, now and from now on, under the terms that `terms` gives for it.
    pub fn index(&self, terms: fn(&K) -> Vec<String>) -> Index<K> {
        let number = self.store.write().unwrap_or_else(PoisonError::into_inner).add_index(terms);
        Index { cache: self.clone(), number }
    }

    /// Grows with each change to anything but status, so what is derived from all objects can be kept until it does.
    pub fn edits(&self) -> u64 {
        self.read().edits
    }

    /// Calls `subscriber` for every object that is there, and then for each change. It must not block.
    pub fn subscribe(&self, subscriber: impl Fn(&Change<K>) + Send + 'static) {
        let mut subscribers = self.subscribers.lock().unwrap_or_else(PoisonError::into_inner);
        self.all().iter().for_each(|object| subscriber(&Change { old: None, new: Some(object) }));
        subscribers.push(Box::new(subscriber));
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A kind that has no namespaces is found whatever `namespace` is.
    pub fn get(&self, namespace: Option<&str>, name: &str) -> Option<Arc<K>> {
        let (key, store) = ((namespace.map(Into::into), name.into()), self.read());
        store.objects.get(&key).or_else(|| store.objects.get(&(None, key.1))).cloned()
    }

    /// The cached object that has the name of this one.
    pub fn latest(&self, object: &K) -> Option<Arc<K>> {
        self.read().objects.get(&key_of(object)).cloned()
    }

    pub fn count(&self) -> usize {
        self.read().objects.len()
    }

    /// Every object, by namespace and name.
    pub fn all(&self) -> Vec<Arc<K>> {
        self.filter(|_| true)
    }

    /// The objects that pass `test`, by namespace and name.
    pub fn filter(&self, test: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        self.read().objects.values().filter(|object| test(object)).cloned().collect()
    }

    /// For [`Driver::watches`](crate::Driver::watches): every object, whenever a change to another kind matters.
    pub fn all_if<O: Kind>(
        &self,
        matters: fn(&Change<O>) -> bool,
    ) -> impl Fn(&Change<O>) -> Vec<ObjectRef<K>> + use<K, O> {
        let objects = self.clone();
        move |change| {
            let affected = if matters(change) { objects.all() } else { Vec::new() };
            affected.iter().map(|object| ObjectRef::from_obj(&**object)).collect()
        }
    }

    /// As [`all_if`](Self::all_if), for a change to anything but status.
    pub fn all_on_edit<O: Kind>(&self) -> impl Fn(&Change<O>) -> Vec<ObjectRef<K>> + use<K, O> {
        self.all_if::<O>(|change| change.is_edit())
    }

    /// Waits until the cached copy of `object`, or its absence, passes `test`.
    pub async fn until(&self, object: &K, test: impl Fn(Option<&K>) -> bool) {
        loop {
            let changed = self.signal(object).notified();
            if test(self.latest(object).as_deref()) {
                return;
            }
            changed.await;
        }
    }

    /// A JSON merge patch that applies only to the very version of `object` that the caller decided on.
    pub async fn patch(&self, object: &K, mut patch: Value) -> Result<K> {
        if self.latest(object).is_some_and(|latest| !is_as_new(object, &latest)) {
            return Err(Error::Conflict);
        }
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        let request = Self::route(object).patch(&object.name_any(), &patch_params(), &Patch::Merge(patch));
        self.update(request).await
    }

    /// Sets an annotation, or with `None` removes it.
    pub async fn annotate(&self, object: &K, key: &str, value: Option<&str>) -> Result<K> {
        self.patch(object, json!({"metadata": {"annotations": {key: value}}})).await
    }

    /// Gives the object an id: `remembered` if that is one of its own, or else a new one.
    pub async fn identify(&self, object: &K, remembered: Option<&str>) -> Result<K> {
        let remembered = remembered.filter(|id| keys::is_id_for(id, object));
        let id = remembered.map_or_else(|| keys::new_id(rand::random(), object), str::to_owned);
        self.patch(object, json!({"metadata": {"labels": {keys::label::ID: id}}})).await
    }

    /// Replaces the version that `object` carries.
    pub async fn replace(&self, object: &K) -> Result<K> {
        self.update(Self::route(object).replace(&object.name_any(), &post_params(), serde_json::to_vec(object)?)).await
    }

    /// Writes the status of `with_status`, a copy of `object`.
    pub async fn replace_status(&self, object: &K, with_status: &Value) -> Result<K> {
        let body = serde_json::to_vec(with_status)?;
        self.update(Self::route(object).replace_subresource("status", &object.name_any(), &post_params(), body)).await
    }

    pub async fn create(&self, object: &K) -> Result<K> {
        let request = Self::route(object).create(&post_params(), serde_json::to_vec(object)?);
        let created: K = concurrency::write(self.client.request(request.map_err(kube::Error::BuildRequest)?)).await?;
        self.catch_up(&created, |cached| cached.is_some_and(|cached| is_as_new(cached, &created))).await;
        Ok(created)
    }

    /// Deletes this very object, never a later one of its name.
    pub async fn delete(&self, object: &K) -> Result<()> {
        let params = DeleteParams::default().preconditions(Preconditions { uid: object.uid(), resource_version: None });
        let request = Self::route(object).delete(&object.name_any(), &params).map_err(kube::Error::BuildRequest)?;
        match concurrency::write(self.client.request_text(request)).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            result => drop(result?),
        }
        self.catch_up(object, |cached| cached.is_none_or(|now| keys::is_deleting(now) || now.uid() != object.uid()))
            .await;
        Ok(())
    }

    async fn update(&self, request: Result<http::Request<Vec<u8>>, kube::core::request::Error>) -> Result<K> {
        let updated: K =
            match concurrency::write(self.client.request(request.map_err(kube::Error::BuildRequest)?)).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => return Err(Error::Conflict),
                result => result?,
            };
        self.catch_up(&updated, |cached| cached.is_none_or(|cached| is_as_new(cached, &updated))).await;
        Ok(updated)
    }

    async fn catch_up(&self, object: &K, test: impl Fn(Option<&K>) -> bool) {
        if tokio::time::timeout(CATCH_UP, self.until(object, test)).await.is_err() {
            tracing::warn!(kind = %K::kind(&()), name = object.name_any(), "the cache is slow to show a write");
        }
    }

    fn route(object: &K) -> Request {
        Request::new(K::url_path(&(), object.meta().namespace.as_deref()))
    }
}

/// Resource versions of one kind are integers that only grow.
fn is_as_new<K: Kind>(cached: &K, written: &K) -> bool {
    let version = |object: &K| object.meta().resource_version.as_ref().and_then(|text| text.parse::<u128>().ok());
    version(cached) >= version(written)
}

fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() }
}

fn post_params() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() }
}
