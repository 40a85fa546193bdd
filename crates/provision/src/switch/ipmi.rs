//! IPMI 2.0, by `ipmitool`. That knows the quirks of real BMCs, and can run on a bastion, where SSH would carry no UDP.

use async_trait::async_trait;
use skerry_api::skerry::{PowerState, PowerStatus};

use super::{Bmc, Button, Credentials, Error, PATIENCE};
use crate::step::{self, Machine, Step};

pub struct Ipmi {
    /// Where `ipmitool` runs.
    pub runner: Machine,
    /// Whether that is a Host, on which Skerry installs what it needs.
    pub may_install: bool,
    pub address: String,
    pub port: u16,
    pub credentials: Credentials,
}

impl Ipmi {
    async fn run(&self, order: &str) -> Result<String, Error> {
        let step = Step::new("run ipmitool", include_str!("../../scripts/switch/ipmi.sh"))
            .deadline(PATIENCE * if self.may_install { 6 } else { 2 })
            .set("may_install", self.may_install)
            .set("address", &self.address)
            .set("port", self.port)
            .set("username", &self.credentials.username)
            .set("password", &self.credentials.password)
            .set("order", order);
        let printed = self.runner.run(step).await.map_err(|error| match error {
            step::Error::TimedOut { .. } => Error::Silent("ipmitool timed out".into()),
            error => Error::Failed(format!("cannot be asked: {error}")),
        })?;
        match value(&printed, "failure") {
            Some("refused") => Err(Error::Refused),
            Some(_) => Err(Error::Silent("no IPMI 2.0 session could be opened".into())),
            None => Ok(printed),
        }
    }
}

fn value<'a>(printed: &'a str, key: &str) -> Option<&'a str> {
    step::pairs(printed).find(|pair| pair.0 == key).map(|(_, value)| value)
}

#[async_trait]
impl Bmc for Ipmi {
    async fn read(&self) -> Result<PowerStatus, Error> {
        let printed = self.run("status").await?;
        let state = match value(&printed, "state") {
            Some("on") => PowerState::On,
            Some("off") => PowerState::Off,
            _ => PowerState::Unknown,
        };
        // A BMC that does not measure says 0.
        let watts = value(&printed, "watts").and_then(|watts| watts.parse().ok()).filter(|watts| *watts > 0);
        Ok(PowerStatus { state, watts })
    }

    async fn press(&self, button: Button) -> Result<(), Error> {
        let order = match button {
            Button::On => "on",
            Button::ShutDown => "soft",
            Button::Off => "off",
        };
        self.run(order).await.map(drop)
    }
}
