//! The profiles that a plan can use, by name.

use std::collections::BTreeMap;

use kube::ResourceExt;

use crate::profile::{Profile, default_profile};
use crate::{Findings, Machine, ObjectRef, Objects, Pool};

/// An invalid profile is known by name, with no content.
pub(super) struct Profiles(BTreeMap<String, Option<Profile>>);

impl Profiles {
    /// The defaults that the PowerConfig lists count at once, before the operator has created them.
    pub fn gather(objects: &Objects, findings: &mut Findings) -> Self {
        let mut profiles = BTreeMap::new();
        if let Some(config) = objects.config() {
            findings.check(config);
            let defaults = config.spec.power_profiles.iter().filter_map(|name| default_profile(name));
            profiles.extend(defaults.map(|spec| (spec.name.clone(), Profile::parse(&spec).ok())));
        }
        for profile in &objects.profiles {
            findings.check(profile);
            profiles.insert(profile.name_any(), Profile::parse(&profile.spec).ok());
        }
        Self(profiles)
    }

    pub fn get(&self, name: &str) -> Option<&Profile> {
        self.0.get(name)?.as_ref()
    }

    pub fn of(&self, pool: &Pool) -> Option<&Profile> {
        self.get(pool.profile.as_ref()?)
    }

    pub fn is_invalid(&self, pool: &Pool) -> bool {
        pool.profile.as_ref().is_some_and(|name| matches!(self.0.get(name), Some(None)))
    }

    pub fn exists(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Reports a field that names a profile which cannot be used.
    pub fn require(&self, name: &str, source: &ObjectRef, field: &str, findings: &mut Findings) {
        match self.0.get(name) {
            Some(Some(_)) => {}
            Some(None) => findings.at(source, field).refuse(format!("PowerProfile {name} is invalid; fix it")),
            None => findings.at(source, field).refuse(format!("there is no PowerProfile named {name}; create it")),
        }
    }

    pub fn capacity(&self, machine: &Machine) -> BTreeMap<String, usize> {
        if machine.policies.is_empty() {
            return BTreeMap::new();
        }
        let offered = |(name, profile): (&String, &Option<Profile>)| {
            Some((name.clone(), profile.as_ref()?.capacity(machine.online.len())?))
        };
        self.0.iter().filter_map(offered).collect()
    }
}
