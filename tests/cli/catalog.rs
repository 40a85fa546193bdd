//! `skerry catalog`.

use assert_cmd::Command;
use serde_json::{Value, json};

fn catalog(arguments: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_skerry"));
    let output = command.env("SKERRY_HOME", home.path()).arg("catalog").args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_recipe_is_listed_with_its_version_what_it_suits_and_how_it_was_checked() {
    let recipes: Vec<Value> = serde_json::from_str(&catalog(&["-o", "json"])).unwrap();
    let (table, docs) = (catalog(&[]), include_str!("../../docs/catalogue.md"));
    // The 24 applications and 8 CNIs.
    assert_eq!((recipes.len(), table.lines().count()), (32, 33));

    for (recipe, line) in recipes.iter().zip(table.lines().skip(1)) {
        let [name, role, sort] = ["name", "role", "sort"].map(|key| recipe[key].as_str().unwrap());
        let version = recipe["version"].as_str().unwrap_or("-");
        let suits = Vec::from_iter(recipe["distributions"].as_array().unwrap().iter().filter_map(Value::as_str));
        let checked = if recipe["checked"]["how"] == "run" { "run" } else { "only read" };
        let shown = Vec::from_iter(line.split_whitespace()).join(" ");
        assert!(
            shown.starts_with(&format!("{name} {role} {sort} {version} {} {checked} ", suits.join(","))),
            "{shown}"
        );
        assert_eq!(recipe["checked"]["against"].is_string(), checked == "only read", "{name}");
        assert!(docs.contains(&format!("| `{name}` | {role} | {version:.10} |")), "{name}");
    }
    let flannel = recipes.iter().find(|recipe| recipe["name"] == "flannel").unwrap();
    assert_eq!(flannel["distributions"], json!(["vanilla", "k3s", "k0s"]));
}
