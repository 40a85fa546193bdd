//! Which container, and which of its pods, a row or a series is about.

use crate::{ContainerId, Kind, kind::owner_of_pod};

const MAX_NAME_BYTES: usize = 1024;
/// Parts the fields within a key. It does not occur in UTF-8.
pub const SEPARATOR: u8 = 0xff;
pub const FIELDS: usize = 6;

/// The titles or labels of the cluster, namespace, kind, workload, container and pod, with the best first.
pub const NAMES: [&[&str]; FIELDS] = [
    CLUSTER_NAMES,
    &["namespace", "namespacename", "ns", "kubernetesnamespace", "k8snamespace", "k8snamespacename"],
    &["kind", "workloadkind", "workloadtype", "ownerkind"],
    &["workload", "workloadname", "deployment", "service", "app", "name"],
    &["container", "containername", "k8scontainername"],
    &["pod", "podname", "k8spodname", "replica", "instance"],
];
const CLUSTER_NAMES: &[&str] = &[
    "cluster",
    "clustername",
    "clusterid",
    "k8scluster",
    "k8sclustername",
    "kubernetescluster",
    "context",
    "kubecontext",
    "environment",
    "env",
    "site",
];
/// Titles that tell a workload's replicas apart where no column names their pods.
pub const REPLICA_NAMES: &[&str] =
    &["podid", "poduid", "replicaid", "instanceid", "node", "nodename", "host", "hostname"];
pub const CLUSTER: usize = 0;
pub const NAMESPACE: usize = 1;
pub const WORKLOAD: usize = 3;
pub const CONTAINER: usize = 4;
pub const POD: usize = 5;

/// The fields in the order of [`NAMES`]. One that is not given is empty.
pub type Fields<T> = [T; FIELDS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub cluster: Option<String>,
    pub id: ContainerId,
    pub pod: Option<String>,
}

/// How titles and labels are compared: in lower case, with only their letters, digits and `%`.
pub fn plain(title: &str) -> String {
    title.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '%', "")
}

/// The fields of a series that has these labels.
pub fn of_labels<'a>(labels: impl Iterator<Item = (&'a str, &'a str)>) -> Fields<String> {
    let labels: Vec<_> = labels.map(|(name, value)| (plain(name), value)).collect();
    let value = |names: &[&str]| {
        let found = names.iter().find_map(|name| labels.iter().find(|(label, _)| label == name));
        found.map_or("", |(_, value)| value).to_owned()
    };
    let mut fields = NAMES.map(value);
    // Among labels, `service`, `name` and `instance` are of whatever was scraped, and of the runtime.
    (fields[WORKLOAD], fields[POD]) = (value(&NAMES[WORKLOAD][..3]), value(&NAMES[POD][..3]));
    if fields[WORKLOAD].is_empty() && fields[POD].is_empty() {
        fields[WORKLOAD] = value(&["container", "app", "service", "name"]);
    }
    fields
}

/// Reads the fields that a key holds, each followed by [`SEPARATOR`].
pub fn identify(key: &[u8]) -> Result<Identity, String> {
    if key.len() > MAX_NAME_BYTES {
        return Err(format!("the workload's name is longer than {MAX_NAME_BYTES} bytes"));
    }
    let parts = key.split(|&byte| byte == SEPARATOR).map(str::from_utf8).collect::<Result<Vec<_>, _>>();
    let parts =
        parts.ok().filter(|it| it.len() == FIELDS + 1).ok_or("a name is not in UTF-8; save the file as CSV UTF-8")?;
    let [cluster, namespace, kind, workload, container, pod] =
        std::array::from_fn(|index| Some(parts[index].trim().to_owned()).filter(|part| !part.is_empty()));
    // Kubernetes allows no capitals in these, and a spreadsheet may add one.
    let [namespace, container, pod] = [namespace, container, pod].map(|name| name.map(|it| it.to_ascii_lowercase()));
    let kind = kind.map(|kind| Kind::named(&kind).ok_or(format!("{kind:?} is not the name of a kind"))).transpose()?;
    let named = match (workload, &pod) {
        (Some(workload), _) if namespace.is_none() && kind.is_none() && container.is_none() => {
            ContainerId::parse(&workload)
        }
        (Some(workload), _) => ContainerId { workload, ..ContainerId::default() },
        (None, Some(pod)) => {
            let path = ContainerId::parse(pod);
            let (kind, workload) = owner_of_pod(&path.workload).unwrap_or((None, &path.workload));
            ContainerId { kind: path.kind.or(kind), workload: workload.into(), ..path }
        }
        (None, None) => return Err("the workload is empty".into()),
    };
    let id = ContainerId {
        namespace: namespace.or(named.namespace),
        workload: named.workload,
        kind: kind.or(named.kind),
        container: container.or(named.container),
    };
    Ok(Identity { cluster, id, pod })
}
