//! An AlamedaRecommendation that the executor acts on.

use skerry_api::amounts::Amounts;
use skerry_api::autoscaling::{AlamedaRecommendation, ExecutionState, Mode};
use skerry_api::federatorai::install;
use skerry_api::keys;
use skerry_consolidate::UnixTime;

#[derive(Debug, PartialEq)]
pub struct Recommendation {
    pub namespace: String,
    pub name: String,
    /// Its owner's UID and name.
    pub workload: String,
    pub workload_name: String,
    pub advice: Advice,
    /// From when it is stale, which is 0 if it says that it is.
    pub valid_until: UnixTime,
    /// It is paused, or the executor cannot do all that it says.
    pub is_blocked: bool,
}

#[derive(Debug, PartialEq)]
pub enum Advice {
    /// The next hour's requests, by container.
    Resize(Vec<(String, Amounts)>),
    Scale {
        replicas: u32,
    },
}

impl Recommendation {
    /// Nothing for mere advice, or for one that the optimizer did not write.
    pub fn read(mut object: AlamedaRecommendation) -> Option<Self> {
        let (status, is_paused) =
            (object.status.take().filter(|_| install::is_managed(&object))?, keys::is_paused(&object));
        let sizes = object.spec.containers.into_iter().map(|it| (it.name, it.resources.requests));
        let advice = match status.mode? {
            Mode::Advise => return None,
            Mode::Resize => Advice::Resize(sizes.collect()),
            Mode::Scale => Advice::Scale { replicas: status.replicas.map_or(0, |plan| plan.now) },
        };
        let owner = object.metadata.owner_references?.into_iter().next()?;
        Some(Self {
            namespace: object.metadata.namespace?,
            name: object.metadata.name?,
            workload: owner.uid,
            workload_name: owner.name,
            advice,
            valid_until: status.valid_until.filter(|_| !status.stale).map_or(0, |time| crate::unix_time(time.0)),
            is_blocked: is_paused || status.execution.is_some_and(|it| it.state == ExecutionState::Blocked),
        })
    }

    pub fn is_stale(&self, now: UnixTime) -> bool {
        self.valid_until <= now
    }
}
