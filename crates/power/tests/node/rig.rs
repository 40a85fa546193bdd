//! One node: a kernel, a journal, objects and pods.

use std::cell::RefCell;

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_api::power::Kind;
use skerry_power::claim::Claim;
use skerry_power::sysfs::Sysfs;
use skerry_power::{Cpu, Journal, JournalError, Machine, Node, Objects, Plan, Store, Tuner, plan};

use crate::kernel::{Driver, EPP, GOVERNOR, Kernel, MAX, MIN, path};

pub const UNTOUCHED: &str = "800-3600 powersave balance_performance";

pub struct Rig {
    pub kernel: Kernel,
    pub journal: RefCell<Journal>,
    pub claims: Vec<Claim>,
    pub now: Timestamp,
    /// Oldest first.
    objects: Vec<(Kind, String, Value)>,
}

impl Rig {
    pub fn new(driver: Driver) -> Self {
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        Self { kernel: Kernel::new(driver), journal: RefCell::default(), claims: Vec::new(), now, objects: Vec::new() }
    }

    /// With the profiles `slow`, `medium` and `fast`.
    pub fn with_profiles(driver: Driver) -> Self {
        let mut rig = Self::new(driver);
        rig.put(Kind::PowerProfile, "slow", "{min: 1000, max: 1000, epp: power, shared: true}");
        rig.put(Kind::PowerProfile, "medium", "{epp: balance_power}");
        rig.put(Kind::PowerProfile, "fast", "{epp: performance, governor: performance}");
        rig
    }

    /// Creates or edits an object, given its spec in YAML.
    pub fn put(&mut self, kind: Kind, name: &str, spec: &str) {
        let mut spec: Value = serde_saphyr::from_str(spec).unwrap();
        spec["name"] = name.into();
        match self.objects.iter_mut().find(|object| (object.0, &*object.1) == (kind, name)) {
            Some(object) => object.2 = spec,
            None => self.objects.push((kind, name.into(), spec)),
        }
    }

    pub fn delete(&mut self, kind: Kind, name: &str) {
        self.objects.retain(|object| (object.0, &*object.1) != (kind, name));
    }

    pub fn start_pod(&mut self, name: &str, profile: &str, cpus: &str) {
        let labels = [("app".into(), name.into())].into();
        let (pod, profile, cpus) = (name.into(), profile.into(), cpus.parse().unwrap());
        self.claims.push(Claim { pod, labels, profile, cpus, ..Claim::default() });
    }

    pub fn clear(&mut self) {
        self.objects.clear();
        self.claims.clear();
    }

    /// The same objects, pods and time, on a machine that has just booted.
    pub fn rebooted(&self, driver: Driver) -> Self {
        Self { objects: self.objects.clone(), claims: self.claims.clone(), now: self.now, ..Self::new(driver) }
    }

    fn all<K: serde::de::DeserializeOwned>(&self, of: Kind) -> Vec<K> {
        let objects = self.objects.iter().zip(0..).filter(|((kind, ..), _)| *kind == of);
        let object = |((_, name, spec), age): (&(Kind, String, Value), i64)| {
            let metadata = json!({"name": name, "creationTimestamp": Timestamp::from_second(age).unwrap()});
            serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
        };
        objects.map(object).collect()
    }

    /// One reconcile by a process that has just started, and may die at any write.
    pub fn reconcile(&self) -> Plan {
        let objects = Objects {
            configs: self.all(Kind::PowerConfig),
            profiles: self.all(Kind::PowerProfile),
            workloads: self.all(Kind::PowerWorkload),
            cstates: self.all(Kind::CStates),
            uncores: self.all(Kind::Uncore),
            schedules: self.all(Kind::TimeOfDay),
        };
        let node = Node { name: "node".into(), labels: [("rack".into(), "a".into())].into() };
        let machine = Machine::read(&self.kernel).unwrap();
        let mut plan = plan(&machine, &node, &objects, &self.claims, self.now);
        if let Ok(applied) = Tuner::new(self).unwrap().apply(&self.kernel, &machine, &plan.wanted) {
            applied.failures.iter().for_each(|failure| plan.blame(&node, failure));
        }
        self.kernel.settle();
        plan
    }

    /// The paths that a reconcile writes.
    pub fn writes(&self) -> Vec<String> {
        self.kernel.written.take();
        self.reconcile();
        self.kernel.written.take()
    }

    /// The findings of a reconcile, one line each.
    pub fn findings(&self) -> Vec<String> {
        let findings = self.reconcile().findings;
        findings.iter().map(|(object, f)| format!("{:?} {object} {}: {}", f.severity, f.field, f.message)).collect()
    }

    /// A CPU's requested range in MHz, governor and preference.
    pub fn scaling(&self, cpu: Cpu) -> String {
        let tree = self.kernel.requested.borrow();
        let get = |attribute| tree.get(&path(cpu, attribute)).map_or("-", String::as_str);
        let mhz = |attribute| get(attribute).parse::<f64>().unwrap() / 1000.0;
        format!("{}-{} {} {}", mhz(MIN), mhz(MAX), get(GOVERNOR), get(EPP))
    }

    pub fn disabled_states(&self, cpu: Cpu) -> Vec<String> {
        let states = Machine::read(&self.kernel).unwrap().idle.remove(&cpu).unwrap();
        states.into_iter().filter(|state| !state.enabled()).map(|state| state.name).collect()
    }
}

impl Store for &Rig {
    fn load(&self) -> Result<Journal, JournalError> {
        Ok(self.journal.borrow().clone())
    }

    fn save(&self, journal: &Journal) -> Result<(), JournalError> {
        self.kernel.spend_life().map_err(|cause| JournalError::Io { path: "journal".into(), cause })?;
        self.journal.replace(journal.clone());
        Ok(())
    }
}
