//! Slices: a tenant's clusters with their software, and the queue, quotas and leases around them.

mod bookings;
mod distributions;
mod federation;
mod leases;
mod library;
mod plans;
mod software;

use serde_json::{Value, json};

use crate::harness::{Tenant, TestHome};

pub fn request(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "swn.uom.gr/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// Writes the administrator's ConfigMap.
fn publish_recipes(test: &TestHome, data: Value) {
    let metadata = json!({"name": "skerry-recipes", "namespace": "skerry-system"});
    test.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
}

/// What the ConfigMap says of a mirror that `host` serves from `/srv`, without TLS.
fn mirror_on(test: &TestHome, host: &str) -> Value {
    let digests = test.on_host(host, "cd /srv; find . -type f -exec sha256sum {} +");
    json!({"mirror": format!("http://{}", test.address_of(host)), "digests": digests})
}
