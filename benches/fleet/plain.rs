//! The baseline: a client that only writes, having decided nothing and watching nothing.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use http::Method;
use kube::Client;
use kube::core::PartialObjectMeta;
use serde_json::Value;
use skerry_reconcile::WRITES_AT_ONCE;
use skerry_simulation::objects;
use skerry_simulation::tap::Write;

use crate::{load_average, management};

/// Stands for the version that the last write to an object returned.
const VERSION: &str = "@version@";

/// The writes to each object, in order, without the ids and versions that another server gave them.
pub fn chains(writes: Vec<Write>) -> Vec<Vec<Write>> {
    let (mut chains, mut places) = (Vec::<Vec<Write>>::new(), HashMap::new());
    for write in writes {
        let mut body: Value = serde_json::from_slice(&write.body).unwrap();
        let metadata = body.get_mut("metadata").and_then(Value::as_object_mut);
        let mut object = write.path.trim_end_matches("/status").to_owned();
        if let Some(metadata) = metadata {
            metadata.remove("uid");
            metadata.entry("resourceVersion").and_modify(|version| *version = VERSION.into());
            if write.method == Method::POST {
                object = format!("{object}/{}", metadata["name"].as_str().unwrap());
            }
        }
        let place = *places.entry(object).or_insert(chains.len());
        chains.resize_with(chains.len().max(place + 1), Vec::new);
        chains[place].push(Write { body: body.to_string().into(), ..write });
    }
    chains
}

/// With as many in flight as the operator has.
pub async fn send(client: &Client, chains: Vec<Vec<Write>>) {
    let follow = |chain: Vec<Write>| async move {
        let mut version = String::new();
        for Write { method, path, body } in chain {
            let body = str::from_utf8(&body).unwrap().replace(VERSION, &version);
            let answer =
                objects::send(client, method, &path, body).await.unwrap_or_else(|error| panic!("{path}: {error}"));
            version = serde_json::from_str::<PartialObjectMeta>(&answer).unwrap().metadata.resource_version.unwrap();
        }
    };
    stream::iter(chains).for_each_concurrent(WRITES_AT_ONCE, follow).await;
}

/// On a new management cluster.
pub fn replay(writes: Vec<Write>) -> Duration {
    let mut sorts = BTreeMap::<_, usize>::new();
    for Write { method, path, .. } in &writes {
        let kinds = ["events", "secrets", "hosts", "clusters", "mlsysopsdatacenters"];
        let kind = path.split('/').find(|part| kinds.contains(part)).unwrap_or(path);
        *sorts.entry(format!("{method} {kind}")).or_default() += 1;
    }
    let (test, count, chains) = (management::start(), writes.len(), chains(writes));
    let took = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (client, began) = (skerry_simulation::client(&test.management().kubeconfig_path()).await, Instant::now());
        send(&client, chains).await;
        began.elapsed()
    });
    println!("A plain client made the same {count} writes in {took:.1?}, at a load of {}: {sorts:?}", load_average());
    took
}
