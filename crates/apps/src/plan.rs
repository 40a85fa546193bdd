//! Chooses an app's clusters.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use skerry_api::amounts::Resource;
use skerry_api::mlsysops::Rejection;
use skerry_api::wording::{MAX_REASON, shorten};

use crate::design::Design;
use crate::directory::Directory;
use crate::facts::Facts;
use crate::fit::{Fit, Fitting};
use crate::ledger::{Ledger, Placed};
use crate::survey::Candidate;

/// The most rejections that a status lists.
const MAX_REJECTED: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub ledger: Ledger,
    /// For each cluster of the ledger.
    pub courses: BTreeMap<String, Course>,
    /// How many copies have no cluster.
    pub short: usize,
    /// The nearest misses first, and each cluster once before any twice.
    pub rejected: Vec<Rejection>,
    pub more_rejected: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Course {
    /// Bring the copy to what the app says.
    Deliver,
    /// Its cluster cannot be seen, for this reason. It counts as a copy, and nothing is done.
    Wait(String),
    /// It stays as it is, for this reason, until it is [`removable`].
    Leave(String),
}

/// How a cluster has fared, in the order in which its rejections are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Unfit,
    Unseen,
    Unknown,
    Excluded,
    /// Only some of its nodes are rejected.
    Qualified,
}

/// A cluster that qualifies, or one that has a copy and why it cannot be seen.
type Choice<'a> = (&'a Candidate, Result<Fit, String>);

/// Whether a cluster is worth a look. That is known without asking it.
pub fn is_eligible(design: &Design, directory: &Directory, cluster: &Candidate) -> bool {
    exclusion(design, directory, cluster).is_none()
}

fn whole(cluster: &str, requirement: &str, message: impl Into<String>) -> Rejection {
    Rejection {
        cluster: cluster.into(),
        requirement: requirement.into(),
        message: message.into(),
        ..Default::default()
    }
}

fn exclusion(design: &Design, directory: &Directory, cluster: &Candidate) -> Option<Rejection> {
    let (ids, name) = (&design.app.cluster_placement.cluster_id, &cluster.name);
    if cluster.is_leased {
        Some(whole(name, "a cluster that is not leased", "it is a tenant's"))
    } else if !ids.is_empty() && !ids.iter().any(|id| directory.names(id, name)) {
        Some(whole(name, "cluster_placement.cluster_id", "it is not listed"))
    } else {
        let continuum = directory.excluding(&design.home, name)?;
        Some(whole(name, "the namespace's MLSysOpsContinuum", format!("it is not among the clusters of {continuum}")))
    }
}

/// As one line, without its cluster.
fn cause(rejection: &Rejection) -> String {
    let node = rejection.node.as_ref().map(|node| format!("node {node}: ")).unwrap_or_default();
    format!("{node}{}: {}", rejection.requirement, rejection.message)
}

/// `clusters` are all that exist. `missing` has the cluster's id and the component for each goal that is missed now.
pub fn plan(
    design: &Design,
    directory: &Directory,
    clusters: &[Candidate],
    stored: &Ledger,
    missing: &BTreeSet<(String, String)>,
    now: Timestamp,
) -> Plan {
    let (mut plan, mut rejected) = (Plan::default(), vec![]);
    let (mut options, mut departures) = (Vec::<Choice>::new(), vec![]);
    for cluster in clusters {
        let present = stored.0.get(&cluster.id);
        let survey = directory.doubt(cluster, present).map_or_else(|| cluster.survey.clone(), Err);
        let (rank, mut fit) = match (exclusion(design, directory, cluster), &survey) {
            (Some(rejection), _) => (Rank::Excluded, Fit { rejected: vec![rejection], ..Default::default() }),
            (None, Err(why)) if present.is_some_and(|copy| !copy.is_leaving) => {
                options.push((cluster, Err(why.clone())));
                continue;
            }
            (None, Err(why)) => (
                Rank::Unseen,
                Fit { rejected: vec![whole(&cluster.name, "a reachable cluster", why)], ..Default::default() },
            ),
            (None, Ok(survey)) => {
                let nodes = Facts::all(design, directory, cluster, survey, now);
                let missing =
                    missing.iter().filter(|(id, _)| *id == cluster.id).map(|(_, name)| name.as_str()).collect();
                let fit = Fitting { design, cluster: &cluster.name, survey, nodes, present, missing, now }.fit();
                (if fit.spots.is_some() { Rank::Qualified } else { Rank::Unfit }, fit)
            }
        };
        let why = fit.rejected.first().map(cause).unwrap_or_default();
        rejected.push((rank, std::mem::take(&mut fit.rejected)));
        match (fit.spots.is_some(), present) {
            (true, _) => options.push((cluster, Ok(fit))),
            (false, Some(copy)) => {
                departures.push(format!("{}, which stopped qualifying ({})", cluster.name, shorten(&why, MAX_REASON)));
                plan.leave(cluster, copy, format!("its cluster does not qualify: {why}"));
            }
            (false, None) => {}
        }
    }
    plan.assign(design, stored, options, &departures);

    let ids = design.app.cluster_placement.cluster_id.iter().enumerate();
    let unknown = ids.filter(|(_, id)| !clusters.iter().any(|cluster| directory.names(id, &cluster.name)));
    let message = "no Cluster, AttachedCluster or MLSysOpsCluster gives a cluster this name";
    rejected.extend(
        unknown
            .map(|(at, id)| (Rank::Unknown, vec![whole(id, &format!("cluster_placement.cluster_id[{at}]"), message)])),
    );
    plan.list(rejected);
    plan
}

impl Plan {
    fn leave(&mut self, cluster: &Candidate, copy: &Placed, why: String) {
        self.ledger.0.insert(cluster.id.clone(), Placed { is_leaving: true, ..copy.clone() });
        self.courses.insert(cluster.id.clone(), Course::Leave(shorten(&why, MAX_REASON)));
    }

    fn assign(&mut self, design: &Design, stored: &Ledger, mut options: Vec<Choice>, departures: &[String]) {
        options.sort_by_key(|(cluster, fit)| match stored.0.get(&cluster.id) {
            Some(copy) => (u8::from(copy.is_leaving), Reverse(None)),
            None => (2, Reverse(fit.as_ref().ok().map(|fit| (fit.has_room, fit.free_cpu)))),
        });
        let (qualifying, mut departures) = (options.len(), departures.iter());
        self.short = design.copies.saturating_sub(qualifying);
        for (position, (cluster, fit)) in options.into_iter().enumerate() {
            let (copy, course) = match (stored.0.get(&cluster.id), fit) {
                (Some(copy), _) if position >= design.copies => {
                    self.leave(cluster, copy, "cluster_placement.instances is met without it".into());
                    continue;
                }
                (present, Ok(fit)) if position < design.copies => {
                    let why = present.map_or_else(
                        || reason(&fit, qualifying, design.copies, departures.next()),
                        |it| it.why.clone(),
                    );
                    let (revision, components) = (design.revision.clone(), fit.spots.unwrap_or_default());
                    (Placed { why, revision, is_leaving: false, components, sites: fit.sites }, Course::Deliver)
                }
                (Some(copy), unseen) => (copy.clone(), Course::Wait(unseen.err().unwrap_or_default())),
                (None, _) => continue,
            };
            self.ledger.0.insert(cluster.id.clone(), copy);
            self.courses.insert(cluster.id.clone(), course);
        }
    }

    fn list(&mut self, mut by_cluster: Vec<(Rank, Vec<Rejection>)>) {
        by_cluster.sort_by_key(|(rank, _)| *rank);
        let mut all =
            Vec::from_iter(by_cluster.into_iter().flat_map(|(_, each)| each.into_iter().enumerate()).enumerate());
        all.sort_by_key(|(_, (turn, _))| *turn);
        self.more_rejected = all.len().saturating_sub(MAX_REJECTED) as u32;
        all.truncate(MAX_REJECTED);
        all.sort_by_key(|(position, _)| *position);
        self.rejected =
            all.into_iter().map(|(_, (_, it))| Rejection { message: shorten(&it.message, MAX_REASON), ..it }).collect();
    }

    /// The first few reasons why clusters that have no copy were rejected.
    pub fn obstacles(&self, has_copy: impl Fn(&str) -> bool) -> String {
        let obstacles = self.rejected.iter().filter(|it| !has_copy(&it.cluster));
        let first = Vec::from_iter(obstacles.clone().take(3).map(|it| format!("{}: {}", it.cluster, cause(it))));
        match obstacles.count() {
            0 => "there is no other cluster; build or attach one".into(),
            1..=3 => first.join("; "),
            _ => format!("{}; status.rejected has more", first.join("; ")),
        }
    }
}

fn reason(fit: &Fit, qualifying: usize, copies: usize, departure: Option<&String>) -> String {
    let free = Resource::Cpu.format(fit.free_cpu);
    let choice = match (qualifying, fit.has_room) {
        (1, _) => "it was the only cluster that qualified".into(),
        _ if qualifying <= copies => format!("each of the {qualifying} clusters that qualified was needed"),
        (_, true) => {
            format!("of the {qualifying} clusters that qualified, it was next by room, with {free} of CPU free")
        }
        (_, false) => format!("no other that qualified had room either, and it had the most CPU free, {free}"),
    };
    departure.map_or(choice.clone(), |departure| format!("{choice}; it replaces {departure}"))
}

/// The leaving copies that can go now. As many stay as there are copies still to become Ready, the soundest first.
///
/// `readiness` is by the cluster's id, and has no entry for a copy that cannot be seen.
pub fn removable(design: &Design, ledger: &Ledger, readiness: &BTreeMap<String, bool>) -> Vec<String> {
    let (mut leaving, staying): (Vec<_>, Vec<_>) = ledger.0.iter().partition(|(_, copy)| copy.is_leaving);
    let ready = staying.iter().filter(|(id, _)| readiness.get(*id) == Some(&true)).count();
    leaving.sort_by_key(|(id, _)| readiness.get(*id).map_or(1, |is_ready| if *is_ready { 0 } else { 2 }));
    leaving.into_iter().skip(design.copies.saturating_sub(ready)).map(|(id, _)| id.clone()).collect()
}
