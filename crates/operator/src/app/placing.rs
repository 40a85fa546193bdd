//! One reconcile of an app: look, plan, note the plan, deliver, take away what has been replaced, report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::{AppStatus, MLSysOpsApp};
use skerry_apps::{Candidate, Course, Design, Directory, Ledger, Plan, render};
use skerry_reconcile::{Cache, Error, Outcome, Reconciler, Result, State, Verdict};

use super::copy::{Report, Visit};
use super::fleet::Fleet;
use super::goals::{self, Measured};
use super::status::{self, Tended};
use super::surveys::PARALLEL;
use crate::delivery::target::{self, Source};
use crate::delivery::{Target, poll};
use crate::failure::CLUSTER_UNREACHABLE;

/// How old a survey may be if something is decided by it.
const FRESH: Duration = Duration::from_secs(1);

pub struct Apps {
    pub fleet: Arc<Fleet>,
    pub cache: Cache<MLSysOpsApp>,
}

impl Reconciler for Apps {
    type Kind = MLSysOpsApp;
    type Status = AppStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, app: &MLSysOpsApp) -> Result<Outcome<AppStatus>> {
        let (context, directory) = (&*self.fleet.context, self.fleet.directory());
        context.settings.check_app_namespace(app)?;
        let (design, stored, targets) = (Design::parse(app)?, ledger(app)?, target::all(context));
        let hosting = targets.iter().filter(|it| stored.0.get(&it.id).is_some_and(|copy| !copy.is_leaving));
        let measured = goals::measure(&design, Vec::from_iter(hosting.map(|it| it.name.as_str())), context.now()).await;
        let (candidates, plan) = self.decide(&design, &directory, &targets, &stored, &measured).await;
        if plan.ledger != stored {
            // The write starts the next reconcile, which delivers what is then on record.
            self.cache.annotate(app, annotation::PLACEMENT, plan.ledger.to_annotation().as_deref()).await?;
            return Ok(Outcome::superseded());
        }

        let mut visits = vec![];
        for (target, candidate) in targets.iter().zip(&candidates) {
            visits.extend(
                plan.courses
                    .get(&target.id)
                    .map(|course| self.tend(app, &design, &directory, &stored, (target, candidate, course)).boxed()),
            );
        }
        let mut copies: Vec<Tended> = stream::iter(visits).buffered(PARALLEL).collect().await;
        let seen = copies.iter().filter(|copy| copy.report.components.is_some());
        let readiness =
            BTreeMap::from_iter(seen.map(|it| (it.target.id.clone(), it.report.verdict.state == State::Ready)));
        let mut remaining = stored.clone();
        for id in skerry_apps::removable(&design, &stored, &readiness) {
            let Some(copy) = copies.iter_mut().find(|copy| copy.target.id == id) else { continue };
            copy.is_replaced = true;
            if copy.report.components.is_some() {
                match (Visit { context, app, target: copy.target }).remove().await {
                    Ok(()) => drop(remaining.0.remove(&id)),
                    Err(error) => copy.report.verdict = error.into_verdict()?,
                }
            }
        }
        if remaining != stored {
            self.cache.annotate(app, annotation::PLACEMENT, remaining.to_annotation().as_deref()).await?;
            return Ok(Outcome::superseded());
        }

        let is_starting =
            copies.iter().any(|it| *it.course == Course::Deliver && it.report.verdict.state == State::Progressing);
        let outcome = status::of(app, &design, &plan, copies, &measured).ignoring(design.ignored.clone());
        let routine = context.next_check_of_cluster(&outcome.verdict);
        Ok(outcome.recheck_in(if is_starting { poll(app, context.now()).min(routine) } else { routine }))
    }

    async fn finalize(&self, app: &MLSysOpsApp) -> Result<Option<Outcome<AppStatus>>> {
        let context = &*self.fleet.context;
        let is_abandoned = keys::annotation_of(app, annotation::DELETION_POLICY) == Some("abandon");
        if is_abandoned || context.settings.check_app_namespace(app).is_err() {
            return Ok(None);
        }
        let (stored, mut failures) = (ledger(app)?, vec![]);
        for target in target::all(context).iter().filter(|target| stored.0.contains_key(&target.id)) {
            if let Err(error) = (Visit { context, app, target }).remove().await {
                failures
                    .push(error.into_verdict()?.about(format!("its copy in {} is yet to be taken away", target.name)));
            }
        }
        Ok(Verdict::gravest(failures).map(|mut verdict| {
            verdict.message +=
                &format!("; to leave it there, annotate the app {}=abandon", annotation::DELETION_POLICY);
            Outcome::from(verdict).recheck_in(context.settings.check_interval / 2)
        }))
    }
}

fn ledger(app: &MLSysOpsApp) -> Result<Ledger> {
    Ledger::of(app).map_err(|why| Error::stalled("BadRecord", why))
}

impl Apps {
    /// Clusters without a copy are seldom looked at, unless one of them is needed.
    async fn decide(
        &self,
        design: &Design,
        directory: &Directory,
        targets: &[Target],
        stored: &Ledger,
        measured: &Measured<'_>,
    ) -> (Vec<Candidate>, Plan) {
        let context = &*self.fleet.context;
        self.fleet.surveys.forget_all_but(targets);
        let missed = measured.readings.iter().filter(|reading| reading.is_met() == Some(false));
        let missing = BTreeSet::from_iter(missed.filter_map(|reading| {
            Some((targets.iter().find(|it| it.name == reading.cluster)?.id.clone(), reading.part.name.clone()))
        }));
        let mut candidates = Vec::from_iter(targets.iter().map(|target| Candidate {
            id: target.id.clone(),
            name: target.name.clone(),
            is_leased: target.is_leased,
            is_built: matches!(target.source, Source::Built),
            survey: Err("it was not asked".into()),
        }));
        let eligible = Vec::from_iter(
            (0..targets.len()).filter(|at| skerry_apps::is_eligible(design, directory, &candidates[*at])),
        );
        let mut others = context.settings.cluster_interval(context.hosts.count()) * 4;
        loop {
            let age = |target: &Target| if stored.0.contains_key(&target.id) { FRESH } else { others };
            let wanted = Vec::from_iter(eligible.iter().map(|at| (&targets[*at], age(&targets[*at]))));
            for (at, seen) in eligible.iter().zip(self.fleet.surveys.of(context, wanted).await) {
                candidates[*at].survey = seen;
            }
            let plan = skerry_apps::plan(design, directory, &candidates, stored, &missing, context.now());
            let needs_another = plan.short > 0 || plan.ledger.0.keys().any(|id| !stored.0.contains_key(id));
            if !needs_another || others == FRESH {
                return (candidates, plan);
            }
            others = FRESH;
        }
    }

    async fn tend<'a>(
        &self,
        app: &MLSysOpsApp,
        design: &Design,
        directory: &Directory,
        ledger: &Ledger,
        (target, candidate, course): (&'a Target, &Candidate, &'a Course),
    ) -> Tended<'a> {
        let context = &*self.fleet.context;
        let placed = ledger.0.get(&target.id).filter(|_| *course == Course::Deliver);
        let objects = |started: &BTreeMap<String, bool>| {
            render::objects(design, directory, candidate, placed?, started, context.now())
        };
        let tended = match course {
            Course::Wait(why) => Err(Error::failing(CLUSTER_UNREACHABLE, why)),
            _ => Visit { context, app, target }.tend(design, objects).await,
        };
        let unseen = |error: Error| Report {
            verdict: error.into_verdict().unwrap_or_else(|error| Verdict::failing("ApiError", error)),
            components: None,
        };
        Tended { target, course, report: tended.unwrap_or_else(unseen), is_replaced: false }
    }
}
