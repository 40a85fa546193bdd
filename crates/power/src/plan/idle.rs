//! Decides each CPU's idle states: first its profile's latency limit, then its own map or else its pool's.

use std::collections::BTreeMap;

use skerry_api::power::{CStatesSpec, IdleStates, Kind};

use super::{Inputs, Pool, Role};
use crate::objects::addressing;
use crate::{Cpu, CpuSet, Findings, Machine, ObjectRef};

/// By CPU and the state's index: whether it is enabled, and the object that says so.
type States = BTreeMap<(Cpu, usize), (bool, ObjectRef)>;

pub(super) fn states(inputs: &Inputs, pools: &[Pool], findings: &mut Findings) -> States {
    let mut states = latency_limits(inputs, pools);
    let scheduled = inputs
        .scheduled()
        .and_then(|(source, entry)| Some((source, format!("{}.cState", entry.field), entry.spec.c_state.as_ref()?)));
    let standing = addressing(&inputs.objects.cstates, inputs.node).pop();
    let standing = standing.map(|object| (ObjectRef::of(object), "spec".into(), &object.spec));
    if let (Some((schedule, ..)), Some((standing, ..))) = (&scheduled, &standing) {
        findings.at(standing, "spec").warn(format!("{schedule} replaces it at this time of day"));
    }
    if let Some((source, field, spec)) = scheduled.or(standing) {
        let maps = Maps { inputs, pools, source: &source, field: &field };
        for (field, cpus, map) in maps.with_their_cpus(spec, findings) {
            for (name, &enabled) in map {
                for cpu in cpus.iter() {
                    match switch(inputs.machine, cpu, name) {
                        Ok(index) => drop(states.insert((cpu, index), (enabled, source.clone()))),
                        Err(why) => {
                            findings.at(&source, format!("{field}.{name}")).on(&CpuSet::from_iter([cpu])).ignore(why)
                        }
                    }
                }
            }
        }
    }
    states
}

fn latency_limits(inputs: &Inputs, pools: &[Pool]) -> States {
    let mut states = States::new();
    for pool in pools {
        let Some(limit) = inputs.profiles.of(pool).and_then(|profile| profile.max_idle_latency) else { continue };
        let profile = ObjectRef { kind: Kind::PowerProfile, name: pool.profile.clone().unwrap_or_default() };
        for cpu in pool.cpus.iter() {
            let all = inputs.machine.idle.get(&cpu).into_iter().flatten().enumerate();
            let slow = all.filter(|(_, state)| state.latency_microseconds > limit && state.disable.is_some());
            states.extend(slow.map(|(index, _)| ((cpu, index), (false, profile.clone()))));
        }
    }
    states
}

/// The index of the state called `name`, if it can be switched.
fn switch(machine: &Machine, cpu: Cpu, name: &str) -> Result<usize, String> {
    let states = machine.idle.get(&cpu).map_or(&[][..], Vec::as_slice);
    match states.iter().enumerate().find(|(_, state)| state.name == name) {
        Some((index, state)) if state.disable.is_some() => Ok(index),
        Some(_) => Err("this kernel cannot switch idle states".into()),
        None if states.is_empty() => Err("the kernel offers no idle states".into()),
        None => {
            let names: Vec<_> = states.iter().map(|state| state.name.as_str()).collect();
            Err(format!("no such idle state; there are {}", names.join(", ")))
        }
    }
}

/// The maps of a CStates or of a schedule's entry.
struct Maps<'a> {
    inputs: &'a Inputs<'a>,
    pools: &'a [Pool],
    source: &'a ObjectRef,
    field: &'a str,
}

impl Maps<'_> {
    /// Each map with its path and the online CPUs that it governs.
    fn with_their_cpus<'s>(
        &self,
        spec: &'s CStatesSpec,
        findings: &mut Findings,
    ) -> Vec<(String, CpuSet, &'s IdleStates)> {
        let Self { inputs, source, field, .. } = *self;
        let untouchable = self.cpus(|pool| pool.profile.is_none());
        let mut maps = Vec::new();
        for (number, map) in &spec.individual {
            let field = format!("{field}.individualCoreCStates.{number}");
            let Ok(id) = number.parse() else {
                findings.at(source, field).ignore(format!("{number:?} is not a CPU's number"));
                continue;
            };
            let cpu = inputs.existing(&[id], source, &field, findings).within(&inputs.machine.online);
            if cpu.overlaps(&untouchable) {
                findings.at(source, field).on(&cpu).ignore("reserved without a profile, and so left untouched");
            } else {
                maps.push((field, cpu, map));
            }
        }

        let individual: CpuSet = maps.iter().flat_map(|(_, cpus, _)| cpus.iter()).collect();
        for (profile, map) in &spec.exclusive {
            let field = format!("{field}.exclusivePoolCStates.{profile}");
            if !inputs.profiles.exists(profile) {
                findings.at(source, &field).ignore(format!("there is no PowerProfile named {profile}"));
            }
            let cpus = self.cpus(|pool| pool.role == Role::Exclusive && pool.profile.as_ref() == Some(profile));
            maps.push((field, cpus.without(&individual), map));
        }

        // Until a shared workload arrives, nobody has said which CPUs are reserved.
        let (field, shared) = (format!("{field}.sharedPoolCStates"), self.cpus(|pool| pool.role == Role::Shared));
        if shared.is_empty() && !spec.shared.is_empty() {
            findings.at(source, &field).ignore("the node has no shared pool; add a PowerWorkload with allCores");
        }
        maps.push((field, shared.without(&individual), &spec.shared));
        maps
    }

    fn cpus(&self, of: impl Fn(&Pool) -> bool) -> CpuSet {
        let cpus = self.pools.iter().filter(|pool| of(pool)).flat_map(|pool| pool.cpus.iter());
        cpus.filter(|&cpu| self.inputs.machine.online.contains(cpu)).collect()
    }
}
