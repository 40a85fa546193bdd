//! Writes [the usage record](skerry_api::usage).

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::Patch;
use kube::{Api, ResourceExt};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::skerry::Host;
use skerry_api::usage::Entry;
use skerry_reconcile::{Error, Result};

use crate::context::Context;

/// For a host that is about to lose its claim. Safe to repeat.
pub async fn record(context: &Context, host: &Host) -> Result<()> {
    let Some((entry, claim)) = Entry::of(host, context.now()).zip(host.claim()) else { return Ok(()) };
    let (api, part) =
        (Api::<ConfigMap>::namespaced(context.client.clone(), SYSTEM_NAMESPACE), entry.to_config_map(&claim.id));
    match api.create(&Default::default(), &part).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => {
            api.patch_metadata(&part.name_any(), &Default::default(), &Patch::Merge(&part)).await.map(drop)
        }
        created => created.map(drop),
    }
    .map_err(Error::from)
}
