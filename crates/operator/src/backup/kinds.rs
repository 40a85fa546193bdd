//! The kinds that a backup holds, and reading them from an API server.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{ConfigMap, LimitRange, Namespace, ResourceQuota, Secret, ServiceAccount};
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta};
use kube::{Api, Client};
use skerry_api::names;

use super::error::Error;

/// Skerry alone writes these, and writes them again.
const REPORTS: [&str; 3] = ["AlamedaRecommendation", "NodePlan", "PowerNode"];
const PAGE: u32 = 500;
const NOT_FOUND: u16 = 404;

pub struct Kind {
    pub resource: ApiResource,
    /// Whether Skerry serves it, and so heeds a pause.
    pub is_ours: bool,
    is_namespaced: bool,
}

/// In the order of reading. Each comes before those that it depends on, so a backup that is taken during a change
/// holds no claim without its Cluster, and no installed Host without its keys.
pub static ALL: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let crds = skerry_api::crds().into_iter().map(|crd| crd.spec);
    let ours = crds.filter(|crd| !REPORTS.contains(&&*crd.names.kind)).filter_map(|crd| {
        let stored = crd.versions.iter().find(|version| version.storage)?;
        let kind = GroupVersionKind::gvk(&crd.group, &stored.name, &crd.names.kind);
        let resource = ApiResource::from_gvk_with_plural(&kind, &crd.names.plural);
        Some(Kind { resource, is_ours: true, is_namespaced: crd.scope == "Namespaced" })
    });
    let others = [
        ApiResource::erase::<Secret>(&()),
        ApiResource::erase::<ConfigMap>(&()),
        ApiResource::erase::<ServiceAccount>(&()),
        ApiResource::erase::<Role>(&()),
        ApiResource::erase::<RoleBinding>(&()),
        ApiResource::erase::<LimitRange>(&()),
        ApiResource::erase::<ResourceQuota>(&()),
        ApiResource::erase::<Namespace>(&()),
    ];
    let others = others.map(|resource| Kind { is_ours: false, is_namespaced: resource.kind != "Namespace", resource });
    ours.chain(others).collect()
});

pub fn of(object: &DynamicObject) -> Option<&'static Kind> {
    let types = object.types.as_ref()?;
    ALL.iter().find(|kind| kind.resource.kind == types.kind && kind.resource.api_version == types.api_version)
}

impl Kind {
    pub fn name(&self) -> &str {
        &self.resource.kind
    }

    /// Whether the object's names are those of one of this kind, and safe in a request's path.
    pub fn can_name(&self, object: &DynamicObject) -> bool {
        let is_segment = |name: &str| !["", ".", ".."].contains(&name) && !name.contains(['/', '%']);
        let namespace = object.metadata.namespace.as_deref();
        object.metadata.name.as_deref().is_some_and(is_segment)
            && namespace.map_or(!self.is_namespaced, |namespace| self.is_namespaced && names::is_dns_label(namespace))
    }

    pub fn api(&self, client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &self.resource),
            None => Api::all_with(client.clone(), &self.resource),
        }
    }

    /// Those in any namespace that pass `test`.
    pub async fn list(
        &self,
        client: &Client,
        test: impl Fn(&DynamicObject) -> bool,
    ) -> Result<Vec<DynamicObject>, Error> {
        let (api, mut params, mut objects) = (self.api(client, None), ListParams::default().limit(PAGE), Vec::new());
        // The items of a built-in kind's list do not say what they are.
        let types = TypeMeta { api_version: self.resource.api_version.clone(), kind: self.name().into() };
        loop {
            let page = api.list(&params).await.map_err(|error| match error {
                kube::Error::Api(status) if status.code == NOT_FOUND => Error::NotServed(self.name().into()),
                error => Error::api(format!("list {}", self.resource.plural), &error),
            })?;
            let typed = page.items.into_iter().map(|object| DynamicObject { types: Some(types.clone()), ..object });
            objects.extend(typed.filter(&test));
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => params = params.continue_token(&token),
                None => return Ok(objects),
            }
        }
    }
}
