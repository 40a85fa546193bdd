//! Switches machines on and off: through a BMC by Redfish or IPMI, and by Wake-on-LAN.

mod certificate;
mod ipmi;
mod redfish;

use std::net::Ipv4Addr;
use std::time::Duration;

use async_trait::async_trait;
pub use ipmi::Ipmi;
pub use redfish::Redfish;
pub use reqwest::Url;
use skerry_api::skerry::PowerStatus;

use crate::step::{self, Machine, Step};

/// For one request to a BMC.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("refused the username or the password")]
    Refused,
    #[error("does not answer ({0})")]
    Silent(String),
    #[error("has a certificate that cannot be verified ({0})")]
    Untrusted(String),
    #[error("{0}")]
    Failed(String),
}

/// It is not `Debug`, as it holds a password.
#[derive(Clone, PartialEq)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    On,
    /// Asks the operating system to shut down.
    ShutDown,
    /// Cuts the power.
    Off,
}

#[async_trait]
pub trait Bmc: Send + Sync {
    async fn read(&self) -> Result<PowerStatus, Error>;

    /// Returns once the BMC has taken the order, which may be before it has carried it out.
    async fn press(&self, button: Button) -> Result<(), Error>;
}

/// Has `neighbour`, which is on the same subnet, wake the machine with these addresses.
pub async fn wake(neighbour: &Machine, address: Ipv4Addr, mac: &str) -> Result<(), step::Error> {
    let step = Step::new("send the Wake-on-LAN packet", include_str!("../../scripts/switch/wake.sh"));
    neighbour.run(step.set("address", address).set("mac", mac).deadline(PATIENCE)).await.map(drop)
}

/// Returns once the shutdown has been ordered.
pub async fn shut_down(machine: &Machine) -> Result<(), step::Error> {
    let step = Step::new("shut the machine down", include_str!("../../scripts/switch/shut-down.sh"));
    machine.run(step.deadline(PATIENCE)).await.map(drop)
}
