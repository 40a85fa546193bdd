//! Which pod each of this node's addresses was last given to. A pod's status says so too late, and after a reboot wrongly.
//!
//! It is a file for each address, so that it outlasts the agent, and like the addresses themselves ends with a reboot.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::Path;
use std::{fs, io};

const FOLDER: &str = "/run/skerry/policy/addresses";

pub fn record(address: Ipv4Addr, uid: &str) -> io::Result<()> {
    let (folder, draft) = (Path::new(FOLDER), format!("{address}.draft"));
    fs::create_dir_all(folder)?;
    fs::write(folder.join(&draft), uid)?;
    fs::rename(folder.join(draft), folder.join(address.to_string()))
}

/// The UID of each address's pod.
pub fn recorded() -> io::Result<BTreeMap<Ipv4Addr, String>> {
    fs::create_dir_all(FOLDER)?;
    let mut found = BTreeMap::new();
    for file in fs::read_dir(FOLDER)? {
        let file = file?;
        if let Ok(address) = file.file_name().to_string_lossy().parse() {
            found.insert(address, fs::read_to_string(file.path())?);
        }
    }
    Ok(found)
}
