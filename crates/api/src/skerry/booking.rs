//! The hosts that are set aside for a Cluster whose lease begins later.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

use crate::keys::{self, annotation};

/// It is a preference, and no claim: a host that fails meanwhile is made up for by another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Booking(pub Vec<Booked>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Booked {
    pub pool: String,
    /// The Host or, for a VM, its hypervisor.
    pub host: String,
    /// A VM's address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Ipv4Addr>,
}

#[derive(Serialize, Deserialize)]
enum Versioned {
    #[serde(rename = "v1")]
    V1(Booking),
}

impl Booking {
    /// One that cannot be read is a booking all the same, whose hosts are chosen anew.
    pub fn of(cluster: &impl kube::Resource) -> Option<Self> {
        let text = keys::annotation_of(cluster, annotation::BOOKING)?;
        Some(serde_json::from_str(text).map(|Versioned::V1(booking)| booking).unwrap_or_default())
    }

    pub fn to_annotation(&self) -> String {
        serde_json::json!(Versioned::V1(self.clone())).to_string()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn version_1_opens() {
        let text = String::from_utf8(skerry_testing::fixture("booking-v1.json")).unwrap();
        let object: ConfigMap = from_value(json!({"metadata": {"annotations": {annotation::BOOKING: text}}})).unwrap();
        let hosts = Booking::of(&object).unwrap().0.into_iter().map(|booked| (booked.host, booked.address));
        assert_eq!(Vec::from_iter(hosts), [("a".into(), None), ("rack1".into(), Some([192, 0, 2, 50].into()))]);
    }
}
