//! Decides the whole node's wanted state from the objects, the pods' claims and the time. Nothing here does I/O.

mod idle;
mod pools;
mod profiles;
mod scaling;
mod uncore;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_api::power::{Kind, TimeOfDay};

use self::profiles::Profiles;
use crate::claim::{Claim, Unserved};
use crate::objects::addressing;
use crate::schedule::{Entry, Schedule};
use crate::{Cpu, CpuSet, Failure, Findings, Machine, Node, ObjectRef, Objects, Range, Scaling, Target};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub wanted: Wanted,
    /// For each claim, in the order given, the profile that it gets.
    pub claims: Vec<Result<String, Unserved>>,
    /// How many CPUs pods may request, by profile.
    pub capacity: BTreeMap<String, usize>,
    pub findings: Findings,
    /// When the schedule next moves on, and with it the plan.
    pub expires: Option<Timestamp>,
    /// The object behind each entry of [`Wanted::idle`].
    idle_sources: BTreeMap<(Cpu, usize), ObjectRef>,
}

/// The settings to hold. Whatever is neither here nor frozen goes back to its original value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    /// No CPU is in two pools. One in none is left as it was found.
    pub pools: Vec<Pool>,
    /// By policy id. An absent preference stays at its original value.
    pub scaling: BTreeMap<Cpu, Scaling>,
    /// Whether each state is enabled, by CPU and the state's index.
    pub idle: BTreeMap<(Cpu, usize), bool>,
    /// By domain name.
    pub uncore: BTreeMap<String, Range>,
    /// CPUs whose profile is invalid. They stay as they are, so that a slip in an edit moves nothing.
    pub frozen: CpuSet,
    /// Whether the Uncore is invalid, with the same effect.
    pub uncore_frozen: bool,
}

/// CPUs under one profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    pub role: Role,
    /// Absent for reserved CPUs that are to stay untouched.
    pub profile: Option<String>,
    pub cpus: CpuSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reserved,
    Exclusive,
    Shared,
}

/// Plans `node`. Where two claims name one CPU, the later in `claims` has it.
pub fn plan(machine: &Machine, node: &Node, objects: &Objects, claims: &[Claim], now: Timestamp) -> Plan {
    if !objects.select(node) {
        return Plan { claims: vec![Err(Unserved::NodeNotSelected); claims.len()], ..Plan::default() };
    }
    let mut findings = Findings::default();
    let profiles = Profiles::gather(objects, &mut findings);
    let time_of_day = addressing(&objects.schedules, node).pop();
    let schedule = time_of_day.filter(|&object| findings.check(object));
    let schedule = schedule.and_then(|object| Schedule::parse(&object.spec).ok());
    let position = schedule.as_ref().and_then(|schedule| schedule.at(now));
    let entry = position.map(|position| position.current);
    let inputs = Inputs { machine, node, objects, profiles: &profiles, time_of_day, entry };

    let (pools, claims) = pools::assign(&inputs, claims, &mut findings);
    let frozen = pools.iter().filter(|pool| pool.role != Role::Reserved && profiles.is_invalid(pool));
    let frozen = frozen.flat_map(|pool| pool.cpus.iter()).collect::<CpuSet>();
    let uncore = uncore::ranges(&inputs, &mut findings);
    let idle = idle::states(&inputs, &pools, &mut findings);
    let (idle, idle_sources) =
        idle.into_iter().map(|(state, (enabled, source))| ((state, enabled), (state, source))).unzip();
    let wanted = Wanted {
        scaling: scaling::settings(&inputs, &pools, &mut findings),
        idle,
        uncore_frozen: uncore.is_none(),
        uncore: uncore.unwrap_or_default(),
        frozen: frozen.without(&near_reserved(machine, &pools)),
        pools,
    };
    let expires = position.map(|position| position.next_at);
    Plan { wanted, claims, capacity: profiles.capacity(machine), findings, expires, idle_sources }
}

/// The CPUs whose policy holds a reserved one. Freezing them could leave that CPU with the shared settings.
fn near_reserved(machine: &Machine, pools: &[Pool]) -> CpuSet {
    let reserved: CpuSet =
        pools.iter().filter(|pool| pool.role == Role::Reserved).flat_map(|pool| pool.cpus.iter()).collect();
    let policies = machine.policies.iter().filter(|policy| policy.cpus.overlaps(&reserved));
    policies.flat_map(|policy| policy.cpus.iter()).collect()
}

impl Plan {
    /// Records a write that the kernel refused against the node's Uncore, whatever asked for the idle state, or the
    /// profile of the policy's first CPU.
    pub fn blame(&mut self, node: &Node, failure: &Failure) {
        let named = |kind| ObjectRef { kind, name: node.name.clone() };
        let (object, cpus) = match failure.target {
            Target::Uncore(_) => (named(Kind::Uncore), CpuSet::default()),
            Target::Idle(cpu, index) => {
                let source = self.idle_sources.get(&(cpu, index)).cloned();
                (source.unwrap_or_else(|| named(Kind::CStates)), CpuSet::from_iter([cpu]))
            }
            Target::Policy(cpu) => {
                let pool = self.wanted.pools.iter().find(|pool| pool.cpus.contains(cpu));
                let Some(name) = pool.and_then(|pool| pool.profile.clone()) else { return };
                (ObjectRef { kind: Kind::PowerProfile, name }, CpuSet::from_iter([cpu]))
            }
        };
        let message = format!("cannot write {}: {}", failure.write.attribute(), failure.cause);
        self.findings.at(&object, "spec").on(&cpus).refuse(message);
    }
}

/// What every step of planning reads.
struct Inputs<'a> {
    machine: &'a Machine,
    node: &'a Node,
    objects: &'a Objects,
    profiles: &'a Profiles,
    time_of_day: Option<&'a TimeOfDay>,
    /// The schedule's entry in force.
    entry: Option<&'a Entry<'a>>,
}

impl Inputs<'_> {
    fn scheduled(&self) -> Option<(ObjectRef, &Entry<'_>)> {
        self.time_of_day.map(ObjectRef::of).zip(self.entry)
    }

    /// The CPUs among `ids` that exist. The others are reported.
    fn existing(&self, ids: &[i64], source: &ObjectRef, field: &str, findings: &mut Findings) -> CpuSet {
        let present = &self.machine.present;
        let numbers: CpuSet = ids.iter().filter_map(|&id| Cpu::try_from(id).ok()).collect();
        let absent = numbers.without(present);
        if !absent.is_empty() {
            findings.at(source, field).on(&absent).ignore(format!("not on this machine, which has {present}"));
        }
        if let Some(id) = ids.iter().find(|&&id| Cpu::try_from(id).is_err()) {
            findings.at(source, field).ignore(format!("{id} is not a CPU's number; this machine has {present}"));
        }
        numbers.within(present)
    }
}
