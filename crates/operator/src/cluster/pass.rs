//! One pass over one Cluster. Trouble with one host becomes a finding, and work on the others goes on.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, SYSTEM_NAMESPACE, annotation};
use skerry_api::skerry::{ApplicationStatus, Cluster, ClusterStatus, Host};
use skerry_api::wording::count;
use skerry_fleet::allocation::Placement;
use skerry_provision::catalogue::Catalogue;
use skerry_provision::packaged::Installer;
use skerry_provision::vanilla::Secrets;
use skerry_reconcile::{Error, Outcome, Result, Verdict};

use super::api::Server;
use super::marks::{Applied, PENDING, PLAIN, hand_back, mark_applied};
use super::{Built, Design, Record, Roster, claim, group, guests, internal, lease};
use crate::context::Context;
use crate::store::Stored;

pub struct Pass<'a> {
    pub context: &'a Context,
    pub cluster: &'a Cluster,
    pub id: &'a str,
    pub design: &'a Design,
    pub catalogue: Catalogue,
    pub roster: Roster,
    /// Whatever keeps the cluster from being Ready.
    pub findings: Vec<Verdict>,
    /// Those that this pass has reached.
    pub applications: Vec<ApplicationStatus>,
    /// What waits for a maintenance window.
    pub deferred: Option<String>,
    pub ignored: Vec<IgnoredField>,
    look_again: Duration,
}

impl<'a> Pass<'a> {
    pub fn new(context: &'a Context, cluster: &'a Cluster, id: &'a str, design: &'a Design) -> Self {
        Self {
            context,
            cluster,
            id,
            design,
            catalogue: context.catalogue(),
            roster: Roster::new(context.hosts_of(id), design),
            findings: vec![],
            applications: vec![],
            deferred: None,
            ignored: design.ignored.clone(),
            look_again: Duration::MAX,
        }
    }

    pub async fn run(mut self, record: Option<Record>) -> Result<Outcome<ClusterStatus>> {
        let converged = self.converge(record).await;
        self.tolerate(converged)?;
        self.report_held();
        Ok(self.outcome())
    }

    /// Makes a failure a finding, so that the pass can go on with what does not depend on it.
    pub fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| error.into_verdict().map(|verdict| self.findings.push(verdict)).map(|()| None))
    }

    async fn remember_spec(&self, built: Built) -> Result<Built> {
        let spec = &self.cluster.spec;
        if built.spec.as_ref() == Some(spec) {
            return Ok(built);
        }
        let removed_pools = self.design.pools[spec.all_pools().len()..].to_vec();
        self.store(Built { spec: Some(spec.clone()), removed_pools, ..built }).await
    }

    async fn converge(&mut self, record: Option<Record>) -> Result<()> {
        if record.is_none() && self.roster.is_started() {
            let secret = Record::secret_name(self.id);
            let remedy = "the cluster runs on untouched; restore the Secret, or delete the cluster";
            return Err(Error::stalled(
                "RecordLost",
                format!("its keys, {SYSTEM_NAMESPACE}/{secret}, are gone; {remedy}"),
            ));
        }
        // A fault in the catalogue stops the applications, but not the care of a cluster that runs.
        let mut faults = FieldErrors::default();
        self.ignored.extend(self.catalogue.check(&self.cluster.spec, &mut faults));
        match faults.clone().or(()).map_err(Error::from) {
            Err(error) if record.is_none() => return Err(error),
            checked => self.findings.extend(checked.err().map(Error::into_verdict).transpose()?),
        }

        if self.roster.lacks_hosts(self.design) || self.roster.has_surplus(self.design) {
            if !self.roster.reserved.is_empty() && group::is_claimed(self.context, self.cluster) {
                return self.start_on_reserved_hosts(record).await;
            }
            self.findings.push(match self.context.placements.borrow().get(self.id) {
                Some(Placement::Short(why)) => Verdict::progressing("WaitingForHosts", why),
                _ => Verdict::progressing("Allocating", "choosing hosts"),
            });
        }
        let Some(record) = record.filter(|_| self.roster.is_started()) else { return Ok(()) };
        self.report_unreachable();
        self.retire_replaced().await?;
        self.begin_idle_departures().await?;
        self.converge_plain().await?;
        let takes_applications = match record.kubernetes {
            Some(built) => {
                let built = self.remember_spec(built).await?;
                match Installer::of(built.distribution) {
                    Some(installer) => self.converge_packaged(built, installer).await?,
                    None => self.converge_kubernetes(built).await?,
                }
            }
            None => {
                self.repair(None).await?;
                self.converge_accounts(None).await.map(|()| true)?
            }
        };
        if takes_applications && faults.is_empty() {
            self.converge_applications().await?;
        }
        Ok(())
    }

    /// Makes the lease and the keys durable, and the claims final, before any machine is touched. The next pass does the
    /// work, so that status says what is going on meanwhile.
    async fn start_on_reserved_hosts(&mut self, record: Option<Record>) -> Result<()> {
        let (context, cluster) = (self.context, self.cluster);
        let is_leased =
            [annotation::GROUP, annotation::LEASE_DURATION].map(|key| keys::annotation_of(cluster, key)) != [None; 2];
        if is_leased && lease::start(cluster).is_none() {
            let start = group::members(context, cluster).iter().filter_map(|member| lease::start(member)).min();
            let start = format!("{:.0}", start.unwrap_or_else(|| context.now()));
            context.clusters.annotate(cluster, annotation::LEASE_START, Some(&start)).await?;
            return Err(Error::Conflict);
        }
        if let Some(inherited) = record.is_none().then(|| self.inherit()).transpose()?.flatten() {
            inherited.store(context, self.id).await?;
        } else if record.is_none() {
            let built = self.design.kubernetes.as_ref().map(|kubernetes| {
                let secrets =
                    Secrets::generate(context.now(), context.settings.certificate_lifetime).map_err(internal)?;
                let built =
                    Built::new(kubernetes.version.to_string(), kubernetes.ranges, kubernetes.fabric.clone(), secrets);
                Ok::<_, Error>(Built {
                    distribution: kubernetes.distribution,
                    spec: Some(cluster.spec.clone()),
                    ..built
                })
            });
            Record { kubernetes: built.transpose()? }.store(context, self.id).await?;
        }
        for host in &self.roster.reserved {
            context.hosts.annotate(host, annotation::APPLIED, Some(PENDING)).await?;
        }
        self.roster = Roster::new(context.hosts_of(self.id), self.design);
        let pending = self.roster.everyone().filter(|host| host.applied() == Some(PENDING));
        let names = Vec::from_iter(pending.map(|host| host.name_any()));
        self.findings.push(Verdict::progressing("Installing", format!("setting up {}", names.join(", "))));
        Ok(())
    }

    fn report_unreachable(&mut self) {
        for host in Vec::from_iter(self.roster.everyone().filter(|host| !host.is_reachable()).cloned()) {
            let why = condition::find(host.conditions(), READY).map_or("it does not answer", |ready| &ready.message);
            self.findings.push(Verdict::failing("HostUnreachable", why).about(host.name_any()));
            self.roster.mark_not_ready(&host);
        }
    }

    async fn converge_plain(&mut self) -> Result<()> {
        let (context, id, design) = (self.context, self.id, self.design);
        let due = self.roster.plain.iter().filter(|host| host.is_reachable() && host.applied() != Some(PLAIN));
        self.on_each(Vec::from_iter(due.map(|host| (host.clone(), ()))), async move |host, ()| {
            claim(context, &host, id).await?;
            mark_applied(context, &host, PLAIN).await
        })
        .await?;
        let is_lent = |host: &Host| guests::borrower(context, host).is_some();
        for host in self.roster.plain.iter().filter(|host| host.volumes().is_some() && !is_lent(host)) {
            context.hosts.annotate(host, annotation::VOLUMES, None).await?;
        }
        for host in Vec::from_iter(self.roster.leaving.extract_if(.., |host| design.is_plain(host))) {
            if is_lent(&host) {
                let waiting = Verdict::progressing("Draining", "it is leaving the cluster that it was lent to");
                self.findings.push(waiting.about(host.name_any()));
            } else {
                hand_back(context, &host).await?;
            }
        }
        Ok(())
    }

    /// The hosts that are set up and answer, as they are by now.
    pub fn installed(&self) -> Vec<Arc<Host>> {
        let mut hosts = self.context.hosts_of(self.id);
        hosts.retain(|host| {
            host.release().is_none() && host.is_reachable() && host.applied().is_some_and(|applied| applied != PENDING)
        });
        hosts
    }

    /// Works on several hosts at once, and gives the results of those where the work succeeded.
    pub async fn on_each<I, O, F: Future<Output = Result<O>>>(
        &mut self,
        inputs: impl IntoIterator<Item = (Arc<Host>, I)>,
        work: impl Fn(Arc<Host>, I) -> F,
    ) -> Result<Vec<(Arc<Host>, O)>> {
        let (done, faults) = super::on_each(inputs, work).await?;
        self.findings.extend(faults);
        Ok(done)
    }

    /// The earliest of several calls wins.
    pub fn look_again_in(&mut self, delay: Duration) {
        self.look_again = self.look_again.min(delay);
    }

    pub fn server(&self) -> Option<Server<'_>> {
        let (kubernetes, host) = self.design.kubernetes.as_ref().zip(self.roster.control_plane())?;
        Some(kubernetes.endpoint.as_ref().map_or(Server::Host(host, kubernetes.distribution), Server::Endpoint))
    }

    fn outcome(self) -> Outcome<ClusterStatus> {
        let (hosts, server) = (self.context.hosts_of(self.id), self.server());
        // During an upgrade, that of the nodes that are behind.
        let version = hosts
            .iter()
            .filter(|host| host.release().is_none())
            .filter_map(|host| Applied::of(host))
            .map(|applied| applied.version)
            .min();
        let status = ClusterStatus {
            id: Some(self.id.into()),
            version: version.clone(),
            endpoint: server.as_ref().and_then(Server::address).map(|address| address.to_string()),
            hosts: self.roster.report(&hosts),
            applications: self.report_applications(),
            maintenance: self.report_maintenance(),
            snapshots: self.snapshots().list(),
            ..Default::default()
        };
        let nodes = version.map(|version| {
            let nodes = format!("Kubernetes {version} on {}", count(self.roster.members.len(), "node"));
            match server {
                Some(Server::Host(host, _)) => format!("{nodes}, whose kubeconfig depends on {}", host.name_any()),
                _ => nodes,
            }
        });
        let plain = (!self.roster.plain.is_empty()).then(|| count(self.roster.plain.len(), "plain machine"));
        let ready = Verdict::ready(Vec::from_iter(nodes.into_iter().chain(plain)).join(", and "));
        let verdict = Verdict::gravest(self.findings).unwrap_or(ready);
        let look_again = self.look_again.min(self.context.next_check_of_cluster(&verdict));
        verdict.with(status).ignoring(self.ignored).recheck_in(look_again)
    }
}
