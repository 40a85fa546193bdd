//! VMs on simulated hypervisors.

use std::time::Duration;

use serde_json::{Value, json};
use skerry_api::keys::annotation;
use skerry_simulation::{Condition, Mishap, VM_SUBNET};

use crate::harness::eventually;
use crate::story::{AT_REST, Act, Stage};

/// Makes the first two hosts hypervisors for two VMs each, which share four addresses.
pub fn equip(stage: &mut Stage) {
    let disk = stage.test.scratch("disk.img");
    std::fs::write(&disk, [[0; 510].as_slice(), &[0x55, 0xaa]].concat()).unwrap();
    let spec = json!({"source": disk, "sha256": skerry_api::names::digest(std::fs::read(&disk).unwrap())});
    stage.rig.apply(
        &json!({"apiVersion": "skerry.dev/v1", "kind": "OSImage", "metadata": {"name": "debian"}, "spec": spec}),
    );
    for mut host in stage.hosts[..2].iter().cloned() {
        host["spec"]["hypervisor"] = json!({"addresses": [format!("{VM_SUBNET}.10-{VM_SUBNET}.13")], "cpus": 4});
        stage.rig.apply(&host);
    }
    stage.test.wait_until_ready("osimage/debian");
    ["host/a", "host/b"].iter().for_each(|host| drop(stage.test.wait_for_message(host, "Ready", "it runs VMs")));
}

/// So many VMs in one cluster, and a server in another.
fn slice(name: &str, vms: u32) -> Value {
    let cluster = |name, nodes| json!({"name": name, "infrastructure": {"nodes": nodes}});
    let clusters =
        [cluster("x", json!({"count": vms, "nodetype": "vm", "osimage": "debian"})), cluster("y", json!({"count": 1}))];
    json!({
        "apiVersion": "swn.uom.gr/v1", "kind": "MultiClusterSliceRequest", "metadata": {"name": name, "namespace": "default"},
        "spec": {"credentials": {"username": "ada"}, "clusters": clusters},
    })
}

pub fn life_of_vms(_: &Stage) -> Vec<(&'static str, Act)> {
    vec![
        ("make", Act::Apply(vec![slice("course", 2)])),
        ("grow onto another hypervisor", Act::Apply(vec![slice("course", 3)])),
        ("shrink", Act::Apply(vec![slice("course", 1)])),
        ("delete", Act::Delete(vec![slice("course", 1)])),
    ]
}

#[test]
fn a_request_waits_for_room_and_gets_it_only_once_a_silent_hypervisor_has_destroyed_the_last_vms() {
    let mut stage = Stage::new();
    stage.rig.settings.check_interval = Duration::from_secs(2);
    stage.rig.start();
    equip(&mut stage);
    let (first, second) = (slice("first", 3), slice("second", 4));
    stage.rig.apply(&first);
    stage.test.wait_until_ready("mcslr/first");
    stage.rig.apply(&second);
    stage.test.wait_for_message("mcslr/second", "WaitingForHosts", "2 short of CPUs");
    assert_eq!(stage.test.claimed_hosts(), "a-vm1 a-vm2 b-vm1 c");

    stage.rig.world.set("b", Condition::Off);
    stage.rig.delete(&first);
    stage.test.wait_for("host/b-vm1", "Quarantined");
    eventually("the first has gone", || stage.rig.get(&first).map_or(Ok(()), Err));
    stage.test.wait_for_claims("b-vm1");
    stage.rig.world.set("b", Condition::Sound);
    stage.test.wait_until_ready("mcslr/second");
    assert_eq!(stage.test.claimed_hosts(), "a-vm1 a-vm2 b-vm1 b-vm2 c");
    assert_eq!(stage.rig.world.violations(), [""; 0]);
}

#[test]
fn the_vms_of_a_silent_hypervisor_are_given_up_only_by_order_and_one_with_volumes_never_outlives_its_cluster() {
    let mut stage = Stage::new();
    stage.rig.settings.check_interval = Duration::from_secs(2);
    stage.rig.start();
    equip(&mut stage);
    let (test, cluster) = (&stage.test, "clusters.skerry.dev/c");
    let (metadata, pools) =
        (json!({"name": "c", "namespace": "default"}), [json!({"name": "p", "count": 1, "vm": {"image": "debian"}})]);
    let request =
        json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": metadata, "spec": {"pools": pools}});
    stage.rig.apply(&request);
    test.wait_until_ready(cluster);
    ["a", "a-vm1"].iter().for_each(|host| stage.rig.world.set(host, Condition::Off));
    test.kubectl(&["delete", "host", "a", "--wait=false"]);
    test.wait_for_message("host/a", "RunsVms", "skerry.dev/abandon-vms=true");

    // As when the cluster cannot be asked for its volumes.
    test.kubectl(&["annotate", cluster, &format!("{}=set-aside", annotation::TEARDOWN)]);
    stage.rig.delete(&request);
    test.wait_for_message(cluster, "HoldsVolumes", "VMs that may hold volumes (a-vm1)");
    test.kubectl(&["annotate", cluster, "skerry.dev/erase-volumes=true"]);
    eventually("the cluster has gone", || stage.rig.get(&request).map_or(Ok(()), Err));
    eventually("the VM is to be destroyed", || {
        test.get("host/a-vm1")["metadata"].get("deletionTimestamp").map(drop).ok_or(())
    });
    test.wait_for("host/a-vm1", "Quarantined");

    test.kubectl(&["annotate", "host", "a", "skerry.dev/abandon-vms=true"]);
    test.kubectl(&["wait", "--for=delete", "--timeout=10m", "host/a"]);
    assert_eq!(test.claimed_hosts(), "");
}

#[test]
#[ignore = "slow: make test-full"]
fn each_step_for_a_vm_can_lose_its_connection_or_find_the_disk_full() {
    let mut stage = Stage::new();
    equip(&mut stage);
    stage.rig.settle(AT_REST);
    // The hypervisors have the image from then on.
    stage.rehearse(life_of_vms);
    let scenes = stage.rehearse(life_of_vms);
    stage.rig.settings.check_interval = Duration::from_secs(1);
    stage.rig.start();
    for mishap in [Mishap::DropsInput, Mishap::FullDisk] {
        for scene in &scenes {
            stage.rig.begin(&[]);
            stage.rig.world.inflict(Some(mishap));
            stage.play(&scene.act);
            stage.reach(&scene.outcome, &format!("{}, with {mishap:?}", scene.name));
            assert!(stage.rig.world.befallen() > 0);
        }
    }
}
