//! Keeps each Node's labels, taints and cordon in line with its pool and its Host, and leaves others' alone.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, NodeAddress, NodeStatus, Pod, Taint};
use kube::api::{ListParams, ObjectMeta, Patch};
use kube::{Api, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use skerry_api::keys::{self, LEAVING_TAINT, label};
use skerry_api::skerry::{Distribution, Host, Phase, Pool};
use skerry_fleet::plan::{Role, Trouble};
use skerry_reconcile::Result;

use super::api::ClusterApi;
use crate::context::id_of;
use crate::model::{Design, Member, Scope, group};

/// On a Node: what Skerry has set there, so that it takes back only that.
const MANAGED: &str = "skerry.dev/managed";

/// Kubernetes moves no pod off a dead node while most nodes of a zone are not Ready, and leaves those with this label
/// out of that count.
const EXCLUDE_DISRUPTION: &str = "node.kubernetes.io/exclude-disruption";
/// Says that a node is off, so that its DaemonSets' pods are removed and hold up no rollout.
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

/// On a Node: set by its kubelet as that registers it.
const REGISTERED: &str = "volumes.kubernetes.io/controller-managed-attach-detach";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Managed {
    labels: Vec<String>,
    /// Each a key and an effect.
    taints: Vec<(String, String)>,
    cordoned: bool,
    /// How many times etcd had been restored when the Node was last a member's.
    epoch: u32,
}

impl Managed {
    fn of(node: &Node) -> Option<Self> {
        serde_json::from_str(keys::annotation_of(node, MANAGED)?).ok()
    }
}

/// By name.
pub type Nodes = BTreeMap<String, Node>;

pub async fn list(api: &ClusterApi) -> Result<Nodes> {
    let listed = Api::<Node>::all(api.client()).list(&Default::default()).await.map_err(|error| api.error(error))?;
    Ok(listed.into_iter().map(|node| (node.name_any(), node)).collect())
}

/// Unless it is gone already.
pub async fn delete(api: &ClusterApi, name: &str) -> Result<()> {
    let deleted = Api::<Node>::all(api.client()).delete_opt(name, &Default::default()).await;
    deleted.map(drop).map_err(|error| api.error(error))
}

pub async fn annotate(api: &ClusterApi, name: &str, key: &str, value: &str) -> Result<()> {
    let patch = Patch::Merge(json!({"metadata": {"annotations": {key: value}}}));
    let patched = Api::<Node>::all(api.client()).patch(name, &Default::default(), &patch).await;
    patched.map(drop).map_err(|error| api.error(error))
}

pub async fn unfinished_pods(api: &ClusterApi, node: &Node) -> Result<Vec<Pod>> {
    let fields = format!("spec.nodeName={},status.phase!=Succeeded,status.phase!=Failed", node.name_any());
    let listed = Api::<Pod>::all(api.client()).list(&ListParams::default().fields(&fields)).await;
    Ok(listed.map_err(|error| api.error(error))?.items)
}

/// Leaves `nodes` as they are afterwards.
pub async fn sync(scope: &Scope, api: &ClusterApi, nodes: &mut Nodes) -> Result<()> {
    let (client, design, mut members) = (Api::<Node>::all(api.client()), &scope.design, scope.members());
    members.retain(|member| member.membership.is_touched() && design.role(member) != Role::Plain);
    let epoch = scope.built()?.epoch;
    for member in &members {
        let written = match nodes.get(member.name()) {
            Some(node) => match wanted(node.clone(), member, design.pool_of(member), epoch) {
                wanted if wanted == *node => continue,
                wanted => client.replace(member.name(), &Default::default(), &wanted).await,
            },
            None if member.is_serving() => {
                let mut node = blank(&member.host);
                node.spec.get_or_insert_default().pod_cidr = former_range(api, &node, design, nodes).await?;
                client.create(&Default::default(), &wanted(node, member, design.pool_of(member), epoch)).await
            }
            None => continue,
        };
        nodes.insert(member.name().into(), written.map_err(|error| api.error(error))?);
    }
    let is_member = |name: &String| members.iter().any(|member| member.name() == name);
    let is_gone = |name: &String, node: &Node| has_left(scope, name) || is_left_over_from_restore(node, epoch);
    for (name, _) in Vec::from_iter(nodes.extract_if(.., |name, node| !is_member(name) && is_gone(name, node))) {
        delete(api, &name).await?;
    }
    Ok(())
}

/// Whether a Node that is no member's is that of a Host which has left without a drain, as a dead machine has that
/// registers itself again before it is wiped. A Node that is no Host's is someone else's. A free Host that is not known
/// to be clean may have joined after the backup that it comes from, and a plain one of the slice may be on loan.
fn has_left(Scope { context, cluster, id, .. }: &Scope, name: &str) -> bool {
    let Some(host) = context.hosts.get(None, name) else { return false };
    let (Some(claim), membership) = (host.claim(), host.membership()) else { return host.is_fit() };
    let is_of_slice = group::members(context, cluster).iter().any(|other| id_of(other) == Some(&claim.id));
    !(is_of_slice && claim.id != *id && membership.is_plain && membership.phase < Phase::Releasing)
}

/// Whether a Node that is no member's has only come back with a snapshot. Its Host may have been deleted since.
fn is_left_over_from_restore(node: &Node, epoch: u32) -> bool {
    Managed::of(node).is_some_and(|managed| managed.epoch < epoch) && trouble(node).is_some()
}

/// Makes a host's Node before its kubelet does, so that it is never seen without its labels and taints. With its address
/// there, kube-proxy and the agent need not wait for the kubelet.
pub async fn register(api: &ClusterApi, member: &Member, scope: &Scope) -> Result<()> {
    let address = NodeAddress { type_: "InternalIP".into(), address: member.address()?.to_string() };
    let status = Some(NodeStatus { addresses: Some(vec![address]), ..Default::default() });
    let node =
        wanted(Node { status, ..blank(&member.host) }, member, scope.design.pool_of(member), scope.built()?.epoch);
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
async fn former_range(api: &ClusterApi, node: &Node, design: &Design, others: &Nodes) -> Result<Option<String>> {
    let kubernetes = design.kubernetes.as_ref().filter(|kubernetes| kubernetes.distribution == Distribution::Vanilla);
    let Some(ranges) = kubernetes.map(|kubernetes| kubernetes.ranges) else { return Ok(None) };
    let pods = unfinished_pods(api, node).await?;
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
    annotate(api, name, REGISTERED, "true").await
}

fn wanted(mut node: Node, member: &Member, pool: Option<&Pool>, epoch: u32) -> Node {
    let mut managed = Managed { epoch, ..Managed::of(&node).unwrap_or_default() };
    if let Some(pool) = pool {
        set_labels(&mut node, &mut managed, member, pool);
        set_taints(&mut node, &mut managed, member, pool);
    }
    // It lifts only a cordon of its own.
    let (is_wanted, unschedulable) =
        (member.membership.phase.is_cordoned(), &mut node.spec.get_or_insert_default().unschedulable);
    if managed.cordoned || (is_wanted && *unschedulable != Some(true)) {
        (*unschedulable, managed.cordoned) = (is_wanted.then_some(true), is_wanted);
    }
    node.annotations_mut().insert(MANAGED.into(), serde_json::to_string(&managed).unwrap_or_default());
    node
}

fn set_labels(node: &mut Node, managed: &mut Managed, Member { host, membership, .. }: &Member, pool: &Pool) {
    let mut labels = pool.labels.clone();
    if membership.phase.is_dormant() {
        labels.extend([label::ASLEEP, EXCLUDE_DISRUPTION].map(|key| (key.into(), "true".into())));
    }
    labels.insert(label::POOL.into(), pool.name.clone());
    labels.extend(host.labels().clone().into_iter().filter(|(key, _)| label::OF_SITE.contains(&key.as_str())));
    node.labels_mut().retain(|key, _| !managed.labels.contains(key));
    managed.labels = labels.keys().cloned().collect();
    node.labels_mut().extend(labels);
}

fn set_taints(node: &mut Node, managed: &mut Managed, member: &Member, pool: &Pool) {
    let identity = |taint: &Taint| (taint.key.clone(), taint.effect.clone());
    let mut ours = Vec::from_iter(pool.taints.iter().map(|taint| Taint {
        key: taint.key.clone(),
        value: taint.value.clone().filter(|value| !value.is_empty()),
        effect: format!("{:?}", taint.effect),
        time_added: None,
    }));
    // While volumes hold it, its own pods must be able to start again, but new ones are better off elsewhere.
    if member.membership.is_leaving {
        ours.push(Taint { key: LEAVING_TAINT.into(), effect: "PreferNoSchedule".into(), ..Default::default() });
    }
    if member.membership.phase == Phase::Asleep && member.host.sleep().is_some_and(|sleep| sleep.off.is_some()) {
        let value = Some("nodeshutdown".into());
        ours.push(Taint { key: OUT_OF_SERVICE.into(), value, effect: "NoExecute".into(), time_added: None });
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
    use skerry_api::skerry::Membership;

    use super::*;

    fn parse<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_value(value).unwrap()
    }

    fn member(labels: Value, phase: Phase) -> Member {
        let host = parse(json!({"metadata": {"labels": labels}, "spec": {"address": "a"}}));
        Member { host, membership: Membership { phase, ..Membership::default() }, is_borrowed: false }
    }

    #[test]
    fn only_what_skerry_set_is_taken_back() {
        let theirs = json!({"key": "theirs", "effect": "NoSchedule"});
        let node: Node = parse(json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"taints": [theirs]}}));
        let host = member(json!({label::REGION: "site", "private": "1"}), Phase::Active);
        let mut pool: Pool = parse(json!({
            "name": "p", "count": 1, "labels": {"ours": "1", label::REGION: "pool"},
            "taints": [{"key": "ours", "effect": "NoExecute"}],
        }));

        let node = wanted(node, &host, Some(&pool), 0);
        assert_eq!(json!(node.labels()), json!({"theirs": "1", "ours": "1", label::POOL: "p", label::REGION: "site"}));
        assert_eq!(json!(node.spec)["taints"], json!([theirs, {"key": "ours", "effect": "NoExecute"}]));
        assert_eq!(wanted(node.clone(), &host, Some(&pool), 0), node);

        (pool.labels, pool.taints) = Default::default();
        let node = wanted(node, &member(json!({}), Phase::Active), Some(&pool), 0);
        assert_eq!(json!(node.labels()), json!({"theirs": "1", label::POOL: "p"}));
        assert_eq!(json!(node.spec), json!({"taints": [theirs]}));
    }

    #[test]
    fn a_restore_leaves_over_only_silent_nodes_that_were_members_before_it() {
        let silent = |epoch| wanted(Node::default(), &member(json!({}), Phase::Active), None, epoch);
        let ready = Node { status: parse(json!({"conditions": [{"type": "Ready", "status": "True"}]})), ..silent(0) };
        let left_over = [silent(0), silent(1), ready, Node::default()].map(|node| is_left_over_from_restore(&node, 1));
        assert_eq!(left_over, [true, false, false, false]);
    }

    #[test]
    fn a_drain_that_is_called_off_lifts_its_own_cordon_only() {
        let is_cordoned = |node: &Node| json!(node.spec)["unschedulable"] == true;
        let cordon = |node, drains| {
            wanted(node, &member(json!({}), if drains { Phase::Draining } else { Phase::Active }), None, 0)
        };
        let drained = cordon(Node::default(), true);
        assert!(is_cordoned(&drained));
        assert!(!is_cordoned(&cordon(drained, false)));
        let theirs = parse(json!({"metadata": {}, "spec": {"unschedulable": true}}));
        assert!(is_cordoned(&cordon(cordon(theirs, true), false)));
    }
}
