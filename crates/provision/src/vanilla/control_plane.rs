//! The services of a control-plane node. Their security settings are kubeadm's, with Secrets encrypted at rest and
//! kubelets' certificates verified as well.

use skerry_api::keys::{METRICS_API_PORT, WEBHOOK_PORT};

use super::service::{Issuer, OUTLIVES_PODS, Service, Start};
use super::worker::skerry_command;
use super::{API_PORT, Node, Secrets, etcd};
use crate::artifacts::Binary;
use crate::image;
use crate::pki::Request;

const ETCD_CLIENT_URL: &str = "https://127.0.0.1:2379";
/// Holds the members that etcd is to expect at its first start, which are no part of its fingerprint.
const ETCD_INTRODUCTION: &str = "/var/lib/skerry/etcd.env";
const FRONT_PROXY_CLIENT: &str = "front-proxy-client";
/// Ten times that of other services, since all else waits for etcd and the API server.
const PRECEDENCE: &str = "CPUWeight=1000";
/// At the controller manager's default rate, making its controllers' accounts takes five seconds.
pub const CONTROLLER_RATES: [(&str, u32); 2] = [("kube-api-qps", 100), ("kube-api-burst", 200)];

pub fn etcd(node: &Node, epoch: u32, secrets: &Secrets) -> Service {
    let mut service = Service::new("etcd", "etcd", Start::Notify);
    let ca = service.file("ca.crt", secrets.etcd.certificate());
    let request = Request::peer(&node.name, ["127.0.0.1".into(), node.address.to_string()]);
    let (certificate, key) = service.identity("member", Issuer::Etcd, request);
    let peer_url = etcd::peer_url(node.address);
    service
        .run(Binary::Etcd)
        .needs(&[Binary::Etcdctl])
        .setting(OUTLIVES_PODS)
        .setting(PRECEDENCE)
        .setting(format!("EnvironmentFile={ETCD_INTRODUCTION}"))
        // Were its data lost, it must not bootstrap a second cluster.
        .setting(format!("ExecStartPost=sed -i s/=new/=existing/ {ETCD_INTRODUCTION}"))
        .flag("name", &node.name)
        .flag("data-dir", etcd::data_dir(epoch))
        .flag("logger", "zap")
        .flag("snapshot-count", 10_000)
        .flag("listen-client-urls", ETCD_CLIENT_URL)
        .flag("advertise-client-urls", ETCD_CLIENT_URL)
        .flag("listen-peer-urls", &peer_url)
        .flag("initial-advertise-peer-urls", &peer_url)
        // A member that was cut off does not then unseat the leader.
        .flag("pre-vote", true);
    for side in ["", "peer-"] {
        service
            .flag(&format!("{side}client-cert-auth"), true)
            .flag(&format!("{side}trusted-ca-file"), &ca)
            .flag(&format!("{side}cert-file"), &certificate)
            .flag(&format!("{side}key-file"), &key);
    }
    if cfg!(target_arch = "aarch64") {
        service.setting("Environment=ETCD_UNSUPPORTED_ARCH=arm64");
    }
    service
}

/// It runs on the host, so that a site which is cut off from the operator does not fill up either.
pub fn etcd_defragmenter() -> Service {
    let mut service = Service::new("etcd-defrag", "Defragmentation of etcd", Start::Exec);
    let script = service.file("defrag.sh", include_str!("../../scripts/defrag.sh"));
    service.after(&["etcd"]).args(["/bin/bash".into(), script]);
    service
}

pub fn api_server(node: &Node, extra_names: &[String], secrets: &Secrets) -> Service {
    let mut service = Service::new("apiserver", "Kubernetes API server", Start::Notify);
    let in_cluster =
        ["", ".default", ".default.svc", ".default.svc.cluster.local"].map(|end| format!("kubernetes{end}"));
    let local =
        ["127.0.0.1".into(), node.address.to_string(), node.ranges.api_address().to_string(), node.name.clone()];
    let names = in_cluster.iter().chain(&local).chain(extra_names);

    let ca = service.file("ca.crt", secrets.kubernetes.certificate());
    let etcd_ca = service.file("etcd-ca.crt", secrets.etcd.certificate());
    let proxy_ca = service.file("front-proxy-ca.crt", secrets.front_proxy.certificate());
    let token_key = service.file("tokens.key", &secrets.tokens.private);
    let token_check = service.file("tokens.pub", &secrets.tokens.public);
    let encryption = service.file("encryption.json", secrets.encryption.configuration());
    let serving = service.identity("serving", Issuer::Kubernetes, Request::server("kube-apiserver", names));
    let to_etcd = service.identity("etcd", Issuer::Etcd, Request::client("kube-apiserver-etcd-client"));
    let to_kubelet = service.identity("kubelet", Issuer::Kubernetes, Request::client("kube-apiserver-kubelet-client"));
    let to_extensions = service.identity("front-proxy", Issuer::FrontProxy, Request::client(FRONT_PROXY_CLIENT));
    service
        .after(&["etcd"])
        .run(Binary::KubeApiserver)
        .setting(OUTLIVES_PODS)
        .setting(PRECEDENCE)
        .flag("advertise-address", node.address)
        .flag("secure-port", API_PORT)
        .flag("service-cluster-ip-range", node.ranges.services())
        .flag("allow-privileged", true)
        .flag("profiling", false)
        .flag("authorization-mode", "Node,RBAC")
        .flag("enable-admission-plugins", "NodeRestriction")
        .flag("encryption-provider-config", encryption)
        .flag("client-ca-file", &ca)
        .flag("tls-cert-file", serving.0)
        .flag("tls-private-key-file", serving.1)
        .flag("etcd-servers", ETCD_CLIENT_URL)
        .flag("etcd-cafile", etcd_ca)
        .flag("etcd-certfile", to_etcd.0)
        .flag("etcd-keyfile", to_etcd.1)
        .flag("kubelet-preferred-address-types", "InternalIP")
        .flag("kubelet-certificate-authority", &ca)
        .flag("kubelet-client-certificate", to_kubelet.0)
        .flag("kubelet-client-key", to_kubelet.1)
        .flag("service-account-issuer", "https://kubernetes.default.svc.cluster.local")
        .flag("service-account-key-file", token_check)
        .flag("service-account-signing-key-file", token_key)
        .flag("proxy-client-cert-file", to_extensions.0)
        .flag("proxy-client-key-file", to_extensions.1)
        .flag("requestheader-client-ca-file", proxy_ca)
        .flag("requestheader-allowed-names", FRONT_PROXY_CLIENT)
        .flag("requestheader-username-headers", "X-Remote-User")
        .flag("requestheader-group-headers", "X-Remote-Group")
        .flag("requestheader-extra-headers-prefix", "X-Remote-Extra-")
        // Without this, open watches hold a restart up for a minute.
        .flag("shutdown-watch-termination-grace-period", "2s")
        .extra_flags(&node.extra_args().api_server, API_PORT);
    service
}

/// Each API server calls the one on its own host, so neither the metrics API nor a webhook depends on a pod.
pub fn api_extensions(secrets: &Secrets, build: &str) -> Service {
    const USER: &str = "skerry:metrics-api";
    let mut service = Service::new("api-extensions", "Resource metrics API and webhooks", Start::Exec);
    let kubeconfig = service.kubeconfig(format!("https://127.0.0.1:{API_PORT}"), Request::client(USER));
    let names = ["127.0.0.1", "skerry-metrics-api.kube-system.svc"];
    let (certificate, _) = service.identity("tls", Issuer::Kubernetes, Request::server(USER, names));
    let callers = service.file("front-proxy-ca.crt", secrets.front_proxy.certificate());
    service
        .after(&["apiserver"])
        .restarts_with(build)
        .setting(format!("Environment={}", image::ONE_HEAP))
        .args(skerry_command())
        .args(["api-extensions"])
        .flag("kubeconfig", kubeconfig)
        .flag("tls", certificate.trim_end_matches("/tls.crt"))
        .flag("front-proxy-ca", callers)
        .flag("metrics", format!("127.0.0.1:{METRICS_API_PORT}"))
        .flag("webhooks", format!("127.0.0.1:{WEBHOOK_PORT}"));
    service
}

pub fn controller_manager(node: &Node, secrets: &Secrets) -> Service {
    let mut service = Service::new("controller-manager", "Kubernetes controller manager", Start::Exec);
    controller(&mut service, Binary::KubeControllerManager, "system:kube-controller-manager");
    let ca = service.file("ca.crt", secrets.kubernetes.certificate());
    let ca_key = service.file("ca.key", secrets.kubernetes.key());
    let token_key = service.file("tokens.key", &secrets.tokens.private);
    service
        .flag("root-ca-file", &ca)
        .flag("cluster-signing-cert-file", &ca)
        .flag("cluster-signing-key-file", ca_key)
        .flag("service-account-private-key-file", token_key)
        .flag("use-service-account-credentials", true)
        .flag("allocate-node-cidrs", true)
        .flag("cluster-cidr", node.ranges.pods())
        .flag("node-cidr-mask-size", node.ranges.node_prefix())
        .flag("service-cluster-ip-range", node.ranges.services())
        .flag("flex-volume-plugin-dir", super::worker::VOLUME_PLUGINS);
    for (name, rate) in CONTROLLER_RATES {
        service.flag(name, rate);
    }
    service.extra_flags(&node.extra_args().controller_manager, 10257);
    service
}

pub fn scheduler(node: &Node) -> Service {
    let mut service = Service::new("scheduler", "Kubernetes scheduler", Start::Exec);
    controller(&mut service, Binary::KubeScheduler, "system:kube-scheduler");
    service.extra_flags(&node.extra_args().scheduler, 10259);
    service
}

fn controller(service: &mut Service, binary: Binary, user: &str) {
    let kubeconfig = service.kubeconfig(format!("https://127.0.0.1:{API_PORT}"), Request::client(user));
    // Left to itself it would spend its first second on making an RSA key.
    let (certificate, key) = service.identity("serving", Issuer::Kubernetes, Request::server(user, ["127.0.0.1"]));
    service
        .after(&["apiserver"])
        .run(binary)
        .setting(OUTLIVES_PODS)
        .flag("kubeconfig", &kubeconfig)
        .flag("authentication-kubeconfig", &kubeconfig)
        .flag("authorization-kubeconfig", &kubeconfig)
        .flag("bind-address", "127.0.0.1")
        .flag("tls-cert-file", certificate)
        .flag("tls-private-key-file", key)
        .flag("profiling", false);
}
