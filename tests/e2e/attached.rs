//! `skerry cluster attach` and `detach`, with a management cluster that is attached to itself.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::harness::{Kubectl, Tenant, TestHome, eventually};

const SECRET: &str = "secret/attached-own -n skerry-system";

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

/// A kubeconfig whose context `own` has this user. Its current context would run a program.
fn kubeconfig(admin: &Value, user: Value) -> Value {
    let context = |name| json!({"name": name, "context": {"cluster": "own", "user": name}});
    let other = json!({"token": "of-another-cluster", "exec": {"command": "false"}});
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "other", "contexts": [context("other"), context("own")],
        "clusters": [{"name": "own", "cluster": admin["clusters"][0]["cluster"]}],
        "users": [{"name": "other", "user": other}, {"name": "own", "user": user}],
    })
}

/// The token of a new account that may only list `resource`.
fn account(kubectl: &Kubectl, name: &str, resource: &str) -> String {
    for line in [
        format!("create serviceaccount {name}"),
        format!("create clusterrole {name} --verb=list --resource={resource}"),
        format!("create clusterrolebinding {name} --clusterrole={name} --serviceaccount=default:{name}"),
    ] {
        kubectl.try_line(&line).unwrap();
    }
    kubectl.run(&["create", "token", name])
}

#[test]
fn a_cluster_is_attached_used_shown_given_another_kubeconfig_and_detached() {
    let test = TestHome::new();
    let up: Value = serde_json::from_str(&test.run(&["up", "--listen", "127.0.0.5", "-o", "json"])).unwrap();
    let kubectl = Kubectl { kubeconfig: test.file("admin", test.run(&["kubeconfig"])) };
    let admin: Value = kubectl.try_line("config view --raw -o json").unwrap().parse().unwrap();
    let token = account(&kubectl, "least", "nodes");
    let least = test.file("least", kubeconfig(&admin, json!({"token": token})));
    let attach = |name: &str, file: &str, more: &[&str]| {
        test.try_run(&[&["cluster", "attach", name, "--from", file, "--from-context", "own"], more].concat())
    };

    // Each refusal comes before anything is stored.
    let cluster = json!({"kubernetes": {}, "controlPlane": {"count": 1}});
    test.apply(
        &json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "built"}, "spec": cluster}),
    );
    kubectl.try_line("create secret generic attached-taken -n skerry-system --from-literal=value=theirs").unwrap();
    let with_user = |name: &str, user| test.file(name, kubeconfig(&admin, user));
    let bad_key = json!({"client-certificate-data": "AAAA", "client-key-data": "not base64"});
    for (refusal, says) in [
        (test.try_run(&["cluster", "attach", "own", "--from", &least]), "its exec would run a program"),
        (attach("own", &with_user("file", json!({"tokenFile": "token"})), &[]), "names a local file"),
        (attach("own", &with_user("key", bad_key), &[]), "is refused"),
        (attach("own", &test.file("large", " ".repeat(9 << 20)), &[]), "larger than 8 MiB"),
        (attach("own", &test.file("broken", "users:\n- token: [of-another"), &[]), "is refused: line 2"),
        (attach("own", "-", &[]), "standard input is refused"),
        (attach("Own.lab", &least, &[]), "DNS label"),
        (attach("own", &least, &["--label", "skerry.dev/id=1"]), "sets this label itself"),
        (attach("built", &least, &[]), "a cluster that Skerry builds"),
        (attach("taken", &least, &[]), "attached-taken was not made by this command"),
        (test.try_run(&["cluster", "detach", "taken"]), "no cluster is attached as taken"),
    ] {
        let refusal = refusal.unwrap_err();
        assert!(refusal.contains(says) && !refusal.contains("of-another") && !refusal.contains(&token), "{refusal}");
    }
    let stored = || {
        let names = kubectl.try_line("get attachedclusters,secrets -A -o name").unwrap();
        Vec::from_iter(names.lines().filter(|name| name.contains("attached"))).join(" ")
    };
    assert_eq!(stored(), "secret/attached-taken");

    // As PowerShell would pipe it.
    let text = format!("\u{feff}{:#}", kubeconfig(&admin, json!({"token": token}))).replace('\n', "\r\n");
    fs::write(test.scratch("utf-16"), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let mut piped = test.command();
    piped.args("cluster attach own --from - --from-context own --label tier=cloud -o json".split(' '));
    let piped = piped.stdin(File::open(test.scratch("utf-16")).unwrap()).output().unwrap();
    let report: Value = serde_json::from_slice(&piped.stdout).unwrap_or_else(|_| panic!("{piped:?}"));
    assert_eq!([&report["effect"], &report["standing"]["phase"]], ["created", "Ready"]);
    let owner = || test.get(SECRET)["metadata"]["ownerReferences"][0]["uid"].take();
    assert_eq!(owner(), test.get("attachedcluster/own")["metadata"]["uid"]);
    let handed_out = test.run(&["kubeconfig", "own"]);
    assert!(handed_out.contains(&token) && !handed_out.contains("of-another"));
    assert_holds(&test.run(&["--cluster", "own", "kubectl", "auth", "whoami"]), &["default:least"]);
    assert_holds(&test.try_run(&["kubeconfig", "owm"]).unwrap_err(), &["default/built, own"]);
    assert_eq!(attach("own", &least, &[]).unwrap(), "attachedcluster/own unchanged");

    // The verdict is on the new kubeconfig, and not one that is left from the old.
    let expired = attach("own", &with_user("expired", json!({"token": "expired"})), &["--timeout", "3s"]);
    assert_holds(&expired.unwrap_err(), &["is not Ready", "refuses the kubeconfig"]);
    assert_holds(&test.run(&["status"]), &["ATTACHED CLUSTER", "AccessRefused", "attached cluster own: "]);
    assert_eq!(attach("own", &least, &["--label", "site=b"]).unwrap(), "attachedcluster/own configured");
    assert_eq!(owner(), test.get("attachedcluster/own")["metadata"]["uid"]);
    let status: Value = test.run(&["status", "-o", "json"]).parse().unwrap();
    assert_eq!(status["attachedClusters"][0]["labels"], json!({"site": "b", "tier": "cloud"}));
    let tenant = Tenant::add(&test, "ada", &[]);
    assert!(!tenant.skerry(&["status", "-o", "json"]).unwrap().contains("attached"));
    assert_holds(&tenant.skerry(&["kubeconfig", "own"]).unwrap_err(), &["no cluster named own, nor any other"]);

    // To list it is not to look inside it.
    test.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "their-node"}}));
    let page = |end: &str, token: &str| {
        let origin = up["publicDashboardUrl"].as_str().unwrap();
        test.curl(&format!("{origin}/clusters/-/own{end}"), &["--oauth2-bearer", token])
    };
    let clerk = account(&kubectl, "clerk", "attachedclusters");
    assert_eq!([page("", &token).0, page("", &clerk).0, page("/nodes", &clerk).0], [404, 200, 403]);
    for line in [
        "role r --verb=get --resource=secrets --resource-name=attached-own",
        "rolebinding r --role=r --serviceaccount=default:clerk",
    ] {
        kubectl.try_line(&format!("create -n skerry-system {line}")).unwrap();
    }
    eventually("the clerk sees the node", || {
        Some(page("/nodes", &clerk).1).filter(|it| it.contains("their-node")).ok_or(())
    });
    assert_holds(&page("/workloads", &clerk).1, &["This cluster cannot be read", "forbidden"]);

    // A stored kubeconfig is not trusted for having once been checked.
    test.patch(SECRET, json!({"stringData": {"value": kubeconfig(&admin, json!({})).to_string()}}));
    for arguments in [&["kubeconfig", "own"][..], &["--cluster", "own", "kubectl", "version"]] {
        assert_holds(&test.try_run(arguments).unwrap_err(), &["stored kubeconfig of own is refused", "its exec"]);
    }
    assert_holds(&page("/nodes", &clerk).1, &["its exec would run a program"]);

    assert_eq!(test.run(&["cluster", "detach", "own"]), "attachedcluster/own detached");
    assert_eq!(stored(), "secret/attached-taken");
}
