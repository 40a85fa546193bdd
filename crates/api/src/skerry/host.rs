//! Host: a Linux machine that Skerry reaches by SSH.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CONTROL_PLANE, Cluster, Hypervisor, HypervisorStatus, Membership, Phase, PowerStatus, PowerSwitch, VirtualMachine,
    VmStatus,
};
use crate::condition::{self, Condition, Conditioned, READY, conditioned};
use crate::field::FieldErrors;
use crate::keys::{self, annotation, label};
use crate::names;

pub const DEFAULT_SSH_PORT: u16 = 22;

/// A Linux machine that Skerry reaches by SSH.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "skerry.dev",
    version = "v1",
    kind = "Host",
    status = "HostStatus",
    category = "skerry",
    derive = "PartialEq",
    doc = "A Linux machine that Skerry reaches by SSH.",
    printcolumn = r#"{"name":"Address","type":"string","jsonPath":".spec.address"}"#,
    printcolumn = r#"{"name":"Site","type":"string","jsonPath":".metadata.labels.skerry\\.dev/site"}"#,
    printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".spec.claimRef.name"}"#,
    printcolumn = r#"{"name":"Pool","type":"string","jsonPath":".spec.claimRef.pool"}"#,
    printcolumn = r#"{"name":"Hypervisor","type":"string","jsonPath":".spec.vm.hypervisor","priority":1}"#,
    printcolumn = r#"{"name":"Power","type":"string","jsonPath":".status.power.state","priority":1}"#,
    printcolumn = r#"{"name":"OS","type":"string","jsonPath":".status.facts.os","priority":1}"#
)]
#[serde(rename_all = "camelCase")]
pub struct HostSpec {
    /// Where SSH reaches the machine: an IP address or a DNS name.
    pub address: String,
    /// The IPv4 address for cluster traffic. By default, the one that the SSH connection arrives at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_address: Option<String>,
    /// How to log in.
    #[serde(default)]
    pub ssh: Ssh,
    /// Keeps the host from being claimed. A cluster that has it keeps it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unschedulable: bool,
    /// How the machine is switched on and off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerSwitch>,
    /// Makes the host run VMs. It is then not itself given to clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypervisor: Option<Hypervisor>,
    /// Present if the host is a VM that Skerry makes. Written by the allocator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<VirtualMachine>,
    /// The cluster that holds the host. Written by the allocator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_ref: Option<ClaimRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ssh {
    /// root, or a login with passwordless sudo. If absent, the first that works is filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The port of the SSH server; 22 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// A Secret in skerry-system whose ssh-privatekey logs in; skerry-ssh if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// The server's public key, as in known_hosts. If absent, the first one seen is filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_key: Option<String>,
    /// A machine to go through, which must accept the same key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bastion: Option<Bastion>,
    /// Present if the machine dials the operator's gateway, and SSH runs over that link. Written when it joins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dial_out: Option<DialOut>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DialOut {
    /// The SHA-256, in hex, of the credential that the machine dials with.
    pub credential_sha256: String,
    /// A name for the network behind the NAT. Hosts share a subnet only if they also share this.
    pub network: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bastion {
    /// An IP address or a DNS name.
    pub address: String,
    /// The login there, which needs no privileges.
    pub user: String,
    /// The port of its SSH server; 22 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// Its public key. If absent, the first one seen is filled in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretRef {
    /// The Secret's name.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimRef {
    /// The Cluster's namespace.
    pub namespace: String,
    /// The Cluster's name.
    pub name: String,
    /// The Cluster's skerry.dev/id, which is also written on the machine.
    pub id: String,
    /// The pool that the host serves in, or control-plane.
    pub pool: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that the machine answers and is fit to serve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Whether the last attempt to log in succeeded.
    #[serde(default)]
    pub reachable: bool,
    /// What the machine last said of itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
    /// For a host with a power switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerStatus>,
    /// For a hypervisor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypervisor: Option<HypervisorStatus>,
    /// For a VM, once it has been made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<VmStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// The machine's own name.
    pub hostname: String,
    /// From /etc/machine-id.
    pub machine_id: String,
    /// The distribution and its release.
    pub os: String,
    /// The kernel's release.
    pub kernel: String,
    /// amd64, arm64, or what uname says.
    pub architecture: String,
    /// Online CPUs.
    pub cpus: u32,
    /// Total memory.
    pub memory_bytes: u64,
    /// 1 or 2.
    pub cgroup_version: u8,
    /// The version of containerd, once it is installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub containerd: Option<String>,
    /// The version of its GNU C library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub glibc: Option<String>,
    /// Whether swap is on. Pods never use it.
    pub swap: bool,
    /// Whether the login gains root through sudo.
    pub sudo: bool,
    /// The address used for cluster traffic.
    #[schemars(with = "String")]
    pub node_address: Ipv4Addr,
    /// The MAC address of the interface that has that address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mac: Option<String>,
    /// The IPv4 networks on the machine's own interfaces.
    #[schemars(with = "Vec<String>")]
    pub networks: Vec<Ipv4Net>,
}

impl Facts {
    /// The network on which other nodes reach this one.
    pub fn subnet(&self) -> Option<Ipv4Net> {
        self.networks
            .iter()
            .filter(|network| network.contains(&self.node_address))
            .max_by_key(|n| n.prefix_len())
            .copied()
    }
}

/// The value of [`annotation::REPLACE`] where it is repair's, and so repair's to take back.
pub const DEAD: &str = "dead";

conditioned!(Host);

impl Host {
    pub fn claim(&self) -> Option<&ClaimRef> {
        self.spec.claim_ref.as_ref()
    }

    pub fn is_claimed_by(&self, cluster_id: &str) -> bool {
        self.claim().is_some_and(|claim| claim.id == cluster_id)
    }

    pub fn facts(&self) -> Option<&Facts> {
        self.status.as_ref()?.facts.as_ref()
    }

    pub fn vm(&self) -> Option<&VirtualMachine> {
        self.spec.vm.as_ref()
    }

    pub fn dial_out(&self) -> Option<&DialOut> {
        self.spec.ssh.dial_out.as_ref()
    }

    /// The hash of the credential that it dials out with.
    pub fn credential(&self) -> Option<&str> {
        self.dial_out().map(|dial_out| dial_out.credential_sha256.as_str())
    }

    /// What it is behind: its bastion's address, or the name of its network if it dials out. Addresses are unique only
    /// within one of these. `None` if the operator dials it directly.
    pub fn network(&self) -> Option<&str> {
        let bastion = self.spec.ssh.bastion.as_ref().map(|bastion| bastion.address.as_str());
        self.dial_out().map(|dial_out| dial_out.network.as_str()).or(bastion)
    }

    pub fn can_be_switched(&self) -> bool {
        self.spec.power.is_some() || self.spec.vm.is_some()
    }

    /// Whether it is off by order, or has an order that is yet to be carried out.
    pub fn is_being_switched(&self) -> bool {
        [annotation::POWER, annotation::SWITCHED_OFF].iter().any(|key| keys::annotation_of(self, key).is_some())
    }

    /// Those that are known of it.
    pub fn addresses(&self) -> impl Iterator<Item = Ipv4Addr> {
        let of_vm = self.vm().into_iter().flat_map(|vm| &vm.interfaces).map(|interface| interface.address.addr());
        // A tenant could make its VM report any.
        let reported = self.facts().filter(|_| self.vm().is_none()).map(|facts| facts.node_address);
        of_vm.chain(self.spec.address.parse()).chain(reported)
    }

    /// The subnet of its cluster traffic, which for a VM is known before the VM runs.
    pub fn subnet(&self) -> Option<Ipv4Net> {
        let planned = self.vm().and_then(|vm| vm.interfaces.first()).map(|interface| interface.address.trunc());
        planned.or_else(|| self.facts()?.subnet())
    }

    /// Whether the machine was Ready when last surveyed. Unlike its standing, this outlasts the edit that claims it.
    pub fn is_fit(&self) -> bool {
        condition::find(self.conditions(), READY).is_some_and(Condition::holds)
    }

    pub fn is_sandbox(&self) -> bool {
        keys::label_of(self, label::SANDBOX).is_some()
    }

    pub fn is_reachable(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.reachable)
    }

    /// The pool that it serves in, or nothing.
    pub fn pool(&self) -> &str {
        self.claim().map_or("", |claim| &claim.pool)
    }

    pub fn is_control_plane(&self) -> bool {
        self.pool() == CONTROL_PLANE
    }

    /// One that is unreadable counts as in use. Its Cluster says so, and nothing is written over it.
    pub fn membership(&self) -> Membership {
        Membership::read(self).unwrap_or(Membership { phase: Phase::Active, ..Membership::default() })
    }

    pub fn phase(&self) -> Phase {
        self.membership().phase
    }

    /// Whether it is to leave its cluster once another host has taken its place.
    pub fn is_being_replaced(&self) -> bool {
        keys::annotation_of(self, annotation::REPLACE).is_some()
    }

    /// Whether repair has found it dead, and is replacing it.
    pub fn is_under_repair(&self) -> bool {
        keys::annotation_of(self, annotation::REPLACE) == Some(DEAD)
    }

    /// Whether cleaning it spares its volumes.
    pub fn sets_volumes_aside(&self) -> bool {
        (self.is_under_repair() || self.membership().sets_volumes_aside) && !keys::may_erase_volumes(self)
    }

    /// Whether it is a VM that must be looked into before it is destroyed. One that is known to have no volumes is not.
    pub fn is_vm_with_volumes_to_keep(&self) -> bool {
        let membership = self.membership();
        let may_have_some = membership.sets_volumes_aside || membership.all_volumes().is_some();
        self.vm().is_some() && self.sets_volumes_aside() && may_have_some
    }

    /// Whether it counts toward its pool.
    pub fn stays(&self) -> bool {
        !self.membership().is_leaving && !self.is_being_replaced()
    }

    /// Whether it may leave `cluster` although it holds volumes. Repair may, since it sets them aside.
    pub fn may_erase_volumes(&self, cluster: &Cluster) -> bool {
        keys::may_erase_volumes(cluster) || keys::may_erase_volumes(self) || self.is_under_repair()
    }
}

impl HostSpec {
    /// Checks what the schema cannot, and gives the node address if one is set.
    pub fn parse(&self) -> Result<Option<Ipv4Addr>, FieldErrors> {
        let mut errors = FieldErrors::default();
        errors.check("spec.address", check_address(&self.address));
        errors.check("spec.ssh.user", self.ssh.user.as_deref().map_or(Ok(()), check_login));
        if let Some(bastion) = &self.ssh.bastion {
            errors.check("spec.ssh.bastion.address", check_address(&bastion.address));
            errors.check("spec.ssh.bastion.user", check_login(&bastion.user));
        }
        self.ssh.dial_out.iter().for_each(|dial_out| self.check_dial_out(dial_out, &mut errors));
        if let Some(secret) = self.ssh.secret_ref.as_ref().filter(|secret| !names::is_dns_subdomain(&secret.name)) {
            errors.push("spec.ssh.secretRef.name", format!("{:?} is not the name of a Secret", secret.name));
        }
        self.power.iter().for_each(|power| power.check(&mut errors));
        self.hypervisor.iter().for_each(|hypervisor| drop(hypervisor.parse(&mut errors)));
        if self.vm.is_some() && (self.hypervisor.is_some() || self.power.is_some()) {
            errors.push("spec.vm", "a VM can be neither a hypervisor nor have a power switch; remove that field");
        }
        let node_address = self.node_address.as_ref().and_then(|text| {
            errors.check("spec.nodeAddress", text.parse().map_err(|_| format!("{text:?} is not an IPv4 address")))
        });
        errors.or(node_address)
    }

    fn check_dial_out(&self, DialOut { credential_sha256: hash, network }: &DialOut, errors: &mut FieldErrors) {
        if hash.len() != 64 || !hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            errors.push("spec.ssh.dialOut.credentialSha256", "is no SHA-256; let `skerry host invite` fill it in");
        }
        if network.is_empty() || !names::is_label_value(network) {
            errors.push("spec.ssh.dialOut.network", "use 1 to 63 letters, digits, '-', '_' and '.'");
        }
        if self.ssh.bastion.is_some() {
            errors.push("spec.ssh.bastion", "a host that dials out needs no bastion; remove one of the two");
        }
        if self.hypervisor.is_some() {
            errors.push("spec.hypervisor", "the VMs of a host that dials out could not be reached; remove this field");
        }
        // The operator would send the BMC's password to whatever has that address on its own network.
        if self.power.as_ref().is_some_and(|power| power.secret_ref().is_some() && power.via.is_none()) {
            errors.push("spec.power.via", "the BMC of a host that dials out is behind its NAT; name a Host there");
        }
    }
}

/// Accepts an IP address or a DNS name.
pub fn check_address(text: &str) -> Result<(), String> {
    // A name of digits and dots alone is a mistyped address, which a resolver might read as some other machine's.
    let is_name =
        names::is_dns_subdomain(&text.to_ascii_lowercase()) && text.contains(|c: char| c.is_ascii_alphabetic());
    if is_name || text.parse::<IpAddr>().is_ok() {
        return Ok(());
    }
    Err(format!("{text:?} is neither an IP address nor a DNS name"))
}

pub fn check_login(text: &str) -> Result<(), String> {
    if names::is_login(text) {
        return Ok(());
    }
    Err(format!("{text:?} is not a login: use at most 32 letters, digits, '-', '_' and '.', starting with a letter"))
}
