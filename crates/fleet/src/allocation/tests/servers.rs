use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use skerry_api::keys::annotation;
use skerry_api::mlsysops::Site;
use skerry_api::skerry::Point;

use super::world::World;
use crate::allocation::Placement;

fn placed(count: u32, placement: Value) -> Value {
    json!({"pools": [{"name": "p", "count": count, "placement": placement}]})
}

#[test]
fn a_group_gets_all_its_hosts_or_none() {
    let world = World::default().hosts("a b c").plain("r/1", 2).plain("r/2", 2).settled();
    assert_eq!((world.held("r/1"), world.held("r/2")), (String::new(), String::new()));
    let world = world.host("d", "").settled();
    assert_eq!((world.held("r/1"), world.held("r/2")), ("a b".into(), "c d".into()));
}

#[test]
fn a_group_waits_until_all_its_clusters_are_seen() {
    let mut world = World::default().hosts("a b").plain("r/1", 1).plain("r/2", 1);
    world.demands.pop();
    let allocation = world.allocate();
    assert_eq!((allocation.changes.len(), &allocation.placements["r/1"]), (0, &Placement::Incomplete));
}

#[test]
fn a_choosy_pool_is_not_stranded_by_an_easy_one() {
    let pools =
        json!({"pools": [{"name": "any", "count": 1}, {"name": "gpu", "count": 1, "placement": {"domain": "gpu"}}]});
    let world = World::default().host("a", "domain=gpu").host("b", "").cluster("c", pools).settled();
    assert_eq!(world.hosts[0].claim().unwrap().pool, "gpu");
    assert_eq!(world.held("c"), "a b");
}

#[test]
fn small_requests_cannot_starve_a_large_one() {
    let world =
        World::default().hosts("a b c").plain("first/1", 2).built().plain("large/1", 3).plain("small/1", 1).built();
    assert!(world.shortfall("small/1").contains("1 held for an older request"));
    assert_eq!(world.without("first/1").settled().held("large/1"), "a b c");
}

#[test]
fn a_request_that_can_never_fit_holds_up_nobody() {
    let world = World::default().hosts("a b c").plain("long-lived", 1).built().plain("large/1", 3).plain("small/1", 1);
    assert_eq!(world.settled().held("small/1"), "b");
}

#[test]
fn a_shortfall_counts_the_hosts_rejected_for_each_reason() {
    let placement = json!({"domain": "lab", "traits": {"skerry.dev/type": "vm"}});
    let world = World::default()
        .host("a", "site=lab")
        .plain("other", 1)
        .built()
        .host("b", "site=lab")
        .host("c", "domain=lab type=vm")
        .host("d", "site=lab type=metal")
        .host("e", "site=lab ready=False")
        .host("f", "site=lab net=10.244.3")
        .host("g", "site=lab net=198.51.100 via=gate role=worker")
        .host("h", "site=lab role=control-plane")
        .hosts("i j")
        .cluster("c", json!({"kubernetes": {}, "pools": [{"name": "p", "count": 4, "placement": placement}]}));
    assert_eq!(
        world.shortfall("c"),
        "pool p needs 4 more hosts and 2 can be had; of the others: 2 outside lab, 1 with another skerry.dev/type, \
         1 kept for another role, 1 claimed, 1 not Ready (`skerry status` says why), 1 on the network 10.244.3.0/24, \
         which the cluster's range 10.244.0.0/16 overlaps (choose another range), 1 on another network than the \
         cluster's other hosts; add hosts with `skerry host add`, free some, or ask for \
         fewer"
    );
}

#[test]
fn a_tenant_is_told_what_a_tenant_can_do_and_their_place_in_the_queue() {
    let spec = json!({"pools": [{"name": "p", "count": 2}]});
    let world = World::default().hosts("a").cluster("first/", spec.clone()).cluster("second/", spec);
    assert_eq!(
        world.shortfall("second/"),
        "pool p needs 2 more hosts and 1 can be had; there are no others; ask for fewer, or ask an administrator for \
         more hosts; it is number 2 in the queue"
    );
}

#[test]
fn kubernetes_keeps_to_a_subnet_that_has_room() {
    let spec = json!({"kubernetes": {}, "pools": [{"name": "p", "count": 1}]});
    let world = World::default().host("a", "net=198.51.100").hosts("b c").cluster("c", spec);
    assert_eq!(world.settled().held("c"), "b c");
}

#[test]
fn the_built_in_network_spans_the_subnets_behind_one_bastion_if_it_must_and_no_endpoint_floats() {
    let world = || World::default().host("a", "net=192.0.2 via=gate").host("b", "net=198.51.100").host("c", "");
    let spec = |count, endpoint| json!({"kubernetes": {}, "controlPlane": {"endpoint": endpoint}, "pools": [{"name": "p", "count": count}]});
    let held = |spec| world().cluster("c", spec).settled().held("c");
    assert_eq!([spec(1, None), spec(2, None), spec(1, Some("203.0.113.9"))].map(held), ["b c", "", ""]);
}

#[test]
fn sites_behind_different_nats_do_not_share_a_subnet_although_its_addresses_are_the_same() {
    let world = || World::default().host("a", "nat=one").host("b", "").host("c", "nat=two").host("d", "nat=two");
    let spec = |count| json!({"kubernetes": {}, "pools": [{"name": "p", "count": count}]});
    assert_eq!([1, 2].map(|count| world().cluster("c", spec(count)).settled().held("c")), ["c d", ""]);
}

#[test]
fn a_cni_or_a_distribution_s_own_network_spans_subnets() {
    for (kubernetes, fabric) in [(json!({}), json!({"name": "flannel"})), (json!({"distribution": "k3s"}), json!(null))]
    {
        let spec =
            json!({"kubernetes": kubernetes, "network": {"fabric": fabric}, "pools": [{"name": "p", "count": 1}]});
        assert_eq!(
            World::default().host("a", "net=198.51.100").hosts("b").cluster("c", spec).settled().held("c"),
            "a b"
        );
    }
}

#[test]
fn pools_spread_pack_and_keep_near() {
    let site = |id: &str, cluster: &str, location: [f64; 2]| {
        let location = Point::parse(&location).ok();
        Site {
            key: id.into(),
            id: id.into(),
            cluster: cluster.into(),
            members: vec![],
            location,
            labels: BTreeMap::new(),
        }
    };
    let sites = vec![site("x", "", [4.4, 52.0]), site("y", "", [22.9, 39.4]), site("z", "home", [-8.6, 41.1])];
    for (name, count, placement, expected) in [
        ("c", 3, json!({"spreadBy": "skerry.dev/site"}), "a b e"),
        ("c", 2, json!({"pack": true}), "b d"),
        ("c", 3, json!({"pack": true}), "b c d"),
        ("c", 4, json!({"pack": true}), "a b c d"),
        ("c", 1, json!({"near": [23.7, 38.0]}), "b"),
        ("home", 1, json!({}), "e"),
    ] {
        let world = World { sites: sites.clone(), ..World::default() }
            .host("a", "site=x")
            .host("b", "site=y failure-domain=1")
            .host("c", "site=y failure-domain=2")
            .host("d", "site=y failure-domain=1")
            .host("e", "site=z");
        assert_eq!(world.cluster(name, placed(count, placement.clone())).settled().held(name), expected, "{placement}");
    }
}

#[test]
fn shrinking_drains_and_growing_again_calls_that_off() {
    let world = World::default().hosts("a b c d").plain("c", 3).built().plain("c", 1).settled();
    assert_eq!(world.held("c"), "a");
    assert!(world.hosts[2].membership().is_leaving);
    assert_eq!(world.plain("c", 2).settled().held("c"), "a b");
}

#[test]
fn an_edit_moves_hosts_between_pools_and_one_that_has_to_wait_changes_nothing() {
    for (spare, control_planes, pools, expected) in [
        (false, 1, "new=2", "new new"),
        (true, 1, "new=2", "new new"),
        (true, 1, "new=3", "new new new"),
        (false, 1, "new=1", "new -old"),
        (false, 1, "old=1 new=1", "old new"),
        (false, 1, "", "-old -old"),
        (false, 1, "new=3", "old old"),
        (false, 1, "gpu=1", "old old"),
        (false, 1, "old=1 gpu=1", "old old"),
        (true, 1, "old=1 gpu=1", "old -old gpu"),
        // These wait only for hosts of their own.
        (false, 1, "old=1 plain=1", "old -old"),
        (false, 3, "", "-old -old"),
    ] {
        let world = World::default().hosts("a b c").pools(1, "old=2").built();
        let world = if spare { world.host("d", "domain=gpu") } else { world };
        assert_eq!(world.pools(control_planes, pools).settled().layout(), expected, "{spare} {control_planes} {pools}");
    }
}

#[test]
fn hosts_without_volumes_leave_first_and_then_those_whose_volumes_may_be_erased() {
    let shrunk = World::default().hosts("a b c").pools(1, "p=2").built().pools(1, "p=1").settled();
    assert_eq!(shrunk.layout(), "p -p");
    let one_holds = shrunk.with_volumes("c").settled();
    assert_eq!(one_holds.layout(), "-p p");
    let both_hold = one_holds.with_volumes("b").settled();
    assert_eq!(both_hold.layout(), "-p p");
    assert_eq!(both_hold.annotated("c", annotation::ERASE_VOLUMES, "true").settled().layout(), "p -p");
}

#[test]
fn a_cluster_that_is_gone_keeps_only_the_machines_that_it_touched() {
    let mut world = World::default().hosts("a b").plain("c", 1).built().plain("c", 2).settled();
    world.demands.clear();
    assert_eq!(world.settled().held("c"), "a");
}

#[test]
fn a_crash_between_claims_does_not_change_which_hosts_are_chosen() {
    for written in 0..8 {
        let mut world = World::default().hosts("a b c d").plain("r/x", 1).plain("r/y", 2);
        let changes = world.allocate().changes.into_iter().enumerate();
        world.apply(changes.filter_map(|(index, change)| (written >> index & 1 == 1).then_some(change)));
        world.apply(world.allocate().changes);
        assert_eq!([world.held("r/x"), world.held("r/y")], ["a", "b c"], "{written:03b}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn after_a_crash_at_any_write_every_group_is_whole_or_empty(
        sites in prop::collection::vec(0..3u8, 0..9),
        clusters in prop::collection::vec((0..4u8, 1..4u32, prop::option::of(0..3u8), 0..3u8), 1..7),
        written in prop::collection::vec(any::<bool>(), 9),
    ) {
        let mut world = World::default();
        for (index, site) in sites.iter().enumerate() {
            world = world.host(&format!("h{index}"), &format!("site=s{site}"));
        }
        for (index, (request, count, site, strategy)) in clusters.iter().enumerate() {
            let spread = (*strategy == 1).then_some("skerry.dev/site");
            let placement = json!({"domain": site.map(|site| format!("s{site}")), "pack": *strategy == 2, "spreadBy": spread});
            world = world.cluster(&format!("r{request}/{index}"), placed(*count, placement));
        }
        let changes = world.allocate().changes.into_iter().zip(written);
        world.apply(changes.filter_map(|(change, written)| written.then_some(change)));

        let placements = world.allocate().placements;
        world.apply(world.allocate().changes);
        for demand in &world.demands {
            let wanted = if placements[&demand.id] == Placement::Placed { demand.pools[0].count() } else { 0 };
            prop_assert_eq!(world.held(&demand.id).split_whitespace().count(), wanted as usize);
        }
        // A host freed late in one round may let an older group in at the next.
        world.apply(world.allocate().changes);
        world.settled();
    }
}
