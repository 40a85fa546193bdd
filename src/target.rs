//! Which cluster a command talks to.

mod attached;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::*;
use k8s_openapi::api::core::v1::Secret;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config, ResourceExt};
use skerry_api::condition::Conditioned;
use skerry_api::keys::{self, SYSTEM_NAMESPACE};
use skerry_api::skerry::{AttachedCluster, Cluster};
use skerry_local::{Home, ManagementCluster};
use skerry_provision::kubeconfig;

use crate::bastion;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Which cluster")]
pub struct TargetArgs {
    /// Use this kubeconfig, not the embedded management cluster or the usual one
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Use this context of the kubeconfig
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Aim at a cluster that is built or attached, not at the management cluster
    #[arg(long, global = true, value_name = "[NAMESPACE/]NAME")]
    pub cluster: Option<String>,
}

/// A kubeconfig whose current context is the one to use.
pub struct Target {
    kubeconfig: Kubeconfig,
    description: Description,
}

enum Description {
    Embedded,
    Context(String),
    Built(String),
    Attached(String),
    /// A built cluster, through its bastion.
    Tunnelled(String),
}

impl std::fmt::Display for Description {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Embedded => write!(f, "the embedded management cluster"),
            Self::Context(name) => write!(f, "the kubeconfig's context {name}"),
            Self::Attached(name) => write!(f, "the attached cluster {name}"),
            Self::Built(name) => write!(f, "the cluster {name}"),
            Self::Tunnelled(name) => write!(f, "the cluster {name}, through its bastion"),
        }
    }
}

impl TargetArgs {
    /// The cluster to talk to, which is also named on stderr.
    pub async fn resolve(&self) -> anyhow::Result<Target> {
        let management = self.management()?;
        let target = match &self.cluster {
            Some(name) => match Target::attached(&management.client().await?, name).await? {
                Some(attached) => attached,
                None => management.reach(name).await?,
            },
            None => management,
        };
        eprintln!("Using {}", target.description);
        Ok(target)
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        self.resolve().await?.client().await
    }

    /// For commands about Hosts, which no built cluster has.
    pub async fn management_client(&self) -> anyhow::Result<Client> {
        ensure!(self.cluster.is_none(), "Hosts are in the management cluster; leave out --cluster");
        self.client().await
    }

    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.cluster.is_some()
    }

    /// For the long-running roles, which in a pod use its service account.
    pub async fn config_for_role(&self) -> anyhow::Result<Config> {
        match Config::incluster() {
            Ok(config) if self.kubeconfig.is_none() && self.context.is_none() => Ok(config),
            _ => self.resolve().await?.config().await,
        }
    }

    pub async fn client_for_role(&self) -> anyhow::Result<Client> {
        Ok(self.config_for_role().await?.try_into()?)
    }

    /// The management cluster, whatever `--cluster` says.
    pub fn management(&self) -> anyhow::Result<Target> {
        let mut kubeconfig = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?
            }
            (None, Some(_)) => Kubeconfig::read().context("cannot read the usual kubeconfig")?,
            (None, None) => match Home::from_env().ok().filter(|home| ManagementCluster::new(home).is_running()) {
                Some(home) => return Target::embedded(&home),
                None => Kubeconfig::read().ok().context(
                    "the embedded management cluster is not running, and there is no kubeconfig; \
                     run `skerry up`, or give --kubeconfig",
                )?,
            },
        };
        let context = self.context.clone().or(kubeconfig.current_context.take());
        let context = context.context("the kubeconfig has no current context; give --context")?;
        kubeconfig.current_context = Some(context.clone());
        Ok(Target { kubeconfig, description: Description::Context(context) })
    }
}

impl Target {
    pub fn embedded(home: &Home) -> anyhow::Result<Self> {
        let kubeconfig = Kubeconfig::read_from(ManagementCluster::new(home).kubeconfig_path())?;
        Ok(Self { kubeconfig, description: Description::Embedded })
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self.description, Description::Embedded)
    }

    /// A cluster that this management cluster built. `name` may be `namespace/name`.
    pub async fn built(&self, namespace: Option<&str>, name: &str) -> anyhow::Result<Self> {
        self.built_for(None, namespace, name).await
    }

    /// The same, as one of its named administrators.
    pub async fn built_for(&self, user: Option<&str>, namespace: Option<&str>, name: &str) -> anyhow::Result<Self> {
        Ok(self.find(user, namespace, name).await?.0)
    }

    /// The same, through its bastion if it has one. It then works only while this process runs.
    async fn reach(&self, name: &str) -> anyhow::Result<Self> {
        let (mut target, cluster) = self.find(None, None, name).await?;
        if let Some(local) = bastion::tunnel(&self.client().await?, &cluster).await? {
            let clusters = target.kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut());
            clusters.for_each(|cluster| (cluster.server, cluster.proxy_url) = (Some(format!("https://{local}")), None));
            target.description = Description::Tunnelled(cluster.name_any());
        }
        Ok(target)
    }

    pub fn is_tunnelled(&self) -> bool {
        matches!(self.description, Description::Tunnelled(_))
    }

    async fn find(&self, user: Option<&str>, namespace: Option<&str>, name: &str) -> anyhow::Result<(Self, Cluster)> {
        let (namespace, name) =
            name.split_once('/').map_or((namespace, name), |(namespace, name)| (Some(namespace), name));
        let client = self.client().await?;
        let cluster = find_cluster(&client, namespace, name).await?;
        if cluster.spec.kubernetes.is_none() {
            bail!("{name} is plain machines, without Kubernetes; reach them by SSH");
        }
        let secrets = Api::<Secret>::namespaced(client.clone(), &cluster.namespace().unwrap_or_default());
        let mut secret = secrets.get_opt(&keys::kubeconfig_secret(name)).await?;
        // A cluster that holds volumes outlives the Secrets of its namespace.
        if let Some(id) = keys::id_of(&cluster).filter(|_| secret.is_none() && keys::is_deleting(&cluster)) {
            secret = Api::namespaced(client, keys::SYSTEM_NAMESPACE).get_opt(&keys::kubeconfig_secret(id)).await?;
        }
        let Some(content) = secret.and_then(|secret| secret.data?.remove(&keys::kubeconfig_key(user))) else {
            if let Some(user) = user.filter(|user| cluster.spec.options.admins.iter().all(|admin| admin != user)) {
                bail!("{name} has no kubeconfig for {user}; name that user in its adminUser or admins");
            }
            bail!("{name} has no kubeconfig yet: {}", cluster.standing().message);
        };
        let kubeconfig = Kubeconfig::from_yaml(&String::from_utf8_lossy(&content.0)).ok().filter(is_inert);
        let kubeconfig =
            kubeconfig.with_context(|| format!("the kubeconfig of {name} is not as Skerry published it"))?;
        Ok((Self { kubeconfig, description: Description::Built(name.into()) }, cluster))
    }

    pub async fn config(&self) -> anyhow::Result<Config> {
        let config = Config::from_custom_kubeconfig(self.kubeconfig.clone(), &KubeConfigOptions::default()).await;
        let mut config = config.with_context(|| format!("cannot use {}", self.description))?;
        let name = config.cluster_url.host().filter(|name| skerry_tunnel::cluster_id(name).is_some());
        if let Some((gateway, name)) = config.proxy_url.clone().zip(name) {
            let local = skerry_tunnel::forward_to_cluster(gateway, name).await;
            let local = local.with_context(|| format!("cannot reach {} through the gateway", self.description))?;
            config.cluster_url = format!("https://{local}").parse()?;
        }
        (config.connect_timeout, config.proxy_url) = (Some(CONNECT_TIMEOUT), None);
        Ok(config)
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(self.config().await?.try_into()?)
    }

    /// Only the context in use, so that no other cluster's credentials are handed on.
    fn minified(&self) -> anyhow::Result<Kubeconfig> {
        let mut kubeconfig = self.kubeconfig.clone();
        kubeconfig.contexts.retain(|context| Some(&context.name) == self.kubeconfig.current_context.as_ref());
        let context = kubeconfig.contexts.first().and_then(|context| context.context.clone());
        let context = context.with_context(|| format!("{} does not exist", self.description))?;
        kubeconfig.clusters.retain(|cluster| cluster.name == context.cluster);
        kubeconfig.auth_infos.retain(|user| Some(&user.name) == context.user.as_ref());
        Ok(kubeconfig)
    }

    pub fn to_yaml(&self) -> anyhow::Result<String> {
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        Ok(serde_saphyr::to_string_with_options(&self.minified()?, options)?)
    }

    /// Someone else's kubeconfig for this cluster, which by default names the same server.
    pub fn for_token(&self, namespace: &str, token: &str, server: Option<String>) -> anyhow::Result<String> {
        let cluster = self.minified()?.clusters.pop().and_then(|named| named.cluster).unwrap_or_default();
        let ca = match (cluster.certificate_authority_data, cluster.certificate_authority) {
            (Some(data), _) => String::from_utf8(BASE64_STANDARD.decode(data)?)?,
            (None, Some(path)) => std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?,
            (None, None) => String::new(),
        };
        let kubeconfig = kubeconfig::Kubeconfig {
            cluster: "skerry",
            server: &server.or(cluster.server).context("the kubeconfig names no server")?,
            ca: &ca,
            user: namespace,
            credential: kubeconfig::Credential::Token(token),
            namespace: Some(namespace),
        };
        Ok(kubeconfig.to_yaml())
    }
}

/// A Secret's kubeconfig may have been edited by someone else, so it must not run programs or read this machine's files.
fn is_inert(kubeconfig: &Kubeconfig) -> bool {
    kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref()).all(|user| {
        user.exec.is_none() && user.auth_provider.is_none() && user.token_file.is_none() && user.client_key.is_none()
    })
}

async fn find_cluster(client: &Client, namespace: Option<&str>, name: &str) -> anyhow::Result<Cluster> {
    let mut clusters = skerry_view::visible::<Cluster>(client).await.context("cannot list clusters")?.objects;
    let path = |cluster: &Cluster| format!("{}/{}", cluster.namespace().unwrap_or_default(), cluster.name_any());
    let attached = skerry_view::visible::<AttachedCluster>(client).await.map_or(vec![], |listing| listing.objects);
    let known: Vec<_> = clusters
        .iter()
        .map(|cluster| path(cluster).trim_start_matches(&format!("{SYSTEM_NAMESPACE}/")).to_owned())
        .chain(attached.iter().map(ResourceExt::name_any))
        .collect();
    clusters.retain(|cluster| {
        cluster.name_any() == name && namespace.is_none_or(|wanted| cluster.namespace().as_deref() == Some(wanted))
    });
    match &clusters[..] {
        [cluster] => Ok(cluster.clone()),
        [] if known.is_empty() => bail!("there is no cluster named {name}, nor any other"),
        [] => bail!("there is no cluster named {name}; there are: {}", known.join(", ")),
        several => bail!("{name} could be {}; say which", several.iter().map(path).collect::<Vec<_>>().join(" or ")),
    }
}
