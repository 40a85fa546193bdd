//! How a Host's machine is switched on and off.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Host, SecretRef, check_address};
use crate::field::FieldErrors;
use crate::names;
use crate::wording::count;

/// The type of the condition that says whether a Host's switch works.
pub const POWER_READY: &str = "PowerReady";
const IPMI_PORT: u16 = 623;

/// It has exactly one of redfish, ipmi and wakeOnLan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PowerSwitch {
    /// A BMC that speaks Redfish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redfish: Option<Redfish>,
    /// A BMC that speaks IPMI 2.0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ipmi: Option<Ipmi>,
    /// A packet from a host on the same subnet switches it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake_on_lan: Option<WakeOnLan>,
    /// A Host that reaches the BMC, or sends the packet. By default the BMC is reached as this host is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// What the machine draws when idle. Where no BMC measures it, the energy that sleep saves is estimated from this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub idle_watts: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Redfish {
    /// The BMC, or one of its systems.
    pub url: String,
    /// A Secret in skerry-system with username and password.
    pub secret_ref: SecretRef,
    /// In PEM: the BMC's own certificate, or its CA's. If absent, the system's CAs are trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ipmi {
    /// The BMC's address, which :PORT may follow.
    pub address: String,
    /// A Secret in skerry-system with username and password.
    pub secret_ref: SecretRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WakeOnLan {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PowerStatus {
    /// Whether the machine is on.
    pub state: PowerState,
    /// What it draws, where its BMC says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watts: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PowerState {
    On,
    Off,
    Unknown,
}

impl PowerSwitch {
    /// That of its BMC, if it has one.
    pub fn secret_ref(&self) -> Option<&SecretRef> {
        self.redfish.as_ref().map(|redfish| &redfish.secret_ref).or(self.ipmi.as_ref().map(|ipmi| &ipmi.secret_ref))
    }

    pub(super) fn check(&self, errors: &mut FieldErrors) {
        let given = [self.redfish.is_some(), self.ipmi.is_some(), self.wake_on_lan.is_some()];
        if given.into_iter().filter(|is_given| *is_given).count() != 1 {
            errors.push("spec.power", "needs exactly one of redfish, ipmi and wakeOnLan");
        }
        if let Some(secret) = self.secret_ref().filter(|secret| !names::is_dns_subdomain(&secret.name)) {
            errors.push("spec.power", format!("{:?} is not the name of a Secret", secret.name));
        }
        errors.check("spec.power.ipmi.address", self.ipmi.as_ref().map(Ipmi::target).transpose());
        let Some(Redfish { url, ca_bundle, .. }) = &self.redfish else { return };
        if url.contains('@') {
            errors.push("spec.power.redfish.url", "may hold no credentials; put them in the Secret");
        } else if !url.starts_with("https://") && !url.starts_with("http://") {
            errors.push("spec.power.redfish.url", "is not a URL like https://192.0.2.21");
        }
        if ca_bundle.as_ref().is_some_and(|bundle| !bundle.contains("-----BEGIN CERTIFICATE-----")) {
            errors.push("spec.power.redfish.caBundle", "holds no certificate; give PEM as it is, not in Base64");
        }
    }
}

impl Ipmi {
    /// The BMC's address and port.
    pub fn target(&self) -> Result<(String, u16), String> {
        let has_port = self.address.parse::<std::net::IpAddr>().is_err();
        let split = self.address.rsplit_once(':').filter(|_| has_port);
        let (address, port) = split.map_or((&*self.address, Ok(IPMI_PORT)), |(address, port)| (address, port.parse()));
        let address = address.trim_matches(['[', ']']);
        match (check_address(address), port) {
            (Ok(()), Ok(port @ 1..)) => Ok((address.into(), port)),
            _ => Err(format!("{:?} is not an ADDRESS or ADDRESS:PORT", self.address)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerAction {
    On,
    /// A clean shutdown, and if that does not happen, a cut.
    Off,
    /// Off, and then on.
    Cycle,
}

/// Written as `on`, `off` or `cycle`, or with `force-` in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerOrder {
    pub action: PowerAction,
    /// Whether it holds for a host that is in use.
    pub is_forced: bool,
}

impl PowerOrder {
    /// Whether a host that runs so many `vms` may be given the order.
    pub fn check(self, host: &Host, vms: usize) -> Result<(), String> {
        let remedy = "use --force to cut it off all the same";
        match host.claim() {
            _ if !host.can_be_switched() => Err("it has no power switch; set spec.power on its Host".into()),
            _ if self.is_forced || self.action == PowerAction::On => Ok(()),
            Some(claim) => Err(format!("it serves the cluster {}/{}; {remedy}", claim.namespace, claim.name)),
            None if vms > 0 => Err(format!("it runs {}; {remedy}", count(vms, "VM"))),
            None => Ok(()),
        }
    }
}

impl FromStr for PowerOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let forced = text.strip_prefix("force-");
        let action = match forced.unwrap_or(text) {
            "on" => PowerAction::On,
            "off" => PowerAction::Off,
            "cycle" => PowerAction::Cycle,
            _ => return Err(format!("{text:?} is none of on, off and cycle")),
        };
        Ok(Self { action, is_forced: forced.is_some() })
    }
}

impl fmt::Display for PowerOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match self.action {
            PowerAction::On => "on",
            PowerAction::Off => "off",
            PowerAction::Cycle => "cycle",
        };
        write!(f, "{}{action}", if self.is_forced { "force-" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_bmc_s_address_may_have_a_port() {
        let target = |address: &str| {
            let ipmi: Ipmi = from_value(json!({"address": address, "secretRef": {"name": "a"}})).unwrap();
            ipmi.target().map(|(address, port)| format!("{address} {port}")).unwrap_or_default()
        };
        assert_eq!(["bmc.example", "192.0.2.9:6230"].map(target), ["bmc.example 623", "192.0.2.9 6230"]);
        assert_eq!(["2001:db8::9", "[2001:db8::9]:1"].map(target), ["2001:db8::9 623", "2001:db8::9 1"]);
        assert_eq!(["-E", "a b", "a:0", "ipmi://a"].map(target), [""; 4]);
    }
}
