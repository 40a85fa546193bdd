//! The file, and the plan for backups that are older than what runs.

use serde_json::{Value, from_value, json};
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Cluster, Host, Membership, Phase};

use super::file::seal;
use super::gather::Scope;
use super::plan::Entry;
use super::restore::Step;
use super::*;
use crate::model::state;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Serialize;
use std::collections::BTreeMap;

const TAKEN: &str = "2027-01-02T03:04:05Z";

/// `path` is `NAME` or `NAMESPACE/NAME`, and the UID is the name too. `rest` has further fields and metadata.
fn object(kind: &str, path: &str, mut rest: Value) -> DynamicObject {
    let resource = &kinds::ALL.iter().find(|known| known.name() == kind).unwrap().resource;
    let (namespace, name) = path.split_once('/').map_or((None, path), |(namespace, name)| (Some(namespace), name));
    (rest["apiVersion"], rest["kind"]) = (json!(resource.api_version), json!(kind));
    let metadata = &mut rest["metadata"];
    (metadata["namespace"], metadata["name"], metadata["uid"]) = (json!(namespace), json!(name), json!(name));
    from_value(rest).unwrap()
}

fn annotated(annotations: Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

fn owned_by(uids: &[impl Serialize]) -> Value {
    let owners = uids.iter().map(|uid| json!({"apiVersion": "v", "kind": "K", "name": uid, "uid": uid}));
    json!({"metadata": {"ownerReferences": Vec::from_iter(owners)}})
}

fn host(name: &str, claim: &str, annotations: Value) -> DynamicObject {
    object("Host", name, json!({"metadata": {"annotations": annotations}, "spec": {"claimRef": {"id": claim}}}))
}

fn backup(objects: Vec<DynamicObject>) -> Backup {
    Backup { release: RELEASE.into(), taken: TAKEN.parse().unwrap(), pins: None, objects }
}

fn plan(objects: Vec<DynamicObject>) -> Plan {
    backup(objects).plan("mark", Leases::Unconfirmed)
}

fn entry<'a>(plan: &'a Plan, name: &str) -> &'a Entry {
    plan.waves.iter().flatten().find(|entry| entry.object.name_any() == name).unwrap()
}

fn order(plan: &Plan) -> String {
    let names = |wave: &Vec<Entry>| Vec::from_iter(wave.iter().map(|entry| entry.object.name_any())).join(" ");
    Vec::from_iter(plan.waves.iter().filter(|wave| !wave.is_empty()).map(names)).join(", ")
}

fn small() -> Backup {
    let cluster = json!({"metadata": {"labels": {label::ID: "x"}, "annotations": {annotation::RESTORE: "latest"}}});
    backup(vec![
        host("a", "x", json!({"skerry.dev/applied": "plain", annotation::WIPE: "x"})),
        object("Cluster", "lab/c", cluster),
        object("Secret", "lab/s", owned_by(&["c"])),
    ])
}

fn damage(file: impl AsRef<[u8]>) -> Option<Damage> {
    Backup::decode(file.as_ref()).err()
}

#[test]
fn a_file_that_is_cut_anywhere_or_has_any_byte_changed_is_refused() {
    let file = small().encode().unwrap();
    assert_eq!(damage(&file), None);
    for at in 0..file.trim_ascii_end().len() {
        assert_eq!(damage(&file[..at]), Some(Damage::Truncated), "{at}");
        let mut changed = file.clone();
        changed[at] ^= 1;
        assert!(damage(changed).is_some(), "{at}");
    }
}

#[test]
fn what_an_editor_adds_around_the_lines_is_no_damage() {
    let file = String::from_utf8(small().encode().unwrap()).unwrap();
    for saved in [format!("\u{feff}{file}"), file.replace('\n', " \r\n\r\n"), file.trim_end().into()] {
        assert_eq!(damage(saved), None);
    }
}

#[test]
fn a_newer_or_impossible_backup_is_refused_by_its_cause() {
    let holding = |objects| backup(objects).encode().unwrap();
    let mut pod = object("Secret", "lab/s", json!({}));
    pod.types.as_mut().unwrap().kind = "Pod".into();
    for (file, cause) in [
        (b"skerry-backup 2 anything\n".to_vec(), "a newer Skerry wrote it (format 2)"),
        (Backup { release: "999.0.0".into(), ..small() }.encode().unwrap(), "(release 999.0.0)"),
        (b"apiVersion: v1\n".to_vec(), "not a file that `skerry backup` wrote"),
        (vec![0; MAX_BYTES + 1], "larger than 256 MiB"),
        (seal(&"[".repeat(100_000)).into_bytes(), "its JSON is not a backup's"),
        (holding(vec![pod]), "a kind that no backup holds"),
        (holding(vec![object("Secret", "lab/../x", json!({}))]), "no proper name"),
        (holding(vec![object("Secret", "s", json!({}))]), "no proper name"),
        (holding(vec![object("Host", "a", json!({})); 2]), "is there twice"),
    ] {
        let found = damage(file).unwrap().to_string();
        assert!(found.contains(cause), "{found}");
    }
}

#[test]
fn owners_come_first_and_are_named_by_their_new_uids() {
    let plan = plan(vec![
        object("ResourceQuota", "lab/quota", json!({})),
        object("Secret", "lab/secret", owned_by(&["child"])),
        object("Cluster", "lab/child", owned_by(&["request", "lost"])),
        object("SliceRequest", "lab/request", json!({})),
        object("Namespace", "lab", json!({})),
    ]);
    assert_eq!(order(&plan), "lab, request, child, secret, quota");
    let child = entry(&plan, "child").relinked(&[("request".into(), "new".into())].into());
    assert_eq!(Vec::from_iter(child.owner_references().iter().map(|owner| &owner.uid)), ["new"]);
    assert_eq!(child.uid(), None);
}

#[test]
fn requests_that_all_own_each_other_are_planned() {
    let names = Vec::from_iter((0..50).map(|number| format!("r{number}")));
    let plan =
        plan(names.iter().map(|name| object("SliceRequest", &format!("lab/{name}"), owned_by(&names))).collect());
    assert_eq!(order(&plan), names.join(" "));
}

#[test]
fn everything_is_created_paused_and_only_the_users_own_pause_stays() {
    let half_restored = json!({annotation::PAUSED: "true", annotation::RESTORING: keys::THEN_RESUME});
    let plan = plan(vec![
        object("Host", "running", json!({})),
        object("Host", "paused", annotated(json!({annotation::PAUSED: "true"}))),
        object("Host", "half", annotated(half_restored)),
    ]);
    assert!(plan.waves.iter().flatten().all(|entry| keys::is_paused(&entry.object)));
    assert_eq!(["running", "paused", "half"].map(|name| entry(&plan, name).stays_paused), [false, true, false]);
}

#[test]
fn no_order_to_erase_outlasts_a_restore_unless_a_held_cluster_guards_it() {
    let wiping = json!({"skerry.dev/applied": "plain", "skerry.dev/release": "wipe"});
    let mut objects = small().objects;
    objects.extend([host("guarded", "x", wiping.clone()), host("orphan", "gone", wiping), host("new", "x", json!({}))]);
    let plan = plan(objects);
    let phase = |name| Membership::read(&entry(&plan, name).object).unwrap().phase;
    let mark = |name, key| keys::annotation_of(&entry(&plan, name).object, key);
    assert_eq!([mark("a", annotation::WIPE), mark("c", annotation::RESTORE)], [None; 2]);
    assert_eq!(["orphan", "guarded"].map(phase), [Phase::Active, Phase::Releasing]);
    assert_eq!(mark("c", annotation::TAKEOVER), Some(TAKEN));
    assert_eq!(["a", "new"].map(|name| entry(&plan, name).object.data["spec"]["claimRef"].is_object()), [true, false]);
    assert_eq!(Vec::from_iter(plan.notes.iter().map(|note| &note.object)), ["Host a", "Cluster lab/c", "Host orphan"]);
}

#[test]
fn what_was_being_deleted_is_left_out_but_for_a_host_in_use() {
    let going = |annotations| json!({"metadata": {"deletionTimestamp": TAKEN, "annotations": annotations}});
    let plan = plan(vec![
        object("Cluster", "lab/c", going(json!({}))),
        object("Host", "free", going(json!({}))),
        object("Host", "used", going(json!({"skerry.dev/applied": "plain"}))),
    ]);
    assert_eq!((order(&plan), plan.notes.len()), ("used".into(), 3));
    assert!(!keys::is_deleting(&entry(&plan, "used").object));
}

#[test]
fn a_running_lease_is_unconfirmed_unless_leases_are_trusted() {
    let unconfirmed = |annotations: &Value, leases| {
        let plan = backup(vec![object("Cluster", "lab/c", annotated(annotations.clone()))]).plan("mark", leases);
        entry(&plan, "c").object.annotations().contains_key(annotation::LEASE_UNCONFIRMED)
    };
    let running = json!({annotation::LEASE_DURATION: "1h", annotation::LEASE_START: TAKEN});
    assert!(unconfirmed(&running, Leases::Unconfirmed));
    assert!(!unconfirmed(&running, Leases::Trusted));
    assert!(!unconfirmed(&json!({annotation::LEASE_DURATION: "1h"}), Leases::Unconfirmed));
}

#[test]
fn a_restore_goes_on_from_its_own_objects_and_adopts_no_others() {
    let (data, limit) = (|text| json!({"data": {"key": text}}), |most| annotated(json!({annotation::MAX_HOSTS: most})));
    let plan = plan(vec![
        object("Host", "a", json!({})),
        object("Secret", "lab/s", data("eA==")),
        object("Namespace", "lab", limit("2")),
    ]);
    let limits = BTreeMap::from([(annotation::MAX_HOSTS.to_owned(), "2".to_owned())]);
    for (name, found, step) in [
        ("a", None, Step::Create),
        ("a", Some(entry(&plan, "a").object.clone()), Step::Finish),
        ("a", Some(object("Host", "a", annotated(json!({annotation::BACKUP: "mark"})))), Step::Leave),
        ("a", Some(object("Host", "a", annotated(json!({annotation::BACKUP: "other"})))), Step::Refuse),
        ("a", Some(object("Host", "a", json!({}))), Step::Refuse),
        ("s", Some(object("Secret", "lab/s", data("eA=="))), Step::Leave),
        ("s", Some(object("Secret", "lab/s", data("eQ=="))), Step::Refuse),
        ("lab", Some(object("Namespace", "lab", json!({}))), Step::Annotate(limits)),
        ("lab", Some(object("Namespace", "lab", limit("3"))), Step::Refuse),
        ("lab", Some(object("Namespace", "lab", json!({"metadata": {"labels": {label::TENANT: "x"}}}))), Step::Refuse),
    ] {
        assert_eq!(entry(&plan, name).step(found.as_ref(), &plan.mark), step, "{found:?}");
    }
}

#[test]
fn only_secrets_that_skerry_uses_are_gathered() {
    let mut scope = Scope::default();
    scope.tenants.insert("ada".into());
    let env = json!([{"name": "X", "valueFrom": {"secretKeyRef": {"name": "named"}}}]);
    scope.widen(&object("AlamedaService", "shop/service", json!({"spec": {"env": env}})));
    for (path, rest, is_held) in [
        ("skerry-system/cluster-x", json!({}), true),
        ("ada/anything", json!({}), true),
        ("shop/named", json!({}), true),
        ("shop/kubeconfig", json!({"metadata": {"labels": {label::OWNER: "x"}}}), true),
        ("shop/other", json!({}), false),
        ("skerry-system/release", json!({"type": "helm.sh/release.v1"}), false),
    ] {
        assert_eq!(scope.holds(&object("Secret", path, rest)), is_held, "{path}");
    }
}

#[test]
fn the_stored_backup_opens_with_its_key_and_the_marks_on_its_objects() {
    let (backup, checksum) = Backup::decode(&skerry_testing::fixture("backup-v1")).unwrap();
    assert!(backup.ssh_key().unwrap().contains("OPENSSH PRIVATE KEY"));
    let plan = backup.plan(&checksum, Leases::Unconfirmed);
    let node: Host = entry(&plan, "a").object.clone().try_parse().unwrap();
    assert_eq!(
        (node.membership().installed.unwrap().version.as_str(), node.claim().unwrap().name.as_str()),
        ("1.34.3", "edge")
    );
    let clusters = plan.waves.iter().flatten().filter(|entry| entry.kind.name() == "Cluster");
    let clusters = Vec::from_iter(clusters.map(|entry| entry.object.clone().try_parse::<Cluster>().unwrap()));
    assert_eq!(Vec::from_iter(clusters.iter().map(state::awaits_takeover)), [true; 2]);
    assert_eq!(clusters.iter().filter_map(crate::model::lease::end).count(), 1);
}

skerry_testing::fuzz!(file, 1000, [small().encode().unwrap()], |file: &[u8]| {
    if let Ok((backup, _)) = Backup::decode(file) {
        assert_eq!(json!(backup), json!(small()));
    }
});

// Damage that was done before the checksum was taken.
skerry_testing::fuzz!(content, 1000, [json!(small()).to_string()], |body: &str| {
    let Ok((backup, checksum)) = Backup::decode(seal(body.trim_ascii()).as_bytes()) else { return };
    for Entry { kind, object, .. } in backup.plan(&checksum, Leases::Unconfirmed).waves.iter().flatten() {
        assert_eq!(keys::is_paused(object), kind.is_ours);
        assert!(kind.name() != "Host" || !object.annotations().contains_key(annotation::WIPE));
        assert!(kind.name() != "Cluster" || object.annotations().contains_key(annotation::TAKEOVER));
    }
});
