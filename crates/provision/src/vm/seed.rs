//! What cloud-init reads at a VM's first boot, from its NoCloud disk. JSON is YAML, and keeps text as text.

use serde_json::{Map, Value, json};

use super::guest::Guest;
use crate::transport::keys;

pub struct Seed {
    /// The public half of the one in `user_data`.
    pub host_key: String,
    pub user_data: String,
    pub meta_data: String,
    pub network_config: String,
}

impl Seed {
    /// With a new host key.
    pub fn of(guest: &Guest) -> Result<Self, keys::Error> {
        let private = keys::generate()?;
        let host_key = keys::public_half(&private)?;
        let user_data = json!({
            "users": [{
                "name": guest.login,
                "shell": "/bin/bash",
                "sudo": "ALL=(ALL) NOPASSWD:ALL",
                "ssh_authorized_keys": [guest.authorized_key],
            }],
            "disable_root": guest.login != "root",
            "ssh_pwauth": guest.takes_passwords,
            "ssh_keys": {"ed25519_private": private, "ed25519_public": format!("{host_key}\n")},
            "manage_etc_hosts": "localhost",
        });
        Ok(Self {
            host_key,
            user_data: format!("#cloud-config\n{user_data}"),
            meta_data: json!({"instance-id": format!("skerry-{}", guest.vm.id), "local-hostname": guest.name})
                .to_string(),
            network_config: network(guest).to_string(),
        })
    }
}

fn network(guest: &Guest) -> Value {
    let mut ethernets = Map::new();
    for (at, interface) in guest.vm.interfaces.iter().enumerate() {
        let name = format!("eth{at}");
        // The hypervisor lets no IPv6 through.
        let mut settings = json!({
            "match": {"macaddress": interface.mac}, "set-name": name, "addresses": [interface.address],
            "accept-ra": false, "link-local": [],
        });
        if at == 0 {
            settings["routes"] = Value::from_iter(guest.gateway.map(|via| json!({"to": "0.0.0.0/0", "via": via})));
            settings["nameservers"] = json!({"addresses": guest.nameservers});
        }
        ethernets.insert(name, settings);
    }
    json!({"version": 2, "ethernets": ethernets})
}
