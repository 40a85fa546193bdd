//! How each power kind differs in what it waits for and in its status.

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::Serialize;
use skerry_api::condition::Conditioned;
use skerry_api::keys;
use skerry_api::power::{
    CStates, CStatesStatus, PowerConfig, PowerConfigStatus, PowerProfile, PowerProfileStatus, PowerWorkload,
    PowerWorkloadStatus, TimeOfDay, TimeOfDayStatus, Uncore, UncoreStatus,
};
use skerry_power::PowerObject;
use skerry_power::profile::default_profile;
use skerry_power::schedule::Schedule;
use skerry_reconcile::{Kind, Outcome, Result, Verdict};

use super::context::Context;
use super::rollup::Rollup;

pub(super) trait Reported: Kind + PowerObject + Conditioned {
    type Status: Default + Serialize + Send + Sync;

    /// Completes "no node …".
    fn addressing(&self) -> String {
        format!("is named {}, as metadata.name says", self.name_any())
    }

    /// Does the kind's own work, if it has any, and says where the object stands.
    fn settle(&self, context: &Context) -> impl Future<Output = Result<Rollup>> + Send {
        async { Ok(context.roll_up(self)) }
    }

    fn outcome(&self, rollup: Rollup) -> Outcome<Self::Status> {
        rollup.with(Self::Status::default())
    }
}

impl Reported for CStates {
    type Status = CStatesStatus;
}

impl Reported for Uncore {
    type Status = UncoreStatus;
}

impl Reported for PowerProfile {
    type Status = PowerProfileStatus;

    fn addressing(&self) -> String {
        "can use it".into()
    }
}

impl Reported for PowerWorkload {
    type Status = PowerWorkloadStatus;

    fn addressing(&self) -> String {
        match self.spec.workload_nodes.as_ref().filter(|_| !self.spec.all_cores) {
            Some(node) => format!("is named {}, as spec.workloadNodes.name says", node.name),
            None => "matches spec.powerNodeSelector".into(),
        }
    }

    async fn settle(&self, context: &Context) -> Result<Rollup> {
        let Some(node) = self.spec.workload_nodes.as_ref().filter(|_| self.is_from_pods()) else {
            return Ok(context.roll_up(self));
        };
        let verdict = Verdict::ready(format!("kept by the agent from the pods on {}", node.name));
        Ok(Rollup { nodes: vec![node.name.clone()], ..verdict.into() })
    }

    fn outcome(&self, rollup: Rollup) -> Outcome<Self::Status> {
        let nodes = rollup.nodes.join(",");
        rollup.with(PowerWorkloadStatus { nodes, ..Default::default() })
    }
}

impl Reported for TimeOfDay {
    type Status = TimeOfDayStatus;

    fn outcome(&self, rollup: Rollup) -> Outcome<Self::Status> {
        let (now, schedule) = (Timestamp::now(), Schedule::parse(&self.spec).ok());
        let Some(position) = schedule.as_ref().and_then(|schedule| schedule.at(now)) else {
            return rollup.with(TimeOfDayStatus::default());
        };
        let status = TimeOfDayStatus {
            last_schedule: position.current.spec.time.clone(),
            next_schedule: position.next.spec.time.clone(),
            power_profile: position.current.spec.power_profile.clone(),
            ..Default::default()
        };
        rollup.with(status).recheck_in(now.duration_until(position.next_at).unsigned_abs())
    }
}

impl Reported for PowerConfig {
    type Status = PowerConfigStatus;

    fn addressing(&self) -> String {
        "matches spec.powerNodeSelector".into()
    }

    async fn settle(&self, context: &Context) -> Result<Rollup> {
        if let Some(older) = context.configs().config().filter(|oldest| oldest.uid() != self.uid()) {
            let message = format!("PowerConfig {} came first, and only one is in force; merge them", older.name_any());
            return Ok(Verdict::stalled("Superseded", message).into());
        }
        keep_default_profiles(self, context).await?;
        Ok(context.roll_up(self))
    }

    fn outcome(&self, rollup: Rollup) -> Outcome<Self::Status> {
        let nodes = rollup.nodes.clone();
        rollup.with(PowerConfigStatus { nodes, ..Default::default() })
    }
}

/// Creates the listed defaults that are missing, and deletes its own that are no longer listed. None is ever edited.
async fn keep_default_profiles(config: &PowerConfig, context: &Context) -> Result<()> {
    let (listed, namespace) = (&config.spec.power_profiles, Some(context.namespace.as_str()));
    for spec in listed.iter().filter_map(|name| default_profile(name)) {
        if context.profiles.get(namespace, &spec.name).is_none() {
            let mut profile = PowerProfile::new(&spec.name.clone(), spec);
            profile.metadata.namespace = config.namespace();
            profile.owner_references_mut().extend(config.owner_ref(&()));
            context.profiles.create(&profile).await?;
        }
    }
    let is_ours =
        |profile: &PowerProfile| profile.namespace() == config.namespace() && keys::is_owned_by(profile, config);
    for profile in context.profiles.filter(|profile| is_ours(profile) && !listed.contains(&profile.name_any())) {
        context.profiles.delete(&profile).await?;
    }
    Ok(())
}
