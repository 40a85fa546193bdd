//! Keeps from CoreDNS the EndpointSlices that would crash it.
//!
//! A port without a number is valid, and stands for all ports. CoreDNS before 1.11 dies of one, again at each start. So
//! such a slice gets a label that CoreDNS is told to pass over, before it is stored.

use axum::routing::post;
use axum::{Json, Router};
use base64::prelude::*;
use serde_json::{Value, json};
use skerry_api::keys::label::HIDDEN_FROM_DNS;

pub fn router() -> Router {
    Router::new().route("/endpointslices", post(async |Json(review): Json<Value>| Json(admit(&review["request"]))))
}

fn admit(request: &Value) -> Value {
    let slice = &request["object"];
    let mut labels = slice["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    let mut warnings = Vec::new();
    labels.remove(HIDDEN_FROM_DNS);
    if slice["ports"].as_array().into_iter().flatten().any(|port| port["port"].is_null()) {
        labels.insert(HIDDEN_FROM_DNS.into(), json!("true"));
        warnings.push("a port has no number, so this cluster's CoreDNS will not list these endpoints");
    }
    let patch = json!([{"op": "add", "path": "/metadata/labels", "value": labels}]);
    let response = json!({
        "uid": request["uid"], "allowed": true, "warnings": warnings,
        "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string()),
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}
