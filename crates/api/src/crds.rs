//! The CustomResourceDefinitions of every kind that Skerry serves.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition, CustomResourceDefinition,
};
use serde_json::json;

use crate::schema::{definition, definition_with_optional_spec};
use crate::{autoscaling, federatorai, mlsysops, power, skerry, swn, tna};

/// Every CRD, as `skerry crds` prints them.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crds = vec![
        definition::<skerry::Host>(),
        definition::<skerry::Cluster>(),
        definition::<skerry::OsImage>(),
        definition::<skerry::NodePlan>(),
        definition::<skerry::AttachedCluster>(),
        definition::<skerry::Bundle>(),
        definition::<mlsysops::MLSysOpsDatacenter>(),
        definition::<mlsysops::MLSysOpsApp>(),
        definition::<mlsysops::MLSysOpsNode>(),
        definition::<mlsysops::MLSysOpsCluster>(),
        definition::<mlsysops::MLSysOpsContinuum>(),
        definition_with_optional_spec::<tna::WorkloadCluster>(),
        definition_with_optional_spec::<swn::MultiClusterSliceRequest>(),
        definition_with_optional_spec::<swn::SliceRequest>(),
        definition_with_optional_spec::<swn::ComputeResource>(),
        definition_with_optional_spec::<federatorai::AlamedaService>(),
        definition_with_optional_spec::<autoscaling::AlamedaScaler>(),
        definition_with_optional_spec::<autoscaling::AlamedaRecommendation>(),
        definition_with_optional_spec::<power::PowerWorkload>(),
        definition_with_optional_spec::<power::PowerProfile>(),
        definition_with_optional_spec::<power::PowerConfig>(),
        definition_with_optional_spec::<power::PowerNode>(),
        definition_with_optional_spec::<power::CStates>(),
        definition_with_optional_spec::<power::Uncore>(),
        definition_with_optional_spec::<power::TimeOfDay>(),
    ];
    crds.iter_mut().for_each(add_condition_columns);
    crds
}

/// Ends `kubectl get` with the same columns for every kind that has conditions and does not show them already.
fn add_condition_columns(crd: &mut CustomResourceDefinition) {
    let column = |name: &str, type_: &str, json_path: String| CustomResourceColumnDefinition {
        name: name.into(),
        type_: type_.into(),
        json_path,
        ..Default::default()
    };
    let ready = |field| format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
    for version in &mut crd.spec.versions {
        let has_conditions =
            json!(version.schema).pointer("/openAPIV3Schema/properties/status/properties/conditions").is_some();
        let columns = version.additional_printer_columns.get_or_insert_default();
        if has_conditions && columns.iter().all(|column| column.name != "Ready") {
            columns.push(column("Ready", "string", ready("status")));
            columns.push(column("Age", "date", ".metadata.creationTimestamp".into()));
            columns.push(column("Message", "string", ready("message")));
        }
    }
}
