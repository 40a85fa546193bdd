//! Makes an app's status of where each of its copies stands.

use skerry_api::mlsysops::{AppCopy, AppStatus, MLSysOpsApp};
use skerry_apps::goals::{Reading, satisfaction};
use skerry_apps::{Course, Design, Plan};
use skerry_reconcile::{Outcome, State, Verdict};

use super::copy::Report;
use super::goals::{CONDITION, Measured};
use crate::delivery::Target;

const MAX_GOALS: usize = 200;

/// A copy, after this reconcile's work on it.
pub struct Tended<'a> {
    pub target: &'a Target,
    pub course: &'a Course,
    pub report: Report,
    /// Whether it should have been taken away by now.
    pub is_replaced: bool,
}

impl Tended<'_> {
    fn is_leaving(&self) -> bool {
        matches!(self.course, Course::Leave(_))
    }

    fn verdict(&self) -> Verdict {
        let verdict = self.report.verdict.clone();
        match self.course {
            Course::Deliver => verdict,
            Course::Wait(_) => verdict.about("the copy stays where it is"),
            Course::Leave(_) if self.is_replaced => verdict.about("the copy is yet to be taken away"),
            Course::Leave(why) => {
                Verdict::progressing("Moving", format!("the copy stays as it is until another is Ready; {why}"))
            }
        }
    }
}

pub fn of(
    app: &MLSysOpsApp,
    design: &Design,
    plan: &Plan,
    mut copies: Vec<Tended>,
    measured: &Measured,
) -> Outcome<AppStatus> {
    copies.sort_by_key(Tended::is_leaving);
    let verdict = verdict(design, plan, &copies);
    let copies = copies.into_iter().map(|copy| {
        let (cluster, message, leaving) = (copy.target.name.clone(), copy.verdict().message, copy.is_leaving());
        let why = plan.ledger.0.get(&copy.target.id).map(|placed| placed.why.clone()).unwrap_or_default();
        // Where they were last seen is still the best that is known.
        let before = app.status.iter().flat_map(|status| &status.copies).find(|it| it.cluster == cluster);
        let components = copy.report.components.or(before.map(|it| it.components.clone())).unwrap_or_default();
        AppCopy { cluster, why, ready: copy.report.verdict.state == State::Ready, leaving, message, components }
    });
    let status = AppStatus {
        copies: copies.collect(),
        rejected: plan.rejected.clone(),
        more_rejected: plan.more_rejected,
        goals: measured.readings.iter().take(MAX_GOALS).map(Reading::status).collect(),
        satisfaction: satisfaction(design, &measured.readings).map(|(share, _)| share),
        ..Default::default()
    };
    Outcome { parts: Vec::from_iter(measured.verdict(design).map(|goals| (CONDITION, goals))), ..verdict.with(status) }
}

fn verdict(design: &Design, plan: &Plan, copies: &[Tended]) -> Verdict {
    let names = |is_leaving: bool| {
        Vec::from_iter(copies.iter().filter(|it| it.is_leaving() == is_leaving).map(|it| it.target.name.as_str()))
    };
    if plan.short > 0 {
        let placed = names(false);
        let lack = match placed.len() {
            0 => "no cluster qualifies".into(),
            some => format!("cluster_placement.instances is {}, and only {some} can be placed", design.copies),
        };
        let kept = Some(names(true).join(", ")).filter(|names| !names.is_empty());
        let kept = kept.map(|names| format!(", so the copy in {names} stays as it is")).unwrap_or_default();
        let obstacles = plan.obstacles(|cluster| placed.contains(&cluster));
        return Verdict::failing("NoClusterQualifies", format!("{lack}{kept}: {obstacles}"));
    }
    // A copy that is leaving comes first, so that a move is called one.
    let each = copies.iter().rev().map(|copy| copy.verdict().about(&copy.target.name));
    Verdict::gravest(each.filter(|verdict| verdict.state != State::Ready)).unwrap_or_else(|| match names(false) {
        none if none.is_empty() => Verdict::ready("cluster_placement.instances is 0, so it runs nowhere"),
        names => Verdict::ready(format!("runs in {}", names.join(", "))),
    })
}
