//! The gateway's address, and the names that a CONNECT request asks it for.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

// No resolver answers for `.invalid`, so a client that ignores its proxy reaches nobody else.
pub(crate) const LINKS: &str = ".link-v1.skerry.invalid";
pub(crate) const HOSTS: &str = ".hosts.skerry.invalid";
const CLUSTERS: &str = ".clusters.skerry.invalid";

/// A cluster's API, for a client that has the gateway as its proxy.
pub fn cluster_url(id: &str) -> String {
    format!("https://{id}{CLUSTERS}")
}

/// The id in the host name of a [`cluster_url`].
pub fn cluster_id(host: &str) -> Option<&str> {
    host.strip_suffix(CLUSTERS)
}

/// A DNS name or an IP address, and a port. It holds no quote or space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(String);

impl Address {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let is_port = |port: &str| !port.starts_with('+') && port.parse::<u16>().is_ok_and(|port| port != 0);
        let is_valid = match text.parse::<SocketAddr>() {
            Ok(address) => !address.ip().is_unspecified() && address.port() != 0,
            Err(_) => text.split_once(':').is_some_and(|(name, port)| is_name(name) && is_port(port)),
        };
        let remedy = "give the name or IP address that hosts will dial, and the port, such as skerry.example:6444";
        is_valid.then(|| Self(text.into())).ok_or(remedy)
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_a_port_and_nothing_that_a_shell_would_read() {
        for text in ["lab.example:6444", "192.0.2.1:443", "[2001:db8::1]:443"] {
            assert_eq!(text.parse::<Address>().unwrap().as_str(), text);
        }
        for text in ["", "lab.example", ":1", "a:0", "a:+1", "a:65536", "0.0.0.0:1", "-k:1", "a'b:1", "a b:1", "u@a:1"]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
