//! A tenant's slice from request to release.

use serde_json::{Value, json};

use super::{Tenant, mirror_on, publish_recipes, request};
use crate::cluster::TRACES;
use crate::harness::{TestHome, eventually, shell};

const SLICE: &str = "mcslr/lab -n ada";
const HOSTILE: &str = "it's \"$(touch /tmp/run)\" `touch /tmp/run` {{ version }}\n../../x";

/// Three recipes of an administrator's own. Each fails unless the one before it is in place.
fn recipes(mirror: Value) -> Value {
    let chart = json!({
        "format": 1, "summary": "s", "version": "1.0.0",
        "helm": {"chart": "https://files.example/note-{{ version }}.tgz", "release": "note", "namespace": "default"},
    });
    let manifest = json!({
        "format": 1, "summary": "s", "manifest": {"urls": ["https://files.example/note.yaml"]},
        "ready": "kubectl get configmap from-chart from-manifest",
    });
    let script = json!({
        "format": 1, "summary": "s", "parameters": {"text": {"about": "a"}},
        "script": r#"kubectl get configmap from-manifest; printf %s "${parameters[text]}" >"$shared/$share_file"; echo shared"#,
    });
    let reader = json!({"format": 1, "summary": "s", "script": r#"cp "$shared/$wait_for_file" /srv/copy"#, "clean": "rm -f /srv/copy"});
    let data = [("chart", chart), ("manifest", manifest), ("script", script), ("reader", reader)];
    let mut data = Value::from_iter(data.map(|(name, recipe)| (format!("{name}.yaml"), recipe.to_string())));
    for key in ["mirror", "digests"] {
        data[key] = mirror[key].clone();
    }
    data
}

fn spec(tenant: &Tenant, password: &str) -> Value {
    let text = json!({"text": HOSTILE}).to_string();
    let cluster = |name: &str, applications: Value| {
        let infrastructure = json!({"masters": {"count": 1, "mastertype": name}});
        json!({"name": name, "infrastructure": infrastructure, "kubernetes": {"kubernetestype": "vanilla"}, "applications": applications})
    };
    let mut east = cluster(
        "east",
        json!([
            {"recipe": "chart", "parameters": text},
            {"recipe": "manifest"},
            {"recipe": "script", "parameters": text, "sharefile": "note.txt"},
            {"name": "remotenode-master"},
            {"name": "benchmarks"},
        ]),
    );
    east["kubernetes"]["critoolsversion"] = json!("1.33");
    let west = cluster(
        "west",
        json!([{"recipe": "reader", "waitforfile": "note.txt"}, {"name": "helm"}, {"name": "teaching-examples"}]),
    );
    let plain = json!({
        "name": "plain",
        "infrastructure": {"nodes": {"count": 1, "nodetype": "plain"}},
        "applications": [{"name": "updates"}, {"name": "kubernetes_base"}, {"name": "remotenode-worker", "scope": "all"}],
    });
    let credentials = json!({"username": "ada", "password": password, "sshKeys": [tenant.public_key]});
    json!({"name": HOSTILE, "credentials": credentials, "clusters": [east, west, plain]})
}

fn apply(ada: &Tenant, spec: &Value) {
    ada.apply(&request("MultiClusterSliceRequest", "ada", "lab", spec.clone())).unwrap();
}

#[test]
#[ignore = "builds two clusters of its own"]
fn a_tenant_gets_two_clusters_and_a_plain_machine_with_their_software_and_can_edit_them() {
    let test = TestHome::new();
    test.run(&["sandbox", "add", "web"]);
    let web = test.address_of("web");
    let listen = test.on_subnet("web", 1).to_string();
    test.run(&["up", "--listen", &listen]);
    test.add_hosts(&["east", "west", "plain", "spare"]);
    test.on_host("web", include_str!("repository.sh"));
    for host in ["web", "east", "west", "plain", "spare"] {
        test.kubectl(&["label", "host", host, &format!("skerry.dev/type={host}")]);
        test.on_host(host, &format!("echo 'deb [trusted=yes] http://{web}/debian ./' >/etc/apt/sources.list"));
    }
    publish_recipes(&test, recipes(mirror_on(&test, "web")));
    let clean = ["east", "plain"].map(|host| test.on_host(host, TRACES));

    let (ada, password) = (Tenant::add(&test, "ada", &["--max-hosts", "4"]), format!("$6$pepper${}", "x".repeat(86)));
    let spec = spec(&ada, &password);
    apply(&ada, &spec);
    eventually("both control planes are being installed at once", || {
        let reasons = test.try_kubectl(&[
            "get",
            "clusters",
            "-n",
            "ada",
            "lab-east",
            "lab-west",
            "-o",
            "jsonpath={..hosts..state}",
        ])?;
        Some(()).filter(|()| reasons == "Installing Installing").ok_or(reasons)
    });
    assert_eq!(test.wait_for(SLICE, "Ready"), "3 clusters on 3 hosts");
    let slice = test.get(SLICE);
    assert_eq!(json!([slice["spec"]["status"], slice["status"]["displayName"]]), json!(["accepted", HOSTILE]));
    let script = &slice["status"]["clusters"][0]["applications"][2];
    assert!(script["state"] == "Installed" && script["output"].as_str().unwrap().ends_with("shared"), "{script}");

    the_software_is_in_place(&ada, &password);
    the_token_shows_its_slice_and_nothing_else(&ada);
    edits_change_only_what_they_name(&ada, spec);

    let statuses = test.kubectl(&["get", "mcslr,clusters,hosts", "-A", "-o", "jsonpath={..status}"]);
    let seen = [
        statuses,
        test.kubectl(&["get", "events", "-A", "-o", "json"]),
        shell(&format!("cat {}/logs/*", test.home.path().display())),
    ];
    assert!(seen.iter().all(|text| text.contains("lab") && !text.contains("pepper")));

    ada.kubectl.try_line("delete mcslr/lab --timeout=10m").unwrap();
    assert_eq!(["east", "plain"].map(|host| test.on_host(host, TRACES)), clean);
    assert_eq!(test.kubectl(&["get", "secrets", "-A", "-o", "name"]), "secret/skerry-ssh");
}

fn the_software_is_in_place(ada: &Tenant, password: &str) {
    let on = |host, script: &str| ada.ssh("ada", host, script).unwrap();
    assert_eq!(on("east", "kubectl get nodes -o name"), "node/east\nnode/plain");
    assert_eq!(on("east", "kubectl get configmap from-chart -o jsonpath={.data.text}"), HOSTILE);
    assert_eq!(on("west", "cat /srv/copy; test ! -e /tmp/run"), HOSTILE);
    assert_eq!(on("east", "test ! -e /tmp/run && dpkg-query -W -f '${Version}' cri-tools"), "1.33.0-1");
    assert_eq!(
        on("plain", "dpkg-query -W -f '${Version} ' tzdata; sudo getent shadow ada | cut -d: -f2"),
        format!("9999 {password}")
    );
    on(
        "west",
        "helm list && kubectl apply -f examples && kubectl wait --for=condition=Complete job/call --timeout=10m",
    );
    assert!(on("east", "benchmarks/pod-network 1").contains("plain to east: 0."));
    assert_eq!(ada.skerry(&["--cluster", "lab-west", "kubectl", "get", "nodes", "-o", "name"]).unwrap(), "node/west");
}

/// From another machine.
fn the_token_shows_its_slice_and_nothing_else(ada: &Tenant) {
    let kubeconfig: Value = serde_saphyr::from_str(&std::fs::read_to_string(&ada.kubectl.kubeconfig).unwrap()).unwrap();
    let [server, token] =
        ["/clusters/0/cluster/server", "/users/0/user/token"].map(|at| kubeconfig.pointer(at).unwrap());
    let get = |path| {
        ada.test.on_host(
            "web",
            &format!("curl -sk -o /dev/null -w '%{{http_code}}' --oauth2-bearer {token} {server}/apis/{path}"),
        )
    };
    assert_eq!(
        [get("swn.uom.gr/v1/namespaces/ada/multiclusterslicerequests/lab"), get("skerry.dev/v1/hosts")],
        ["200", "403"]
    );
}

fn edits_change_only_what_they_name(ada: &Tenant, mut spec: Value) {
    let test = ada.test;
    let on = |host, script: &str| ada.ssh("ada", host, script).unwrap();
    let starts =
        || ["east", "west", "plain"].map(|host| test.on_host(host, "systemctl show -p InvocationID 'skerry-*' | sort"));
    let before = starts();
    spec["clusters"][1]["kubernetes"]["networkcidr"] = json!("10.1.0.0/16");
    spec["clusters"][1]["infrastructure"]["workers"] = json!({"count": 1, "workertype": "spare"});
    apply(ada, &spec);
    test.wait_for_message(SLICE, "InvalidSpec", "spec.clusters[1].kubernetes.networkcidr: cannot change");
    assert_eq!(
        (test.claimed_hosts().as_str(), on("west", "kubectl get nodes -o name").as_str()),
        ("east plain west", "node/west")
    );
    spec["clusters"][1]["kubernetes"] = json!({"kubernetestype": "vanilla"});
    apply(ada, &spec);
    test.wait_for_message(SLICE, "Ready", "on 4 hosts");
    assert_eq!((starts(), on("spare", "cat /opt/clusterslice/shared/note.txt")), (before, HOSTILE.into()));

    spec["clusters"][0]["applications"] = json!([{"recipe": "chart", "parameters": "{'text': 'changed'}"}]);
    spec["clusters"][1]["applications"] = json!([]);
    spec["clusters"][2]["applications"] = json!([]);
    apply(ada, &spec);
    test.wait_until_ready(SLICE);
    assert_eq!(
        on("east", "kubectl get configmaps -o 'jsonpath={..metadata.name} {..text}'"),
        "from-chart kube-root-ca.crt changed"
    );
    assert_eq!(on("east", "kubectl get nodes -o name"), "node/east");
    on("west", "test ! -e /srv/copy -a ! -e /usr/local/bin/helm");
    on("plain", "! pgrep kubelet");
}
