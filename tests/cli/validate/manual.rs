//! The examples, and the resources that the manual shows, are valid.

use std::fs;
use std::path::Path;

use super::{outcome, validate};
use crate::pages::{ROOT, files, pages};
use crate::reference::reference;

/// The kinds that only Skerry writes.
const REPORTS: [&str; 3] = ["AlamedaRecommendation", "NodePlan", "PowerNode"];

#[test]
fn every_kind_that_users_write_has_an_example_and_all_are_valid() {
    let (status, text) = outcome(&mut validate(&["--strict", "examples"]));
    assert_eq!(status, 0, "{text}");

    let examples = files(&Path::new(ROOT).join("examples"), "yaml");
    let all = String::from_iter(examples.iter().map(|file| fs::read_to_string(file).unwrap()));
    for kind in skerry_api::crds().into_iter().map(|crd| crd.spec.names.kind) {
        assert!(REPORTS.contains(&&*kind) || all.contains(&format!("\nkind: {kind}\n")), "{kind} has no example");
    }
}

/// A page's fenced blocks that hold whole objects, each on the lines where the page has it.
fn resources(page: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for (index, line) in page.lines().enumerate() {
        match (line.trim_start().starts_with("```"), &mut open) {
            (true, None) => open = Some("\n".repeat(index + 1)),
            (true, Some(_)) => blocks.extend(open.take()),
            (false, Some(block)) => block.extend([line, "\n"]),
            (false, None) => {}
        }
    }
    blocks.retain(|block| block.contains("apiVersion"));
    blocks
}

#[test]
fn every_resource_in_the_manual_is_valid() {
    let mut checked = 0;
    for page in pages(Path::new(ROOT)) {
        for block in resources(&fs::read_to_string(&page).unwrap()) {
            let (status, text) = outcome(validate(&["--strict", "-"]).write_stdin(block));
            assert_eq!(status, 0, "{}", text.replace("<stdin>", page.to_str().unwrap()));
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} blocks were found");
}

#[test]
fn the_original_systems_examples_pass_their_schemas() {
    let Some(examples) = reference("reference/examples") else { return };
    let (_, text) = outcome(validate(&["-o", "json"]).arg(examples));
    let report: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(report["checked"].as_u64() > Some(20), "{text}");
    // ClusterSlice's own schema lacks this field of its own example.
    let of_schemas = report["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] != "rules");
    let [finding] = Vec::from_iter(of_schemas)[..] else { panic!("{text}") };
    assert_eq!(finding["field"], "spec.kubernetes.version");
    assert!(finding["message"].as_str().unwrap().ends_with("did you mean kubernetesversion?"), "{finding}");
}
