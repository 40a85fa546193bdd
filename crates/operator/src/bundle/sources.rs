//! Reads a Bundle's objects from its ConfigMaps and Secrets.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{DynamicObject, ObjectMeta};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::manifests;
use skerry_api::skerry::{Bundle, ManifestSource};
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::{Error, Result};

/// Their list in each cluster has to fit a ConfigMap.
const MAX_OBJECTS: usize = 2000;

pub struct Manifests {
    pub objects: Vec<DynamicObject>,
    /// It follows from a Secret's version and not from its content, which could be guessed from it.
    pub revision: String,
}

/// All of them or none, so that a source which is missing or wrong prunes nothing.
pub async fn read(client: &Client, bundle: &Bundle) -> Result<Manifests> {
    let (namespace, mut objects, mut versions) = (bundle.namespace().unwrap_or_default(), vec![], vec![]);
    for (index, source) in bundle.spec.manifests.iter().enumerate() {
        let refuse = |why: String| Error::stalled("InvalidManifest", format!("spec.manifests[{index}]: {why}"));
        let (files, secret_version) = files(client, &namespace, source).await?.ok_or_else(|| {
            let what = source.secret.as_ref().map_or("ConfigMap", |_| "Secret");
            let name = source.secret.as_deref().or(source.config_map.as_deref()).unwrap_or_default();
            refuse(format!("there is no {what} {namespace}/{name}; create it, or take it off the list"))
        })?;
        let before = objects.len();
        for (key, bytes) in files {
            objects.extend(parse(bytes, secret_version.is_some()).map_err(|why| refuse(format!("{key}: {why}")))?);
        }
        versions.push(secret_version.map_or_else(|| fingerprint(&&objects[before..]), |version| fingerprint(&version)));
    }
    check(&objects).map_err(|why| Error::stalled("InvalidManifest", format!("spec.manifests: {why}")))?;
    Ok(Manifests { objects, revision: fingerprint(&versions) })
}

type Files = BTreeMap<String, Vec<u8>>;

/// With its version, if it is a Secret.
async fn files(client: &Client, namespace: &str, source: &ManifestSource) -> Result<Option<(Files, Option<Value>)>> {
    if let Some(name) = &source.secret {
        let secret = Api::<Secret>::namespaced(client.clone(), namespace).get_opt(name).await?;
        return Ok(secret.map(|secret| {
            let version = json!([secret.uid(), secret.resource_version()]);
            (secret.data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0)).collect(), Some(version))
        }));
    }
    let name = source.config_map.as_deref().unwrap_or_default();
    Ok(Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(name).await?.map(|map| {
        let binary = map.binary_data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0));
        (map.data.into_iter().flatten().map(|(key, text)| (key, text.into())).chain(binary).collect(), None)
    }))
}

fn parse(bytes: Vec<u8>, is_secret: bool) -> Result<Vec<DynamicObject>, String> {
    let objects =
        manifests::decode(bytes).and_then(|text| manifests::parse(&text)).map_err(|error| match error.line {
            // The parser's words can quote a key or an alias.
            Some(line) if is_secret => format!("line {line}: it is no Kubernetes object; `skerry validate` says why"),
            _ => error.to_string(),
        })?;
    let read = |object: Value| {
        let mut object: DynamicObject = serde_json::from_value(manifests::without_empty_fields(&object))
            .map_err(|_| "an object's metadata is malformed; quote its labels' and annotations' values")?;
        // What `kubectl get -o yaml` adds belongs to another cluster.
        let ObjectMeta { name, namespace, labels, annotations, finalizers, .. } = object.metadata;
        object.metadata = ObjectMeta { name, namespace, labels, annotations, finalizers, ..Default::default() };
        object.data.as_object_mut().map(|fields| fields.remove("status"));
        Ok(object)
    };
    objects.into_iter().map(read).collect()
}

fn check(objects: &[DynamicObject]) -> Result<(), String> {
    if objects.len() > MAX_OBJECTS {
        return Err(format!("they hold {} objects, and a Bundle takes {MAX_OBJECTS}; split it", objects.len()));
    }
    let mut seen = BTreeSet::new();
    for object in objects {
        let (types, name) = (object.types.clone().unwrap_or_default(), object.name_any());
        let (group, namespace) = (types.api_version.split_once('/').map(|it| it.0.to_owned()), object.namespace());
        // These become a request's path.
        let is_segment = |text: &str| !["", ".", ".."].contains(&text) && !text.contains(['/', '%', '?', '#']);
        if !is_segment(&name)
            || !namespace.as_deref().is_none_or(is_segment)
            || !types.api_version.split('/').all(is_segment)
        {
            return Err(format!("the {} {name:?} has a name, namespace or apiVersion that none can have", types.kind));
        } else if !seen.insert((group, types.kind.clone(), namespace.unwrap_or("default".into()), name.clone())) {
            return Err(format!("the {} {name} is there twice; remove one", types.kind));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

    #[test]
    fn an_exported_object_reads_like_a_clean_one_and_a_fault_never_quotes_a_secret() {
        let exported = "\u{feff}apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a, uid: u, resourceVersion: '1'}\r\ndata:\r\nstatus: {}\r\n";
        assert_eq!(parse(exported.into(), false), parse(MAP.into(), false));
        let refusal = parse("a: *hunter2".into(), true).unwrap_err();
        assert!(refusal.starts_with("line 1: ") && !refusal.contains("hunter2"), "{refusal}");
        for (text, fault) in
            [(format!("{MAP}---\n{MAP}"), "twice"), (MAP.replace("name: a", "name: ../a"), "none can have")]
        {
            assert!(check(&parse(text.into(), false).unwrap()).unwrap_err().contains(fault));
        }
    }
}
