//! MultiClusterSliceRequest and SliceRequest: own one Cluster for each entry, for as long as the lease lasts.

mod booking;
mod entry;
mod lease;
mod parameters;
mod report;
mod request;
mod term;
#[cfg(test)]
mod tests;
mod translate;
mod vms;
mod wiring;

use std::sync::Arc;

pub use booking::Edit;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
pub use lease::Lease;
pub use request::Request;
use serde_json::json;
use skerry_api::condition::EXPIRED;
use skerry_api::field::IgnoredField;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Host};
use skerry_api::swn::{MultiClusterSliceRequest, RequestState, SliceRequest, SliceStatus};
use skerry_provision::catalogue::Catalogue;
use skerry_reconcile::{Cache, Driver, Error, Index, Outcome, Reconciler, Result, State, Verdict};
use tokio::sync::Mutex;
use translate::Refusal;
pub use translate::{Surroundings, translate};
pub use vms::Vms;

use crate::allocator::Inputs;
use crate::children;
use crate::context::{self, Context};
use crate::model::Record;
use crate::model::lease::is_unconfirmed;
use crate::store::Stored;

/// The annotations of a child that its request decides. The lease's start is only ever added.
const MANAGED: [&str; 3] = [annotation::GROUP, annotation::LEASE_DURATION, annotation::KUBECONFIG_NAMESPACE];

pub async fn run(context: &Arc<Context>) {
    let namespaces = Cache::start(&context.client).await;
    let hypervisors = context.hosts.index(|host| context::term(host.spec.hypervisor.as_ref().map(|_| "")));
    let shared = Arc::new(Shared { context: context.clone(), namespaces, hypervisors, admission: Mutex::default() });
    tokio::join!(drive::<MultiClusterSliceRequest>(&shared), drive::<SliceRequest>(&shared));
}

async fn drive<R: Request>(shared: &Arc<Shared>) {
    let (context, cache) = (&shared.context, Cache::<R>::start(&shared.context.client).await);
    // Those that a change elsewhere may let in. `None` is any namespace.
    let declined = {
        let cache = cache.clone();
        move |namespace: Option<&String>| {
            let is_there = |request: &R| namespace.is_none() || request.meta().namespace.as_ref() == namespace;
            let requests = cache.filter(|request| is_there(request) && !request.standing().is_ready());
            Vec::from_iter(requests.iter().map(|request| ObjectRef::from_obj(&**request)))
        }
    };
    let (by_quota, by_namespace, by_recipes) = (declined.clone(), declined.clone(), declined.clone());
    Driver::new(Requests { shared: shared.clone(), cache: cache.clone() }, &cache)
        .owns(&context.clusters)
        .watches(&context.clusters, move |change| match change.old {
            Some(old) if change.new.is_none_or(|new| new.spec.host_count() < old.spec.host_count()) => {
                by_quota(old.metadata.namespace.as_ref())
            }
            _ => vec![],
        })
        .watches(&shared.namespaces, move |_| by_namespace(None))
        .watches(&context.recipes, move |_| by_recipes(None))
        .watches(&context.images, move |_| declined(None))
        .max_backoff(context.settings.check_interval)
        .run()
        .await;
}

struct Shared {
    context: Arc<Context>,
    namespaces: Cache<Namespace>,
    /// All are under the empty term.
    hypervisors: Index<Host>,
    /// Held from counting a namespace's hosts until the Clusters are written, so that no two requests pass one quota.
    admission: Mutex<()>,
}

impl Surroundings for Shared {
    fn now(&self) -> Timestamp {
        self.context.now()
    }

    fn booking_lead(&self) -> jiff::SignedDuration {
        self.context.settings.booking_lead
    }

    fn vms(&self) -> Vms {
        let Context { images, resources, .. } = &*self.context;
        Vms::of(&images.all(), &self.hypervisors.find(""), &resources.all())
    }

    fn catalogue(&self) -> Catalogue {
        self.context.catalogue()
    }

    fn namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        self.namespaces.get(None, name)
    }

    fn clusters_in(&self, namespace: &str) -> Vec<Arc<Cluster>> {
        self.context.clusters.filter(|cluster| cluster.metadata.namespace.as_deref() == Some(namespace))
    }

    fn record(&self, cluster: &Cluster) -> Option<Record> {
        children::record(&self.context, Some(cluster)).ok()?
    }
}

struct Requests<R: Request> {
    shared: Arc<Shared>,
    cache: Cache<R>,
}

fn id_of(request: &impl Request) -> Option<&str> {
    keys::id_of(request).or_else(|| request.status()?.id.as_deref().filter(|id| keys::is_id_for(id, request)))
}

impl<R: Request> Reconciler for Requests<R> {
    type Kind = R;
    type Status = SliceStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, request: &R) -> Result<Outcome<SliceStatus>> {
        let context = &*self.shared.context;
        let Some(id) = keys::id_of(request) else {
            self.cache.identify(request, id_of(request)).await?;
            return Ok(Outcome::superseded());
        };
        // Its limits are unknown until the namespace is in the cache.
        if self.shared.namespace(&request.namespace().unwrap_or_default()).is_none() {
            return Ok(Verdict::progressing("Pending", "waiting for the operator to see its namespace").into());
        }
        let mut lease = Lease::of(&children::all(context, request)).or(Lease::load(context, id)?);
        let is_confirmed = || children::all(context, request).iter().all(|child| !is_unconfirmed(child));
        let ended = |lease: Option<Lease>| lease?.end.filter(|end| *end <= context.now() && is_confirmed());
        let admitted = match ended(lease) {
            Some(_) => Ok(vec![]),
            None => self.admit(request, id, &mut lease).await?,
        };
        if let Some(lease) = &lease {
            lease.store(context, id).await?;
        }

        // That its hosts are wiped at the end is a slice's contract.
        children::allow_erasing(context, request, ended(lease).is_some() || keys::may_erase_volumes(request)).await?;
        let clusters = children::all(context, request);
        let (state, verdict) = match (ended(lease), &admitted) {
            (Some(end), _) => {
                children::delete_all::<()>(context, request).await?;
                let message =
                    format!("the lease ended at {end}, and its hosts are released; for more, make a new request");
                (Some(RequestState::Expired), Verdict::stalled(EXPIRED, message))
            }
            (None, Err(refusal)) => (Some(RequestState::Declined), declined(refusal, lease.is_some())),
            (None, Ok(_)) => report::standing(&clusters, lease.is_some()),
        };
        if let Some(state) = state.filter(|state| *state != request.state()) {
            self.cache.patch(request, json!({"spec": {"status": state}})).await?;
            return Ok(Outcome::superseded());
        }

        let (warning, end) = (lease.and_then(|lease| lease.warning()), lease.and_then(|lease| lease.end));
        let verdict = match warning.zip(end) {
            Some((warning, end)) if verdict.state == State::Ready && warning <= context.now() => Verdict::ready_but(
                "LeaseEnding",
                format!(
                    "the lease ends at {end}, and the hosts are then wiped; save your work, or raise spec.duration"
                ),
            ),
            _ => verdict,
        };
        let status =
            SliceStatus { queue: report::queue(context, &clusters), ..report::status(request, id, lease, &clusters) };
        let mut outcome = verdict.with(status);
        // Room may come free in any namespace.
        outcome.recheck = matches!(admitted, Err(Refusal::NoRoom(_))).then_some(context.settings.check_interval);
        let outcome = outcome.ignoring(admitted.unwrap_or_default());
        let turns = [warning, end].into_iter().flatten().filter_map(|time| context.time_until(time));
        // The timer does not count the time for which a machine sleeps.
        Ok(turns.fold(outcome, |outcome, delay| outcome.recheck_in(delay.min(context.settings.check_interval))))
    }

    async fn finalize(&self, request: &R) -> Result<Option<Outcome<SliceStatus>>> {
        let context = &*self.shared.context;
        children::allow_erasing(context, request, true).await?;
        match (children::delete_all(context, request).await?, id_of(request)) {
            (None, Some(id)) => Lease::delete(context, id).await.map(|()| None),
            (waiting, _) => Ok(waiting),
        }
    }

    async fn abandon(&self, request: &R) -> Result<()> {
        children::disown(&self.shared.context, request).await
    }
}

impl<R: Request> Requests<R> {
    /// Brings the Clusters and the lease to the request. One that is refused changes nothing.
    async fn admit(
        &self,
        request: &R,
        id: &str,
        lease: &mut Option<Lease>,
    ) -> Result<Result<Vec<IgnoredField>, Refusal>> {
        let (context, _turn) = (&*self.shared.context, self.shared.admission.lock().await);
        let own = children::all(context, request);
        let has_hosts = || own.iter().filter_map(|it| context::id_of(it)).any(|id| !context.hosts_of(id).is_empty());
        let decide = || {
            let wanted = translate(request, id, &*self.shared)?;
            Edit::of(&wanted, &own, has_hosts(), context.now()).map(|edit| (wanted, edit))
        };
        let (mut wanted, edit) = match decide() {
            Ok(decided) => decided,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let _round = if edit == Edit::None { None } else { Some(context.allocating.lock().await) };
        let mut managed = MANAGED.to_vec();
        match edit {
            Edit::None => {}
            // Its time has come while this waited for the allocator.
            Edit::Book(_) | Edit::Unbook if has_hosts() => return Err(Error::Conflict),
            Edit::Unbook => {
                Lease::delete(context, id).await?;
                managed.extend([annotation::LEASE_START, annotation::BOOKING]);
                *lease = None;
            }
            Edit::Book(start) | Edit::Extend(start) => {
                let tried = edit.admit(&mut wanted.clusters, &own, Inputs::of(context), |id| Record::load(context, id));
                if let Err(refusal) = tried {
                    return Ok(Err(refusal));
                }
                *lease = Some(Lease { start, end: None });
            }
        }

        let is_wanted = |child: &Cluster| wanted.clusters.iter().any(|it| it.metadata.name == child.metadata.name);
        for child in own.iter().filter(|child| !keys::is_deleting(&***child) && !is_wanted(child)) {
            context.clusters.delete(child).await?;
        }
        for mut cluster in wanted.clusters {
            let start = lease.map(|lease| (annotation::LEASE_START.into(), lease.start.to_string()));
            cluster.annotations_mut().extend(start);
            children::ensure(context, request, cluster, &managed).await?;
        }
        *lease = lease.map(|lease| lease.lasting(wanted.lease));
        Ok(Ok(wanted.ignored))
    }
}

fn declined(refusal: &Refusal, is_running: bool) -> Verdict {
    let rest = if is_running { "; meanwhile the slice runs on as it was" } else { "" };
    match refusal {
        Refusal::Invalid(errors) => Verdict::stalled("InvalidSpec", format!("{errors}{rest}")),
        Refusal::NoRoom(error) => Verdict::stalled("NoRoom", format!("{error}{rest}")),
        Refusal::OverQuota(error) => Verdict::stalled("OverQuota", format!("{error}{rest}")),
    }
}
