//! The built-in recipes. Third-party software cannot be downloaded here, so these look at the scripts alone.

use serde_json::Value;

use super::*;

const LIBRARY: &str = include_str!("../../../scripts/recipe-library.sh");
const MIRROR: &str = "https://mirror.example/m";
/// Follows the library. With no path, each program is only printed, and files are written in the folder `$1` alone.
const DRY_RUN: &str = r#"
cd "$1"
exec 3>&1
PATH=/nowhere
command_not_found_handle() { echo "$*" >&3; }
echo "${values-}"
edit_chart() { eval "$edit"; }
KUBECONFIG=admin.conf
has() { [[ $1 != dockerd ]]; }
architecture() { echo amd64; }
find() { echo program; }
default_address() { echo "$node_address"; }
items_of() { echo two; }
receive() { echo "receive $*"; }
exists() { [[ $1 != --namespace=* && $1 != mutating* ]]; }
echo 'karmadactl register 192.0.2.9:32443 --token T --discovery-token-ca-cert-hash H' >invitation
: >broker-info.subm
"#;

fn mirrored() -> Catalogue {
    Catalogue::new(Some(&[("mirror".to_owned(), MIRROR.to_owned())].into()))
}

/// What all of a recipe's scripts start with, and the rest of each. Its version is 9.8.7, and required parameters `[two]`.
fn render(name: &str, platform: Platform, is_first: bool) -> (String, [String; 4]) {
    let catalogue = mirrored();
    let recipe = catalogue.get(name).unwrap();
    let required = recipe.parameters.iter().filter(|(_, parameter)| parameter.default.is_none());
    let entry = Application {
        name: name.into(),
        version: recipe.version.as_ref().map(|_| "9.8.7".into()),
        parameters: required.map(|(key, _)| (key.clone(), "[two]".to_owned())).collect(),
        ..Default::default()
    };
    let around = Surroundings {
        cluster: "one".into(),
        distribution: platform,
        pods: "10.7.0.0/16".into(),
        services: "10.8.0.0/20".into(),
        api_address: "192.0.2.1".into(),
        users: vec!["ada".into()],
    };
    let place = Place { node: "a".into(), node_address: "192.0.2.1".into(), role: HostRole::Master, is_first };
    let scripts = Job::new(&catalogue, recipe, &entry, &around, &place).unwrap().scripts();
    let length = scripts[0].find(LIBRARY).unwrap() + LIBRARY.len();
    let start = scripts[0][..length].to_owned();
    (start, scripts.map(|script| script[length..].to_owned()))
}

/// Runs `script` with a folder of its own as `$1`, and gives its exit code and output.
fn bash(script: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("bash").args(["-c", script, "bash"]).arg(folder.path()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// The commands that installing would run.
fn commands(name: &str, platform: Platform, is_first: bool) -> String {
    let (start, [install, ..]) = render(name, platform, is_first);
    // The shell itself makes the file that output goes to.
    let install = install.replace(">/etc/systemd/system/", ">");
    let (code, output) = bash(&format!("{start}{DRY_RUN}{install}"));
    assert_eq!(code, Some(0), "{name}: {output}");
    output
}

#[test]
fn every_script_passes_shellcheck_on_each_platform_that_it_suits() {
    let (catalogue, folder) = (mirrored(), tempfile::tempdir().unwrap());
    let mut files = BTreeMap::new();
    for name in catalogue.names() {
        for platform in catalogue.get(name).unwrap().platforms() {
            let (start, stages) = render(name, platform, true);
            let script = stages.iter().fold(start, |script, stage| format!("{script}(\n:{stage})\n"));
            // Those that differ only in two quoted values are checked once.
            let code = script.lines().filter(|line| !line.starts_with("distribution=") && !line.starts_with("values="));
            let file = folder.path().join(format!("{name}-{}.sh", spelling(&platform)));
            std::fs::write(&file, &script).unwrap();
            files.insert(Vec::from_iter(code).join("\n"), file);
        }
    }
    let output = Command::new("shellcheck").args(files.values()).output().expect("shellcheck is not installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

/// Why a Cluster of this platform cannot have the recipe, or nothing if it can.
fn refusal(name: &str, platform: Platform) -> String {
    let catalogue = mirrored();
    let recipe = catalogue.get(name).unwrap();
    let parameters = Value::from_iter(recipe.parameters.keys().map(|key| (key, "x")));
    let entry = json!({"name": name, "parameters": parameters});
    let mut spec = match recipe.role {
        Role::Fabric => json!({"network": {"fabric": entry}}),
        Role::Application => json!({"applications": [entry]}),
    };
    if let Some(fabric) = &recipe.fabric {
        spec["network"] = json!({"fabric": {"name": fabric}});
    }
    spec["kubernetes"] = if platform == Platform::Plain { json!(null) } else { json!({"distribution": platform}) };
    let mut errors = FieldErrors::default();
    catalogue.check(&serde_json::from_value(spec).unwrap(), &mut errors);
    errors.to_string()
}

#[test]
fn every_pairing_is_refused_or_has_its_version_ranges_and_mirror_in_its_commands() {
    let (pods, services) = ("10.7.0.0/16", "10.8.0.0/20");
    let expected: &[(&str, &[&str])] = &[
        ("antrea", &["/antrea/releases/download/9.8.7/antrea-chart.tgz"]),
        ("argo", &["/argo-workflows/releases/download/9.8.7/install.yaml"]),
        ("calico", &["--version=9.8.7", pods, r#""bgp":"Disabled""#]),
        ("cilium", &["--version=9.8.7", r#""mode":"kubernetes""#]),
        ("docker", &["/docker-9.8.7.tgz", "--groups docker ada"]),
        ("edgenet", &["/edgenet/9.8.7/dist/"]),
        ("flannel", &["/download/9.8.7/flannel.tgz", pods, "FLANNELD_IFACE"]),
        ("karmada-join", &["/9.8.7/karmadactl-linux-amd64.tgz", "register 192.0.2.9:32443", "name=one --token=T"]),
        ("karmada-init", &["/9.8.7/crds.tar.gz", "--karmada-apiserver-advertise-address=192.0.2.1"]),
        ("kubeovn", &["--version=9.8.7", pods, services, "skerry.dev/pool=control-plane"]),
        ("kuberouter", &["/kube-router/9.8.7/daemonset/", services]),
        ("kubeview", &["--version=9.8.7", r#""tag":"9.8.7""#]),
        ("l2s-m", &["/L2S-M/9.8.7/deployments/", "/cert-manager.yaml"]),
        ("liqo-master", &["--version=9.8.7", pods, services, "receive liqo-peer two", "kubeconfig=peered/two"]),
        ("liqo-peer", &["--version=9.8.7", "--cluster-id=one", pods, services]),
        ("metrics-server", &["/releases/download/9.8.7/components.yaml"]),
        ("multus", &["/multus-cni/9.8.7/deployments/", ":9.8.7-thick", pods, "FLANNELD_IFACE"]),
        ("ocm-hub-init", &["--version=9.8.7", "images.tag=v9.8.7"]),
        ("ocm-managed", &["--version=9.8.7", "klusterlet.clusterName=one"]),
        ("submariner", &["/subctl-9.8.7-linux-amd64.tar.xz", "--clusterid=one", pods, services]),
        ("submariner-broker", &["subctl deploy-broker", "--clusterid=one", pods, services]),
    ];
    let catalogue = mirrored();
    for name in catalogue.names() {
        let recipe = catalogue.get(name).unwrap();
        let platforms = [Platform::Plain, Platform::Vanilla, Platform::K3s, Platform::K0s, Platform::MicroK8s];
        // Plain machines have no use for a network, and say so.
        for platform in platforms.into_iter().skip(usize::from(recipe.role == Role::Fabric)) {
            let why = match (recipe.sort(), recipe.suits(platform), platform) {
                (Sort::Retired(_), ..) => format!("{name} is no longer published: "),
                (_, false, Platform::Plain) => format!("{name} needs Kubernetes"),
                (_, false, _) => format!("{name} does not suit {}, only: ", spelling(&platform)),
                (_, true, _) => String::new(),
            };
            let refusal = refusal(name, platform);
            assert!(refusal.contains(&why) && refusal.is_empty() == why.is_empty(), "{name}, {platform:?}: {refusal}");
            let texts = expected.iter().find(|(other, _)| *other == name).map(|(_, texts)| *texts);
            match texts {
                _ if !refusal.is_empty() => {}
                Some(texts) => check_commands(name, platform, texts),
                None => assert!(recipe.version.is_none(), "{name} has a version, and nothing is expected of it"),
            }
        }
    }
}

fn check_commands(name: &str, platform: Platform, texts: &[&str]) {
    let output = commands(name, platform, true);
    assert!(
        output.contains(MIRROR) && !output.replace(MIRROR, "").contains("https://"),
        "{name} passes the mirror by: {output}"
    );
    for text in texts {
        assert!(output.contains(text), "{name} on {platform:?} lacks {text}: {output}");
    }
    let elsewhere = commands(name, platform, false);
    assert!(!elsewhere.contains("kubectl") && !elsewhere.contains("helm "), "{name} runs twice: {elsewhere}");
}

#[test]
fn parameters_and_the_distribution_reach_the_commands() {
    for (name, platform, text) in [
        ("calico", Platform::K3s, r#""containerIPForwarding":"Enabled""#),
        ("calico", Platform::K0s, r#""containerIPForwarding":"Disabled""#),
        ("ocm-hub-approve", Platform::MicroK8s, "kubectl patch managedcluster/two"),
    ] {
        let output = commands(name, platform, true);
        assert!(output.contains(text), "{name} on {platform:?} lacks {text}: {output}");
    }
}

#[test]
fn flannel_is_told_the_node_s_address_or_is_not_installed() {
    let (start, _) = render("multus", Platform::Vanilla, true);
    let edited = |manifest: &str| bash(&format!("{start}cd \"$1\"; echo '{manifest}' >f; bind_flannel f; cat f"));
    let (code, text) = edited("env:\n  - name: POD_NAME\n  - name: POD_NAMESPACE");
    let address = json!({"name": "FLANNELD_IFACE", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}});
    let expected = json!({"env": [address, {"name": "POD_NAME"}, {"name": "POD_NAMESPACE"}]});
    assert_eq!((code, serde_saphyr::from_str::<Value>(&text).unwrap()), (Some(0), expected));
    assert_eq!(edited("env: []").0, Some(1));
}

#[test]
fn submariner_is_refused_where_it_would_announce_another_address_than_the_node_s() {
    for name in ["submariner", "submariner-broker"] {
        let (start, [install, ..]) = render(name, Platform::Vanilla, false);
        let route = |route: &str| bash(&format!("{start}ip() {{ {route}; }}{install}"));
        assert_eq!(route("echo 8.8.8.8 via 192.0.2.254 dev eth0 src 192.0.2.1 uid 0").0, Some(0));
        for (answer, cause) in [("echo 8.8.8.8 via 10.0.2.2 dev eth1 src 10.0.2.15", "10.0.2.15"), ("false", "none")] {
            let (code, output) = route(answer);
            assert!(code == Some(1) && output.contains(cause) && output.contains("nodeAddress"), "{output}");
        }
    }
}

#[test]
fn an_offer_is_found_by_its_cluster_whatever_its_file_is_called() {
    let (start, _) = render("ocm-managed", Platform::Vanilla, true);
    let offers = r#"
cd "$1"; shared=$1
echo x | cluster=one-more share_file=a.sh offer hub
echo y | share_file=b.sh offer hub
"#;
    let received = |arguments: &str| bash(&format!("{start}{offers}receive {arguments} .got; cat .got"));
    assert_eq!(received("hub one"), (Some(0), "y\n".to_owned()));
    assert_eq!(received("hub ''"), (Some(0), "x\n".to_owned()));
    assert_eq!(bash(&format!("{start}{offers}stat -c %a b.sh")).1, "600\n");
    let waiting = "waiting for hub on two, whose entry needs a sharefile\n";
    assert_eq!(received("hub two"), (Some(75), waiting.to_owned()));
}

#[test]
fn the_docs_list_every_recipe_as_it_is() {
    let catalogue = Catalogue::new(None);
    let row = |name: &str| {
        let recipe = catalogue.get(name).unwrap();
        let suits = match (recipe.sort(), recipe.distributions.is_empty()) {
            (Sort::Retired(_), _) => "retired".to_owned(),
            (_, true) => "all".to_owned(),
            (_, false) => Vec::from_iter(recipe.distributions.iter().map(spelling)).join(", "),
        };
        let checked = recipe.checked.as_ref().unwrap();
        let how = spelling(&checked.how);
        let how = checked.against.as_ref().map_or(how.clone(), |url| format!("[{how}]({url})"));
        let (role, version) = (spelling(&recipe.role), recipe.version.as_deref().unwrap_or("-"));
        format!("| `{name}` | {role} | {version:.10} | {suits} | {how} | {} |\n", recipe.summary)
    };
    let table = String::from_iter(catalogue.names().map(row));
    // An empty line ends each table.
    let docs = std::fs::read_to_string("../../docs/catalogue.md").unwrap() + "\n";
    assert!(docs.contains(&format!("---|\n{table}\n")), "docs/catalogue.md should have:\n{table}");

    let doubt = |name: &str| {
        let unconfirmed = catalogue.get(name).unwrap().checked.as_ref()?.unconfirmed.as_ref()?;
        Some(format!("| `{name}` | {unconfirmed} |\n"))
    };
    let table = String::from_iter(catalogue.names().filter_map(doubt));
    assert!(docs.contains(&format!("---|\n{table}\n")), "docs/catalogue.md should have:\n{table}");
}
