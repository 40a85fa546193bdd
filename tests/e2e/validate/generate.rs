//! Makes objects that fit a schema, and then, most often, damages one place in each.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use rand::prelude::*;
use serde_json::{Map, Value, json};

/// Around the edges of every pattern, format and rule for names.
const TEXTS: &[&str] = &[
    "",
    " ",
    "a",
    "A",
    "a b",
    "-a",
    "a.b",
    "a..b",
    "a_b",
    "a/b",
    "a/b/c",
    "A.b/c",
    "%!$&@",
    "a#b",
    "é",
    "a\n",
    "x-edge",
    "10.0.0.0/8",
    "999.1.1.1",
    "10.0.0.0/33",
    "1.2.3",
    "a.b-c@d.org",
    "a@b.museum",
    "1",
    "1.5Gi",
    "+.5e-3",
    "1GB",
    "true",
    "2027-01-02T03:04:05Z",
    "2027-01-02t03:04:05.5z",
    "2027-01-02T03:04:05+25:00",
    "2027-02-30T03:04:05Z",
    "2027-01-02T24:00:00Z",
    "2027-01-02T23:59:60Z",
    "2027-01-02T03:04:05",
    "2027-01-02 03:04:05Z",
    "2027-01-02",
];
const LENGTHS: [usize; 4] = [63, 64, 253, 254];

pub struct Generator(StdRng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn object(&mut self, crd: &CustomResourceDefinition) -> Value {
        let version = &crd.spec.versions[0];
        let schema = &json!(version.schema)["openAPIV3Schema"];
        let mut object = self.fitting(schema);
        if self.0.random_bool(0.9) {
            object.as_object_mut().unwrap().remove("status");
        }
        let mut metadata = json!({"labels": {"a": "b"}, "annotations": {"a": "b"}, "name": "a"});
        match self.0.random_range(0..20) {
            0..3 => {}
            3 => metadata["name"] = self.text().into(),
            4 => metadata[*["labels", "annotations"].choose(&mut self.0).unwrap()] = json!({self.text(): "a"}),
            5 => metadata[*["labels", "annotations", "label"].choose(&mut self.0).unwrap()] = json!({"a": self.any()}),
            _ => self.damage(&mut object, schema),
        }
        object["metadata"] = metadata;
        object["apiVersion"] = format!("{}/{}", crd.spec.group, version.name).into();
        object["kind"] = crd.spec.names.kind.clone().into();
        object
    }

    fn fitting(&mut self, schema: &Value) -> Value {
        if let Some(allowed) = schema["enum"].as_array() {
            return allowed.choose(&mut self.0).unwrap().clone();
        }
        match schema["type"].as_str() {
            Some("object") => {
                let known = schema["properties"].as_object().cloned().unwrap_or_default();
                let (mut fields, share) = (Map::new(), (4.0 / known.len() as f64).min(0.8));
                for (name, field) in known {
                    let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
                    if is_required || self.0.random_bool(share) {
                        fields.insert(name, self.fitting(&field));
                    }
                }
                fields.extend(schema.get("additionalProperties").map(|any| ("key".into(), self.fitting(any))));
                fields.into()
            }
            Some("array") => json!([self.fitting(&schema["items"])]),
            Some("boolean") => self.0.random_bool(0.5).into(),
            Some("integer" | "number") => 1.into(),
            _ if schema["format"] == "date-time" => "2027-01-02T03:04:05Z".into(),
            _ => {
                let sample = |pattern: &str| match pattern {
                    "-edge" => "x-edge",
                    _ if pattern.contains("]+@") => "a@b.org",
                    _ if pattern.contains("{1,3}") => "10.0.0.0/8",
                    _ if pattern.contains("KMGTPE") => "1Gi",
                    _ if pattern.contains("{64}") => "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
                    _ => "a",
                };
                schema["pattern"].as_str().map_or("a", sample).into()
            }
        }
    }

    fn damage(&mut self, object: &mut Value, schema: &Value) {
        let mut found = Vec::new();
        places(object, schema, "", &mut found);
        // Plain fields far outnumber those with a rule.
        let rules =
            ["enum", "pattern", "format", "minimum", "maxItems", "minLength", "x-kubernetes-list-type", "nullable"];
        let weight =
            |(_, schema): &(String, &Value)| if rules.iter().any(|it| schema.get(it).is_some()) { 4 } else { 1 };
        let (pointer, schema) = found.choose_weighted(&mut self.0, weight).unwrap();
        match (object.pointer_mut(pointer).unwrap(), self.0.random_range(0..6)) {
            (Value::Object(fields), choice) if choice < 2 || pointer.is_empty() => {
                let name = fields.keys().choose(&mut self.0).cloned().unwrap_or_default();
                let value = fields.remove(&name);
                fields.extend(value.filter(|_| choice % 2 == 0).map(|value| (name + "x", value)));
            }
            (Value::Object(fields), 2) => drop(fields.insert("unknown".into(), self.any())),
            (Value::Array(entries), 0..=2) => {
                let most = schema["maxItems"].as_u64().unwrap_or(1) as usize;
                *entries = vec![entries[0].clone(); *[0, 2, most + 1].choose(&mut self.0).unwrap()];
            }
            (Value::String(text), 0..4) => *text = self.text(),
            (value @ Value::Number(_), 0..4) => {
                let near = |bound: &str, step| schema[bound].as_f64().map(|bound| json!(bound as i64 + step));
                let bounds = [near("minimum", -1), near("minimum", 0), near("maximum", 0), near("maximum", 1)];
                let wide = [
                    json!(-1),
                    json!(2.0),
                    json!(1.5),
                    json!(i32::MAX),
                    json!(1u64 << 31),
                    json!(i64::MAX),
                    json!(u64::MAX),
                ];
                *value = bounds.into_iter().flatten().chain(wide).choose(&mut self.0).unwrap();
            }
            (value, 4) => *value = Value::Null,
            (value, _) => *value = self.any(),
        }
    }

    fn text(&mut self) -> String {
        let long = LENGTHS.map(|length| "a".repeat(length));
        TEXTS.iter().map(ToString::to_string).chain(long).choose(&mut self.0).unwrap()
    }

    fn any(&mut self) -> Value {
        let values = json!([null, true, 0, 7, 0.5, self.text(), self.text(), [], ["a"], [null], {}, {"a": 1}]);
        values.as_array().unwrap().choose(&mut self.0).unwrap().clone()
    }
}

/// The JSON pointer and the schema of a value, and of each inside it.
fn places<'a>(value: &Value, schema: &'a Value, pointer: &str, found: &mut Vec<(String, &'a Value)>) {
    found.push((pointer.into(), schema));
    for (name, field) in value.as_object().into_iter().flatten() {
        let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        places(field, schema, &format!("{pointer}/{name}"), found);
    }
    for (index, entry) in value.as_array().into_iter().flatten().enumerate() {
        places(entry, &schema["items"], &format!("{pointer}/{index}"), found);
    }
}
