//! MLSysOpsApp: an application's components, and what each needs of a cluster and a node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declare::{one_of, record, records};
use super::node::{NODE_TYPES, RUNTIMES, SYSTEMS};
use super::{AppContainer, AppStatus, Layer, SensorNeed};
use crate::condition::conditioned;

const LAYERS: &str = "cloud far_edge edge_infrastructure edge *";
const LEVELS: &str = "low medium high";

record! {
    /// An application, which is placed on the clusters and nodes that meet its needs.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "mlsysops.eu",
        version = "v1",
        kind = "MLSysOpsApp",
        plural = "mlsysopsapps",
        shortname = "mlsapp",
        namespaced,
        no_spec,
        status = "AppStatus",
        category = "skerry",
        doc = "An application, which is placed on the clusters and nodes that meet its needs.",
        printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".status.copies[0].cluster"}"#
    )]
    App {
        required "Its parts. Each becomes a Deployment or a Job." components: Vec<Component>,
        "It has no effect unless it is metadata.name." name: Option<String>,
        "Which clusters may get a copy, and how many do." cluster_placement: ClusterPlacement,
        "Groups of components that share one node." single_node: Vec<NodeGroup>,
        "Which component calls which." component_interactions: Vec<Interaction>,
        "What Skerry may do of its own accord. A missed goal moves a component only with component_relocation or *."
        permitted_actions: Vec<String> = one_of(
            "component_relocation traffic_redirection change_container_image change_container_runtime_class
             change_container_cpu_set change_container_resource_requirements acceleration *"
        ),
        "How the goals add up." global_satisfaction: Satisfaction,
    }
}

conditioned!(MLSysOpsApp);

records! {
    ClusterPlacement {
        "The candidates, each by its cluster_id or its name. The default is all." cluster_id: Vec<String>,
        "How many clusters get a copy. The default is 1." instances: Option<i64>,
        "Where the nodes' site must be." location: Location,
        "Who must run that site." cloud_provider: Option<String> = one_of("private aws microsoft_azure gcp"),
        "A cluster must have a node with each of these." accelerators: Vec<String> = one_of("gpu fpga tpu"),
        "A cluster must have a node in each of these layers." node_types: Vec<Layer>,
    }
    Location {
        "Any of these continents." continent: Vec<String>
            = one_of("Europe Asia Africa Australia North_America South_America Antarctica"),
        "Any of these countries; Greece is el." country: Vec<String> = one_of("el it fr nl ie pt dk il"),
        "Any of these cities." city: Vec<String>
            = one_of("volos athens rende milan lille delft dublin aveiro porto aarhus jerusalem"),
    }
    NodeGroup {
        "The components, by name." components: Vec<String>,
        "The layers that will do; * is any." continuum_layer: Vec<String> = one_of(LAYERS),
        "The pods of each that has no scaling of its own." scaling: Scaling,
        "Whether the node must move about, or must not." mobile: Option<bool>,
        "Words that the node's MLSysOpsNode must all have among its labels." labels: Vec<String>,
        "The node, by name." node: Option<String>,
    }
    NodePlacement {
        "The layers that will do; * is any." continuum_layer: Vec<String> = one_of(LAYERS),
        "How many pods it has." scaling: Scaling,
        "Whether the node must move about, or must not." mobile: Option<bool>,
        "Words that the node's MLSysOpsNode must all have among its labels." labels: Vec<String>,
        "The node, by name." node: Option<String>,
    }
    Scaling {
        "The default is manual; auto makes a HorizontalPodAutoscaler." scaling_mode: Option<ScalingMode>,
        "The number of pods, or with auto the most. The default is 1, or with auto 10." instances: Option<i64>,
        "With auto: what to follow. Those for CPU and memory work, and the default is CPU."
        scaling_criteria: Option<String> = one_of(
            "min_cpu_utilization max_cpu_utilization min_memory_percent max_memory_percent min_requests_per_sec
             max_request_per_sec min_number_of_instances max_number_of_instances"
        ),
    }
    Component {
        required "Its name." metadata: ComponentMetadata,
        required "The containers of its pods." containers: Vec<AppContainer>,
        "Which nodes it may run on." node_placement: NodePlacement,
        "It starts once these components are Ready." depends_on: Vec<String>,
        "A configuration file. It has no effect." runtime_configuration: Option<RuntimeConfiguration>,
        "The sensors that its node must have." sensors: Vec<SensorNeed>,
        "Its goals, which are read from Prometheus." qos_metrics: Vec<Goal>,
        "Its storage buckets. It has no effect." storage: Option<Storage>,
        "Whether its data is sensitive. It has no effect." data_sensitivity: Option<bool>,
        "How much its data matters. It has no effect." data_criticality: Option<String> = one_of(LEVELS),
        "If true, a missed goal never moves it, and it is not autoscaled." external_component: bool,
        "If true, its Service is a NodePort." external_access: bool,
        "As in a Pod." host_network: bool,
        "As in a Pod; default is the node's own." runtime_class_name: Option<String> = one_of(
            "nvidia default kata-fc kata-dragon urunc crun lunatic nvidia-experimental spin wasmedge slight"
        ),
        "Never makes a Job, and the others a Deployment." restart_policy: Option<RestartPolicy>,
        "The node's operating system." os: Option<String> = one_of(SYSTEMS),
        "What sort of machine the node must be." node_type: Option<String> = one_of(NODE_TYPES),
        "A runtime that the node must have." container_runtime: Option<String> = one_of(RUNTIMES),
    }
    ComponentMetadata {
        "The name of its workload and its Service." name: String,
        "Any text. Its pods carry it as the annotation mlsysops.eu/component-uid." uid: Option<String>,
    }
    RuntimeConfiguration {
        "The file." config_specification_file: Option<String>,
        "Where it goes." config_file_path: Option<String>,
    }
    Goal {
        "The metric's name in Prometheus." application_metric_id: String,
        "The value to compare it with." target: Option<f64>,
        "How the metric should compare with the target." relation: Option<Relation>,
        "What would help. It has no effect." system_metrics_hints: Vec<String> = one_of("cpu_frequency"),
    }
    Storage {
        "The buckets." buckets: Vec<Bucket>,
    }
    Bucket {
        required "Its id." bucket_id: String,
        "A token. Whoever can read this object can read it." policy_update_token: Option<String>,
        "Where it may be." location_restrictions: Option<BucketRestrictions>,
        "How many spare copies it has." reduncancy: Option<String> = one_of("high one none"),
        "The longest delay." max_latency: Option<f64>,
        "The lowest speed." min_download_speed: Option<f64>,
        "Whether it is encrypted." server_side_encryption: Option<String> = one_of("on off"),
    }
    BucketRestrictions {
        "Only where the GDPR applies." gdpr: Option<bool>,
    }
    Interaction {
        "One component." component_name1: String,
        "With egress, the default, the first calls the second; with ingress, the second the first."
        "type" direction: Option<Direction>,
        "The other." component_name2: String,
        "How much it matters. It has no effect." interaction_criticality: Option<String> = one_of(LEVELS),
        "Goals for the link. It has no effect." interaction_metrics: Vec<LinkGoal>,
    }
    LinkGoal {
        "What is measured." system_metric_id: Option<String> = one_of("latency bandwidth end_to_end_invocation_delay"),
        "The value to compare it with." target: Option<f64>,
        "Its unit." measurement_unit: Option<String> = one_of("milliseconds Mbps seconds"),
        "How it should compare." relation: Option<Relation>,
    }
    Satisfaction {
        "The share, from 0 to 1, to compare with. The default is 1." threshold: Option<f64>,
        "How the share of met goals should compare with it. The default is greater_or_equal." relation: Option<Relation>,
        "Each goal's weight. With none, all weigh the same." achievement_weights: Vec<Weight>,
    }
    Weight {
        "A goal's application_metric_id." metric_id: String,
        "Its weight. The default is 1." weight: Option<f64>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScalingMode {
    Manual,
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestartPolicy {
    Always,
    OnFailure,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Ingress,
    Egress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    LowerOrEqual,
    GreaterOrEqual,
    Equal,
    LowerThan,
    GreaterThan,
}

impl Relation {
    pub fn holds(self, value: f64, target: f64) -> bool {
        // Shares are sums of fractions, which seldom come out exact.
        let is_equal = (value - target).abs() <= 1e-9 * target.abs();
        match self {
            Self::LowerOrEqual => value < target || is_equal,
            Self::GreaterOrEqual => value > target || is_equal,
            Self::Equal => is_equal,
            Self::LowerThan => value < target && !is_equal,
            Self::GreaterThan => value > target && !is_equal,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::LowerOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "=",
            Self::LowerThan => "<",
            Self::GreaterThan => ">",
        }
    }
}
