//! A cluster's certificates and kubeconfigs. New certificates are issued halfway through the life of the last. That
//! changes each node's revision, and the planner sees to the restarts.

pub mod kubeconfig;

use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::Api;
use serde_json::json;
use skerry_provision::vanilla::Secrets;
use skerry_reconcile::Result;

use self::kubeconfig::Way;
use crate::failure::internal;
use crate::gateway;
use crate::model::{Member, Scope};
use crate::remote::api::{ClusterApi, Server};
use crate::report::Report;

const BINDING: &str = "skerry:named-admins";
const RBAC: &str = "rbac.authorization.k8s.io";

/// The secrets that the record should hold by now. Administrators' certificates are among them, so that the published
/// kubeconfigs stay the same from one reconcile to the next.
pub fn due(Scope { context, cluster, .. }: &Scope, secrets: &Secrets) -> Result<Secrets> {
    let mut secrets = secrets.clone();
    if secrets.renewal_time() <= context.now() {
        secrets = secrets.renewed(context.now(), context.settings.certificate_lifetime).map_err(internal)?;
    }
    Ok(secrets.with_users(&cluster.spec.options.admins).map_err(internal)?.unwrap_or(secrets))
}

pub async fn publish(scope: &Scope, api: &ClusterApi) -> Result<Report> {
    let (Scope { context, cluster, id, design, .. }, secrets) = (scope, &scope.built()?.secrets);
    let mut report = Report { recheck: context.time_until(secrets.renewal_time()), ..Report::default() };
    report.tolerate(bind_admins(api, &cluster.spec.options.admins).await)?;
    let members = scope.members();
    if let Some(server) = Server::of(design, &members) {
        // Behind a bastion, an endpoint of its own is how its users mean to reach it.
        let is_direct = |it: &&Member| matches!(server, Server::Endpoint(_)) && it.host.credential().is_none();
        let best = Member::best_control_plane(&members).filter(|it| !is_direct(it));
        let gateway = best.and_then(|it| gateway::in_front_of(context, &it.host));
        let way = gateway.map_or_else(|| Way::Direct(server.url()), Way::Through);
        report.tolerate(kubeconfig::publish(context, cluster, id, secrets, way).await)?;
    }
    Ok(report)
}

/// A certificate cannot be revoked, so it carries no rights. Leaving this binding takes them away.
async fn bind_admins(api: &ClusterApi, admins: &[String]) -> Result<()> {
    let binding = Api::<ClusterRoleBinding>::all(api.client()).get_opt(BINDING).await;
    let bound = binding.map_err(|error| api.error(error))?.and_then(|binding| binding.subjects);
    if bound.iter().flatten().map(|subject| &subject.name).eq(admins) {
        return Ok(());
    }
    api.apply(&json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": BINDING},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": Vec::from_iter(admins.iter().map(|name| json!({"apiGroup": RBAC, "kind": "User", "name": name}))),
    }))
    .await
}
