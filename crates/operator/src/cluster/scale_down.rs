//! Holds a cordoned node back from its drain while the pods that its pool waits for have time left.

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, ResourceExt};
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Grace, Host};
use skerry_api::wording::count;
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::roster::pool_of;
use super::{Pass, drain, nodes};

impl Pass<'_> {
    pub(super) fn grace(&self, host: &Host) -> Option<Grace> {
        let pool = self.design.pool(pool_of(host)).filter(|_| host.is_claimed_by(self.id))?;
        // The design is valid, so this parses.
        pool.scale_down.as_ref()?.parse("", &mut FieldErrors::default())
    }

    /// Whether the node is still in its grace period. The start is kept on the Host, where the allocator clears it.
    pub(super) async fn is_in_grace(&mut self, api: &ClusterApi, host: &Host, node: &Node) -> Result<bool> {
        let is_alive = host.is_reachable() || nodes::trouble(node).is_none();
        let Some(grace) = self.grace(host).filter(|_| is_alive) else { return Ok(false) };

        let now = self.context.now();
        let Some(begun) = keys::annotation_of(host, annotation::SCALE_DOWN_START).and_then(|text| text.parse().ok())
        else {
            self.context.hosts.annotate(host, annotation::SCALE_DOWN_START, Some(&now.to_string())).await?;
            return Err(Error::Conflict);
        };
        let end = grace.end(begun);
        if now >= end {
            return Ok(false);
        }
        let awaited = drain::unfinished_on(node).labels_from(&grace.pods);
        let pods = Api::<Pod>::all(api.client()).list_metadata(&awaited).await.map_err(|error| api.error(error))?.items;
        let Some(first) = pods.first() else { return Ok(false) };

        let (pods, first) =
            (count(pods.len(), "pod"), format!("{}/{}", first.namespace().unwrap_or_default(), first.name_any()));
        let message = format!("cordoned, and waiting until {end:.0} for {pods} to leave, such as {first}");
        self.findings.push(Verdict::progressing("GracePeriod", message).about(host.name_any()));
        self.look_again_in(drain::INTERVAL);
        Ok(true)
    }
}
