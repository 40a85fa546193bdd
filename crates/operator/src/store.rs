//! Secrets in Skerry's namespace, as the place for what must outlast a crash and stay out of tenants' reach.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::ObjectMeta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_reconcile::{Error, Result};

use crate::context::Context;

/// A value that a Secret holds as JSON.
pub trait Stored: Serialize + DeserializeOwned + Sync {
    /// The Secret's name is this, and then the id of the value's object.
    const PREFIX: &str;
    /// A later format takes a new key, so that this release finds none and stalls instead of misreading it.
    const KEY: &str;

    fn secret_name(id: &str) -> String {
        format!("{}{id}", Self::PREFIX)
    }

    fn read(secret: &Secret) -> Result<Self> {
        let content = secret.data.as_ref().and_then(|data| data.get(Self::KEY));
        // The parser's message could quote a key, so it is not passed on.
        content.and_then(|content| serde_json::from_slice(&content.0).ok()).ok_or_else(|| {
            let name = secret.metadata.name.as_deref().unwrap_or_default();
            let remedy = "restore it, or upgrade Skerry if a newer release wrote it";
            Error::stalled("BadRecord", format!("the Secret {SYSTEM_NAMESPACE}/{name} is unreadable; {remedy}"))
        })
    }

    fn load(context: &Context, id: &str) -> Result<Option<Self>> {
        let secret = context.secrets.get(Some(SYSTEM_NAMESPACE), &Self::secret_name(id));
        secret.map(|secret| Self::read(&secret)).transpose()
    }

    async fn store(&self, context: &Context, id: &str) -> Result<()> {
        let data = [(Self::KEY.to_owned(), ByteString(serde_json::to_vec(self)?))].into();
        context.store(&Self::secret_name(id), data).await
    }

    async fn delete(context: &Context, id: &str) -> Result<()> {
        context.discard(&Self::secret_name(id)).await
    }
}

impl Context {
    /// For the Secret of an object that is going. It asks no cache, since no later reconcile would make up for a stale
    /// one.
    pub async fn discard(&self, name: &str) -> Result<()> {
        let secrets = Api::<Secret>::namespaced(self.client.clone(), SYSTEM_NAMESPACE);
        secrets.delete_opt(name, &Default::default()).await?;
        Ok(())
    }

    /// Writes the Secret if it differs. Without data, there is none.
    pub async fn store(&self, name: &str, data: BTreeMap<String, ByteString>) -> Result<()> {
        let data = Some(data).filter(|data| !data.is_empty());
        match self.secrets.get(Some(SYSTEM_NAMESPACE), name) {
            Some(stored) if data.is_none() => self.secrets.delete(&stored).await,
            Some(stored) if stored.data != data => {
                self.secrets.replace(&Secret { data, ..Secret::clone(&stored) }).await.map(drop)
            }
            None if data.is_some() => {
                let (name, namespace) = (Some(name.into()), Some(SYSTEM_NAMESPACE.into()));
                let metadata = ObjectMeta { name, namespace, ..Default::default() };
                self.secrets.create(&Secret { metadata, data, ..Default::default() }).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open<T: Stored>() -> T {
        let data = Some([(T::KEY.to_owned(), ByteString(skerry_testing::fixture(T::KEY)))].into());
        T::read(&Secret { data, ..Default::default() }).unwrap()
    }

    #[test]
    fn the_stored_record_opens_and_its_ca_still_signs() {
        let built = open::<crate::model::Record>().kubernetes.unwrap();
        assert_eq!((built.version.as_str(), built.ranges.pods().to_string().as_str()), ("1.34.3", "10.244.0.0/16"));
        assert!(
            built
                .secrets
                .operator_kubeconfig("https://192.0.2.1:6443")
                .unwrap()
                .to_string()
                .contains("client-key-data")
        );
    }

    #[test]
    fn the_stored_lease_opens() {
        let lease = open::<crate::slice::Lease>();
        assert_eq!(lease.end.unwrap().duration_since(lease.start).as_hours(), 8);
    }
}
