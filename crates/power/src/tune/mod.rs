//! Applies a wanted state: saves the originals, writes the difference, and forgets what it has given back.

mod changes;
mod journal;

use std::collections::BTreeSet;
use std::io;

pub use changes::{Change, Target, Write, changes};
use journal::Adjusted;
pub use journal::{Journal, JournalError, JournalFile, Store};

use crate::sysfs::Sysfs;
use crate::{Kilohertz, Machine, Wanted};

/// The one writer of a machine's power settings. It may be killed at any point: the next one carries on.
pub struct Tuner<S> {
    store: S,
    /// What the store holds.
    saved: Journal,
}

/// The outcome of one reconcile.
#[derive(Debug, Default)]
pub struct Applied {
    pub written: Vec<Change>,
    pub failures: Vec<Failure>,
}

/// A write that failed. The rest of its target's writes were not tried; other targets' were.
#[derive(Debug)]
pub struct Failure {
    pub target: Target,
    pub write: Write,
    pub cause: io::Error,
}

impl<S: Store> Tuner<S> {
    pub fn new(store: S) -> Result<Self, JournalError> {
        Ok(Self { saved: store.load()?, store })
    }

    /// Brings `sysfs`, from which `machine` was just read, to `wanted`. An empty `wanted` restores everything.
    pub fn apply(&mut self, sysfs: &dyn Sysfs, machine: &Machine, wanted: &Wanted) -> Result<Applied, JournalError> {
        let mut journal = self.saved.clone();
        remember_originals(&mut journal, machine, wanted);
        self.save(&journal)?;

        let mut applied = Applied::default();
        for change in changes(machine, wanted, &journal) {
            let mut results = change.writes.iter().map(|write| (write, sysfs.write(&write.path, &write.to)));
            match results.find_map(|(write, result)| Some((write.clone(), result.err()?))) {
                Some((write, cause)) => applied.failures.push(Failure { target: change.target, write, cause }),
                None => applied.written.push(change),
            }
        }

        let mut unsettled = note_adjustments(&mut journal, sysfs, &applied.written);
        unsettled.extend(applied.failures.iter().map(|failure| &failure.target));
        forget_restored(&mut journal, machine, wanted, &unsettled);
        journal.pools.clone_from(&wanted.pools);
        self.save(&journal)?;
        Ok(applied)
    }

    fn save(&mut self, journal: &Journal) -> Result<(), JournalError> {
        if *journal != self.saved {
            self.store.save(journal)?;
            self.saved.clone_from(journal);
        }
        Ok(())
    }
}

/// A setting is saved when it is first wanted, even if it is right already, so that later drift is not taken for it.
fn remember_originals(journal: &mut Journal, machine: &Machine, wanted: &Wanted) {
    for policy in machine.policies.iter().filter(|policy| wanted.scaling.contains_key(&policy.id)) {
        journal.scaling.entry(policy.id).or_insert_with(|| policy.scaling.clone());
    }
    for &(cpu, index) in wanted.idle.keys() {
        if let Some(state) = machine.idle.get(&cpu).and_then(|states| states.get(index)) {
            journal.idle.entry(cpu).or_default().entry(index).or_insert(state.enabled());
        }
    }
    for domain in machine.uncore.iter().filter(|domain| wanted.uncore.contains_key(&domain.name)) {
        journal.uncore.entry(domain.name.clone()).or_insert(domain.range);
    }
}

/// Reads the limits back and notes those that the kernel shows differently. Returns their targets.
fn note_adjustments<'a>(journal: &mut Journal, sysfs: &dyn Sysfs, written: &'a [Change]) -> BTreeSet<&'a Target> {
    let shown = |path: &str| sysfs.read(path).ok().and_then(|text| text.parse::<Kilohertz>().ok());
    let limits = || written.iter().flat_map(|change| change.limits.iter().map(move |limit| (&change.target, limit)));
    if limits().any(|(_, (path, written))| shown(path) != Some(*written)) {
        sysfs.settle();
    }
    let mut targets = BTreeSet::new();
    for (target, &(ref path, written)) in limits() {
        journal.adjusted.remove(path);
        if let Some(shown) = shown(path).filter(|&shown| shown != written) {
            journal.adjusted.insert(path.clone(), Adjusted { written, shown });
            targets.insert(target);
        }
    }
    targets
}

/// An original is kept while its CPU is offline or frozen, or its restoring has yet to show.
fn forget_restored(journal: &mut Journal, machine: &Machine, wanted: &Wanted, unsettled: &BTreeSet<&Target>) {
    for policy in &machine.policies {
        let kept = wanted.scaling.contains_key(&policy.id) || policy.cpus.overlaps(&wanted.frozen);
        if !kept && !unsettled.contains(&Target::Policy(policy.id)) {
            journal.scaling.remove(&policy.id);
        }
    }
    journal.idle.retain(|&cpu, states| {
        if machine.online.contains(cpu) && !wanted.frozen.contains(cpu) {
            states.retain(|&n, _| wanted.idle.contains_key(&(cpu, n)) || unsettled.contains(&Target::Idle(cpu, n)));
        }
        !states.is_empty()
    });
    for name in machine.uncore.iter().map(|domain| &domain.name) {
        let kept = wanted.uncore.contains_key(name) || wanted.uncore_frozen;
        if !kept && !unsettled.contains(&Target::Uncore(name.clone())) {
            journal.uncore.remove(name);
        }
    }
}
