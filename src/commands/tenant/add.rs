//! `skerry tenant add`: a namespace with limits, and an expiring kubeconfig for it.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{self, CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE, annotation, label};
use skerry_api::skerry::{format_bytes, parse_bytes};
use skerry_api::{duration, names};
use skerry_local::{Home, ManagementCluster};
use skerry_operator::Settings;
use skerry_provision::template;

use crate::manifests;
use crate::objects::{self, plain};
use crate::output::{self, Format};
use crate::target::TargetArgs;

const ACCOUNT: &str = "tenant";
/// The API server's limit.
const SHORTEST_TOKEN: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Add {
    /// The namespace
    name: String,
    /// The most hosts that its requests may ask for together
    #[arg(long, value_name = "N")]
    max_hosts: Option<u32>,
    /// The most CPUs that its VMs may have together; without --max-hosts, it then gets only VMs
    #[arg(long, value_name = "N")]
    max_cpus: Option<u32>,
    /// The same for their memory, such as 16Gi
    #[arg(long, value_name = "QUANTITY", value_parser = parse_bytes)]
    max_memory: Option<u64>,
    /// The longest lease, such as 8h or 7d
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    max_duration: Option<jiff::SignedDuration>,
    /// How long the kubeconfig works
    #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = crate::commands::duration)]
    expires_in: Duration,
    /// Where the tenant reaches the API server, if not at the address of `up --listen` or of your own kubeconfig
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// How to print the result; a table is the kubeconfig itself
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Add, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let name = &args.name;
    ensure!(names::is_dns_label(name), "{name:?} cannot name a namespace; use lower-case letters, digits and '-'");
    ensure!(args.expires_in >= SHORTEST_TOKEN, "--expires-in must be at least 10m");
    let management = target.resolve().await?;
    let client = management.client().await?;
    args.make_namespace(&client).await?;

    let values = json!({"name": name, "account": ACCOUNT, "system": SYSTEM_NAMESPACE, "recipes": CATALOGUE_CONFIG_MAP});
    for object in manifests::parse(&template::render(include_str!("rights.yaml"), values)?)? {
        objects::apply(&client, &object, false).await.with_context(|| objects::title(&object))?;
    }
    let request = json!({"spec": {"audiences": [], "expirationSeconds": args.expires_in.as_secs()}});
    let request: TokenRequest = serde_json::from_value(request)?;
    let accounts = Api::<ServiceAccount>::namespaced(client, name);
    let issued = accounts.create_token_request(ACCOUNT, &Default::default(), &request).await.map_err(plain)?;
    let issued = json!(issued.status);
    let expires = issued["expirationTimestamp"].as_str().unwrap_or_default();

    let listening =
        || ManagementCluster::new(&Home::from_env().ok().filter(|_| management.is_embedded())?).public_url();
    let server = args.server.clone().or_else(listening);
    if server.is_none() && management.is_embedded() {
        eprintln!(
            "warning: this works only on this machine; for others, run `skerry up --listen ADDRESS` and repeat this"
        );
    }
    let kubeconfig = management.for_token(name, issued["token"].as_str().context("no token was issued")?, server)?;
    eprintln!("The tenant {name} has this kubeconfig until {expires}.");
    match args.output {
        Format::Json => output::print_json(&json!({"namespace": name, "expires": expires, "kubeconfig": kubeconfig}))?,
        Format::Table => output::print(kubeconfig.trim_end())?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Add {
    /// A limit that is not given stays as it is.
    async fn make_namespace(&self, client: &Client) -> anyhow::Result<()> {
        let (name, settings) = (&self.name, Settings::default());
        let mut trusted =
            settings.site_namespaces.iter().chain(&settings.inventory_namespaces).chain(&settings.app_namespaces);
        ensure!(
            !trusted.any(|other| other == name),
            "Skerry trusts what is in the namespace {name}; choose another name"
        );
        let existing = Api::<Namespace>::all(client.clone()).get_opt(name).await.map_err(plain)?;
        ensure!(
            existing.as_ref().is_none_or(|namespace| keys::label_of(namespace, label::TENANT).is_some()),
            "the namespace {name} is no tenant's; choose another name, or label it {}=true to hand over its Secrets",
            label::TENANT
        );
        let limits = [
            (annotation::MAX_HOSTS, self.max_hosts.map(|hosts| hosts.to_string())),
            (annotation::MAX_CPUS, self.max_cpus.map(|cpus| cpus.to_string())),
            (annotation::MAX_MEMORY, self.max_memory.map(format_bytes)),
            (annotation::MAX_DURATION, self.max_duration.map(duration::format)),
        ];
        let kept = |key: &str| existing.as_ref()?.annotations().get(key).cloned();
        let limits =
            Value::from_iter(limits.into_iter().filter_map(|(key, given)| Some((key, given.or_else(|| kept(key))?))));
        let metadata = json!({"name": name, "labels": {label::TENANT: "true"}, "annotations": limits});
        objects::apply(client, &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}), false)
            .await
            .map(drop)
    }
}
