//! The objects that a design comes to.

use std::sync::LazyLock;

use jiff::SignedDuration;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::federatorai::install::{self, HTTP_PORT, HTTPS_PORT, MANAGED_BY, REST_SERVICE, Role, TLS_SECRET};
use skerry_api::federatorai::{AlamedaService, Storage, StorageUsage};
use skerry_api::keys::label;
use skerry_provision::pki::{self, Ca, Request};

use super::design::{Design, Exposure, Image, NAME_LABEL, SERVICES, Volume, Workload};

pub const RESTORE_FLAG: &str = "--restore";
const RBAC: &str = "rbac.authorization.k8s.io";
const DISPOSABLE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
const PROBE_PORT: u16 = 8080;
const TLS_FOLDER: &str = "/etc/skerry/tls";
const CERTIFICATE_LIFETIME: SignedDuration = SignedDuration::from_hours(3650 * 24);

static ACCESS: LazyLock<Value> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("access.yaml")).expect("access.yaml is valid YAML"));

#[derive(Clone, Copy)]
pub struct Manifests<'a>(pub &'a AlamedaService);

impl Manifests<'_> {
    /// In the order in which to apply them.
    pub fn all(self, design: &Design) -> Vec<Value> {
        let mut objects = Vec::from(["view", "edit"].map(|role| self.user_role(role)));
        for workload in &design.workloads {
            objects.extend(self.access(workload.role));
            objects.extend(
                workload.volumes.iter().filter_map(|it| Some(self.claim(workload.role, it, &it.claim.as_ref()?.1))),
            );
            objects.push(self.deployment(workload));
        }
        objects.extend(SERVICES.map(|(name, ports)| self.service(name, "ClusterIP", ports, [Some(0); 2])));
        objects.extend(design.exposures.iter().map(|exposure| self.exposure(exposure)));
        objects
    }

    /// The kind and name of all that any design could have made and that goes with it. Claims are not among them.
    pub fn removable(self) -> Vec<Value> {
        let deployments =
            Role::ALL.map(|role| self.namespaced("apps/v1", "Deployment", &role.object_name(), json!({})));
        let exposures =
            SERVICES.map(|(service, ports)| self.exposure(&Exposure { service, ports, node_ports: [None; 2] }));
        let access = Role::ALL.into_iter().flat_map(|role| self.access(role));
        deployments
            .into_iter()
            .chain(exposures)
            .chain(access)
            .chain(["view", "edit"].map(|it| self.user_role(it)))
            .collect()
    }

    pub fn access(self, role: Role) -> Vec<Value> {
        let (account, name) = (role.object_name(), format!("skerry:{}", role.as_str()));
        let binding = |kind: &str, name: &str| {
            json!({
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": self.0.namespace()}],
            })
        };
        let shared = (role != Role::Preloader).then_some("watching");
        let rules: Vec<_> =
            shared.into_iter().chain([role.as_str()]).filter_map(|it| ACCESS[it].as_array()).flatten().collect();
        let mut objects = vec![
            self.namespaced("v1", "ServiceAccount", &account, json!({})),
            self.object(&format!("{RBAC}/v1"), "ClusterRole", &name, json!({"rules": rules})),
            self.object(&format!("{RBAC}/v1"), "ClusterRoleBinding", &name, binding("ClusterRole", &name)),
        ];
        if role == Role::Preloader {
            let rules = json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]});
            objects.push(self.namespaced(&format!("{RBAC}/v1"), "Role", &name, rules));
            objects.push(self.namespaced(&format!("{RBAC}/v1"), "RoleBinding", &name, binding("Role", &name)));
        }
        objects
    }

    /// A certificate for the Services' names, from a CA whose key is then thrown away.
    pub fn certificate(self) -> Result<Value, pki::Error> {
        let namespace = self.0.namespace().unwrap_or_default();
        let suffixes = [
            String::new(),
            format!(".{namespace}"),
            format!(".{namespace}.svc"),
            format!(".{namespace}.svc.cluster.local"),
        ];
        let names = SERVICES.iter().flat_map(|(name, _)| suffixes.iter().map(move |suffix| format!("{name}{suffix}")));
        let ca = Ca::generate("skerry-optimizer-ca")?;
        let identity = ca.issue(&Request::server(REST_SERVICE, names).lasting(CERTIFICATE_LIFETIME))?;
        let files = json!({"ca.crt": ca.certificate(), "tls.crt": identity.certificate, "tls.key": identity.key});
        Ok(self.namespaced("v1", "Secret", TLS_SECRET, json!({"type": "kubernetes.io/tls", "stringData": files})))
    }

    fn user_role(self, role: &str) -> Value {
        let name = format!("skerry:rightsizing:{role}");
        let mut object = self.object(&format!("{RBAC}/v1"), "ClusterRole", &name, json!({"rules": ACCESS[role]}));
        object["metadata"]["labels"][format!("{RBAC}/aggregate-to-{role}")] = json!("true");
        object
    }

    fn deployment(self, workload: &Workload) -> Value {
        let name = workload.role.object_name();
        let mut labels = workload.labels.clone();
        let ours = [
            (NAME_LABEL, name.clone()),
            (MANAGED_BY.0, MANAGED_BY.1.into()),
            (label::ALAMEDA_SERVICE, install::label_value(self.0)),
        ];
        labels.extend(ours.map(|(key, value)| (key.to_owned(), value)));

        // Logs are not worth keeping a node on for. History is, so its volume is not listed.
        let mut annotations = workload.annotations.clone();
        if let Some(log) = workload.volumes.iter().find(|it| it.usage == StorageUsage::Log && it.claim.is_none()) {
            annotations.entry(DISPOSABLE_VOLUMES.into()).or_insert_with(|| log.name().into());
        }

        let pod = self.pod(workload);
        let spec = json!({
            "replicas": i32::from(!workload.is_stopped),
            // Never two at once: one holds the history, and one alone may resize.
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": {NAME_LABEL: name}},
            "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
        });
        let mut deployment = self.namespaced("apps/v1", "Deployment", &name, json!({"spec": spec}));
        deployment["metadata"]["labels"] = json!(labels);
        deployment["metadata"]["annotations"] = json!(workload.annotations);
        deployment
    }

    fn pod(self, workload: &Workload) -> Value {
        let role = workload.role;
        let (volumes, mounts): (Vec<_>, Vec<_>) = volumes(workload).into_iter().unzip();
        let container = |name: &str, image: &Image| {
            json!({
                "name": name,
                "image": image.name,
                "imagePullPolicy": image.pull_policy,
                "env": workload.env.iter().map(|(_, variable)| variable).collect::<Vec<_>>(),
                "resources": workload.resources,
                "volumeMounts": mounts,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
            })
        };
        let mut main = container(role.as_str(), &workload.image);
        main["args"] = json!(self.arguments(workload));
        let (ports, ready) = match role {
            Role::Optimizer => (vec![("http", HTTP_PORT), ("https", HTTPS_PORT)], "/healthz"),
            Role::Executor | Role::Preloader => (vec![("http", PROBE_PORT)], "/readyz"),
        };
        main["ports"] = ports.iter().map(|(name, port)| json!({"name": name, "containerPort": port})).collect();
        main["readinessProbe"] =
            json!({"httpGet": {"path": ready, "port": "http"}, "periodSeconds": 2, "timeoutSeconds": 5});
        let bootstrap = workload.bootstrap.iter().map(|image| {
            let mut init = container("bootstrap", image);
            if image.name == workload.image.name {
                // Skerry has nothing to prepare, so its own image only shows that it runs.
                init["args"] = json!(["--version"]);
            }
            init
        });
        json!({
            "serviceAccountName": role.object_name(),
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": 65532, "runAsGroup": 65532, "fsGroup": 65532,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "initContainers": bootstrap.collect::<Vec<_>>(),
            "containers": [main],
            "volumes": volumes,
        })
    }

    fn arguments(self, workload: &Workload) -> Vec<String> {
        let namespace = self.0.namespace().unwrap_or_default();
        let probes = format!("--listen=0.0.0.0:{PROBE_PORT}");
        let own = match workload.role {
            Role::Optimizer => vec![
                "serve".into(),
                format!("--data={}", folder(StorageUsage::Data)),
                format!("--listen=0.0.0.0:{HTTP_PORT}"),
                format!("--listen-tls=0.0.0.0:{HTTPS_PORT}"),
                format!("--tls={TLS_FOLDER}"),
            ],
            Role::Executor => vec!["execute".into(), probes],
            Role::Preloader => vec![
                "preload".into(),
                probes,
                format!("--optimizer=https://{REST_SERVICE}.{namespace}.svc:{HTTPS_PORT}"),
                format!("--ca={TLS_FOLDER}/ca.crt"),
            ],
        };
        let log = workload.volumes.iter().filter(|it| it.usage == StorageUsage::Log);
        let log = log.map(|it| format!("--log-dir={}", folder(it.usage)));
        ["optimizer".into()].into_iter().chain(own).chain(log).collect()
    }

    /// Has no owner, so that it outlives the service.
    fn claim(self, role: Role, volume: &Volume, storage: &Storage) -> Value {
        let modes =
            if storage.access_modes.is_empty() { json!(["ReadWriteOnce"]) } else { json!(storage.access_modes) };
        let mut spec = json!({"accessModes": modes, "resources": {"requests": {"storage": storage.size}}});
        if !storage.class.is_empty() {
            spec["storageClassName"] = json!(storage.class);
        }
        let mut claim = self.object("v1", "PersistentVolumeClaim", &claim_name(role, volume), json!({"spec": spec}));
        claim["metadata"]["namespace"] = json!(self.0.namespace());
        claim
    }

    fn exposure(self, exposure: &Exposure) -> Value {
        self.service(&format!("{}-node-port", exposure.service), "NodePort", exposure.ports, exposure.node_ports)
    }

    fn service(self, name: &str, type_: &str, ports: [u16; 2], node_ports: [Option<i32>; 2]) -> Value {
        let ports = ["http", "https"].into_iter().zip(ports).zip(node_ports).filter_map(|((name, port), node_port)| {
            let mut entry = json!({"name": name, "port": port, "targetPort": name});
            if node_port? != 0 {
                entry["nodePort"] = json!(node_port);
            }
            Some(entry)
        });
        let selector = json!({NAME_LABEL: Role::Optimizer.object_name()});
        self.namespaced(
            "v1",
            "Service",
            name,
            json!({"spec": {"type": type_, "selector": selector, "ports": ports.collect::<Vec<_>>()}}),
        )
    }

    fn namespaced(self, api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
        let mut object = self.object(api_version, kind, name, fields);
        object["metadata"]["namespace"] = json!(self.0.namespace());
        object["metadata"]["ownerReferences"] = json!(Vec::from_iter(self.0.controller_owner_ref(&())));
        object
    }

    fn object(self, api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
        (fields["apiVersion"], fields["kind"]) = (json!(api_version), json!(kind));
        fields["metadata"] = json!({"name": name, "labels": {MANAGED_BY.0: MANAGED_BY.1}});
        fields
    }
}

pub fn claim_name(role: Role, volume: &Volume) -> String {
    format!("{}-{}", role.object_name(), volume.name())
}

fn folder(usage: StorageUsage) -> &'static str {
    match usage {
        StorageUsage::Data => "/var/lib/skerry",
        StorageUsage::Log => "/var/log/skerry",
    }
}

/// Each volume, with its mount.
fn volumes(workload: &Workload) -> Vec<(Value, Value)> {
    let stored = workload.volumes.iter().map(|volume| {
        let name = volume.name();
        let source = match volume.claim {
            Some(_) => {
                json!({"name": name, "persistentVolumeClaim": {"claimName": claim_name(workload.role, volume)}})
            }
            None => json!({"name": name, "emptyDir": {}}),
        };
        (source, json!({"name": name, "mountPath": folder(volume.usage)}))
    });
    let secret = match workload.role {
        Role::Optimizer => Some(json!({"secretName": TLS_SECRET})),
        Role::Preloader => Some(json!({"secretName": TLS_SECRET, "items": [{"key": "ca.crt", "path": "ca.crt"}]})),
        Role::Executor => None,
    };
    let mount = json!({"name": "tls", "mountPath": TLS_FOLDER, "readOnly": true});
    stored.chain(secret.map(|secret| (json!({"name": "tls", "secret": secret}), mount))).collect()
}
