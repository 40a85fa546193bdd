//! `remotenode`: plain machines of one Cluster that serve as workers in another of the same slice. They stay under
//! their own Cluster's claim, and it is that Cluster which installs them.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Application, Cluster, Distribution, Facts, Host, Release};
use skerry_fleet::allocation::Group;
use skerry_provision::catalogue::{HostRole, Job, REMOTE_MASTER, REMOTE_TARGET, REMOTE_WORKER, Surroundings};
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::applications::layout;
use super::blueprint::Blueprint;
use super::marks::{Applied, mark_software};
use super::{Design, Record, Roster, claim, deletion, group, internal, nodes, probe, vanilla_error};
use crate::context::{Context, id_of};
use crate::store::Stored;

/// The hosts that other Clusters lend to this one, or have lent to it and wait to have back.
pub fn of(context: &Context, cluster: &Cluster) -> Vec<Arc<Host>> {
    let mut lenders = Group::of(cluster).map(|group| context.clusters_by_group.find(&group.id)).unwrap_or_default();
    lenders.retain(|other| other.metadata.namespace == cluster.metadata.namespace);
    let hosts = lenders.iter().filter_map(|lender| id_of(lender)).flat_map(|id| context.hosts_of(id));
    let is_guest = |host: &Host| match borrower(context, host) {
        Some(borrower) => borrower.uid() == cluster.uid(),
        None => is_offered(context, host, cluster),
    };
    hosts.filter(|host| host.is_plain() && host.release() < Some(Release::Wipe) && is_guest(host)).collect()
}

/// Those of them that this Cluster has taken as nodes. It looks after their volumes, and drains them.
pub fn serving(context: &Context, cluster: &Cluster) -> Vec<Arc<Host>> {
    Vec::from_iter(of(context, cluster).into_iter().filter(|host| borrower(context, host).is_some()))
}

/// The Cluster that a host is [`serving`] as a guest.
pub fn borrower(context: &Context, host: &Host) -> Option<Arc<Cluster>> {
    let found = context.clusters_by_id.find(keys::annotation_of(host, annotation::LENT_TO)?);
    found.into_iter().find(|cluster| !deletion::is_tearing_down(cluster))
}

/// Whether the host's own Cluster has made it a node of `cluster`, and still wants that.
pub fn is_offered(context: &Context, host: &Host, cluster: &Cluster) -> bool {
    let offers = |entry: &Application| {
        entry.recipe() == REMOTE_WORKER
            && target(entry) == group::name_of(cluster)
            && host.software().contains_key(&entry.name)
    };
    let lender = host.claim().and_then(|claim| context.claimant(claim));
    lender.is_some_and(|lender| lender.spec.applications.iter().any(offers))
}

/// Takes the hosts that are offered to a Cluster.
pub async fn accept(context: &Context, cluster: &Cluster, id: &str) -> Result<()> {
    for host in of(context, cluster).iter().filter(|host| borrower(context, host).is_none() && host.release().is_none())
    {
        context.hosts.annotate(host, annotation::LENT_TO, Some(id)).await?;
    }
    Ok(())
}

fn target(entry: &Application) -> &str {
    entry.parameters.get(REMOTE_TARGET).map_or("", String::as_str)
}

fn waiting(message: impl std::fmt::Display) -> Error {
    Error::Stopped(Verdict::progressing("Joining", message))
}

/// A running cluster that takes remote nodes.
pub struct Invitation {
    name: String,
    id: String,
    control_planes: Vec<Arc<Host>>,
    blueprint: Blueprint,
    /// Its fabric, which is installed on a guest as on any worker.
    fabric: Option<(Application, Surroundings)>,
}

impl Invitation {
    pub async fn find(context: &Context, guest: &Cluster, entry: &Application) -> Result<Self> {
        let name = target(entry);
        let invites = |cluster: &Cluster| {
            group::name_of(cluster) == name
                && cluster.spec.applications.iter().any(|entry| entry.recipe() == REMOTE_MASTER)
        };
        let cluster = group::members(context, guest).into_iter().find(|cluster| invites(cluster));
        let cluster =
            cluster.ok_or_else(|| waiting(format!("the slice has no cluster {name:?} with {REMOTE_MASTER}")))?;
        let not_running = || waiting(format!("waiting for the control plane of {name}"));
        let id = id_of(&cluster).ok_or_else(not_running)?;
        let record = Record::load(context, id)?.ok_or_else(not_running)?;
        let design = Design::parse(&cluster.spec, Some(&record))?;
        let roster = Roster::new(context.hosts_of(id), &design);
        let control_planes =
            Vec::from_iter(roster.control_planes().filter(|host| Applied::of(host).is_some()).cloned());
        let built = record.kubernetes.filter(|_| !control_planes.is_empty()).ok_or_else(not_running)?;
        if built.distribution != Distribution::Vanilla {
            return Err(Error::stalled(
                "InvalidSpec",
                format!("{name} takes no remote nodes, since it is not vanilla"),
            ));
        }
        let around = layout::surroundings(&cluster, &design, &roster);
        let fabric = cluster.spec.network.fabric.as_ref().map(|fabric| (fabric.as_application(), around));
        let blueprint = Blueprint::new(context, &design, built, &roster).await?;
        Ok(Self { name: name.into(), id: id.into(), control_planes, blueprint, fabric })
    }

    pub fn fingerprint(&self, host: &Host) -> Option<String> {
        let node = self.blueprint.applied(host, &self.blueprint.guest(host).ok()?, self.blueprint.newcomers_kit());
        Some(self.fabric.as_ref().map_or(node.to_string(), |(fabric, _)| format!("{node}/{}", fingerprint(fabric))))
    }

    /// Takes the host as far as it can. Succeeds once a pod has run there.
    pub async fn join(&self, context: &Context, host: &Host, own_id: &str, application: &str) -> Result<String> {
        let (name, blueprint) = (&self.name, &self.blueprint);
        if let Some(other) = borrower(context, host).filter(|other| id_of(other) != Some(&self.id)) {
            return Err(waiting(format!("waiting for it to leave {}", group::name_of(&other))));
        }
        let link = |host: &Host| host.facts().and_then(Facts::link);
        if blueprint.built.fabric.is_none() && self.control_planes.iter().all(|master| link(master) != link(host)) {
            let message = format!("it shares no link with the hosts of {name}; give {name} a networkfabric");
            return Err(Error::stalled("NoSharedLink", message));
        }
        let applied = blueprint.applied(host, &blueprint.guest(host)?, blueprint.newcomers_kit());
        // The application's mark from the installation until a pod has run.
        let unproven = fingerprint(&self.fingerprint(host));
        if host.software().get(application) != Some(&unproven) {
            self.install(context, host, own_id, application).await?;
            mark_software(context, host, application, Some(&unproven)).await?;
        }

        let api = ClusterApi::any_ready(context, &self.control_planes, &blueprint.built).await?;
        let joined =
            Api::<Node>::all(api.client()).get_opt(&host.name_any()).await.map_err(|error| api.error(error))?;
        let joined = joined.ok_or_else(|| waiting(format!("waiting for it to join {name}")))?;
        let trouble = match nodes::trouble(&joined) {
            None => probe::advance(&api, &joined, &applied.services).await?,
            trouble => trouble,
        };
        trouble.map_or_else(|| Ok(format!("joined {name}")), |trouble| Err(waiting(trouble.message)))
    }

    async fn install(&self, context: &Context, host: &Host, own_id: &str, application: &str) -> Result<()> {
        let (blueprint, kit) = (&self.blueprint, self.blueprint.newcomers_kit());
        let machine = claim(context, host, own_id).await?;
        machine.note_joining(application, &self.id).await.map_err(vanilla_error)?;
        let installation = blueprint.visit(context, host, own_id, blueprint.guest(host)?, kit).await?;
        installation.install_packages().await.map_err(vanilla_error)?;
        installation.equip(&blueprint.api_servers).await.map_err(vanilla_error)?;
        installation.join().await.map_err(vanilla_error)?;

        let (Some((fabric, around)), catalogue) = (&self.fabric, context.catalogue()) else { return Ok(()) };
        let recipe = catalogue.get(fabric.recipe()).map_err(|why| Error::stalled("InvalidSpec", why))?;
        let job = Job::new(&catalogue, recipe, fabric, around, &layout::place(host, HostRole::Worker, false))
            .map_err(internal)?;
        machine.provide(&context.environment.depot, kit.version(), &recipe.programs()).await.map_err(vanilla_error)?;
        machine.install(job).await.map(drop).map_err(vanilla_error)
    }
}
