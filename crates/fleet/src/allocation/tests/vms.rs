use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use skerry_api::keys::label;
use skerry_api::skerry::{Host, Size};

use super::world::World;
use crate::allocation::{Placement, VmSlot};

/// Of the size that the world's hypervisors are measured in, or so many times that.
pub fn vm(times: u32) -> Value {
    json!({"image": "debian", "cpus": times, "memory": format!("{times}Gi"), "disk": format!("{}Gi", 4 * times)})
}

pub fn vms(count: u32, placement: Value) -> Value {
    json!({"pools": [{"name": "p", "count": count, "vm": vm(1), "placement": placement}]})
}

/// With one control-plane VM.
fn kubernetes(workers: u32, placement: Value) -> Value {
    let pools = json!([{"name": "p", "count": workers, "vm": vm(1), "placement": placement}]);
    json!({"kubernetes": {}, "controlPlane": {"vm": vm(1), "placement": placement}, "pools": pools})
}

/// The hypervisors of a cluster's VMs, in order.
fn places(world: &World, cluster: &str) -> String {
    let own = world.hosts.iter().filter(|host| host.is_claimed_by(cluster));
    own.filter_map(|host| Some(host.vm()?.hypervisor.clone())).collect()
}

#[test]
fn tenants_share_a_hypervisor_and_one_that_does_not_fit_gets_nothing_and_is_told_why() {
    let world =
        World::default().hypervisor("h", "", 4, 50).cluster("a/1", vms(2, json!({}))).cluster("b/1", vms(1, json!({})));
    let world = world.cluster("c/1", vms(2, json!({}))).built();
    assert_eq!(["a/1", "b/1", "c/1"].map(|it| world.held(it)), ["h-vm1 h-vm2", "h-vm3", ""]);
    let why = "pool p needs 2 more VMs of 1 CPU, 1Gi of memory and 4Gi of disk, and 1 can be had; of the hypervisors: 1 short of CPUs";
    assert!(world.shortfall("c/1").starts_with(why), "{}", world.shortfall("c/1"));
    // The room that is left is kept for it.
    let world = world.cluster("d/1", vms(1, json!({}))).settled();
    assert!(world.shortfall("d/1").contains("1 held for an older request"));
    assert_eq!(world.without("b/1").settled().held("c/1"), "h-vm3 h-vm4");
}

#[test]
fn each_thing_that_a_hypervisor_lacks_is_named() {
    let asking = |vm: Value| json!({"pools": [{"name": "p", "count": 1, "vm": vm}]});
    for (spec, expected) in [
        (asking(json!({"image": "debian", "cpus": 1, "memory": "9Gi"})), "1 short of memory"),
        (asking(json!({"image": "debian", "cpus": 1, "disk": "33Gi"})), "1 short of disk"),
        (asking(json!({"image": "debian", "disk": "1Gi"})), "needs a disk of at least 2Gi"),
        (asking(json!({"image": "plan9"})), "`skerry osimage add plan9 SOURCE`"),
        (vms(6, json!({})), "5 can be had; of the hypervisors: 1 without a free address"),
        (vms(1, json!({"domain": "mars"})), "no hypervisor in mars"),
        (json!({"pools": [{"name": "p", "count": 2}]}), "1 running VMs"),
        (json!({"kubernetes": {}, "controlPlane": {"vm": vm(1)}, "network": {"pods": ["203.0.0.0/16"]}}), "overlaps"),
    ] {
        let why = World::default().hypervisor("h", "", 8, 50).host("server", "").cluster("c", spec).shortfall("c");
        assert!(why.contains(expected), "{why}");
    }
}

#[test]
fn firstone_fills_one_hypervisor_and_balanced_spreads_masters_and_workers_separately() {
    let world = || World::default().hypervisor("a", "", 2, 50).hypervisor("b", "", 4, 60).hypervisor("c", "", 4, 70);
    let placed = |workers, placement| places(&world().cluster("c", kubernetes(workers, placement)).settled(), "c");
    assert_eq!([1, 2, 4].map(|workers| placed(workers, json!({"pack": true}))), ["aa", "bbb", "aabbb"]);
    assert_eq!(placed(3, json!({"spreadBy": label::FAILURE_DOMAIN})), "aabc");
}

#[test]
fn a_cluster_s_vms_and_servers_share_a_subnet_or_it_gets_neither() {
    let world =
        || World::default().hypervisor("far", "net=198.51.100", 4, 50).hypervisor("near", "", 1, 50).host("server", "");
    let spec = |workers| json!({"kubernetes": {}, "pools": [{"name": "p", "count": workers, "vm": vm(1)}]});
    assert_eq!(world().cluster("c", spec(1)).settled().held("c"), "server near-vm1");
    assert_eq!(world().cluster("c", spec(2)).settled().held("c"), "");
}

#[test]
fn a_slot_gives_its_name_and_addresses_to_a_vm_of_its_role_and_domain() {
    let slot = |name: &str, domain: &str, last: u8| VmSlot {
        name: name.into(),
        namespace: "swn".into(),
        domain: Some(domain.into()),
        is_for_control_plane: name.starts_with('m'),
        addresses: vec![([203, 0, 113, last].into(), Some(format!("66:16:91:ec:02:{last}")))],
    };
    let mut world = World::default().hypervisor("h", "domain=lab type=xcpngserver sandbox=true", 4, 50);
    world.slots = vec![slot("w-elsewhere", "other", 50), slot("w1", "lab", 16), slot("m1", "lab", 15)];
    let world = world.cluster("c", kubernetes(2, json!({"traits": {label::TYPE: "vm"}}))).settled();
    let describe = |host: &Arc<Host>| {
        let (interface, labels) = (&host.vm()?.interfaces[0], Vec::from_iter(host.labels().values().cloned()));
        Some(format!(
            "{} {} {} {} {}",
            host.name_any(),
            host.pool(),
            interface.address,
            interface.mac,
            labels.join(",")
        ))
    };
    assert_eq!(
        Vec::from_iter(world.hosts.iter().filter_map(describe)),
        [
            "h-vm1 p 203.0.113.51/24 02:53:cb:00:71:33 lab",
            "m1 control-plane 203.0.113.15/24 66:16:91:ec:02:15 lab,swn",
            "w1 p 203.0.113.16/24 66:16:91:ec:02:16 lab,swn",
        ]
    );
}

#[test]
fn vms_that_run_already_serve_where_no_new_one_fits_and_servers_never_do() {
    let world = || World::default().hypervisor("h", "", 1, 50).host("server", "").host("old", "vm-slot=true");
    let by_type = json!({"traits": {label::TYPE: "vm"}});
    assert_eq!(
        [1, 2, 3].map(|count| world().cluster("c", vms(count, by_type.clone())).settled().held("c")),
        ["h-vm1", "old h-vm1", ""]
    );
    assert_eq!(world().cluster("c", vms(2, json!({}))).settled().held("c"), "");
}

#[test]
fn a_reserved_vm_is_made_anew_if_its_image_its_hypervisor_or_its_address_is_lost() {
    let reserved = || {
        World::default().hypervisor("a", "", 1, 50).hypervisor("b", "", 1, 60).cluster("c", vms(1, json!({}))).settled()
    };
    let mut world = reserved();
    Arc::make_mut(&mut world.images[0]).spec.sha256 = "2f".into();
    assert_eq!(world.settled().hosts[2].vm().unwrap().image_sha256, "2f");
    let mut world = reserved();
    world.hosts[0] = World::default().hypervisor("a", "ready=False", 1, 50).hosts.remove(0);
    assert_eq!(places(&world.settled(), "c"), "b");
    let mut world = reserved();
    world.hosts[0] = World::default().hypervisor("a", "", 1, 51).hosts.remove(0);
    assert_ne!(world.settled().hosts[2].spec.address, "203.0.113.50");
}

#[test]
fn a_slice_keeps_no_vm_of_a_size_that_it_does_not_ask_for_and_a_cluster_does() {
    let sized = |times| json!({"pools": [{"name": "p", "count": 1, "vm": vm(times)}]});
    let resized =
        |name| World::default().hypervisor("h", "", 4, 50).cluster(name, sized(3)).built().cluster(name, sized(1));
    assert_eq!(["slice/c", "c"].map(|name| resized(name).settled().held(name)), ["h-vm2", "h-vm1"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn after_a_crash_no_hypervisor_is_overfull_no_address_is_given_twice_and_every_group_is_whole_or_empty(
        capacities in prop::collection::vec((1..7u64, 50..56u8), 1..4),
        clusters in prop::collection::vec((0..4u8, 1..4u32, 1..3u32, any::<bool>()), 1..7),
        written in prop::collection::vec(any::<bool>(), 12),
    ) {
        let mut world = World::default();
        for (index, (cpus, first)) in capacities.iter().enumerate() {
            world = world.hypervisor(&format!("h{index}"), "", *cpus, *first);
        }
        for (index, (request, count, times, packs)) in clusters.iter().enumerate() {
            let pool = json!({"name": "p", "count": count, "vm": vm(*times), "placement": {"pack": packs}});
            world = world.cluster(&format!("r{request}/{index}"), json!({"pools": [pool]}));
        }
        let made = world.allocate().vms.into_values().zip(written);
        world.hosts.extend(made.filter_map(|(host, is_written)| is_written.then_some(Arc::new(host))));

        for _ in 0..4 {
            let placements = world.allocate().placements;
            world.step();
            for demand in &world.demands {
                let wanted = if placements[&demand.id] == Placement::Placed { demand.pools[0].count() } else { 0 };
                prop_assert_eq!(world.held(&demand.id).split_whitespace().count(), wanted as usize);
            }
            let vms = Vec::from_iter(world.hosts.iter().filter_map(|host| host.vm()));
            prop_assert_eq!(BTreeSet::from_iter(vms.iter().map(|vm| vm.interfaces[0].address)).len(), vms.len());
            for (index, (cpus, _)) in capacities.iter().enumerate() {
                let used: Size = vms.iter().filter(|vm| vm.hypervisor == format!("h{index}")).map(|vm| vm.size).sum();
                prop_assert!(u64::from(used.cpus) <= *cpus);
            }
        }
        world.settled();
    }
}
