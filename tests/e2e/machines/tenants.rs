//! Tenants' VMs side by side on one hypervisor.

use std::fs;
use std::io::{Seek, SeekFrom, Write};

use serde_json::{Value, json};

use crate::harness::{Tenant, TestHome, eventually, shell};
use crate::slice::request;

/// All that VMs can leave on a hypervisor, but for images.
const TRACES: &str =
    "set +e; ls /var/lib/skerry-vms/vms; ls /etc/systemd/system /dev /sys/class/net | grep -E 'skv|skerry-vm-[0-9a-f]{12}';
    nft list tables; grep skerry-vm /etc/passwd /etc/group; pgrep qemu; true";

fn one_vm(tenant: &Tenant, namespace: &str, name: &str, image: &str, disk: &str) -> Value {
    let nodes =
        json!({"count": 1, "nodetype": "vm", "osimage": image, "vm": {"cpus": 1, "memory": "1Gi", "disk": disk}});
    let credentials = json!({"username": namespace, "sshKeys": [tenant.public_key]});
    request("SliceRequest", namespace, name, json!({"credentials": credentials, "infrastructure": {"nodes": nodes}}))
}

fn hypervisor(settings: Value) -> TestHome {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "20s");
    test.set_env("SKERRY_SSH_TIMEOUT", "30s");
    test.run(&["up"]);
    test.add_hosts(&["h", "peer"]);
    test.patch("host/peer", json!({"spec": {"unschedulable": true}}));
    test.make_hypervisor("h", settings);
    test.add_image("debian-13");
    test
}

/// How many of two packets from the VM at .200 reach the host `peer`: one from its own address, and one from `forged`.
fn arrivals(test: &TestHome, tenant: &Tenant, user: &str, forged: u8) -> [bool; 2] {
    let [own, forged] = [200, forged].map(|last| test.on_subnet("h", last));
    let rules = format!("ip saddr {own} udp dport 9 counter; ip saddr {forged} udp dport 9 counter");
    test.on_host(
        "peer",
        &format!("nft 'flush ruleset; table ip t {{ chain c {{ type filter hook input priority 0; {rules}; }}; }}'"),
    );
    let peer = test.address_of("peer");
    let send = format!("echo >/dev/udp/{peer}/9");
    let script = format!(
        "ip address add {forged}/32 dev eth0; ip route add {peer} dev eth0 src {forged}; {send}; sleep 3;
         ip address del {forged}/32 dev eth0; ip neighbour flush all; {send}; sleep 1; {send}; ip address add {forged}/32 dev eth0;
         ip route add {peer} dev eth0 src {forged}; {send}; ip address del {forged}/32 dev eth0; {send}"
    );
    tenant.ssh_to(user, own, &format!("sudo bash -ec '{script}'")).unwrap();
    let counters = test.on_host("peer", "nft list chain ip t c | grep -o 'packets [0-9]*'");
    Vec::from_iter(counters.lines().map(|line| line != "packets 0")).try_into().unwrap()
}

#[test]
#[ignore = "emulates several VMs"]
fn tenants_share_a_hypervisor_through_its_reboot_and_none_finds_the_last_one_s_files() {
    let test = hypervisor(json!({"cpus": 2, "memory": "2Gi", "disk": "6Gi"}));
    let [ada, bob] = ["ada", "bob"].map(|name| Tenant::add(&test, name, &["--max-cpus", "2", "--max-memory", "2Gi"]));
    let [first, second] = [200, 201].map(|last| test.on_subnet("h", last));
    ada.apply(&one_vm(&ada, "ada", "a", "debian-13", "3Gi")).unwrap();
    test.wait_for("slr/a -n ada", "Booting");
    bob.apply(&one_vm(&bob, "bob", "b", "debian-13", "3Gi")).unwrap();
    eventually("the console shows the boot", || {
        test.try_run(&["logs", "--host", "h-vm1", "console", "-n", "5000"])
            .and_then(|it| it.find("Linux version").ok_or(it))
    });
    ["slr/a -n ada", "slr/b -n bob"].iter().for_each(|slice| test.wait_until_ready(slice));
    bob.apply(&one_vm(&bob, "bob", "next", "debian-13", "3Gi")).unwrap();
    test.wait_for_message("slr/next -n bob", "WaitingForHosts", "1 short of CPUs");
    let listed: Value = serde_json::from_str(&test.run(&["tenant", "list", "-o", "json"])).unwrap();
    assert_eq!([&listed[1]["cpus"], &listed[1]["maxCpus"], &listed[1]["memoryBytes"]], [1, 2, 1 << 30]);

    // Each QEMU has a user of its own, who cannot read the other's disk.
    let users = test.on_host("h", "ps -o uid= -C qemu-system-x86_64 | sort -u | grep -vwc 0");
    let peek = "cd /var/lib/skerry-vms/vms; set -- *; for id; do setpriv --reuid skerry-vm-$1 --regid skerry-vm-$1 --clear-groups \
        head -c 3 $id/disk.qcow2 2>/dev/null || echo -; done";
    assert_eq!([users, test.on_host("h", peek)], ["2", "QFI-"]);
    assert_eq!(arrivals(&test, &ada, "ada", 201), [true, false]);
    test.on_host("h", "nft flush ruleset");
    eventually("the filters are back", || {
        Some(test.on_host("h", "nft list tables | wc -l")).filter(|it| it == "2").ok_or(())
    });

    let leave = "sudo sh -c 'for place in /usr/bin /etc /var/tmp /boot; do echo mine >$place/left-behind; done; sync'";
    let find = "sudo find / -xdev -name left-behind | wc -l; id -u ada 2>/dev/null; true";
    ada.ssh_to("ada", first, leave).unwrap();
    bob.ssh_to("bob", second, "echo kept >file; sync").unwrap();

    // The hypervisor comes back by itself, and with a bridge in place of macvtap from the VMs' next start.
    test.kubectl(&["annotate", "hosts", "--all", "skerry.dev/paused=true"]);
    test.run(&["sandbox", "stop", "h"]);
    test.run(&["sandbox", "start", "h"]);
    assert!(eventually("the first VM is back", || ada.ssh_to("ada", first, find)).starts_with("4\n"));
    assert_eq!(eventually("the second is back", || bob.ssh_to("bob", second, "cat file")), "kept");
    test.kubectl(&["annotate", "hosts", "--all", "skerry.dev/paused-"]);

    assert!(test.try_run(&["host", "power", "h-vm2", "off"]).unwrap_err().contains("--force"));
    test.run(&["host", "power", "h-vm2", "off", "--force"]);
    test.wait_for("host/h-vm2", "SwitchedOff");
    assert!(test.run(&["logs", "--host", "h-vm2", "-n", "20"]).contains("Power down"));

    ada.kubectl.run(&["delete", "slr", "a", "--timeout=10m"]);
    test.wait_until_ready("slr/next -n bob");
    assert_eq!(bob.ssh_to("bob", first, find).unwrap(), "0");
    assert!(ada.ssh_to("ada", first, "true").is_err());

    bob.kubectl.run(&["delete", "slr", "--all", "--timeout=10m"]);
    test.wait_for_claims("");
    assert_eq!(test.on_host("h", TRACES), "");
    test.patch("host/h", json!({"spec": {"hypervisor": null}}));
    eventually("the images are gone", || {
        Some(test.on_host("h", "ls /var/lib")).filter(|it| !it.contains("skerry-vms")).ok_or(())
    });
}

#[test]
#[ignore = "emulates a VM"]
fn on_a_bridge_a_vm_runs_on_through_a_damaged_image_a_full_disk_and_an_address_that_is_taken() {
    let test = hypervisor(json!({"cpus": 4, "disk": "1Ti"}));
    let address = test.address_of("h");
    test.on_host(
        "h",
        &format!(
            "ip link add br0 address $(cat /sys/class/net/eth0/address) up type bridge; ip address flush dev eth0;
             ip link set eth0 master br0; ip address add {address}/24 dev br0
             mkdir /var/small; mount -t tmpfs -o size=4g,mode=711 tmpfs /var/lib/skerry-vms"
        ),
    );
    test.patch("host/h", json!({"spec": {"hypervisor": {"bridge": "br0"}}}));
    test.wait_until_ready("host/h");
    let (ada, own) = (Tenant::add(&test, "ada", &[]), test.on_subnet("h", 200));
    ada.apply(&one_vm(&ada, "ada", "runs", "debian-13", "2Gi")).unwrap();
    test.wait_until_ready("slr/runs -n ada");
    assert_eq!(test.on_host("h", "ls /sys/class/net/br0/brif | grep -c skv"), "1");
    assert_eq!(arrivals(&test, &ada, "ada", 201), [true, false]);
    let boot = || ada.ssh_to("ada", own, "cat /proc/sys/kernel/random/boot_id").unwrap();
    let before = boot();
    let fails = |image: &str, why: &str| {
        ada.apply(&one_vm(&ada, "ada", "fails", image, "2Gi")).unwrap();
        test.wait_for_message("slr/fails -n ada", "VmFailed", why);
        assert_eq!(test.get("slr/fails -n ada")["spec"]["status"], "failed");
        ada.kubectl.run(&["delete", "slr", "fails", "--timeout=10m"]);
        test.wait_for_claims("h-vm1");
    };

    let cut = test.scratch("cut.qcow2").display().to_string();
    shell(&format!("head -c 20M {} >{cut}", test.machine_fixture("debian-13.qcow2").display()));
    assert!(
        test.try_run(&["osimage", "add", "cut", &cut, "--sha256", &"0".repeat(64)])
            .unwrap_err()
            .contains("has the SHA-256")
    );
    test.run(&["osimage", "add", "cut", &cut]);
    fails("cut", "the image was damaged before it was added");

    // The operator's copy rots, and its source is gone.
    let other = test.scratch("other.img").display().to_string();
    shell(&format!("head -c 510 /dev/zero >{other}; printf '\\125\\252' >>{other}"));
    test.run(&["osimage", "add", "rotten", &other]);
    let copy = test.home.os_images().join(test.get("osimage/rotten")["spec"]["sha256"].as_str().unwrap());
    let mut copy = fs::File::options().write(true).open(copy).unwrap();
    copy.seek(SeekFrom::Start(9)).and_then(|_| copy.write_all(b"rot")).and(fs::remove_file(other)).unwrap();
    fails("rotten", "the image rotten is damaged");

    test.on_host("peer", &format!("ip address add {}/24 dev eth0", test.on_subnet("h", 201)));
    fails("debian-13", "another machine has the address");
    test.on_host("peer", &format!("ip address del {}/24 dev eth0", test.on_subnet("h", 201)));

    test.on_host("h", "cat /dev/zero >/var/lib/skerry-vms/filler || true");
    fails("debian-13", "MiB free; make room there");
    ada.ssh_to("ada", own, "dd if=/dev/zero of=written bs=1M count=100 conv=fsync").unwrap();
    assert_eq!(boot(), before);
    assert_eq!(test.on_host("h", "ls /var/lib/skerry-vms/vms | wc -l; grep -c skerry-vm /etc/passwd"), "1\n1");
}
