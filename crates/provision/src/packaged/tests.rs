//! The distributions cannot be downloaded here, so these show what their scripts would run.

use std::process::Command;

use skerry_api::skerry::ClusterSpec;

use super::*;
use crate::catalogue::Mirror;
use crate::step::Step;

const INSTALLERS: [Installer; 3] = [Installer::K3s, Installer::K0s, Installer::MicroK8s];
const MIRROR: &str = "https://mirror.example/m";
/// Takes the place of a script's last line. With no path, each program is only printed, and so is what it is to write.
const DRY_RUN: &str = r#"
cd "$1"
exec 3>&1
PATH=/nowhere
command_not_found_handle() {
  echo "$*" >&3
  if [[ $* == *" /dev/stdin "* ]]; then while IFS= read -r line; do [[ -z $line ]] || echo "    $line" >&3; done; fi
}
has() { true; }
is_up() { false; }
await() { [[ $* != *" apply "* ]] || "${@:2}"; }
exists() { true; }
architecture() { echo arm64; }
uname() { echo a; }
ip() { true; }
awk() { echo found; }
ln() { true; }
link_program() { true; }
remove_links() { echo "remove_links $*"; }
remove_rules() { echo "remove_rules $*"; }
sha256sum() { read -r line; [[ $line == *draft ]]; }
snap() { [[ $1 != list || $stage != download ]] && echo "snap $*" >&3; }
k0s() { echo "k0s $*" >&3; echo '{"members":{"b":"https://192.0.2.2:2380"}}'; }
"#;

fn node(installer: Installer, is_master: bool, has_custom_cni: bool) -> Node {
    let network = json!({"pods": ["10.7.0.0/16"], "services": ["10.8.0.0/20"], "maxPodsPerNode": 30});
    let spec: ClusterSpec = serde_json::from_value(json!({"kubernetes": {}, "network": network})).unwrap();
    Node {
        installer,
        name: "a".into(),
        address: [192, 0, 2, 1].into(),
        is_master,
        names: vec![if installer == Installer::K0s { "api.lab.example" } else { "*.lab.example" }.into()],
        ranges: spec.parse().unwrap(),
        kubelet: Kubelet {
            topology_policy: None,
            cpu_policy: if is_master { CpuPolicy::None } else { CpuPolicy::Static },
            reserved_cpus: None,
        },
        has_custom_cni,
    }
}

/// What one of the distribution's functions would run, with the values of `step`.
fn commands(step: &Step, function: &str) -> String {
    let text = step.text().replace("\nrequire_claim \"$claim\"\n", "\n");
    let script = format!("{}{DRY_RUN}{function}", text.strip_suffix("\"stage_$stage\"\n").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("bash").args(["-c", &script, "bash"]).arg(folder.path()).output().unwrap();
    assert!(output.status.success(), "{function}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_commands_and_configuration_of_each_stage() {
    let version = "1.33.4".parse::<KubernetesVersion>().unwrap();
    let mirror = Mirror::read(&[("mirror".into(), MIRROR.into())].into());
    let invitation = install::Invitation { server: [192, 0, 2, 9].into(), token: "TOKEN".into() };
    for installer in INSTALLERS {
        let (master, worker) = (node(installer, true, false), node(installer, false, false));
        let stages = [
            ("download, as the first master", master.download(version, &Mirror::default(), true).unwrap(), "download"),
            ("download through a mirror", worker.download(version, &mirror, false).unwrap(), "download"),
            ("found", master.start(None).unwrap(), "launch"),
            ("invite masters", master.invite(true), "invitation >/dev/null"),
            ("join as a master", master.start(Some(&invitation)).unwrap(), "launch"),
            ("invite workers", master.invite(false), "invitation >/dev/null"),
            ("join as a worker", worker.start(Some(&invitation)).unwrap(), "launch"),
            ("depart", master.depart(), "depart"),
            ("dismiss", master.dismiss("b", [192, 0, 2, 2].into()), "dismiss"),
            ("uninstall", master.depart(), "uninstall"),
        ];
        let shown = stages.map(|(title, step, function)| format!("# {title}\n{}", commands(&step, function)));
        assert!(!shown[1].replace(MIRROR, "").contains("https://"), "it passes the mirror by: {}", shown[1]);
        insta::assert_snapshot!(installer.name(), shown.join("\n"));
    }
}

#[test]
fn a_cni_turns_off_the_distribution_s_own_network() {
    for (installer, pointer, own, replaced) in [
        (Installer::K3s, "/flannel-backend", json!(null), "none"),
        (Installer::K0s, "/spec/network/provider", json!("kuberouter"), "custom"),
    ] {
        let setting = |has_custom_cni| {
            let text = node(installer, true, has_custom_cni).configuration(true, None).unwrap();
            json!(serde_saphyr::from_str::<Value>(&text).unwrap().pointer(pointer))
        };
        assert_eq!([setting(false), setting(true)], [own, json!(replaced)]);
    }
}

#[test]
fn microk8s_checks_who_calls_its_api_server_and_its_kubelets() {
    let text = node(Installer::MicroK8s, true, false).configuration(true, None).unwrap();
    let configuration: Value = serde_saphyr::from_str(&text).unwrap();
    assert_eq!(configuration["extraKubeAPIServerArgs"]["--authorization-mode"], "RBAC,Node");
    assert_eq!(configuration["extraKubeletArgs"]["--authorization-mode"], "Webhook");
}

#[test]
fn neither_the_hostname_nor_the_default_route_says_who_a_master_is() {
    let setting = |installer, pointer| {
        let text = node(installer, true, false).configuration(true, None).unwrap();
        json!(serde_saphyr::from_str::<Value>(&text).unwrap().pointer(pointer))
    };
    assert_eq!(setting(Installer::K0s, "/spec/storage/etcd/extraArgs/name"), "a");
    assert_eq!(setting(Installer::MicroK8s, "/extraKubeAPIServerArgs/--advertise-address"), "192.0.2.1");
}

#[test]
fn no_stage_runs_on_a_machine_without_the_claim() {
    for installer in INSTALLERS {
        let script = node(installer, true, false).invite(true).set("claim", "another's").text();
        assert_eq!(Command::new("bash").args(["-c", &script]).output().unwrap().status.code(), Some(97));
    }
}

#[test]
fn the_add_ons_are_two_objects() {
    let kinds = Vec::from_iter(addons().unwrap().into_iter().map(|object| object["kind"].clone()));
    assert_eq!(kinds, ["ClusterRoleBinding", "ServiceAccount"]);
}
