//! Virtual machines: what a pool asks for, and what the allocator has made of it.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use ipnet::Ipv4Net;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::amounts::{MIB, Resource};
use crate::field::FieldErrors;
use crate::names;
use crate::wording::count;

pub const GIB: u64 = 1 << 30;
/// The `skerry.dev/type` that ClusterSlice's requests ask for VMs by.
pub const VM_TYPE: &str = "vm";
const DEFAULT_SIZE: Size = Size { cpus: 2, memory_bytes: 4 * GIB, disk_bytes: 20 * GIB };
/// QEMU needs further settings for more.
const MAX_CPUS: u32 = 255;
const MIN_BYTES: u64 = 256 * MIB;
const MAX_BYTES: u64 = 1 << 50;

/// The VMs that a pool is made of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Vm {
    /// The name of an OSImage. In a slice, osimage names it if this does not.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image: String,
    /// 2 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 255))]
    pub cpus: Option<u32>,
    /// 4Gi if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// 20Gi if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<String>,
}

impl Vm {
    /// Of one that has passed its [check](Self::check).
    pub fn size(&self) -> Size {
        let bytes = |text: &Option<String>| parse_bytes(text.as_ref()?).ok();
        Size {
            cpus: self.cpus.unwrap_or(DEFAULT_SIZE.cpus),
            memory_bytes: bytes(&self.memory).unwrap_or(DEFAULT_SIZE.memory_bytes),
            disk_bytes: bytes(&self.disk).unwrap_or(DEFAULT_SIZE.disk_bytes),
        }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.image, self.size()) == (&other.image, other.size())
    }

    pub(super) fn check(&self, path: &str, errors: &mut FieldErrors) {
        if !names::is_dns_subdomain(&self.image) {
            errors.push(format!("{path}.image"), "needs the name of an image; `skerry osimage list` shows them");
        }
        if self.cpus.is_some_and(|cpus| !(1..=MAX_CPUS).contains(&cpus)) {
            errors.push(format!("{path}.cpus"), format!("is outside 1 to {MAX_CPUS}"));
        }
        for (field, text) in [("memory", &self.memory), ("disk", &self.disk)] {
            errors.check(format!("{path}.{field}"), text.as_deref().map(parse_bytes).transpose());
        }
    }
}

/// Reads an amount of memory or disk, and rounds it up to whole mebibytes.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    match Resource::Memory.parse(text.trim()) {
        Some(bytes @ MIN_BYTES..=MAX_BYTES) => Ok(bytes.next_multiple_of(MIB)),
        Some(_) => Err(format!("{text:?} is outside 256Mi to 1Pi; write it like 512Mi or 4Gi")),
        None => Err(format!("{text:?} is not a quantity; write it like 512Mi or 4Gi")),
    }
}

/// As [`parse_bytes`] reads it.
pub fn format_bytes(bytes: u64) -> String {
    if bytes.is_multiple_of(GIB) { format!("{}Gi", bytes / GIB) } else { format!("{}Mi", bytes / MIB) }
}

/// What a VM takes, or what a hypervisor has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Size {
    /// Virtual CPUs.
    pub cpus: u32,
    /// Memory.
    pub memory_bytes: u64,
    /// Disk.
    pub disk_bytes: u64,
}

impl Size {
    pub fn times(self, count: u32) -> Self {
        Self {
            cpus: self.cpus.saturating_mul(count),
            memory_bytes: self.memory_bytes.saturating_mul(count.into()),
            disk_bytes: self.disk_bytes.saturating_mul(count.into()),
        }
    }

    /// The larger of each.
    pub fn at_least(self, other: Self) -> Self {
        Self {
            cpus: self.cpus.max(other.cpus),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            disk_bytes: self.disk_bytes.max(other.disk_bytes),
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cpus: self.cpus.saturating_add(other.cpus),
            memory_bytes: self.memory_bytes.saturating_add(other.memory_bytes),
            disk_bytes: self.disk_bytes.saturating_add(other.disk_bytes),
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [memory, disk] = [self.memory_bytes, self.disk_bytes].map(format_bytes);
        write!(f, "{}, {memory} of memory and {disk} of disk", count(self.cpus, "CPU"))
    }
}

/// A VM, and the room that it has on its hypervisor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VirtualMachine {
    /// What its hypervisor knows it by. Names are reused, and this is not.
    #[schemars(pattern(crate::patterns::VM_ID))]
    pub id: String,
    /// The Host that runs it.
    pub hypervisor: String,
    /// The name of the OSImage that it was made from.
    pub image: String,
    /// The hash that this had then.
    #[schemars(pattern(crate::patterns::SHA256))]
    pub image_sha256: String,
    #[serde(flatten)]
    pub size: Size,
    /// The first is for SSH and cluster traffic.
    #[schemars(length(min = 1, max = 2))]
    pub interfaces: Vec<Interface>,
}

impl VirtualMachine {
    pub fn is_like(&self, asked: &Vm) -> bool {
        (&self.image, self.size) == (&asked.image, asked.size())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Interface {
    /// With the length of its subnet's prefix.
    #[schemars(with = "String")]
    pub address: Ipv4Net,
    /// As 02:53:c0:00:02:32.
    #[schemars(pattern(crate::patterns::MAC))]
    pub mac: String,
}

/// Reads a MAC address with colons or hyphens, and writes it in lower case with colons.
pub fn parse_mac(text: &str) -> Result<String, String> {
    let byte = |part: &str| u8::from_str_radix(part, 16).ok().filter(|_| part.len() == 2 && !part.starts_with('+'));
    let bytes: Option<Vec<_>> = text.trim().split([':', '-']).map(byte).collect();
    match bytes.filter(|bytes| bytes.len() == 6) {
        Some(bytes) if bytes[0] & 1 == 1 || bytes == [0; 6] => {
            Err(format!("{text:?} cannot be one interface's address"))
        }
        Some(bytes) => Ok(Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(":")),
        None => Err(format!("{text:?} is not a MAC address like 66:16:91:ec:02:05")),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VmStatus {
    /// The fingerprint of the settings that its hypervisor has for it.
    pub revision: String,
    /// When it was first seen to be started.
    pub started: Time,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_without_a_unit_is_refused_and_not_taken_for_bytes() {
        assert_eq!(["4Gi", " 512Mi", "1G"].map(parse_bytes), [4 * GIB, 512 * MIB, 954 * MIB].map(Ok));
        for text in ["4", "4096", "4GB", "4 Gi", "-1Gi", "", "9Ei"] {
            assert!(parse_bytes(text).unwrap_err().contains("write it like"), "{text}");
        }
    }

    #[test]
    fn a_mac_is_read_as_people_write_it() {
        assert_eq!(parse_mac("66-16-91-EC-02-05").unwrap(), "66:16:91:ec:02:05");
        for text in ["66:16:91:ec:02", "01:00:5e:00:00:01", "00:00:00:00:00:00", "66:16:91:ec:02:+5", "x"] {
            assert!(parse_mac(text).is_err(), "{text}");
        }
    }
}
