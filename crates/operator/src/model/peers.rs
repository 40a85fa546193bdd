//! Which hosts may pass binaries to which.

use std::net::Ipv4Addr;

use async_trait::async_trait;
use ipnet::Ipv4Net;
use kube::ResourceExt;
use skerry_api::keys::{self, label};
use skerry_api::skerry::{Host, Phase};
use skerry_provision::step::Machine;
use skerry_provision::transfer::{Area, Location, Peers, Supply};

use super::group;
use super::scope::Scope;
use crate::context::{Context, id_of};

fn location(host: &Host, subnet: Option<Ipv4Net>) -> Location {
    let site = keys::label_of(host, label::SITE).map(String::from);
    Location { network: host.network().map(String::from), subnet: subnet.filter(|_| site.is_none()), site }
}

pub fn area(context: &Context, host: &Host, subnet: Option<Ipv4Net>) -> Area {
    context.environment.depot.areas.get(location(host, subnet))
}

pub fn supply(scope: &Scope, host: &Host) -> Supply {
    let peers = Neighbours { scope: scope.clone(), location: location(host, host.subnet()) };
    let context = &scope.context;
    context.environment.depot.supply(&host.name_any(), area(context, host, host.subnet()), Box::new(peers))
}

/// Those of a host that this cluster is setting up.
struct Neighbours {
    scope: Scope,
    location: Location,
}

#[async_trait]
impl Peers for Neighbours {
    /// A machine that works for someone else is not made to work for this cluster too.
    fn may_serve(&self, name: &str) -> bool {
        let Scope { context, cluster, id, .. } = &self.scope;
        let is_ours =
            |claim: &str| claim == id || group::members(context, cluster).iter().any(|it| id_of(it) == Some(claim));
        context.hosts.get(None, name).is_some_and(|host| {
            let is_at_work = (Phase::Active..Phase::Released).contains(&host.phase());
            let is_usable = host.is_fit() && host.is_awake() && !keys::is_paused(&*host) && !keys::is_deleting(&*host);
            let is_spare = host.claim().is_none_or(|claim| !is_at_work || is_ours(&claim.id));
            is_usable && is_spare && location(&host, host.subnet()) == self.location
        })
    }

    async fn login(&self, name: &str) -> Result<(Machine, Ipv4Addr), String> {
        let context = &self.scope.context;
        let host = context.hosts.get(None, name).ok_or("its Host is gone")?;
        let address = host.facts().ok_or("it has not been surveyed")?.node_address;
        Ok((context.login(&host).await.map_err(|error| error.to_string())?, address))
    }
}
