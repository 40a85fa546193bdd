//! One reconcile of one Cluster. A part that fails is reported, and what does not depend on it goes on.

use std::sync::Arc;

use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, SYSTEM_NAMESPACE, annotation};
use skerry_api::skerry::{Cluster, ClusterStatus, Distribution, Membership, Phase, PoolSizes};
use skerry_provision::vanilla::Secrets;
use skerry_reconcile::{Error, Outcome, Result, State};

use super::status::Status;
use super::{addresses, apply, autoscale, observe, takeover};
use crate::context::Context;
use crate::failure::{install_error, internal};
use crate::model::{Built, Design, Record, Scope, group, lease, member, state};
use crate::remote::lost_volumes;
use crate::report::Report;
use crate::store::Stored;
use crate::{addons, applications, certificates, registries, releases, snapshots};

/// An edit that is refused is reported, and a cluster that runs is kept meanwhile as it was before.
pub async fn run(context: &Arc<Context>, cluster: &Cluster, id: &str) -> Result<Outcome<ClusterStatus>> {
    let record = Record::load(context, id)?;
    let built = record.as_ref().and_then(|record| record.kubernetes.clone());
    let asked = Design::parse(&cluster.spec, record.as_ref());
    if state::awaits_takeover(cluster) {
        let held = takeover::attempt(context, cluster, id, &asked?, built.as_ref()).await?;
        let outcome = held.map_or_else(Outcome::superseded, Outcome::from);
        return Ok(outcome.recheck_in(context.settings.check_interval));
    }

    let mut status = Status::default();
    let spec = match status.hosts.tolerate(asked.map_err(Error::from))? {
        None => built.as_ref().and_then(|built| built.spec.clone()),
        Some(_) => match status.hosts.tolerate(addresses::admit(context, cluster).await)? {
            Some(true) => return Ok(Outcome::superseded()),
            Some(false) => Some(cluster.spec.clone()),
            None => built.as_ref().map(|_| addresses::as_admitted(cluster)),
        },
    };
    let Some((design, spec)) = spec.and_then(|spec| Some((Design::parse(&spec, record.as_ref()).ok()?, spec))) else {
        // Its addresses are refused only once it has hosts, and it must not hold those without end.
        if !context.hosts_of(id).is_empty() && group::is_claimed(context, cluster) {
            start_lease(context, cluster).await?;
        }
        return Ok(Outcome::from(status.verdict()).recheck_in(context.settings.check_interval));
    };
    let members = member::all(context, id);
    let design =
        Arc::new(design.with_hosts(&spec, &members, built.as_ref()).with_sizes(&PoolSizes::of(cluster), &members));
    let cluster = Arc::new(Cluster { spec, ..cluster.clone() });
    let scope = Scope { context: context.clone(), cluster, id: id.into(), design, built: built.map(Arc::new) };
    let converged = converge(scope.clone(), record.is_some(), &mut status).await;
    status.hosts.tolerate(converged)?;
    Ok(status.outcome(&scope))
}

async fn converge(mut scope: Scope, has_record: bool, status: &mut Status) -> Result<()> {
    let (context, members) = (scope.context.clone(), scope.members());
    for member in &members {
        Membership::read(&*member.host)
            .map_err(|error| Error::stalled("BadRecord", format!("{}: {error}", member.name())))?;
    }
    let is_started = members.iter().any(|member| member.membership.is_touched());
    if is_started && !has_record {
        let (secret, remedy) = (Record::secret_name(&scope.id), "restore the Secret, or delete the cluster");
        let message =
            format!("its keys, {SYSTEM_NAMESPACE}/{secret}, are gone; the cluster runs on untouched; {remedy}");
        return Err(Error::stalled("RecordLost", message));
    }
    // A fault in the catalogue stops the applications, but not the care of a cluster that runs.
    let mut faults = FieldErrors::default();
    status.ignored.extend(context.catalogue().check(&scope.cluster.spec, &mut faults));
    let has_recipes = status.hosts.tolerate(faults.or(()).map_err(Error::from))?.is_some();
    if !has_recipes && !has_record {
        return Ok(());
    }
    let has_reserved = members.iter().any(|member| member.membership.phase == Phase::Reserved);
    let is_claimed = has_reserved && group::is_claimed(&context, &scope.cluster);
    if is_claimed {
        scope = start(scope, has_record).await?;
    }
    let is_allocated = is_claimed && group::is_up(&context, &scope.cluster);
    if is_started && scope.built.is_some() {
        let updated = update_record(&scope, &mut status.hosts).await;
        scope = status.hosts.tolerate(updated)?.unwrap_or(scope);
        status.hosts.tolerate(releases::fill_in_memberships(&scope).await)?;
    }
    applications::loans::tidy(&scope).await?;
    let is_vanilla = scope.built.as_ref().is_some_and(|built| built.distribution == Distribution::Vanilla);
    let restore = if is_vanilla { status.hosts.tolerate(snapshots::requested(&scope))?.flatten() } else { None };
    status.ignored.extend(unsupported_orders(&scope));

    status.note_hosts(&scope, &members);
    let mut inside = status.hosts.tolerate(observe::inside(&scope).await)?.flatten();
    if let Some(found) = &mut inside {
        // Nothing is drained by a view of the cluster whose cordons and volumes are not in order.
        let synced = status.hosts.tolerate(apply::sync(&scope, found).await)?;
        inside = synced.and(inside);
    }
    if autoscale::note_sizes(&scope, inside.as_ref().map(|inside| &inside.api)).await? {
        // The Cluster in hand is out of date, and the edit starts the next reconcile.
        return Err(Error::Conflict);
    }
    let (members, mut spec) = (scope.members(), observe::spec(&scope.design, restore));
    if let Some(built) = scope.built.as_ref().filter(|_| is_vanilla) {
        // What cannot be had, or run, is reported, and the cluster is kept as it is.
        let running = built.release()?;
        let wanted =
            if built.pins.is_empty() { None } else { status.hosts.tolerate(releases::wanted(&scope).await)? };
        let wanted = wanted.as_ref().unwrap_or(&running);
        (spec.version, spec.new_components) = (wanted.kubernetes.to_string(), wanted.changes_from(&running));
        spec.keeps_minors = wanted.has_minors_of(&running);
    }
    let mut observed = observe::hosts(&scope, &members, inside.as_ref(), is_allocated);
    if let Some(inside) = &inside {
        let needs = autoscale::exchange(&scope, &inside.api, &observed, &mut status.hosts).await;
        observed.needs = status.hosts.tolerate(needs)?.unwrap_or_default();
    }
    let plan = observe::plan(&scope, &spec, &members, &mut observed, inside.as_mut(), &mut status.hosts).await?;
    status.note_plan(&scope, &observed, &plan);

    // These come first, so that a host which hangs does not keep them from starting.
    let is_settled = observed.is_settled(context.now()) && (inside.is_some() || scope.built.is_none());
    // A new snapshot could take the place of the one that is to be restored.
    if is_vanilla && spec.restore.is_none() && scope.built()?.bootstrap.is_none() {
        let is_building = !is_settled && status.verdict().state <= State::Progressing;
        status.part("SnapshotsReady", snapshots::reconcile(&scope, is_building).await)?;
    }
    if is_started {
        let software = applications::reconcile(&scope, inside.is_some(), is_settled && has_recipes).await;
        status.part("ApplicationsReady", software)?;
    }
    let Some(inside) = &inside else { return apply::run(&scope, &members, None, &plan.steps, &mut status.hosts).await };
    let (applied, published, addons, volumes) = tokio::join!(
        apply::run(&scope, &members, Some(inside), &plan.steps, &mut status.hosts),
        certificates::publish(&scope, &inside.api),
        addons::reconcile(&scope, &inside.api, &observed),
        lost_volumes::recover(&scope, &inside.api, &inside.volumes, &inside.nodes),
    );
    status.part("CertificatesReady", published)?;
    status.part("AddonsReady", addons)?;
    status.part("VolumesReady", volumes)?;
    if is_settled {
        status.hosts.merge(addresses::check(&scope, &members, &observed).await);
    }
    applied
}

async fn start_lease(context: &Context, cluster: &Cluster) -> Result<()> {
    let is_leased =
        [annotation::GROUP, annotation::LEASE_DURATION].iter().any(|key| keys::annotation_of(cluster, key).is_some());
    if is_leased && lease::start(cluster).is_none() {
        let start = group::members(context, cluster).iter().filter_map(|member| lease::start(member)).min();
        let start = format!("{:.0}", start.unwrap_or_else(|| context.now()));
        context.clusters.annotate(cluster, annotation::LEASE_START, Some(&start)).await?;
    }
    Ok(())
}

/// Makes the lease and the keys durable, before any machine is touched.
async fn start(mut scope: Scope, has_record: bool) -> Result<Scope> {
    let Scope { context, cluster, id, design, .. } = &scope;
    start_lease(context, cluster).await?;
    if has_record {
        return Ok(scope);
    }
    let mut record = Record { kubernetes: None };
    if let Some(kubernetes) = &design.kubernetes {
        let secrets = Secrets::generate(context.now(), context.settings.certificate_lifetime).map_err(internal)?;
        let release = releases::wanted(&scope).await?;
        let built = Built::new(release.kubernetes.to_string(), kubernetes.ranges, kubernetes.fabric.clone(), secrets);
        let (distribution, spec) = (kubernetes.distribution, Some(cluster.spec.clone()));
        record.kubernetes = Some(Built { distribution, pins: release.pins(), spec, ..built });
        record = snapshots::inherit(&scope)?.unwrap_or(record);
    }
    record.store(context, id).await?;
    scope.built = record.kubernetes.map(Arc::new);
    Ok(scope)
}

/// Brings the record up to date with all that nodes' revisions follow from.
async fn update_record(scope: &Scope, report: &mut Report) -> Result<Scope> {
    let (mut built, spec) = (scope.built()?.clone(), &scope.cluster.spec);
    if built.spec.as_ref() != Some(spec) {
        (built.spec, built.removed_pools) = (Some(spec.clone()), scope.design.pools[spec.all_pools().len()..].to_vec());
    }
    built.secrets = certificates::due(scope, &built.secrets)?;
    built.logins = registries::logins(scope, &built.logins, report).await?;
    report.tolerate(releases::fill_in_pins(scope, &mut built))?;
    let kit = scope.context.environment.depot.kit(built.release()?).await;
    built.build = report.tolerate(kit.map_err(install_error))?.map_or(built.build, |kit| kit.build().into());
    if let Some((host, phase)) = built.take_v1_update() {
        for member in scope.members().iter().filter(|it| it.name() == host && it.membership.phase == Phase::Active) {
            member.advance(&scope.context, |membership| membership.enter(phase, scope.context.now())).await?;
        }
    }
    scope.store(built).await
}

fn unsupported_orders(scope: &Scope) -> Vec<IgnoredField> {
    let reason = "Skerry snapshots and reboots only vanilla Kubernetes";
    let is_given = |key: &&str| keys::annotation_of(&*scope.cluster, key).is_some();
    let orders = [annotation::SNAPSHOT, annotation::RESTORE, annotation::REBOOT].into_iter().filter(is_given);
    let orders =
        orders.filter(|_| scope.design.kubernetes.as_ref().is_none_or(|it| it.distribution != Distribution::Vanilla));
    orders.map(|key| IgnoredField::new(format!("metadata.annotations[{key}]"), reason)).collect()
}
