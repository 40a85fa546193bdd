//! Finds out whether a server's series come from more than one cluster, whose workloads must not be merged.

use super::{Client, Error, MEMORY, REAL_CONTAINERS, Window, label};

/// Besides those with "cluster" in their names, labels that installations tell clusters apart by.
const PLACES: [&str; 10] =
    ["env", "environment", "stage", "region", "site", "datacenter", "dc", "tenant", "tenant_id", "origin_prometheus"];
/// Parts of the names of labels that differ within one cluster: by object, by node, by target or by who scraped it.
const WITHIN_A_CLUSTER: [&str; 22] = [
    "name__",
    "namespace",
    "pod",
    "container",
    "uid",
    "image",
    "node",
    "host",
    "zone",
    "instance",
    "job",
    "service",
    "endpoint",
    "path",
    "replica",
    "shard",
    "app",
    "chart",
    "version",
    "hash",
    "kubernetes_io",
    "k8s_io",
];

/// `matchers` are those that the user gave, each followed by a comma.
pub async fn ensure_one(client: &Client, matchers: &str, window: Window) -> Result<(), Error> {
    let (usage, state) = (format!("{MEMORY}{{{matchers}{REAL_CONTAINERS}}}"), format!("kube_pod_owner{{{matchers}}}"));
    let (names, state_names) = (client.label_names(&usage, window).await?, client.label_names(&state, window).await?);
    for name in names.iter().filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
        let lower = name.to_lowercase();
        let names_a_cluster = lower.contains("cluster") && !lower.contains("node") && !lower.contains("replica");
        // cAdvisor's series often carry their node's labels, but a cluster's own are on kube-state-metrics' too.
        let is_suspect = names_a_cluster
            || match state_names.is_empty() {
                true => PLACES.contains(&lower.as_str()),
                false => state_names.contains(name) && !WITHIN_A_CLUSTER.iter().any(|part| lower.contains(part)),
            };
        if !is_suspect {
            continue;
        }
        let mut values = client.label_values(name, &usage, window).await?;
        if values.len() == 1 && lower == "cluster" {
            // A server's own cluster may lack the label that the others send.
            let present = client.instant(&format!("count by ({name}) ({usage})"), window.end).await?;
            values.extend(present.iter().filter(|_| present.len() > 1).map(|it| label(&it.metric, name).to_owned()));
        }
        let is_confirmed = async || match names_a_cluster || state_names.is_empty() {
            true => Ok(true),
            false => client.label_values(name, &state, window).await.map(|values| values.len() > 1),
        };
        if values.len() > 1 && is_confirmed().await? {
            return Err(Error::Clusters { server: client.server(), label: name.clone(), values });
        }
    }
    Ok(())
}
