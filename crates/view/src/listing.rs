//! Lists a kind so that one object which cannot be read does not hide the rest.

use kube::{Client, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub struct Listing<K> {
    pub objects: Vec<K>,
    /// The kind and name of each object that its schema allows and Skerry's types do not.
    pub unreadable: Vec<String>,
}

impl<K: Resource<DynamicType = ()> + DeserializeOwned> Listing<K> {
    pub(crate) fn of(items: Vec<Value>) -> Self {
        let mut listing = Self { objects: vec![], unreadable: vec![] };
        for item in items {
            match K::deserialize(&item) {
                Ok(object) => listing.objects.push(object),
                Err(_) => {
                    let path = ["namespace", "name"].into_iter().filter_map(|key| item["metadata"][key].as_str());
                    listing.unreadable.push(format!("{} {}", K::kind(&()), Vec::from_iter(path).join("/")));
                }
            }
        }
        listing
    }
}

/// Every object of a kind; or for a caller who may not see them all, those in their own namespace, if any.
pub async fn visible<K: Resource<DynamicType = ()> + DeserializeOwned>(client: &Client) -> kube::Result<Listing<K>> {
    items::<K>(client).await.map(Listing::of)
}

#[derive(Deserialize)]
pub(crate) struct Items<T> {
    pub items: Vec<T>,
}

/// What [`visible`] reads.
pub(crate) async fn items<K: Resource<DynamicType = ()>>(client: &Client) -> kube::Result<Vec<Value>> {
    let list = |namespace| kube::core::Request::new(K::url_path(&(), namespace)).list(&Default::default());
    match client.request::<Items<Value>>(list(None).map_err(kube::Error::BuildRequest)?).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => {}
        listed => return Ok(listed?.items),
    }
    let own = list(Some(client.default_namespace())).map_err(kube::Error::BuildRequest)?;
    match client.request::<Items<Value>>(own).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() || status.is_not_found() => Ok(vec![]),
        listed => Ok(listed?.items),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skerry_api::skerry::Host;

    use super::*;

    #[test]
    fn an_unreadable_object_is_named_and_hides_no_other() {
        let host = |name: &str, address: Value| json!({"metadata": {"name": name}, "spec": {"address": address}});
        let listing = Listing::<Host>::of(vec![host("odd", json!([])), host("good", json!("192.0.2.1"))]);
        assert_eq!(Vec::from_iter(listing.objects.iter().map(|host| &host.spec.address)), ["192.0.2.1"]);
        assert_eq!(listing.unreadable, ["Host odd"]);
    }
}
