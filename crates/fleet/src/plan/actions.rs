//! The planner's output.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use skerry_api::skerry::Phase;

use super::observed::{HostState, Pods, Role};

/// How often to look at what no watch shows, and may end at any moment.
pub const POLL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What else keeps the cluster from being as it should.
    pub waits: Vec<Wait>,
    /// What costs too much to observe every time. A plan that asks is safe, and one made with the answers gets further.
    pub questions: BTreeSet<Question>,
    /// When to plan again, even if nothing is seen to change.
    pub next: Option<Timestamp>,
    /// What waits for a maintenance window.
    pub deferred: Option<String>,
    busy: BTreeSet<String>,
    disturbs_control_plane: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// Absent for a step of the whole cluster.
    pub host: Option<String>,
    #[serde(flatten)]
    pub action: Action,
    /// What is done, and why.
    pub message: String,
}

/// Each `server` is a control-plane host whose member of etcd is healthy.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "action", rename_all_fields = "camelCase")]
pub enum Action {
    /// Changes only the membership.
    Enter {
        phase: Phase,
    },
    MarkLeaving,
    /// Orders the host switched off and on.
    PowerCycle,
    MarkDead {
        is_dead: bool,
    },
    /// Starts the first member of etcd, and makes the host a node.
    Bootstrap {
        version: String,
    },
    /// Sends what a later step needs.
    Preload {
        version: String,
    },
    /// Sets the host up. With a server, it first becomes a member of etcd.
    Join {
        version: String,
        server: Option<String>,
    },
    /// Restarts the services that differ from what the node should run.
    Restart {
        version: String,
    },
    /// Does what is due on its operating system, and reboots it if that takes one. It is repeated until the host is back.
    UpdateOs,
    /// Sends the settings that need no restart.
    Refresh,
    RestartKubelet,
    /// Runs a pod that calls a Service by name.
    Probe,
    /// Ends an update, once the cluster's controllers are at work again.
    CheckControllers,
    Evict,
    /// Has its machine switched off, or notes anew why it is off and until when.
    Sleep {
        reason: String,
        until: Option<Timestamp>,
    },
    /// Sets how many hosts an autoscaled pool is to hold.
    Resize {
        pool: String,
        size: usize,
    },
    /// Deletes the Node, and has the machine wiped. With a server, the host first leaves etcd.
    Release {
        server: Option<String>,
    },
    /// For a member that no host has the data of.
    RemoveMember {
        id: u64,
        server: String,
    },
    /// Tells etcd the new address of the host's member.
    UpdateMember {
        id: u64,
        server: String,
    },
    /// Takes a snapshot, and makes this version, with its new components, the one to roll out.
    BeginUpgrade {
        version: String,
        server: String,
    },
    /// The same without a snapshot, in place of a release that has failed to start.
    CorrectUpgrade {
        version: String,
    },
    FinishUpgrade,
    /// Stops etcd, so that every host is set up anew from the snapshot.
    Restore {
        snapshot: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Wait {
    pub host: Option<String>,
    #[serde(skip)]
    pub severity: Severity,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The cluster is Ready all the same.
    Notice,
    Progress,
    Failure,
    /// It waits for its user.
    Stall,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Etcd,
    /// Of the host of this name.
    Pods(String),
}

impl Action {
    /// The reason that a cluster reports while this is under way.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Enter { phase: Phase::Installing } | Self::Preload { .. } | Self::Restore { .. } => "Installing",
            Self::Bootstrap { .. } | Self::Join { .. } => "Joining",
            Self::Enter { phase: Phase::Active } | Self::Probe | Self::RestartKubelet => "Verifying",
            Self::Enter { phase: Phase::Draining } | Self::MarkLeaving | Self::Release { .. } => "Draining",
            Self::PowerCycle => "Repairing",
            Self::MarkDead { .. } | Self::Resize { .. } => "Allocating",
            _ => "Updating",
        }
    }

    /// Whether, on a control-plane host, it changes etcd's members or takes one down.
    fn disturbs(&self) -> bool {
        matches!(
            self,
            Self::Join { .. }
                | Self::Restart { .. }
                | Self::UpdateOs
                | Self::Release { server: Some(_) }
                | Self::UpdateMember { .. }
        )
    }
}

impl Plan {
    /// Does nothing if the host has a step already, or if this would be the second to disturb the control plane.
    pub(super) fn step(&mut self, host: &HostState, action: Action, message: impl Display) {
        if !(self.disturbs_control_plane && host.role == Role::ControlPlane && action.disturbs()) {
            self.step_regardless_of_quorum(host, action, message);
        }
    }

    pub(super) fn step_regardless_of_quorum(&mut self, host: &HostState, action: Action, message: impl Display) {
        if self.busy.insert(host.name.clone()) {
            self.disturbs_control_plane |= host.role == Role::ControlPlane && action.disturbs();
            self.steps.push(Step { host: Some(host.name.clone()), action, message: message.to_string() });
        }
    }

    pub(super) fn enter(&mut self, host: &HostState, phase: Phase, message: impl Display) {
        self.step(host, Action::Enter { phase }, message);
    }

    /// In place of any step that the host has, unless that is one of repair or of its departure.
    pub(super) fn overrule(&mut self, host: &HostState, action: Action, message: impl Display) {
        let toward_sleep = |action: &Action| {
            matches!(
                action,
                Action::Evict | Action::Sleep { .. } | Action::Resize { .. } | Action::Enter { phase: Phase::Empty }
            )
        };
        if let Some(at) =
            self.steps.iter().position(|it| it.host.as_ref() == Some(&host.name) && toward_sleep(&it.action))
        {
            self.steps.remove(at);
            self.busy.remove(&host.name);
        }
        self.step(host, action, message);
    }

    /// Whether it wakes the host, or calls off its drain.
    pub(super) fn rouses(&self, host: &HostState) -> bool {
        let mut own = self.steps.iter().filter(|step| step.host.as_ref() == Some(&host.name));
        own.any(|step| matches!(step.action, Action::Enter { phase: Phase::Active | Phase::Waking }))
    }

    pub(super) fn begins_update(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Enter { phase } if phase.is_updating()))
    }

    pub(super) fn cluster_step(&mut self, action: Action, message: impl Display) {
        self.disturbs_control_plane = true;
        self.note(action, message);
    }

    /// A step of the whole cluster that leaves its control plane alone.
    pub(super) fn note(&mut self, action: Action, message: impl Display) {
        self.steps.push(Step { host: None, action, message: message.to_string() });
    }

    pub(super) fn wait(
        &mut self,
        host: Option<&HostState>,
        severity: Severity,
        reason: &'static str,
        message: impl Display,
    ) {
        let host = host.map(|host| host.name.clone());
        self.waits.push(Wait { host, severity, reason, message: message.to_string() });
    }

    /// The earliest of several calls wins.
    pub(super) fn wake_at(&mut self, time: Timestamp) {
        self.next = Some(self.next.map_or(time, |next| next.min(time)));
    }

    pub(super) fn wake_in(&mut self, now: Timestamp, delay: Duration) {
        self.wake_at(now.saturating_add(delay).unwrap_or(now));
    }

    /// `None` until the question is answered. A host without a Node has none.
    pub(super) fn ask_pods(&mut self, host: &HostState) -> Option<Pods> {
        let pods = host.node.as_ref().map_or(Some(Pods::default()), |node| node.pods.clone());
        self.questions.extend(pods.is_none().then(|| Question::Pods(host.name.clone())));
        pods
    }
}

/// The longer a wait has lasted, the less often it is worth a look.
pub fn patience_after(since: Timestamp, now: Timestamp) -> Duration {
    (now.duration_since(since).unsigned_abs() / 30).max(Duration::from_millis(300))
}
