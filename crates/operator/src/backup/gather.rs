//! Which objects make up the management state.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kube::api::DynamicObject;
use kube::{Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::federatorai::settings::PRELOAD_CONFIG_MAP;
use skerry_api::keys::{self, SYSTEM_NAMESPACE, label};

use super::contents::{Backup, RELEASE, key, kind_of};
use super::error::Error;
use super::kinds;

/// Secrets that mean nothing to another API server, or to another release of a chart.
const LOCAL_SECRETS: [&str; 2] = ["kubernetes.io/service-account-token", "helm.sh/release.v1"];

impl Backup {
    /// Only reads.
    pub async fn take(client: &Client, now: Timestamp) -> Result<Self, Error> {
        let (mut objects, mut scope) = (Vec::new(), Scope::default());
        for kind in kinds::ALL.iter().filter(|kind| kind.name() == "Namespace") {
            let tenants = kind.list(client, |namespace| keys::label_of(namespace, label::TENANT).is_some()).await?;
            scope.tenants.extend(tenants.iter().map(ResourceExt::name_any));
        }
        for kind in kinds::ALL.iter() {
            let listed = kind.list(client, |object| kind.is_ours || scope.holds(object)).await?;
            listed.iter().for_each(|object| scope.widen(object));
            objects.extend(listed.into_iter().map(without_status));
        }
        Ok(Self { release: RELEASE.into(), taken: now, pins: None, objects })
    }
}

/// What belongs in a backup beside Skerry's own kinds.
#[derive(Default)]
pub(super) struct Scope {
    pub tenants: BTreeSet<String>,
    /// The namespaces of the objects so far.
    namespaces: BTreeSet<String>,
    /// The kind, namespace and name of what those objects refer to.
    references: BTreeSet<[String; 3]>,
}

impl Scope {
    pub fn holds(&self, object: &DynamicObject) -> bool {
        let (kind, namespace, name) = key(object);
        let is_tenants = self.tenants.contains(namespace);
        match (kind, name) {
            ("Namespace", _) => {
                let mut marks = object.labels().keys().chain(object.annotations().keys());
                self.namespaces.contains(name) || marks.any(|key| is_skerrys(key))
            }
            ("ConfigMap", "kube-root-ca.crt") | ("ServiceAccount", "default") => false,
            ("Secret", _) if LOCAL_SECRETS.iter().any(|type_| object.data["type"] == *type_) => false,
            ("Secret" | "ConfigMap", _) => {
                is_tenants
                    || namespace == SYSTEM_NAMESPACE
                    || keys::label_of(object, label::OWNER).is_some()
                    || self.references.contains(&[kind, namespace, name].map(String::from))
            }
            // The other rights there are the chart's.
            _ => is_tenants || (namespace == SYSTEM_NAMESPACE && name == "skerry:catalogue"),
        }
    }

    pub fn widen(&mut self, object: &DynamicObject) {
        self.namespaces.extend(object.namespace());
        if kind_of(object) == "Cluster" {
            let registries = object.data["spec"]["registries"].as_array().into_iter().flatten();
            let names = registries.filter_map(|registry| registry["secretRef"]["name"].as_str());
            self.references.extend(names.map(|name| ["Secret", key(object).1, name].map(String::from)));
        }
        for source in
            object.data["spec"]["manifests"].as_array().filter(|_| kind_of(object) == "Bundle").into_iter().flatten()
        {
            for (kind, field) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
                self.references
                    .extend(source[field].as_str().map(|name| [kind, key(object).1, name].map(String::from)));
            }
        }
        if kind_of(object) == "AlamedaService" {
            self.follow(&object.data["spec"], key(object).1);
        }
    }

    /// Notes what the variables at any depth of `value` are read from.
    fn follow(&mut self, value: &Value, namespace: &str) {
        let preloaded = value["value"].as_str().filter(|_| value["name"] == PRELOAD_CONFIG_MAP);
        for (kind, name) in [
            ("Secret", value["secretKeyRef"]["name"].as_str()),
            ("ConfigMap", value["configMapKeyRef"]["name"].as_str().or(preloaded)),
        ] {
            self.references.extend(name.map(|name| [kind, namespace, name].map(String::from)));
        }
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.follow(item, namespace)),
            Value::Object(fields) => fields.values().for_each(|field| self.follow(field, namespace)),
            _ => {}
        }
    }
}

/// Whether a label's or an annotation's key is one that Skerry reads.
pub(super) fn is_skerrys(key: &str) -> bool {
    key.starts_with("skerry.dev/")
}

/// A Host keeps its facts: a machine that is down at the restore cannot tell its cluster its address.
fn without_status(mut object: DynamicObject) -> DynamicObject {
    let status = object.data.as_object_mut().and_then(|fields| fields.remove("status"));
    if let Some(status) = status.filter(|status| kind_of(&object) == "Host" && status["facts"].is_object()) {
        object.data["status"] = json!({"facts": status["facts"], "reachable": status["reachable"]});
    }
    object
}
