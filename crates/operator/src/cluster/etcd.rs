//! Brings etcd's members to the control-plane hosts, by the steps that [`quorum`] allows.

use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use kube::ResourceExt;
use skerry_api::skerry::Host;
use skerry_fleet::quorum::{self, Etcd, Member, Seat, Step};
use skerry_provision::claim::Claimed;
use skerry_provision::vanilla::{EtcdHost, Installation};
use skerry_reconcile::{Error, Result, Verdict};

use super::arrivals::Arrival;
use super::blueprint::{Blueprint, node_address};
use super::marks::{PENDING, mark_applied};
use super::roster::is_control_plane;
use super::{Pass, claim, vanilla_error};
use crate::access::step_error;

pub const LOST_QUORUM: &str =
    "if most control-plane hosts are gone for good, annotate the Cluster skerry.dev/restore=latest";
/// Enough to replace five members.
const MAX_STEPS: usize = 25;

/// The control-plane hosts, with a login on each that answers.
pub struct Council {
    hosts: Vec<(Arc<Host>, Option<Claimed>)>,
    epoch: u32,
}

/// What they say at one moment.
struct Roll {
    seats: Vec<Seat>,
    /// Empty if no member is healthy.
    members: Vec<Member>,
}

impl Council {
    pub async fn gather(pass: &Pass<'_>, epoch: u32) -> Self {
        let hosts = pass.roster.members.iter().chain(&pass.roster.leaving).filter(|host| is_control_plane(host));
        let visits = hosts.map(|host| async move {
            let machine = if host.is_reachable() { claim(pass.context, host, pass.id).await.ok() } else { None };
            (host.clone(), machine)
        });
        Self { hosts: join_all(Vec::from_iter(visits)).await, epoch }
    }

    fn etcd(&self, seat: usize) -> Option<EtcdHost<'_>> {
        Some(EtcdHost { host: self.hosts[seat].1.as_ref()?, epoch: self.epoch })
    }

    pub fn reachable(&self) -> Vec<EtcdHost<'_>> {
        (0..self.hosts.len()).filter_map(|seat| self.etcd(seat)).collect()
    }

    async fn call_roll(&self, arrivals: &[Arrival<'_>]) -> Result<Roll> {
        let ask = |seat| async move { self.etcd(seat)?.observe().await.ok() };
        let answers = join_all((0..self.hosts.len()).map(ask)).await;
        let mut roll = Roll { seats: vec![], members: vec![] };
        for ((host, _), answer) in self.hosts.iter().zip(answers) {
            let (etcd, members) = answer.unwrap_or((Etcd::Unknown, vec![]));
            if roll.members.is_empty() {
                roll.members = members;
            }
            let (is_leaving, is_prepared) = (host.release().is_some(), installation(arrivals, host).is_some());
            roll.seats.push(Seat {
                name: host.name_any(),
                address: node_address(host)?,
                is_leaving,
                is_prepared,
                etcd,
            });
        }
        Ok(roll)
    }

    /// A member that serves, and the names of the hosts where none does.
    pub async fn health(&self) -> Result<(Option<EtcdHost<'_>>, Vec<String>)> {
        let seats = self.call_roll(&[]).await?.seats;
        let healthy = seats.iter().position(|seat| seat.etcd == Etcd::Healthy).and_then(|seat| self.etcd(seat));
        Ok((healthy, seats.into_iter().filter(|seat| seat.etcd != Etcd::Healthy).map(|seat| seat.name).collect()))
    }
}

impl Roll {
    fn is_member(&self, seat: &Seat, test: impl Fn(&Member) -> bool) -> bool {
        self.members.iter().any(|member| member.address == seat.address && test(member))
    }
}

fn installation<'a, 'b>(arrivals: &'a [Arrival<'b>], host: &Host) -> Option<&'a Installation<'b>> {
    arrivals
        .iter()
        .find(|(other, _)| other.metadata.name == host.metadata.name)
        .map(|(_, installation)| &**installation)
}

impl Pass<'_> {
    /// Starts the API server of each control-plane arrival that is a member afterwards, and drops the others.
    pub(super) async fn converge_etcd(&mut self, blueprint: &Blueprint, arrivals: &mut Vec<Arrival<'_>>) -> Result<()> {
        let founder = blueprint.built.founding.as_ref().and_then(|founding| founding.host.as_ref());
        let newcomers = arrivals.iter().map(|(host, _)| host).filter(|host| host.metadata.name.as_ref() != founder);
        if !newcomers.chain(&self.roster.leaving).any(|host| is_control_plane(host)) {
            return Ok(());
        }
        let council = Council::gather(self, blueprint.built.epoch).await;
        let mut roll = council.call_roll(arrivals).await?;
        if roll.members.is_empty() {
            // Members whose certificates have expired find each other only if they restart together. One that has moved
            // cannot listen at its old address.
            let have_data = council.hosts.iter().zip(&roll.seats).filter(|(_, seat)| seat.etcd == Etcd::Down);
            let restarts = have_data.filter_map(|((host, _), _)| installation(arrivals, host));
            try_join_all(Vec::from_iter(restarts.map(Installation::start_control_plane)))
                .await
                .map_err(vanilla_error)?;
            roll = council.call_roll(arrivals).await?;
        }
        if roll.members.is_empty() {
            return Err(Error::failing(
                "NoQuorum",
                format!("no member of etcd serves; start the hosts that are down, or {LOST_QUORUM}"),
            ));
        }
        for _ in 0..MAX_STEPS {
            match quorum::next_step(&roll.members, &roll.seats) {
                Step::Done => break,
                Step::Wait(why) => {
                    self.findings.push(Verdict::progressing("WaitingForEtcd", why));
                    break;
                }
                step => self.take_step(step, &council, &roll, arrivals).await?,
            }
            roll = Some(council.call_roll(arrivals).await?)
                .filter(|roll| !roll.members.is_empty())
                .ok_or(Error::Conflict)?;
        }

        for ((host, _), seat) in council.hosts.iter().zip(&roll.seats) {
            match installation(arrivals, host) {
                Some(installation) if roll.is_member(seat, |member| !member.is_learner) => {
                    installation.start_control_plane().await.map_err(vanilla_error)?;
                }
                Some(_) => arrivals.retain(|(other, _)| other.metadata.name != host.metadata.name),
                None if !roll.is_member(seat, |_| true) => self.roster.mark_out_of_etcd(host),
                None => {}
            }
        }
        Ok(())
    }

    async fn take_step(&self, step: Step, council: &Council, roll: &Roll, arrivals: &[Arrival<'_>]) -> Result<()> {
        tracing::info!(cluster = self.cluster.name_any(), ?step, "changing etcd's members");
        let leaver = if let Step::Remove { seat, .. } = step { seat } else { None };
        let chair = (0..roll.seats.len()).find(|seat| roll.seats[*seat].etcd == Etcd::Healthy && Some(*seat) != leaver);
        let chair = chair.and_then(|seat| council.etcd(seat)).ok_or(Error::Conflict)?;
        let arrival = |seat: usize| installation(arrivals, &council.hosts[seat].0).ok_or(Error::Conflict);
        match step {
            Step::Remove { id, seat } => {
                // Should its drain be called off, it joins again as a newcomer.
                if let Some(seat) = seat {
                    mark_applied(self.context, &council.hosts[seat].0, PENDING).await?;
                }
                chair.remove(id).await.map_err(step_error)?;
                // Its API server would go on taking connections that it cannot serve.
                match seat.filter(|seat| roll.seats[*seat].is_leaving).and_then(|seat| council.etcd(seat)) {
                    Some(leaver) => leaver.stop().await.map_err(step_error),
                    None => Ok(()),
                }
            }
            Step::Readdress { id, seat } => chair.readdress(id, roll.seats[seat].address).await.map_err(step_error),
            Step::AddLearner(seat) => {
                arrival(seat)?.etcd().clear().await.map_err(step_error)?;
                chair.add_learner(&roll.seats[seat].name, roll.seats[seat].address).await.map_err(step_error)
            }
            Step::Start(seat) => arrival(seat)?.start_learner(&roll.members).await.map_err(vanilla_error),
            Step::Promote { id, .. } => chair.promote(id).await.map_err(step_error),
            Step::Wait(_) | Step::Done => Ok(()),
        }
    }
}
