//! A simulated cluster's etcd: who its members are, and whether enough of them run.

use std::net::Ipv4Addr;

use serde_json::json;

use crate::machine::Printed;
use crate::script::Call;
use crate::world::Model;

pub struct Member {
    pub id: u64,
    /// Empty until it has first started.
    pub name: String,
    pub address: Ipv4Addr,
    pub is_learner: bool,
}

impl Model {
    /// Whether the machine runs a voting member, and so do most of the others.
    pub fn serves_etcd(&self, address: Ipv4Addr) -> bool {
        let claim = self.machines[&address].disk.claim.as_ref();
        let Some(cluster) = claim.and_then(|claim| self.clusters.get(claim)) else { return false };
        let voters = Vec::from_iter(cluster.members.iter().filter(|member| !member.is_learner));
        let runs = |member: &&&Member| {
            let machine = &self.machines[&member.address];
            machine.runs("etcd") && machine.disk.claim.as_ref() == claim
        };
        let running = Vec::from_iter(voters.iter().filter(runs).map(|member| member.address));
        running.contains(&address) && 2 * running.len() > voters.len()
    }

    pub fn start_etcd(&mut self, address: Ipv4Addr, unit: &str) -> Result<(), String> {
        let data = unit.split(['"', ' ']).find_map(|word| word.strip_prefix("--data-dir=")).unwrap();
        let machine = self.machine(address);
        if machine.disk.etcd_data.contains(data) {
            return Ok(());
        }
        let (name, start) = (machine.name.clone(), machine.disk.etcd_start.ok_or("etcd.env is missing")?);
        let members = &mut self.cluster_of(address).members;
        if start == "new" {
            if !std::mem::replace(members, vec![Member { id: 1, name: name.clone(), address, is_learner: false }])
                .is_empty()
            {
                self.violations.push(format!("{name} bootstrapped a second etcd for its cluster"));
            }
        } else {
            let awaited = members.iter_mut().find(|member| member.address == address && member.name.is_empty());
            awaited.ok_or("etcd has no data, and no cluster awaits it")?.name = name;
        }
        let disk = &mut self.machine(address).disk;
        disk.etcd_data.insert(data.into());
        disk.etcd_start = Some("existing");
        Ok(())
    }

    pub fn etcd(&mut self, address: Ipv4Addr, call: &Call) -> Printed {
        let (serves, machine) = (self.serves_etcd(address), self.machine(address));
        let has_data = machine.disk.etcd_data.contains(call.get("data"));
        match call.get("action") {
            "observe" if serves => {
                let list = |Member { id, name, address, is_learner }: &Member| json!({"ID": id, "name": name, "peerURLs": [format!("https://{address}:2380")], "isLearner": is_learner});
                let members = Vec::from_iter(self.cluster_of(address).members.iter().map(list));
                return Ok(format!("data=yes\nmembers={}\n", json!({"members": members})));
            }
            "observe" => return Ok(if has_data { "data=yes\n" } else { "" }.into()),
            "found" if has_data => {}
            "found" if call.get("snapshot").is_empty() => {
                machine.stop(&["apiserver", "etcd"]);
                machine.disk.etcd_start = Some("new");
            }
            "introduce" => machine.disk.etcd_start = Some("existing"),
            "stop" => machine.stop(&["apiserver", "etcd"]),
            "clear" => {
                machine.stop(&["etcd"]);
                machine.disk.etcd_data.remove(call.get("data"));
                let name = machine.name.clone();
                if has_data && self.cluster_of(address).members.iter().any(|member| member.name == name) {
                    self.violations.push(format!("the data of {name} was cleared while it was a member of etcd"));
                }
            }
            "save" | "change" if !serves => return Err("context deadline exceeded".into()),
            "save" => drop(machine.disk.files.insert(call.get("snapshot").into(), "a simulated snapshot".into())),
            "change" => self.change_members(address, call.list("arguments"))?,
            action => self.violations.push(format!("etcd's action {action} has no model")),
        }
        Ok(String::new())
    }

    fn change_members(&mut self, via: Ipv4Addr, arguments: &[String]) -> Result<(), String> {
        let members = &mut self.cluster_of(via).members;
        if arguments[0] == "add" {
            let url = arguments.iter().find_map(|argument| argument.strip_prefix("--peer-urls=https://")).unwrap();
            let address = url.split(':').next().unwrap().parse().unwrap();
            if members.iter().any(|member| member.address == address || member.is_learner) {
                return Err("the peer exists already, or there are too many learners".into());
            }
            let id = members.iter().map(|member| member.id).max().unwrap_or(0) + 1;
            let is_learner = arguments.iter().any(|argument| argument == "--learner");
            members.push(Member { id, name: String::new(), address, is_learner });
        } else {
            let named = members.iter().position(|member| format!("{:x}", member.id) == arguments[1]);
            let index = named.ok_or("member not found")?;
            match (arguments[0].as_str(), &mut members[index]) {
                ("remove", _) => drop(members.remove(index)),
                (_, member) if member.is_learner && !member.name.is_empty() => member.is_learner = false,
                _ => return Err("can only promote a learner member which is in sync with leader".into()),
            }
        }
        if !self.serves_etcd(via) {
            self.violations.push(format!("etcd lost its quorum by `member {}`", arguments.join(" ")));
        }
        Ok(())
    }
}
