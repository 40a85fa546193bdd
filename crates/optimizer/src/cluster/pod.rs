//! The little of a pod that right-sizing needs. Ten thousand whole ones would not fit the memory that it has.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skerry_api::amounts::{Allocation, Amounts, Resource};
use skerry_api::federatorai::install::Role;
use skerry_rightsize::present::Position;
use skerry_rightsize::{Kind, UnixTime, parent_of};

use super::indirect::ROLLOUT_HASH;

#[derive(Clone, Debug, Default, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = core::Pod)]
#[serde(from = "core::Pod")]
pub struct Pod {
    pub metadata: ObjectMeta,
    /// The kind and name of its workload.
    pub owner: Option<(Kind, String)>,
    /// Where that is of an operator's own kind.
    pub custom_owner: Option<Box<OwnerReference>>,
    pub created: UnixTime,
    pub node: String,
    /// It has been started and is not on its way out, though its containers may be between runs.
    pub is_live: bool,
    pub qos: Qos,

    pub resize: Option<PendingResize>,
    #[serde(skip)]
    pub containers: Vec<Container>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Qos {
    BestEffort,
    #[default]
    Burstable,
    Guaranteed,
}

/// A pod is Guaranteed if this holds for all its containers.
pub fn is_pinned(Allocation { requests, limits }: &Allocation) -> bool {
    requests == limits && limits.cpu.is_some() && limits.memory.is_some()
}

/// The kubelet's word on a resize that it has not finished.
#[derive(Clone, Debug, Serialize)]
pub struct PendingResize {
    pub has_failed: bool,
    pub message: String,
}

/// A container that runs for the pod's whole life.
#[derive(Clone, Debug, Default)]
pub struct Container {
    pub name: String,
    /// An init container that keeps running.
    pub is_sidecar: bool,
    pub position: Position,
    pub spec: Allocation,
    /// What the kubelet says that it has.
    pub actual: Option<Allocation>,
    /// The resources whose resize policy is `RestartContainer`.
    pub restarts_for: Vec<Resource>,
    /// Those whose present size the executor set, by the API server's record of field managers.
    pub resized: Vec<Resource>,
    /// The runtime's id, while it runs.
    pub id: Option<String>,
    pub is_ready: bool,
    /// When its present run began.
    pub started_at: Option<UnixTime>,
    /// When it last ended, if that was for want of memory.
    pub killed_at: Option<UnixTime>,
}

impl Pod {
    pub fn was_resized(&self) -> bool {
        self.containers.iter().any(|container| !container.resized.is_empty())
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.containers.iter().find(|container| container.name == name)
    }
}

impl Container {
    /// The containers of a pod or a template, without the init containers that end.
    pub fn all(spec: &core::PodSpec) -> Vec<Self> {
        let init = spec.init_containers.iter().flatten().zip(0..=u16::MAX);
        let sidecars = init.filter(|(it, _)| it.restart_policy.as_deref() == Some("Always"));
        let main = spec.containers.iter().zip(0..=u16::MAX).map(|(it, index)| Self::new(it, index, false));
        let mut containers: Vec<_> = main.chain(sidecars.map(|(it, index)| Self::new(it, index, true))).collect();
        containers.shrink_to_fit();
        containers
    }

    fn new(container: &core::Container, index: u16, is_sidecar: bool) -> Self {
        let restarts = |resource: &Resource| {
            let mut policies = container.resize_policy.iter().flatten();
            policies.any(|it| it.resource_name == resource.name() && it.restart_policy == "RestartContainer")
        };
        let Allocation { requests, limits } = container.resources.as_ref().map(allocation).unwrap_or_default();
        let has = |side: fn(&core::ResourceRequirements) -> bool| container.resources.as_ref().is_some_and(side);
        Self {
            name: container.name.clone(),
            is_sidecar,
            position: Position {
                index,
                has_requests: has(|it| it.requests.is_some()),
                has_limits: has(|it| it.limits.is_some()),
            },
            // Kubernetes fills this in for pods, but not for templates.
            spec: Allocation { requests: requests.or(limits), limits },
            restarts_for: Resource::ALL.into_iter().filter(restarts).collect(),
            ..Self::default()
        }
    }

    fn observe(&mut self, status: &core::ContainerStatus) {
        let is_running = status.state.as_ref().is_some_and(|state| state.running.is_some());
        let id = status.container_id.as_deref().filter(|_| is_running);
        let ended = [&status.state, &status.last_state].into_iter().find_map(|it| it.as_ref()?.terminated.as_ref());
        let killed = ended.filter(|ended| ended.reason.as_deref() == Some("OOMKilled"));
        self.actual = status.resources.as_ref().map(allocation);
        self.id = id.and_then(|id| id.rsplit('/').next()).map(Into::into);
        self.is_ready = status.ready;
        let started = status.state.as_ref().and_then(|state| state.running.as_ref()?.started_at.as_ref());
        self.started_at = started.map(|time| crate::unix_time(time.0));
        self.killed_at = killed.and_then(|killed| killed.finished_at.as_ref()).map(|time| crate::unix_time(time.0));
    }

    pub fn is_running(&self) -> bool {
        self.id.is_some()
    }

    fn is_set_by(&self, fields: &Value, resource: Resource) -> bool {
        let list = if self.is_sidecar { "f:initContainers" } else { "f:containers" };
        let resources = &fields["f:spec"][list][format!(r#"k:{{"name":"{}"}}"#, self.name)]["f:resources"];
        ["f:requests", "f:limits"].iter().any(|side| resources[side][format!("f:{}", resource.name())].is_object())
    }

    /// The memory limit that is in force.
    pub fn memory_limit(&self) -> Option<u64> {
        self.actual.and_then(|actual| actual.limits.memory).or(self.spec.limits.memory)
    }
}

impl From<core::Pod> for Pod {
    fn from(pod: core::Pod) -> Self {
        let (owner, executor) = (owner(&pod), Role::Executor.object_name());
        let is_custom = matches!(owner, Some((Kind::Custom(_), _)));
        let custom_owner = super::controller(&pod.metadata).filter(|_| is_custom).cloned().map(Box::new);
        let entry = pod.managed_fields().iter().find(|entry| entry.manager.as_ref() == Some(&executor));
        let set_by_executor = entry.and_then(|entry| entry.fields_v1.clone());
        let (spec, status) = (pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
        let mut containers = Container::all(&spec);
        if let Some(fields) = set_by_executor {
            for container in &mut containers {
                container.resized =
                    Resource::ALL.into_iter().filter(|it| container.is_set_by(&fields.0, *it)).collect();
            }
        }
        for reported in status.container_statuses.iter().chain(&status.init_container_statuses).flatten() {
            containers.iter_mut().filter(|it| it.name == reported.name).for_each(|it| it.observe(reported));
        }
        Self {
            owner,
            custom_owner,
            created: pod.metadata.creation_timestamp.as_ref().map_or(0, |time| crate::unix_time(time.0)),
            node: spec.node_name.unwrap_or_default(),
            is_live: status.phase.as_deref() == Some("Running") && pod.metadata.deletion_timestamp.is_none(),
            qos: match status.qos_class.as_deref() {
                Some("BestEffort") => Qos::BestEffort,
                Some("Guaranteed") => Qos::Guaranteed,
                _ => Qos::Burstable,
            },
            resize: status.conditions.iter().flatten().find_map(pending_resize),
            containers,
            metadata: super::identity(pod.metadata),
        }
    }
}

/// Deployments, Rollouts and CronJobs name what they make after themselves, so that need not be looked up.
fn owner(pod: &core::Pod) -> Option<(Kind, String)> {
    let owner = super::controller(&pod.metadata)?;
    let without_hash = |label| owner.name.strip_suffix(pod.labels().get(label)?)?.strip_suffix('-');
    let (kind, name) = match (owner.api_version.as_str(), owner.kind.as_str()) {
        ("apps/v1", "StatefulSet") => (Kind::StatefulSet, owner.name.as_str()),
        ("apps/v1", "DaemonSet") => (Kind::DaemonSet, owner.name.as_str()),
        ("apps/v1", "ReplicaSet") => match without_hash(ROLLOUT_HASH) {
            Some(name) => (Kind::Rollout, name),
            None => (Kind::Deployment, without_hash("pod-template-hash")?),
        },
        ("batch/v1", "Job") => parent_of(&owner.name).filter(|(kind, _)| *kind == Kind::CronJob)?,
        // A pod that ends is one run of a pipeline, whose owner is never seen again.
        (group, kind) if group.contains('.') && pod.spec.as_ref()?.restart_policy.as_deref() == Some("Always") => {
            (Kind::Custom(kind.into()), owner.name.as_str())
        }
        _ => return None,
    };
    Some((kind, name.into()))
}

fn pending_resize(condition: &core::PodCondition) -> Option<PendingResize> {
    let is_about_resize = matches!(condition.type_.as_str(), "PodResizePending" | "PodResizeInProgress");
    let reason = condition.reason.as_deref().unwrap_or("InProgress");
    (is_about_resize && condition.status == "True").then(|| PendingResize {
        has_failed: matches!(reason, "Infeasible" | "Error"),
        message: [Some(reason), condition.message.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(": "),
    })
}

fn allocation(resources: &core::ResourceRequirements) -> Allocation {
    Allocation {
        requests: Amounts::read(resources.requests.as_ref()),
        limits: Amounts::read(resources.limits.as_ref()),
    }
}
