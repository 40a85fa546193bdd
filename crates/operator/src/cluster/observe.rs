//! Gathers the planner's input. Nothing here writes.

use std::collections::BTreeMap;

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Node, Pod};
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, label};
use skerry_api::skerry::{Cluster, Distribution, Host, Phase, Pool, WAKE_FAILED};
use skerry_fleet::plan::{
    self, Etcd, EtcdHealth, EtcdMember, HostState, NodeState, Observed, Plan, PoolSize, Question, Replacement, Rollout,
    Spec,
};
use skerry_fleet::switches::Switches;
use skerry_provision::vanilla::EtcdHost;
use skerry_reconcile::Result;

use crate::failure::UNREACHABLE;
use crate::model::{Blueprint, Built, Design, Member, Scope};
use crate::remote::api::{ClusterApi, journal};
use crate::remote::nodes::{self, Nodes};
use crate::remote::volumes::{self, LocalVolume};
use crate::remote::{drain, probe};
use crate::report::Report;

/// What a cluster's own API says.
pub struct Inside {
    pub api: ClusterApi,
    pub nodes: Nodes,
    pub volumes: Vec<LocalVolume>,
    /// The pods to evict, by node, as far as a plan has asked.
    pub pods: BTreeMap<String, Vec<Pod>>,
}

impl Inside {
    pub async fn read(api: ClusterApi, members: &[Member]) -> Result<Self> {
        let (nodes, volumes) = tokio::try_join!(nodes::list(&api), volumes::list(&api, members))?;
        Ok(Self { api, nodes, volumes, pods: BTreeMap::new() })
    }
}

/// `None` while no API server can be running.
pub async fn inside(scope: &Scope) -> Result<Option<Inside>> {
    let members = scope.members();
    let Some(api) = ClusterApi::of(&scope.context, &members, scope.built.as_deref()).await? else { return Ok(None) };
    Inside::read(api, &members).await.map(Some)
}

pub fn spec(design: &Design, restore: Option<String>) -> Spec {
    let size = |pool: &Pool| PoolSize {
        name: pool.name.clone(),
        count: pool.count() as usize,
        autoscale: pool.autoscale.as_ref().map(|bounds| bounds.min as usize..=bounds.max as usize),
        // The design is valid, so this parses.
        grace: pool.scale_down.as_ref().and_then(|grace| grace.parse("", &mut FieldErrors::default())),
    };
    let (pools, version) = (design.pools.iter().map(size).collect(), design.version().to_string());
    Spec {
        pools,
        version,
        new_components: vec![],
        keeps_minors: false,
        windows: design.windows.clone(),
        repair: design.repair,
        restore,
    }
}

pub fn hosts(scope: &Scope, members: &[Member], inside: Option<&Inside>, is_allocated: bool) -> Observed {
    let Scope { context, cluster, design, built, .. } = scope;
    let mut observed = describe(cluster, design, built.as_deref(), members, inside.map(|inside| &inside.nodes));
    let site =
        |host: &Host| keys::label_of(host, label::SITE).or(keys::label_of(host, label::DOMAIN)).map(str::to_owned);
    for (state, member) in observed.hosts.iter_mut().zip(members).filter(|(state, _)| state.silent_since.is_some()) {
        let is_witness = |other: &Host| other.is_reachable() && site(other) == site(&member.host);
        state.is_site_silent = design.repair.is_some() && context.hosts.filter(is_witness).is_empty();
    }
    if design.pools.iter().any(|pool| pool.autoscale.is_some()) {
        let fleet = context.hosts.all();
        let switches = Switches::of(&fleet);
        observed.hosts.iter_mut().zip(members).for_each(|(state, it)| state.stays_on = switches.keeps_on(&it.host));
    }
    Observed { is_allocated, ..observed }
}

/// What follows from the objects alone. A dry run asks the same.
pub fn describe(
    cluster: &Cluster,
    design: &Design,
    built: Option<&Built>,
    members: &[Member],
    nodes: Option<&Nodes>,
) -> Observed {
    let blueprint = Blueprint::new(design, built, members);
    let state = |member: &Member| {
        let (host, membership) = (&member.host, member.membership.clone());
        let mut wanted =
            blueprint.as_ref().zip(built).and_then(|(it, built)| it.installed(member, &built.version).ok());
        // After an edit, what is known of its addresses may be out of date.
        if host.standing().phase == condition::Phase::Pending {
            wanted
                .iter_mut()
                .zip(&membership.installed)
                .for_each(|(wanted, has)| wanted.addresses.clone_from(&has.addresses));
        }
        let ready = condition::find(host.conditions(), READY);
        let silence = ready.filter(|ready| [UNREACHABLE, WAKE_FAILED].contains(&&*ready.reason));
        let replacement = if host.is_under_repair() { Replacement::Dead } else { Replacement::Ordered };
        HostState {
            name: member.name().into(),
            pool: member.pool().map(Into::into),
            role: design.role(member),
            membership,
            address: member.address().ok(),
            is_reachable: host.is_awake(),
            silent_since: silence.map(|ready| ready.last_transition_time.0),
            is_site_silent: false,
            can_be_switched: host.can_be_switched(),
            stays_on: None,
            sleep: host.sleep(),
            wake_failure: ready.filter(|ready| !ready.holds()).map(|ready| ready.message.clone()),
            boot_time: host.sleep_record().boot_time(),
            replacement: (host.is_being_replaced() && !member.is_borrowed).then_some(replacement),
            may_erase_volumes: host.may_erase_volumes(cluster),
            wanted,
            os: blueprint.as_ref().map(|it| it.os(cluster, member)).unwrap_or_default(),
            node: nodes.and_then(|nodes| nodes.get(member.name())).map(|node| node_state(node, design.distribution())),
        }
    };
    let rollout = built.map(|built| Rollout {
        version: built.version.clone(),
        upgrade_from: built.upgrade_from.clone(),
        bootstrap: built.bootstrap.clone(),
        certificate_lifetime: built.secrets.lifetime(),
        restarts: built.distribution == Distribution::Vanilla,
    });
    Observed {
        hosts: members.iter().map(state).collect(),
        is_allocated: true,
        rollout,
        api_answers: nodes.is_some(),
        ..Observed::default()
    }
}

fn node_state(node: &Node, distribution: Distribution) -> NodeState {
    let mut trouble = nodes::trouble(node);
    trouble.iter_mut().for_each(|it| it.message += &format!("; see {} there", journal(distribution, "kubelet")));
    let is_unregistered = distribution == Distribution::Vanilla && nodes::is_unregistered(node);
    NodeState { trouble, is_unregistered, verified: probe::passed(node).map(Into::into), pods: None }
}

/// Plans, and answers what the plan asks, until it asks nothing more that can be answered.
pub async fn plan(
    scope: &Scope,
    spec: &Spec,
    members: &[Member],
    observed: &mut Observed,
    mut inside: Option<&mut Inside>,
    report: &mut Report,
) -> Result<Plan> {
    let mut asked = Vec::new();
    loop {
        let plan = plan::plan(spec, observed, scope.context.now());
        let Some(question) = plan.questions.iter().find(|question| !asked.contains(*question)) else { return Ok(plan) };
        match (question, &mut inside) {
            (Question::Etcd, _) => observed.etcd = report.tolerate(etcd(scope, members).await)?,
            (Question::Pods(name), Some(inside)) => drop(report.tolerate(pods(inside, spec, observed, name).await)?),
            (Question::Pods(_), None) => {}
        }
        asked.push(question.clone());
    }
}

/// Adds the pods of one node to what is observed.
async fn pods(inside: &mut Inside, spec: &Spec, observed: &mut Observed, name: &str) -> Result<()> {
    let host = observed.hosts.iter_mut().find(|host| host.name == name);
    let Some((host, node)) = host.zip(inside.nodes.get(name)) else { return Ok(()) };
    let grace = spec
        .pool_of(host)
        .and_then(|pool| pool.grace.as_ref())
        .filter(|_| host.membership.is_leaving || host.phase() == Phase::Emptying);
    let is_alive = host.is_reachable || nodes::trouble(node).is_none();
    let (pods, summary) =
        drain::observe(&inside.api, node, grace.filter(|_| is_alive).map(|grace| &grace.pods)).await?;
    inside.pods.insert(name.into(), pods);
    host.node.iter_mut().for_each(|node| node.pods = Some(summary.clone()));
    Ok(())
}

async fn etcd(scope: &Scope, members: &[Member]) -> Result<Etcd> {
    let (built, mut etcd) = (scope.built()?, Etcd::default());
    let hosts = Vec::from_iter(members.iter().filter(|it| it.is_control_plane() && it.membership.is_touched()));
    for (host, answer) in
        hosts.iter().zip(join_all(Vec::from_iter(hosts.iter().map(|host| ask(scope, built, host)))).await)
    {
        let (health, mut listed) = answer.unwrap_or_default();
        etcd.health.insert(host.address()?, health);
        if etcd.members.is_empty() || built.distribution != Distribution::Vanilla {
            etcd.members.append(&mut listed);
        }
    }
    if !etcd.health.values().any(|health| *health == EtcdHealth::Healthy) {
        etcd.members.clear();
    }
    Ok(etcd)
}

/// A host's own health, and the members that it knows of. `None` if it does not answer.
async fn ask(scope: &Scope, built: &Built, member: &Member) -> Option<(EtcdHealth, Vec<EtcdMember>)> {
    if built.distribution == Distribution::Vanilla {
        let host = &Some(member).filter(|member| member.host.is_reachable())?.login(&scope.context).await.ok()?;
        return EtcdHost { host, epoch: built.epoch }.observe().await.ok();
    }
    // The other distributions keep their datastore to themselves, so each host's API server stands for its member.
    let (name, address) = (member.name().into(), member.address().ok()?);
    let own = |is_learner| vec![EtcdMember { id: address.to_bits().into(), name, address, is_learner }];
    Some(match ClusterApi::any_ready(&scope.context, &[&*member.host], built).await {
        Ok(_) => (EtcdHealth::Healthy, own(false)),
        Err(_) if member.membership.phase == Phase::Installing => (EtcdHealth::NoData, vec![]),
        // One that never finished joining is dismissed like any other, and has no vote.
        Err(_) => (EtcdHealth::Down, own(member.membership.installed.is_none())),
    })
}
