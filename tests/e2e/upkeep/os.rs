//! OS updates, reboots and kernel settings, on two emulated VMs under a control plane on a sandbox host.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use super::{CHILD, annotate, deployment, edit, open_window, settle};
use crate::harness::{Kubectl, TestHome, eventually, output, window_in_hours, workload_cluster};

/// Installs the first version of a package, and offers a second that asks for a reboot.
const OFFER_AN_UPDATE: &str = r#"cd /srv/packages; mkdir -p /tmp/p/DEBIAN
    pack() {
        printf 'Package: sample\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: sample\n' $1 >/tmp/p/DEBIAN/control
        dpkg-deb -Znone --build /tmp/p sample.deb >/dev/null
    }
    pack 1; dpkg --install sample.deb >/dev/null
    printf '#!/bin/sh\ntouch /run/reboot-required\n' >/tmp/p/DEBIAN/postinst; chmod 755 /tmp/p/DEBIAN/postinst
    pack 2; { cat /tmp/p/DEBIAN/control; echo 'Filename: ./sample.deb'; stat -c 'Size: %s' sample.deb
        echo "SHA256: $(sha256sum <sample.deb | cut -c -64)"; } >>Packages"#;

fn on_vm(test: &TestHome, name: &str, script: &str) -> String {
    let spec = test.get(&format!("host/{name}"))["spec"].take();
    let login = [&spec["ssh"]["user"], &spec["address"]].map(|part| part.as_str().unwrap()).join("@");
    let mut ssh = std::process::Command::new("ssh");
    ssh.args(["-F", "none", "-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-i"]);
    ssh.arg(test.home.path().join("ssh/id_ed25519")).arg(login);
    output(ssh.arg(format!("sudo sh -ec '{}'", script.replace('\'', r"'\''")))).unwrap()
}

/// The second has no kernel settings, so only its packages can ask for its reboot.
fn pools(kernel: Value) -> Value {
    let vm = json!({"image": "debian-13", "cpus": 1, "memory": "2Gi", "disk": "6Gi"});
    json!([{"name": "main", "nodeCount": 1, "vm": vm, "kernel": kernel}, {"name": "other", "nodeCount": 1, "vm": vm}])
}

/// Each host that is not Active, with its phase.
fn at_work(test: &TestHome) -> Vec<(String, String)> {
    let hosts: Vec<skerry_api::skerry::Host> = serde_json::from_value(test.get("hosts")["items"].take()).unwrap();
    let phases = hosts
        .iter()
        .filter(|host| host.claim().is_some())
        .map(|it| (it.metadata.name.clone().unwrap(), format!("{:?}", it.phase())));
    phases.filter(|(_, phase)| phase != "Active").collect()
}

/// Fails if two hosts are ever at work together, or if one reboots uncordoned or with the pod. Gives those that rebooted.
fn watch(test: &TestHome, kubectl: &Kubectl, done: mpsc::Receiver<()>) -> Vec<String> {
    let mut rebooted = Vec::new();
    while done.recv_timeout(Duration::from_secs(5)) == Err(RecvTimeoutError::Timeout) {
        let busy = at_work(test);
        assert!(busy.len() <= 1, "{busy:?}");
        for (name, _) in busy
            .into_iter()
            .filter(|(name, phase)| phase == "Rebooting" && !rebooted.contains(name))
            .collect::<Vec<_>>()
        {
            assert_eq!(
                kubectl.try_line(&format!("get node {name} -o jsonpath={{.spec.unschedulable}}")).unwrap(),
                "true"
            );
            assert_eq!(
                kubectl.try_line(&format!("get pods --field-selector=spec.nodeName={name} -o name")).unwrap(),
                ""
            );
            rebooted.push(name);
        }
    }
    rebooted
}

#[test]
#[ignore = "emulates two VMs"]
fn one_edit_rolls_updates_and_kernel_settings_through_drained_nodes_and_stops_at_one_that_does_not_come_back() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_SSH_TIMEOUT", "60s");
    test.run(&["up"]);
    test.add_hosts(&["a", "h"]);
    test.make_hypervisor("h", json!({"cpus": 2}));
    test.add_image("debian-13");
    // The control plane's own packages are up to date.
    test.on_host("a", ": >/etc/apt/sources.list");
    test.apply(&workload_cluster(
        "lab",
        json!({"nodePools": pools(json!({"arguments": ["skerry.first=1"]})), "maintenancePolicy": window_in_hours(48)}),
    ));
    // Emulation takes longer than the tests' usual wait.
    let wait = |what: &str| test.kubectl(&["wait", what, "--timeout=60m", "-n", "skerry-system", "cluster/lab"]);
    test.wait_for(CHILD, "Booting");
    wait("--for=condition=Ready");
    let kubectl = test.kubectl_of("lab");
    let node_of = |pool| {
        kubectl.try_line(&format!("get nodes -l skerry.dev/pool={pool} -o jsonpath={{..metadata.name}}")).unwrap()
    };
    let (tuned, mut vms) = (node_of("main"), ["main", "other"].map(node_of));
    vms.sort();
    on_vm(&test, &tuned, "grep -q skerry.first=1 /proc/cmdline");
    let boots = || Vec::from_iter(vms.iter().map(|vm| on_vm(&test, vm, "cat /proc/sys/kernel/random/boot_id")));
    vms.iter().for_each(|vm| drop(on_vm(&test, vm, OFFER_AN_UPDATE)));
    kubectl.run(&["apply", "-f", &test.file("plain.json", deployment("plain", json!({})))]);
    let first = boots();

    let kernel = json!({"hugepages": {"2Mi": 16}, "arguments": ["skerry.test=1"], "sysctls": {"vm.swappiness": "7"}});
    edit(&test, json!({"nodePools": pools(kernel), "osUpdates": {"every": "7d"}}));
    settle(&test, "WaitingForWindow", "a restart on 3 nodes");
    assert_eq!((at_work(&test), boots()), (vec![], first.clone()));

    let (done, running) = mpsc::channel();
    let mut rebooted = std::thread::scope(|scope| {
        let watcher = scope.spawn(|| watch(&test, &kubectl, running));
        open_window(&test);
        test.wait_for(CHILD, "Updating");
        wait("--for=condition=Ready");
        drop(done);
        watcher.join().unwrap()
    });
    rebooted.sort();
    assert_eq!(rebooted, vms);
    let second = boots();
    assert!(first.iter().zip(&second).all(|(first, second)| first != second));
    for vm in &vms {
        let found = on_vm(
            &test,
            vm,
            "dpkg-query -Wf '${Version} ' sample; grep -o 'skerry.[a-z]*=1' /proc/cmdline || echo none; cat /proc/sys/vm/swappiness",
        );
        assert_eq!(found, if *vm == tuned { "2 skerry.test=1\n7" } else { "2 none\n60" });
    }

    let mount = json!([{"name": "pages", "mountPath": "/pages"}]);
    let limits = json!({"limits": {"hugepages-2Mi": "8Mi", "memory": "200Mi"}});
    let mut huge = deployment("huge", json!({"resources": limits, "volumeMounts": mount}));
    huge["spec"]["template"]["spec"]["volumes"] = json!([{"name": "pages", "emptyDir": {"medium": "HugePages"}}]);
    kubectl.run(&["apply", "-f", &test.file("huge.json", huge)]);
    kubectl.try_line("rollout status deploy/huge --timeout=10m").unwrap();
    // The image has no shell, so this takes the pages from inside the pod's cgroup and volume.
    let take = "pid=$(pgrep -f '^/skerry probe serve huge'); group=/sys/fs/cgroup$(cut -d: -f3 /proc/$pid/cgroup)
        sh -c \"echo \\$\\$ >$group/cgroup.procs; exec fallocate -l 4M /proc/$pid/root/pages/file\"
        cat $group/hugetlb.2MB.current; grep HugePages_Free /proc/meminfo | tr -dc 0-9";
    assert_eq!(on_vm(&test, &tuned, take), "4194304\n14");

    // The first in turn will find no kernel. A sandbox host that reboots stays stopped, so the order goes to the VMs.
    on_vm(&test, &vms[0], "rm /boot/vmlinuz-*; sync");
    edit(&test, json!({"repair": {"after": "5s"}}));
    vms.iter().for_each(|vm| drop(test.kubectl(&["annotate", "host", vm, "skerry.dev/reboot=1"])));
    test.wait_for_message(CHILD, "Rebooting", &format!("{}: it is rebooting, and no other host is touched", vms[0]));
    eventually("its Node is lost", || kubectl.try_line(&format!("wait node/{} --for=condition=Ready=Unknown", vms[0])));
    annotate(&test, "reboot", "all");
    test.wait_for(&format!("host/{}", vms[0]), "Unreachable");
    assert_eq!(at_work(&test), [(vms[0].clone(), "Rebooting".to_owned())]);
    assert_eq!(on_vm(&test, &vms[1], "cat /proc/sys/kernel/random/boot_id"), second[1]);
}
