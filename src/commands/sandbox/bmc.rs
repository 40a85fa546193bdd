//! `skerry sandbox bmc`: as much of Redfish as it takes to switch the sandbox's hosts.

use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use base64::prelude::*;
use kube::api::Patch;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::names::{digest, hex};
use skerry_api::skerry::Host;
use skerry_local::{Home, Sandbox, is_root};
use tokio::net::TcpListener;
use tokio::task::block_in_place;

use crate::objects::{self, plain};
use crate::target::Target;

const SECRET: &str = "sandbox-bmc";
const USERNAME: &str = "skerry";

struct Bmc {
    sandbox: Sandbox,
    /// Of the header that lets a request in. Comparing digests tells a guesser nothing.
    authorization: String,
}

pub async fn run(home: &Home, sandbox: Sandbox) -> anyhow::Result<ExitCode> {
    ensure!(is_root(), "switching sandbox hosts needs root; run it with sudo");
    let client = Target::embedded(home)?.client().await?;
    let until_stopped = |names: Vec<String>| {
        eprintln!("`skerry host power` can switch {} until this is stopped", names.join(", "));
        crate::commands::until_stopped(std::future::pending())
    };
    during(&client, sandbox, until_stopped).await
}

/// The sandbox's hosts have a switch for as long as `work` runs. It is given their names.
pub async fn during<T, F: Future<Output = anyhow::Result<T>>>(
    client: &Client,
    sandbox: Sandbox,
    work: impl FnOnce(Vec<String>) -> F,
) -> anyhow::Result<T> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (password, systems) =
        (hex(&rand::random::<[u8; 16]>()), format!("http://{}/redfish/v1/Systems", listener.local_addr()?));
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET, "namespace": SYSTEM_NAMESPACE},
        "stringData": {"username": USERNAME, "password": password},
    });
    objects::apply(client, &secret, false).await?;
    let authorization = digest(format!("Basic {}", BASE64_STANDARD.encode(format!("{USERNAME}:{password}"))));
    let routes = Router::new()
        .route("/redfish/v1/Systems/{name}", get(system))
        .route("/redfish/v1/Systems/{name}/Reset", post(reset));
    let server =
        tokio::spawn(skerry_web::serve(listener, None, routes.with_state(Arc::new(Bmc { sandbox, authorization }))));
    let outcome = async { work(connect(client, Some(&systems)).await?).await }.await;
    let disconnected = connect(client, None).await;
    server.abort();
    disconnected.and(outcome)
}

/// Gives each sandbox host that has no other switch its system under `systems`, or takes that away.
async fn connect(client: &Client, systems: Option<&str>) -> anyhow::Result<Vec<String>> {
    let hosts = Api::<Host>::all(client.clone());
    let is_ours =
        |host: &Host| host.spec.power.as_ref().is_none_or(|it| it.secret_ref().is_some_and(|it| it.name == SECRET));
    let all = hosts.list(&Default::default()).await.map_err(plain)?;
    // The BMC of a host that dials out would have to be behind its NAT.
    let is_near = |host: &Host| host.is_sandbox() && host.dial_out().is_none();
    let names = Vec::from_iter(all.iter().filter(|host| is_near(host) && is_ours(host)).map(Host::name_any));
    for name in &names {
        let power =
            systems.map(|at| json!({"redfish": {"url": format!("{at}/{name}"), "secretRef": {"name": SECRET}}}));
        hosts
            .patch(name, &Default::default(), &Patch::Merge(json!({"spec": {"power": power}})))
            .await
            .map_err(plain)?;
    }
    Ok(names)
}

impl Bmc {
    fn is_running(&self, headers: &HeaderMap, name: &str) -> Result<bool, StatusCode> {
        if headers.get(AUTHORIZATION).is_none_or(|given| digest(given) != self.authorization) {
            return Err(StatusCode::UNAUTHORIZED);
        }
        let hosts = self.sandbox.hosts().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        hosts.iter().find(|host| host.name == name).map(|host| host.running).ok_or(StatusCode::NOT_FOUND)
    }
}

async fn system(
    State(bmc): State<Arc<Bmc>>,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<String, StatusCode> {
    let state = if bmc.is_running(&headers, &name)? { "On" } else { "Off" };
    let actions = json!({"#ComputerSystem.Reset": {"target": format!("/redfish/v1/Systems/{name}/Reset")}});
    Ok(json!({"Id": name, "PowerState": state, "Actions": actions}).to_string())
}

async fn reset(
    State(bmc): State<Arc<Bmc>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Result<StatusCode, StatusCode> {
    bmc.is_running(&headers, &name)?;
    let order: Value = serde_json::from_str(&body).unwrap_or_default();
    let done = match order["ResetType"].as_str() {
        Some("On") => block_in_place(|| bmc.sandbox.start(&name).map(drop)),
        Some("ForceOff") => block_in_place(|| bmc.sandbox.stop(&name)),
        // A sandbox host has no power button.
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    done.inspect_err(|error| eprintln!("error: {error}"))
        .map_or(Err(StatusCode::INTERNAL_SERVER_ERROR), |()| Ok(StatusCode::NO_CONTENT))
}
