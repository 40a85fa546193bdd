//! What makes a Host's machine exist and run: VMs with their hypervisors and images, and power switches.

pub mod bmc;
pub mod hypervisor;
pub mod images;
pub mod power;
pub mod sleep;
pub mod vm;
