//! `skerry validate`.

mod manual;

use std::fs;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

const HOST: &str = "apiVersion: skerry.dev/v1\nkind: Host\nmetadata:\n  name: a\nspec:\n  address: 192.0.2.1\n";
const MISTAKES: &str = include_str!("validate/mistakes.yaml");

fn validate(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skerry"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).arg("validate").args(arguments);
    command
}

/// The exit status, and what was printed.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn of_input(input: impl Into<Vec<u8>>) -> (i32, String) {
    outcome(validate(&["-"]).write_stdin(input))
}

#[test]
fn each_mistake_is_named_with_its_line_and_a_remedy() {
    let (status, text) = of_input(MISTAKES);
    assert_eq!(status, 1);
    insta::assert_snapshot!(text);

    let marked = MISTAKES.lines().zip(1..).filter(|(line, _)| line.ends_with("# here")).map(|(_, number)| number);
    let mut named = Vec::from_iter(text.lines().filter_map(|line| line.split(':').nth(1)?.parse::<u32>().ok()));
    named.dedup();
    assert_eq!(named, Vec::from_iter(marked));
    assert!(!text.contains("20270102"), "a password was shown");
}

#[test]
fn a_file_from_windows_gives_the_same_lines() {
    let windows = format!("\u{feff}{}", MISTAKES.replace('\n', "\r\n"));
    assert_eq!(of_input(Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes))), of_input(MISTAKES));
    assert_eq!(of_input(windows), of_input(MISTAKES));
}

#[test]
fn a_json_list_is_reported_in_json() {
    let host = |port| json!({"apiVersion": "skerry.dev/v1", "kind": "Host", "metadata": {"name": format!("h{port}")}, "spec": {"address": "a", "ssh": {"port": port}}});
    let items = [host(22), json!({"apiVersion": "v1", "kind": "Pod"}), host(70000)];
    let list = format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items})).replace("  ", "\t");
    let (status, text) = outcome(validate(&["-", "-o", "json"]).write_stdin(list.clone()));
    let finding = json!({
        "file": "<stdin>", "line": list.lines().position(|line| line.contains(": 70000")).unwrap() + 1,
        "severity": "error", "check": "schema", "object": "host/h70000", "field": "spec.ssh.port",
        "message": "must be at most 65535",
    });
    let report = json!({"valid": false, "files": 1, "checked": 2, "skipped": 1, "findings": [finding]});
    assert_eq!((status, serde_json::from_str::<Value>(&text).unwrap()), (1, report));
}

#[test]
fn folders_are_searched_and_a_broken_file_stops_no_other() {
    let folder = TempDir::new().unwrap();
    for (name, text) in [
        ("a.yaml", "kind: [Host\n"),
        ("notes.txt", "not: [yaml"),
        (".git/b.yaml", "not: [yaml"),
        ("site/c.YML", HOST),
        ("site/deep/d.yaml", HOST),
    ] {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    std::os::unix::fs::symlink("..", folder.path().join("site/loop")).unwrap();
    let (status, text) = outcome(validate(&[".", "absent.yaml"]).current_dir(&folder));
    assert_eq!(status, 1);
    insta::assert_snapshot!(text);
}

#[test]
fn only_errors_fail_unless_it_is_strict() {
    let profile =
        "{apiVersion: power.intel.com/v1, kind: PowerProfile, metadata: {name: p}, spec: {name: p, epp: power}}";
    let status = |arguments| outcome(validate(arguments).write_stdin(profile)).0;
    assert_eq!(
        [status(&["-"]), status(&["-", "--strict"]), status(&["-", "--strict", "-n", "intel-power"])],
        [0, 1, 0]
    );
    assert_eq!([status(&[]), status(&["-", "-n", "No Such"])], [2, 2]);
    assert_eq!(of_input("# nothing\n"), (1, "error: there are no objects in what was named\n".into()));
}

#[test]
fn the_namespaces_and_recipes_beside_a_slice_count() {
    let slice = "apiVersion: swn.uom.gr/v1\nkind: SliceRequest\nmetadata: {name: s, namespace: class}\n\
        spec: {duration: 2d, infrastructure: {nodes: {count: 1}}, applications: [{recipe: motd, scope: all}]}\n";
    let recipes = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: skerry-recipes, namespace: skerry-system}\n\
        data: {motd.yaml: '{format: 1, summary: Greets, script: \"true\"}'}\n";
    let limit =
        "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: class, annotations: {skerry.dev/max-duration: 1d}}";
    assert!(of_input(slice).1.contains("the catalogue has no recipe \"motd\""));
    assert_eq!(of_input([slice, recipes].concat()), (0, "Checked 2 objects in 1 file: 0 errors, 0 warnings.\n".into()));
    assert!(of_input([slice, recipes, limit].concat()).1.contains("spec.duration: this namespace allows 1d"));
}

#[test]
fn too_many_pools_are_refused_by_a_rule_and_not_by_the_schema_that_a_restore_must_pass() {
    let pools = Vec::from_iter((0..257).map(|at| json!({"name": format!("p{at}"), "count": 1})));
    let cluster =
        json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": {"pools": pools}});
    let (_, text) = of_input(cluster.to_string());
    assert!(text.contains("spec.pools: has 257 pools, and a cluster may have 256; put hosts"), "{text}");
}

#[test]
fn input_past_a_limit_is_refused_by_that_limit() {
    let doubling = String::from_iter((1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(5000));
    for (input, limit) in [
        (format!("{HOST}#{}", " ".repeat(8 << 20)), "larger than 8 MiB"),
        ("[".repeat(1 << 20), "more than 64 levels deep"),
        ("- ".repeat(1 << 20), "more than 64 levels deep"),
        (format!("a0: &a0 x\n{doubling}"), "counting those that aliases repeat"),
        (long, "aliases repeat too much"),
        ("---\na\n".repeat(10_001), "more than 10000 documents"),
    ] {
        let (status, text) = of_input(input);
        assert!(status == 1 && text.contains(limit) && text.len() < 300, "{limit}: {text:.300}");
    }
}
