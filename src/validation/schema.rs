//! What an API server does with a CRD's schema: it drops empty fields, fills in defaults, and checks the rest.

use std::collections::{BTreeSet, VecDeque};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use serde_json::{Map, Value, json};
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::wording::count;
use skerry_api::{patterns, typos};

use super::text::{self, quoted};
use super::types::Type;

/// An object with more is not what its kind says, and the rest would be noise.
const MAX_ERRORS: usize = 50;
const MAX_CHOICES_SHOWN: usize = 12;

#[derive(Default)]
pub struct Verdict {
    pub errors: FieldErrors,
    /// Unknown fields that the schema lets through, but that look like misspelt ones.
    pub doubts: Vec<IgnoredField>,
}

/// Leaves the object as the API server would store it.
pub fn admit(object: &mut Value, schema: &Schema) -> Verdict {
    let status = schema.properties.as_ref().and_then(|fields| fields.get("status"));
    let mut walk = Walk { root: schema, verdict: Verdict::default(), is_kept: false };
    if let Some((mut value, schema)) = object.as_object_mut().and_then(|fields| fields.remove("status")).zip(status) {
        walk.visit(&mut value, schema, "status");
    }
    walk.is_kept = true;
    walk.visit(object, schema, "");
    walk.verdict
}

struct Walk<'a> {
    root: &'a Schema,
    verdict: Verdict,
    /// A file's status is thrown away, and only has to have the right shape.
    is_kept: bool,
}

impl Walk<'_> {
    fn refuse(&mut self, path: &str, message: impl std::fmt::Display) {
        if self.verdict.errors.0.len() < MAX_ERRORS {
            self.verdict.errors.push(path, message);
        }
    }

    fn visit(&mut self, value: &mut Value, schema: &Schema, path: &str) {
        if value.is_null() && (!self.is_kept || schema.nullable == Some(true)) {
            return;
        }
        let wanted = Type::of_schema(schema);
        if let Some(whole) = value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0)
            && whole.abs() < 2f64.powi(53)
        {
            *value = json!(whole as i64);
        }
        if let Some(wanted) = wanted.filter(|wanted| !wanted.takes(value)) {
            // By shape, all numbers are alike, and a time may be any scalar.
            let is_time = schema.format.as_deref() == Some("date-time");
            let has_shape = match value {
                Value::Number(_) => is_time || wanted.takes(&json!(0)),
                Value::Bool(_) => is_time,
                _ => false,
            };
            if self.is_kept || !has_shape {
                self.refuse(path, wanted.complaint(value));
            }
            return;
        }
        if let Some(fault) = self.is_kept.then(|| fault(value, schema, path)).flatten() {
            self.refuse(path, fault);
        }
        match value {
            Value::Object(fields) => self.visit_fields(fields, schema, path),
            Value::Array(entries) => self.visit_entries(entries, schema, path),
            _ => {}
        }
    }

    fn visit_fields(&mut self, fields: &mut Map<String, Value>, schema: &Schema, path: &str) {
        let known = || schema.properties.iter().flatten();
        let path_of = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        fields.retain(|name, value| {
            !value.is_null() || field(schema, name).is_none_or(|schema| schema.nullable == Some(true))
        });
        let absent = Vec::from_iter(known().map(|(name, _)| &**name).filter(|name| !fields.contains_key(*name)));
        for (name, default) in known().filter_map(|(name, schema)| Some((name, schema.default.as_ref()?))) {
            fields.entry(name).or_insert_with(|| default.0.clone());
        }
        let mut meant = BTreeSet::new();
        for (name, value) in fields.iter_mut() {
            if self.verdict.errors.0.len() >= MAX_ERRORS {
                return;
            }
            if let Some(schema) = field(schema, name) {
                self.visit(value, schema, &path_of(name));
                continue;
            }
            let with_parent = format!("{}{name}", path.rsplit('.').next().unwrap_or_default());
            let nearest = absent.iter().copied().find(|known| known.eq_ignore_ascii_case(&with_parent));
            let nearest = nearest.or_else(|| typos::nearest(name, absent.iter().copied()));
            meant.extend(nearest);
            let hint = nearest.map(|name| format!("did you mean {name}?"));
            if schema.x_kubernetes_preserve_unknown_fields == Some(true) {
                let doubt = |hint| IgnoredField::new(path_of(name), format!("there is no such field; {hint}"));
                self.verdict.doubts.extend(hint.map(doubt));
            } else {
                let hint = hint
                    .or_else(|| Some(format!("did you mean {}?", find(self.root, name)?)))
                    .or_else(|| Some(format!("there are {}", choices(known().map(|(name, _)| name.clone()))?)))
                    .unwrap_or_else(|| "`skerry kubectl explain` lists those that there are".into());
                self.refuse(&path_of(name), format!("there is no such field; {hint}"));
            }
        }
        for name in schema.required.iter().flatten() {
            if self.is_kept && !fields.contains_key(name) && !meant.contains(name.as_str()) {
                self.refuse(&path_of(name), "is required");
            }
        }
    }

    fn visit_entries(&mut self, entries: &mut [Value], schema: &Schema, path: &str) {
        let mut seen = BTreeSet::new();
        for (index, entry) in entries.iter_mut().enumerate() {
            let path = format!("{path}[{index}]");
            if let Some(schema) = entry_schema(schema) {
                self.visit(entry, schema, &path);
            }
            let keys = schema.x_kubernetes_list_map_keys.as_deref().unwrap_or_default();
            let (identity, path) = match (schema.x_kubernetes_list_type.as_deref(), keys) {
                (Some("set"), _) => (vec![&*entry], path),
                (Some("map"), [first, ..]) => (keys.iter().map(|key| &entry[key]).collect(), format!("{path}.{first}")),
                _ => continue,
            };
            if !identity[0].is_null() && !seen.insert(json!(identity).to_string()) {
                self.refuse(&path, format!("{} is repeated; each entry needs its own", quoted(identity[0])));
            }
        }
    }
}

fn field<'a>(schema: &'a Schema, name: &str) -> Option<&'a Schema> {
    match &schema.additional_properties {
        Some(JSONSchemaPropsOrBool::Schema(any)) => Some(any),
        _ => schema.properties.as_ref()?.get(name),
    }
}

fn entry_schema(schema: &Schema) -> Option<&Schema> {
    match &schema.items {
        Some(JSONSchemaPropsOrArray::Schema(entry)) => Some(entry),
        _ => None,
    }
}

/// The shortest path to a field of this very name, for one that is indented wrongly.
fn find(root: &Schema, wanted: &str) -> Option<String> {
    let mut queue = VecDeque::from([(String::new(), root)]);
    while let Some((path, schema)) = queue.pop_front() {
        for (name, schema) in schema.properties.iter().flatten() {
            match entry_schema(schema) {
                _ if name == wanted => return Some(format!("{path}{name}")),
                _ if name == "status" => {}
                Some(entry) => queue.push_back((format!("{path}{name}[]."), entry)),
                None => queue.push_back((format!("{path}{name}."), schema)),
            }
        }
    }
    None
}

fn choices(all: impl Iterator<Item = String>) -> Option<String> {
    let all = Vec::from_iter(all);
    (1..=MAX_CHOICES_SHOWN).contains(&all.len()).then(|| all.join(", "))
}

/// The original APIs fix some lists of choices, and Skerry adds a field for what they lack.
fn way_around(path: &str) -> Option<&'static str> {
    Some(match path {
        "country" => "for another country, leave this out and name it in region, which takes any text",
        "city" => "for another city, leave this out and name it in locality, which takes any text",
        "spec.targetVersion" => "to choose a version of Kubernetes, use spec.kubernetesVersion",
        _ => return None,
    })
}

/// What is wrong with a value of the right type, leaving aside what is inside it.
fn fault(value: &Value, schema: &Schema, path: &str) -> Option<String> {
    if let Some(allowed) = schema.enum_.as_ref().filter(|allowed| allowed.iter().all(|one| one.0 != *value)) {
        let names = allowed.iter().filter_map(|one| one.0.as_str());
        let all = Vec::from_iter(allowed.iter().map(|one| quoted(&one.0))).join(", ");
        let hint = value.as_str().and_then(|given| typos::suggest(given, names)).unwrap_or(format!("use one of {all}"));
        let other = way_around(path).map(|other| format!("{} {other}", if hint.ends_with('?') { "" } else { ";" }));
        return Some(format!("{} is not allowed; {hint}{}", quoted(value), other.unwrap_or_default()));
    }
    let length = |length: usize, least: Option<i64>, most: Option<i64>, unit: fn(i64) -> String| {
        let short =
            least.filter(|least| (length as i64) < *least).map(|least| format!("needs at least {}", unit(least)));
        short.or(most.filter(|most| length as i64 > *most).map(|most| format!("may have at most {}", unit(most))))
    };
    match value {
        Value::Number(number) => {
            let number = number.as_f64()?;
            let low = schema.minimum.filter(|least| number < *least).map(|least| format!("must be at least {least}"));
            low.or(schema.maximum.filter(|most| number > *most).map(|most| format!("must be at most {most}")))
        }
        Value::String(given) => {
            length(given.chars().count(), schema.min_length, schema.max_length, |n| count(n, "character"))
                .or_else(|| {
                    let pattern = schema.pattern.as_ref().filter(|pattern| !text::matches(pattern, given))?;
                    Some(format!("{} {}", quoted(value), patterns::complaint(pattern).unwrap_or("has the wrong form")))
                })
                .or_else(|| {
                    let is_wrong = schema.format.as_deref() == Some("date-time") && !text::is_date_time(given);
                    is_wrong.then(|| format!("{} is not a time, such as 2027-01-02T15:04:05Z", quoted(value)))
                })
        }
        Value::Array(entries) => length(entries.len(), schema.min_items, schema.max_items, |n| count(n, "item")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fails when a CRD gains what this module would pass over, such as a CEL rule.
    #[test]
    fn every_keyword_of_every_crd_is_understood() {
        const KEYWORDS: &str = "additionalProperties default description enum format items maximum maxItems maxLength \
            minimum minItems minLength nullable pattern properties required type x-kubernetes-int-or-string \
            x-kubernetes-list-map-keys x-kubernetes-list-type x-kubernetes-preserve-unknown-fields";
        let versions = skerry_api::crds().into_iter().flat_map(|crd| crd.spec.versions);
        let mut schemas = Vec::from_iter(versions.map(|version| json!(version.schema)["openAPIV3Schema"].take()));
        while let Some(schema) = schemas.pop() {
            for keyword in schema.as_object().unwrap().keys() {
                assert!(KEYWORDS.split(' ').any(|known| known == keyword), "{keyword}");
            }
            let format = schema["format"].as_str();
            assert!(format.is_none_or(|it| ["int32", "int64", "double", "date-time"].contains(&it)), "{format:?}");
            let is_known = |pattern| text::compile(pattern).is_ok() && patterns::complaint(pattern).is_some();
            assert!(schema["pattern"].as_str().is_none_or(is_known), "{schema}");
            schemas.extend(schema["properties"].as_object().into_iter().flat_map(Map::values).cloned());
            schemas.extend(["items", "additionalProperties"].iter().filter_map(|keyword| schema.get(keyword)).cloned());
        }
    }
}
