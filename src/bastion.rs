//! Reaches a built cluster whose hosts lie behind a bastion, by the operator's own way there.

use std::net::SocketAddr;

use anyhow::Context;
use kube::{Api, Client};
use skerry_api::skerry::{CONTROL_PLANE, Cluster, Host, MemberState};
use skerry_provision::transport::Transport;

use crate::registry;

/// A port on loopback that leads to one of its API servers for as long as this process runs. `None` if the cluster needs
/// none, or if the caller is a tenant, who may not use the operator's key.
pub async fn tunnel(management: &Client, cluster: &Cluster) -> anyhow::Result<Option<SocketAddr>> {
    let masters = cluster.status.iter().flat_map(|status| &status.hosts).filter(|member| member.pool == CONTROL_PLANE);
    let Some(master) = masters.min_by_key(|member| member.state != MemberState::Ready) else { return Ok(None) };
    let host = Api::<Host>::all(management.clone()).get(&master.name).await.ok();
    let Some(host) = host.filter(|host| host.spec.ssh.bastion.is_some()) else { return Ok(None) };

    let route = registry::route(management, &host).await.context("the cluster is behind a bastion")?;
    let distribution = cluster.spec.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution).unwrap_or_default();
    let tunnel = registry::transport().tunnel(&route, distribution.api_port()).await?;
    Ok(tunnel.map(|tunnel| std::mem::ManuallyDrop::new(tunnel).local))
}
