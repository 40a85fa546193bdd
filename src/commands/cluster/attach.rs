//! `skerry cluster attach`: stores one context of a kubeconfig, and registers its cluster.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use k8s_openapi::ByteString;
use kube::api::Patch;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{KUBECONFIG_SECRET_KEY, SYSTEM_NAMESPACE, label};
use skerry_api::skerry::{AttachedCluster, AttachedClusterSpec, Cluster, SecretRef};
use skerry_api::tna::WorkloadCluster;
use skerry_view::visible;

use super::{SECRET_TYPE, is_made_by_attach, secret_name, secrets};
use crate::manifests;
use crate::objects::{self, Applied, Effect, plain};
use crate::output::{self, Format, printable};
use crate::target::{Target, TargetArgs};

#[derive(clap::Args)]
pub struct Args {
    /// What Skerry is to call it
    #[arg(value_parser = super::name)]
    name: String,
    /// Its kubeconfig, or - for standard input; it may run no program and name no file
    #[arg(long, value_name = "KUBECONFIG")]
    from: PathBuf,
    /// Take this context of that kubeconfig, not its current one
    #[arg(long, value_name = "NAME")]
    from_context: Option<String>,
    /// Label it, for Bundles to select; may be repeated, and earlier labels stay
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = own_label)]
    label: Vec<(String, String)>,
    /// How long to wait until the operator reaches it
    #[arg(long, default_value = "30s", value_parser = crate::commands::duration)]
    timeout: Duration,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

fn own_label(text: &str) -> Result<(String, String), &'static str> {
    let pair = Some(crate::commands::label(text)?);
    pair.filter(|(key, _)| ![label::ID, label::CLUSTER].contains(&&**key)).ok_or("Skerry sets this label itself")
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let kubeconfig = args.read_kubeconfig().await?;
    let client = target.client().await?;
    check_name(&client, &args.name).await?;
    let mut attached = [args.store(&client, kubeconfig).await?];
    let is_ready = objects::wait(&mut attached, args.timeout).await?;

    let ([cluster], name) = (attached, &args.name);
    if let Some(standing) = cluster.standing().filter(|_| !is_ready) {
        eprintln!("error: {} is not Ready: {}", cluster.title(), printable(&standing.message));
        eprintln!("It stays attached, and the operator keeps trying; `skerry cluster detach {name}` removes it.");
    }
    match args.output {
        Format::Json => {
            output::print_json(&json!({"name": name, "effect": cluster.effect, "standing": cluster.standing()}))?
        }
        Format::Table => output::print(format_args!("{} {}", cluster.title(), cluster.effect.as_str()))?,
    }
    Ok(if is_ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Apps and sites name a cluster without its namespace, so a cluster in any namespace takes the name.
async fn check_name(client: &Client, name: &str) -> anyhow::Result<()> {
    let (built, requested) =
        tokio::try_join!(visible::<Cluster>(client), visible::<WorkloadCluster>(client)).map_err(plain)?;
    let mut all = built.objects.iter().map(Cluster::meta).chain(requested.objects.iter().map(WorkloadCluster::meta));
    if all.any(|cluster| cluster.name.as_deref() == Some(name)) {
        bail!("{name} is the name of a cluster that Skerry builds; choose another");
    }
    Ok(())
}

impl Args {
    /// Only the context in use.
    async fn read_kubeconfig(&self) -> anyhow::Result<ByteString> {
        let source = if self.from.as_os_str() == "-" { "standard input".into() } else { self.from.to_string_lossy() };
        let text = manifests::read_text(&self.from).with_context(|| format!("cannot read {source}"))?;
        let check = async {
            // This parser names the line of a mistake, and quotes nothing.
            skerry_api::manifests::documents(&text)?;
            let cluster = Target::from_foreign(&self.name, &text, self.from_context.as_deref())?;
            // This reads its certificates and key, and sends nothing: only the operator need have a route there.
            if cluster.config().await?.accept_invalid_certs {
                eprintln!("warning: with insecure-skip-tls-verify, whoever answers at its address is trusted");
            }
            cluster.client().await?;
            cluster.to_yaml()
        };
        Ok(ByteString(check.await.with_context(|| format!("the kubeconfig in {source} is refused"))?.into()))
    }

    /// The Secret comes first, so that the operator never sees the cluster without one.
    async fn store(&self, client: &Client, kubeconfig: ByteString) -> anyhow::Result<Applied> {
        let (clusters, secret) = (Api::<AttachedCluster>::all(client.clone()), secret_name(&self.name));
        let stored = secrets(client).get_opt(&secret).await.map_err(plain)?;
        ensure!(
            stored.as_ref().is_none_or(is_made_by_attach),
            "the Secret {SYSTEM_NAMESPACE}/{secret} was not made by this command; delete it, or choose another name"
        );
        let is_new_kubeconfig =
            stored.and_then(|stored| stored.data?.remove(KUBECONFIG_SECRET_KEY)).as_ref() != Some(&kubeconfig);
        let known = clusters.get_opt(&self.name).await.map_err(plain)?;
        let manifest = self.manifest(known.as_ref());
        // No credential is to be left behind for a cluster that cannot be registered.
        objects::apply(client, &manifest, true).await?;

        if is_new_kubeconfig && known.is_some() {
            // A new Secret makes no new generation, so the verdict on the old one would pass for this one's.
            let forget = Patch::Merge(json!({"status": {"conditions": null}}));
            clusters.patch_status(&self.name, &Default::default(), &forget).await.map_err(plain)?;
        }
        let secret_of = |owner: Option<String>| {
            let (api_version, kind) = (AttachedCluster::api_version(&()), AttachedCluster::kind(&()));
            let owners =
                owner.map(|uid| json!([{"apiVersion": api_version, "kind": kind, "name": self.name, "uid": uid}]));
            json!({
                "apiVersion": "v1", "kind": "Secret", "type": SECRET_TYPE, "data": {KUBECONFIG_SECRET_KEY: kubeconfig},
                "metadata": {"namespace": SYSTEM_NAMESPACE, "name": secret, "ownerReferences": owners},
            })
        };
        objects::apply(client, &secret_of(known.and_then(|known| known.uid())), false).await?;
        let mut cluster = objects::apply(client, &manifest, false).await?;
        if cluster.effect == Effect::Created {
            objects::apply(client, &secret_of(cluster.object.uid()), false).await?;
        } else if is_new_kubeconfig {
            cluster.effect = Effect::Configured;
        }
        Ok(cluster)
    }

    /// It keeps the labels that it has, since a Bundle prunes a cluster that matches no more.
    fn manifest(&self, known: Option<&AttachedCluster>) -> Value {
        let spec = AttachedClusterSpec { secret_ref: SecretRef { name: secret_name(&self.name) } };
        let mut cluster = AttachedCluster::new(&self.name, spec);
        if let Some(known) = known {
            cluster.metadata.labels.clone_from(&known.metadata.labels);
            cluster.metadata.annotations.clone_from(&known.metadata.annotations);
        }
        cluster.labels_mut().remove(label::ID);
        cluster.labels_mut().extend(self.label.iter().cloned());
        json!(cluster)
    }
}
