use serde_json::Value;
use skerry_api::federatorai::AlamedaService;
use skerry_api::field::join;

use super::super::manifests::Manifests;
use super::*;

const OWN: &str = "localhost/skerry:1.2.3";

fn service(changes: Value) -> AlamedaService {
    let mut spec = json!({"version": "latest"});
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(json!({"metadata": {"namespace": "ns", "name": "main", "uid": "1"}, "spec": spec})).unwrap()
}

fn design(changes: Value) -> Design {
    Design::of(&service(changes).spec, OWN).unwrap()
}

fn ignored(design: &Design) -> Vec<&str> {
    design.ignored.iter().map(|field| field.path.as_str()).collect()
}

/// A value for each field of a block.
fn samples() -> Value {
    json!({
        "image": "example.org/other:1",
        "imagepullpolicy": "Never",
        "replicas": 0,
        "bootstrap": {"image": "example.org/init:1"},
        "env": [{"name": "SKERRY_INTERVAL", "value": "5s"}],
        "labels": {"team": "a"},
        "annotations": {"note": "b"},
        "resources": {"limits": {"memory": "1Gi"}},
        "storages": [{"usage": "data", "type": "pvc", "size": "1Gi"}, {"usage": "log", "type": "ephemeral"}],
    })
}

#[test]
fn every_field_of_the_schema_changes_what_runs_or_is_reported() {
    let crd = json!(skerry_api::schema::definition::<AlamedaService>());
    let fields = crd.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
    let own = json!({
        "version": "9",
        "imageLocation": "example.org/lab",
        "enableExecution": true,
        "enablePreloader": true,
        "selfDriving": true,
        "serviceExposures": [{"name": "federatorai-rest", "type": "NodePort"}],
    });
    let mut edits = vec![];
    for (name, schema) in fields.as_object().unwrap() {
        match own.get(name).or(samples().get(name)) {
            Some(value) => edits.push((name, value.clone())),
            None => {
                let inner = schema["properties"].as_object().unwrap().keys();
                edits.extend(inner.map(|field| (name, json!({field: samples().get(field).expect(field)}))));
            }
        }
    }
    assert_eq!(edits.len(), 11 + 20 * 9);

    let outcome = |spec: Value| {
        let (service, design) = (service(spec.clone()), design(spec));
        (Manifests(&service).all(&design), join(&design.ignored))
    };
    for base in [json!({}), json!({"enableExecution": true, "enablePreloader": true})] {
        let (objects, reported) = outcome(base.clone());
        // The executor reads selfDriving from the service itself.
        for (name, value) in
            edits.iter().filter(|(name, _)| base[name].is_null() && (base == json!({}) || *name != "selfDriving"))
        {
            let (mut spec, path) = (base.clone(), format!("spec.{name}"));
            spec[name] = value.clone();
            let after = outcome(spec);
            assert!(after.0 != objects || (after.1.contains(&path) && !reported.contains(&path)), "{name}: {value}");
        }
    }
}

#[test]
fn the_first_block_wins_key_by_key_and_the_loser_is_reported() {
    let design = design(json!({
        "labels": {"tier": "global", "site": "volos"},
        "alamedaAi": {"labels": {"tier": "ai"}},
        "fedemeter": {"labels": {"tier": "meter", "cost": "x"}},
        "federatoraiRest": {"labels": {"tier": "ai", "app.kubernetes.io/name": "mine"}},
    }));
    assert_eq!(json!(design.workloads[0].labels), json!({"tier": "ai", "site": "volos", "cost": "x"}));
    let reserved = "spec.federatoraiRest.labels.app.kubernetes.io/name";
    assert_eq!(ignored(&design), ["spec.fedemeter.labels.tier", reserved, "spec.labels.tier"]);
    assert_eq!(design.ignored[0].reason, "spec.alamedaAi.labels.tier comes first");
}

#[test]
fn a_setting_of_the_service_is_not_reported_while_any_workload_uses_it() {
    let spec = json!({"enableExecution": true, "labels": {"a": "1"}, "alamedaAi": {"labels": {"a": "2"}}, "storages": samples()["storages"]});
    assert_eq!(design(spec).ignored, []);
}

#[test]
fn the_image_is_the_blocks_then_the_locations_then_the_operators_own() {
    for (spec, image, reported) in [
        (json!({}), OWN, vec![]),
        (
            json!({"imageLocation": "quay.io/prophetstor", "version": "v5.1"}),
            OWN,
            vec!["spec.imageLocation", "spec.version"],
        ),
        (json!({"imageLocation": "example.org/lab/", "version": "2"}), "example.org/lab/skerry:2", vec![]),
        (json!({"alamedaAi": {"image": "quay.io/prophetstor/alameda-ai"}}), OWN, vec!["spec.alamedaAi.image"]),
        (json!({"fedemeter": {"image": "mine:3"}}), "mine:3", vec!["spec.version"]),
    ] {
        let design = design(spec);
        assert_eq!((design.workloads[0].image.name.as_str(), ignored(&design)), (image, reported));
    }
}

#[test]
fn influxdbs_data_storage_holds_the_history() {
    let design = design(
        json!({"storages": [{"usage": "data", "type": "ephemeral"}], "alamedaInfluxdb": {"storages": samples()["storages"]}}),
    );
    assert_eq!(design.workloads[0].volumes[0].claim.as_ref().unwrap().0, "spec.alamedaInfluxdb.storages[0]");
    assert_eq!(ignored(&design), ["spec.alamedaInfluxdb.storages[1]", "spec.storages[0]"]);
}

#[test]
fn what_has_no_use_is_reported() {
    let ports = json!({"ports": [{"port": 5056, "nodePort": 31011}, {"port": 80, "nodePort": 31012}]});
    let design = design(json!({
        "keycode": {"codeNumber": "x"},
        "env": [{"name": "FEDERATORAI_MAXIMUM_LOG_SIZE", "value": "1"}],
        "alamedaAi": {"replicas": 3},
        "serviceExposures": [{"name": "grafana", "type": "NodePort"}, {"name": "federatorai-rest", "type": "NodePort", "nodePort": ports}],
    }));
    let exposures = ["spec.serviceExposures[0].name", "spec.serviceExposures[1].nodePort.ports[1]"];
    assert_eq!(
        ignored(&design),
        [&["spec.alamedaAi.replicas", "spec.env[0]", "spec.keycode"][..], &exposures].concat()
    );
    assert_eq!(design.exposures[0].node_ports, [None, Some(31011)]);
}

#[test]
fn each_fault_is_named_once() {
    let spec = json!({
        "enableExecution": true,
        "env": [{"name": "SKERRY_INTERVAL", "value": "soon"}],
        "storages": [{"usage": "log", "type": "pvc"}],
        "alamedaAi": {"imagepullpolicy": "always"},
    });
    let errors = Design::of(&service(spec).spec, OWN).unwrap_err();
    let paths: Vec<_> = errors.0.iter().map(|error| error.path.as_str()).collect();
    assert_eq!(paths, ["spec.alamedaAi.imagepullpolicy", "spec.env[0]", "spec.storages[0].size"]);
}

#[test]
fn a_low_limit_lowers_the_default_request() {
    let design = design(json!({"resources": {"limits": {"memory": "100Mi", "cpu": 1}}}));
    assert_eq!(json!(design.workloads[0].resources.requests), json!({"cpu": "50m", "memory": "100Mi"}));
}

#[test]
fn a_volume_of_logs_keeps_no_node_on() {
    let spec = json!({"storages": [{"usage": "log", "type": "ephemeral"}]});
    let objects = json!(Manifests(&service(spec.clone())).all(&design(spec)));
    let deployment = objects.as_array().unwrap().iter().find(|object| object["kind"] == "Deployment").unwrap();
    let annotations = &deployment["spec"]["template"]["metadata"]["annotations"];
    assert_eq!(annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"], "log");
}
