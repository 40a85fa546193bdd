//! No edit and no deletion erases a volume, unless it is told to.

use serde_json::{Value, json};
use skerry_api::volumes::SET_ASIDE;

use super::database::{CLAIM, Database};
use super::{CLUSTER, cluster, wait_for_text, watchful};
use crate::harness::{Kubectl, TestHome, eventually, shell, workload_cluster};

/// A control-plane host `a` and the workers `b` and `c`, with no spare. The database is on the last, which would
/// otherwise be the first to leave.
struct Lab {
    test: TestHome,
    kubectl: Kubectl,
    /// As kubectl names it.
    object: &'static str,
    manifest: fn(&[(&str, u32)]) -> Value,
    database: Database,
}

impl Lab {
    fn build(object: &'static str, manifest: fn(&[(&str, u32)]) -> Value) -> Self {
        let test = watchful();
        test.run(&["up"]);
        test.kubectl(&["create", "namespace", "team"]);
        test.add_hosts(&["a", "b", "c"]);
        test.apply(&manifest(&[("old", 2)]));
        test.wait_until_ready(object);
        let kubectl = test.kubectl_of("c");
        Self { database: Database::start(&test, &kubectl, "c"), test, kubectl, object, manifest }
    }

    fn edit(&self, pools: &[(&str, u32)], reason: &str, text: &str) {
        self.test.apply(&(self.manifest)(pools));
        self.test.wait_for_message(self.object, reason, text);
    }

    fn dry_run(&self, pools: &[(&str, u32)]) -> String {
        self.test.run(&["apply", "--dry-run", "-f", &self.test.file("edit.json", (self.manifest)(pools))])
    }

    fn annotate(&self, object: &str) {
        self.test.patch(object, json!({"metadata": {"annotations": {"skerry.dev/erase-volumes": "true"}}}));
    }

    /// Each worker's name and pool, and `true` if it is cordoned.
    #[track_caller]
    fn assert_workers(&self, expected: &str) {
        let each = r"{range .items[1:]}{.metadata.name}={.metadata.labels.skerry\.dev/pool}{.spec.unschedulable};{end}";
        wait_for_text("the workers are as expected", expected, || {
            self.kubectl.try_run(&["get", "nodes", "-o", &format!("jsonpath={each}")])
        });
        self.database.assert_untouched(&self.test, &self.kubectl);
    }

    fn a_renamed_pool_keeps_its_machines(&self) {
        let plan = self.dry_run(&[]);
        assert!(plan.contains(&format!("c would stay, since it holds the volumes {CLAIM}")), "{plan}");
        assert!(plan.contains("removes b\n") && plan.contains("step: b: removing and wiping it"), "{plan}");
        assert!(!plan.contains("step: c:"), "{plan}");
        self.edit(&[("new", 3)], "WaitingForHosts", "pool new needs 1 more host");
        self.assert_workers("b=old;c=old;");
        assert!(self.dry_run(&[("new", 2)]).contains("new: 2 hosts; keeps b, c"));
        self.edit(&[("new", 2)], "Ready", "3 nodes");
        self.assert_workers("b=new;c=new;");
    }

    fn a_pool_that_shrinks_gives_up_the_host_without_volumes(&self) {
        let on_b = json!({"spec": {"nodeName": "b"}});
        let image = skerry_provision::image::SKERRY;
        self.kubectl.try_line(&format!("run bare --image={image} --overrides={on_b} -- probe serve hello")).unwrap();
        self.edit(&[("new", 1)], "Draining", "b: the pod default/bare has no controller");
        self.kubectl.try_line("delete pod bare").unwrap();
        self.test.wait_for_claims("a c");
        self.assert_workers("c=new;");
    }

    fn the_host_of_a_removed_pool_stays(&self) {
        self.edit(&[], "HoldsVolumes", CLAIM);
        self.assert_workers("c=new;");
        self.edit(&[("new", 1)], "Ready", "2 nodes");
    }

    fn it_runs_on_and_is_managed_after(&self, deletion: &str) {
        self.test.kubectl(&Vec::from_iter(["delete", "--wait=false"].into_iter().chain(deletion.split(' '))));
        self.test.wait_for_message(
            self.object,
            "HoldsVolumes",
            &format!("deleting it would erase the volumes {CLAIM} on c"),
        );
        self.kubectl.try_line("delete deployment coredns -n kube-system").unwrap();
        eventually("CoreDNS is back", || self.kubectl.try_line("get deployment coredns -n kube-system"));
        self.edit(&[("last", 1)], "HoldsVolumes", CLAIM);
        self.assert_workers("c=last;");
        assert_eq!(self.test.run(&["--cluster", "c", "kubectl", "get", "pods", "-o", "name"]), "pod/db-0");
    }

    /// Without it, the order on `c` would let the whole cluster go.
    fn a_volume_that_a_user_made_holds_it_too(&self) {
        let on_a = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a"]}]});
        let spec = json!({
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": "/srv"},
            "claimRef": {"namespace": "default", "name": "own"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [on_a]}},
        });
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "own"}, "spec": spec});
        self.kubectl.run(&["create", "-f", &self.test.file("own.json", volume)]);
        self.test.wait_for_message(self.object, "HoldsVolumes", "default/own on a");
    }

    fn an_order_lets_the_host_go_within_the_budget(&self) {
        self.annotate("host/c");
        let plan = self.dry_run(&[]);
        assert!(plan.contains(&format!("erases the volumes {CLAIM} on c")), "{plan}");
        self.test.apply(&(self.manifest)(&[]));
        self.assert_workers("c=lasttrue;");
        self.kubectl.try_line("delete pdb db").unwrap();
        assert_eq!(self.database.comes_back_empty(&self.test, &self.kubectl).node, "a");
        self.test.wait_for_claims("a");
        self.test.wait_for_message(self.object, "HoldsVolumes", &format!("{CLAIM}, default/own on a"));
    }

    fn an_order_lets_the_cluster_go_and_its_last_snapshot_stays(&self) {
        self.annotate(self.object);
        self.test.wait_for_claims("");
        wait_for_text("it is gone", "", || {
            self.test.try_kubectl(&["get", "workloadclusters,clusters", "-A", "-o", "name"])
        });
        let kept = shell(&format!("cd {}/snapshots; find . -type f | sort", self.test.home.path().display()));
        let [snapshot, keys] = Vec::from_iter(kept.lines())[..] else { panic!("{kept}") };
        assert!(
            snapshot.starts_with("./deleted/") && snapshot.ends_with(".db.gz") && keys.ends_with("/record.v1.json"),
            "{kept}"
        );
    }

    fn survives_every_edit_and(&self, deletion: &str) {
        self.a_renamed_pool_keeps_its_machines();
        self.a_pool_that_shrinks_gives_up_the_host_without_volumes();
        self.the_host_of_a_removed_pool_stays();
        self.it_runs_on_and_is_managed_after(deletion);
        self.a_volume_that_a_user_made_holds_it_too();
        self.an_order_lets_the_host_go_within_the_budget();
        self.an_order_lets_the_cluster_go_and_its_last_snapshot_stays();
    }
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_database_survives_every_edit_of_its_cluster_and_the_deletion_of_that_one_s_namespace() {
    let lab = Lab::build("cluster/c -n team", |pools| {
        let pools = Vec::from_iter(pools.iter().map(|(name, count)| json!({"name": name, "count": count})));
        let mut object = cluster(json!({"kubernetes": {}, "pools": pools}));
        object["metadata"]["namespace"] = json!("team");
        object
    });
    lab.survives_every_edit_and("namespace team");
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_database_survives_every_edit_of_its_workload_cluster_and_that_one_s_deletion() {
    let lab = Lab::build("workloadcluster/c", |pools| {
        // It must have a pool, so it is left without workers by one that its control plane fills.
        let (is_compact, pools) = if pools.is_empty() { (true, &[("own", 1)][..]) } else { (false, pools) };
        let pools = Vec::from_iter(pools.iter().map(|(name, count)| json!({"name": name, "nodeCount": count})));
        let mut object = workload_cluster("c", json!({"nodePools": pools}));
        if is_compact {
            object["metadata"]["annotations"] = json!({"skerry.dev/compact": "true"});
            object["spec"]["controlPlane"]["sharedDeploymentPolicy"] = json!("ALLOWED");
        }
        object
    });
    lab.survives_every_edit_and("workloadcluster/c");
}

#[test]
#[ignore = "builds a cluster of its own"]
fn repair_sets_volumes_aside_and_a_volume_that_is_gone_is_never_replaced_in_silence() {
    let test = watchful();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c"]);
    let disks = "/var/lib/kubelet /var/lib/skerry /var/lib/skerry/volumes";
    test.on_host("c", &format!("for disk in {disks}; do mkdir -p $disk /var/disks/${{disk##*/}}; mount --bind /var/disks/${{disk##*/}} $disk; done"));
    let mut manifest =
        cluster(json!({"kubernetes": {}, "pools": [{"name": "main", "count": 1}], "repair": {"after": "1s"}}));
    test.apply(&manifest);
    test.wait_until_ready(CLUSTER);
    let kubectl = test.kubectl_of("c");
    let first = Database::start(&test, &kubectl, "b");

    test.run(&["sandbox", "stop", "b"]);
    let second = first.comes_back_empty(&test, &kubectl);
    test.run(&["sandbox", "start", "b"]);
    test.wait_for_message("host/b", "HoldsVolumes", SET_ASIDE);
    test.wait_for_claims("a c");
    assert_eq!(test.on_host("b", &format!("cat {SET_ASIDE}/*/pvc-*/table; ls /var/lib/skerry")), "rows\nvolumes");
    test.patch("host/b", json!({"metadata": {"annotations": {"skerry.dev/erase-volumes": "true"}}}));
    test.wait_until_ready("host/b");
    test.on_host("b", "test ! -e /var/lib/skerry");

    test.on_host("c", &format!("rm -r {}", second.folder));
    let third = second.comes_back_empty(&test, &kubectl);
    test.patch(CLUSTER, json!({"metadata": {"annotations": {"skerry.dev/snapshot": "now"}}}));
    eventually("it is taken", || test.get(CLUSTER)["status"]["snapshots"].get(1).cloned().ok_or(()));

    // A retained volume holds its host even without its claim.
    let volume = format!("pv/{}", third.folder.rsplit('/').next().unwrap());
    test.patch(&kubectl.object(&volume), json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}));
    kubectl.try_line("delete statefulset/db pdb/db pvc/data-db-0").unwrap();
    test.kubectl(&["delete", "host/c", "--wait=false"]);
    test.wait_for_message("host/c", "HoldsVolumes", &format!("retained from {CLAIM}"));
    assert_eq!(test.on_host("c", &format!("cat {}/table", third.folder)), "rows");
    kubectl.run(&["delete", &volume]);
    test.wait_for_claims("a b");
    assert_eq!(
        test.on_host("c", &format!("find {disks} -mindepth 1; mountpoint -q /var/lib/skerry/volumes")),
        "/var/lib/skerry/volumes"
    );

    test.kubectl(&["delete", "cluster/c", "-n", "skerry-system", "--timeout=10m"]);
    manifest["metadata"]["annotations"] = json!({"skerry.dev/restore": "latest"});
    test.apply(&manifest);
    test.wait_until_ready(CLUSTER);
    assert_eq!(third.comes_back_empty(&test, &test.kubectl_of("c")).node, "b");
}
