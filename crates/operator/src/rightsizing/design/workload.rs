//! One of a service's three workloads, from the blocks that configure it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::EnvVar;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use skerry_api::amounts::quantity;
use skerry_api::federatorai::install::{MANAGED_BY, Role};
use skerry_api::federatorai::settings::Settings;
use skerry_api::federatorai::{Component, Resources, Storage, StorageType, StorageUsage};
use skerry_api::field::FieldErrors;
use skerry_api::{keys, names};

use super::layers::{Account, Layer, Picked};

pub const NAME_LABEL: &str = "app.kubernetes.io/name";

/// Whether an image or a location is ProphetStor's, in any registry.
pub(super) fn is_vendors(reference: &str) -> bool {
    reference.split('/').any(|part| part == "prophetstor")
}

const PULL_POLICIES: [&str; 3] = ["IfNotPresent", "Always", "Never"];
const RESERVED_LABELS: [&str; 3] = [NAME_LABEL, MANAGED_BY.0, keys::label::ALAMEDA_SERVICE];

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub role: Role,
    pub is_stopped: bool,
    pub image: Image,
    pub bootstrap: Option<Image>,
    /// With the path of each.
    pub env: Vec<(String, EnvVar)>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub resources: Resources,
    pub volumes: Vec<Volume>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub name: String,
    pub pull_policy: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub usage: StorageUsage,
    /// The field that asks for a claim, and what it asks. Without one the volume is an emptyDir.
    pub claim: Option<(String, Storage)>,
}

impl Volume {
    pub fn name(&self) -> &'static str {
        name_of(self.usage)
    }
}

pub struct Builder<'a> {
    pub role: Role,
    /// Its blocks in order, and then the service's own settings.
    pub layers: Vec<Layer<'a>>,
    /// Comes before them all, for the data volume alone.
    pub history: Option<Layer<'a>>,
    pub default_image: &'a str,
    pub account: &'a mut Account,
    pub errors: &'a mut FieldErrors,
}

impl Builder<'_> {
    pub fn build(mut self) -> Workload {
        let replicas = self.account.first(&self.layers, "replicas", |it| it.replicas, |_| None);
        if let Some(many) = replicas.as_ref().filter(|replicas| replicas.value > 1) {
            self.account
                .overrule(&many.path, format!("one {} runs, since two would do the same work", self.role.as_str()));
        }
        let image = self.image("", |it| Some((&it.image, &it.image_pull_policy)), self.default_image);
        let bootstrap = self.layers.iter().any(|layer| layer.settings.bootstrap.is_some()).then(|| {
            self.image(
                "bootstrap.",
                |it| it.bootstrap.as_ref().map(|it| (&it.image, &it.image_pull_policy)),
                &image.name,
            )
        });
        for layer in &self.layers {
            names::check_labels(&layer.settings.labels, &format!("{}.labels", layer.path), self.errors);
        }
        let reserved = |key: &str, _: &String| RESERVED_LABELS.contains(&key).then(|| "Skerry sets this label".into());
        Workload {
            role: self.role,
            is_stopped: replicas.is_some_and(|replicas| replicas.value == 0),
            env: self.env(),
            labels: self.map("labels", |it| Some(&it.labels), reserved),
            annotations: self.map("annotations", |it| Some(&it.annotations), |_, _| None),
            resources: self.resources(),
            volumes: self.volumes(),
            image,
            bootstrap,
        }
    }

    fn image(&mut self, prefix: &str, fields: fn(&Component) -> Option<(&String, &String)>, default: &str) -> Image {
        let given = |text: &String| (!text.is_empty()).then(|| text.clone());
        let vendors = |image: &String| is_vendors(image).then(|| "Federator.ai's images are not run".into());
        let name = self.account.first(&self.layers, &format!("{prefix}image"), |it| given(fields(it)?.0), vendors);
        let policy =
            self.account.first(&self.layers, &format!("{prefix}imagepullpolicy"), |it| given(fields(it)?.1), |_| None);
        if let Some(Picked { path, value, .. }) =
            policy.as_ref().filter(|it| !PULL_POLICIES.contains(&it.value.as_str()))
        {
            self.errors.push(path, format!("{value:?} is none of {}", PULL_POLICIES.join(", ")));
        }
        Image {
            name: name.map_or(default.into(), |name| name.value),
            pull_policy: policy.map_or(PULL_POLICIES[0].into(), |policy| policy.value),
        }
    }

    fn map<V: Clone + PartialEq>(
        &mut self,
        field: &str,
        map: fn(&Component) -> Option<&BTreeMap<String, V>>,
        objection: impl Fn(&str, &V) -> Option<String>,
    ) -> BTreeMap<String, V> {
        let entry = |(key, value): (&String, &V)| (key.clone(), format!("{field}.{key}"), value.clone());
        let picked =
            self.account.merge(&self.layers, |it| map(it).into_iter().flatten().map(entry).collect(), objection);
        picked.into_iter().map(|picked| (picked.key, picked.value)).collect()
    }

    /// The service's come first, so that a block's can refer to them as `$(NAME)`.
    fn env(&mut self) -> Vec<(String, EnvVar)> {
        let entry = |(index, it): (usize, &EnvVar)| (it.name.clone(), format!("env[{index}]"), it.clone());
        let mut env =
            self.account.merge(&self.layers, |it| it.env.iter().enumerate().map(entry).collect(), |_, _| None);
        env.sort_by_key(|picked| !picked.path.starts_with("spec.env"));
        // What comes from a Secret or another variable is checked by the program, and reported from its pod.
        let literal =
            env.iter().filter_map(|it| Some((it.key.clone(), it.value.value.clone().filter(|it| !it.contains("$("))?)));
        for error in Settings::parse(&literal.collect()).err().unwrap_or_default().0 {
            let path = env.iter().find(|it| it.key == error.path).map_or("spec.env", |it| &it.path);
            self.errors.push(path, error);
        }
        env.into_iter().map(|picked| (picked.path, picked.value)).collect()
    }

    fn resources(&mut self) -> Resources {
        let mut requests = self.map("resources.requests", |it| Some(&it.resources.as_ref()?.requests), |_, _| None);
        let limits = self.map("resources.limits", |it| Some(&it.resources.as_ref()?.limits), |_, _| None);
        let defaults = if self.role == Role::Optimizer { ["50m", "128Mi"] } else { ["10m", "64Mi"] };
        for (resource, default) in ["cpu", "memory"].into_iter().zip(defaults) {
            let lower_limit = limits.get(resource).filter(|limit| quantity(&limit.0) < quantity(default));
            requests.entry(resource.into()).or_insert(lower_limit.cloned().unwrap_or(Quantity(default.into())));
        }
        Resources { requests, limits }
    }

    fn volumes(&mut self) -> Vec<Volume> {
        let entry =
            |(index, it): (usize, &Storage)| (name_of(it.usage).to_owned(), format!("storages[{index}]"), it.clone());
        let entries = |it: &Component| it.storages.iter().enumerate().map(entry).collect::<Vec<_>>();
        let (role, mut volumes) = (self.role, vec![]);
        let objection = |_: &str, storage: &Storage| {
            (storage.usage == StorageUsage::Data && role != Role::Optimizer)
                .then(|| format!("the {} keeps no data", role.as_str()))
        };
        for (usage, first) in [(StorageUsage::Data, self.history), (StorageUsage::Log, None)] {
            let layers: Vec<_> = first.into_iter().chain(self.layers.iter().copied()).collect();
            let of_usage =
                |it: &Component| entries(it).into_iter().filter(|(.., storage)| storage.usage == usage).collect();
            let picked = self.account.merge(&layers, of_usage, objection).pop();
            if picked.is_some() || (usage == StorageUsage::Data && role == Role::Optimizer) {
                volumes.push(Volume { usage, claim: picked.and_then(|picked| self.claim(picked)) });
            }
        }
        volumes
    }

    fn claim(&mut self, Picked { path, value: storage, .. }: Picked<Storage>) -> Option<(String, Storage)> {
        if storage.storage_type == StorageType::Ephemeral {
            let fields = [
                ("size", storage.size.len()),
                ("class", storage.class.len()),
                ("accessModes", storage.access_modes.len()),
            ];
            for (field, _) in fields.into_iter().filter(|(_, length)| *length > 0) {
                self.account.ignore(format!("{path}.{field}"), "the type is ephemeral");
            }
            return None;
        }
        if quantity(&storage.size).is_none_or(|bytes| bytes <= 0.0) {
            self.errors.push(format!("{path}.size"), "a pvc needs a size, such as 10Gi");
        }
        Some((path, storage))
    }
}

fn name_of(usage: StorageUsage) -> &'static str {
    match usage {
        StorageUsage::Log => "log",
        StorageUsage::Data => "data",
    }
}
