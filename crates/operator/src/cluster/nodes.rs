//! Keeps each Node's labels, taints and cordon in line with its pool and its Host, and leaves others' alone.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, NodeAddress, NodeStatus, Pod, Taint};
use kube::api::{ObjectMeta, Patch};
use kube::{Api, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Distribution, Host, Pool};
use skerry_reconcile::Result;

use super::api::ClusterApi;
use super::blueprint::node_address;
use super::marks::Applied;
use super::record::Update;
use super::roster::{Roster, pool_of};
use super::{Design, drain};
use crate::context::Context;

/// On a Node: what Skerry has set there, so that it takes back only that.
const MANAGED: &str = "skerry.dev/managed";

/// On a Node: set by its kubelet as that registers it.
const REGISTERED: &str = "volumes.kubernetes.io/controller-managed-attach-detach";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Managed {
    labels: Vec<String>,
    /// Each a key and an effect.
    taints: Vec<(String, String)>,
    cordoned: bool,
}

/// What a node is waiting for, and since when.
pub struct Trouble {
    pub message: String,
    pub since: Timestamp,
}

/// Returns every Node by name, as it is afterwards.
pub async fn sync(
    api: &ClusterApi,
    roster: &Roster,
    design: &Design,
    update: Option<&Update>,
) -> Result<BTreeMap<String, Node>> {
    let (client, failed) = (Api::<Node>::all(api.client()), |error| api.error(error));
    let listed = client.list(&Default::default()).await.map_err(failed)?;
    let mut nodes: BTreeMap<_, _> = listed.into_iter().map(|node| (node.name_any(), node)).collect();
    for host in roster.members.iter().chain(&roster.leaving) {
        let (name, pool) = (host.name_any(), design.pool(pool_of(host)));
        let is_upgrading = update.is_some_and(|update| update.cordoned && update.host == name);
        let wanted = |node| cordon(wanted(node, host, pool), is_upgrading || host.release().is_some());
        let written = match nodes.get(&name) {
            Some(node) => match wanted(node.clone()) {
                wanted if wanted == *node => continue,
                wanted => client.replace(&name, &Default::default(), &wanted).await,
            },
            None if host.release().is_some() => continue,
            None => {
                let mut node = blank(host);
                if Applied::of(host).is_some() && design.distribution() == Distribution::Vanilla {
                    node.spec.get_or_insert_default().pod_cidr = former_range(api, &node, design, &nodes).await?;
                }
                client.create(&Default::default(), &wanted(node)).await
            }
        };
        nodes.insert(name, written.map_err(failed)?);
    }
    Ok(nodes)
}

/// Makes a host's Node before its kubelet does, so that it is never seen without its labels and taints. With its address
/// there, kube-proxy and the agent need not wait for the kubelet.
pub async fn register(api: &ClusterApi, host: &Host, design: &Design) -> Result<()> {
    let address = NodeAddress { type_: "InternalIP".into(), address: node_address(host)?.to_string() };
    let status = Some(NodeStatus { addresses: Some(vec![address]), ..Default::default() });
    let node = wanted(Node { status, ..blank(host) }, host, design.pool(pool_of(host)));
    let node = cordon(node, false);
    match Api::all(api.client()).create(&Default::default(), &node).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        created => created.map(drop).map_err(|error| api.error(error)),
    }
}

fn blank(host: &Host) -> Node {
    // Volumes find their node by this label.
    let labels = Some([("kubernetes.io/hostname".to_owned(), host.name_any())].into());
    Node {
        metadata: ObjectMeta { name: host.metadata.name.clone(), labels, ..Default::default() },
        ..Default::default()
    }
}

/// The share of the pod range that a deleted Node had, going by the pods that still run there. With another, they would
/// be cut off.
async fn former_range(
    api: &ClusterApi,
    node: &Node,
    design: &Design,
    others: &BTreeMap<String, Node>,
) -> Result<Option<String>> {
    let Some(ranges) = design.kubernetes.as_ref().map(|kubernetes| kubernetes.ranges) else { return Ok(None) };
    let pods =
        Api::<Pod>::all(api.client()).list(&drain::unfinished_on(node)).await.map_err(|error| api.error(error))?;
    let mut addresses = pods.iter().filter_map(|pod| pod.status.as_ref()?.pod_ip.as_ref()?.parse::<Ipv4Addr>().ok());
    let address = addresses.find(|address| ranges.pods().contains(address));
    let range = address
        .and_then(|address| Ipv4Net::new(address, ranges.node_prefix()).ok())
        .map(|range| range.trunc().to_string());
    Ok(range.filter(|range| {
        others.values().all(|other| other.spec.as_ref().and_then(|spec| spec.pod_cidr.as_ref()) != Some(range))
    }))
}

/// Whether the kubelet reports to a Node that it has not registered, because the one that it had was deleted. Such a
/// Node lacks all that comes with registering, as its CSI drivers do.
pub fn is_unregistered(node: &Node) -> bool {
    trouble(node).is_none() && keys::annotation_of(node, REGISTERED).is_none()
}

/// Says so ahead of a kubelet that has just been restarted, so that it is not restarted again.
pub async fn mark_registered(api: &ClusterApi, name: &str) -> Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"annotations": {REGISTERED: "true"}}}));
    Api::<Node>::all(api.client())
        .patch(name, &Default::default(), &patch)
        .await
        .map(drop)
        .map_err(|error| api.error(error))
}

/// For a guest, which [`sync`] leaves alone.
pub async fn keep_cordoned(api: &ClusterApi, node: &Node) -> Result<()> {
    let cordoned = cordon(node.clone(), true);
    if cordoned != *node {
        let replaced = Api::all(api.client()).replace(&node.name_any(), &Default::default(), &cordoned).await;
        replaced.map_err(|error| api.error(error))?;
    }
    Ok(())
}

/// Removes the Nodes of Hosts that have left without a drain: a guest, or a dead machine that came back and registered
/// itself again before it was cleaned. A Node that is no Host's is someone else's, and stays. So does that of a free Host
/// which is not known to be clean: it may have joined after the backup that the Host comes from.
pub async fn remove_strays(
    context: &Context,
    api: &ClusterApi,
    nodes: &BTreeMap<String, Node>,
    roster: &Roster,
    guests: &[Arc<Host>],
) -> Result<()> {
    let belongs = |name: &String| {
        roster.members.iter().chain(&roster.leaving).chain(guests).any(|host| host.metadata.name.as_ref() == Some(name))
    };
    let has_left =
        |name: &str| context.hosts.get(None, name).is_some_and(|host| host.claim().is_some() || host.is_fit());
    for name in nodes.keys().filter(|name| !belongs(name) && has_left(name)) {
        Api::<Node>::all(api.client()).delete(name, &Default::default()).await.map_err(|error| api.error(error))?;
    }
    Ok(())
}

fn wanted(node: Node, host: &Host, pool: Option<&Pool>) -> Node {
    edit(node, |node, managed| {
        if let Some(pool) = pool {
            set_labels(node, managed, host, pool);
            set_taints(node, managed, host, pool);
        }
    })
}

/// Lifts only a cordon of its own.
fn cordon(node: Node, is_wanted: bool) -> Node {
    edit(node, |node, managed| {
        let unschedulable = &mut node.spec.get_or_insert_default().unschedulable;
        if managed.cordoned || (is_wanted && *unschedulable != Some(true)) {
            (*unschedulable, managed.cordoned) = (is_wanted.then_some(true), is_wanted);
        }
    })
}

fn edit(mut node: Node, change: impl FnOnce(&mut Node, &mut Managed)) -> Node {
    let recorded = keys::annotation_of(&node, MANAGED).and_then(|text| serde_json::from_str(text).ok());
    let mut managed = recorded.unwrap_or_default();
    change(&mut node, &mut managed);
    node.annotations_mut().insert(MANAGED.into(), serde_json::to_string(&managed).unwrap_or_default());
    node
}

fn set_labels(node: &mut Node, managed: &mut Managed, host: &Host, pool: &Pool) {
    let mut labels = pool.labels.clone();
    labels.insert(label::POOL.into(), pool.name.clone());
    labels.extend(host.labels().clone().into_iter().filter(|(key, _)| label::OF_SITE.contains(&key.as_str())));
    node.labels_mut().retain(|key, _| !managed.labels.contains(key));
    managed.labels = labels.keys().cloned().collect();
    node.labels_mut().extend(labels);
}

fn set_taints(node: &mut Node, managed: &mut Managed, host: &Host, pool: &Pool) {
    let identity = |taint: &Taint| (taint.key.clone(), taint.effect.clone());
    let mut ours = Vec::from_iter(pool.taints.iter().map(|taint| Taint {
        key: taint.key.clone(),
        value: taint.value.clone().filter(|value| !value.is_empty()),
        effect: format!("{:?}", taint.effect),
        time_added: None,
    }));
    // While volumes hold it, its own pods must be able to start again, but new ones are better off elsewhere.
    if host.is_leaving() {
        ours.push(Taint { key: annotation::LEAVING.into(), effect: "PreferNoSchedule".into(), ..Default::default() });
    }
    let spec = node.spec.get_or_insert_default();
    let mut taints = spec.taints.take().unwrap_or_default();
    managed.taints.extend(ours.iter().map(identity));
    taints.retain(|taint| ours.contains(taint) || !managed.taints.contains(&identity(taint)));
    managed.taints = ours.iter().map(identity).collect();
    for taint in ours {
        if !taints.contains(&taint) {
            taints.push(taint);
        }
    }
    spec.taints = Some(taints).filter(|taints| !taints.is_empty());
}

/// `None` if the Node is Ready.
pub fn trouble(node: &Node) -> Option<Trouble> {
    let conditions = node.status.iter().filter_map(|status| status.conditions.as_ref());
    let ready = conditions.flatten().find(|condition| condition.type_ == "Ready");
    if ready.is_some_and(|ready| ready.status == "True") {
        return None;
    }
    let since = ready.and_then(|ready| ready.last_transition_time.clone()).or(node.creation_timestamp());
    let message = ready.and_then(|ready| ready.message.as_deref()).unwrap_or("its kubelet has not reported");
    Some(Trouble {
        message: message.trim_end_matches('.').into(),
        since: since.map_or(Timestamp::UNIX_EPOCH, |time| time.0),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn parse<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn only_what_skerry_set_is_taken_back() {
        let theirs = json!({"key": "theirs", "effect": "NoSchedule"});
        let node: Node = parse(json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"taints": [theirs]}}));
        let labels = json!({label::REGION: "site", "private": "1"});
        let mut host: Host = parse(json!({"metadata": {"labels": labels}, "spec": {"address": "a"}}));
        let mut pool: Pool = parse(json!({
            "name": "p", "count": 1, "labels": {"ours": "1", label::REGION: "pool"},
            "taints": [{"key": "ours", "effect": "NoExecute"}],
        }));

        let node = wanted(node, &host, Some(&pool));
        assert_eq!(json!(node.labels()), json!({"theirs": "1", "ours": "1", label::POOL: "p", label::REGION: "site"}));
        assert_eq!(json!(node.spec)["taints"], json!([theirs, {"key": "ours", "effect": "NoExecute"}]));
        assert_eq!(wanted(node.clone(), &host, Some(&pool)), node);

        (pool.labels, pool.taints, host.metadata.labels) = Default::default();
        let node = wanted(node, &host, Some(&pool));
        assert_eq!(json!(node.labels()), json!({"theirs": "1", label::POOL: "p"}));
        assert_eq!(json!(node.spec), json!({"taints": [theirs]}));
    }

    #[test]
    fn a_drain_that_is_called_off_lifts_its_own_cordon_only() {
        let is_cordoned = |node: &Node| json!(node.spec)["unschedulable"] == true;
        let drained = cordon(Node::default(), true);
        assert!(is_cordoned(&drained));
        assert!(!is_cordoned(&cordon(drained, false)));
        let theirs = parse(json!({"metadata": {}, "spec": {"unschedulable": true}}));
        assert!(is_cordoned(&cordon(cordon(theirs, true), false)));
    }
}
