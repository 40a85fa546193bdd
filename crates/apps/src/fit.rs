//! Chooses the nodes of each component in one cluster, or says why there are none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use skerry_api::amounts::{Amounts, Resource};
use skerry_api::mlsysops::Rejection;

use crate::design::{Design, Part, Pods};
use crate::facts::{Availability, Facts};
use crate::ledger::{Placed, Spot};
use crate::needs::{self, Unmet};
use crate::survey::Survey;

/// The most nodes that one component's affinity lists.
const MAX_NODES: usize = 32;
/// So long must a goal stay missed before it moves its component.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// Stands for the field where a node is unusable whatever the app asks.
const USABLE: &str = "a usable node";

#[derive(Default)]
pub struct Fit {
    /// Absent if the cluster does not qualify.
    pub spots: Option<BTreeMap<String, Spot>>,
    /// Whether all its first pods fit beside what runs there.
    pub has_room: bool,
    /// Millicores, on the nodes that it may use.
    pub free_cpu: u64,
    /// Those that rule the cluster out come first.
    pub rejected: Vec<Rejection>,
    /// See [`Placed::sites`].
    pub sites: BTreeSet<String>,
}

pub struct Fitting<'a> {
    pub design: &'a Design,
    pub cluster: &'a str,
    pub survey: &'a Survey,
    pub nodes: Vec<Facts<'a>>,
    pub present: Option<&'a Placed>,
    /// The components that miss a goal there now.
    pub missing: Vec<&'a str>,
    pub now: Timestamp,
}

impl Fitting<'_> {
    pub fn fit(&self) -> Fit {
        let (placement, mut usable) = (&self.design.app.cluster_placement, vec![]);
        let (mut fatal, mut general, mut others) = (vec![], vec![], vec![]);
        for node in &self.nodes {
            match needs::of_site(placement, node).and_then(|()| self.is_usable(node)) {
                Ok(()) => usable.push(node),
                Err(unmet) => general.push(self.reject(Some(node), None, unmet)),
            }
        }
        if self.nodes.is_empty() {
            fatal.push(self.reject(None, None, Unmet { path: USABLE.into(), message: "it has no nodes".into() }));
        } else if !usable.is_empty() {
            fatal.extend(needs::of_cluster(placement, &usable).err().map(|unmet| self.reject(None, None, unmet)));
        }
        fatal.extend(self.design.parts.iter().filter_map(|part| self.lacks_runtime(part)));
        let (mut spots, mut is_whole) = (BTreeMap::new(), true);
        for unit in self.design.units() {
            let (mut qualified, mut rejected) = (vec![], vec![]);
            for node in &usable {
                match needs::of_unit(self.design, &unit, node) {
                    Ok(()) => qualified.push(*node),
                    Err((part, unmet)) => rejected.push(self.reject(Some(node), Some(part), unmet)),
                }
            }
            let spot = self.choose(&unit, &qualified);
            let is_placed = !spot.nodes.is_empty();
            // What is left of these is closed, and open only to the components that it has.
            let closed = qualified.iter().filter(|_| !is_placed);
            rejected.extend(closed.filter_map(|node| Some(self.reject(Some(node), Some(unit[0]), unusable(node)?))));
            if is_placed { &mut others } else { &mut fatal }.extend(rejected);
            is_whole &= is_placed;
            spots.extend(unit.iter().map(|part| (part.name.clone(), spot.clone())));
        }
        let listed = usable.iter().filter(|node| spots.values().any(|spot| lists(spot, node)));
        let free_cpu = listed.filter_map(|node| node.room.cpu).fold(0, u64::saturating_add);
        let (has_room, spots) = (self.has_room(&spots), (is_whole && fatal.is_empty()).then_some(spots));
        let sites = self.nodes.iter().filter_map(|node| node.linked_site).map(Into::into).collect();
        Fit { spots, has_room, free_cpu, rejected: [fatal, general, others].concat(), sites }
    }

    fn reject(&self, node: Option<&Facts>, part: Option<&Part>, Unmet { path, message }: Unmet) -> Rejection {
        let (node, component) = (node.map(|node| node.name.into()), part.map(|part| part.name.clone()));
        Rejection { cluster: self.cluster.into(), node, component, requirement: path, message }
    }

    fn is_usable(&self, node: &Facts) -> Result<(), Unmet> {
        let is_in_use = self.present.is_some_and(|copy| copy.components.values().any(|spot| lists(spot, node)));
        let keeps = is_in_use && matches!(node.availability, Availability::Closed(_));
        unusable(node).filter(|_| !keeps).map_or(Ok(()), Err)
    }

    fn lacks_runtime(&self, part: &Part) -> Option<Rejection> {
        let class = part.runtime_class().filter(|class| !self.survey.runtime_classes.contains(*class))?;
        let (path, message) = (format!("{}.runtime_class_name", part.path), format!("it has no RuntimeClass {class}"));
        Some(self.reject(None, Some(part), Unmet { path, message }))
    }

    fn has_pod(&self, unit: &[&Part], node: Option<&str>) -> bool {
        unit.iter().any(|part| self.survey.has_pod(&self.design.namespace, &part.name, node))
    }

    /// It has no nodes if none will do.
    fn choose(&self, unit: &[&Part], qualified: &[&Facts]) -> Spot {
        let before = self.present.and_then(|copy| unit.iter().find_map(|part| copy.components.get(&part.name)));
        let mut spot = before.cloned().unwrap_or_default();
        let is_edited = self.present.is_none_or(|copy| copy.revision != self.design.revision);
        if is_edited {
            (spot.left, spot.missed_since) = (vec![], None);
        }
        let mut options = qualified.to_vec();
        options.retain(|node| node.availability == Availability::Open || lists(&spot, node));
        let is_driven_off = self.heed_goals(unit, &options, &mut spot);
        let has_left = |node: &Facts| spot.left.iter().any(|name| name == node.name);
        if options.iter().any(|node| !has_left(node)) {
            options.retain(|node| !has_left(node));
        }
        let has_room = |node: &Facts| unit.iter().try_fold(node.room, |room, part| take(room, part)).is_some();
        let is_stuck = self.has_pod(unit, None);
        let has_better = options.iter().any(|node| !lists(&spot, node) && has_room(node));
        // A Job would run again if its nodes changed, so an edit alone changes none.
        let may_change = is_driven_off || (is_stuck && has_better) || (is_edited && !unit.iter().any(|it| it.is_job()));
        if !may_change && self.still_serves(unit, &spot, qualified) {
            return spot;
        }
        options.sort_by_key(|node| {
            let (has_pod, is_closed) = (self.has_pod(unit, Some(node.name)), node.availability != Availability::Open);
            let comfort = (node.is_transient, node.is_asleep, Reverse(node.room.cpu));
            (is_closed && (is_stuck || !has_pod), !has_room(node), !has_pod, !lists(&spot, node), comfort)
        });
        if let Some(best) = options.first().map(|best| endpoints(unit, best)) {
            options.retain(|node| endpoints(unit, node) == best);
        }
        options.truncate(if unit[0].group.is_some() { 1 } else { MAX_NODES });
        spot.nodes = options.iter().map(|node| node.name.to_owned()).collect();
        spot.nodes.sort();
        spot
    }

    /// A node that is down or gone stays listed while another serves. The scheduler avoids it, and nothing restarts.
    fn still_serves(&self, unit: &[&Part], spot: &Spot, qualified: &[&Facts]) -> bool {
        let Some(first) = qualified.iter().find(|node| lists(spot, node)) else { return false };
        let is_apt = |node: &Facts| {
            needs::of_site(&self.design.app.cluster_placement, node).is_ok()
                && needs::of_unit(self.design, unit, node).is_ok()
                && endpoints(unit, node) == endpoints(unit, first)
        };
        self.nodes.iter().filter(|node| lists(spot, node)).all(is_apt)
            && (unit[0].group.is_none() || spot.nodes.len() == 1)
    }

    /// Whether it is to leave the nodes that it is on. It does so only for one that it has not tried.
    fn heed_goals(&self, unit: &[&Part], options: &[&Facts], spot: &mut Spot) -> bool {
        let may_move = unit.iter().all(|part| part.may_move && !part.is_job());
        let is_missing = may_move && unit.iter().any(|part| self.missing.contains(&part.name.as_str()));
        spot.missed_since = is_missing.then(|| spot.missed_since.unwrap_or(self.now));
        let untried = options.iter().filter(|node| spot.left.iter().all(|name| name != node.name));
        let (on, elsewhere): (Vec<&&Facts>, Vec<_>) = untried.partition(|node| self.has_pod(unit, Some(node.name)));
        let is_due = spot.missed_since.is_some_and(|since| self.now.duration_since(since) >= PATIENCE);
        let leaves = is_due && !on.is_empty() && elsewhere.iter().any(|node| node.availability == Availability::Open);
        if leaves {
            spot.left.extend(on.iter().map(|node| node.name.to_owned()));
            spot.missed_since = None;
        }
        leaves
    }

    fn has_room(&self, spots: &BTreeMap<String, Spot>) -> bool {
        let mut rooms = Vec::from_iter(self.nodes.iter().map(|node| (node, node.room)));
        self.design.parts.iter().all(|part| {
            let pods = if let Pods::Fixed(count) = part.pods { count } else { 1 };
            let mut own = Vec::from_iter(
                rooms.iter_mut().filter(|it| spots.get(&part.name).is_some_and(|spot| lists(spot, it.0))),
            );
            (0..pods).all(|_| own.iter_mut().any(|(_, room)| take(*room, part).map(|rest| *room = rest).is_some()))
        })
    }
}

fn lists(spot: &Spot, node: &Facts) -> bool {
    spot.nodes.iter().any(|name| name == node.name)
}

fn unusable(node: &Facts) -> Option<Unmet> {
    match &node.availability {
        Availability::Open => None,
        Availability::Closed(why) | Availability::Lost(why) => {
            Some(Unmet { path: USABLE.into(), message: why.clone() })
        }
    }
}

/// All the pods of a workload get the same values, so its nodes must agree on them.
fn endpoints(unit: &[&Part], node: &Facts) -> Vec<(String, String)> {
    unit.iter().flat_map(|part| needs::endpoints(part, node).unwrap_or_default()).collect()
}

/// What is left after one pod, if it fits.
fn take(room: Amounts, part: &Part) -> Option<Amounts> {
    let wanted = |resource| part.requests[resource].unwrap_or(0);
    let fits = Resource::ALL.into_iter().all(|resource| room[resource].is_none_or(|free| free >= wanted(resource)));
    fits.then(|| Amounts::from_fn(|resource| Some(room[resource]? - wanted(resource))))
}
