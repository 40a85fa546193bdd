//! VMs under QEMU's emulation, and hosts that are switched by real BMC services.

mod inventory;
mod switches;
mod tenants;
