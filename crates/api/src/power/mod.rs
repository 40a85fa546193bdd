//! `power.intel.com/v1`: the kinds of Kubernetes Power Manager.

mod config;
mod cstates;
mod node;
mod profile;
mod report;
mod time_of_day;
mod uncore;
mod workload;

pub use config::{PowerConfig, PowerConfigSpec, PowerConfigStatus};
pub use cstates::{CStates, CStatesSpec, CStatesStatus, IdleStates};
pub use node::{Frequencies, GuaranteedPod, PowerNode, PowerNodeCpuState, PowerNodeSpec, PowerNodeStatus};
pub use profile::{PowerProfile, PowerProfileSpec, PowerProfileStatus};
pub use report::{Finding, Kind, ObjectReport, Severity};
pub use time_of_day::{PodSelector, PodTarget, Requirement, ScheduleEntry, TimeOfDay, TimeOfDaySpec, TimeOfDayStatus};
pub use uncore::{DieSelector, Uncore, UncoreSpec, UncoreStatus};
pub use workload::{Container, PowerWorkload, PowerWorkloadSpec, PowerWorkloadStatus, ReservedCpus, WorkloadNode};

crate::condition::conditioned!(CStates, PowerConfig, PowerNode, PowerProfile, PowerWorkload, TimeOfDay, Uncore);

/// Followed by a profile's name, this is the resource that pods request.
pub const RESOURCE_PREFIX: &str = "power.intel.com/";

/// Where power objects take effect unless the agent and operator are told otherwise.
pub const DEFAULT_NAMESPACE: &str = "intel-power";

/// Where a machine's original settings are kept. The agent and `skerry power` share it, and so exclude each other.
pub const STATE_DIR: &str = "/var/lib/skerry-power";
