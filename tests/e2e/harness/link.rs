//! The link between this machine, where the operator runs, and a sandbox. Traffic between its hosts does not cross it.

use serde_json::Value;

use super::{TestHome, shell};

pub struct Link(String);

impl Link {
    pub fn to(test: &TestHome, host: &str) -> Self {
        let route: Value = serde_json::from_str(&shell(&format!("ip -j route get {}", test.address_of(host)))).unwrap();
        Self(route[0]["dev"].as_str().unwrap().into())
    }

    /// The bytes that have gone to the hosts so far, and those that have come from them, with all headers.
    pub fn bytes(&self) -> [u64; 2] {
        let link: Value = serde_json::from_str(&shell(&format!("ip -j -s link show dev {}", self.0))).unwrap();
        ["tx", "rx"].map(|way| link[0]["stats64"][way]["bytes"].as_u64().unwrap())
    }

    /// The same for what crosses it during `work`.
    pub fn bytes_of(&self, work: impl FnOnce()) -> [u64; 2] {
        let before = self.bytes();
        work();
        let after = self.bytes();
        [after[0] - before[0], after[1] - before[1]]
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
