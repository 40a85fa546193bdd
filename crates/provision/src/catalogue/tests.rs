//! Reading recipes, checking entries against them, and filling them in.

mod built_in;

use std::process::Command;

use serde_json::json;

use super::*;

const CHART: &str = "
format: 1
summary: A chart
version: 1.0.0
parameters: {greeting: {about: What it says, default: hello}}
helm: {chart: 'https://charts.example/a-{{ version }}.tgz', release: a, namespace: a, values: {says: '{{ parameters.greeting }}'}}
";

fn catalogue() -> Catalogue {
    let needy = "{format: 1, summary: s, fabric: multus, parameters: {hub: {about: The hub.}}, script: 'true'}";
    let windows = format!("\u{feff}{}", CHART.replace('\n', "\r\n"));
    let data = [
        ("chart.yaml", &*windows),
        ("needy.yaml", needy),
        ("gone.yaml", "{format: 1, summary: s, retired: use another}"),
        ("later.yaml", "{format: 2, summary: s, script: x}"),
        ("both.yaml", "{format: 1, summary: s, script: x, manifest: {urls: []}}"),
        ("mirror", "https://mirror.example/files/\n"),
    ];
    Catalogue::new(Some(&data.map(|(key, text)| (key.to_owned(), text.to_owned())).into()))
}

fn scripts(catalogue: &Catalogue, entry: &Application) -> [String; 4] {
    let around = Surroundings {
        cluster: "one".into(),
        distribution: Platform::Vanilla,
        pods: "10.244.0.0/16".into(),
        services: "10.96.0.0/12".into(),
        api_address: "192.0.2.1".into(),
        users: vec!["ada".into()],
    };
    let place = Place { node: "a".into(), node_address: "192.0.2.1".into(), role: HostRole::Master, is_first: true };
    Job::new(catalogue, catalogue.get(entry.recipe()).unwrap(), entry, &around, &place).unwrap().scripts()
}

#[test]
fn every_built_in_recipe_is_read_and_says_how_it_was_checked() {
    let catalogue = Catalogue::new(None);
    for name in catalogue.names() {
        assert!(catalogue.get(name).unwrap().checked.is_some(), "{name}");
    }
    assert_eq!(catalogue.names().count(), std::fs::read_dir("recipes").unwrap().count());
}

#[test]
fn an_entry_that_cannot_work_is_refused_with_the_reason() {
    let (vanilla, plain) = (json!({}), json!(null));
    for (kubernetes, entry, expected) in [
        (&vanilla, json!({"name": "chart", "version": "2", "parameters": {"any.value": "1"}}), ""),
        (&vanilla, json!({"name": "absent", "skip": true}), ""),
        (&vanilla, json!({"name": "a", "recipe": "absent"}), "recipe: the catalogue has no recipe \"absent\""),
        (&vanilla, json!({"name": "gone"}), "name: gone is no longer published: use another"),
        (&vanilla, json!({"name": "later"}), "its format is 2"),
        (&vanilla, json!({"name": "both"}), "exactly one of"),
        (&vanilla, json!({"name": "needy"}), "name: needy needs the CNI multus"),
        (&plain, json!({"name": "chart"}), "name: chart needs Kubernetes"),
        (&vanilla, json!({"name": REMOTE_WORKER}), "does not suit vanilla, only: plain"),
        (&plain, json!({"name": REMOTE_WORKER}), "parameters: remotenode-worker needs master"),
        (&plain, json!({"name": UPDATES, "version": "1"}), "version: updates has no versions"),
        (&plain, json!({"name": UPDATES, "parameters": {"a": "b"}}), "parameters: updates takes none"),
    ] {
        let spec = serde_json::from_value(json!({"kubernetes": kubernetes, "applications": [entry]})).unwrap();
        let mut errors = FieldErrors::default();
        catalogue().check(&spec, &mut errors);
        assert!(errors.to_string().contains(expected) && errors.is_empty() == expected.is_empty(), "{entry}: {errors}");
    }
}

#[test]
fn parameters_reach_a_chart_and_a_script_as_text() {
    let hostile = "it's \"$(echo run)\" {{ version }} `x`\n../y";
    let entry = json!({"name": "chart", "version": "2.0", "parameters": {"greeting": hostile, "a.b": "[1, true, x]"}});
    let [.., clean] = scripts(&catalogue(), &serde_json::from_value(entry).unwrap());
    let script = clean + r#"printf '%s\0' "${parameters[greeting]}" "$values" "$(mirrored "$chart")""#;
    let output = String::from_utf8(Command::new("bash").args(["-c", &script]).output().unwrap().stdout).unwrap();
    let values = json!({"says": hostile, "a": {"b": [1, true, "x"]}}).to_string();
    let url = "https://mirror.example/files/charts.example/a-2.0.tgz";
    assert_eq!(Vec::from_iter(output.split_terminator('\0')), [hostile, &values, url]);
}
