//! What the scripts for VMs do to a simulated hypervisor. Each VM is one more simulated machine.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use crate::machine::{Machine, Printed};
use crate::script::{Call, Script};
use crate::world::Model;

/// That of every simulated hypervisor's VMs. Nothing listens there, so they can be plain machines only.
pub const VM_SUBNET: &str = "198.51.100";

#[derive(Default)]
pub struct Hypervisor {
    /// By hash.
    pub images: BTreeSet<String>,
    /// By id: each one's address and host key.
    pub vms: BTreeMap<String, (Ipv4Addr, String)>,
}

impl Model {
    pub fn run_on_hypervisor(&mut self, address: Ipv4Addr, call: &Call) -> Printed {
        let Machine { hypervisor, tally, .. } = self.machines.get_mut(&address).unwrap();
        let (id, image) = (call.get("id"), call.get("sha256"));
        match call.script {
            Script::Hypervisor => {
                hypervisor.images.retain(|image| call.list("images").contains(image));
                let vms = String::from_iter(hypervisor.vms.keys().map(|id| format!("vm={id}\n")));
                return Ok(format!("free_bytes={}\ninterface=br0\naddress=br0 {VM_SUBNET}.1/24\n{vms}", 1_u64 << 40));
            }
            Script::Retire if hypervisor.vms.is_empty() => hypervisor.images.clear(),
            Script::SendImage if hypervisor.images.insert(image.into()) => {
                *tally.entry("image".into()).or_default() += 1
            }
            Script::StartVm if let Some((_, key)) = hypervisor.vms.get(id) => return Ok(format!("host_key={key}\n")),
            Script::StartVm if call.get("may_make") != "true" => return Err("the hypervisor does not have it".into()),
            Script::StartVm if !hypervisor.images.contains(image) => return Ok("lacks=image\n".into()),
            Script::StartVm => {
                let (name, own) = (call.get("name"), call.get("addresses").parse().unwrap());
                hypervisor.vms.insert(id.into(), (own, call.get("host_key").into()));
                *tally.entry("VM".into()).or_default() += 1;
                let host_key = Some(call.get("host_key").into());
                if let Some(other) =
                    self.machines.insert(own, Machine { name: name.into(), host_key, ..Default::default() })
                {
                    self.violations.push(format!("{name} was given the address of {}", other.name));
                }
                return Ok(format!("host_key={}\n", call.get("host_key")));
            }
            Script::DestroyVm if let Some((own, _)) = hypervisor.vms.remove(id) => {
                *tally.entry("destroyed".into()).or_default() += 1;
                self.machines.remove(&own);
            }
            _ => {}
        }
        Ok(String::new())
    }
}
