//! Lists a kind so that one object which cannot be read does not hide the rest.

use std::sync::Arc;

use kube::core::{ListMeta, Request};
use kube::{Client, Resource, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub trait Kind: Resource<DynamicType = ()> + DeserializeOwned + Clone + Send + Sync + 'static {}

impl<K: Resource<DynamicType = ()> + DeserializeOwned + Clone + Send + Sync + 'static> Kind for K {}

pub struct Listing<K> {
    pub objects: Vec<K>,
    /// The kind and name of each object that its schema allows and Skerry's types do not.
    pub unreadable: Vec<String>,
}

impl<K: Kind> Listing<Arc<K>> {
    pub(crate) fn of(items: Vec<Item<K>>) -> Self {
        let mut listing = Self { objects: vec![], unreadable: vec![] };
        for item in items {
            match item.object {
                Some(object) => listing.objects.push(object),
                None => listing.unreadable.push(format!("{} {}", K::kind(&()), item.key())),
            }
        }
        listing
    }
}

/// Every object of a kind; or for a caller who may not see them all, those in their own namespace, if any.
pub async fn visible<K: Kind>(client: &Client) -> kube::Result<Listing<K>> {
    let Listing { objects, unreadable } = Listing::of(list::<K>(client).await?.items);
    Ok(Listing { objects: objects.into_iter().map(Arc::unwrap_or_clone).collect(), unreadable })
}

#[derive(Clone)]
pub(crate) struct Item<K> {
    pub namespace: Option<String>,
    name: String,
    /// Absent if it cannot be read.
    object: Option<Arc<K>>,
}

impl<K: Kind> Item<K> {
    fn new(mut object: K) -> Self {
        object.meta_mut().managed_fields = None;
        Self { namespace: object.namespace(), name: object.name_any(), object: Some(Arc::new(object)) }
    }

    pub fn read(value: Value) -> Self {
        let text = |key| value["metadata"][key].as_str().map(str::to_owned);
        let unreadable =
            |_| Self { namespace: text("namespace"), name: text("name").unwrap_or_default(), object: None };
        K::deserialize(&value).map_or_else(unreadable, Self::new)
    }

    /// The API server lists objects in the order of these.
    pub fn key(&self) -> String {
        self.namespace.as_ref().map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }
}

#[derive(Deserialize)]
pub(crate) struct Items<T> {
    #[serde(default)]
    metadata: ListMeta,
    pub items: Vec<T>,
}

pub(crate) struct Listed<K> {
    pub items: Vec<Item<K>>,
    /// The collection that was read and its version, from which a watch can go on.
    pub origin: Option<(Request, String)>,
}

/// What [`visible`] reads.
pub(crate) async fn list<K: Kind>(client: &Client) -> kube::Result<Listed<K>> {
    match list_in(client, None).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => {}
        listed => return listed,
    }
    match list_in(client, Some(client.default_namespace())).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() || status.is_not_found() => {
            Ok(Listed { items: vec![], origin: None })
        }
        listed => listed,
    }
}

async fn list_in<K: Kind>(client: &Client, namespace: Option<&str>) -> kube::Result<Listed<K>> {
    let collection = Request::new(K::url_path(&(), namespace));
    let text = client.request_text(collection.list(&Default::default()).map_err(kube::Error::BuildRequest)?).await?;
    // The answers for other kinds keep arriving meanwhile.
    let parsed = tokio::task::spawn_blocking(move || parse(&text)).await;
    let Items { metadata, items } =
        parsed.map_err(|error| kube::Error::Service(error.into()))?.map_err(kube::Error::SerdeError)?;
    Ok(Listed { items, origin: metadata.resource_version.map(|version| (collection, version)) })
}

/// Reading each object by itself takes a tree of values first, so only a list with an unreadable one pays for that.
fn parse<K: Kind>(text: &str) -> serde_json::Result<Items<Item<K>>> {
    fn each<T: DeserializeOwned, K>(text: &str, read: fn(T) -> Item<K>) -> serde_json::Result<Items<Item<K>>> {
        let Items { metadata, items } = serde_json::from_str(text)?;
        Ok(Items { metadata, items: items.into_iter().map(read).collect() })
    }
    each(text, Item::new).or_else(|_| each(text, Item::read))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skerry_api::skerry::Host;

    use super::*;

    #[test]
    fn an_unreadable_object_is_named_and_hides_no_other() {
        let host = |name: &str, address: Value| json!({"metadata": {"name": name}, "spec": {"address": address}});
        let list = json!({"items": [host("odd", json!([])), host("good", json!("192.0.2.1"))]});
        let listing = Listing::of(parse::<Host>(&list.to_string()).unwrap().items);
        assert_eq!(Vec::from_iter(listing.objects.iter().map(|host| &host.spec.address)), ["192.0.2.1"]);
        assert_eq!(listing.unreadable, ["Host odd"]);
    }
}
