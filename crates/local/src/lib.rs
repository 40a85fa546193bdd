//! What Skerry runs on the user's own machine: the embedded management cluster and the sandbox, both kept in a
//! [`Home`].

mod error;
mod home;
pub mod management;
mod owner;
mod pins;
mod process;
pub mod sandbox;

pub use error::Error;
pub use home::Home;
pub use management::ManagementCluster;
pub use owner::{is_root, write_private};
pub use sandbox::{HostOptions, SYSFS_MOUNT, Sandbox, SandboxHost};
