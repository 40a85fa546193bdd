//! `skerry demo`: the whole product on sandbox hosts, from the files in `examples/demo`.

mod power;
mod rightsizing;
mod sleep;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client};
use serde_json::Value;
use skerry_local::{Home, HostOptions, ManagementCluster, Sandbox, is_root};
use skerry_provision::artifacts::Wanted;
use skerry_view::Overview;

use super::kubectl::Kubectl;
use crate::target::Target;
use crate::{manifests, objects, output, registry};

const WORKLOAD_CLUSTER: &str = include_str!("../../examples/demo/cluster.yaml");
const FLEET: [&str; 3] =
    [include_str!("../../examples/demo/site.yaml"), WORKLOAD_CLUSTER, include_str!("../../examples/demo/slice.yaml")];
const APP: &str = include_str!("../../examples/demo/app.yaml");
const PODS: &str = include_str!("../../examples/hello.yaml");
const CLUSTER: &str = "demo";
const SERVICE: &str = "hello.default.svc.cluster.local:80";
const TIMEOUT: Duration = Duration::from_secs(900);

#[derive(clap::Args)]
pub struct Args {
    /// Give the hosts a route out through this machine, so that pods can pull images
    #[arg(long)]
    online: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(
        is_root(),
        "the demo needs root, because its hosts are made of namespaces, mounts, cgroups and network interfaces; \
         run it with sudo. \
         With machines of your own, `skerry up` and `skerry host add` need no root"
    );
    // It runs the same binaries everywhere.
    let home = Home::from_env()?.packaged();
    let fleet = manifests::parse(&FLEET.join("\n---\n"))?;
    fill_cache(&home).await?;
    let management = super::up::start(&home, None).await?.1;
    let client = management.client().await?;

    eprintln!("Booting sandbox hosts, and applying the files of examples/demo");
    let hosts = boot_hosts(&client, &home, &fleet, args.online).await?;
    objects::apply_and_wait(&client, &hosts, TIMEOUT).await?;
    objects::apply_and_wait(&client, &fleet, TIMEOUT).await?;

    let cluster = management.built(None, CLUSTER).await?;
    let slept = sleep::sleep_and_wake(&home, &client, &cluster.client().await?).await?;
    eprintln!("Running examples/hello.yaml in the cluster {CLUSTER}");
    let conversation = call_across_nodes(&home, &cluster).await?;
    eprintln!("Tuning its nodes' simulated CPUs with the files of examples/power");
    let tuning = power::tune(&cluster.client().await?).await?;
    eprintln!("Applying examples/demo/rightsizing.yaml there, with generated history");
    eprintln!("Placing examples/demo/app.yaml, which names no cluster and no node");
    // Both mostly wait, so they share the time. The overview says where the app has gone.
    let (inside, app) = (cluster.client().await?, manifests::parse(APP)?);
    let (resized, _) =
        tokio::try_join!(rightsizing::resize_a_pod(&inside), objects::apply_and_wait(&client, &app, TIMEOUT))?;

    let overview = output::overview::render(&Overview::read(&client).await?);
    output::print(format_args!("\n{overview}\n\n{slept}\n{conversation}\n{tuning}\n{resized}\n"))?;
    output::print(format_args!("{}\n", super::up::where_the_dashboard_is(&ManagementCluster::new(&home))?))?;
    output::print(next_steps())?;
    Ok(ExitCode::SUCCESS)
}

async fn fill_cache(home: &Home) -> anyhow::Result<()> {
    eprintln!("Checking the cache in {}; the first time, this downloads about 400 MB", home.cache().display());
    let (artifacts, for_image) = (home.artifacts()?, home.clone());
    let binaries = async { artifacts.get_all(&artifacts.choose(Wanted::default(), None).await?).await };
    let (binaries, image) =
        tokio::join!(binaries, tokio::task::spawn_blocking(move || super::fetch::sandbox_image(&for_image)));
    binaries?;
    image?.map(drop)
}

/// Boots and registers a host for each member of the sites in `fleet`.
async fn boot_hosts(client: &Client, home: &Home, fleet: &[Value], online: bool) -> anyhow::Result<Vec<Value>> {
    let members = fleet.iter().filter_map(|object| object["nodes"].as_array()).flatten();
    let names: Vec<_> = members.filter_map(Value::as_str).map(str::to_owned).collect();
    let (sandbox, options) =
        (Sandbox::open(home)?, HostOptions { authorized_key: home.ssh_public_key()?, sysfs: None });
    let hosts = tokio::task::block_in_place(|| {
        if online {
            sandbox.set_online(true)?;
        }
        super::sandbox::each(&names, |name| sandbox.add(name, options.clone()))
    })?;
    registry::register_sandbox(client, home, &hosts).await
}

async fn call_across_nodes(home: &Home, cluster: &Target) -> anyhow::Result<String> {
    let client = cluster.client().await?;
    objects::apply_and_wait(&client, &manifests::parse(PODS)?, TIMEOUT).await?;
    let node = node_of(&client, "app=caller").await?;

    let mut kubectl = Kubectl::new(home).await?;
    kubectl.aim(cluster)?;
    let call = kubectl.command.args(["exec", "deploy/caller", "--", "/skerry", "probe", "get", SERVICE]).output()?;
    ensure!(call.status.success(), "the pods cannot talk: {}", String::from_utf8_lossy(&call.stderr).trim());
    Ok(format!("A pod on {node} called {SERVICE} and heard: {}", String::from_utf8_lossy(&call.stdout).trim()))
}

/// Where the pod with these labels runs.
async fn node_of(client: &Client, labels: &str) -> anyhow::Result<String> {
    let pods = Api::<Pod>::default_namespaced(client.clone()).list(&ListParams::default().labels(labels)).await?;
    pods.into_iter().find_map(|pod| pod.spec?.node_name).with_context(|| format!("the pod with {labels} is gone"))
}

fn next_steps() -> String {
    // As the user started it, since it may not be on their PATH.
    let skerry = std::env::args().next().unwrap_or_else(|| "skerry".into());
    let steps = [
        (format!("{skerry} status"), "what is running, and what is stuck"),
        (format!("{skerry} --cluster {CLUSTER} kubectl get pods -A -o wide"), "look inside the cluster"),
        (format!("{skerry} --cluster {CLUSTER} kubectl get powernodes -A"), "see which CPUs have which profile"),
        (format!("{skerry} --cluster {CLUSTER} kubectl get alamedarecommendations -A"), "sizes for every workload"),
        (format!("{skerry} kubectl get mlsysopsapps -o yaml"), "why the app runs there, and nowhere else"),
        (format!("{skerry} kubectl edit workloadcluster {CLUSTER}"), "change nodeCount, and watch it follow"),
        (format!("sudo {skerry} sandbox exec rende-1 -- su - student"), "enter the slice as its user"),
        (format!("sudo {skerry} sandbox stop volos-3"), "cut a host's power"),
        (format!("{skerry} host add USER@ADDRESS"), "bring a machine of your own"),
        (format!("sudo {skerry} down --purge"), "remove it all"),
    ];
    let width = steps.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
    steps.iter().fold("It keeps running. Try next:".into(), |text, (command, what)| {
        format!("{text}\n  {command:width$}  # {what}")
    })
}
