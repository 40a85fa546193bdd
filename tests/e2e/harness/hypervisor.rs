//! Sandbox hosts that emulate VMs, with what `scripts/build-machine-fixtures.sh` has built.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{TestHome, shell};

impl TestHome {
    pub fn machine_fixture(&self, name: &str) -> PathBuf {
        let path = self.home.cache().join("sandbox/machine-fixtures").join(name);
        assert!(path.exists(), "{} is missing; `make machine-fixtures` builds it", path.display());
        path
    }

    /// Gives a sandbox host a repository from which Skerry can install what it needs for VMs and BMCs.
    pub fn offer_packages(&self, host: &str) {
        let (packages, disk) = (self.machine_fixture("packages"), self.home.path().join("sandbox/hosts").join(host));
        shell(&format!("cp -r {} {}/var/packages", packages.display(), disk.display()));
        self.on_host(host, "echo 'deb [trusted=yes] file:/var/packages ./' >/etc/apt/sources.list");
    }

    /// Makes a registered sandbox host a hypervisor, for the addresses from .200 to .209 and with these further settings.
    pub fn make_hypervisor(&self, host: &str, settings: Value) {
        self.offer_packages(host);
        let addresses = [format!("{}-{}", self.on_subnet(host, 200), self.on_subnet(host, 209))];
        let settings = super::extended(json!({"addresses": addresses, "emulate": true}), settings);
        self.patch(&format!("host/{host}"), json!({"spec": {"hypervisor": settings}}));
        self.wait_for_message(&format!("host/{host}"), "Ready", "it emulates VMs");
    }

    /// Adds the cloud image of Debian 13.
    pub fn add_image(&self, name: &str) {
        self.run(&["osimage", "add", name, self.machine_fixture("debian-13.qcow2").to_str().unwrap()]);
    }
}
