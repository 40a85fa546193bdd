//! Installing the service by which a machine dials out, and removing it. A release erases all that is named `skerry…`,
//! and the dialer must outlast that, so its unit and folders are named `dial-skerry`.

use crate::image;
use crate::step::{self, Machine, Step, Variables};
use crate::transport::AuthorizedKey;

const FOLDERS: &str = include_str!("../scripts/dial-out/folders.sh");

pub struct Installer<'a> {
    pub gateway: &'a str,
    pub pin: &'a str,
    pub invitation: &'a str,
    /// The login that gets the key.
    pub user: &'a str,
    pub key: &'a AuthorizedKey,
}

impl Installer<'_> {
    /// For Bash's standard input.
    pub fn script(&self) -> String {
        let variables = Variables::default()
            .set("gateway", self.gateway)
            .set("pin", self.pin)
            .set("invitation", self.invitation)
            .set("login", self.user)
            .set("key", self.key)
            .set("loader", image::LOADER)
            .set("authorize", include_str!("../scripts/authorize.sh"));
        format!("{variables}{FOLDERS}{}", include_str!("../scripts/dial-out/join.sh"))
    }
}

/// The dialer itself runs on until the gateway refuses it, so this login goes on working.
pub async fn uninstall(machine: &Machine) -> Result<(), step::Error> {
    let step = Step::new("remove the dialer", include_str!("../scripts/dial-out/leave.sh")).using(FOLDERS);
    machine.run(step).await.map(drop)
}
