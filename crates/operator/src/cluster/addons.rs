//! Gives a cluster its add-ons, and keeps a stamp there of what it was given. Until they change, users' edits stand.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use serde_json::json;
use skerry_provision::vanilla::{Addons, fingerprint};
use skerry_reconcile::Result;

use super::api::{ClusterApi, KUBE_SYSTEM};
use super::blueprint::Blueprint;
use super::{Pass, vanilla_error};

const STAMP: &str = "skerry-addons";

impl Pass<'_> {
    /// Applies the essentials, if they are due. Gives the add-ons, if they have yet to be [finished](finish).
    pub(super) async fn begin_addons(&self, api: &ClusterApi, blueprint: &Blueprint) -> Result<Option<Addons>> {
        // They run from the image, so a new one must first be on the control plane.
        if self.roster.control_planes().any(|host| host.is_reachable() && blueprint.is_outdated(host)) {
            return Ok(None);
        }
        let addons = Addons::new(&blueprint.kubernetes.ranges, &self.cluster.spec, &blueprint.kit);
        let (found, finished) = (read_stamp(api).await?, fingerprint(&addons));
        let begun = format!("{finished}-begun");
        if found != finished && found != begun {
            api.apply_all(&addons.essentials().map_err(vanilla_error)?).await?;
            write_stamp(api, &begun).await?;
        }
        Ok((found != finished).then_some(addons))
    }
}

pub async fn finish(api: &ClusterApi, addons: &Addons) -> Result<()> {
    api.apply_all(&addons.local_part().await.map_err(vanilla_error)?).await?;
    write_stamp(api, &fingerprint(addons)).await
}

/// Empty if there is none.
pub async fn read_stamp(api: &ClusterApi) -> Result<String> {
    let stamp = Api::<ConfigMap>::namespaced(api.client(), KUBE_SYSTEM).get_opt(STAMP).await;
    let stamp = stamp.map_err(|error| api.error(error))?;
    Ok(stamp.and_then(|stamp| stamp.data?.remove("fingerprint")).unwrap_or_default())
}

pub async fn write_stamp(api: &ClusterApi, fingerprint: &str) -> Result<()> {
    let (metadata, data) = (json!({"name": STAMP, "namespace": KUBE_SYSTEM}), json!({"fingerprint": fingerprint}));
    api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await
}
