//! The clusters that objects can be delivered to: those that Skerry built, and those that are attached.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::core::{Selector, SelectorExt};
use kube::{Client, ResourceExt};
use skerry_api::keys::{self, SYSTEM_NAMESPACE, label};
use skerry_api::skerry::{AttachedCluster, Cluster};
use skerry_fleet::allocation::Group;
use skerry_reconcile::{Error, Result, describe};

use crate::attached;
use crate::context::{Context, id_of};
use crate::failure::CLUSTER_UNREACHABLE;
use crate::model::{Record, member, state};
use crate::remote::api::ClusterApi;
use crate::store::Stored;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Target {
    /// A cluster that is made anew under an old name has another.
    pub id: String,
    /// As `skerry --cluster` takes it.
    pub name: String,
    /// Its own, with its bare name as [`label::CLUSTER`].
    pub labels: Labels,
    /// The labels of each site that it has hosts in or, if it is attached, that names it as its `cluster_id`.
    pub sites: Vec<Labels>,
    /// Whether it is a tenant's, who is root there and chooses its name.
    pub is_leased: bool,
    /// Why nothing is to be sent there or taken away for now, whatever its labels say.
    pub hold: Option<&'static str>,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Built,
    Attached(Arc<AttachedCluster>),
}

/// A connection to a target's API. Its clients work only for as long as it lives.
pub struct Link {
    client: Client,
    pub(super) target_id: String,
    _built: Option<ClusterApi>,
}

/// Every cluster that has Kubernetes or is to get it, by name. One that is not among them has gone for good.
pub fn all(context: &Context) -> Vec<Target> {
    let built = context.clusters.all().into_iter().filter_map(|cluster| built(context, cluster));
    let attached = context.attached.all().into_iter().filter_map(|cluster| attached(context, cluster));
    let mut all = Vec::from_iter(built.chain(attached));
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

fn labels_of(object: &impl kube::Resource) -> Labels {
    object.labels().clone().into_iter().chain([(label::CLUSTER.into(), object.name_any())]).collect()
}

fn built(context: &Context, cluster: Arc<Cluster>) -> Option<Target> {
    let id = id_of(&cluster).filter(|_| !state::is_tearing_down(&cluster))?.to_owned();
    let hosts = context.hosts_of(&id);
    // An edit that removes `kubernetes` is refused, and the cluster runs on.
    let is_built = hosts.iter().any(|host| host.is_control_plane() && host.membership().installed.is_some());
    let of_site =
        |labels: &Labels| Labels::from_iter(labels.clone().extract_if(.., |key, _| label::OF_SITE.contains(&&**key)));
    let sites =
        BTreeSet::from_iter(hosts.iter().map(|host| of_site(host.labels())).filter(|labels| !labels.is_empty()));
    let name = match cluster.namespace()?.as_str() {
        SYSTEM_NAMESPACE => cluster.name_any(),
        namespace => format!("{namespace}/{}", cluster.name_any()),
    };
    let hold = match () {
        () if keys::is_paused(&*cluster) => Some("it is paused"),
        () if state::awaits_takeover(&cluster) => Some("it has yet to be taken over from a backup"),
        () => (!is_built).then_some(NOT_BUILT),
    };
    let (labels, is_leased) = (labels_of(&*cluster), Group::of(&cluster).is_some());
    let has_kubernetes = is_built || cluster.spec.kubernetes.is_some();
    has_kubernetes.then(|| Target {
        id,
        name,
        labels,
        sites: Vec::from_iter(sites),
        is_leased,
        hold,
        source: Source::Built,
    })
}

/// The [hold](Target::hold) of a cluster whose control plane has yet to be set up.
pub const NOT_BUILT: &str = "it has yet to be built";

fn attached(context: &Context, cluster: Arc<AttachedCluster>) -> Option<Target> {
    let (id, name, in_effect) = (attached::id_of(&cluster)?.to_owned(), cluster.name_any(), context.sites.current());
    let is_trusted =
        |namespace: Option<String>| context.settings.site_namespaces.contains(&namespace.unwrap_or_default());
    let named = context.datacenters.filter(|site| site.spec.cluster_id == name && is_trusted(site.namespace()));
    let sites = named.iter().filter_map(|site| Some(in_effect.verdict(site)?.as_ref().ok()?.site.labels.clone()));
    let sites = Vec::from_iter(sites);
    let hold = match keys::is_paused(&*cluster) {
        true => Some("it is paused"),
        false => (sites.len() < named.len())
            .then_some("one of its sites is refused, so its labels are not known; fix that MLSysOpsDatacenter"),
    };
    Some(Target {
        id,
        name,
        labels: labels_of(&*cluster),
        sites,
        is_leased: false,
        hold,
        source: Source::Attached(cluster),
    })
}

impl Target {
    /// With the labels of any one of its sites. Its own come first.
    pub fn matches(&self, selector: &Selector) -> bool {
        let with = |site: &Labels| selector.matches(&site.clone().into_iter().chain(self.labels.clone()).collect());
        if self.sites.is_empty() { selector.matches(&self.labels) } else { self.sites.iter().any(with) }
    }

    /// Fails with [`CLUSTER_UNREACHABLE`] unless its API answers, and it has no hold.
    pub async fn connect(&self, context: &Context) -> Result<Link> {
        let connect = async {
            match (self.hold, &self.source) {
                (Some(why), _) => Err(Error::failing(CLUSTER_UNREACHABLE, why)),
                (None, Source::Attached(cluster)) => Ok(Link {
                    client: attached::connect(context, cluster).await?.client,
                    target_id: self.id.clone(),
                    _built: None,
                }),
                (None, Source::Built) => {
                    let built = Record::load(context, &self.id)?.and_then(|record| record.kubernetes);
                    let api = ClusterApi::of(context, &member::all(context, &self.id), built.as_ref()).await?;
                    let api = api.ok_or_else(|| Error::failing(CLUSTER_UNREACHABLE, NOT_BUILT))?;
                    Ok(Link { client: api.client(), target_id: self.id.clone(), _built: Some(api) })
                }
            }
        };
        connect.await.map_err(|error| Error::failing(CLUSTER_UNREACHABLE, error))
    }
}

impl Link {
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Tells a cluster's refusal from its silence.
    pub fn error(error: kube::Error) -> Error {
        match error {
            kube::Error::Api(status) => Error::failing("ClusterApiError", &status.message),
            error => Error::failing(CLUSTER_UNREACHABLE, format!("its API does not answer ({})", describe(&error))),
        }
    }
}
