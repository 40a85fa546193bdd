//! A valid Cluster.

use jiff::SignedDuration;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::skerry::{ClusterSpec, Distribution, MAX_POOLS, Network, Pool, PoolSizes};
use skerry_fleet::plan::Role;
use skerry_fleet::window::Windows;
use skerry_provision::artifacts::KubernetesVersion;

use super::kubernetes::Kubernetes;
use super::member::Member;
use super::packaged;
use super::record::{Built, Record};

#[derive(Clone, Debug)]
pub struct Design {
    /// The control plane comes first.
    pub pools: Vec<Pool>,
    pub kubernetes: Option<Kubernetes>,
    pub windows: Option<Windows>,
    /// How long a host must be dead to be replaced, if repair is on.
    pub repair: Option<SignedDuration>,
    pub ignored: Vec<IgnoredField>,
}

impl Design {
    /// The one check behind the reconciler, the allocator, the translators and dry runs.
    pub fn parse(spec: &ClusterSpec, record: Option<&Record>) -> Result<Self, FieldErrors> {
        let built = record.and_then(|record| record.kubernetes.as_ref());
        check_pool_count(spec, built)?;
        let (ranges, mut errors) =
            spec.parse().map_or_else(|errors| (None, errors), |ranges| (Some(ranges), FieldErrors::default()));
        if record.is_some_and(|record| record.kubernetes.is_some() != spec.kubernetes.is_some()) {
            errors.push("spec.kubernetes", "cannot be added or removed once the hosts are set up; revert the edit");
        }
        let mut kubernetes = Kubernetes::parse(spec, ranges, built, &mut errors);
        let mut windows =
            spec.maintenance.as_ref().and_then(|policy| Windows::parse(policy, "spec.maintenance", &mut errors));
        let repair = spec.options.repair.as_ref().and_then(|repair| errors.check("spec.repair.after", repair.delay()));
        let (mut pools, mut ignored) = (spec.all_pools(), ignored(spec));
        if let Some(kubernetes) = &mut kubernetes {
            ignored.extend(packaged::restrict(kubernetes, &mut pools, spec, built, &mut errors));
            windows.take_if(|_| kubernetes.distribution != Distribution::Vanilla);
        }
        errors.or(Self { pools, kubernetes, windows, repair, ignored })
    }

    /// Adds what depends on the hosts that the cluster holds.
    pub fn with_hosts(mut self, spec: &ClusterSpec, members: &[Member], built: Option<&Built>) -> Self {
        // A pool that was removed is one whose count is 0, until its last host has left or moved.
        for name in members.iter().filter(|member| member.membership.is_touched()).filter_map(Member::pool) {
            if self.pool(name).is_none() {
                let earlier = built.and_then(|built| built.earlier_pools().find(|pool| pool.name == name)).cloned();
                let pool = earlier.unwrap_or_else(|| Pool { name: name.into(), ..Pool::default() });
                self.pools.push(Pool { count: Some(0), autoscale: None, ..pool });
            }
        }
        let is_worker =
            |member: &Member| member.is_present() && !member.is_borrowed && self.role(member) == Role::Worker;
        let is_told = spec.control_plane.as_ref().is_some_and(|control_plane| control_plane.schedulable.is_some());
        if self.kubernetes.is_some() && !is_told && !members.iter().any(is_worker) {
            self.pools[0].taints.clear();
        }
        self
    }

    /// Gives each autoscaled pool the count that it is to have now.
    pub fn with_sizes(mut self, sizes: &PoolSizes, members: &[Member]) -> Self {
        sizes.apply(&mut self.pools, members.iter().filter(|member| !member.is_borrowed).map(|member| &member.host));
        self
    }

    /// See [`Kubernetes::version`].
    pub fn version(&self) -> KubernetesVersion {
        self.kubernetes.as_ref().map(|kubernetes| kubernetes.version).unwrap_or_default()
    }

    pub fn distribution(&self) -> Distribution {
        self.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution).unwrap_or_default()
    }

    /// A host that is set up stays what it is, whatever its pool says later.
    pub fn role(&self, member: &Member) -> Role {
        let is_plain = member.membership.is_plain || self.pool_of(member).is_some_and(|pool| pool.plain);
        match member.membership.installed {
            None if is_plain || self.kubernetes.is_none() => Role::Plain,
            _ if member.is_control_plane() => Role::ControlPlane,
            _ => Role::Worker,
        }
    }

    pub fn pool_of(&self, member: &Member) -> Option<&Pool> {
        self.pool(member.pool()?)
    }

    pub fn pool(&self, name: &str) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.name == name)
    }
}

/// A cluster that already runs with more pools than the limit keeps them, and gets no more.
fn check_pool_count(spec: &ClusterSpec, built: Option<&Built>) -> Result<(), FieldError> {
    let asked = spec.pools.len();
    let held = built.map_or(0, |built| built.spec.as_ref().map_or(asked, |spec| spec.pools.len()));
    if asked <= held.max(MAX_POOLS) {
        return Ok(());
    }
    let remedy = "put hosts that are alike in one pool, or split the cluster";
    Err(FieldError::new("spec.pools", format!("has {asked} pools, and a cluster may have {MAX_POOLS}; {remedy}")))
}

fn ignored(spec: &ClusterSpec) -> Vec<IgnoredField> {
    let is_plain = spec.kubernetes.is_none();
    let mut fields = vec![("spec.network".to_owned(), is_plain && spec.network != Network::default())];
    fields.push(("spec.maintenance".into(), is_plain && spec.maintenance.is_some()));
    fields.push(("spec.admins".into(), is_plain && !spec.options.admins.is_empty()));
    fields.extend(spec.options.fields_for_nodes().map(|field| (format!("spec.{field}"), is_plain)));
    if let Some(control_plane) = spec.control_plane.as_ref().filter(|_| is_plain) {
        let set = [
            ("schedulable", control_plane.schedulable.is_some()),
            ("endpoint", control_plane.endpoint.is_some()),
            ("extraSANs", !control_plane.extra_sans.is_empty()),
            ("labels", !control_plane.labels.is_empty()),
        ];
        let set = set.into_iter().chain(control_plane.node.fields().map(|field| (field, true)));
        fields.extend(set.map(|(field, set)| (format!("spec.controlPlane.{field}"), set)));
    }
    for (index, pool) in spec.pools.iter().enumerate().filter(|(_, pool)| is_plain || pool.plain) {
        let set = [
            ("labels", !pool.labels.is_empty()),
            ("taints", !pool.taints.is_empty()),
            ("scaleDown", pool.scale_down.is_some()),
        ];
        let set = set.into_iter().chain(pool.node.fields().map(|field| (field, true)));
        fields.extend(set.map(|(field, set)| (format!("spec.pools[{index}].{field}"), set)));
    }
    fields
        .into_iter()
        .filter(|(_, set)| *set)
        .map(|(path, _)| IgnoredField::new(path, "plain machines have no use for it"))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};
    use skerry_api::skerry::{Membership, Phase};
    use skerry_provision::vanilla::Secrets;

    use super::*;

    fn built(spec: Value) -> Built {
        let (spec, lifetime): (ClusterSpec, _) = (from_value(spec).unwrap(), SignedDuration::from_hours(1));
        let secrets = Secrets::generate(jiff::Timestamp::UNIX_EPOCH, lifetime).unwrap();
        Built { spec: Some(spec.clone()), ..Built::new("1.34.3".into(), spec.parse().unwrap(), None, secrets) }
    }

    fn worker(phase: Phase, is_plain: bool) -> Member {
        let claim = json!({"namespace": "n", "name": "c", "id": "x", "pool": "p"});
        let host = from_value(json!({"metadata": {}, "spec": {"address": "a", "claimRef": claim}})).unwrap();
        Member { host, membership: Membership { phase, is_plain, ..Membership::default() }, is_borrowed: false }
    }

    #[test]
    fn only_a_cluster_that_already_runs_with_them_may_have_more_pools_than_the_limit() {
        let spec = |pools: usize| {
            let pools = Vec::from_iter((0..pools).map(|at| json!({"name": format!("p{at}"), "count": 0})));
            json!({"kubernetes": {}, "pools": pools})
        };
        let refusal = |pools, record| Design::parse(&from_value(spec(pools)).unwrap(), record).err();
        assert_eq!(refusal(256, None), None);
        assert!(
            refusal(257, None)
                .unwrap()
                .to_string()
                .starts_with("spec.pools: has 257 pools, and a cluster may have 256;")
        );
        let running = Record { kubernetes: Some(built(spec(300))) };
        assert_eq!([280, 300, 301].map(|pools| refusal(pools, Some(&running)).is_some()), [false, false, true]);
    }

    #[test]
    fn no_spelling_of_an_earlier_version_takes_a_cluster_back() {
        let record = Record { kubernetes: Some(built(json!({"kubernetes": {}}))) };
        for version in ["1.33", "1.33-00", "v1.33.4-1.1", " 1.33\n", "1.33.4", "1.20"] {
            let spec = from_value(json!({"kubernetes": {"version": version}})).unwrap();
            let refusal = Design::parse(&spec, Some(&record)).unwrap_err().to_string();
            assert!(refusal.contains("cannot go back"), "{version:?}: {refusal}");
        }
    }

    #[test]
    fn a_cluster_takes_later_patches_and_is_kept_on_a_minor_that_no_new_one_can_have() {
        let version = |running: &str, asked: &str| {
            let record =
                Record { kubernetes: Some(Built { version: running.into(), ..built(json!({"kubernetes": {}})) }) };
            let design = Design::parse(&from_value(json!({"kubernetes": {"version": asked}})).unwrap(), Some(&record));
            design.map(|design| design.version().to_string()).unwrap_or_default()
        };
        assert_eq!(["1.34", "1.34.9", "1.34.4"].map(|asked| version("1.34.5", asked)), ["1.34.5", "1.34.9", ""]);
        assert_eq!(["1.32", "1.32.7", "1.33"].map(|asked| version("1.32.7", asked)), ["1.32.7", "1.32.7", "1.33.4"]);
    }

    #[test]
    fn the_control_plane_takes_workloads_while_there_is_no_worker_unless_it_is_told_otherwise() {
        for (schedulable, hosts, is_open) in [
            (None, vec![], true),
            (None, vec![worker(Phase::Reserved, false)], true),
            (None, vec![worker(Phase::Active, true)], true),
            (None, vec![worker(Phase::Draining, false)], true),
            (None, vec![worker(Phase::Installing, false)], false),
            (Some(true), vec![worker(Phase::Installing, false)], true),
            (Some(false), vec![], false),
        ] {
            let spec = from_value(json!({"kubernetes": {}, "controlPlane": {"schedulable": schedulable}})).unwrap();
            let design = Design::parse(&spec, None).unwrap().with_hosts(&spec, &hosts, None);
            assert_eq!(
                design.pools[0].taints.is_empty(),
                is_open,
                "{schedulable:?} {:?}",
                hosts.first().map(|it| &it.membership)
            );
        }
    }

    #[test]
    fn a_removed_pool_keeps_its_settings_while_it_has_hosts() {
        let pool =
            |count| json!({"name": "p", "count": count, "labels": {"a": "b"}, "kubelet": {"cpuPolicy": "static"}});
        let (earlier, spec) =
            (built(json!({"kubernetes": {}, "pools": [pool(2)]})), from_value(json!({"kubernetes": {}})).unwrap());
        let hosts = [worker(Phase::Installing, false)];
        let design = Design::parse(&spec, None).unwrap().with_hosts(&spec, &hosts, Some(&earlier));
        assert_eq!(design.pool("p"), Some(&from_value(pool(0)).unwrap()));
    }
}
