//! The entries of an AlamedaScaler that scale a workload on its traffic, and what a recommendation says of that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HpaParameters, Target, TargetKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kafka {
    /// Where kafka_exporter runs. Series that were scraped from another namespace are left out.
    pub exporter_namespace: String,
    /// The workload, and what it consumes.
    pub consumer_group: ConsumerGroup,
    /// Needed for scaling: hpa.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hpa_parameters: Option<HpaParameters>,
    /// The lag to stay under, as the seconds that it takes to consume. The default is 60.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 15))]
    pub target_lag_seconds: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConsumerGroup {
    /// Deployment or StatefulSet.
    pub kind: TargetKind,
    /// The scaler's own namespace, unless the scaler is in the service's.
    pub namespace: String,
    /// The workload's name.
    pub name: String,
    /// The topic that it consumes.
    pub topic: String,
    /// Its consumer group. Needed if the topic has more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Nginx {
    /// The workload.
    pub target: Target,
    /// The Service, in the workload's namespace, that Ingresses send its requests to.
    pub service_name: String,
    /// Where the ingress-nginx controller runs.
    pub exporter_namespace: String,
    /// The bounds, and the response time to stay under.
    pub hpa_parameters: NginxParameters,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NginxParameters {
    #[serde(flatten)]
    pub replicas: HpaParameters,
    /// The mean response time to stay under, in milliseconds.
    #[schemars(range(min = 1))]
    pub target_response_time: i32,
    /// How many more replicas to run than the load needs, in percent. The default is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub replica_margin_percentage: Option<i32>,
}

/// What is known of a workload's traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficStatus {
    /// The messages or requests that one replica serves in a second. Unset until it has been seen saturated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_capacity: Option<f64>,
    /// The topic's partitions. There are never more replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u32>,
}
