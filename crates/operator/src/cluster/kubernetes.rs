//! The steps of a pass over a cluster that runs Kubernetes, in order.

use std::collections::BTreeMap;

use futures::FutureExt;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use skerry_provision::vanilla;
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::arrivals::Serving;
use super::blueprint::{Blueprint, addresses, node_address};
use super::marks::{Applied, mark_applied};
use super::record::{Built, Founding, Record};
use super::roster::stays;
use super::verify::Newcomers;
use super::{Pass, addons, claim, guests, kubeconfig, nodes, vanilla_error};
use crate::store::Stored;

impl Pass<'_> {
    /// Returns whether the cluster can take applications.
    pub(super) async fn converge_kubernetes(&mut self, built: Built) -> Result<bool> {
        self.begin_restore(&built).await?;
        let built = self.renew_certificates(built).await?;
        let built = self.certify_admins(built).await?;
        let built = self.choose_founder(built).await?;
        let is_settled = self.converge_nodes(built).await;
        let is_settled = self.tolerate(is_settled)?.unwrap_or(false);

        // These go on whatever has become of the rest.
        let built = Record::load(self.context, self.id)?.and_then(|record| record.kubernetes);
        if let Some(built) = built.filter(|built| built.founding.is_none()) {
            let renewed = self.renew_expiring(&built).await;
            self.tolerate(renewed)?;
            self.keep_snapshots(&built, is_settled).await?;
        }
        Ok(is_settled)
    }

    async fn converge_nodes(&mut self, built: Built) -> Result<bool> {
        let blueprint = &Blueprint::new(self.context, self.design, built, &self.roster).await?;

        let arrivals = self.visit_arrivals(blueprint).await?;
        let (context, shares_cores) = (self.context, arrivals.iter().any(|(host, _)| host.is_sandbox()));
        let start = self.start_and_join(blueprint, arrivals).boxed();
        let serving = if shares_cores { context.sandbox_turns.take(start).await } else { start.await };
        let Some(Serving { api, unfinished_addons, .. }) = serving? else { return Ok(false) };
        api.check_writable().await?;
        let volumes = self.observe_volumes(&api).await?;
        let nodes = nodes::sync(&api, &self.roster, self.design, blueprint.built.update.as_ref()).await?;
        nodes::remove_strays(self.context, &api, &nodes, &self.roster, &guests::of(self.context, self.cluster)).await?;
        self.point_at_api_servers(blueprint).await?;
        self.register_again(&api, &nodes).await?;
        let recovered = self.recover_from_lost_volumes(&api, &volumes, &nodes).await;
        self.tolerate(recovered)?;

        self.converge_accounts(Some(&blueprint.built)).await?;
        self.repair(Some(&nodes)).await?;
        if !self.converge_fabric().await? {
            return Ok(false);
        }
        let newcomers = self.verify(&api, &nodes).await?;
        // Its many CRDs would keep the control plane from the nodes and their first pods.
        if let Some(unfinished) = unfinished_addons.filter(|_| newcomers != Newcomers::Joining) {
            addons::finish(&api, &unfinished).await?;
        }
        if newcomers != Newcomers::None {
            return Ok(false);
        }
        // Replacements come first, so that evicted pods have somewhere to go.
        self.drain(&api, &nodes, &volumes).await?;
        self.check_endpoint(blueprint).await;
        self.advance_update(&api, blueprint, &nodes).await?;
        self.check_addons(&api).await?;
        Ok(true)
    }

    pub(super) async fn store(&self, built: Built) -> Result<Built> {
        Record { kubernetes: Some(built.clone()) }.store(self.context, self.id).await.map(|()| built)
    }

    pub(super) async fn choose_founder(&self, built: Built) -> Result<Built> {
        let Some(founding) = &built.founding else { return Ok(built) };
        if self.roster.control_planes().any(|host| host.metadata.name == founding.host && stays(host)) {
            return Ok(built);
        }
        let host = self.roster.control_planes().find(|host| host.is_reachable() && stays(host));
        let founding = Some(Founding { host: host.map(|host| host.name_any()), ..founding.clone() });
        self.store(Built { founding, ..built }).await
    }

    pub(super) async fn admit_admins(&self, api: &ClusterApi, built: &Built) -> Result<()> {
        let server = self.server().ok_or(Error::Conflict)?;
        self.bind_admins(api).await?;
        kubeconfig::publish(self.context, self.cluster, self.id, &built.secrets, &server.url()).await
    }

    /// Restarts the kubelets whose Nodes have been deleted. Their pods run on, so it waits for no window.
    async fn register_again(&mut self, api: &ClusterApi, nodes: &BTreeMap<String, Node>) -> Result<()> {
        let (context, id, mut due) = (self.context, self.id, self.installed());
        due.retain(|host| !host.is_plain() && nodes.get(&host.name_any()).is_some_and(nodes::is_unregistered));
        self.on_each(Vec::from_iter(due.into_iter().map(|host| (host, ()))), async move |host, ()| {
            vanilla::restart_kubelet(&claim(context, &host, id).await?).await.map_err(vanilla_error)?;
            nodes::mark_registered(api, &host.name_any()).await
        })
        .await
        .map(drop)
    }

    /// Tells the nodes of a change in the control plane. It restarts nothing, so it waits for no window.
    async fn point_at_api_servers(&mut self, blueprint: &Blueprint) -> Result<()> {
        let (context, id, api_servers) = (self.context, self.id, vanilla::fingerprint(&blueprint.api_servers));
        let due = self.installed().into_iter().filter_map(|host| {
            let mut applied = Applied::of(&host)
                .filter(|applied| applied.api_servers != api_servers || applied.addresses.is_empty())?;
            // A node whose addresses were never noted has been serving at its present ones.
            if applied.addresses.is_empty() {
                applied.addresses = addresses(&host);
            }
            Some((host, Applied { api_servers: api_servers.clone(), ..applied }))
        });
        self.on_each(Vec::from_iter(due), async move |host, applied: Applied| {
            let machine = claim(context, &host, id).await?;
            vanilla::send_api_servers(&machine, node_address(&host)?, &blueprint.api_servers)
                .await
                .map_err(vanilla_error)?;
            mark_applied(context, &host, &applied.to_string()).await
        })
        .await
        .map(drop)
    }

    /// Floating addresses must lie on the hosts' link, and the endpoint must answer.
    async fn check_endpoint(&mut self, blueprint: &Blueprint) {
        let Some(host) = self.roster.control_plane().cloned() else { return };
        let Some(link) = host.facts().and_then(|facts| facts.link()) else { return };
        let pools = &blueprint.kubernetes.load_balancers;
        if blueprint.built.fabric.is_none() && !pools.is_empty() && !pools.is_within(link) {
            let message =
                format!("the addresses for load balancers must lie on the nodes' link, {link}; choose free ones there");
            self.findings.push(Verdict::stalled("AddressOffLink", message));
        }
        let Some(address) = blueprint.kubernetes.endpoint.as_ref().and_then(|endpoint| endpoint.floating()) else {
            return;
        };
        // The operator may be able to reach the hosts, and yet not their link.
        let is_in_reach = host.spec.ssh.bastion.is_none()
            && host.spec.address.parse().is_ok_and(|own: std::net::Ipv4Addr| link.contains(&own));
        if !link.contains(&address) {
            let remedy = format!("choose a free address in {link}, or for your own balancer write {address}:PORT");
            self.findings.push(Verdict::stalled(
                "AddressOffLink",
                format!("the endpoint cannot float off the hosts' link; {remedy}"),
            ));
        } else if is_in_reach && !blueprint.is_outdated(&host) && !super::api::answers(address).await {
            let message =
                format!("the endpoint {address} does not answer yet; if that lasts, see `journalctl -u skerry-agent`");
            self.findings.push(Verdict::progressing("EndpointSilent", message));
            self.look_again_in(super::drain::INTERVAL);
        }
    }
}
