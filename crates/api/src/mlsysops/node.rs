//! MLSysOpsNode: facts about a Host or Node, by which apps are placed.

use super::declare::{one_of, record, records};
use super::{
    AccelerationApi, Fpga, Layer, MemberStatus, NetworkResources, NodeMcu, PowerSupply, Sensor, StorageService,
};
use crate::condition::conditioned;

pub(super) const NODE_TYPES: &str = "virtualized native bare_metal";
pub(super) const SYSTEMS: &str = "ubuntu kali zephyr debian";
pub(super) const RUNTIMES: &str = "containerd docker emb_serve";
pub(super) const ARCHITECTURES: &str = "amd64 arm64";
pub(super) const GPUS: &str = "k80 k40";

record! {
    /// Facts about the Host or Node of its name, by which apps are placed.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "mlsysops.eu",
        version = "v1",
        kind = "MLSysOpsNode",
        plural = "mlsysopsnodes",
        shortname = "mlsnode",
        namespaced,
        no_spec,
        status = "MemberStatus",
        category = "skerry",
        doc = "Facts about the Host or Node of its name, by which apps are placed.",
        printcolumn = r#"{"name":"Layer","type":"string","jsonPath":".continuum_layer"}"#,
        printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".cluster_id"}"#
    )]
    NodeDescription {
        required "Its layer of the continuum. This comes before its site's." continuum_layer: Layer,
        required "Its software." environment: NodeEnvironment,
        required "Its hardware. What is left out is taken from the Node." hardware: Hardware,
        "The Host or Node that it describes. The default is metadata.name." name: Option<String>,
        "Plain words that a component's labels can ask for." labels: Vec<String>,
        "If set, it describes only a node of this cluster." cluster_id: Option<String>,
        "The site that the node is in, unless a site already has it as a member." datacenter_id: Option<String>,
        "A stable node is preferred to a transient one." availability: Option<String> = one_of("transient stable"),
        "Whether it moves about." mobile: bool,
        "[longitude, latitude]. It has no effect." location: Vec<f64>,
        "Its sensors." sensors: Vec<Sensor>,
        "What may be done to it. It has no effect." permitted_actions: Vec<String> = one_of(
            "set_power_cap traffic_redirection acceleration cpu_frequency gpu_frequency change_container_cpu_set
             change_container_image *"
        ),
        "Its part in a storage service. It has no effect." distributed_storage_service: Option<StorageService>,
        "The calls that it accelerates. It has no effect." acceleration_api: Vec<AccelerationApi>,
        "Its network links. It has no effect." network_resources: Option<NetworkResources>,
        "Its power supply and targets. It has no effect." power: Option<PowerSupply>,
    }
}

conditioned!(MLSysOpsNode);

impl MLSysOpsNode {
    /// The name of the Host or Node that it describes.
    pub fn subject(&self) -> &str {
        self.spec.name.as_deref().or(self.metadata.name.as_deref()).unwrap_or_default()
    }
}

records! {
    NodeEnvironment {
        "What sort of machine it is." node_type: Option<String> = one_of(NODE_TYPES),
        "Its operating system." os: Option<String> = one_of(SYSTEMS),
        "Its container runtimes." container_runtime: Vec<String> = one_of(RUNTIMES),
    }
    Hardware {
        "Its processor." cpu: Cpu,
        "Its microcontroller. It has no effect." mcu: Option<NodeMcu>,
        "Its memory, in GiB." memory: Option<i64>,
        "Its disk in GiB, as a number in a string." disk: Option<String>,
        "Its GPUs." gpu: Option<Gpu>,
        "Its FPGA." fpga: Option<Fpga>,
    }
    Cpu {
        "Its model. It has no effect." model: Option<String>,
        "Its architecture." architecture: Option<String> = one_of(ARCHITECTURES),
        "How many cores it has." cores: Option<i64>,
        "The frequencies that it runs at, in the unit that apps use." frequency: Vec<f64>,
        "Its score in a benchmark of your choice." performance_indicator: Option<f64>,
    }
    Gpu {
        "Their model." model: Option<String> = one_of(GPUS),
        "The memory of each, in GiB." memory: Option<i64>,
        "How many there are." instances: Option<f64>,
        "Their score in a benchmark of your choice." performance_indicator: Option<f64>,
    }
}
