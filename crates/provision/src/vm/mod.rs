//! VMs on a hypervisor: QEMU under systemd, each with a user of its own and a throw-away overlay on its image.
//!
//! libvirt would add a daemon and its XML to every hypervisor, and cannot filter what a guest sends through macvtap.

mod guest;
mod header;
pub mod hypervisor;
mod images;
mod seed;

pub use guest::{Guest, Started, destroy, send_image, stop};
pub use images::{Error as ImageError, Image, ImageStore, known_images};

use crate::step::Step;

fn step(name: impl Into<String>, script: &'static str) -> Step {
    Step::new(name, script).using(include_str!("../../scripts/vm/library.sh"))
}
