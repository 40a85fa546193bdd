//! What a service's twenty blocks come to, with every field that has no effect. It takes no client.

mod layers;
#[cfg(test)]
mod tests;
mod workload;

use layers::{Account, Layer};
use serde_json::json;
use skerry_api::federatorai::install::{HTTP_PORT, HTTPS_PORT, REST_SERVICE, Role};
use skerry_api::federatorai::{AlamedaServiceSpec, Component, StorageUsage, settings};
use skerry_api::field::{FieldErrors, IgnoredField};
use workload::{Builder, is_vendors};
pub use workload::{Image, NAME_LABEL, Volume, Workload};

/// The vendor's Services, each with its plain and its TLS port.
pub const SERVICES: [(&str, [u16; 2]); 2] =
    [(REST_SERVICE, [HTTP_PORT, HTTPS_PORT]), ("federatorai-dashboard-frontend", [9000, 9001])];

#[derive(Debug, PartialEq)]
pub struct Design {
    /// The optimizer, and then the others that are enabled.
    pub workloads: Vec<Workload>,
    pub exposures: Vec<Exposure>,
    pub ignored: Vec<IgnoredField>,
}

#[derive(Debug, PartialEq)]
pub struct Exposure {
    pub service: &'static str,
    pub ports: [u16; 2],
    /// For each port, its port on the nodes: 0 lets Kubernetes choose, and `None` leaves it closed.
    pub node_ports: [Option<i32>; 2],
}

impl Design {
    pub fn of(spec: &AlamedaServiceSpec, own_image: &str) -> Result<Self, FieldErrors> {
        let (mut account, mut errors) = (Account::default(), FieldErrors::default());
        let default_image = &default_image(spec, own_image, &mut account, &mut errors);
        let global = Component {
            env: spec.env.clone(),
            labels: spec.labels.clone(),
            annotations: spec.annotations.clone(),
            resources: spec.resources.clone(),
            storages: spec.storages.clone(),
            ..Component::default()
        };
        let history = layer(("spec.alamedaInfluxdb", &spec.alameda_influxdb));
        let mut workloads = vec![];
        for role in Role::ALL {
            let mut layers = blocks(spec, role);
            if let Some(switch) = switch_that_is_off(spec, role) {
                layers.iter().for_each(|layer| account.ignore(layer.path, format!("{switch} is off")));
                continue;
            }
            layers.push(Layer { path: "spec", settings: &global });
            let history = history.filter(|_| role == Role::Optimizer);
            workloads.push(
                Builder { role, layers, history, default_image, account: &mut account, errors: &mut errors }.build(),
            );
        }
        account_for_databases(spec, &mut account);
        account_for_env(&workloads, &mut account);
        if spec.self_driving && !spec.enable_execution {
            account.ignore("spec.selfDriving", "enableExecution is off, so its own pods only get advice");
        }
        if !workloads.iter().any(|workload| workload.image.name == *default_image) {
            let given = [("spec.version", &spec.version), ("spec.imageLocation", &spec.image_location)];
            given
                .iter()
                .filter(|(_, text)| !text.is_empty())
                .for_each(|(path, _)| account.ignore(*path, "each block names its own image"));
        }
        for key in spec.unknown.keys() {
            account.ignore(format!("spec.{key}"), "Skerry knows no such field");
        }
        let exposures = exposures(spec, &mut account);
        errors.0.sort_by(|a, b| a.path.cmp(&b.path));
        errors.0.dedup();
        errors.or(Self { workloads, exposures, ignored: account.into_ignored() })
    }

    pub fn workload(&self, role: Role) -> Option<&Workload> {
        self.workloads.iter().find(|workload| workload.role == role)
    }
}

fn default_image(spec: &AlamedaServiceSpec, own: &str, account: &mut Account, errors: &mut FieldErrors) -> String {
    let (location, version) = (spec.image_location.trim_end_matches('/'), &spec.version);
    if location.is_empty() || is_vendors(location) {
        if !location.is_empty() {
            account.ignore(
                "spec.imageLocation",
                format!("it is Federator.ai's, so the operator's own image, {own}, runs"),
            );
        }
        if version != "latest" && !own.ends_with(&format!(":{version}")) {
            account.ignore("spec.version", format!("without an imageLocation of your own, {own} runs"));
        }
        return own.into();
    }
    let is_tag = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if version.is_empty() || !version.chars().all(is_tag) {
        errors.push("spec.version", format!("{version:?} is not an image tag, such as {}", env!("CARGO_PKG_VERSION")));
    }
    format!("{location}/skerry:{version}")
}

fn layer<'a>((path, block): (&'static str, &'a Option<Component>)) -> Option<Layer<'a>> {
    Some(Layer { path, settings: block.as_ref()? })
}

/// The blocks that configure a workload, in the order in which they win.
fn blocks(spec: &AlamedaServiceSpec, role: Role) -> Vec<Layer<'_>> {
    let blocks = match role {
        Role::Optimizer => vec![
            ("spec.alamedaAi", &spec.alameda_ai),
            ("spec.alameda-dispatcher", &spec.alameda_dispatcher),
            ("spec.alamedaDatahub", &spec.alameda_datahub),
            ("spec.federatoraiDataAdapter", &spec.federatorai_data_adapter),
            ("spec.federatoraiRecommendWorker", &spec.federatorai_recommend_worker),
            ("spec.federatoraiRecommendDispatcher", &spec.federatorai_recommend_dispatcher),
            ("spec.federatoraiAgent", &spec.federatorai_agent),
            ("spec.fedemeter", &spec.fedemeter),
            ("spec.federatoraiAlertDetector", &spec.federatorai_alert_detector),
            ("spec.federatoraiAlertManager", &spec.federatorai_alert_manager),
            ("spec.alamedaNotifier", &spec.alameda_notifier),
            ("spec.federatoraiRest", &spec.federatorai_rest),
            ("spec.federatoraiBackend", &spec.federatorai_backend),
            ("spec.federatoraiFrontend", &spec.federatorai_frontend),
        ],
        Role::Executor => vec![("spec.alamedaExecutor", &spec.alameda_executor)],
        Role::Preloader => vec![("spec.federatoraiAgentPreloader", &spec.federatorai_agent_preloader)],
    };
    blocks.into_iter().filter_map(layer).collect()
}

fn switch_that_is_off(spec: &AlamedaServiceSpec, role: Role) -> Option<&'static str> {
    match role {
        Role::Optimizer => None,
        Role::Executor => (!spec.enable_execution).then_some("enableExecution"),
        Role::Preloader => (!spec.enable_preloader).then_some("enablePreloader"),
    }
}

fn account_for_databases(spec: &AlamedaServiceSpec, account: &mut Account) {
    let absent = [
        ("spec.fedemeterInfluxdb", &spec.fedemeter_influxdb),
        ("spec.alamedaRabbitMQ", &spec.alameda_rabbit_mq),
        ("spec.federatoraiPostgreSQL", &spec.federatorai_postgresql),
    ];
    absent.into_iter().filter_map(layer).for_each(|it| account.ignore(it.path, "Skerry needs no such server"));

    let Some(influx) = &spec.alameda_influxdb else { return };
    let fields = json!(influx).as_object().into_iter().flatten().map(|(field, _)| field.clone()).collect::<Vec<_>>();
    let logs = influx.storages.iter().enumerate().filter(|(_, storage)| storage.usage == StorageUsage::Log);
    for field in
        fields.into_iter().filter(|it| it != "storages").chain(logs.map(|(index, _)| format!("storages[{index}]")))
    {
        account.ignore(
            format!("spec.alamedaInfluxdb.{field}"),
            "no InfluxDB runs; only its data storage is used, for history",
        );
    }
}

fn account_for_env(workloads: &[Workload], account: &mut Account) {
    let all = || {
        workloads
            .iter()
            .flat_map(|workload| workload.env.iter().map(move |(path, variable)| (workload, path, variable)))
    };
    let is_read = |workload: &Workload, name: &str| {
        let mut values = workload.env.iter().filter_map(|(_, variable)| variable.value.as_ref());
        settings::is_read_by(name, workload.role)
            || workload.bootstrap.as_ref().is_some_and(|bootstrap| bootstrap.name != workload.image.name)
            || values.any(|value| value.contains(&format!("$({name})")))
    };
    for (_, path, variable) in all() {
        if !all().any(|(workload, other, _)| other == path && is_read(workload, &variable.name)) {
            account.overrule(path, format!("{} is passed on, but nothing that gets it reads it", variable.name));
        }
    }
    let sources = [settings::PROMETHEUS_URL, settings::PRELOAD_CONFIG_MAP, settings::PRELOAD_CSV];
    let has_source =
        |workload: &Workload| workload.env.iter().any(|(_, variable)| sources.contains(&variable.name.as_str()));
    if workloads.iter().any(|workload| workload.role == Role::Preloader && !has_source(workload)) {
        account.ignore(
            "spec.enablePreloader",
            format!("there is nothing to load; set one of {} in env", sources.join(", ")),
        );
    }
}

fn exposures(spec: &AlamedaServiceSpec, account: &mut Account) -> Vec<Exposure> {
    let mut exposures = Vec::<Exposure>::new();
    for (index, asked) in spec.service_exposures.iter().enumerate() {
        let path = format!("spec.serviceExposures[{index}]");
        let Some((service, ports)) = SERVICES.into_iter().find(|(name, _)| *name == asked.name) else {
            let known = SERVICES.map(|(name, _)| name).join(" and ");
            account.ignore(format!("{path}.name"), format!("there is no Service {:?}, only {known}", asked.name));
            continue;
        };
        if exposures.iter().any(|earlier| earlier.service == service) {
            account.ignore(path, format!("an earlier entry exposes {service}"));
            continue;
        }
        let listed = asked.node_port.as_ref().map_or(&[][..], |it| &it.ports);
        let mut node_ports = [listed.is_empty().then_some(0); 2];
        for (index, entry) in listed.iter().enumerate() {
            match ports.iter().position(|port| i32::from(*port) == entry.port) {
                Some(place) if node_ports[place].is_none() => node_ports[place] = Some(entry.node_port),
                _ => account.ignore(
                    format!("{path}.nodePort.ports[{index}]"),
                    format!("{service} has the ports {} and {}, and each can be exposed once", ports[0], ports[1]),
                ),
            }
        }
        exposures.extend(node_ports.iter().any(Option::is_some).then_some(Exposure { service, ports, node_ports }));
    }
    exposures
}
