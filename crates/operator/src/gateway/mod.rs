//! The gateway that hosts dial out to. The operator that leads `clusters` serves it.

mod directory;
mod invitation;
mod join;
mod port;
mod whereabouts;

use std::sync::Arc;
use std::time::Duration;

pub use invitation::Invitation;
use kube::ResourceExt;
pub use port::Port;
use skerry_api::skerry::Host;
use skerry_reconcile::Result;
use skerry_tunnel::{Address, Gateway};
pub use whereabouts::{Whereabouts, ensure_identity, route};

use crate::context::Context;

const UPKEEP: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(5);

/// Never returns.
pub(crate) async fn lead(context: &Arc<Context>, port: &Port) {
    let hub = context.hub.clone();
    context.hosts.subscribe(move |change| {
        if let Some(old) = change.old.filter(|old| old.credential() != change.new.and_then(Host::credential)) {
            hub.disconnect(&old.name_any());
        }
    });
    port.hand_to(Gateway::new(context.hub.clone(), Arc::new(directory::Registry(context.clone())))).await;
    loop {
        let outcome = upkeep(context, port).await;
        if let Err(error) = &outcome {
            tracing::warn!(%error, "cannot publish the gateway's address, or delete old invitations");
        }
        tokio::time::sleep(if outcome.is_ok() { UPKEEP } else { RETRY }).await;
    }
}

async fn upkeep(context: &Context, port: &Port) -> Result<()> {
    port.whereabouts.publish(&context.client).await?;
    invitation::sweep(context).await
}

/// The gateway's address, if the kubeconfig of a cluster with this control-plane host goes through it.
pub(crate) fn in_front_of<'a>(context: &'a Context, host: &Host) -> Option<&'a Address> {
    context.settings.gateway.as_ref().filter(|_| host.network().is_some())
}
