//! Leader election: a Lease for each controller, so that of all the operators that could run it, one does.
//!
//! Every write names the version that it replaces, so two operators cannot both win. No clocks are compared: a standby
//! times how long a Lease has stood still, and a leader gives up a third of the duration before that can run out.
//!
//! kube-lease-manager 0.13 gives none of these guarantees. It compares a Lease's `renewTime` with the standby's own
//! clock, clears an expired Lease with a patch that names no version, and goes on reporting a leader as such while its
//! renewals fail. It also creates a Lease by POST, which RBAC cannot limit to a name as the chart does.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::{Api, Client};
use skerry_api::Controller;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use crate::{Metric, Starting, describe};

/// How often a standby looks, and a failed renewal is tried again, unless the lease is very short.
const POLL: Duration = Duration::from_secs(2);
const LEADER: Metric<1> = Metric::gauge("skerry_leader", "Whether this operator holds the lease.", ["controller"]);

/// The terms on which an operator stands.
#[derive(Clone, Debug)]
pub struct Election {
    pub namespace: String,
    /// No two operators that run at once may share it. One that restarts under it resumes without a wait.
    pub identity: String,
    pub duration: Duration,
}

/// Another operator may be at work by now, so whoever gets this must end the process.
#[derive(Debug, thiserror::Error)]
#[error("lost the lease {lease}: {cause}")]
pub struct Lost {
    lease: String,
    cause: String,
}

impl Election {
    /// Stands by until it holds the controller's lease, and then runs `work` for as long as it does. A standby is
    /// ready, so `starting` reaches `work` only if there was no wait.
    pub async fn lead<F: Future>(
        &self,
        client: &Client,
        controller: Controller,
        starting: Starting,
        work: impl FnOnce(Starting) -> F,
    ) -> Result<F::Output, Lost> {
        let (candidate, mut starting) = (self.candidate(client, controller), Some(starting));
        LEADER.set([controller.name()], 0.0);
        let won = candidate.win(&mut starting).await;
        LEADER.set([controller.name()], 1.0);
        tracing::info!(%controller, identity = self.identity, "leading");
        tokio::select! {
            biased;
            cause = candidate.keep(won) => Err(Lost { lease: format!("{}/{}", self.namespace, candidate.name), cause }),
            output = work(starting.unwrap_or_default()) => Ok(output),
        }
    }

    /// Lets a standby take over at once, if this operator holds the lease. Its work must have stopped.
    pub async fn resign(&self, client: &Client, controller: Controller) -> kube::Result<()> {
        let candidate = self.candidate(client, controller);
        loop {
            let own = candidate.api.get_opt(&candidate.name).await?.filter(|lease| candidate.is_own(lease));
            let Some(mut lease) = own else { return Ok(()) };
            lease.spec.get_or_insert_default().holder_identity = None;
            match candidate.api.replace(&candidate.name, &PostParams::default(), &lease).await {
                // The last renewal was still on its way.
                Err(kube::Error::Api(status)) if status.is_conflict() => {}
                written => return written.map(drop),
            }
        }
    }

    fn candidate(&self, client: &Client, controller: Controller) -> Candidate<'_> {
        Candidate { election: self, api: Api::namespaced(client.clone(), &self.namespace), name: controller.lease() }
    }
}

/// This operator's bid for one controller's Lease.
struct Candidate<'a> {
    election: &'a Election,
    api: Api<Lease>,
    name: String,
}

/// Another operator's hold, as last seen.
struct Rival {
    version: Option<String>,
    ends: Instant,
}

impl Candidate<'_> {
    /// Gives the time from which the lease counts.
    async fn win(&self, starting: &mut Option<Starting>) -> Instant {
        let (mut rival, mut complaint) = (None, None);
        loop {
            match self.in_time(self.stand(&mut rival)).await {
                Ok(Some(won)) => return won,
                Ok(None) => (*starting, complaint) = (None, None),
                Err(error) if complaint.as_ref() == Some(&error) => {}
                Err(error) => {
                    let (namespace, lease) = (&self.election.namespace, &self.name);
                    tracing::warn!(
                        %error,
                        "cannot stand for the lease {namespace}/{lease}, which takes the rights get, create and update"
                    );
                    complaint = Some(error);
                }
            }
            sleep(self.poll()).await;
        }
    }

    async fn stand(&self, rival: &mut Option<Rival>) -> kube::Result<Option<Instant>> {
        let lease = self.api.get_opt(&self.name).await?;
        match &lease {
            // Its holder may still be at work, and makes it anew.
            None => {}
            Some(lease) if holder(lease).is_none() || self.is_own(lease) => *rival = None,
            Some(lease) if rival.as_ref().is_some_and(|seen| seen.version == lease.metadata.resource_version) => {}
            Some(lease) => {
                if rival.is_none() {
                    tracing::info!(lease = self.name, leader = holder(lease), "standing by");
                }
                let seconds = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
                let ends = Instant::now() + seconds.map_or(self.election.duration, Duration::from_secs);
                *rival = Some(Rival { version: lease.metadata.resource_version.clone(), ends });
            }
        }
        if rival.as_ref().is_some_and(|rival| Instant::now() < rival.ends) {
            return Ok(None);
        }
        self.take(lease).await.map(Some)
    }

    /// Renews the lease until it cannot, and says why.
    async fn keep(&self, mut renewed: Instant) -> String {
        let (pause, patience) = (self.election.duration / 6, self.election.duration * 2 / 3);
        loop {
            sleep_until(renewed + pause).await;
            match timeout_at(renewed + patience, self.renew()).await {
                Ok(Ok(time)) => renewed = time,
                Ok(Err(cause)) => return cause,
                Err(_) => {
                    let remedy = "if the API server or this machine is slow, raise --lease-duration";
                    return format!("it could not be renewed for {} seconds; {remedy}", patience.as_secs());
                }
            }
        }
    }

    /// Fails only if the lease has passed to another.
    async fn renew(&self) -> Result<Instant, String> {
        loop {
            let attempt = async {
                match self.api.get_opt(&self.name).await? {
                    Some(lease) if !self.is_own(&lease) => {
                        Ok(Err(format!("it is now held by {}", holder(&lease).unwrap_or("nobody"))))
                    }
                    lease => self.take(lease).await.map(Ok),
                }
            };
            match self.in_time(attempt).await {
                Ok(outcome) => return outcome,
                Err(error) => tracing::warn!(lease = self.name, %error, "cannot renew the lease"),
            }
            sleep(self.poll()).await;
        }
    }

    /// Replaces the very version that was seen. That also makes a Lease where there is none, and unlike a plain
    /// creation, RBAC can limit it to a name.
    async fn take(&self, seen: Option<Lease>) -> kube::Result<Instant> {
        let (sent, now, is_new) = (Instant::now(), MicroTime(Timestamp::now()), seen.is_none());
        let mut lease = seen.unwrap_or_default();
        let is_own = self.is_own(&lease);
        lease.metadata.name = Some(self.name.clone());
        let spec = lease.spec.get_or_insert_default();
        if !is_own {
            spec.holder_identity = Some(self.election.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.unwrap_or(0).saturating_add(i32::from(!is_new)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.election.duration.as_secs().try_into().unwrap_or(i32::MAX));
        self.api.replace(&self.name, &PostParams::default(), &lease).await.map(|_| sent)
    }

    /// A connection that has died silently must leave time to try another.
    async fn in_time<T>(&self, attempt: impl Future<Output = kube::Result<T>>) -> Result<T, String> {
        match timeout(self.election.duration / 4, attempt).await {
            Ok(Err(kube::Error::Api(status))) => Err(status.message.clone()),
            Ok(outcome) => outcome.map_err(|error| describe(&error)),
            Err(_) => Err("the API server does not answer".into()),
        }
    }

    fn is_own(&self, lease: &Lease) -> bool {
        holder(lease) == Some(self.election.identity.as_str())
    }

    fn poll(&self) -> Duration {
        POLL.min(self.election.duration / 12)
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
