//! Reads the logins that a cluster's registries name.

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_provision::vanilla::{Login, Logins};
use skerry_reconcile::{Error, Result};

use crate::model::Scope;
use crate::report::Report;

const BASIC_AUTH: &str = "kubernetes.io/basic-auth";

/// A Secret that cannot be read is reported, and the nodes keep what it held before.
pub async fn logins(scope: &Scope, earlier: &Logins, report: &mut Report) -> Result<Logins> {
    let mut logins = Logins::new();
    for (index, registry) in scope.design.kubernetes.iter().flat_map(|it| &it.runtime.registries).enumerate() {
        let Some(secret) = &registry.secret_ref else { continue };
        let login = report.tolerate(read(scope, &secret.name, index).await)?.or(earlier.get(&registry.host).cloned());
        logins.extend(login.map(|login| (registry.host.clone(), login)));
    }
    Ok(logins)
}

async fn read(Scope { context, cluster, .. }: &Scope, name: &str, index: usize) -> Result<Login> {
    let namespace = cluster.namespace().unwrap_or_default();
    let secret = match namespace.as_str() {
        SYSTEM_NAMESPACE => context.secrets.get(Some(SYSTEM_NAMESPACE), name),
        other => Api::<Secret>::namespaced(context.client.clone(), other).get_opt(name).await?.map(Into::into),
    };
    // Any other type may be one of Skerry's own, which must not reach a node.
    let data = secret.filter(|secret| secret.type_.as_deref() == Some(BASIC_AUTH)).and_then(|it| it.data.clone());
    // A file that the value was read from often ends in a newline.
    let text =
        |key: &str| Some(str::from_utf8(&data.as_ref()?.get(key)?.0).ok()?.trim_end_matches(['\r', '\n']).to_owned());
    text("username").zip(text("password")).map(|(username, password)| Login { username, password }).ok_or_else(|| {
        let wanted = format!("Secret {namespace}/{name} of the type {BASIC_AUTH}, with a username and a password");
        Error::failing(
            "NoRegistryLogin",
            format!("spec.registries[{index}].secretRef: there is no {wanted}; create it"),
        )
    })
}
