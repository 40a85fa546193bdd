//! What is known of a node: its MLSysOpsNode first, and then what its Node says of itself.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Node;
use skerry_api::amounts::{Amounts, Resource, quantity};
use skerry_api::keys::{self, LEAVING_TAINT, label};
use skerry_api::mlsysops::{Gpu, Hardware, NodeDescription, NodeEnvironment, Sensor};

use crate::design::{Design, gibibytes};
use crate::directory::Directory;
use crate::survey::{Candidate, Survey};

/// As long as Kubernetes leaves pods on a node that is not Ready.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
pub const GPU: &str = "nvidia.com/gpu";

#[derive(Clone, Debug, PartialEq)]
pub enum Availability {
    /// A sleeping node is too: a pod that waits for it wakes it.
    Open,
    /// It keeps what it has, and is given nothing new.
    Closed(String),
    Lost(String),
}

pub struct Facts<'a> {
    pub name: &'a str,
    pub availability: Availability,
    pub is_asleep: bool,
    pub is_transient: bool,
    pub is_mobile: bool,
    pub layer: Option<String>,
    pub site: BTreeMap<String, String>,
    /// The key of its site, if that is not told by its own labels.
    pub linked_site: Option<&'a str>,
    pub labels: &'a [String],
    pub sensors: &'a [Sensor],
    pub environment: NodeEnvironment,
    pub hardware: Hardware,
    /// In GiB.
    pub disk: Option<f64>,
    /// The most that pods can request.
    pub capacity: Amounts,
    /// What other apps and workloads leave of that.
    pub room: Amounts,
    /// The GPUs that a pod can be given.
    pub gpus: f64,
    pub accelerators: Vec<&'static str>,
}

impl<'a> Facts<'a> {
    /// Of each of a cluster's nodes, by name.
    pub fn all(
        design: &Design,
        directory: &'a Directory,
        cluster: &Candidate,
        survey: &'a Survey,
        now: Timestamp,
    ) -> Vec<Self> {
        let mut all = Vec::from_iter(survey.nodes.iter().filter_map(|node| {
            let name = node.metadata.name.as_deref()?;
            let described = directory.describe(name, &cluster.name, &design.home);
            let site =
                directory.site_of(name, described, cluster).filter(|_| keys::label_of(node, label::SITE).is_none());
            let mut facts = Self::of(name, node, described, site.map(|it| it.labels.clone()).unwrap_or_default(), now);
            facts.linked_site = site.map(|it| it.key.as_str());
            let taken = |resource| survey.requested_by_others(name, &design.namespace, resource);
            facts.room = Amounts::from_fn(|resource| Some(facts.capacity[resource]?.saturating_sub(taken(resource))));
            Some(facts)
        }));
        all.sort_by_key(|facts| facts.name);
        all
    }

    fn of(
        name: &'a str,
        node: &'a Node,
        described: Option<&'a NodeDescription>,
        mut site: BTreeMap<String, String>,
        now: Timestamp,
    ) -> Self {
        site.extend(label::OF_SITE.into_iter().filter_map(|key| Some((key.into(), keys::label_of(node, key)?.into()))));
        let (mut environment, mut hardware) =
            described.map(|it| (it.environment.clone(), it.hardware.clone())).unwrap_or_default();
        let status = node.status.as_ref();
        if let Some(info) = status.and_then(|status| status.node_info.as_ref()) {
            let first_word =
                |text: &str| text.split([' ', ':']).next().filter(|it| !it.is_empty()).map(str::to_lowercase);
            environment.os = environment.os.or(first_word(&info.os_image));
            hardware.cpu.architecture = hardware.cpu.architecture.or(first_word(&info.architecture));
            if environment.container_runtime.is_empty() {
                environment.container_runtime.extend(first_word(&info.container_runtime_version));
            }
        }
        let allocatable = status.and_then(|status| status.allocatable.as_ref());
        let devices = |sort: &str| {
            let named = allocatable.into_iter().flatten().filter(|(name, _)| name.contains(sort));
            named.filter_map(|(_, count)| quantity(&count.0)).fold(0.0, f64::max)
        };
        if devices("/gpu") > 0.0 {
            hardware.gpu.get_or_insert_with(Gpu::default);
        }
        if devices("fpga") > 0.0 {
            hardware.fpga.get_or_insert_default();
        }
        let present =
            [("gpu", hardware.gpu.is_some()), ("fpga", hardware.fpga.is_some()), ("tpu", devices("/tpu") > 0.0)];
        let storage = status.and_then(|status| quantity(&status.capacity.as_ref()?.get("ephemeral-storage")?.0));
        // No description makes the scheduler give more than the Node has.
        let capacity = Amounts::from_fn(|resource| {
            let (count, unit) = match resource {
                Resource::Cpu => (hardware.cpu.cores, 1000),
                Resource::Memory => (hardware.memory, 1 << 30),
            };
            let stated = count.map(|count| u64::try_from(count).unwrap_or(0).saturating_mul(unit));
            stated.into_iter().chain(Amounts::read(allocatable)[resource]).min()
        });
        let is_asleep = keys::label_of(node, label::ASLEEP) == Some("true");
        Self {
            name,
            availability: availability(node, is_asleep, now),
            is_asleep,
            is_transient: described.is_some_and(|it| it.availability.as_deref() == Some("transient")),
            is_mobile: described.is_some_and(|it| it.mobile),
            layer: described.map(|it| it.continuum_layer.as_str().into()).or(site.get(label::LAYER).cloned()),
            site,
            linked_site: None,
            labels: described.map_or(&[], |it| &it.labels),
            sensors: described.map_or(&[], |it| &it.sensors),
            environment,
            disk: hardware
                .disk
                .as_deref()
                .and_then(gibibytes)
                .or(storage.map(|bytes| (bytes / f64::from(1 << 30)).floor())),
            capacity,
            room: capacity,
            gpus: devices(GPU).min(hardware.gpu.as_ref().and_then(|gpu| gpu.instances).unwrap_or(f64::MAX)),
            accelerators: present.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect(),
            hardware,
        }
    }
}

fn availability(node: &Node, is_asleep: bool, now: Timestamp) -> Availability {
    let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    // Kubernetes' own taints only repeat the cordon and the conditions, and most pass by themselves.
    let taint = |effect| taints.clone().find(|it| it.effect == effect && !it.key.starts_with("node.kubernetes.io/"));
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let ready = conditions.find(|condition| condition.type_ == "Ready");
    let is_down = !is_asleep && ready.is_none_or(|ready| ready.status != "True");
    let since = ready.and_then(|ready| ready.last_transition_time.as_ref());
    match () {
        () if taints.clone().any(|it| it.key == LEAVING_TAINT) => {
            Availability::Lost("it is leaving its cluster".into())
        }
        () if let Some(taint) = taint("NoExecute") => Availability::Lost(format!("it has the taint {}", taint.key)),
        () if is_down && since.is_some_and(|since| now.duration_since(since.0) > GRACE) => {
            Availability::Lost(format!("it has not been Ready for over {} minutes", GRACE.as_mins()))
        }
        () if is_down => Availability::Closed("it is not Ready".into()),
        () if let Some(taint) = taint("NoSchedule") => Availability::Closed(format!("it has the taint {}", taint.key)),
        () if !is_asleep && node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true)) => {
            Availability::Closed("it is cordoned".into())
        }
        () => Availability::Open,
    }
}
