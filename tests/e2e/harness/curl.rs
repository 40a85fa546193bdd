//! Requests for the dashboard's pages.

use std::process::Command;

use super::{TestHome, output};

impl TestHome {
    /// The status and the body. It trusts the embedded management cluster's CA.
    pub fn curl(&self, url: &str, arguments: &[&str]) -> (u16, String) {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--noproxy", "*", "-w", "%{http_code}", "--cacert"]);
        let answer = output(curl.arg(self.home.path().join("plane/pki/ca.crt")).arg(url).args(arguments)).unwrap();
        let (body, status) = answer.split_at(answer.len() - 3);
        (status.parse().unwrap(), body.into())
    }
}
