//! What a machine is, and what would keep it from serving.

use std::net::Ipv4Addr;
use std::str::FromStr;
use std::time::Duration;

use ipnet::Ipv4Net;
use jiff::Timestamp;
use skerry_api::skerry::Facts;

use crate::artifacts::Arch;
use crate::step::{self, Machine, Step};
use crate::transfer::FileId;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_SKEW_MINUTES: u64 = 5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Step(#[from] step::Error),
    #[error("the machine did not report its {0}; it must run Linux with bash, coreutils and iproute2")]
    Missing(&'static str),
    #[error("{0} is on none of the machine's interfaces; set spec.nodeAddress to an address that is")]
    ForeignAddress(Ipv4Addr),
    #[error("the machine has no IPv4 address for cluster traffic; give it one")]
    NoAddress,
}

#[derive(Debug)]
pub struct Survey {
    pub facts: Facts,
    /// The id of the cluster whose claim the machine carries.
    pub claim: Option<String>,
    /// Whether a release has left volumes there.
    pub has_set_aside: bool,
    /// What its cache of binaries holds.
    pub cached: Vec<FileId>,
    /// What keeps the machine from serving, each with its remedy.
    pub faults: Vec<String>,
    /// What may get in the way, each with its remedy.
    pub warnings: Vec<String>,
}

impl Survey {
    /// Changes nothing on the machine.
    pub async fn take(machine: &Machine, node_address: Option<Ipv4Addr>) -> Result<Self, Error> {
        let step = Step::new("survey the machine", include_str!("../scripts/survey.sh")).deadline(DEADLINE);
        let report = machine.run(step.set("set_aside", skerry_api::volumes::SET_ASIDE)).await?;
        Self::parse(&Report(&report), node_address, machine.uses_sudo(), Timestamp::now())
    }

    fn parse(report: &Report, node_address: Option<Ipv4Addr>, sudo: bool, now: Timestamp) -> Result<Self, Error> {
        let addresses: Vec<Ipv4Net> = report.all("address").filter_map(|text| text.parse().ok()).collect();
        let is_local = |address: &Ipv4Addr| addresses.iter().any(|local| local.addr() == *address);
        let node_address = match node_address {
            Some(wanted) => Some(wanted).filter(is_local).ok_or(Error::ForeignAddress(wanted))?,
            None => {
                let arrival = report.get("arrival").ok().filter(is_local);
                arrival.or(addresses.first().map(Ipv4Net::addr)).ok_or(Error::NoAddress)?
            }
        };
        let mut networks: Vec<_> = addresses.iter().map(Ipv4Net::trunc).collect();
        networks.sort();
        networks.dedup();
        let uname: String = report.get("architecture")?;
        let facts = Facts {
            hostname: report.get("hostname")?,
            machine_id: report.get("machine_id").unwrap_or_default(),
            os: report.get("os").unwrap_or_else(|_| "Linux".into()),
            kernel: report.get("kernel")?,
            architecture: Arch::from_uname(&uname).map_or(uname, |arch| arch.to_string()),
            cpus: report.get("cpus")?,
            memory_bytes: report.get::<u64>("memory_kib")?.saturating_mul(1024),
            cgroup_version: report.get("cgroup")?,
            containerd: report.get::<String>("containerd").ok().map(|version| version.trim_start_matches('v').into()),
            glibc: report.all("glibc").find_map(|text| Some(text.strip_prefix("glibc ")?.into())),
            swap: report.has("swap"),
            sudo,
            node_address,
            mac: report.all("mac").find_map(|pair| Some(pair.strip_prefix(&format!("{node_address} "))?.into())),
            networks,
        };
        let warnings = report.all("firewall").map(|firewall| {
            format!(
                "{firewall} is active: let in TCP 6443, 2380, 10250, 9781 and 9784, UDP 8472, VRRP (IP protocol 112) and the cluster's \
                 pod range, or turn it off"
            )
        });
        Ok(Self {
            faults: faults(report, &facts, now.as_second().abs_diff(report.get("clock")?)),
            warnings: warnings.collect(),
            claim: report.get("claim").ok(),
            has_set_aside: report.has("set_aside"),
            cached: FileId::reported(report.0),
            facts,
        })
    }
}

fn faults(report: &Report, facts: &Facts, skew_seconds: u64) -> Vec<String> {
    let mut faults = Vec::new();
    let native = Arch::native().to_string();
    if facts.architecture != native {
        faults.push(format!(
            "it is {}, and nodes run this very {native} build of Skerry; manage it from a machine of its own kind",
            facts.architecture
        ));
    }
    if facts.machine_id.is_empty() {
        faults.push("/etc/machine-id is empty; run systemd-machine-id-setup".into());
    }
    if skew_seconds > MAX_SKEW_MINUTES * 60 {
        faults.push(format!("its clock is more than {MAX_SKEW_MINUTES} minutes off; run timedatectl set-ntp true"));
    }
    faults.extend(report.all("lacks").map(|what| match what {
        "systemd" => "it does not run systemd; use a distribution that does".into(),
        _ => "the memory cgroup is off; boot with cgroup_enable=memory".into(),
    }));
    faults.extend(report.all("module").map(|module| {
        format!("the kernel module {module} is missing; install the modules package of kernel {}", facts.kernel)
    }));
    if report.has("selinux") {
        faults.push("SELinux is enforcing; run setenforce 0, and set SELINUX=permissive in /etc/selinux/config".into());
    }
    if let Some(trace) = report.all("kubernetes").next().filter(|_| !report.has("claim")) {
        faults.push(format!("it has someone else's Kubernetes ({trace} exists); remove that first"));
    }
    faults
}

struct Report<'a>(&'a str);

impl Report<'_> {
    fn all(&self, key: &'static str) -> impl Iterator<Item = &str> {
        step::pairs(self.0).filter(move |(found, value)| *found == key && !value.is_empty()).map(|(_, value)| value)
    }

    fn has(&self, key: &'static str) -> bool {
        self.all(key).next().is_some()
    }

    fn get<T: FromStr>(&self, key: &'static str) -> Result<T, Error> {
        self.all(key).last().and_then(|value| value.parse().ok()).ok_or(Error::Missing(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(extra: &str, node_address: Option<&str>) -> Result<Survey, Error> {
        let report = format!(
            "Welcome!\nhostname=a\nmachine_id=1f\nos=Debian\nkernel=6.1\narchitecture={}\ncpus=4\nmemory_kib=1024\n\
             clock=1000\narrival=198.51.100.7\nclaim=\naddress=203.0.113.7/24\naddress=198.51.100.7/25\ncgroup=2\n{extra}",
            std::env::consts::ARCH
        );
        let node_address = node_address.map(|text| text.parse().unwrap());
        Survey::parse(&Report(&report), node_address, false, Timestamp::from_second(1100).unwrap())
    }

    #[test]
    fn cluster_traffic_uses_the_address_that_ssh_arrives_at_unless_told() {
        let address = |extra, wanted| survey(extra, wanted).unwrap().facts.node_address.to_string();
        assert_eq!(address("", None), "198.51.100.7");
        assert_eq!(address("", Some("203.0.113.7")), "203.0.113.7");
        assert_eq!(address("arrival=2001:db8::7", None), "203.0.113.7");
        assert!(matches!(survey("", Some("203.0.113.8")), Err(Error::ForeignAddress(_))));
    }

    #[test]
    fn each_fault_comes_with_its_remedy() {
        for (extra, remedy) in [
            ("architecture=riscv64", "a machine of its own kind"),
            ("clock=99999", "timedatectl"),
            ("lacks=systemd", "distribution"),
            ("lacks=memory-cgroup", "cgroup_enable=memory"),
            ("module=br_netfilter", "modules package of kernel 6.1"),
            ("selinux=enforcing", "setenforce 0"),
            ("kubernetes=/var/lib/k0s", "/var/lib/k0s exists"),
        ] {
            let faults = survey(extra, None).unwrap().faults;
            assert!(matches!(&faults[..], [fault] if fault.contains(remedy)), "{extra}: {faults:?}");
        }
    }

    #[test]
    fn the_firewall_warning_names_each_port_that_the_manual_lists() {
        let warning = survey("firewall=ufw", None).unwrap().warnings.remove(0);
        let ports =
            include_str!("../../../docs/hosts.md").split("\n## ").find(|part| part.starts_with("Ports")).unwrap();
        let places = ports.lines().filter_map(|row| row.split('|').nth(1)).filter(|place| !place.contains("ssh.port"));
        let numbers =
            Vec::from_iter(places.flat_map(|place| place.split([' ', ')'])).filter(|word| word.parse::<u16>().is_ok()));
        assert!(numbers.len() >= 5 && numbers.iter().all(|number| warning.contains(number)), "{numbers:?}: {warning}");
    }

    #[test]
    fn swap_a_firewall_and_our_own_kubernetes_are_no_faults() {
        let survey = survey("swap=on\nfirewall=ufw\nclaim=c1\nkubernetes=/var/lib/kubelet/pods", None).unwrap();
        assert_eq!((survey.faults.len(), survey.warnings.len()), (0, 1));
        assert_eq!((survey.facts.swap, survey.claim.as_deref()), (true, Some("c1")));
    }

    skerry_testing::fuzz!(
        reports,
        500,
        ["cpus=8\nmemory_kib=2048\nclock=1200\ncgroup=1\naddress=192.0.2.7/24\narrival=192.0.2.7"],
        |extra: &str| {
            if let Ok(Survey { facts, .. }) = survey(extra, None) {
                assert!(facts.networks.iter().any(|network| network.contains(&facts.node_address)));
            }
        }
    );
}
