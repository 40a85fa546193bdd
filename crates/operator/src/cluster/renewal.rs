//! Certificates. A new round begins halfway through the last, and reaches each host with its next update. Where updates
//! are held up, it reaches a host all the same before the old ones expire.

use jiff::Timestamp;
use kube::ResourceExt;
use skerry_reconcile::Result;

use super::blueprint::Blueprint;
use super::marks::Applied;
use super::roster::is_control_plane;
use super::{Built, Pass, internal, update};

impl Pass<'_> {
    pub(super) async fn renew_certificates(&mut self, built: Built) -> Result<Built> {
        if let Some(left) = self.context.time_until(built.secrets.renewal_time()) {
            self.look_again_in(left);
            return Ok(built);
        }
        let secrets = built.secrets.renewed(self.context.now(), self.context.settings.certificate_lifetime);
        self.store(Built { secrets: secrets.map_err(internal)?, ..built }).await
    }

    /// In the last quarter of their life, certificates wait for nothing. With a member of etcd down, each control-plane
    /// host's restart then costs seconds of the API, where expiry would cost all of it.
    pub(super) async fn renew_expiring(&mut self, built: &Built) -> Result<()> {
        let (context, mut due) = (self.context, Vec::new());
        for host in Vec::from_iter(self.roster.members.iter().filter_map(|host| self.member(&host.name_any()))) {
            let expiry = Applied::of(&host).map(|applied| applied.expiry);
            let expiry = expiry.filter(|expiry| *expiry < built.secrets.expiry().as_second() && host.is_reachable());
            let Some(expiry) = expiry.filter(|_| !self.is_arriving(&host)) else { continue };
            let deadline = Timestamp::from_second(expiry - built.secrets.lifetime().as_secs() / 4).ok();
            match deadline.and_then(|deadline| context.time_until(deadline)) {
                Some(left) => self.look_again_in(left),
                None => due.push(host),
            }
        }
        if due.is_empty() {
            return Ok(());
        }
        let blueprint = &Blueprint::new(context, self.design, built.clone(), &self.roster).await?;
        let (id, (control_planes, workers)): (_, (Vec<_>, Vec<_>)) =
            (self.id, due.into_iter().partition(|host| is_control_plane(host)));
        let renew = async move |host: std::sync::Arc<_>, ()| {
            update::restart(context, id, &host, blueprint, blueprint.kit_out_of_turn(&host)).await
        };
        for host in control_planes {
            // One that has not come back may have left no member to spare.
            if self.on_each([(host, ())], renew).await?.is_empty() {
                break;
            }
        }
        self.on_each(Vec::from_iter(workers.into_iter().map(|host| (host, ()))), renew).await.map(drop)
    }
}
