//! From one entry of a request to the spec of its Cluster.

use std::collections::BTreeMap;

use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::label;
use skerry_api::names::{spelling, to_label_value};
use skerry_api::skerry::{
    Application, ClusterSpec, ControlPlane, Distribution, Fabric, Kubernetes, MAX_POOL_SIZE, Network, Placement, Pool,
    VM_TYPE, Vm,
};
use skerry_api::swn::{self, DeploymentStrategy, KubernetesType, SliceCluster};

use super::parameters;

/// A Cluster in the making.
pub struct Entry {
    /// Its name in the request.
    pub name: String,
    /// Its path in the request.
    pub path: String,
    pub spec: ClusterSpec,
    /// Where in the request each field of `spec` came from, most specific first.
    pub origins: Vec<(String, String)>,
    /// The path in the request of each application.
    pub application_paths: Vec<String>,
    /// The paths of the pools that ask for VMs by nothing but ClusterSlice's type.
    pub vms_by_type: Vec<String>,
}

/// `nodes`, `masters` or `workers`.
#[derive(Clone, Default)]
struct Machines {
    field: &'static str,
    count: u32,
    placement: Placement,
    vm: Option<Vm>,
    is_vm_by_type: bool,
}

/// Where a translation's findings go.
#[derive(Default)]
pub struct Findings {
    pub errors: FieldErrors,
    pub ignored: Vec<IgnoredField>,
}

impl Entry {
    pub fn new(asked: &SliceCluster, path: String, strategy: DeploymentStrategy, findings: &mut Findings) -> Self {
        let (spec, origins, application_paths, vms_by_type) = Default::default();
        let mut entry = Self { name: asked.name.clone(), path, spec, origins, application_paths, vms_by_type };
        if let Some(kubernetes) = &asked.kubernetes {
            entry.set_kubernetes(kubernetes, findings);
        }
        entry.set_hosts(asked, strategy, findings);
        for (index, application) in asked.applications.iter().flatten().enumerate() {
            entry.add_listed(application, format!("{}.applications[{index}]", entry.path), findings);
        }
        entry
    }

    /// Says that the hosts of the pool at `pool` are these of the request.
    fn hosts_come_from(&mut self, pool: &str, &Machines { field, is_vm_by_type, .. }: &Machines) {
        self.vms_by_type.extend(is_vm_by_type.then(|| pool.into()));
        self.comes_from(format!("{pool}.placement.login"), format_args!("infrastructure.{field}.osaccount"));
        self.comes_from(pool, format_args!("infrastructure.{field}"));
    }

    fn comes_from(&mut self, field: impl Into<String>, origin: impl std::fmt::Display) {
        self.origins.push((field.into(), format!("{}.{origin}", self.path)));
    }

    fn set_kubernetes(&mut self, asked: &swn::Kubernetes, findings: &mut Findings) {
        let path = format!("{}.kubernetes", self.path);
        let (own, named) = (text(&asked.network_fabric_recipe), text(&spelling(&asked.network_fabric)));
        let fabric = own.clone().or(named.clone());
        let distribution = match asked.kubernetes_type.unwrap_or(KubernetesType::Unset) {
            KubernetesType::Unset => {
                let texts = [
                    &asked.kubernetes_version,
                    &asked.containerd_version,
                    &asked.critools_version,
                    &asked.network_cidr,
                    &asked.service_cidr,
                    &asked.network_fabric_parameters,
                ];
                if fabric.is_some()
                    || asked.runtime != Default::default()
                    || texts.iter().any(|value| !value.is_empty())
                {
                    findings.ignored.push(IgnoredField::new(path, "without a kubernetestype, the machines stay plain"));
                }
                return;
            }
            KubernetesType::Vanilla => Distribution::Vanilla,
            KubernetesType::K3s => Distribution::K3s,
            KubernetesType::K0s => Distribution::K0s,
            KubernetesType::MicroK8s => Distribution::MicroK8s,
        };
        if named.is_some() && own.is_some() {
            findings
                .ignored
                .push(IgnoredField::new(format!("{path}.networkfabric"), "networkfabricrecipe takes its place"));
        }
        let parameters_path = format!("{path}.networkfabricparameters");
        let parameters = findings.errors.check(&parameters_path, parameters::parse(&asked.network_fabric_parameters));
        if fabric.is_none() && !asked.network_fabric_parameters.is_empty() {
            findings.ignored.push(IgnoredField::new(parameters_path, "there is no networkfabric"));
        }
        self.spec.kubernetes = Some(Kubernetes {
            distribution,
            version: text(&asked.kubernetes_version),
            containerd_version: text(&asked.containerd_version),
            cri_tools_version: text(&asked.critools_version),
        });
        self.spec.options.runtime = asked.runtime.clone();
        self.spec.network = Network {
            pods: text(&asked.network_cidr).into_iter().collect(),
            services: text(&asked.service_cidr).into_iter().collect(),
            fabric: fabric.map(|name| Fabric { name, parameters: parameters.unwrap_or_default() }),
            ..Default::default()
        };
        for (field, origin) in [
            ("kubernetes.distribution", "kubernetestype"),
            ("kubernetes.version", "kubernetesversion"),
            ("kubernetes.containerdVersion", "containerdversion"),
            ("kubernetes.criToolsVersion", "critoolsversion"),
            ("registries", "registries"),
            ("proxy", "proxy"),
            ("osUpdates", "osUpdates"),
            ("extraArgs", "extraArgs"),
            ("network.pods[0]", "networkcidr"),
            ("network.services[0]", "servicecidr"),
            ("network.fabric.name", if own.is_some() { "networkfabricrecipe" } else { "networkfabric" }),
            ("network.fabric.parameters", "networkfabricparameters"),
        ] {
            self.comes_from(format!("spec.{field}"), format_args!("kubernetes.{origin}"));
        }
    }

    fn set_hosts(&mut self, asked: &SliceCluster, strategy: DeploymentStrategy, findings: &mut Findings) {
        let Findings { errors, ignored } = findings;
        let swn::Infrastructure { nodes, masters, workers, repair } = asked.infrastructure.clone().unwrap_or_default();
        self.spec.options.repair = repair;
        self.comes_from("spec.repair", "infrastructure.repair");
        let (nodes, masters, workers) =
            (nodes.unwrap_or_default(), masters.unwrap_or_default(), workers.unwrap_or_default());
        let mut machines = |field, count: Option<i64>, image: &str, host_type: &str, login: &str, size: &Option<Vm>| {
            let count = u32::try_from(count.unwrap_or(0)).ok().filter(|count| *count <= MAX_POOL_SIZE);
            let count = count.ok_or(format!("is outside 0 to {MAX_POOL_SIZE}"));
            let count = errors.check(format!("{}.infrastructure.{field}.count", self.path), count).unwrap_or(1);
            if size.is_some() && !["", "none", VM_TYPE].contains(&host_type) {
                errors.push(
                    format!("{}.infrastructure.{field}.vm", self.path),
                    format!("contradicts the type {host_type}; remove one"),
                );
            }
            // In ClusterSlice, the image `none` asks for a machine that is there already.
            let is_vm_by_type = size.is_none() && host_type == VM_TYPE && image != "none";
            let mut vm = size.clone().or(is_vm_by_type.then(Vm::default));
            vm.iter_mut().filter(|vm| vm.image.is_empty()).for_each(|vm| vm.image = image.trim().into());
            Machines { field, count, placement: placement(asked, strategy, image, host_type, login), vm, is_vm_by_type }
        };
        let mut plain = machines("nodes", nodes.count, &nodes.os_image, &nodes.host_type, &nodes.os_account, &nodes.vm);
        let mut control_plane =
            machines("masters", masters.count, &masters.os_image, &masters.host_type, &masters.os_account, &masters.vm);
        let pool =
            machines("workers", workers.count, &workers.os_image, &workers.host_type, &workers.os_account, &workers.vm);

        let has_kubernetes = self.spec.kubernetes.is_some();
        let nodes_join = has_kubernetes && control_plane.count == 0 && plain.count > 0;
        if nodes_join {
            control_plane = Machines { count: 1, ..plain.clone() };
            plain.count -= 1;
        }
        if has_kubernetes && control_plane.count == 0 {
            errors
                .push(format!("{}.infrastructure.masters.count", self.path), "Kubernetes needs a master; set it to 1");
        }
        let without_hosts = [
            ("masters", "endpoint", control_plane.count == 0 && masters.endpoint.is_some()),
            ("masters", "vm", masters.vm.is_some() && (nodes_join || control_plane.count == 0)),
            ("nodes", "vm", nodes.vm.is_some() && !nodes_join && plain.count == 0),
            ("workers", "vm", workers.vm.is_some() && pool.count == 0),
        ];
        let of_masters = masters.node.fields().map(|field| ("masters", field, control_plane.count == 0));
        let of_workers = workers.node.fields().map(|field| ("workers", field, pool.count == 0));
        for (group, field, _) in of_masters.chain(without_hosts).chain(of_workers).filter(|(.., is_idle)| *is_idle) {
            let path = format!("{}.infrastructure.{group}.{field}", self.path);
            ignored.push(IgnoredField::new(path, format!("there are no {group}")));
        }
        if control_plane.count > 0 {
            let has_workers = pool.count > 0 || (nodes_join && plain.count > 0);
            self.hosts_come_from("spec.controlPlane", &control_plane);
            self.spec.control_plane = Some(ControlPlane {
                count: Some(control_plane.count),
                schedulable: (has_kubernetes && !has_workers).then_some(true),
                placement: control_plane.placement,
                vm: control_plane.vm,
                node: masters.node,
                endpoint: masters.endpoint,
                ..Default::default()
            });
        }
        // The name tells plain machines from nodes, so that an edit between the two replaces them.
        let plain_name = if nodes_join { "joined-nodes" } else { "nodes" };
        let pools = [
            ("workers", pool, false, workers.node),
            (plain_name, plain, has_kubernetes && !nodes_join, Default::default()),
        ];
        for (name, machines, plain, node) in pools.into_iter().filter(|pool| pool.1.count > 0) {
            let pool = format!("spec.pools[{}]", self.spec.pools.len());
            self.hosts_come_from(&pool, &machines);
            let Machines { count, placement, vm, .. } = machines;
            self.spec.pools.push(Pool {
                name: name.into(),
                count: Some(count),
                plain,
                placement,
                vm,
                node,
                ..Default::default()
            });
        }
        if self.spec.host_count() == 0 {
            errors.push(
                format!("{}.infrastructure", self.path),
                "asks for no hosts; give nodes, masters or workers a count",
            );
        }
        self.comes_from("spec.kubernetes", "kubernetes.kubernetestype");
    }

    fn add_listed(&mut self, asked: &swn::Application, path: String, findings: &mut Findings) {
        let Some(name) = text(&asked.recipe).or_else(|| text(&spelling(&asked.name))) else {
            return findings.errors.push(format!("{path}.name"), "is missing; give a name or a recipe");
        };
        if asked.name.is_some() && !asked.recipe.is_empty() {
            findings.ignored.push(IgnoredField::new(format!("{path}.name"), "recipe takes its place"));
        }
        let parameters = findings.errors.check(format!("{path}.parameters"), parameters::parse(&asked.parameters));
        let index = self.spec.options.applications.len();
        let name_field = if asked.recipe.is_empty() { "name" } else { "recipe" };
        for (field, origin) in
            [("name", name_field), ("recipe", name_field), ("shareFile", "sharefile"), ("waitForFile", "waitforfile")]
        {
            self.origins.push((format!("spec.applications[{index}].{field}"), format!("{path}.{origin}")));
        }
        self.origins.push((format!("spec.applications[{index}]"), path.clone()));
        let application = Application {
            name,
            recipe: None,
            version: text(&asked.version),
            parameters: parameters.unwrap_or_default(),
            scope: asked.scope.unwrap_or_default(),
            share_file: text(&asked.share_file),
            wait_for_file: text(&asked.wait_for_file),
            skip: asked.deployed,
        };
        self.push(application, path);
    }

    /// Adds an application that the request's field at `path` implies, unless its recipe is listed.
    pub fn imply(&mut self, application: Application, path: &str) {
        if self.position_of(&application.name).is_none() {
            let index = self.spec.options.applications.len();
            for field in ["name", "parameters", "shareFile", "waitForFile"] {
                self.origins.push((format!("spec.applications[{index}].{field}"), path.into()));
            }
            self.push(application, path.into());
        }
    }

    pub fn position_of(&self, recipe: &str) -> Option<usize> {
        self.spec.options.applications.iter().position(|application| application.recipe() == recipe)
    }

    /// A recipe that is listed again gets a number.
    fn push(&mut self, mut application: Application, path: String) {
        let earlier = self.spec.options.applications.iter().filter(|other| other.recipe() == application.name).count();
        if earlier > 0 {
            application.recipe = Some(application.name.clone());
            application.name += &format!("-{}", earlier + 1);
        }
        self.spec.options.applications.push(application);
        self.application_paths.push(path);
    }
}

fn placement(
    asked: &SliceCluster,
    strategy: DeploymentStrategy,
    image: &str,
    host_type: &str,
    login: &str,
) -> Placement {
    let traits = [(label::OS_IMAGE, image), (label::TYPE, host_type)].into_iter();
    let traits = traits.filter(|(_, value)| !["", "none"].contains(value));
    let is_balanced = strategy == DeploymentStrategy::Balanced;
    Placement {
        domain: text(&asked.deployment_domain),
        traits: traits.map(|(key, value)| (key.into(), to_label_value(value))).collect::<BTreeMap<_, _>>(),
        spread_by: is_balanced.then(|| label::FAILURE_DOMAIN.into()),
        pack: !is_balanced,
        login: text(login),
        ..Default::default()
    }
}

fn text(value: &str) -> Option<String> {
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}
