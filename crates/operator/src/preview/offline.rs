//! What can be said of objects with no cluster to ask. What depends on the cluster is assumed, and noted.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::ResourceExt;
use serde_json::Value;
use skerry_api::autoscaling::{AlamedaRecommendation, AlamedaScaler, rules};
use skerry_api::federatorai::AlamedaService;
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE, annotation};
use skerry_api::mlsysops::MLSysOpsDatacenter;
use skerry_api::power::{self, CStates, PowerConfig, PowerNode, PowerProfile, PowerWorkload, TimeOfDay, Uncore};
use skerry_api::swn::{ComputeResource, MultiClusterSliceRequest, SliceRequest};
use skerry_fleet::sites::Sites;
use skerry_power::PowerObject;
use skerry_provision::catalogue::Catalogue;
use skerry_provision::image;
use skerry_reconcile::Kind;

use super::plan::Plan;
use super::world::{World, is, read, try_read};
use crate::rightsizing;
use crate::settings::Settings;

/// What is refused and what has no effect in each object, which must be as the API server would store it.
///
/// Each is planned in an empty fleet that has the Namespaces, sites and recipes of the others.
pub fn offline(objects: &[Value]) -> Vec<Plan> {
    let recipes = objects.iter().rfind(|object| is_read_offline(object)).and_then(read::<ConfigMap>);
    let service = objects.iter().find(|object| is::<AlamedaService>(object)).map(namespace_of);
    let mut world = World::empty(Catalogue::new(recipes.and_then(|recipes| recipes.data).as_ref()));
    let mut everywhere = Vec::from_iter(objects.iter().map(namespace_of).map(str::to_owned));
    everywhere.sort();
    everywhere.dedup();
    (world.settings.site_namespaces, world.settings.inventory_namespaces) = (everywhere.clone(), everywhere);
    let sites = world.take_in(objects);
    let given = world.namespaces.len();
    let plan = |object| {
        let assumed = Vec::from_iter(misplaced(object).into_iter().chain(world.assume_consent(object)));
        let mut plan = world.plan_offline(object, &sites, service).unwrap_or_else(Plan::from);
        plan.ignored.extend(assumed);
        world.clusters.clear();
        world.namespaces.truncate(given);
        plan
    };
    objects.iter().map(plan).collect()
}

/// Whether [`offline`] checks an object although its kind is not Skerry's: it is the administrator's recipes.
pub fn is_read_offline(object: &Value) -> bool {
    is::<ConfigMap>(object)
        && object["metadata"]["name"] == CATALOGUE_CONFIG_MAP
        && ["", SYSTEM_NAMESPACE].contains(&namespace_of(object))
}

impl World {
    fn plan_offline(&mut self, object: &Value, sites: &Sites, service: Option<&str>) -> Result<Plan, FieldErrors> {
        if let Some(datacenter) = try_read::<MLSysOpsDatacenter>(object)? {
            // `sites` knows only the last of several with one name.
            datacenter.parse()?;
        } else if is_read_offline(object) {
            check_recipes(&try_read::<ConfigMap>(object)?.and_then(|recipes| recipes.data).unwrap_or_default())?;
        }
        let mut plan = self.plan(object, sites)?;
        if let Some(service) = try_read::<AlamedaService>(object)? {
            plan.ignored = rightsizing::Design::of(&service.spec, image::SKERRY)?.ignored;
        } else if let Some(scaler) = try_read::<AlamedaScaler>(object)? {
            let parsed = rules::parse(&scaler, service.unwrap_or(namespace_of(object)));
            (plan.refused, plan.ignored) = (parsed.errors.0, parsed.ignored);
        }
        try_read::<AlamedaRecommendation>(object)?;
        try_read::<PowerNode>(object)?;
        let power = [
            check_power::<PowerConfig>,
            check_power::<PowerProfile>,
            check_power::<PowerWorkload>,
            check_power::<CStates>,
            check_power::<Uncore>,
            check_power::<TimeOfDay>,
        ];
        for check in power {
            plan.ignored.extend(check(object)?);
        }
        Ok(plan)
    }

    /// Makes up the Namespace to which a slice sends its kubeconfigs, unless that is given.
    fn assume_consent(&mut self, object: &Value) -> Option<IgnoredField> {
        let (from, to) = (namespace_of(object), object["spec"]["usernamespace"].as_str()?);
        let is_slice = is::<SliceRequest>(object) || is::<MultiClusterSliceRequest>(object);
        if !is_slice || ["", from].contains(&to) || self.namespaces.iter().any(|given| given.name_any() == to) {
            return None;
        }
        let mut namespace = Namespace::default();
        namespace.metadata.name = Some(to.into());
        namespace.annotations_mut().insert(annotation::ACCEPT_KUBECONFIGS.into(), from.into());
        self.namespaces.push(Arc::new(namespace));
        let reason = format!("is refused unless that namespace is annotated {}={from}", annotation::ACCEPT_KUBECONFIGS);
        Some(IgnoredField::new("spec.usernamespace", reason))
    }
}

fn check_power<K: Kind + PowerObject>(object: &Value) -> Result<Vec<IgnoredField>, FieldErrors> {
    try_read::<K>(object)?.map_or(Ok(vec![]), |object| object.check())
}

fn check_recipes(data: &BTreeMap<String, String>) -> Result<(), FieldErrors> {
    let (catalogue, mut errors) = (Catalogue::new(Some(data)), FieldErrors::default());
    for (key, name) in data.keys().filter_map(|key| Some((key, Catalogue::recipe_name(key)?))) {
        errors.check(format!("data.{key}"), catalogue.get(name));
    }
    errors.or(())
}

/// Says so if the object is outside the namespaces where its kind takes effect by default.
fn misplaced(object: &Value) -> Option<IgnoredField> {
    let trusted = if is::<MLSysOpsDatacenter>(object) {
        Settings::default().site_namespaces
    } else if object["apiVersion"] == *<MLSysOpsDatacenter as kube::Resource>::api_version(&()) {
        Settings::default().app_namespaces
    } else if is::<ComputeResource>(object) {
        Settings::default().inventory_namespaces
    } else if object["apiVersion"] == *<PowerProfile as kube::Resource>::api_version(&()) {
        vec![power::DEFAULT_NAMESPACE.into()]
    } else {
        return None;
    };
    let (namespace, places) = (namespace_of(object), trusted.join(" or "));
    let reason =
        format!("the object has no effect in {namespace} with the operator's default settings; move it to {places}");
    trusted.iter().all(|name| name != namespace).then(|| IgnoredField::new("metadata.namespace", reason))
}

fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}
