//! The binaries of the management cluster, and the command line of each.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skerry_provision::artifacts::{Arch, Binary, Release};
use tokio::process::Command;

use super::endpoints::{self, Endpoints, loopback_url};
use super::layout::Layout;
use crate::Home;
use crate::error::{IoContext, Result};

/// All that a management cluster without nodes needs.
const CONTROLLERS: [&str; 7] = [
    "clusterrole-aggregation-controller",
    "garbage-collector-controller",
    "namespace-controller",
    "resourcequota-controller",
    "root-ca-certificate-publisher-controller",
    "serviceaccount-controller",
    "serviceaccount-token-controller",
];

/// In the order in which they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Component {
    Etcd,
    ApiServer,
    ControllerManager,
    Operator,
    Dashboard,
}

impl Component {
    pub const ALL: [Self; 5] = [Self::Etcd, Self::ApiServer, Self::ControllerManager, Self::Operator, Self::Dashboard];

    pub fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Operator => "operator",
            Self::Dashboard => "dashboard",
        }
    }
}

pub(super) struct Binaries {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
    skerry: PathBuf,
}

impl Binaries {
    pub async fn fetch(home: &Home, release: &Release) -> Result<Self> {
        let artifacts = home.artifacts()?;
        let get = |binary| artifacts.get(release, binary);
        let (etcd, api_server, controller_manager) =
            tokio::try_join!(get(Binary::Etcd), get(Binary::KubeApiserver), get(Binary::KubeControllerManager))?;
        Ok(Self {
            etcd: etcd.path,
            api_server: api_server.path,
            controller_manager: controller_manager.path,
            skerry: env::current_exe().cannot("locate", "skerry")?,
        })
    }

    pub fn command(&self, component: Component, layout: &Layout, endpoints: &Endpoints) -> Command {
        let (binary, flags) = match component {
            Component::Etcd => (&self.etcd, etcd(layout, endpoints)),
            Component::ApiServer => (&self.api_server, api_server(layout, endpoints)),
            Component::ControllerManager => (&self.controller_manager, controller_manager(layout)),
            Component::Operator => {
                let mut operator = Command::new(&self.skerry);
                // A management cluster has only this one, so under a fixed name it resumes its own leases after a
                // crash.
                operator.args(["operator", "--identity=embedded", "--kubeconfig"]).arg(layout.kubeconfig());
                // Read at each start, so that only the operator need restart for a new one.
                let gateway = endpoints::gateway(layout).ok().flatten();
                operator.args(gateway.map(|address| flag("gateway-listen", address.to_string())));
                return operator;
            }
            Component::Dashboard => {
                let mut command = Command::new(&self.skerry);
                command.arg("dashboard").args(dashboard(layout, endpoints));
                return command;
            }
        };
        let mut command = Command::new(binary);
        // The user's ETCD_* settings and proxies are not meant for these.
        command.args(flags).env_clear();
        if component == Component::Etcd && Arch::native() == Arch::Arm64 {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        command
    }
}

fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut flag = OsString::from(format!("--{name}="));
    flag.push(value);
    flag
}

fn etcd(layout: &Layout, endpoints: &Endpoints) -> Vec<OsString> {
    let (client, peer) = (loopback_url(endpoints.etcd), loopback_url(endpoints.etcd_peer));
    let mut flags = vec![
        flag("name", "skerry"),
        flag("data-dir", layout.etcd_data()),
        flag("listen-client-urls", &client),
        flag("advertise-client-urls", &client),
        flag("listen-peer-urls", &peer),
        flag("initial-advertise-peer-urls", &peer),
        flag("initial-cluster", format!("skerry={peer}")),
        // A lone member has nobody to hear from, yet waits out an election before it serves.
        flag("heartbeat-interval", "50"),
        flag("election-timeout", "250"),
        flag("snapshot-count", "10000"),
        flag("enable-grpc-gateway", "false"),
        flag("logger", "zap"),
    ];
    for side in ["", "peer-"] {
        flags.extend([
            flag(&format!("{side}cert-file"), layout.pki("etcd.crt")),
            flag(&format!("{side}key-file"), layout.pki("etcd.key")),
            flag(&format!("{side}trusted-ca-file"), layout.pki("etcd-ca.crt")),
            flag(&format!("{side}client-cert-auth"), "true"),
        ]);
    }
    flags
}

fn api_server(layout: &Layout, endpoints: &Endpoints) -> Vec<OsString> {
    vec![
        flag("bind-address", "127.0.0.1"),
        flag("secure-port", endpoints.api.to_string()),
        flag("tls-cert-file", layout.pki("apiserver.crt")),
        flag("tls-private-key-file", layout.pki("apiserver.key")),
        flag("client-ca-file", layout.pki("ca.crt")),
        flag("anonymous-auth", "false"),
        flag("authorization-mode", "RBAC"),
        flag("profiling", "false"),
        flag("etcd-servers", loopback_url(endpoints.etcd)),
        flag("etcd-cafile", layout.pki("etcd-ca.crt")),
        flag("etcd-certfile", layout.pki("etcd-client.crt")),
        flag("etcd-keyfile", layout.pki("etcd-client.key")),
        flag("encryption-provider-config", layout.pki("encryption.json")),
        flag("service-account-issuer", "https://kubernetes.default.svc"),
        flag("service-account-key-file", layout.pki("tokens.pub")),
        flag("service-account-signing-key-file", layout.pki("tokens.key")),
        // No pod will ever dial the `kubernetes` Service, so it needs no endpoint, and the machine no default route.
        flag("advertise-address", "127.0.0.1"),
        flag("endpoint-reconciler-type", "none"),
        flag("service-cluster-ip-range", "10.96.0.0/16"),
        // Nothing runs here, but manifests for real clusters can then be checked against it.
        flag("allow-privileged", "true"),
        // Streaming lists fail on etcd 3.4, which a home runs until a later one can be had.
        flag("feature-gates", "WatchList=false"),
        flag("shutdown-watch-termination-grace-period", "1s"),
    ]
}

fn controller_manager(layout: &Layout) -> Vec<OsString> {
    vec![
        flag("kubeconfig", layout.pki("controllers.kubeconfig")),
        flag("controllers", CONTROLLERS.join(",")),
        flag("use-service-account-credentials", "true"),
        flag("service-account-private-key-file", layout.pki("tokens.key")),
        flag("root-ca-file", layout.pki("ca.crt")),
        flag("leader-elect", "false"),
        flag("secure-port", "0"),
        flag("feature-gates", "WatchListClient=false"),
        flag("kube-api-qps", "100"),
        flag("kube-api-burst", "200"),
    ]
}

fn dashboard(layout: &Layout, endpoints: &Endpoints) -> Vec<OsString> {
    let mut flags = vec![flag("kubeconfig", layout.kubeconfig()), flag("listen", endpoints.dashboard.to_string())];
    if let Some(address) = endpoints.public_dashboard {
        flags.extend([flag("listen-tls", address.to_string()), flag("tls", layout.pki("dashboard"))]);
    }
    flags
}
