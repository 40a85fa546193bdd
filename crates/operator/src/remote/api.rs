//! The operator's connection to a built cluster's own API server.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_ok;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta, Patch, PatchParams, TypeMeta};
use kube::config::Kubeconfig;
use kube::{Api, Client, Config, ResourceExt};
use serde::Deserialize;
use serde_json::Value;
use skerry_api::keys::FIELD_MANAGER;
use skerry_api::skerry::{Distribution, Endpoint, Host, Phase};
use skerry_fleet::plan::LOST_QUORUM;
use skerry_provision::transport::Tunnel;
use skerry_provision::vanilla::API_PORT;
use skerry_reconcile::{Error, Result, describe};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use crate::context::Context;
use crate::failure::{CLUSTER_UNREACHABLE, internal, ssh_error};
use crate::model::{Built, Design, Member};

pub const KUBE_SYSTEM: &str = "kube-system";
/// What etcd says under the alarm NOSPACE.
const NO_SPACE: &str = "database space exceeded";
/// Below [`READY_TIMEOUT`], so that a port which drops packets is not taken for a server that is not ready.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const START_DEADLINE: Duration = Duration::from_secs(180);
/// How often an API server that has not answered since its start is asked on its own host.
const SECOND_OPINION: Duration = Duration::from_secs(10);
const READY_TIMEOUT: Duration = Duration::from_secs(10);
const KNOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Where users reach the API.
pub enum Server<'a> {
    Endpoint(&'a Endpoint),
    /// At the address by which SSH reaches it.
    Host(&'a Host, Distribution),
}

impl<'a> Server<'a> {
    pub fn of(design: &'a Design, members: &'a [Member]) -> Option<Self> {
        let (kubernetes, member) = design.kubernetes.as_ref().zip(Member::best_control_plane(members))?;
        Some(kubernetes.endpoint.as_ref().map_or(Self::Host(&member.host, kubernetes.distribution), Self::Endpoint))
    }

    pub fn url(&self) -> String {
        match self {
            Self::Endpoint(endpoint) => format!("https://{endpoint}"),
            Self::Host(host, distribution) if host.spec.address.contains(':') => {
                format!("https://[{}]:{}", host.spec.address, distribution.api_port())
            }
            Self::Host(host, distribution) => format!("https://{}:{}", host.spec.address, distribution.api_port()),
        }
    }

    /// Absent for a balancer that is given by name.
    pub fn address(&self) -> Option<IpAddr> {
        match self {
            Self::Endpoint(endpoint) => endpoint.host().parse().ok(),
            Self::Host(host, _) => {
                host.spec.address.parse().ok().or(host.facts().map(|facts| facts.node_address.into()))
            }
        }
    }
}

/// Whether something listens on the API's port there.
pub async fn answers(address: Ipv4Addr) -> bool {
    matches!(timeout(KNOCK_TIMEOUT, TcpStream::connect((address, API_PORT))).await, Ok(Ok(_)))
}

/// The command that shows a host's log. Only `vanilla` has one for each `service`.
pub fn journal(distribution: Distribution, service: &str) -> String {
    match distribution {
        Distribution::Vanilla => format!("`journalctl -u skerry-{service}`"),
        Distribution::K3s => "`journalctl -u 'k3s*'`".into(),
        Distribution::K0s => "`journalctl -u 'k0s*'`".into(),
        Distribution::MicroK8s => "`journalctl -u 'snap.microk8s.*'`".into(),
    }
}

#[derive(Clone)]
pub struct ClusterApi {
    client: Client,
    /// The name of the Host that answers.
    pub host: String,
    answers_ssh: bool,
    distribution: Distribution,
    _tunnel: Option<Arc<Tunnel>>,
}

impl ClusterApi {
    /// Through a control-plane host that stays, if any has joined. `None` while no API server can be running.
    pub async fn of(context: &Context, members: &[Member], built: Option<&Built>) -> Result<Option<Self>> {
        let Some(built) = built.filter(|built| built.bootstrap.is_none()) else { return Ok(None) };
        let joined = members.iter().filter(|it| it.is_control_plane() && it.membership.phase > Phase::Installing);
        let any_stays = joined.clone().any(Member::is_serving);
        let hosts =
            Vec::from_iter(joined.filter(|member| member.is_serving() == any_stays).map(|member| &*member.host));
        if hosts.is_empty() { Ok(None) } else { Self::any_ready(context, &hosts, built).await.map(Some) }
    }

    /// The first of these hosts' API servers to say that it is ready. There must be at least one.
    pub async fn any_ready(context: &Context, hosts: &[&Host], built: &Built) -> Result<Self> {
        let attempts = hosts.iter().map(|host| {
            async move {
                let api = Self::connect(context, host, built).await?;
                api.check_ready().await.map(|()| api)
            }
            .boxed()
        });
        Ok(select_ok(attempts).await?.0)
    }

    /// For an API server that has just been started. One that is ready, and out of reach, is not waited for.
    pub async fn once_ready(context: &Context, host: &Host, built: &Built) -> Result<Self> {
        let (api, deadline) = (Self::connect(context, host, built).await?, Instant::now() + START_DEADLINE);
        let mut next_opinion = Instant::now() + SECOND_OPINION;
        loop {
            match api.check_ready().await {
                Err(_) if Instant::now() < next_opinion.min(deadline) => sleep(Duration::from_millis(100)).await,
                Err(_) if Self::check_from_its_host(context, host, built).await.is_ok() => {
                    return api.check_ready().await.map_err(|_| api.blocked(host)).map(|()| api);
                }
                Err(_) if Instant::now() < deadline => next_opinion = Instant::now() + SECOND_OPINION,
                result => return result.map(|()| api),
            }
        }
    }

    /// Asks over SSH and the host's loopback, where no firewall is in the way.
    async fn check_from_its_host(context: &Context, host: &Host, built: &Built) -> Result<()> {
        let (route, port) = (context.route(host)?, built.distribution.api_port());
        let tunnel = context.environment.transport.forward(&route, "127.0.0.1", port).await.map_err(ssh_error)?;
        Self::through(Some(tunnel), host, built).await?.check_ready().await
    }

    fn blocked(&self, host: &Host) -> Error {
        let (address, port) = (&host.spec.address, self.distribution.api_port());
        let cause = format!("the API server on {} is ready, but the operator cannot reach it at {address}", self.host);
        Error::failing(
            CLUSTER_UNREACHABLE,
            format!("{cause}; open TCP {port} in that host's firewall, and on the way there"),
        )
    }

    async fn connect(context: &Context, control_plane: &Host, built: &Built) -> Result<Self> {
        let route = context.route(control_plane)?;
        let tunnel = context.environment.transport.tunnel(&route, built.distribution.api_port()).await;
        Self::through(tunnel.map_err(ssh_error)?, control_plane, built).await
    }

    pub(super) async fn through(tunnel: Option<Tunnel>, control_plane: &Host, built: &Built) -> Result<Self> {
        let Built { secrets, distribution, .. } = built;
        let server = tunnel.as_ref().map_or_else(
            || Server::Host(control_plane, *distribution).url(),
            |tunnel| format!("https://{}", tunnel.local),
        );
        let kubeconfig =
            Kubeconfig::deserialize(secrets.operator_kubeconfig(&server).map_err(internal)?).map_err(internal)?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.map_err(internal)?;
        (config.connect_timeout, config.read_timeout) = (Some(CONNECT_TIMEOUT), Some(READ_TIMEOUT));
        // The way there is SSH's, and a disruption budget's refusal is an answer, not a cue to retry.
        (config.proxy_url, config.default_retry) = (None, false);
        Ok(Self {
            client: Client::try_from(config).map_err(internal)?,
            host: control_plane.name_any(),
            answers_ssh: control_plane.is_reachable(),
            distribution: *distribution,
            _tunnel: tunnel.map(Arc::new),
        })
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Says that an error comes from this API server, not the management cluster's.
    pub fn error(&self, error: kube::Error) -> Error {
        let host = &self.host;
        match error {
            kube::Error::Api(status) if status.is_conflict() || status.is_already_exists() => Error::Conflict,
            kube::Error::Api(status) if status.message.contains(NO_SPACE) => Error::failing(
                "EtcdFull",
                "etcd has reached its quota, and takes no writes; if that lasts, delete objects to make room",
            ),
            kube::Error::Api(status) => {
                Error::failing("ClusterApiError", format!("the API server on {host}: {}", status.message))
            }
            error => {
                let (port, log) = (self.distribution.api_port(), journal(self.distribution, "apiserver"));
                let remedy = if self.answers_ssh {
                    format!("check that TCP {port} is open, and {log} there")
                } else {
                    "start that host, or if it has another address now, set spec.address of its Host".into()
                };
                Error::failing(
                    CLUSTER_UNREACHABLE,
                    format!("the API server on {host} does not answer ({}); {remedy}", describe(&error)),
                )
            }
        }
    }

    pub(super) async fn check_ready(&self) -> Result<()> {
        let request = kube::core::Request::new("").get("readyz", &Default::default()).map_err(internal)?;
        match timeout(READY_TIMEOUT, self.client.send(request.map(Into::into))).await {
            Ok(Ok(answer)) if answer.status().is_success() => Ok(()),
            Ok(Err(error)) => Err(self.error(error)),
            _ => {
                let remedy = match self.distribution {
                    Distribution::Vanilla => {
                        format!("see `journalctl -u skerry-etcd -u skerry-apiserver` there; {LOST_QUORUM}")
                    }
                    other => format!("see {} there", journal(other, "apiserver")),
                };
                Err(Error::failing(
                    CLUSTER_UNREACHABLE,
                    format!("the API server on {} is not ready; {remedy}", self.host),
                ))
            }
        }
    }

    /// A full etcd goes on answering reads, and no Node can be marked as not Ready there. So this asks it to create an
    /// object that exists, which changes nothing.
    pub async fn check_writable(&self) -> Result<()> {
        let metadata = ObjectMeta { name: Some(KUBE_SYSTEM.into()), ..Default::default() };
        let namespace = Namespace { metadata, ..Default::default() };
        match Api::all(self.client()).create(&Default::default(), &namespace).await {
            Err(kube::Error::Api(status)) if status.message.contains(NO_SPACE) => {
                Err(self.error(kube::Error::Api(status)))
            }
            _ => Ok(()),
        }
    }

    pub fn api_for(&self, object: &Value) -> Result<Api<DynamicObject>> {
        Ok(match object["metadata"]["namespace"].as_str() {
            Some(namespace) => Api::namespaced_with(self.client(), namespace, &resource_of(object)?),
            None => Api::all_with(self.client(), &resource_of(object)?),
        })
    }

    pub async fn apply(&self, object: &Value) -> Result<()> {
        let (name, params) = (object["metadata"]["name"].as_str(), PatchParams::apply(FIELD_MANAGER).force());
        let applied =
            self.api_for(object)?.patch_metadata(name.unwrap_or_default(), &params, &Patch::Apply(object)).await;
        applied.map(drop).map_err(|error| self.error(error))
    }
}

pub fn resource_of(object: &Value) -> Result<ApiResource> {
    Ok(ApiResource::from_gvk(&GroupVersionKind::try_from(TypeMeta::deserialize(object)?).map_err(internal)?))
}
