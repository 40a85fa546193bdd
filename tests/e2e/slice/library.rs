//! The recipes' library, against a real API server.

use std::process::Command;

use serde_json::json;

use crate::harness::{TestHome, output};

const LIBRARY: &str = concat!(
    include_str!("../../../crates/provision/scripts/prelude.sh"),
    "state=$1 kubectl=$2\n",
    include_str!("../../../crates/provision/scripts/recipe-library.sh"),
    r#"kubectl() { "$kubectl" "$@"; }; "#,
);

#[test]
fn a_kind_can_be_used_as_soon_as_its_crd_is_applied() {
    let test = TestHome::new();
    test.run(&["up"]);
    let crd = |kind: &str| {
        let (plural, schema) = (format!("{}s", kind.to_lowercase()), json!({"openAPIV3Schema": {"type": "object"}}));
        let spec = json!({
            "group": "lab.example", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        });
        let metadata = json!({"name": format!("{plural}.lab.example")});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    };
    let run = |script: String| {
        let mut bash = Command::new("bash");
        bash.env("KUBECONFIG", test.management().kubeconfig_path()).args(["-c", &format!("{LIBRARY}{script}"), "bash"]);
        output(bash.arg(test.scratch("state")).arg(TestHome::cached_binary("kubectl")))
    };

    let file = test.file("crd.json", crd("Result"));
    run(format!("apply --filename={file}; ensure role executor --verb=create --resource=results.lab.example")).unwrap();
    let object = json!({"apiVersion": "lab.example/v1", "kind": "Flow", "metadata": {"name": "first"}});
    let file = test.file("both.json", format!("{}\n{object}", crd("Flow")));
    run(format!("apply -f - <{file}")).unwrap();
    assert_eq!(test.kubectl(&["get", "flows", "-o", "name"]), "flow.lab.example/first");

    let file = test.file("wrong.json", format!("{}\n{}", crd("Flow"), object.to_string().replace("Flow", "Unknown")));
    assert!(run(format!("apply --filename={file}")).unwrap_err().contains("no matches for kind"));
}
