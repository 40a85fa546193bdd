//! Applies and removes a service's objects, and never one that is someone else's.

use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, Preconditions,
};
use kube::{Api, Client, ResourceExt};
use serde_json::Value;
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_api::federatorai::install;
use skerry_api::keys::FIELD_MANAGER;
use skerry_reconcile::{Error, Result};

/// The place of a manifest in the cluster.
pub struct Place<'a> {
    api: Api<DynamicObject>,
    manifest: &'a Value,
    name: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(client: &Client, manifest: &'a Value) -> Self {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str);
        let api_version = text("/apiVersion").unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, text("/kind").unwrap_or_default()));
        let api = match text("/metadata/namespace") {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind),
            None => Api::all_with(client.clone(), &kind),
        };
        Self { api, manifest, name: text("/metadata/name").unwrap_or_default() }
    }

    pub async fn exists(&self) -> Result<bool> {
        Ok(self.api.get_metadata_opt(self.name).await?.is_some())
    }

    /// Stalls where the name is taken, or the API server refuses what the spec asks for.
    pub async fn apply(&self) -> Result<DynamicObject> {
        let title = title(self.manifest);
        if self.api.get_metadata_opt(self.name).await?.is_some_and(|present| !install::is_managed(&present)) {
            return Err(Error::stalled(
                "NameTaken",
                format!("the {title} is not Skerry's; delete it, or use another namespace"),
            ));
        }
        let params = PatchParams::apply(FIELD_MANAGER).force();
        self.api.patch(self.name, &params, &Patch::Apply(self.manifest)).await.map_err(|error| match error {
            kube::Error::Api(status) if matches!(status.code, 400 | 403 | 422) => {
                Error::stalled("Refused", format!("the {title}: {}", status.message.lines().next().unwrap_or_default()))
            }
            error => error.into(),
        })
    }

    pub async fn remove(&self) -> Result<()> {
        if let Some(ours) = self.api.get_metadata_opt(self.name).await?.filter(install::is_managed) {
            let params =
                DeleteParams::background().preconditions(Preconditions { uid: ours.uid(), resource_version: None });
            self.api.delete_opt(self.name, &params).await?;
        }
        Ok(())
    }
}

/// As in `Service federatorai-rest`.
pub fn title(manifest: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    format!("{} {}", text(&manifest["kind"]), text(&manifest["metadata"]["name"]))
}

/// They belong to workloads, so nothing else would remove them once no optimizer renews them.
pub async fn remove_recommendations(client: &Client) -> Result<()> {
    let ours = ListParams::default().labels(&install::managed_selector());
    let listed = Api::<AlamedaRecommendation>::all(client.clone()).list_metadata(&ours).await?;
    for namespace in listed.iter().filter_map(ResourceExt::namespace).collect::<std::collections::BTreeSet<_>>() {
        let api = Api::<kube::core::PartialObjectMeta<AlamedaRecommendation>>::namespaced(client.clone(), &namespace);
        api.delete_collection(&DeleteParams::default(), &ours).await?;
    }
    Ok(())
}
