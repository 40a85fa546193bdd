//! A host as one cluster sees it, and the one way in which its membership is written.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;
use skerry_api::keys::annotation;
use skerry_api::skerry::{Host, Membership, Phase, PowerAction, PowerOrder, Sleep};
use skerry_provision::claim::Claimed;
use skerry_reconcile::{Error, Result};

use super::state::is_tearing_down;
use crate::context::Context;
use crate::failure::step_error;
use crate::report::Report;

/// How many of one cluster's hosts are worked on at once.
pub const PARALLEL_HOSTS: usize = 16;
/// How long a write that has met another waits for the cache to show that one.
const CATCH_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Member {
    pub host: Arc<Host>,
    pub membership: Membership,
    /// Whether it is a plain machine of another Cluster, which lends it to this one as a worker.
    pub is_borrowed: bool,
}

/// The hosts that the Cluster `id` has claimed or borrowed, and has not released.
pub fn all(context: &Context, id: &str) -> Vec<Member> {
    let mut members = Member::among(context.hosts_of(id).into_iter().chain(context.hosts_by_loan.find(id)), id);
    // A loan ends with its borrower.
    let is_gone = |borrower: &str| context.clusters_by_id.find(borrower).iter().all(|cluster| is_tearing_down(cluster));
    for Member { membership, .. } in &mut members {
        if membership.loan.as_ref().is_some_and(|loan| is_gone(&loan.cluster)) {
            membership.end_loan();
        }
    }
    members
}

/// Applies only to the very version of the Host that the caller has decided on.
pub async fn store(context: &Context, host: &Host, change: impl FnOnce(&mut Membership)) -> Result<()> {
    let mut membership = Membership::read(host).map_err(|error| Error::stalled("BadRecord", error))?;
    change(&mut membership);
    context.hosts.patch(host, json!({"metadata": {"annotations": membership.annotations()}})).await.map(drop)
}

/// Works on several hosts at once. Gives the results of those where the work succeeded, and reports the others.
pub async fn on_each<O, F: Future<Output = Result<O>>>(
    members: Vec<Member>,
    report: &mut Report,
    work: impl Fn(Member) -> F,
) -> Result<Vec<(Member, O)>> {
    let tasks = Vec::from_iter(members.iter().cloned().map(work));
    let results: Vec<_> = stream::iter(tasks).buffered(PARALLEL_HOSTS).collect().await;
    let mut done = Vec::new();
    for (member, result) in members.into_iter().zip(results) {
        match result {
            Ok(output) => done.push((member, output)),
            Err(error) => report.findings.push(error.into_verdict()?.about(member.name())),
        }
    }
    Ok(done)
}

impl Member {
    /// Those of `hosts` that are members of the Cluster `id`.
    pub fn among(hosts: impl IntoIterator<Item = Arc<Host>>, id: &str) -> Vec<Self> {
        let member = |host: Arc<Host>| {
            let own = Some(host.membership()).filter(|own| own.phase < Phase::Releasing)?;
            if host.is_claimed_by(id) {
                return Some(Self { host, membership: own, is_borrowed: false });
            }
            let mut membership = own.loan.filter(|loan| loan.cluster == id)?.membership;
            membership.is_leaving |= own.is_leaving;
            Some(Self { host, membership, is_borrowed: true })
        };
        hosts.into_iter().filter_map(member).collect()
    }

    /// The control-plane host that is likeliest to serve.
    pub fn best_control_plane(members: &[Self]) -> Option<&Self> {
        let candidates = members.iter().filter(|member| member.is_control_plane() && member.is_present());
        candidates
            .min_by_key(|member| (!member.host.is_reachable(), !member.is_serving(), member.membership.is_leaving))
    }

    pub fn name(&self) -> &str {
        self.host.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn pool(&self) -> Option<&str> {
        (!self.is_borrowed).then(|| self.host.pool())
    }

    pub fn is_control_plane(&self) -> bool {
        !self.is_borrowed && self.host.is_control_plane()
    }

    /// Whether it has been touched, and its drain has not begun.
    pub fn is_present(&self) -> bool {
        (Phase::Installing..Phase::Draining).contains(&self.membership.phase)
    }

    pub fn is_serving(&self) -> bool {
        self.membership.phase.is_serving()
    }

    /// Whether software can be installed there now.
    pub fn is_available(&self) -> bool {
        self.is_serving() && self.host.is_awake()
    }

    pub fn address(&self) -> Result<Ipv4Addr> {
        let unknown = || Error::failing("HostUnreachable", format!("{} has not been surveyed yet", self.name()));
        self.host.facts().map(|facts| facts.node_address).ok_or_else(unknown)
    }

    /// Under the claim of its own Cluster, which this would put back on a machine that has been wiped meanwhile.
    pub async fn login(&self, context: &Context) -> Result<Claimed> {
        let (machine, id) = (context.login(&self.host).await?, self.host.claim().map_or("", |claim| &claim.id));
        self.latest(context)?;
        Claimed::take(machine, id).await.map_err(step_error)
    }

    /// Changes the membership as it is by now, unless the host has passed to other hands.
    pub async fn update(&self, context: &Context, change: impl Fn(&mut Membership)) -> Result<()> {
        self.write(context, |_| true, change).await
    }

    /// The same for a decision, which holds only while the host stands where it stood.
    pub async fn advance(&self, context: &Context, change: impl Fn(&mut Membership)) -> Result<()> {
        let standing = |member: &Self| (member.membership.phase, member.membership.is_leaving);
        self.write(context, |latest| standing(latest) == standing(self), change).await
    }

    /// Notes that a piece of software is in place, or with `None` that it is gone.
    pub async fn mark_software(&self, context: &Context, name: &str, fingerprint: Option<&str>) -> Result<()> {
        self.update(context, |membership| {
            membership.software.remove(name);
            membership.software.extend(fingerprint.map(|fingerprint| (name.into(), fingerprint.into())));
        })
        .await
    }

    /// The order and the note of it are one write, so that no host is cycled twice for one death.
    pub async fn order_power_cycle(&self, context: &Context) -> Result<()> {
        let mut annotations = Membership { power_cycled: Some(context.now()), ..self.host.membership() }.annotations();
        annotations
            .insert(annotation::POWER, Some(PowerOrder { action: PowerAction::Cycle, is_forced: true }.to_string()));
        context.hosts.patch(&self.host, json!({"metadata": {"annotations": annotations}})).await.map(drop)
    }

    /// The phase and the spell are one write, since its Host wakes a machine whose phase is any other.
    pub async fn put_to_sleep(&self, context: &Context, reason: &str, until: Option<Timestamp>) -> Result<()> {
        let mut membership = self.host.membership();
        if membership.phase != Phase::Asleep {
            membership.enter(Phase::Asleep, context.now());
        }
        let (mut annotations, sleep) = (membership.annotations(), self.host.sleep().unwrap_or_default());
        annotations.insert(annotation::SLEEP, Sleep { reason: reason.into(), until, ..sleep }.to_annotation());
        context.hosts.patch(&self.host, json!({"metadata": {"annotations": annotations}})).await.map(drop)
    }

    /// The cluster is done with it. A borrowed host goes back to its own.
    pub async fn release(&self, context: &Context) -> Result<()> {
        if self.is_borrowed {
            store(context, &self.latest(context)?.host, Membership::end_loan).await
        } else {
            self.advance(context, |membership| membership.enter(Phase::Releasing, context.now())).await
        }
    }

    fn latest(&self, context: &Context) -> Result<Self> {
        let host = context.hosts.latest(&self.host).filter(|host| host.claim() == self.host.claim());
        let borrower = self.host.membership().loan.filter(|_| self.is_borrowed).map(|loan| loan.cluster);
        let id = borrower.as_ref().or(self.host.claim().map(|claim| &claim.id));
        id.and_then(|id| Self::among(host, id).pop()).ok_or(Error::Conflict)
    }

    /// Applications and the planner write different parts of one annotation, so a conflict is tried once more.
    async fn write(
        &self,
        context: &Context,
        holds: impl Fn(&Self) -> bool,
        change: impl Fn(&mut Membership),
    ) -> Result<()> {
        let attempt = |latest: Self| async {
            let host = Some(latest).filter(&holds).ok_or(Error::Conflict)?.host;
            let change = |own: &mut Membership| match &mut own.loan {
                Some(loan) if self.is_borrowed => change(&mut loan.membership),
                _ => change(own),
            };
            store(context, &host, change).await
        };
        let first = self.latest(context)?;
        let version = first.host.resource_version();
        match attempt(first).await {
            Err(Error::Conflict) => {
                let changed = context.hosts.until(&self.host, |now| now.and_then(Host::resource_version) != version);
                let _ = tokio::time::timeout(CATCH_UP, changed).await;
                attempt(self.latest(context)?).await
            }
            written => written,
        }
    }
}
