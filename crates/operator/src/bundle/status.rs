//! Makes a Bundle's status of where each of its clusters stands.

use skerry_api::skerry::{BundleCluster, BundleStatus};
use skerry_api::wording::{count, shorten};
use skerry_reconcile::{Outcome, State, Verdict};

const LISTED: usize = 100;
const NAMED: usize = 3;
const MAX_MESSAGE: usize = 1024;
const WAITING: &str = "Waiting";

pub fn waiting() -> Verdict {
    Verdict::progressing(WAITING, "it gets the present manifests once they are healthy on the clusters before it")
}

pub fn site_missing(site: &str) -> Verdict {
    let remedy = "apply that site again, or select by other labels than a site's";
    Verdict::stalled("SiteMissing", format!("it keeps its objects, since its site {site} is gone or refused; {remedy}"))
}

/// Each cluster is given by its name. Those that are `leaving` match no more, and still hold objects.
pub fn of(
    revision: Option<String>,
    matched: Vec<(&str, Verdict)>,
    leaving: Vec<(&str, Verdict)>,
) -> Outcome<BundleStatus> {
    let healthy = matched.iter().filter(|(_, verdict)| verdict.state == State::Ready).count() as u32;
    let (total, mut all) = (matched.len() as u32, [matched, leaving].concat());
    all.sort_by_key(|(_, verdict)| (std::cmp::Reverse(verdict.state), verdict.reason == WAITING));
    let troubles = all.iter().filter(|(_, it)| it.state != State::Ready).take(NAMED);
    let troubles = troubles.enumerate().filter(|(at, (_, it))| *at == 0 || it.reason != WAITING);
    let verdict = match Verdict::gravest(troubles.map(|(_, (name, verdict))| verdict.clone().about(name))) {
        Some(verdict) if total > 0 => verdict.about(format!("healthy on {healthy} of {}", count(total, "cluster"))),
        Some(verdict) => verdict,
        None if total == 0 => Verdict::ready("no cluster matches spec.clusterSelector"),
        None => Verdict::ready(format!("healthy on {}", count(total, "cluster"))),
    };
    let entry = |(name, Verdict { reason, message, .. }): (&str, Verdict)| BundleCluster {
        name: name.into(),
        reason,
        message: shorten(&message, MAX_MESSAGE),
    };
    let clusters = all.into_iter().take(LISTED).map(entry).collect();
    verdict.with(BundleStatus { revision, matched: total, healthy, clusters, ..Default::default() })
}
