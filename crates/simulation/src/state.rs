//! Whether a fleet has settled, and what it has come to, in terms that are alike from run to run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use kube::Client;
use serde_json::{Map, Value, json};
use skerry_api::keys::{DEFAULT_SSH_SECRET, annotation, label};
use skerry_api::skerry::{ASLEEP, Sleep};

use crate::World;
use crate::objects::list;
use crate::world::Model;

const KINDS: [&str; 5] = [
    "/apis/skerry.dev/v1/hosts",
    "/apis/skerry.dev/v1/clusters",
    "/apis/mlsysops.eu/v1/mlsysopsdatacenters",
    "/apis/infra.tna.cloud.google.com/v1alpha1/workloadclusters",
    "/apis/swn.uom.gr/v1/multiclusterslicerequests",
];

/// What a part of the fleet has come to, by that part's name.
pub type Outcome = BTreeMap<String, Value>;

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn keys(value: &Value) -> Vec<&String> {
    Vec::from_iter(value.as_object().into_iter().flat_map(Map::keys))
}

fn is_at_rest(ready: &Value, annotations: &Value) -> bool {
    let is_on_its_way =
        ["Empty", "Waking"].iter().any(|phase| text(&annotations[annotation::MEMBERSHIP]).contains(phase));
    match serde_json::from_str::<Sleep>(text(&annotations[annotation::SLEEP])) {
        Ok(sleep) => ready["reason"] == ASLEEP && sleep.called.is_none(),
        Err(_) => ready["reason"] == "Ready" && !is_on_its_way,
    }
}

impl World {
    /// An error says what has not settled: an object that is not Ready, or anything that no Cluster accounts for.
    pub async fn outcome(&self, client: &Client, snapshots: &Path) -> Result<Outcome, String> {
        let (mut outcome, mut names, mut claims) = (Outcome::new(), BTreeMap::new(), BTreeMap::new());
        let mut members = BTreeMap::new();
        for kind in KINDS {
            for object in list(client, kind).await.map_err(|error| error.to_string())? {
                let (metadata, ready) = (&object["metadata"], &object["status"]["conditions"][0]);
                let (kind, name) = (text(&object["kind"]), text(&metadata["name"]));
                let is_current = ready["observedGeneration"] == metadata["generation"];
                let is_leaving = !metadata["deletionTimestamp"].is_null()
                    || text(&metadata["annotations"][annotation::MEMBERSHIP]).contains("leaving");
                if !is_at_rest(ready, &metadata["annotations"]) || !is_current || is_leaving {
                    return Err(format!("{kind} {name} is {ready}, with {}", metadata["annotations"]));
                }
                let (claim, id) = (&object["spec"]["claimRef"], text(&metadata["labels"][label::ID]));
                names.extend((!id.is_empty()).then(|| (id.to_owned(), name.to_owned())));
                if kind == "Cluster" {
                    let hosts = object["status"]["hosts"].as_array().into_iter().flatten();
                    members.extend(hosts.map(|host| (text(&host["name"]).to_owned(), id.to_owned())));
                }
                claims.extend(claim["id"].as_str().map(|id| (name.to_owned(), id.to_owned())));
                // It is there from a host's first sleep on, and so in every run but the first.
                let mut annotations = keys(&metadata["annotations"]);
                annotations.retain(|key| *key != annotation::SLEEP_RECORD);
                let summary = json!({
                    "labels": keys(&metadata["labels"]),
                    "annotations": annotations,
                    "finalizers": metadata["finalizers"],
                    "claim": [claim["name"], claim["pool"]],
                    "status": [object["status"]["version"], object["status"]["hosts"]],
                    "message": if kind == "MultiClusterSliceRequest" { &Value::Null } else { &ready["message"] },
                });
                outcome.insert(format!("{kind} {name}"), summary);
            }
        }
        if members != claims {
            return Err(format!("Clusters list {members:?}, but Hosts are claimed as {claims:?}"));
        }

        let owner = |what: &str, id: &str| names.get(id).ok_or_else(|| format!("{what} has outlived its owner"));
        for secret in list(client, "/api/v1/secrets").await.map_err(|error| error.to_string())? {
            let name = text(&secret["metadata"]["name"]);
            if name != DEFAULT_SSH_SECRET {
                let id = secret["metadata"]["labels"][label::OWNER].as_str().or(name.split_once('-').map(|it| it.1));
                let (id, data) = (id.unwrap_or_default(), json!(keys(&secret["data"])));
                outcome.insert(format!("Secret {}", name.replace(id, owner(&format!("the Secret {name}"), id)?)), data);
            }
        }
        for store in
            fs::read_dir(snapshots).into_iter().flatten().flatten().filter(|store| store.file_name() != "deleted")
        {
            let name = owner("a folder of snapshots", &store.file_name().to_string_lossy())?;
            let files = fs::read_dir(store.path()).into_iter().flatten().flatten().map(|file| file.path());
            let sorts = BTreeSet::from_iter(files.map(|file| Some(file.extension()?.to_str()?.to_owned())));
            outcome.insert(format!("snapshots of {name}"), json!(sorts));
        }
        self.model().describe(&claims, &names, &mut outcome).map(|()| outcome)
    }
}

impl Model {
    /// `claims` are ids by Host, and `names` are objects by id.
    fn describe(
        &self,
        claims: &BTreeMap<String, String>,
        names: &BTreeMap<String, String>,
        outcome: &mut Outcome,
    ) -> Result<(), String> {
        for machine in self.machines.values() {
            let (name, disk) = (&machine.name, &machine.disk);
            if machine.host_key.is_some() && !claims.contains_key(name) {
                return Err(format!("the VM {name} has outlived its Host"));
            }
            if disk.claim.as_ref() != claims.get(name) {
                return Err(format!(
                    "the machine {name} carries {:?}, but its Host {:?}",
                    disk.claim,
                    claims.get(name)
                ));
            }
            let summary = json!({
                "is on": machine.is_on(),
                "stamps": Vec::from_iter(disk.stamps.keys()),
                "programs": disk.binaries,
                "files": BTreeMap::from_iter(disk.files.iter().filter(|(path, _)| !path.contains("snapshot"))),
                "services": disk.services,
                "accounts": disk.accounts,
                "images": machine.hypervisor.images,
                "vms": BTreeSet::from_iter(machine.hypervisor.vms.values().map(|(address, _)| address)),
                "tally": machine.tally,
            });
            outcome.insert(format!("machine {name}"), summary);
        }
        for (name, cluster) in names.iter().filter_map(|(id, name)| Some((name, self.clusters.get(id)?))) {
            let node = |node: &Value| {
                let metadata = &node["metadata"];
                json!([metadata["name"], metadata["labels"], keys(&metadata["annotations"]), node["spec"]])
            };
            let summary = json!({
                "etcd": BTreeSet::from_iter(cluster.members.iter().map(|member| (&member.name, member.is_learner))),
                "nodes": Vec::from_iter(cluster.nodes.values().map(node)),
                "pods": cluster.busy,
                "objects": Vec::from_iter(cluster.objects.keys()),
            });
            outcome.insert(format!("inside {name}"), summary);
        }
        Ok(())
    }
}
