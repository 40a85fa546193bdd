//! Every field of the four kinds takes effect or is reported. The rows are the schemas' own, so none can be forgotten.

use serde_json::{Value, json};
use skerry_api::mlsysops::MLSysOpsCluster;

use super::World;
use crate::{Directory, goals, ignored};

const KINDS: [&str; 4] = ["MLSysOpsApp", "MLSysOpsNode", "MLSysOpsCluster", "MLSysOpsContinuum"];
const ENTRY: &str = "[]";

/// All that a user could see, apart from FieldsIgnored. `None` if the app is refused.
fn effect(objects: Vec<Value>) -> Option<Value> {
    let mut world = World { objects, ..World::new("") };
    let design = world.design().ok()?;
    let readings = Vec::from_iter(goals::of(&design, "a").map(|it| goals::Reading { value: Some(10.0), ..it }));
    let goals = Vec::from_iter(readings.iter().map(|it| (it.query(&design), it.is_met())));
    let members = Directory::members(&world.all::<MLSysOpsCluster>(KINDS[2])[0].spec.nodes, |name| name == "a1");
    let (plan, satisfaction) = (world.plan(), goals::satisfaction(&design, &readings));
    Some(json!([
        world.render(&[]),
        world.render(&[("server", true)]),
        plan.short,
        plan.rejected,
        goals,
        satisfaction,
        members
    ]))
}

fn reported(objects: Vec<Value>) -> Vec<String> {
    let world = World { objects, ..World::new("") };
    let all = [world.design().unwrap().ignored, ignored::of_node(&world.all(KINDS[1])[0])].concat();
    all.into_iter().map(|field| field.path.replace("[0]", ".[]")).collect()
}

/// Each field that has no fields of its own, with its schema.
fn leaves<'a>(schema: &'a Value, path: Vec<&'a str>) -> Vec<(Vec<&'a str>, &'a Value)> {
    let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, it)| (name.as_str(), it));
    let inner = Vec::from_iter(fields.chain(schema.get("items").map(|items| (ENTRY, items))));
    match inner.is_empty() {
        true => vec![(path, schema)],
        false => inner.into_iter().flat_map(|(name, it)| leaves(it, [&path[..], &[name]].concat())).collect(),
    }
}

/// Where the object has that field.
fn pointers(value: &Value, path: &[&str]) -> Vec<String> {
    let inner = match path.first() {
        None => return vec![String::new()],
        Some(&ENTRY) => {
            Vec::from_iter(value.as_array().unwrap().iter().enumerate().map(|(at, it)| (at.to_string(), it)))
        }
        Some(name) => Vec::from_iter(value.get(name).map(|it| (name.to_string(), it))),
    };
    let below =
        |(name, it): (String, &Value)| pointers(it, &path[1..]).into_iter().map(move |rest| format!("/{name}{rest}"));
    inner.into_iter().flat_map(below).collect()
}

/// `null` stands for leaving the field out.
fn values(schema: &Value) -> Vec<Value> {
    let values = match (schema.get("enum"), schema["type"].as_str().unwrap()) {
        // The one word that the schema allows is all that a node can have, so only another shows that it is compared.
        (Some(words), _) if words[1].is_null() => json!([words[0], "other"]),
        (Some(words), _) => words.clone(),
        (_, "string") => json!(["spare", "other", "2", "900", "500m", "192.0.2.2"]),
        (_, "boolean") => json!([true, false]),
        _ => json!([2, 0, 1000, -1000]),
    };
    values.as_array().unwrap().iter().cloned().chain([Value::Null]).collect()
}

fn sample(schema: &Value) -> Value {
    match (schema["properties"].as_object(), schema.get("items")) {
        (Some(fields), _) => fields.iter().map(|(name, it)| (name.clone(), sample(it))).collect(),
        (_, Some(items)) => json!([sample(items)]),
        _ => values(schema).remove(0),
    }
}

/// Fills in the first step of the path that the object lacks.
fn add(value: &mut Value, schema: &Value, path: &[&str]) {
    match path[0] {
        ENTRY => add(&mut value[0], &schema["items"], &path[1..]),
        name if value[name].is_null() => value[name] = sample(&schema["properties"][name]),
        name => add(&mut value[name], &schema["properties"][name], &path[1..]),
    }
}

#[test]
fn each_field_takes_effect_or_is_reported() {
    let complete = skerry_api::manifests::parse(include_str!("complete.yaml")).unwrap();
    let (before, crds, mut silent) = (effect(complete.clone()).unwrap(), skerry_api::crds(), vec![]);
    assert_eq!((&before[2], reported(complete.clone())), (&json!(0), vec![]), "{}", before[3]);
    for (index, kind) in KINDS.into_iter().enumerate() {
        let crd = json!(crds.iter().find(|crd| crd.spec.names.kind == kind));
        let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let is_users = |path: &[&str]| !["apiVersion", "kind", "metadata", "status"].contains(&path[0]);
        for (path, schema) in leaves(root, vec![]).into_iter().filter(|(path, _)| is_users(path)) {
            let (name, places) = (path.join("."), pointers(&complete[index], &path));
            let changes = |pointer: &String, value: Value| {
                let mut objects = complete.clone();
                *objects[index].pointer_mut(pointer).unwrap() = value;
                objects[index] = skerry_api::manifests::without_empty_fields(&objects[index]);
                effect(objects).is_some_and(|after| after != before)
            };
            let is_heeded = if places.is_empty() {
                let mut objects = complete.clone();
                add(&mut objects[index], root, &path);
                reported(objects).iter().any(|field| name == *field || name.starts_with(&format!("{field}.")))
            } else {
                values(schema).into_iter().any(|value| places.iter().any(|pointer| changes(pointer, value.clone())))
            };
            silent.extend((!is_heeded).then(|| format!("{kind}.{name}")));
        }
    }
    assert!(silent.is_empty(), "{silent:#?}");
}
