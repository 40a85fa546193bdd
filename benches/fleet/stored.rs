//! A large fleet that is only stored. The operator builds one site, and its objects are copied with their statuses.

use std::time::Duration;

use futures::{StreamExt, stream};
use http::Method;
use kube::Client;
use serde_json::{Value, json};
use skerry_api::keys::FIELD_MANAGER;
use skerry_reconcile::WRITES_AT_ONCE;
use skerry_simulation::{Rig, World, objects};

use crate::harness::TestHome;
use crate::management;

pub const HOSTS_PER_SITE: usize = 10;
pub const CLUSTERS_PER_SITE: usize = 2;
/// In one site of so many, a host does not answer.
const TROUBLED: usize = 10;
const MODEL: &str = "model-site";

/// A site's Hosts, the site, and Clusters that take all those Hosts.
pub fn site(world: &World, site: &str) -> Vec<Value> {
    let hosts = Vec::from_iter((0..HOSTS_PER_SITE).map(|index| format!("{site}-host-{index}")));
    let mut objects = Vec::from_iter(hosts.iter().map(|name| objects::host(name, world.add(name))));
    objects.push(objects::site(site, &hosts));
    let cluster =
        |index| objects::cluster(&format!("{site}-{index}"), HOSTS_PER_SITE / CLUSTERS_PER_SITE - 1, Some(site));
    objects.extend((0..CLUSTERS_PER_SITE).map(cluster));
    objects
}

/// As the operator leaves them.
fn model() -> Vec<Value> {
    let test = management::start();
    let mut rig = Rig::new(&test.home);
    rig.start();
    let objects = site(&rig.world, MODEL);
    objects.iter().for_each(|object| rig.apply(object));
    rig.settle(Duration::from_secs(3));
    objects.iter().map(|object| rig.get(object).unwrap()).collect()
}

fn copy(model: &Value, site: usize) -> Value {
    let mut object: Value = model.to_string().replace(MODEL, &format!("site-{site}")).parse().unwrap();
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !["uid", "resourceVersion"].contains(&key.as_str()));
    if object["kind"] == "MLSysOpsDatacenter" {
        object["location"] = json!([site % 25, 38 + site / 25 % 20]);
    }
    let is_down = site.is_multiple_of(TROUBLED) && object["metadata"]["name"].as_str().unwrap().ends_with("host-3");
    for condition in object["status"]["conditions"].as_array_mut().unwrap() {
        condition["observedGeneration"] = json!(1);
        if is_down && condition["type"] == "Ready" {
            (condition["status"], condition["reason"]) = (json!("False"), json!("Unreachable"));
        }
    }
    object
}

/// A status can be written only to an object that exists.
async fn store(client: &Client, mut object: Value) {
    let path = format!("{}?fieldManager={FIELD_MANAGER}", objects::collection(&object));
    let created: Value = objects::send(client, Method::POST, &path, object.to_string()).await.unwrap().parse().unwrap();
    object["metadata"] = created["metadata"].clone();
    let path = format!("{}/status?fieldManager={FIELD_MANAGER}", objects::path(&object));
    objects::send(client, Method::PUT, &path, object.to_string()).await.unwrap();
}

/// No operator acts on it.
pub fn fleet(sites: usize) -> TestHome {
    let (model, test) = (model(), management::start());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = skerry_simulation::client(&test.management().kubeconfig_path()).await;
        let copies = (0..sites).flat_map(|site| model.iter().map(move |object| copy(object, site)));
        stream::iter(copies).for_each_concurrent(WRITES_AT_ONCE, |object| store(&client, object)).await;
    });
    println!("{} Hosts, {sites} sites and {} Clusters are stored.", sites * HOSTS_PER_SITE, sites * CLUSTERS_PER_SITE);
    test
}
