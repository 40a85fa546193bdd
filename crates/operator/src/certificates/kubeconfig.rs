//! Publishes a cluster's kubeconfigs. Others can write where they go, so they are compared but never used.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ListParams, ObjectMeta};
use kube::{Api, ResourceExt};
use serde_json::Value;
use skerry_api::keys::{self, SYSTEM_NAMESPACE, annotation, label};
use skerry_api::skerry::Cluster;
use skerry_provision::vanilla::Secrets;
use skerry_reconcile::{Error, Result};
use skerry_tunnel::{Address, cluster_url};

use crate::context::Context;
use crate::failure::internal;

/// How a kubeconfig's user reaches the API.
pub enum Way<'a> {
    /// At this URL.
    Direct(String),
    /// With the gateway as a proxy, which passes TLS through.
    Through(&'a Address),
}

impl Way<'_> {
    fn finish(&self, kubeconfig: String) -> Result<String> {
        let Self::Through(gateway) = self else { return Ok(kubeconfig) };
        // The parser's message could quote a key.
        let mut config: Value = serde_saphyr::from_str(&kubeconfig).map_err(|_| internal("unreadable kubeconfig"))?;
        let cluster = &mut config["clusters"][0]["cluster"];
        // Every distribution's API servers have that name in their certificates.
        (cluster["proxy-url"], cluster["tls-server-name"]) = (format!("http://{gateway}").into(), "kubernetes".into());
        serde_saphyr::to_string_with_options(&config, serde_saphyr::ser_options! { prefer_block_scalars: false })
            .map_err(internal)
    }
}

pub async fn publish(context: &Context, cluster: &Cluster, id: &str, secrets: &Secrets, way: Way<'_>) -> Result<()> {
    let server = &match &way {
        Way::Direct(url) => url.clone(),
        Way::Through(_) => cluster_url(id),
    };
    let name = keys::kubeconfig_secret(&cluster.name_any());
    let mut files =
        BTreeMap::from([(keys::kubeconfig_key(None), secrets.admin_kubeconfig(&cluster.name_any(), server))]);
    for (user, kubeconfig) in secrets.user_kubeconfigs(&cluster.name_any(), server) {
        files.insert(keys::kubeconfig_key(Some(user)), kubeconfig);
    }
    let files = files.into_iter().map(|(key, file)| Ok((key, ByteString(way.finish(file)?.into()))));
    let data = Some(files.collect::<Result<BTreeMap<_, _>>>()?);
    let further = keys::annotation_of(cluster, annotation::KUBECONFIG_NAMESPACE);
    let namespaces = cluster.metadata.namespace.as_deref().into_iter().chain(further);
    let mut places = Vec::from_iter(namespaces.map(|namespace| (namespace, name.clone())));
    // Volumes hold its deletion back, and its namespace may be going with all that is in it.
    if keys::is_deleting(cluster) && cluster.metadata.namespace.as_deref() != Some(SYSTEM_NAMESPACE) {
        places.insert(0, (SYSTEM_NAMESPACE, keys::kubeconfig_secret(id)));
    }
    withdraw(context, id, &Vec::from_iter(places.iter().map(|(namespace, _)| *namespace))).await?;
    for (namespace, name) in places {
        match context.published.get(Some(namespace), &name).filter(|secret| is_owned(&**secret, id)) {
            Some(secret) if secret.data == data => {}
            Some(secret) => {
                drop(context.published.replace(&Secret { data: data.clone(), ..Secret::clone(&secret) }).await?)
            }
            None => {
                check_name_is_free(context, id, namespace, &name).await?;
                let labels = Some([(label::OWNER.to_owned(), id.to_owned())].into());
                let metadata = ObjectMeta {
                    name: Some(name.clone()),
                    namespace: Some(namespace.into()),
                    labels,
                    ..Default::default()
                };
                match context.published.create(&Secret { metadata, data: data.clone(), ..Default::default() }).await {
                    Err(Error::Stopped(_)) if keys::is_deleting(cluster) && namespace != SYSTEM_NAMESPACE => {}
                    created => drop(created?),
                }
            }
        }
    }
    Ok(())
}

async fn check_name_is_free(context: &Context, id: &str, namespace: &str, name: &str) -> Result<()> {
    match Api::<Secret>::namespaced(context.client.clone(), namespace).get_metadata_opt(name).await? {
        None => Ok(()),
        // The cache has yet to show it.
        Some(secret) if is_owned(&secret, id) => Err(Error::Conflict),
        Some(_) => {
            let remedy = "delete or rename it, and the kubeconfig takes its place";
            Err(Error::stalled("NameTaken", format!("the Secret {namespace}/{name} is not this cluster's; {remedy}")))
        }
    }
}

/// Deletes the cluster's kubeconfigs outside the namespaces to `keep`.
pub async fn withdraw(context: &Context, id: &str, keep: &[&str]) -> Result<()> {
    let is_kept =
        |secret: &Secret| secret.metadata.namespace.as_deref().is_some_and(|namespace| keep.contains(&namespace));
    for secret in context.published_by_owner.find(id).into_iter().filter(|secret| !is_kept(secret)) {
        context.published.delete(&secret).await?;
    }
    Ok(())
}

/// For a cluster that is going: those that the cache has yet to show as well.
pub async fn withdraw_last(context: &Context, id: &str) -> Result<()> {
    let owned = ListParams::default().labels(&format!("{}={id}", label::OWNER));
    for secret in Api::<Secret>::all(context.client.clone()).list(&owned).await? {
        context.published.delete(&secret).await?;
    }
    Ok(())
}

fn is_owned(secret: &impl kube::Resource, id: &str) -> bool {
    keys::label_of(secret, label::OWNER) == Some(id)
}
