//! What a machine has to offer VMs.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use ipnet::Ipv4Net;
use skerry_api::skerry::{Facts, GIB, HypervisorSettings, HypervisorStatus, Size, Subnet};

use crate::step::{self, Error, Machine};

/// The first survey installs QEMU.
const DEADLINE: Duration = Duration::from_secs(600);
const DISK_RESERVE: u64 = 5 * GIB;
/// The unit of `stat`.
const BLOCK_BYTES: u64 = 512;
const MAX_NAMESERVERS: usize = 3;

#[derive(Debug)]
pub enum Offer {
    NoKvm,
    /// Its settings do not fit the machine, for this reason.
    Unfit(String),
    Ready {
        status: HypervisorStatus,
        /// The ids of the VMs that are there.
        vms: Vec<String>,
    },
}

/// Installs what VMs need, and keeps only the `images` with these hashes.
pub async fn prepare(
    machine: &Machine,
    settings: &HypervisorSettings,
    facts: &Facts,
    images: &[String],
) -> Result<Offer, Error> {
    let step = super::step("ready the hypervisor", include_str!("../../scripts/vm/hypervisor.sh")).deadline(DEADLINE);
    let report = machine.run(step.set("emulates", settings.emulates).set_list("images", images)).await?;
    Ok(read(&report, settings, facts).unwrap_or_else(Offer::Unfit))
}

/// Undoes [`prepare`] on a machine that has no VMs left.
pub async fn retire(machine: &Machine) -> Result<(), Error> {
    machine.run(super::step("clean the hypervisor", include_str!("../../scripts/vm/retire.sh"))).await.map(drop)
}

fn read(report: &str, settings: &HypervisorSettings, facts: &Facts) -> Result<Offer, String> {
    let all = |key: &'static str| step::pairs(report).filter(move |pair| pair.0 == key).map(|(_, value)| value);
    let total = |key| all(key).filter_map(|value| value.parse().ok()).fold(0, u64::saturating_add);
    if all("lacks").next().is_some() {
        return Ok(Offer::NoKvm);
    }
    let space = total("free_bytes").saturating_add(total("vm_blocks").saturating_mul(BLOCK_BYTES));
    let memory = facts.memory_bytes.saturating_sub(GIB + facts.memory_bytes / 16);
    // In round figures, so that status does not change with every file that is written there.
    let capacity = Size {
        cpus: settings.cpus.unwrap_or(facts.cpus.saturating_sub(1).max(1)),
        memory_bytes: settings.memory_bytes.unwrap_or(memory - memory % (GIB / 4)),
        disk_bytes: settings.disk_bytes.unwrap_or(space.saturating_sub(DISK_RESERVE) / GIB * GIB),
    };

    let address = |text: &'_ str| text.split_once(' ').and_then(|(name, it)| Some((name.to_owned(), it.parse().ok()?)));
    let mut links: Vec<(String, Ipv4Net)> = all("address").filter_map(address).collect();
    if let Some(bridge) = &settings.bridge {
        if all("interface").all(|name| name != bridge) {
            return Err(format!(
                "spec.hypervisor.bridge: it has no interface {bridge}; create that, or leave the field out"
            ));
        }
        links.splice(..0, settings.subnet.map(|subnet| (bridge.clone(), subnet)));
        links.sort_by_key(|(name, _)| name != bridge);
        if links.first().is_none_or(|(name, _)| name != bridge) {
            return Err(format!("spec.hypervisor.subnet: is needed, since the host has no address on {bridge}"));
        }
    }
    let gateways = Vec::from_iter(settings.gateway.into_iter().chain(all("gateway").filter_map(|it| it.parse().ok())));
    let mut subnets: Vec<Subnet> = Vec::new();
    for (interface, address) in links.into_iter().filter(|(_, address)| address.prefix_len() < 31) {
        let network = address.trunc();
        if subnets.iter().all(|other| other.network != network) {
            let gateway = gateways.iter().copied().find(|gateway: &Ipv4Addr| network.contains(gateway));
            subnets.push(Subnet { network, interface, gateway });
        }
    }
    let known = || Vec::from_iter(subnets.iter().map(|subnet| subnet.network.to_string())).join(", ");
    if !subnets.iter().any(|subnet| settings.addresses.is_within(subnet.network)) {
        return Err(format!(
            "spec.hypervisor.addresses: must lie in one of its subnets, {}; or set bridge and subnet",
            known()
        ));
    }
    if settings.gateway.is_some() && subnets.iter().all(|subnet| subnet.gateway != settings.gateway) {
        return Err(format!("spec.hypervisor.gateway: is in none of its subnets, {}", known()));
    }

    let mut nameservers = settings.nameservers.clone();
    // A guest has its own loopback, and no IPv6.
    let own = all("nameserver").filter_map(|text| text.parse::<Ipv4Addr>().ok()).filter(|it| !it.is_loopback());
    for server in own.map(IpAddr::from).filter(|_| settings.nameservers.is_empty()) {
        nameservers.extend((!nameservers.contains(&server) && nameservers.len() < MAX_NAMESERVERS).then_some(server));
    }
    let vms = all("vm").filter(|id| id.len() == 12 && id.chars().all(|c| c.is_ascii_hexdigit()));
    let status = HypervisorStatus { capacity, emulates: settings.emulates, subnets, nameservers };
    Ok(Offer::Ready { status, vms: vms.map(Into::into).collect() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};
    use skerry_api::field::FieldErrors;
    use skerry_api::skerry::Hypervisor;

    use super::*;

    const REPORT: &str = "free_bytes=53687091200\nvm=0123456789ab\nvm_blocks=41943040\ninterface=eth0\ninterface=br1\n\
        address=eth0 192.0.2.7/24\ngateway=192.0.2.1\nnameserver=192.0.2.53\nnameserver=127.0.0.53\nnameserver=192.0.2.53\n";

    fn offer(report: &str, settings: Value) -> Result<Value, String> {
        let facts = json!({
            "hostname": "a", "machineId": "1", "os": "", "kernel": "", "architecture": "amd64", "cpus": 16, "swap": false,
            "memoryBytes": 64 * GIB, "cgroupVersion": 2, "sudo": false, "nodeAddress": "192.0.2.7", "networks": [],
        });
        let settings = from_value::<Hypervisor>(settings).unwrap().parse(&mut FieldErrors::default());
        match read(report, &settings, &from_value(facts).unwrap())? {
            Offer::Ready { status, .. } => Ok(json!(status)),
            other => Err(format!("{other:?}")),
        }
    }

    #[test]
    fn all_but_the_addresses_follows_from_the_machine_less_a_reserve() {
        let expected = json!({
            "capacity": {"cpus": 15, "memoryBytes": 59 * GIB, "diskBytes": 65 * GIB},
            "subnets": [{"network": "192.0.2.0/24", "interface": "eth0", "gateway": "192.0.2.1"}],
            "nameservers": ["192.0.2.53"], "emulates": false,
        });
        assert_eq!(offer(REPORT, json!({"addresses": ["192.0.2.50-192.0.2.59"]})), Ok(expected));
    }

    #[test]
    fn a_bridge_can_lead_to_a_subnet_that_the_host_is_not_on() {
        let settings =
            json!({"addresses": ["10.1.0.9"], "bridge": "br1", "subnet": "10.1.0.0/16", "gateway": "10.1.0.1"});
        let expected = json!({"network": "10.1.0.0/16", "interface": "br1", "gateway": "10.1.0.1"});
        assert_eq!(offer(REPORT, settings).unwrap()["subnets"][0], expected);
    }

    #[test]
    fn settings_that_do_not_fit_the_machine_are_named() {
        for (settings, expected) in [
            (json!({"bridge": "br0"}), "no interface br0"),
            (json!({"bridge": "br1"}), "subnet: is needed"),
            (json!({"addresses": ["10.1.0.9"]}), "one of its subnets, 192.0.2.0/24"),
            (json!({"gateway": "10.1.0.1"}), "gateway: is in none"),
        ] {
            assert!(offer(REPORT, settings).unwrap_err().contains(expected), "{expected}");
        }
        assert_eq!(offer("lacks=kvm", json!({})), Err("NoKvm".into()));
    }

    #[test]
    fn a_stored_hypervisor_opens_and_its_vm_gets_the_filter_that_it_had() {
        let root = skerry_testing::copy_of_fixture("hypervisor-v1");
        let run = |script: &str, arguments: &[&str]| {
            let script = script.replace("/var/lib/skerry-vms", root.path().to_str().unwrap());
            let output =
                std::process::Command::new("bash").args(["-c", &script, "test"]).args(arguments).output().unwrap();
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        };
        let filter =
            run(concat!("nft() { cat; }\n", include_str!("../../scripts/vm/runtime.sh")), &["filter", "0123456789ab"]);
        assert!(
            filter.contains("ether saddr != 02:53:c0:00:02:c8 drop") && filter.contains("ip saddr 10.244.0.0/16"),
            "{filter}"
        );

        let open = [crate::prelude::WHOLE, include_str!("../../scripts/vm/library.sh"), "open_root"].concat();
        assert_eq!(run(&open, &[]), "");
        std::fs::write(root.path().join("format"), "2\n").unwrap();
        assert!(run(&open, &[]).contains("a newer Skerry"));
    }

    skerry_testing::fuzz!(reports, 500, [REPORT], |report: &str| {
        if let Ok(status) = offer(report, json!({})) {
            assert_ne!(status["subnets"], json!([]));
        }
    });
}
