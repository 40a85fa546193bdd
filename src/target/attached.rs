//! Reaches an attached cluster by its stored kubeconfig, which is checked each time, since anyone may have written it.

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use skerry_api::keys::{KUBECONFIG_SECRET_KEY, SYSTEM_NAMESPACE};
use skerry_api::names::is_dns_subdomain;
use skerry_api::skerry::AttachedCluster;
use skerry_operator::attached::read_kubeconfig;

use super::{Description, Target};
use crate::objects::plain;

impl Target {
    /// The cluster that a kubeconfig names, unless using that would run a program or read a file.
    pub fn from_foreign(name: &str, kubeconfig: &str, context: Option<&str>) -> anyhow::Result<Self> {
        let kubeconfig = read_kubeconfig(kubeconfig, context).map_err(|why| anyhow!(why))?;
        Ok(Self { kubeconfig, description: Description::Attached(name.into()) })
    }

    /// `None` if no cluster of that name is attached, or if the caller is a tenant, who may not know.
    pub async fn attached(management: &Client, name: &str) -> anyhow::Result<Option<Self>> {
        if !is_dns_subdomain(name) {
            return Ok(None);
        }
        let cluster = match Api::<AttachedCluster>::all(management.clone()).get(name).await {
            Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => return Ok(None),
            cluster => cluster.map_err(plain)?,
        };
        let secret = cluster.spec.secret_ref.name;
        let stored = Api::<Secret>::namespaced(management.clone(), SYSTEM_NAMESPACE).get_opt(&secret).await;
        let text = stored.map_err(plain)?.and_then(|stored| stored.data?.remove(KUBECONFIG_SECRET_KEY));
        let text = text.with_context(|| {
            format!("{name} has no kubeconfig in the Secret {SYSTEM_NAMESPACE}/{secret}; attach it again")
        })?;
        let target = Self::from_foreign(name, &String::from_utf8_lossy(&text.0), None);
        target.map(Some).with_context(|| format!("the stored kubeconfig of {name} is refused"))
    }
}
