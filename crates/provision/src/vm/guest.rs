//! One VM's life on its hypervisor.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde::Serialize;
use serde_json::json;
use skerry_api::amounts::MIB;
use skerry_api::names::spelling;
use skerry_api::skerry::VirtualMachine;

use super::images::Image;
use super::seed::Seed;
use crate::step::{self, Error, Machine};
use crate::template;
use crate::vanilla::fingerprint;

const RUNTIME: &str = include_str!("../../scripts/vm/runtime.sh");
const UNIT: &str = include_str!("../../templates/vm.service");
/// A start waits for those of the hypervisor's other VMs, and may read the whole image.
const DEADLINE: Duration = Duration::from_secs(600);
/// For QEMU's own memory, and its cache of the disk.
const MEMORY_OVERHEAD: u64 = 512 * MIB;
/// For the code that emulation has translated. With a quarter of this, a Kubernetes node spends its time translating anew.
const TRANSLATIONS: u64 = 1024 * MIB;

/// All that a hypervisor is told of a VM.
#[derive(Serialize)]
pub struct Guest<'a> {
    pub name: &'a str,
    pub vm: &'a VirtualMachine,
    pub emulates: bool,
    /// The hypervisor's own, one for each of the VM's.
    pub interfaces: Vec<&'a str>,
    /// The addresses that its cluster may move to it.
    pub floating: Vec<RangeInclusive<Ipv4Addr>>,
    /// Those of its cluster's pods.
    pub ranges: Vec<Ipv4Net>,

    // The rest is read only when it is made.
    #[serde(skip)]
    pub gateway: Option<Ipv4Addr>,
    #[serde(skip)]
    pub nameservers: &'a [IpAddr],
    #[serde(skip)]
    pub login: &'a str,
    /// The public key that logs in.
    #[serde(skip)]
    pub authorized_key: String,
    #[serde(skip)]
    pub takes_passwords: bool,
}

pub enum Started {
    /// With the public key of its SSH server.
    Running(String),
    LacksImage,
}

impl Guest<'_> {
    /// Changes with all that a start would change on a VM that is there.
    pub fn revision(&self) -> String {
        fingerprint(&(self, RUNTIME, UNIT))
    }

    /// Safe to repeat: a VM that is there keeps its disk and its host key, and runs on. One that is not there is made
    /// only if it `may_make`.
    pub async fn start(&self, hypervisor: &Machine, may_make: bool) -> Result<Started, Error> {
        const TASK: &str = "start the VM";
        let failed = |output: String| Error::Failed { step: TASK.into(), output };
        let (VirtualMachine { id, size, interfaces, image_sha256, .. }, name) = (self.vm, self.name);
        let seed = Seed::of(self).map_err(|error| failed(error.to_string()))?;
        let overhead = MEMORY_OVERHEAD + if self.emulates { TRANSLATIONS } else { 0 };
        let values = json!({
            "name": name, "id": id, "emulates": self.emulates, "memory_limit": size.memory_bytes + overhead,
            // Half a CPU more, for its disk and its network.
            "cpu_percent": u64::from(size.cpus) * 100 + 50,
        });
        let unit = template::render_text(UNIT, values).map_err(|error| failed(error.to_string()))?;
        let step = super::step(TASK, include_str!("../../scripts/vm/start.sh"))
            .deadline(DEADLINE)
            .set("id", id)
            .set("name", name)
            .set("may_make", may_make)
            .set("sha256", image_sha256)
            .set("emulates", self.emulates)
            .set("cpus", size.cpus)
            .set("memory_mib", size.memory_bytes / MIB)
            .set("disk_bytes", size.disk_bytes)
            .set_list("interfaces", &self.interfaces)
            .set_list("macs", interfaces.iter().map(|interface| &interface.mac))
            .set_list("addresses", interfaces.iter().map(|interface| interface.address.addr()))
            .set_list("floating", self.floating.iter().map(span))
            .set_list("ranges", &self.ranges)
            .set("host_key", seed.host_key)
            .set("user_data", seed.user_data)
            .set("meta_data", seed.meta_data)
            .set("network_config", seed.network_config)
            .set("unit", unit)
            .set("filters_unit", include_str!("../../templates/vm-filters.service").trim_end())
            .set("runtime", RUNTIME);
        let printed = hypervisor.run(step).await?;
        let key = step::pairs(&printed).find(|(key, _)| *key == "host_key");
        Ok(key.map_or(Started::LacksImage, |(_, key)| Started::Running(key.into())))
    }
}

/// As nftables takes it.
fn span(addresses: &RangeInclusive<Ipv4Addr>) -> String {
    let (first, last) = (addresses.start(), addresses.end());
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

pub async fn send_image(hypervisor: &Machine, name: &str, image: &Image) -> Result<(), Error> {
    let step = super::step(format!("send the image {name}"), include_str!("../../scripts/vm/send-image.sh"))
        .deadline(DEADLINE)
        .set("sha256", &image.file.sha256)
        .set("size", image.file.size)
        .set("format", spelling(&image.format));
    hypervisor.run(step.with_time_for(image.file.size).input_file(&image.file.path)?).await.map(drop)
}

/// Shuts it down, and keeps it down until it is started.
pub async fn stop(hypervisor: &Machine, id: &str) -> Result<(), Error> {
    hypervisor.run(super::step("stop the VM", include_str!("../../scripts/vm/stop.sh")).set("id", id)).await.map(drop)
}

/// Ends it at once, and erases its disk.
pub async fn destroy(hypervisor: &Machine, id: &str) -> Result<(), Error> {
    let step = super::step("delete the VM", include_str!("../../scripts/vm/destroy.sh")).deadline(DEADLINE);
    hypervisor.run(step.set("id", id)).await.map(drop)
}
