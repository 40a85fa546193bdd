//! A second network, behind a NAT. Its hosts can dial this machine, and nothing outside can dial them. The switch's own
//! network namespace is the router, so nothing changes on this machine.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::network::{beside, change, mac};
use super::state::State;
use super::tool;
use crate::error::{Error, Result};
use crate::process::Process;

/// The same in every sandbox, as it is behind many a real router.
pub(super) const INSIDE: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(192, 168, 77, 0), 24);
/// On the sandbox's subnet, the NAT has one of these two.
const OUTSIDE: [u8; 2] = [2, 3];

/// What can befall a site's way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uplink {
    /// Packets vanish, and nobody is told.
    Cut,
    Restored,
    /// The NAT gets another outside address, and forgets its connections.
    Renumbered,
}

fn parts(state: &State) -> Result<(&Process, Ipv4Addr)> {
    let parts = state.running_switch().zip(state.subnet);
    parts.map(|(switch, subnet)| (&switch.process, subnet.addr())).ok_or(Error::NoNat)
}

/// Does nothing if it runs.
pub(super) fn start(state: &State) -> Result<()> {
    let (switch, subnet) = parts(state)?;
    let (outside, inside) = (beside(subnet, OUTSIDE[0]), beside(INSIDE.addr(), 1));
    tool::find("nft")?;
    change("start the NAT", &[&"start_nat", &switch.pid, &outside, &beside(subnet, 1), &inside, &mac(outside)])
}

pub(super) fn set_uplink(state: &State, uplink: Uplink) -> Result<()> {
    if !state.hosts.values().any(|host| INSIDE.contains(&host.address) && host.running().is_some()) {
        return Err(Error::NoNat);
    }
    let ((switch, subnet), action) = (parts(state)?, "change the NAT's uplink");
    match uplink {
        Uplink::Cut => change(action, &[&"cut_uplink", &switch.pid]),
        Uplink::Restored => change(action, &[&"restore_uplink", &switch.pid]),
        Uplink::Renumbered => {
            let [one, other] = OUTSIDE.map(|last| beside(subnet, last));
            change(action, &[&"renumber_nat", &switch.pid, &one, &other, &beside(subnet, 1)])
        }
    }
}

/// Whether the host's sshd answers, as seen from its own network.
pub(super) fn greets(init: &Process) -> bool {
    const KNOCK: &str = "exec 3<>/dev/tcp/127.0.0.1/22 && read -r -t 5 -n 4 said <&3 && [ \"$said\" = SSH- ]";
    tool::command("nsenter").is_ok_and(|mut nsenter| {
        nsenter.arg(format!("--target={}", init.pid)).args(["--net", "bash", "-c", KNOCK]);
        tool::run("reach the host's sshd", &mut nsenter).is_ok()
    })
}
