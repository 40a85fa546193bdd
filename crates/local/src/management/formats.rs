//! A home as a release left it.

use std::fs;

use super::*;
use crate::Sandbox;

#[test]
fn the_stored_home_opens_and_keeps_its_keys() {
    let folder = skerry_testing::copy_of_fixture("home-v1");
    let home = Home::new(folder.path(), folder.path().join("cache")).unwrap();
    let management = ManagementCluster::new(&home);
    assert!(home.id().unwrap().is_some());
    assert!(home.ssh_public_key().unwrap().starts_with("ssh-ed25519 "));
    assert_eq!(home.remembered_pins().unwrap().unwrap(), Path::new("/etc/skerry-pins.txt"));
    assert_eq!((management.processes().unwrap().components.len(), management.is_running()), (5, false));
    let hosts = Sandbox::open(&home).unwrap().hosts().unwrap();
    assert_eq!(
        Vec::from_iter(hosts.iter().map(|host| (&*host.name, host.running))),
        ["a", "b", "c"].map(|name| (name, false))
    );

    credentials::write(&home, &management.layout, &management.endpoints().unwrap().unwrap()).unwrap();
    let ca = serde_json::to_string(&fs::read_to_string(management.layout.pki("ca.crt")).unwrap()).unwrap();
    assert!(String::from_utf8(skerry_testing::fixture("home-v1/plane/keys.json")).unwrap().contains(&ca));
}
