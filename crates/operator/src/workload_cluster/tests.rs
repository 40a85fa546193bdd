//! The decisions of both back ends. `tests/e2e/fields.rs` edits every field against a real API server.

use jiff::{Timestamp, ToSpan};
use kube::ResourceExt;
use serde_json::{Value, json};
use skerry_api::field::FieldErrors;
use skerry_api::keys::{annotation, label};
use skerry_api::tna::{Backend, WorkloadCluster};
use skerry_provision::vanilla::Secrets;

use super::google::{self, Child, Project};
use super::origin;
use super::translate::translate;
use crate::model::{Built, Record};

fn object(edits: Value) -> WorkloadCluster {
    let mut spec = json!({
        "type": "GDCE", "location": "eu", "zone": "volos-edge", "controlPlane": {"nodeCount": 1},
        "clusterIPv4CIDR": ["10.1.0.0/16"], "serviceIPv4CIDR": ["10.2.0.0/16"],
        "nodePools": [{"name": "radio", "nodeCount": 2}],
    });
    spec.as_object_mut().unwrap().extend(edits.as_object().unwrap().clone());
    serde_json::from_value(json!({"metadata": {"name": "c", "uid": "1"}, "spec": spec})).unwrap()
}

fn annotated(mut object: WorkloadCluster, key: &str, value: &str) -> WorkloadCluster {
    object.annotations_mut().insert(key.into(), value.into());
    object
}

fn paths<T>(result: Result<T, FieldErrors>) -> String {
    result.err().unwrap_or_default().0.into_iter().map(|error| error.path).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_the_loose_schema_lets_through_is_refused_by_its_own_field_on_both_back_ends() {
    let pool = |name, count: i64| json!({"name": name, "nodeCount": count});
    for (edit, expected) in [
        (json!({"clusterIPv4CIDR": ["999.1.1.1"]}), "spec.clusterIPv4CIDR[0]"),
        (json!({"serviceIPv4CIDR": ["10.1.4.0/24"]}), "spec.serviceIPv4CIDR[0]"),
        (json!({"defaultMaxPodsPerNode": 0}), "spec.defaultMaxPodsPerNode"),
        (json!({"nodePools": [pool("a", 1), pool("a", 1)]}), "spec.nodePools[1].name"),
        (json!({"nodePools": [pool("a", 1 << 40)]}), "spec.nodePools[0].nodeCount"),
        (json!({"nodePools": [pool("Radio!", 1), pool("radio", 1), pool("control-plane", 1)]}), ""),
        (
            json!({"nodePools": [{"name": "a", "nodeCount": 1, "scaleDownGracePeriodSeconds": -1}]}),
            "spec.nodePools[0].scaleDownGracePeriodSeconds",
        ),
        (json!({"externalLoadBalancerIpv4AddressPools": ["10.1.0.7"]}), "spec.externalLoadBalancerIpv4AddressPools"),
        (json!({"maintenancePolicy": {}}), ""),
        (json!({"maintenancePolicy": {"startTime": "2027-01-02T00:00:00Z"}}), "spec.maintenancePolicy.endTime"),
        (json!({"natGatewayIP": "a b"}), "spec.natGatewayIP"),
        (json!({"labels": {"a": "b c"}}), "spec.labels.a"),
    ] {
        let mut object = object(edit.clone());
        assert_eq!(paths(translate(&object, None)), expected, "{edit}");
        object.spec.admin_user = Some("ops@example.org".into());
        assert_eq!(paths(google::check(&object)), expected, "{edit}");
    }
    assert_eq!(paths(translate(&object(json!({"kubernetesVersion": "1.1"})), None)), "spec.kubernetesVersion");
    assert_eq!(paths(google::check(&object(json!({"zone": null})))), "spec.zone spec.adminUser");
}

#[test]
fn once_built_only_its_size_and_labels_may_change() {
    let cluster = translate(&object(json!({})), None).unwrap().cluster;
    let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, skerry_provision::pki::DEFAULT_LIFETIME).unwrap();
    let record = Record { kubernetes: Some(Built::new("1.34.3".into(), cluster.spec.parse().unwrap(), None, secrets)) };
    for (edit, expected) in [
        (json!({"nodePools": [{"name": "other", "nodeCount": 9}], "kubernetesVersion": "1.34"}), ""),
        (json!({"clusterIPv4CIDR": ["10.3.0.0/16"]}), "spec.clusterIPv4CIDR[0]"),
        (json!({"kubernetesVersion": "1.33"}), "spec.kubernetesVersion"),
        (json!({"zone": "porto-edge", "location": "pt"}), "spec.zone spec.location"),
    ] {
        assert_eq!(paths(translate(&object(edit.clone()), Some((&cluster, &record)))), expected, "{edit}");
    }
}

#[test]
fn the_type_chooses_the_back_end_unless_annotated_and_neither_may_change() {
    let backend = |object: &WorkloadCluster| origin::of(object).unwrap().backend;
    let (gdce, gke) = (object(json!({})), object(json!({"type": "GKE"})));
    let on_google = annotated(gdce.clone(), annotation::BACKEND, "google");
    assert_eq!([&gdce, &gke, &on_google].map(backend), [Backend::Hosts, Backend::Google, Backend::Google]);

    let path = "metadata.annotations.skerry.dev/backend";
    assert_eq!(paths(origin::of(&annotated(gdce, annotation::BACKEND, "aws"))), path);
    assert_eq!(paths(origin::of(&annotated(on_google, annotation::ORIGIN, "c/GDCE/hosts"))), path);
    assert_eq!(paths(origin::of(&annotated(gke.clone(), annotation::ORIGIN, "c/GDCE/hosts"))), "spec.type");
    assert_eq!(paths(origin::of(&annotated(gke, annotation::ORIGIN, "copied/GDCE/hosts"))), "");
}

#[test]
fn a_compact_clusters_control_plane_stands_in_for_its_first_pool() {
    let compact = |policy, count| {
        let pools =
            json!([{"name": "a", "nodeCount": count, "labels": {"radio": "yes"}}, {"name": "b", "nodeCount": 1}]);
        let edits = json!({"controlPlane": {"nodeCount": 1, "sharedDeploymentPolicy": policy}, "nodePools": pools});
        translate(&annotated(object(edits), annotation::COMPACT, "true"), None).unwrap()
    };
    let counts =
        |policy, count| Vec::from_iter(compact(policy, count).cluster.spec.all_pools().iter().map(|pool| pool.count()));
    assert_eq!(
        [counts("ALLOWED", 1), counts("ALLOWED", 3), counts("DISALLOWED", 1)],
        [[1, 0, 1], [1, 2, 1], [1, 1, 1]]
    );
    let labels = compact("ALLOWED", 1).cluster.spec.control_plane.unwrap().labels;
    assert_eq!(json!(labels), json!({"radio": "yes", label::REGION: "eu"}));
    assert_eq!(compact("DISALLOWED", 1).ignored[0].path, "metadata.annotations.skerry.dev/compact");
}

#[test]
fn a_pool_stays_in_the_clusters_site_unless_it_names_another() {
    let pool = |name, placement| json!({"name": name, "nodeCount": 1, "placement": placement});
    let pools = [pool("a", json!({"pack": true})), pool("b", json!({"domain": "porto"}))];
    let spec = translate(&object(json!({"nodePools": pools})), None).unwrap().cluster.spec;
    let placements = Vec::from_iter(spec.all_pools().into_iter().map(|pool| pool.placement));
    let expected = json!([{"domain": "volos-edge"}, {"domain": "volos-edge", "pack": true}, {"domain": "porto"}]);
    assert_eq!(json!(placements), expected);
}

#[test]
fn each_type_on_google_has_its_own_rules_for_windows() {
    for (type_, hours, rule, expected) in [
        ("GDCE", 1, "FREQ=WEEKLY", ""),
        ("GDCE", 9, "FREQ=MONTHLY", "spec.maintenancePolicy.recurrence"),
        ("GDCE", 9, "", "spec.maintenancePolicy.recurrence"),
        ("GKE", 6, "FREQ=WEEKLY;BYDAY=SA,SU", ""),
        ("GKE", 5, "FREQ=WEEKLY;BYDAY=SA,SU", "spec.maintenancePolicy"),
        ("GKE", 3, "FREQ=DAILY", "spec.maintenancePolicy"),
        ("GKE", 4, "FREQ=HOURLY", "spec.maintenancePolicy.recurrence"),
    ] {
        let end = format!("2027-01-02T0{hours}:00:00Z");
        let policy = json!({"startTime": "2027-01-02T00:00:00Z", "endTime": end, "recurrence": rule});
        let object = object(json!({"type": type_, "adminUser": "ops@example.org", "maintenancePolicy": policy}));
        assert_eq!(paths(google::check(&object)), expected, "{type_} {hours} {rule}");
    }
}

/// Plans a GKE cluster whose pool has a grace period of a minute, and writes the plan. Gives the pool's count, and how
/// many writes there were.
fn scale(children: &mut Vec<Child>, count: i64, start: Option<&str>, second: i64) -> (i64, usize) {
    let pool = json!({"name": "a", "nodeCount": count, "scaleDownGracePeriodSeconds": 60, "scaleDownTimestamp": start});
    let object = object(json!({"type": "GKE", "nodePools": [pool]}));
    let wanted = google::render(&google::check(&object).unwrap(), &Project { id: "p", number: None, namespace: "n" });
    let writes = google::plan(wanted, children, Timestamp::UNIX_EPOCH + second.seconds()).unwrap().write;
    children.retain(|child| writes.iter().all(|written| written.kind != child.kind));
    children.extend(writes.clone());
    (children.last().unwrap().object.data["spec"]["nodeCount"].as_i64().unwrap(), writes.len())
}

#[test]
fn a_pool_on_google_keeps_its_count_for_the_whole_grace_period() {
    let mut children = vec![];
    for (what, count, start, second, expected) in [
        ("made", 5, None, 0, (5, 2)),
        ("at rest", 5, None, 1, (5, 0)),
        ("held", 3, None, 10, (5, 1)),
        ("still held", 3, None, 69, (5, 0)),
        ("called off", 5, None, 69, (5, 1)),
        ("held anew", 3, None, 100, (5, 1)),
        ("a further fall", 2, None, 150, (5, 1)),
        ("held for that too", 2, None, 209, (5, 0)),
        ("let go", 2, None, 210, (2, 1)),
        ("the user's start", 1, Some("1970-01-01T00:05:00Z"), 220, (2, 1)),
        ("held from there", 1, Some("1970-01-01T00:05:00Z"), 359, (2, 0)),
        ("let go from there", 1, Some("1970-01-01T00:05:00Z"), 360, (1, 1)),
    ] {
        assert_eq!(scale(&mut children, count, start, second), expected, "{what}");
    }
}

#[test]
fn too_many_pools_are_refused_by_the_field_that_lists_them() {
    let pools = Vec::from_iter((0..257).map(|at| json!({"name": format!("p{at}"), "nodeCount": 1})));
    assert_eq!(paths(translate(&object(json!({"nodePools": pools})), None)), "spec.nodePools");
}
