//! Which of a cluster's hosts an application runs on, and what its recipe is told of them.

use kube::ResourceExt;
use skerry_api::skerry::{Application, Cluster, Fabric, Host, Scope};
use skerry_provision::catalogue::{HostRole, Place, Recipe, Surroundings};

use crate::cluster::roster::is_control_plane;
use crate::cluster::{Design, Roster, group};

pub struct Layout<'a> {
    design: &'a Design,
    /// The host that the scope `cluster` means.
    first: Option<String>,
    pub around: Surroundings,
}

impl<'a> Layout<'a> {
    pub fn new(cluster: &Cluster, design: &'a Design, roster: &Roster) -> Self {
        let first = roster.everyone().min_by_key(|host| (!is_control_plane(host), !host.is_reachable()));
        Self { design, first: first.map(|host| host.name_any()), around: surroundings(cluster, design, roster) }
    }

    pub fn is_first(&self, host: &Host) -> bool {
        host.metadata.name == self.first
    }

    pub fn is_in_scope(&self, host: &Host, entry: &Application, recipe: &Recipe) -> bool {
        let (role, is_fabric) = (self.role(host), entry.name == Fabric::APPLICATION);
        match entry.scope {
            // A fabric's chart is installed once too, but every node needs its `clean`.
            _ if recipe.sort().is_cluster_wide() && !is_fabric => self.is_first(host),
            Scope::Cluster => self.is_first(host),
            Scope::Masters => role == HostRole::Master,
            Scope::Workers => role == HostRole::Worker || (recipe.needs_first_master() && self.is_first(host)),
            Scope::All => role != HostRole::Plain || !is_fabric,
        }
    }

    pub fn place(&self, host: &Host) -> Place {
        place(host, self.role(host), self.is_first(host))
    }

    fn role(&self, host: &Host) -> HostRole {
        match (is_control_plane(host), self.design.kubernetes.is_some() && self.design.is_plain(host)) {
            (true, _) => HostRole::Master,
            (false, false) => HostRole::Worker,
            (false, true) => HostRole::Plain,
        }
    }
}

pub fn place(host: &Host, role: HostRole, is_first: bool) -> Place {
    let node_address = host.facts().map(|facts| facts.node_address.to_string()).unwrap_or_default();
    Place { node: host.name_any(), node_address, role, is_first }
}

pub fn surroundings(cluster: &Cluster, design: &Design, roster: &Roster) -> Surroundings {
    let ranges = design.kubernetes.as_ref().map(|kubernetes| kubernetes.ranges);
    let api = roster.control_plane().filter(|_| ranges.is_some()).and_then(|host| host.facts());
    Surroundings {
        cluster: group::name_of(cluster).into(),
        distribution: design.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution).into(),
        pods: ranges.map(|ranges| ranges.pods().to_string()).unwrap_or_default(),
        services: ranges.map(|ranges| ranges.services().to_string()).unwrap_or_default(),
        api_address: api.map(|facts| facts.node_address.to_string()).unwrap_or_default(),
        users: cluster.spec.accounts.iter().map(|account| account.name.clone()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use skerry_api::keys::annotation;
    use skerry_provision::catalogue::Catalogue;

    use super::*;

    #[test]
    fn what_acts_on_the_whole_cluster_reaches_the_first_master_whatever_its_scope() {
        let spec = json!({"kubernetes": {}, "pools": [{"name": "p", "count": 1}]});
        let cluster = Cluster::new("c", serde_json::from_value(spec).unwrap());
        let design = Design::parse(&cluster.spec, None).unwrap();
        let hosts = [("m", "control-plane"), ("w", "p")].map(|(name, pool)| {
            let metadata = json!({"name": name, "annotations": {annotation::APPLIED: "1/1/1/1"}});
            let claim = json!({"namespace": "n", "name": "c", "id": "i", "pool": pool});
            let host = json!({"metadata": metadata, "spec": {"address": "a", "claimRef": claim}});
            Arc::new(serde_json::from_value::<Host>(host).unwrap())
        });
        let (layout, catalogue) =
            (Layout::new(&cluster, &design, &Roster::new(hosts.to_vec(), &design)), Catalogue::new(None));
        for (name, expected) in
            [("helm", [false, true]), ("ocm-hub-init", [true, true]), ("metrics-server", [true, false])]
        {
            let entry = Application { name: name.into(), scope: Scope::Workers, ..Default::default() };
            let reached = hosts.each_ref().map(|host| layout.is_in_scope(host, &entry, catalogue.get(name).unwrap()));
            assert_eq!(reached, expected, "{name}");
        }
    }
}
