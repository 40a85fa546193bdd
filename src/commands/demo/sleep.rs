//! The demo's sleeping host: a worker that no pod needs is switched off, and a pending pod wakes it.

use anyhow::Context;
use futures::{StreamExt, TryStreamExt};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use skerry_api::condition::Conditioned;
use skerry_api::skerry::{ASLEEP, Host, Phase};
use skerry_local::{Home, Sandbox};

use super::{CLUSTER, PODS, TIMEOUT, WORKLOAD_CLUSTER};
use crate::commands::sandbox::bmc;
use crate::{manifests, objects};

/// The pool is autoscaled only meanwhile, since the sandbox's BMC ends with this command.
pub async fn sleep_and_wake(home: &Home, management: &Client, cluster: &Client) -> anyhow::Result<String> {
    let hosts = Api::<Host>::all(management.clone());
    let story = |host: &Host| {
        let (name, seconds) = (host.name_any(), host.sleep_record().wake_seconds.pop()?);
        Some(format!("{name} was switched off while no pod needed it, and woke in {seconds}s for a pending one"))
    };
    if let Some(earlier) = hosts.list(&Default::default()).await?.iter().find_map(story) {
        return Ok(earlier);
    }
    let (fixed, hosts) = (manifests::parse(WORKLOAD_CLUSTER)?, &hosts);
    let mut autoscaled = fixed.clone();
    autoscaled[0]["spec"]["nodePools"][0]["autoscale"] = json!({"min": 1, "max": 2, "sleepAfter": "3s"});
    let show = |_| async move {
        eprintln!("Giving the hosts a BMC, and the pool of {CLUSTER} autoscale: {{min: 1, max: 2}}");
        objects::apply(management, &autoscaled[0], false).await?;
        let asleep = first(hosts, |host| (host.standing().reason == ASLEEP).then(|| host.clone())).await?;
        eprintln!("{} is {}", asleep.name_any(), asleep.standing().message);
        eprintln!("Starting two pods that may not share a node");
        objects::apply_and_wait(cluster, &manifests::parse(PODS)?, TIMEOUT).await?;
        let story = first(hosts, |host| story(host).filter(|_| host.phase() == Phase::Active)).await?;
        objects::apply_and_wait(management, &fixed, TIMEOUT).await.map(|_| story)
    };
    bmc::during(management, Sandbox::open(home)?, show).await
}

/// Waits for a Host of which `find` makes something.
async fn first<T: Send>(hosts: &Api<Host>, find: impl Fn(&Host) -> Option<T> + Send + Sync) -> anyhow::Result<T> {
    let changes = watcher(hosts.clone(), Default::default()).applied_objects();
    let mut found = changes.try_filter_map(|host| std::future::ready(Ok(find(&host)))).boxed();
    let found = tokio::time::timeout(TIMEOUT, found.try_next()).await.ok().transpose()?.flatten();
    found.with_context(|| {
        format!("no host slept and woke; see `skerry --cluster {CLUSTER} kubectl get nodeplans -o yaml`")
    })
}
