//! The steps of a pass over a cluster of k3s, k0s or MicroK8s, in order. Their own installers make the nodes.

mod limits;
mod members;

use kube::ResourceExt;
pub use limits::restrict;
use skerry_api::field::IgnoredField;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Endpoint, Host};
use skerry_provision::catalogue::Catalogue;
use skerry_provision::packaged::{self, Installer, Node, Visit};
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::blueprint::{Blueprint, node_address};
use super::marks::{Applied, mark_applied, mark_software, piece};
use super::roster::{is_control_plane, pool_of};
use super::verify::Newcomers;
use super::{Built, Design, Pass, Roster, addons, claim, nodes, vanilla_error};
use crate::context::Context;

/// The reason of a Cluster that is Ready, although some hosts have earlier settings.
pub const SETTINGS_KEPT: &str = "SettingsKept";

/// Makes the visits of one pass.
struct Crew<'a> {
    context: &'a Context,
    id: &'a str,
    design: &'a Design,
    installer: Installer,
    blueprint: Blueprint,
    catalogue: Catalogue,
}

impl Crew<'_> {
    fn node(&self, host: &Host) -> Result<Node> {
        let (kubernetes, is_master) = (&self.blueprint.kubernetes, is_control_plane(host));
        let names = kubernetes.extra_names.iter().chain([&host.spec.address]).cloned();
        Ok(Node {
            installer: self.installer,
            name: host.name_any(),
            address: node_address(host)?,
            is_master,
            names: names.chain(kubernetes.endpoint.iter().map(Endpoint::host)).filter(|_| is_master).collect(),
            ranges: kubernetes.ranges,
            kubelet: self.design.pool(pool_of(host)).and_then(|pool| pool.kubelet.clone()).unwrap_or_default(),
            has_fabric: kubernetes.fabric.is_some(),
        })
    }

    async fn visit(&self, host: &Host) -> Result<Visit<'_>> {
        let (node, kit, mirror) = (self.node(host)?, &self.blueprint.kit, self.catalogue.mirror());
        Ok(Visit { host: claim(self.context, host, self.id).await?, node, kit, mirror })
    }

    async fn mark_joined(&self, host: &Host, node: &Node) -> Result<()> {
        // The distribution sees to its own certificates, and to the way to its API servers.
        let applied = Applied {
            version: self.installer.version(self.blueprint.kit.version()),
            expiry: i64::MAX,
            services: fingerprint(node),
            api_servers: String::new(),
            addresses: String::new(),
        };
        mark_software(self.context, host, piece::IMAGES, None).await?;
        mark_applied(self.context, host, &applied.to_string()).await
    }
}

impl Pass<'_> {
    /// Returns whether the cluster can take applications.
    pub(super) async fn converge_packaged(&mut self, built: Built, installer: Installer) -> Result<bool> {
        let built = self.renew_certificates(built).await?;
        let built = self.certify_admins(built).await?;
        let built = self.choose_founder(built).await?;
        let (context, id, design, catalogue) = (self.context, self.id, self.design, self.catalogue.clone());
        let blueprint = Blueprint::new(context, design, built.clone(), &self.roster).await?;
        let crew = &Crew { context, id, design, installer, blueprint, catalogue };
        self.report_unapplied(crew);

        let mut newcomers = self.prepare_newcomers(crew).await?;
        let Some(built) = self.found(built, crew, &mut newcomers).await? else { return Ok(false) };
        self.converge_members(crew, &built, newcomers).await?;

        let api = self.connect(&built).await?;
        let objects = packaged::addons().map_err(vanilla_error)?;
        if addons::read_stamp(&api).await? != fingerprint(&objects) {
            addons::apply_all(&api, &objects).await?;
            addons::write_stamp(&api, &fingerprint(&objects)).await?;
        } else {
            addons::restore_missing(&api, &objects).await?;
        }
        self.admit_admins(&api, &built).await?;
        let volumes = self.observe_volumes(&api).await?;
        // A Node that is there before its kubelet would miss what the distribution gives it as it registers.
        let nodes = nodes::sync(&api, &self.joined(), design, None).await?;
        nodes::remove_strays(context, &api, &nodes, &self.roster, &[]).await?;
        self.recover_from_lost_volumes(&api, &volumes, &nodes).await?;
        self.converge_accounts(Some(&built)).await?;
        self.repair(Some(&nodes)).await?;
        if !self.load_images(crew).await?
            || !self.converge_fabric().await?
            || self.verify(&api, &nodes).await? != Newcomers::None
        {
            return Ok(false);
        }
        self.retire_master(crew, &built, &nodes, &volumes).await?;
        self.drain(&api, &nodes, &volumes).await.map(|()| true)
    }

    /// The hosts that are nodes by now.
    fn joined(&self) -> Roster {
        let mut hosts = self.context.hosts_of(self.id);
        hosts.retain(|host| Applied::of(host).is_some());
        Roster::new(hosts, self.design)
    }

    /// To a master that stays, if any has joined.
    async fn connect(&self, built: &Built) -> Result<ClusterApi> {
        let joined = self.joined();
        let mut masters = Vec::from_iter(joined.control_planes().cloned());
        if masters.is_empty() {
            masters.extend(joined.leaving.into_iter().filter(|host| is_control_plane(host)));
        }
        if masters.is_empty() {
            return Err(Error::stalled("NoMaster", "no master holds the cluster's data; delete it, and make it anew"));
        }
        ClusterApi::any_ready(self.context, &masters, built).await
    }

    /// Returns whether every node has them.
    async fn load_images(&mut self, crew: &Crew<'_>) -> Result<bool> {
        let wanted = crew.blueprint.kit.build();
        let mut due = self.installed();
        due.retain(|host| {
            Applied::of(host).is_some() && host.software().get(piece::IMAGES).is_none_or(|has| has != wanted)
        });
        let done = self.on_each(due.iter().map(|host| (host.clone(), ())), async move |host, ()| {
            crew.visit(&host).await?.load_images().await.map_err(vanilla_error)?;
            mark_software(crew.context, &host, piece::IMAGES, Some(wanted)).await
        });
        Ok(done.await?.len() == due.len())
    }

    /// Says what has been asked since the hosts joined, and is not done.
    fn report_unapplied(&mut self, crew: &Crew) {
        let name = crew.installer.name();
        for key in [annotation::SNAPSHOT, annotation::RESTORE] {
            if keys::annotation_of(self.cluster, key).is_some() {
                let reason = format!("Skerry keeps no snapshots of {name}; use its own tools");
                self.ignored.push(IgnoredField::new(format!("metadata.annotations[{key}]"), reason));
            }
        }
        let is_outdated = |host: &Host| {
            Applied::of(host).zip(crew.node(host).ok()).is_some_and(|(has, node)| has.services != fingerprint(&node))
        };
        let outdated = self.roster.members.iter().filter(|host| is_outdated(host)).map(|host| host.name_any());
        if let [first, others @ ..] = &Vec::from_iter(outdated)[..] {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let reason = format!(
                "a host of {name} keeps the kubelet, extraSANs and endpoint that it joined with; replace {first}{more}"
            );
            self.findings.push(Verdict::ready_but(SETTINGS_KEPT, &reason));
            self.ignored.push(IgnoredField::new("spec", reason));
        }
    }
}
