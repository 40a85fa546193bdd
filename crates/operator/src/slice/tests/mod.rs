mod terms;

use serde_json::{Value, json};
use skerry_api::field::FieldErrors;
use skerry_api::skerry::ClusterSpec;

use super::translate::Translation;
use super::*;

/// The namespace `class` allows four hosts and a day, and has one in use. `inbox` takes its kubeconfigs.
struct World;

impl Surroundings for World {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn booking_lead(&self) -> jiff::SignedDuration {
        jiff::SignedDuration::from_mins(20)
    }

    fn vms(&self) -> Vms {
        Vms::From(["debian-13".into()].into())
    }

    fn catalogue(&self) -> Catalogue {
        let any = "{format: 1, summary: s, script: x, parameters: {hub: {about: a, default: ''}, managed_clusters: {about: a, default: ''}}}";
        let names = ["ocm-hub-init", "ocm-hub-approve", "ocm-managed", "submariner", "own"];
        Catalogue::new(Some(&names.map(|name| (format!("{name}.yaml"), any.to_owned())).into()))
    }

    fn namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        let annotations = match name {
            "class" => json!({annotation::MAX_HOSTS: "4", annotation::MAX_DURATION: "1d"}),
            "inbox" => json!({annotation::ACCEPT_KUBECONFIGS: "other, class"}),
            _ => json!({}),
        };
        serde_json::from_value(json!({"metadata": {"name": name, "annotations": annotations}})).ok()
    }

    fn clusters_in(&self, _: &str) -> Vec<Arc<Cluster>> {
        vec![Arc::new(Cluster::new(
            "r-taken",
            ClusterSpec { kubernetes: Some(Default::default()), ..Default::default() },
        ))]
    }

    fn record(&self, _: &Cluster) -> Option<Record> {
        None
    }
}

/// Translates a request for the clusters `a` and `b`, with a value set at each JSON pointer below its spec.
fn translated(edits: Value) -> Result<Translation, FieldErrors> {
    let cluster = |name| json!({"name": name, "infrastructure": {"masters": {"count": 1}}, "kubernetes": {"kubernetestype": "vanilla"}});
    let mut spec = json!({"credentials": {"username": "ada"}, "clusters": [cluster("a"), cluster("b")]});
    for (pointer, value) in edits.as_object().unwrap() {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        spec.pointer_mut(parent).unwrap()[field] = value.clone();
    }
    let request = json!({"metadata": {"name": "r", "namespace": "class"}, "spec": spec});
    Ok(translate(&serde_json::from_value::<MultiClusterSliceRequest>(request).unwrap(), "id", &World)?)
}

#[test]
fn what_is_declined_is_named_by_its_field_in_the_request() {
    let own = |share: &str, wait: &str| json!({"recipe": "own", "sharefile": share, "waitforfile": wait});
    for (edits, expected) in [
        (json!({"/duration": "90"}), "spec.duration: \"90\" has no unit"),
        (json!({"/duration": "25h"}), "spec.duration: this namespace allows 1d"),
        (
            json!({"/clusters/0/infrastructure/workers": {"count": 2}}),
            "spec: asks for 4 hosts, but this namespace allows 4, and",
        ),
        (json!({"/usernamespace": "kube-system"}), "spec.usernamespace: \"kube-system\" takes no kubeconfigs"),
        (json!({"/credentials/username": "root"}), "spec.credentials.username: cannot be root"),
        (json!({"/clusters": []}), "spec.clusters: needs 1 to"),
        (json!({"/clusters/1/name": "a"}), "spec.clusters[1].name: \"a\" is repeated"),
        (json!({"/clusters/1/name": ""}), "spec.clusters[1].name: needs"),
        (json!({"/clusters/1/name": "taken"}), "spec.clusters[1]: the Cluster r-taken belongs to something else"),
        (json!({"/clusters/1/infrastructure/masters/count": 2}), "spec.clusters[1].infrastructure.masters.count: "),
        (
            json!({"/clusters/1/infrastructure": {"workers": {"count": 1}}}),
            "spec.clusters[1].infrastructure.masters.count: Kub",
        ),
        (
            json!({"/clusters/1/infrastructure/workers": {"count": -1}}),
            "spec.clusters[1].infrastructure.workers.count: is out",
        ),
        (json!({"/clusters/0/kubernetes/kubernetesversion": "1.1"}), "spec.clusters[0].kubernetes.kubernetesversion: "),
        (
            json!({"/clusters/0/kubernetes/servicecidr": "10.244.0.0/24"}),
            "spec.clusters[0].kubernetes.servicecidr: 10.244",
        ),
        (
            json!({"/clusters/0/applications": [own("", "x")]}),
            "spec.clusters[0].applications[0].waitforfile: nobody shares",
        ),
        (
            json!({"/clusters/0/applications": [own("", "x"), own("x", "")]}),
            "spec.clusters[0].applications[0].waitforfile: \"x\" would never",
        ),
        (
            json!({"/clusters/0/applications": [own("x", "y")], "/clusters/1/applications": [own("y", "x")]}),
            "spec.clusters[0].applications[0].waitforfile: \"y\" would never come",
        ),
        (
            json!({"/clusters/0/applications": [own("x", ""), own("x", "")]}),
            "spec.clusters[0].applications[1].sharefile: ",
        ),
        (
            json!({"/clusters/0/applications": [{"name": "remotenode-worker"}]}),
            "spec.clusters[0].applications[0]: no cluster",
        ),
        (
            json!({"/clusters/0/applications": [{"name": "submariner"}], "/clusters/1/applications": [{"name": "submariner"}]}),
            "spec.clusters[1].kubernetes.networkcidr: 10.244.0.0/16 overlaps",
        ),
        (
            json!({"/multiclustering": {"approach": "ocm", "mastercluster": "c"}}),
            "spec.multiclustering.mastercluster: ",
        ),
    ] {
        let message = translated(edits.clone()).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{edits}: {message}");
    }
}

#[test]
fn hostile_text_is_refused_wherever_it_would_be_more_than_text() {
    for text in ["a'b\"c", "$(reboot)", "a\nb", "../a"] {
        let application = |field: &str| json!([{"recipe": "own", field: text}]);
        let kubernetes =
            ["kubernetesversion", "containerdversion", "critoolsversion", "networkfabricrecipe", "networkcidr"];
        let mut edits = vec![
            json!({"/credentials/sshKeys": [text]}),
            json!({"/clusters/0/applications": [{"recipe": text}]}),
            json!({"/clusters/0/applications": [{"recipe": "own", "parameters": json!({text: "a"}).to_string()}]}),
        ];
        let plain = ["/duration", "/usernamespace", "/credentials/username", "/clusters/0/name"];
        edits.extend(plain.map(|pointer| json!({pointer: text})));
        edits.push(json!({"/clusters/0/infrastructure/masters/osaccount": text}));
        edits.extend(kubernetes.map(|field| json!({format!("/clusters/0/kubernetes/{field}"): text})));
        edits.extend(
            ["version", "sharefile", "waitforfile"]
                .map(|field| json!({"/clusters/0/applications": application(field)})),
        );
        for edit in edits {
            assert!(translated(edit.clone()).is_err(), "{edit}");
        }

        let labels = json!({"/clusters/0/infrastructure/masters/osimage": text, "/credentials/password": text});
        let Translation { clusters, ignored, .. } = translated(labels).unwrap();
        assert!(!json!([clusters[0], ignored]).to_string().contains(json!(text).to_string().trim_matches('"')));
    }
}

#[test]
fn nodes_are_plain_beside_masters_and_otherwise_make_the_cluster() {
    let pools = |infrastructure: Value| {
        let spec = &translated(json!({"/clusters/0/infrastructure": infrastructure})).unwrap().clusters[0].spec;
        let describe = |pool: skerry_api::skerry::Pool| {
            format!("{}={} plain={} tainted={}", pool.name, pool.count(), pool.plain, !pool.taints.is_empty())
        };
        spec.all_pools().into_iter().map(describe).collect::<Vec<_>>()
    };
    assert_eq!(
        pools(json!({"nodes": {"count": 2}})),
        ["control-plane=1 plain=false tainted=true", "joined-nodes=1 plain=false tainted=false"]
    );
    assert_eq!(
        pools(json!({"nodes": {"count": 1}, "masters": {"count": 1}})),
        ["control-plane=1 plain=false tainted=false", "nodes=1 plain=true tainted=false"]
    );
}

#[test]
fn a_field_without_effect_is_named_by_its_place_in_the_request() {
    let k3s = json!({"kubernetestype": "k3s", "containerdversion": "1.7"});
    let fabrics = json!({"kubernetestype": "vanilla", "networkfabric": "calico", "networkfabricrecipe": "flannel"});
    for (field, value, expected) in [
        ("kubernetes", json!({"networkcidr": "10.1.0.0/16"}), "kubernetes"),
        ("kubernetes", json!({"servicecidr": "10.1.0.0/16"}), "kubernetes"),
        ("kubernetes", json!({"networkfabricparameters": "{'a': 'b'}"}), "kubernetes"),
        ("kubernetes", fabrics, "kubernetes.networkfabric"),
        ("kubernetes", k3s, "kubernetes.containerdversion"),
        ("applications", json!([{"name": "liqo-peer", "scope": "workers"}]), "applications[0].scope"),
        ("infrastructure/workers", json!({"kubelet": {}}), "infrastructure.workers.kubelet"),
    ] {
        let ignored = translated(json!({format!("/clusters/1/{field}"): value})).unwrap().ignored;
        let paths = Vec::from_iter(ignored.into_iter().map(|field| field.path));
        assert_eq!(paths, [format!("spec.clusters[1].{expected}")], "{value}");
    }
}

#[test]
fn an_empty_duration_becomes_the_limit_and_a_namespace_can_take_kubeconfigs() {
    let cluster = &translated(json!({"/usernamespace": "inbox"})).unwrap().clusters[1];
    let annotations =
        [annotation::LEASE_DURATION, annotation::KUBECONFIG_NAMESPACE].map(|key| &cluster.annotations()[key]);
    assert_eq!((cluster.name_any().as_str(), annotations.map(String::as_str)), ("r-b", ["1d", "inbox"]));
}

#[test]
fn multiclustering_and_updating_add_what_is_not_listed() {
    let listed = json!([{"name": "ocm-hub-init", "sharefile": "mine"}]);
    let edits = json!({"/multiclustering": {"approach": "ocm", "mastercluster": "b"}, "/updating": true, "/clusters/1/applications": listed});
    let clusters = translated(edits).unwrap().clusters;
    let updates = json!({"name": "updates", "scope": "all"});
    assert_eq!(
        json!([clusters[0].spec.options.applications, clusters[1].spec.options.applications]),
        json!([
            [{"name": "ocm-managed", "scope": "cluster", "parameters": {"hub": "b"}, "waitForFile": "mine"}, updates],
            [
                {"name": "ocm-hub-init", "scope": "cluster", "shareFile": "mine"},
                {"name": "ocm-hub-approve", "scope": "cluster", "parameters": {"managed_clusters": "[a]"}},
                updates,
            ],
        ])
    );
}
