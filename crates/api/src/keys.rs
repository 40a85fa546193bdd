//! The labels, annotations and names that Skerry reads and writes. All are stored, so none may change.

use kube::ResourceExt;

/// Holds keys, records and the Clusters of WorkloadClusters. Tenants cannot read it.
pub const SYSTEM_NAMESPACE: &str = "skerry-system";
/// Holds the operators' Leases. It cannot be deleted, so the leader can still let objects go while Skerry's own is.
pub const LEASE_NAMESPACE: &str = "kube-system";
/// The Secret in [`SYSTEM_NAMESPACE`] with the SSH key for Hosts that name none.
pub const DEFAULT_SSH_SECRET: &str = "skerry-ssh";
/// The key of an SSH Secret, as in the type `kubernetes.io/ssh-auth`.
pub const SSH_SECRET_KEY: &str = "ssh-privatekey";
/// The key of a kubeconfig Secret, as Cluster API and Flux expect.
pub const KUBECONFIG_SECRET_KEY: &str = "value";
/// The ConfigMap in [`SYSTEM_NAMESPACE`] with an administrator's own recipes, and the mirror.
pub const CATALOGUE_CONFIG_MAP: &str = "skerry-recipes";
/// The ConfigMap in a built cluster's [`SYSTEM_NAMESPACE`] whose `pools` has the addresses for LoadBalancer Services.
pub const LOAD_BALANCER_CONFIG_MAP: &str = "skerry-load-balancer";
/// On the Node of a host that is to leave its cluster.
pub const LEAVING_TAINT: &str = "skerry.dev/leaving";
pub const FIELD_MANAGER: &str = "skerry";
pub const FINALIZER: &str = "skerry.dev/release";
/// The value of [`annotation::RESTORING`] on an object that only the restore has paused.
pub const THEN_RESUME: &str = "resume";
/// Marks the routes that the agent keeps, as `ip route show table all proto 211` lists them.
pub const ROUTE_PROTOCOL: u8 = 211;
/// The CNI plugin that holds a new pod back until its NetworkPolicies hold.
pub const POLICY_PLUGIN: &str = "skerry";
/// Where the agent serves its metrics, in the clusters that Skerry builds.
pub const AGENT_PORT: u16 = 9781;
/// On a control-plane host's loopback: where its API server finds the resource metrics API, and Skerry's webhooks.
pub const METRICS_API_PORT: u16 = 9782;
pub const WEBHOOK_PORT: u16 = 9783;
/// The audience of the tokens that open an agent's series about pods. They travel without TLS, so they are good for
/// nothing else.
pub const METRICS_AUDIENCE: &str = "skerry-metrics";
/// The ServiceAccount in a built cluster's `kube-system` that may read those series.
pub const METRICS_ACCOUNT: &str = "skerry-metrics";
/// Stands in for `Authorization`, which an API server takes off the requests that it passes on to a Service or Node.
pub const PROXIED_AUTHORIZATION: &str = "skerry-authorization";

/// The name of the Secret with a cluster's admin kubeconfig.
pub fn kubeconfig_secret(cluster: &str) -> String {
    format!("{cluster}-kubeconfig")
}

/// The key in that Secret for one of the cluster's named administrators, or else for its own.
pub fn kubeconfig_key(user: Option<&str>) -> String {
    user.map_or(KUBECONFIG_SECRET_KEY.into(), |user| format!("user-{}", crate::names::to_label_value(user)))
}

pub mod label {
    /// Identifies an object for good: names are reused, and a restore changes UIDs.
    pub const ID: &str = "skerry.dev/id";
    /// On what Skerry made for an object: that object's id.
    pub const OWNER: &str = "skerry.dev/owner";
    /// On a Host: `control-plane` or `worker`, if it may serve only as that.
    pub const ROLE: &str = "skerry.dev/role";
    pub const DOMAIN: &str = "skerry.dev/domain";
    pub const FAILURE_DOMAIN: &str = "skerry.dev/failure-domain";
    pub const TYPE: &str = "skerry.dev/type";
    pub const OS_IMAGE: &str = "skerry.dev/os-image";
    /// On a Host that a ComputeResource stands for: that one's namespace.
    pub const INVENTORY: &str = "skerry.dev/inventory";
    /// On a Host that a ComputeResource calls a VM: `"true"`.
    pub const VM_SLOT: &str = "skerry.dev/vm-slot";
    /// On a ConfigMap with a part of the usage record: `"true"`.
    pub const USAGE: &str = "skerry.dev/usage";
    /// On a Host that the local sandbox runs.
    pub const SANDBOX: &str = "skerry.dev/sandbox";
    /// On a Namespace that `skerry tenant add` made.
    pub const TENANT: &str = "skerry.dev/tenant";
    /// On a slice's Cluster: the name of its entry in the request.
    pub const MEMBER: &str = "skerry.dev/member";
    /// On a Config Connector resource: the name of its WorkloadCluster, as a label value.
    pub const WORKLOAD_CLUSTER: &str = "skerry.dev/workload-cluster";
    /// On a Node whose host is switched off because nothing needs it, or is on its way back: `"true"`.
    pub const ASLEEP: &str = "skerry.dev/asleep";
    /// What a Bundle's selector sees of each cluster beside its labels: its name.
    pub const CLUSTER: &str = "skerry.dev/cluster";
    /// On the workloads, Services and pods of an MLSysOpsApp: their component.
    pub const COMPONENT: &str = "skerry.dev/component";
    /// On a Node: its pool.
    pub const POOL: &str = "skerry.dev/pool";
    /// On the workloads of an AlamedaService: its name.
    pub const ALAMEDA_SERVICE: &str = "skerry.dev/alamedaservice";

    /// On an EndpointSlice with a port that has no number, which would crash a CoreDNS before 1.11.
    pub const HIDDEN_FROM_DNS: &str = "skerry.dev/hidden-from-dns";

    pub const SITE: &str = "skerry.dev/site";
    pub const LAYER: &str = "skerry.dev/layer";
    pub const CONTINENT: &str = "skerry.dev/continent";
    pub const COUNTRY: &str = "skerry.dev/country";
    pub const CITY: &str = "skerry.dev/city";
    pub const PROVIDER: &str = "skerry.dev/provider";
    pub const ZONE: &str = "topology.kubernetes.io/zone";
    pub const REGION: &str = "topology.kubernetes.io/region";
    /// What a site gives its members, and a Host passes on to its Node.
    pub const OF_SITE: [&str; 8] = [SITE, LAYER, CONTINENT, COUNTRY, CITY, PROVIDER, ZONE, REGION];
}

pub mod annotation {
    /// `"true"` stops all work on the object.
    pub const PAUSED: &str = "skerry.dev/paused";
    /// On a WorkloadCluster: the site to build in, where `zone` cannot name it.
    pub const SITE: &str = "skerry.dev/site";
    /// On a WorkloadCluster: `hosts` or `google`, where its type's default will not do.
    pub const BACKEND: &str = "skerry.dev/backend";
    /// On a WorkloadCluster: `name/type/backend`, as the operator first saw them.
    pub const ORIGIN: &str = "skerry.dev/origin";
    /// On a WorkloadCluster: `"true"` counts its control-plane hosts toward its first pool.
    pub const COMPACT: &str = "skerry.dev/compact";
    /// On a WorkloadCluster: `delete` lets its resources in Google Cloud go with it. The default is `abandon`.
    /// On a Bundle or an app: `abandon` leaves its objects in the clusters when it is deleted.
    pub const DELETION_POLICY: &str = "skerry.dev/deletion-policy";
    /// On a Config Connector pool: when the grace period of its scale-down began.
    pub const SCALE_DOWN_START: &str = "skerry.dev/scale-down-start";
    /// On a Config Connector pool: the count that it falls to when that period ends.
    pub const SCALE_DOWN_TO: &str = "skerry.dev/scale-down-to";
    /// On a Host or Node: the labels that its site gave it, comma-separated. Each is `key`, or `key=value` with the
    /// value that it had before.
    pub const SITE_LABELS: &str = "skerry.dev/site-labels";
    /// On a Config Connector resource: the fingerprint of what was last applied to it.
    pub const APPLIED: &str = "skerry.dev/applied";
    /// On a claimed Host: its [membership](crate::skerry::Membership).
    pub const MEMBERSHIP: &str = "skerry.dev/membership";
    /// On a claimed Host: since when it is [held](crate::usage::Hold), and for which request.
    pub const HOLD: &str = "skerry.dev/hold";
    /// On a Host, a Cluster or what owns one: `"true"` lets hosts leave although that erases volumes.
    pub const ERASE_VOLUMES: &str = "skerry.dev/erase-volumes";
    /// On a Cluster: `"true"` if its owner has given that order, or is a slice that has ended.
    pub const OWNER_ERASES_VOLUMES: &str = "skerry.dev/owner-erases-volumes";
    /// On a Cluster that is being deleted: no volume holds it any more, and its hosts are being released.
    pub const TEARDOWN: &str = "skerry.dev/teardown";
    /// On a claimed Host, with any value: a spare is to take its place.
    pub const REPLACE: &str = "skerry.dev/replace";
    /// On a Host: an [order](crate::skerry::PowerOrder) to switch it. The operator removes it when it is done.
    pub const POWER: &str = "skerry.dev/power";
    /// On a Host: why the last such order failed.
    pub const POWER_FAILURE: &str = "skerry.dev/power-failure";
    /// On a Host that is off by order, and so not dead: since when.
    pub const SWITCHED_OFF: &str = "skerry.dev/switched-off";
    /// On a Host that is off because nothing needs it, or is on its way there or back: its [spell](crate::skerry::Sleep).
    pub const SLEEP: &str = "skerry.dev/sleep";
    /// On a Host: the [record](crate::skerry::SleepRecord) of its earlier spells.
    pub const SLEEP_RECORD: &str = "skerry.dev/sleep-record";
    /// On a Bundle: the [clusters](crate::skerry::Deliveries) that have had its objects.
    pub const DELIVERIES: &str = "skerry.dev/deliveries";
    /// On an MLSysOpsApp: the clusters and nodes that it runs on.
    pub const PLACEMENT: &str = "skerry.dev/placement";
    /// On an MLSysOpsApp: the URL of the Prometheus that its goals are read from.
    pub const PROMETHEUS: &str = "skerry.dev/prometheus";
    /// On an object that a Bundle or an app has put in a cluster: that owner, as `KIND/NAMESPACE/NAME`.
    pub const DELIVERED_BY: &str = "skerry.dev/delivered-by";
    /// On the same: `"false"` leaves it there when its owner no longer has it.
    pub const PRUNE: &str = "skerry.dev/prune";
    /// On a Cluster: the [sizes](crate::skerry::PoolSizes) of its autoscaled pools.
    pub const POOL_SIZES: &str = "skerry.dev/pool-sizes";
    /// On a Cluster, with any value: a snapshot is to be taken now. The operator then removes it.
    pub const SNAPSHOT: &str = "skerry.dev/snapshot";
    /// On a Cluster: the snapshot to go back to, or `latest`. The operator removes it once the restore has begun.
    pub const RESTORE: &str = "skerry.dev/restore";
    /// On a Cluster or a Host: each new value reboots its nodes once.
    pub const REBOOT: &str = "skerry.dev/reboot";
    /// On a WorkloadCluster: `id/order/value` of a snapshot or restore that is on its way to its Cluster.
    pub const PASSING_ORDER: &str = "skerry.dev/passing-order";
    /// On that Cluster: the id of the last that has arrived.
    pub const LAST_ORDER: &str = "skerry.dev/last-order";
    /// On a hypervisor that is dead for good: its VMs' Hosts may go although the VMs cannot be destroyed.
    pub const ABANDON_VMS: &str = "skerry.dev/abandon-vms";
    /// On a Host: the id of a claim, left on the machine by a Cluster that is gone, that may be wiped.
    pub const WIPE: &str = "skerry.dev/wipe";
    /// On a Host: `"true"` leaves Skerry's key authorised on the machine and its bastion when the Host is deleted.
    pub const KEEP_KEY: &str = "skerry.dev/keep-key";
    /// On the Lease `skerry-gateway`: the name and port that hosts dial.
    pub const GATEWAY_ADDRESS: &str = "skerry.dev/gateway-address";
    /// On a Cluster: a further namespace that gets a copy of its kubeconfig.
    pub const KUBECONFIG_NAMESPACE: &str = "skerry.dev/kubeconfig-namespace";
    /// On a Cluster: the load-balancer pools, comma-separated, that no other cluster of its site may overlap.
    pub const LOAD_BALANCER_POOLS: &str = "skerry.dev/load-balancer-pools";
    /// On a Cluster with VMs: the floating endpoint that they may use, since nobody else was found to have it.
    pub const ENDPOINT: &str = "skerry.dev/endpoint";
    /// On a Cluster: `id/revision/size` of the request whose Clusters get their hosts together or not at all.
    pub const GROUP: &str = "skerry.dev/group";
    /// On a Cluster: how long after its start it deletes itself.
    pub const LEASE_DURATION: &str = "skerry.dev/lease-duration";
    /// On the Cluster of a slice with a start: its [booking](crate::skerry::Booking).
    pub const BOOKING: &str = "skerry.dev/booking";
    /// On a slice's Cluster: the slice's start, or else when it got its hosts.
    pub const LEASE_START: &str = "skerry.dev/lease-start";
    /// On a Cluster from a backup: its lease's duration there. While that is unchanged, its end deletes nothing.
    pub const LEASE_UNCONFIRMED: &str = "skerry.dev/lease-unconfirmed";
    /// On a Cluster from a backup, until it is found to run as the backup says: when the backup was taken.
    pub const TAKEOVER: &str = "skerry.dev/takeover";
    /// On what `skerry restore` created: the start of the backup's checksum.
    pub const BACKUP: &str = "skerry.dev/backup";
    /// On the same, until the restore has finished with it: `resume` or `keep-paused`.
    pub const RESTORING: &str = "skerry.dev/restoring";
    /// On a Namespace: the most hosts that its requests may ask for together.
    pub const MAX_HOSTS: &str = "skerry.dev/max-hosts";
    /// On a Namespace: the most CPUs that its requests' VMs may have together.
    pub const MAX_CPUS: &str = "skerry.dev/max-cpus";
    /// On a Namespace: the most memory that they may have together.
    pub const MAX_MEMORY: &str = "skerry.dev/max-memory";
    /// On a Namespace: the longest lease.
    pub const MAX_DURATION: &str = "skerry.dev/max-duration";
    /// On a Namespace: the namespaces, comma-separated, whose requests may name it as `usernamespace`.
    pub const ACCEPT_KUBECONFIGS: &str = "skerry.dev/accept-kubeconfigs-from";
    /// On a ComputeResource: `"true"` once no machine has answered at its address, so that a VM may be made there.
    pub const EMPTY_SLOT: &str = "skerry.dev/empty-slot";
    /// On a ComputeResource: the Secret with the SSH key for its Host.
    pub const SSH_SECRET: &str = "skerry.dev/ssh-secret";
}

/// The object's [`label::ID`], which the operator adds when it first sees the object.
pub fn id_of(object: &impl kube::Resource) -> Option<&str> {
    label_of(object, label::ID).filter(|id| is_id_for(id, object))
}

/// Whether `object` names this very `owner`, and not an earlier one of its name.
pub fn is_owned_by(object: &impl kube::Resource, owner: &impl kube::Resource) -> bool {
    let mut references = object.meta().owner_references.iter().flatten();
    references.any(|reference| Some(&reference.uid) == owner.meta().uid.as_ref())
}

/// An id ends in a digest of its object's namespace and name, so one copied from another object counts for nothing.
pub fn is_id_for(id: &str, object: &impl kube::Resource) -> bool {
    let random = id.get(..16).and_then(|digits| u64::from_str_radix(digits, 16).ok());
    random.is_some_and(|random| id == new_id(random, object))
}

pub fn new_id(random: u64, object: &impl kube::Resource) -> String {
    let digest = crate::names::digest(format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any()));
    format!("{random:016x}-{}", &digest[..16])
}

pub fn label_of<'a>(object: &'a impl kube::Resource, key: &str) -> Option<&'a str> {
    object.meta().labels.as_ref()?.get(key).map(String::as_str)
}

pub fn annotation_of<'a>(object: &'a impl kube::Resource, key: &str) -> Option<&'a str> {
    object.meta().annotations.as_ref()?.get(key).map(String::as_str)
}

pub fn is_paused(object: &impl kube::Resource) -> bool {
    annotation_of(object, annotation::PAUSED) == Some("true")
}

/// Whether the object, or its owner, allows the volumes that it holds to be erased.
pub fn may_erase_volumes(object: &impl kube::Resource) -> bool {
    [annotation::ERASE_VOLUMES, annotation::OWNER_ERASES_VOLUMES]
        .iter()
        .any(|key| annotation_of(object, key) == Some("true"))
}

/// Whether a restore has paused the object, and will resume it.
pub fn is_paused_for_restore(object: &impl kube::Resource) -> bool {
    annotation_of(object, annotation::RESTORING) == Some(THEN_RESUME)
}

pub fn is_deleting(object: &impl kube::Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}
