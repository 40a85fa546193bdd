//! The time from a request to SSH in its VM, beside plain QEMU booting the same image on the same hypervisor.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-vm` sees to
//! that. `SKERRY_BENCH_RUNS` changes the number of runs, and `SKERRY_BENCH_BINARY` names another build to measure.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/harness/mod.rs"]
mod harness;

use std::net::{Ipv4Addr, TcpStream};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use harness::{Tenant, TestHome, shell};
use serde_json::json;

const TARGET: f64 = 1.25;
const POLL: Duration = Duration::from_millis(250);
const DEADLINE: Duration = Duration::from_secs(900);

fn main() -> ExitCode {
    let runs = std::env::var("SKERRY_BENCH_RUNS").map_or(3, |runs| runs.parse().expect("a number of runs"));
    let mut test = TestHome::new();
    if let Some(binary) = std::env::var_os("SKERRY_BENCH_BINARY") {
        test.use_binary(binary.into());
    }
    test.run(&["up"]);
    test.add_hosts(&["h"]);
    test.make_hypervisor("h", json!({"cpus": 2}));
    test.add_image("debian-13");
    let tenant = Tenant::add(&test, "ada", &[]);

    let (mut ours, mut plain): (Vec<_>, Vec<_>) = (0..runs).map(|_| (skerry(&tenant), qemu(&tenant))).unzip();
    println!("Skerry, in order; the first also sends the image: {ours:.1?} s\nPlain QEMU: {plain:.1?} s");
    let [ours, plain] = [&mut ours, &mut plain].map(|samples| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    });
    let (ratio, is_met) = (ours / plain, ours / plain <= TARGET);
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("{verdict}: {ours:.1} s against {plain:.1} s is {ratio:.2} times as long; at most {TARGET}");
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Until the tenant's own account lets it in, which Skerry makes after the boot.
fn skerry(tenant: &Tenant) -> f64 {
    let nodes = json!({"count": 1, "nodetype": "vm", "osimage": "debian-13", "vm": {"disk": "4Gi"}});
    let spec =
        json!({"credentials": {"username": "ada", "sshKeys": [tenant.public_key]}, "infrastructure": {"nodes": nodes}});
    let request =
        json!({"apiVersion": "swn.uom.gr/v1", "kind": "SliceRequest", "metadata": {"name": "one"}, "spec": spec});
    let clock = start_clock();
    tenant.apply(&request).unwrap();
    // A login that fails would count against the operator's own address in sshd's eyes.
    tenant.kubectl.run(&["wait", "--for=condition=Ready", "--timeout=15m", "slr/one"]);
    let seconds = log_in(tenant, tenant.test.on_subnet("h", 200), clock);
    tenant.kubectl.run(&["delete", "slr", "one"]);
    tenant.test.wait_for_claims("");
    seconds
}

/// The same machine, started by hand from an overlay and a seed that are ready, with no limits and no filter.
fn qemu(tenant: &Tenant) -> f64 {
    let (test, mac) = (tenant.test, "02:00:00:00:00:fa");
    let address = test.on_subnet("h", 250);
    let user = json!({"users": [{"name": "ada", "shell": "/bin/bash", "ssh_authorized_keys": [tenant.public_key]}]});
    // Like Skerry's VM, it does not wait for IPv6.
    let interface = json!({"match": {"macaddress": mac}, "addresses": [format!("{address}/24")], "accept-ra": false, "link-local": []});
    let network = json!({"version": 2, "ethernets": {"eth0": interface}});
    test.on_host(
        "h",
        &format!(
            r#"mkdir -p /var/plain/seed; cd /var/plain
            printf '#cloud-config\n%s\n' '{user}' >seed/user-data; echo '{network}' >seed/network-config
            echo 'instance-id: plain' >seed/meta-data
            qemu-img create -q -f qcow2 -F qcow2 -b /var/lib/skerry-vms/images/*.qcow2 disk 4G
            ip link add link eth0 name plain address {mac} up type macvtap mode bridge
            mknod /dev/plain c $(tr : ' ' </sys/class/net/plain/macvtap/$(ls /sys/class/net/plain/macvtap)/dev)"#
        ),
    );
    let clock = start_clock();
    test.on_host(
        "h",
        &format!(
            "cd /var/plain; qemu-system-x86_64 -daemonize -pidfile pid -nodefaults -display none -machine q35 -device VGA \
             -accel tcg -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt -smp 2 -m 4G -serial file:console -device virtio-rng-pci -drive file=disk,if=virtio \
             -blockdev node-name=seed,driver=vvfat,dir=/var/plain/seed,label=CIDATA,read-only=on -device virtio-blk-pci,drive=seed,addr=0x10 \
             -netdev tap,id=net,fd=3 -device virtio-net-pci,netdev=net,mac={mac},romfile= 3<>/dev/plain >log 2>&1"
        ),
    );
    let seconds = log_in(tenant, address, clock);
    test.on_host("h", "kill -9 $(cat /var/plain/pid); ip link delete plain; rm -r /dev/plain /var/plain");
    seconds
}

/// Starts a clock, once the disk has caught up with earlier work.
fn start_clock() -> Instant {
    shell("sync");
    Instant::now()
}

fn log_in(tenant: &Tenant, address: Ipv4Addr, clock: Instant) -> f64 {
    let listens = || TcpStream::connect_timeout(&(address, 22).into(), Duration::from_secs(1)).is_ok();
    while !listens() || tenant.ssh_to("ada", address, "true").is_err() {
        assert!(clock.elapsed() < DEADLINE, "nothing lets ada in at {address}");
        std::thread::sleep(POLL);
    }
    clock.elapsed().as_secs_f64()
}
