//! VMs, quotas and starts, for a request that may have been let in before.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::{Resource, ResourceExt};
use serde_json::{Value, from_value, json};
use skerry_api::field::FieldErrors;
use skerry_api::keys::annotation;
use skerry_api::skerry::Cluster;
use skerry_api::swn::SliceRequest;
use skerry_provision::catalogue::Catalogue;

use crate::model::Record;
use crate::slice::translate::Translation;
use crate::slice::{Edit, Surroundings, Vms, translate};

const NOW: &str = "2027-01-04T08:00:00Z";
const LATER: &str = "2027-01-04T12:00:00Z";

#[derive(Default)]
struct World {
    has_hypervisor: bool,
    limits: Value,
    clusters: Vec<Arc<Cluster>>,
}

impl Surroundings for World {
    fn now(&self) -> Timestamp {
        NOW.parse().unwrap()
    }

    fn booking_lead(&self) -> jiff::SignedDuration {
        jiff::SignedDuration::from_mins(20)
    }

    fn vms(&self) -> Vms {
        if self.has_hypervisor { Vms::From(["debian".into()].into()) } else { Vms::None }
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::new(None)
    }

    fn namespace(&self, _: &str) -> Option<Arc<Namespace>> {
        from_value(json!({"metadata": {"annotations": self.limits}})).ok()
    }

    fn clusters_in(&self, _: &str) -> Vec<Arc<Cluster>> {
        self.clusters.clone()
    }

    fn record(&self, _: &Cluster) -> Option<Record> {
        None
    }
}

/// One node, with `changes` to it. `start` and `duration` go to the spec.
fn request(name: &str, changes: &Value) -> SliceRequest {
    let mut spec = json!({"infrastructure": {"nodes": {"count": 1}}});
    for (field, value) in changes.as_object().unwrap() {
        let place = if ["start", "duration"].contains(&field.as_str()) {
            &mut spec
        } else {
            &mut spec["infrastructure"]["nodes"]
        };
        place[field] = value.clone();
    }
    from_value(json!({"metadata": {"name": name, "namespace": "n", "uid": name}, "spec": spec})).unwrap()
}

impl World {
    fn with_hypervisor() -> Self {
        Self { has_hypervisor: true, ..Default::default() }
    }

    fn translate(&self, name: &str, changes: &Value) -> Result<Translation, String> {
        translate(&request(name, changes), name, self).map_err(|refusal| FieldErrors::from(refusal).to_string())
    }

    /// Lets a request in: booked if it has a start, and else running.
    fn having(mut self, name: &str, changes: Value) -> Self {
        let mut cluster = self.translate(name, &changes).unwrap().clusters.remove(0);
        cluster.owner_references_mut().extend(request(name, &changes).controller_owner_ref(&()));
        cluster
            .annotations_mut()
            .insert(annotation::LEASE_START.into(), changes["start"].as_str().unwrap_or(NOW).into());
        match changes.get("start") {
            Some(_) => drop(cluster.annotations_mut().insert(annotation::BOOKING.into(), String::new())),
            None => {
                let hosts = json!([{"name": "a", "pool": "nodes", "address": "a", "state": "Ready"}]);
                cluster.status = from_value(json!({"hosts": hosts})).unwrap();
            }
        }
        self.clusters.push(cluster.into());
        self
    }

    /// What its nodes are, or why it is declined.
    fn outcome(&self, changes: Value) -> String {
        let describe = |it: Translation| match (&it.clusters[0].spec.pools[0].vm, it.ignored.first()) {
            (Some(vm), _) => format!("{} with {}", vm.image, vm.size()),
            (None, note) => format!("a host{}", note.map(|it| format!(" that {}", it.reason)).unwrap_or_default()),
        };
        self.translate("r", &changes).map_or_else(|why| why, describe)
    }
}

#[test]
fn the_type_vm_makes_a_vm_wherever_one_can_be_made_and_a_running_slice_stays_as_it_is() {
    let (vm, sized) = (json!({"nodetype": "vm", "osimage": "debian"}), json!({"osimage": "debian", "vm": {"cpus": 8}}));
    let on_a_server = || World { has_hypervisor: true, ..World::default().having("r", vm.clone()) };
    for (world, changes, expected) in [
        (World::with_hypervisor(), vm.clone(), "debian with 2 CPUs, 4Gi of memory and 20Gi of disk"),
        (World::with_hypervisor(), sized.clone(), "debian with 8 CPUs"),
        (World::with_hypervisor(), json!({"nodetype": "pc3000", "osimage": "debian"}), "a host"),
        (World::with_hypervisor(), json!({"nodetype": "vm", "osimage": "none"}), "a host"),
        (
            World::with_hypervisor(),
            json!({"nodetype": "vm"}),
            "spec.infrastructure.nodes.osimage: is needed for VMs; there are: debian",
        ),
        (World::with_hypervisor(), json!({"nodetype": "vm", "osimage": "arch"}), "`skerry osimage add arch SOURCE`"),
        (
            World::with_hypervisor(),
            json!({"osimage": "debian", "vm": {"memory": "4"}}),
            "spec.infrastructure.nodes.vm.memory:",
        ),
        (
            World::with_hypervisor(),
            json!({"nodetype": "pc3000", "osimage": "debian", "vm": {}}),
            "contradicts the type",
        ),
        (World::default(), vm.clone(), "a host that gets no VMs, since there is no hypervisor"),
        (World::default(), sized.clone(), "there is no image"),
        (on_a_server(), vm.clone(), "a host that gets no VMs, since it has its hosts already"),
        (World::with_hypervisor().having("r", vm.clone()), sized, "cannot change while it has hosts"),
        (
            World { has_hypervisor: false, ..World::with_hypervisor().having("r", vm.clone()) },
            vm.clone(),
            "debian with",
        ),
    ] {
        let outcome = world.outcome(changes.clone());
        assert!(
            outcome.contains(expected) && outcome.starts_with("a host") == expected.starts_with("a host"),
            "{changes}: {outcome}"
        );
    }
}

#[test]
fn limits_count_the_vms_of_the_requests_that_overlap_in_time() {
    let limits = json!({annotation::MAX_CPUS: "4", annotation::MAX_MEMORY: "10Gi"});
    let vms = |count: u32, size: Value| json!({"count": count, "osimage": "debian", "vm": size, "duration": "2h"});
    let world = World { limits, ..World::with_hypervisor() }.having("other", vms(1, json!({})));
    let mut later = vms(2, json!({}));
    later["start"] = json!(LATER);
    for (changes, expected) in [
        (vms(1, json!({})), "debian with"),
        (vms(2, json!({})), "spec: asks for 4 CPUs, but this namespace allows 4, and its other requests have 2"),
        (
            vms(1, json!({"memory": "7Gi"})),
            "spec: asks for 7Gi of memory, but this namespace allows 10Gi, and its other requests have 4Gi",
        ),
        (later, "debian with"),
        (json!({}), "spec: asks for servers, but this namespace allows only VMs"),
    ] {
        assert!(world.outcome(changes.clone()).starts_with(expected), "{}", world.outcome(changes));
    }
}

#[test]
fn no_edit_makes_requests_overlap_that_fit_the_limits_only_one_after_another() {
    let at = |start: &str, duration| json!({"start": format!("2027-01-04T{start}:00Z"), "duration": duration});
    let world = World { limits: json!({annotation::MAX_HOSTS: "1"}), ..World::default() };
    let world = world
        .having("first", json!({"duration": "1h"}))
        .having("r", at("10:00", "1h"))
        .having("last", at("12:00", "1h"));
    for (name, changes, is_let_in) in [
        ("r", at("10:00", "100m"), true),
        ("r", at("10:00", "101m"), false),
        ("r", at("09:20", "1h"), true),
        ("r", at("09:19", "1h"), false),
        ("r", json!({"duration": "1h"}), false),
        ("first", json!({"duration": "100m"}), true),
        ("first", json!({"duration": "2h"}), false),
    ] {
        assert_eq!(world.translate(name, &changes).is_ok(), is_let_in, "{name}: {changes}");
    }
}

#[test]
fn only_an_edit_that_needs_more_time_or_other_hosts_is_tried_on_the_fleet() {
    let (booked, running) = (json!({"start": LATER, "duration": "1h"}), json!({"duration": "1h"}));
    for (before, after, expected) in [
        (None, booked.clone(), "Book"),
        (None, json!({"start": "2027-01-04T07:00:00Z"}), "has passed"),
        (None, json!({"start": "2029-01-04T07:00:00Z"}), "more than a year ahead"),
        (None, json!({"start": "2027-01-04 12:00"}), "with an offset"),
        (Some(&booked), json!({"start": "2027-01-04T14:00:00+02:00", "duration": "60m"}), "None"),
        (Some(&booked), json!({"start": LATER, "duration": "2h"}), "Book"),
        (Some(&booked), json!({"start": LATER, "duration": "1h", "count": 2}), "Book"),
        (Some(&booked), running.clone(), "Unbook"),
        (Some(&running), json!({"duration": "30m", "count": 2}), "None"),
        (Some(&running), json!({}), "Extend"),
        (Some(&running), booked.clone(), "cannot change once the slice has its hosts"),
    ] {
        let world = before.into_iter().fold(World::default(), |world, changes| world.having("r", changes.clone()));
        let edit = |wanted| Edit::of(&wanted, &world.clusters, before == Some(&running), world.now());
        let outcome = format!("{:?}", world.translate("r", &after).map(edit));
        assert!(outcome.contains(expected), "{after}: {outcome}");
    }
}
