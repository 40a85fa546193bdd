//! Registers machines as Hosts, with the key that the operator logs in by.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{DEFAULT_SSH_SECRET, SSH_SECRET_KEY, SYSTEM_NAMESPACE, label};
use skerry_api::skerry::{Host, HostSpec, Ssh};
use skerry_api::typos;
use skerry_local::{Home, SandboxHost};
use skerry_provision::step::Machine;
use skerry_provision::transport::{self, Route, Transport};

use crate::objects::{self, plain};

pub fn transport() -> transport::Client {
    transport::Client::new(Duration::from_secs(15))
}

/// The private key that the management cluster uses by default. The home's becomes that if there is none.
pub async fn operator_key(client: &Client, home: &Home) -> anyhow::Result<String> {
    let secrets = Api::<Secret>::namespaced(client.clone(), SYSTEM_NAMESPACE);
    let secret = match secrets.get_opt(DEFAULT_SSH_SECRET).await.map_err(plain)? {
        Some(secret) => secret,
        None => {
            let secret = json!({
                "metadata": {"name": DEFAULT_SSH_SECRET},
                "type": "kubernetes.io/ssh-auth",
                "stringData": {SSH_SECRET_KEY: home.ssh_private_key()?},
            });
            match secrets.create(&Default::default(), &serde_json::from_value(secret)?).await {
                Err(kube::Error::Api(status)) if status.is_already_exists() => secrets.get(DEFAULT_SSH_SECRET).await,
                created => created,
            }
            .map_err(plain)?
        }
    };
    skerry_operator::private_key(&secret)
        .with_context(|| format!("the Secret {SYSTEM_NAMESPACE}/{DEFAULT_SSH_SECRET} has no {SSH_SECRET_KEY}"))
}

pub fn manifest(name: &str, labels: BTreeMap<String, String>, spec: HostSpec) -> Value {
    let mut host = Host::new(name, spec);
    host.labels_mut().extend(labels);
    json!(host)
}

/// Gives each sandbox host its Host, and returns their manifests.
pub async fn register_sandbox(client: &Client, home: &Home, hosts: &[SandboxHost]) -> anyhow::Result<Vec<Value>> {
    let mut manifests = Vec::new();
    // Those behind the NAT join by an invitation.
    for host in hosts.iter().filter(|host| !host.is_behind_nat()) {
        operator_key(client, home).await?;
        if find(client, &host.name).await?.is_some_and(|existing| !existing.is_sandbox()) {
            bail!("the Host {} is not the sandbox's; remove the sandbox host, and choose another name", host.name);
        }
        let ssh = Ssh { user: Some("root".into()), host_key: Some(host.host_key.clone()), ..Default::default() };
        let spec = HostSpec { address: host.address.to_string(), ssh, ..Default::default() };
        let manifest = manifest(&host.name, [(label::SANDBOX.into(), "true".into())].into(), spec);
        objects::apply(client, &manifest, false).await?;
        manifests.push(manifest);
    }
    Ok(manifests)
}

pub async fn unregister_sandbox(client: &Client, names: &[String]) -> anyhow::Result<()> {
    for name in names {
        if find(client, name).await?.is_some_and(|host| host.is_sandbox()) {
            Api::<Host>::all(client.clone()).delete(name, &Default::default()).await.map_err(plain)?;
        }
    }
    Ok(())
}

pub async fn find(client: &Client, name: &str) -> anyhow::Result<Option<Host>> {
    Api::all(client.clone()).get_opt(name).await.map_err(plain)
}

/// The Host that a user has named.
pub async fn named(client: &Client, name: &str) -> anyhow::Result<Host> {
    let hosts = Api::<Host>::all(client.clone()).list(&Default::default()).await.map_err(plain)?;
    hosts.iter().find(|host| host.name_any() == name).cloned().with_context(|| {
        let hint = typos::suggest(name, hosts.iter().filter_map(|host| host.metadata.name.as_deref()));
        format!("there is no Host {name:?}; {}", hint.unwrap_or("`skerry status` lists those that there are".into()))
    })
}

/// The operator's own way to a Host, for a caller who may read its key.
pub async fn route(client: &Client, host: &Host) -> anyhow::Result<Route> {
    let name = skerry_operator::secret_name(host);
    let secret = Api::<Secret>::namespaced(client.clone(), SYSTEM_NAMESPACE).get_opt(name).await.map_err(plain)?;
    let key = secret.as_ref().and_then(skerry_operator::private_key).with_context(|| {
        let remedy = "create it, or register the machine with `skerry host add`";
        format!("there is no Secret {SYSTEM_NAMESPACE}/{name} with {SSH_SECRET_KEY}; {remedy}")
    })?;
    Ok(skerry_operator::gateway::route(client, host, key).await?)
}

pub async fn log_in(client: &Client, host: &Host) -> anyhow::Result<Machine> {
    let route = route(client, host).await?;
    Ok(Machine::new(transport().dial(&route).await?.shell, &route.host.user))
}
