//! ClusterSlice's own inventory, on a sandbox host that runs real VMs.

use std::fs;

use serde_json::{Value, json};
use skerry_local::HostOptions;

use crate::harness::{Tenant, TestHome, eventually};
use crate::reference::reference;
use crate::slice::request;

const DOMAIN: &str = "swntestbed";
const IMAGE: &str = "ubuntu-22-clean";

/// With other addresses and a domain, and nothing else changed. Without the reference, Skerry's example stands in.
fn adapted_inventory(test: &TestHome) -> Vec<Value> {
    let own = || concat!(env!("CARGO_MANIFEST_DIR"), "/examples/vm-slots.yaml").into();
    let file = reference("reference/examples/slices/computeresources-example.yaml").unwrap_or_else(own);
    let mut resources: Vec<Value> = serde_saphyr::from_multiple(&fs::read_to_string(file).unwrap()).unwrap();
    let (mut servers, mut slots) = (["first", "second"].into_iter(), 200..);
    for spec in resources.iter_mut().map(|resource| &mut resource["spec"]) {
        let is_server = spec["resourcetype"] == "cloudserver";
        let address = if is_server {
            test.address_of(servers.next().unwrap())
        } else {
            test.on_subnet("first", slots.next().unwrap())
        };
        (spec["ip"], spec["domain"]) = (json!(address), json!(DOMAIN));
    }
    resources
}

#[test]
#[ignore = "emulates a cluster of two VMs"]
fn a_request_for_vms_gets_a_working_cluster_in_the_inventory_s_slots() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_SSH_TIMEOUT", "60s");
    test.run(&["up"]);
    // Through the library, so that only the inventory registers them.
    let options = HostOptions { authorized_key: test.home.ssh_public_key().unwrap(), sysfs: None };
    ["first", "second"].iter().for_each(|host| drop(test.sandbox().add(host, options.clone()).unwrap()));
    test.offer_packages("first");
    let key = format!("--from-file=ssh-privatekey={}", test.file("key", test.home.ssh_private_key().unwrap()));
    test.kubectl(&["create", "secret", "generic", "-n", "skerry-system", "skerry-ssh", &key]);
    test.kubectl(&["create", "namespace", "swn"]);
    let resources = adapted_inventory(&test);
    resources.iter().for_each(|resource| test.apply(resource));
    let first_of = |sort: &str| resources.iter().find(|resource| resource["spec"]["resourcetype"] == sort).unwrap();
    let [server, master, worker] = ["cloudserver", "mastervm", "workervm"].map(first_of);
    let name = |resource: &Value| resource["metadata"]["name"].as_str().unwrap().to_owned();
    let object =
        |resource: &Value| format!("cr/{} -n {}", name(resource), resource["metadata"]["namespace"].as_str().unwrap());

    // A sandbox host has no KVM, and emulation is never a fallback.
    test.wait_for(&object(server), "NoKvm");
    test.patch(&format!("host/{}", name(server)), json!({"spec": {"hypervisor": {"emulate": true, "cpus": 3}}}));
    test.wait_for_message(&object(server), "Ready", "it emulates VMs");
    test.wait_for_message(&object(master), "Ready", "a free slot");

    let ada = Tenant::add(&test, "ada", &[]);
    let infrastructure = json!({
        "masters": {"count": 1, "mastertype": "vm", "osimage": IMAGE, "vm": {"disk": "6Gi"}},
        "workers": {"count": 1, "workertype": "vm", "osimage": IMAGE, "vm": {"cpus": 1, "disk": "6Gi"}},
    });
    let spec = json!({
        "deploymentdomain": DOMAIN, "deploymentstrategy": "balanced", "infrastructure": infrastructure,
        "credentials": {"username": "ada", "sshKeys": [ada.public_key]}, "kubernetes": {"kubernetestype": "vanilla"},
    });
    let slice = "slr/lab -n ada";
    test.kubectl(&["create", "-f", &test.file("lab.json", request("SliceRequest", "ada", "lab", spec))]);
    test.wait_for_message(slice, "InvalidSpec", &format!("`skerry osimage add {IMAGE} SOURCE`"));
    test.add_image(IMAGE);
    eventually("the master boots", || {
        Some(test.get(&object(master))).filter(|it| it["spec"]["status"] == "booting").ok_or(())
    });
    // Emulation takes longer than the tests' usual wait.
    test.kubectl(&["wait", "--for=condition=Ready", "--timeout=60m", "slr/lab", "-n", "ada"]);

    for vm in [master, worker] {
        let (host, spec) = (test.get(&format!("host/{}", name(vm))), &vm["spec"]);
        let facts = &host["status"]["facts"];
        assert_eq!(
            [&facts["nodeAddress"], &facts["mac"], &facts["cgroupVersion"]],
            [&spec["ip"], &spec["mac"], &json!(2)]
        );
        assert!(
            facts["os"].as_str().unwrap().contains("13") && facts["kernel"].as_str().unwrap().contains("deb13"),
            "{facts}"
        );
        assert!(host["metadata"]["labels"].get("skerry.dev/sandbox").is_none());
        let mirror = test.get(&object(vm));
        assert_eq!([&mirror["spec"]["status"], &mirror["spec"]["slice"]], ["allocated", "lab"]);
    }
    let address = master["spec"]["ip"].as_str().unwrap();
    let list = "kubectl get nodes -o 'jsonpath={.items[*].status.nodeInfo.containerRuntimeVersion}'";
    let runtimes = eventually("its user can list the Nodes", || ada.ssh_to("ada", address, list));
    assert_eq!(runtimes.matches("containerd://1.7").count(), 2, "{runtimes}");

    ada.kubectl.run(&["delete", "slr", "lab", "--timeout=10m"]);
    test.wait_for_claims("");
    test.wait_for_message(&object(worker), "Ready", "a free slot");
    assert_eq!(test.on_host("first", "ls /var/lib/skerry-vms/vms; ls /var/lib/skerry-vms/images | grep -c qcow2"), "1");
}
