//! Where a fleet's objects come from: a list each time, or a copy that a watch keeps current.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::Client;
use kube::api::{WatchEvent, WatchParams};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::listing::{self, Item, Kind};

/// For how long a copy is kept. That bounds the harm of a watch that has died in silence, and frees an unused copy.
const LIFETIME: Duration = Duration::from_secs(120);

/// By their keys. It holds objects only while a watch runs, so what is there is never older than that watch's last word.
type Mirror<K> = Mutex<Option<BTreeMap<String, Item<K>>>>;
type Mirrors = std::sync::Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>;

#[derive(Clone)]
pub struct Source {
    client: Client,
    mirrors: Option<Arc<Mirrors>>,
}

impl Source {
    /// For a reader that asks once.
    pub fn listing(client: &Client) -> Self {
        Self { client: client.clone(), mirrors: None }
    }

    /// For one that asks again and again. A kind that it may not watch is listed each time.
    pub fn watching(client: &Client) -> Self {
        Self { client: client.clone(), mirrors: Some(Arc::default()) }
    }

    /// A watch cannot tell an API server that hangs from a fleet at rest.
    pub(crate) async fn check(&self) -> kube::Result<()> {
        if self.mirrors.is_some() { self.client.apiserver_version().await.map(drop) } else { Ok(()) }
    }

    pub(crate) async fn items<K: Kind>(&self) -> kube::Result<Vec<Item<K>>> {
        let Some(mirror) = self.mirror::<K>() else { return Ok(listing::list(&self.client).await?.items) };
        let mut held = mirror.lock().await;
        if let Some(items) = &*held {
            return Ok(items.values().cloned().collect());
        }
        let listed = listing::list::<K>(&self.client).await?;
        if let Some((collection, version)) = &listed.origin
            && let Ok(watch) = collection.watch(&WatchParams::default(), version)
            && let Ok(events) = self.client.request_events(watch).await
        {
            *held = Some(listed.items.iter().map(|item| (item.key(), item.clone())).collect());
            tokio::spawn(follow(mirror.clone(), events));
        }
        Ok(listed.items)
    }

    fn mirror<K: Kind>(&self) -> Option<Arc<Mirror<K>>> {
        let mut mirrors = self.mirrors.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        mirrors.entry(TypeId::of::<K>()).or_insert_with(|| Arc::new(Mirror::<K>::default())).clone().downcast().ok()
    }
}

async fn follow<K: Kind>(mirror: Arc<Mirror<K>>, events: impl Stream<Item = kube::Result<WatchEvent<Value>>>) {
    let mut events = pin!(events.take_until(tokio::time::sleep(LIFETIME)));
    while let Some(Ok(event)) = events.next().await {
        let (item, exists) = match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => (Item::read(object), true),
            WatchEvent::Deleted(object) => (Item::read(object), false),
            WatchEvent::Bookmark(_) => continue,
            WatchEvent::Error(_) => break,
        };
        if let Some(items) = &mut *mirror.lock().await {
            drop(if exists { items.insert(item.key(), item) } else { items.remove(&item.key()) });
        }
    }
    *mirror.lock().await = None;
}

#[cfg(test)]
mod tests {
    use futures::stream;
    use serde_json::json;
    use skerry_api::skerry::Host;

    use super::*;
    use crate::Listing;

    #[tokio::test]
    async fn a_copy_follows_its_watch_and_is_dropped_with_it() {
        let host = |name: &str, address: Value| json!({"metadata": {"name": name}, "spec": {"address": address}});
        let mirror = Arc::new(Mirror::<Host>::new(Some(BTreeMap::new())));
        let events = [
            WatchEvent::Added(host("gone", json!("192.0.2.1"))),
            WatchEvent::Added(host("moved", json!("192.0.2.2"))),
            WatchEvent::Added(host("odd", json!([]))),
            WatchEvent::Modified(host("moved", json!("192.0.2.3"))),
            WatchEvent::Deleted(host("gone", json!("192.0.2.1"))),
        ];
        let mut last = None;
        let failure = stream::once(async {
            last = mirror.lock().await.clone();
            Err(kube::Error::LinesCodecMaxLineLengthExceeded)
        });
        follow(mirror.clone(), stream::iter(events.map(Ok)).chain(failure)).await;
        let listing = Listing::of(last.unwrap().into_values().collect());
        assert_eq!(Vec::from_iter(listing.objects.iter().map(|host| &host.spec.address)), ["192.0.2.3"]);
        assert_eq!(listing.unreadable, ["Host odd"]);
        assert!(mirror.lock().await.is_none());
    }
}
