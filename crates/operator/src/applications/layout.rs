//! Which of a cluster's hosts an application runs on, and what its recipe is told of them.

use skerry_api::skerry::{Application, Cluster, Fabric, Scope};
use skerry_fleet::plan::Role;
use skerry_provision::catalogue::{HostRole, Place, Recipe, Surroundings};

use crate::model::{Design, Member, group};

pub struct Layout<'a> {
    design: &'a Design,
    /// The host that the scope `cluster` means.
    first: Option<String>,
    pub around: Surroundings,
}

impl<'a> Layout<'a> {
    pub fn new(cluster: &Cluster, design: &'a Design, members: &[Member]) -> Self {
        let own = members.iter().filter(|member| member.is_present() && !member.is_borrowed);
        let first =
            own.min_by_key(|member| (!member.is_control_plane(), !member.is_serving(), !member.host.is_reachable()));
        let ranges = design.kubernetes.as_ref().map(|kubernetes| kubernetes.ranges);
        let api_address =
            Member::best_control_plane(members).filter(|_| ranges.is_some()).and_then(|it| it.address().ok());
        let around = Surroundings {
            cluster: group::name_of(cluster).into(),
            distribution: design.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution).into(),
            pods: ranges.map(|ranges| ranges.pods().to_string()).unwrap_or_default(),
            services: ranges.map(|ranges| ranges.services().to_string()).unwrap_or_default(),
            api_address: api_address.map(|address| address.to_string()).unwrap_or_default(),
            users: cluster.spec.accounts.iter().map(|account| account.name.clone()).collect(),
        };
        Self { design, first: first.map(|member| member.name().into()), around }
    }

    pub fn is_first(&self, member: &Member) -> bool {
        self.first.as_deref() == Some(member.name())
    }

    pub fn is_in_scope(&self, member: &Member, entry: &Application, recipe: &Recipe) -> bool {
        let (role, is_cni) = (self.role(member), entry.name == Fabric::APPLICATION);
        match entry.scope {
            _ if member.is_borrowed => is_cni,
            // A CNI's chart is installed once too, but every node needs its `clean`.
            _ if recipe.sort().is_cluster_wide() && !is_cni => self.is_first(member),
            Scope::Cluster => self.is_first(member),
            Scope::Masters => role == HostRole::Master,
            Scope::Workers => role == HostRole::Worker || (recipe.needs_first_master() && self.is_first(member)),
            Scope::All => role != HostRole::Plain || !is_cni,
        }
    }

    pub fn place(&self, member: &Member) -> Place {
        let node_address = member.address().map(|address| address.to_string()).unwrap_or_default();
        Place { node: member.name().into(), node_address, role: self.role(member), is_first: self.is_first(member) }
    }

    /// In a cluster without Kubernetes, hosts still count as masters and workers.
    fn role(&self, member: &Member) -> HostRole {
        match self.design.role(member) {
            _ if member.is_control_plane() => HostRole::Master,
            Role::Plain if self.design.kubernetes.is_some() => HostRole::Plain,
            _ => HostRole::Worker,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skerry_api::skerry::{Membership, Phase};
    use skerry_provision::catalogue::Catalogue;

    use super::*;

    #[test]
    fn what_acts_on_the_whole_cluster_reaches_the_first_master_whatever_its_scope() {
        let spec = json!({"kubernetes": {}, "pools": [{"name": "p", "count": 1}]});
        let cluster = Cluster::new("c", serde_json::from_value(spec).unwrap());
        let design = Design::parse(&cluster.spec, None).unwrap();
        let hosts = [("m", "control-plane"), ("w", "p")].map(|(name, pool)| {
            let claim = json!({"namespace": "n", "name": "c", "id": "i", "pool": pool});
            let host = json!({"metadata": {"name": name}, "spec": {"address": "a", "claimRef": claim}});
            let membership = Membership { phase: Phase::Active, ..Membership::default() };
            Member { host: serde_json::from_value(host).unwrap(), membership, is_borrowed: false }
        });
        let (layout, catalogue) = (Layout::new(&cluster, &design, &hosts), Catalogue::new(None));
        for (name, expected) in
            [("helm", [false, true]), ("ocm-hub-init", [true, true]), ("metrics-server", [true, false])]
        {
            let entry = Application { name: name.into(), scope: Scope::Workers, ..Default::default() };
            let reached = hosts.each_ref().map(|host| layout.is_in_scope(host, &entry, catalogue.get(name).unwrap()));
            assert_eq!(reached, expected, "{name}");
        }
    }
}
