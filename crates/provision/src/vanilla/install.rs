//! Brings one host to its node's services.

use std::time::Duration;

use async_trait::async_trait;
use skerry_api::skerry::Installed;
use skerry_fleet::plan::EtcdMember;

use super::service::Service;
use super::{API_PORT, Error, EtcdHost, IMAGES, Node, Role, Secrets, control_plane, fingerprint, registries, worker};
use crate::artifacts::{Binary, Project, Release};
use crate::claim::{Claimed, Quirks, undoing};
use crate::distribution::{Distribution, Inputs, Origin, Session};
use crate::image;
use crate::step::{self, Step};

/// A host has these only if an account or a recipe has needed them.
const TOOLS: [Binary; 2] = [Binary::Kubectl, Binary::Helm];
const PACKAGES_DEADLINE: Duration = Duration::from_secs(900);
const START_DEADLINE: Duration = Duration::from_secs(300);

/// A node's services, grouped by what they wait for.
struct Stages {
    runtime: Vec<Service>,
    /// These run from the image.
    proxy: Vec<Service>,
    etcd: Vec<Service>,
    api: Vec<Service>,
    /// These and the clients back off for seconds if they start before the API server is ready.
    controllers: Vec<Service>,
    clients: Vec<Service>,
}

impl Stages {
    fn new(node: &Node, quirks: &Quirks, secrets: &Secrets, release: &Release, build: &str) -> Result<Self, Error> {
        let mut stages = Self {
            runtime: vec![worker::network(node, quirks), worker::containerd(node, quirks)?],
            proxy: [worker::api_proxy(build)].into_iter().chain(worker::dns_relay(node, quirks, build)).collect(),
            etcd: vec![],
            api: vec![],
            controllers: vec![],
            clients: vec![
                worker::kubelet(node, quirks, secrets, release.kubernetes),
                worker::kube_proxy(node, quirks),
                worker::agent(node, build),
                worker::image_keeper(build, image::all(release.version_of(Project::CoreDns))),
            ],
        };
        if let Role::ControlPlane(control_plane) = &node.role {
            stages.etcd.push(control_plane::etcd(node, control_plane.epoch, secrets));
            stages.api.push(control_plane::api_server(node, &control_plane.names, secrets));
            stages.clients.push(control_plane::api_extensions(secrets, build));
            stages.controllers = vec![
                control_plane::controller_manager(node, secrets),
                control_plane::scheduler(node),
                control_plane::etcd_defragmenter(),
            ];
        }
        Ok(stages)
    }
}

/// A kubelet registers its Node only as it starts.
pub async fn restart_kubelet(host: &Claimed) -> Result<(), Error> {
    let step = Step::new("restart the kubelet", include_str!("../../scripts/restart-kubelet.sh"));
    Ok(host.run(step.deadline(START_DEADLINE)).await.map(drop)?)
}

pub struct Vanilla;

#[async_trait]
impl Distribution for Vanilla {
    fn installed(&self, Inputs { node, secrets, release, build, api_servers }: &Inputs) -> Installed {
        // Named one by one, so that a new field restarts nothing until it is listed here.
        let control_plane = node
            .control_plane()
            .map(|control_plane| (&control_plane.names, control_plane.endpoint, control_plane.epoch));
        let network = (node.address, node.ranges, node.has_custom_cni, node.balances_load);
        let kubelet = (node.kubelet.cpu_policy, &node.kubelet.reserved_cpus, node.kubelet.topology_policy);
        let options = (&node.containerd, &node.sysctls, &node.runtime.proxy, node.extra_args());
        let version = release.kubernetes.to_string();
        let is_etcd = |binary: &Binary| matches!(binary, Binary::Etcd | Binary::Etcdctl);
        let binaries = Binary::ALL.into_iter().filter(|binary| control_plane.is_some() || !is_etcd(binary));
        // Those who can read Hosts must not be able to guess a password by this.
        let logins = (!node.logins.is_empty()).then_some((&node.logins, &secrets.tokens.private));
        let packages = (&node.packages.containerd, &node.packages.cri_tools);
        Installed {
            expiry: Some(secrets.expiry()),
            revision: fingerprint(&(
                &node.name,
                control_plane,
                network,
                kubelet,
                packages,
                options,
                secrets.revision(),
                &version,
                build,
            )),
            settings: fingerprint(&(api_servers, &node.runtime.registries, logins)),
            release: fingerprint(&release.hashes(binaries)),
            cpu_policy: fingerprint(&kubelet),
            version,
            addresses: fingerprint(&(node.address, control_plane.map(|_| &node.ssh_address))),
        }
    }

    async fn prepare(&self, Session { host, node, kit, .. }: &Session, _: bool) -> Result<bool, Error> {
        let oldest = kit.version().about().map(|minor| minor.oldest_containerd);
        let step = Step::new("install packages", include_str!("../../scripts/packages.sh"))
            .set("containerd_version", node.packages.containerd.as_deref().unwrap_or_default())
            .set("cri_tools_version", node.packages.cri_tools.as_deref().unwrap_or_default())
            .set("proxy", node.proxy_environment())
            .set("oldest_containerd", oldest.map(|[major, minor, _]| format!("{major}.{minor}")).unwrap_or_default())
            .set("needs_nftables", !node.has_custom_cni)
            .set("needs_keepalived", node.needs_keepalived());
        host.run(step.deadline(PACKAGES_DEADLINE)).await?;
        Ok(set_sysctls(host, node).await.map(|()| false)?)
    }

    /// The images take longest, so they go first.
    async fn preload(&self, session: &Session) -> Result<(), Error> {
        let stages = stages(session)?;
        let lacks_images = !session.host.has("images", session.kit.build());
        let archive = async { if lacks_images { session.provide_images().await } else { Ok(()) } };
        tokio::try_join!(archive, activate(session, &stages.runtime), self.refresh(session))?;
        let proxy = async {
            if lacks_images {
                load_images(session).await?;
            }
            activate(session, &stages.proxy).await
        };
        tokio::try_join!(proxy, upload(session, &stages.clients))?;
        let tools = Vec::from_iter(TOOLS.into_iter().filter(|tool| session.host.has_file(tool.file_name())));
        session.provide(&tools).await
    }

    async fn init(&self, session: &Session, origin: &Origin) -> Result<Option<Secrets>, Error> {
        let (stages, Session { node, kit, .. }) = (stages(session)?, session);
        upload(session, &stages.etcd).await?;
        let start_etcd = async {
            let restore = match origin {
                Origin::Empty => None,
                Origin::Snapshot(snapshot) => {
                    let restorer = kit.restorer();
                    session.provide(&[restorer]).await?;
                    Some((snapshot, restorer))
                }
            };
            etcd(session).found(&node.name, node.address, restore).await?;
            activate(session, &stages.etcd).await
        };
        tokio::try_join!(start_etcd, upload(session, &stages.api)).map(|_| None)
    }

    /// It joins as a learner, and gets its vote once it has caught up.
    async fn add_member(&self, session: &Session, server: &Session) -> Result<(), Error> {
        let (stages, node) = (stages(session)?, &session.node);
        upload(session, &stages.etcd).await?;
        let mut members = members_of(server).await?;
        if members.iter().all(|member| member.address != node.address) {
            etcd(session).clear().await?;
            etcd(server).add_learner(&node.name, node.address).await?;
            members = members_of(server).await?;
        }
        let Some(learner) = members.iter().find(|member| member.address == node.address && member.is_learner) else {
            return Ok(());
        };
        if learner.name.is_empty() {
            etcd(session).introduce(&node.name, &members).await?;
            restart(session, &stages.etcd, |_, _| true).await?;
        }
        Ok(etcd(server).promote(learner.id).await?)
    }

    async fn start_control_plane(&self, session: &Session) -> Result<(), Error> {
        let stages = stages(session)?;
        upload(session, stages.etcd.iter().chain(&stages.api)).await?;
        let serving = async {
            activate(session, &stages.etcd).await?;
            activate(session, &stages.api).await
        };
        tokio::try_join!(serving, upload(session, &stages.controllers)).map(drop)
    }

    async fn start_controllers(&self, session: &Session) -> Result<(), Error> {
        activate(session, &stages(session)?.controllers).await
    }

    async fn join(&self, session: &Session, _: Option<&Session>) -> Result<(), Error> {
        activate(session, &stages(session)?.clients).await
    }

    /// Sends the registries, and tells the node's proxy where the API servers are. Its own comes first, and other nodes
    /// spread over all.
    async fn refresh(&self, Session { host, node, api_servers, .. }: &Session) -> Result<(), Error> {
        registries::send(host, node).await?;
        let (mut servers, count) = (api_servers.clone(), api_servers.len().max(1));
        let first = servers.iter().position(|server| *server == node.address);
        servers.rotate_left(first.unwrap_or(node.address.to_bits() as usize % count));
        let lines = String::from_iter(servers.iter().map(|server| format!("{server}:{API_PORT}\n")));
        Ok(host.send("list the API servers", [(worker::API_SERVERS.to_owned(), lines)]).await?)
    }

    async fn leave(&self, node: &Node, session: Option<&Session>, server: &Session) -> Result<(), Error> {
        if let Some(member) = members_of(server).await?.iter().find(|member| member.address == node.address) {
            etcd(server).remove(member.id).await?;
        }
        // Its API server would go on taking connections that it cannot serve.
        if let Some(session) = session {
            etcd(session).stop().await?;
        }
        Ok(())
    }
}

fn stages(Session { host, node, secrets, kit, .. }: &Session) -> Result<Stages, Error> {
    Stages::new(node, &host.quirks, secrets, &kit.release, kit.build())
}

async fn set_sysctls(host: &Claimed, node: &Node) -> Result<(), step::Error> {
    let fingerprint = fingerprint(&node.sysctls);
    if host.has("sysctls", &fingerprint) || node.sysctls.is_empty() && !host.has_any("sysctls") {
        return Ok(());
    }
    let step = undoing("set sysctls", include_str!("../../scripts/sysctls.sh")).set("fingerprint", fingerprint);
    host.run(step.set_list("settings", node.sysctls.iter().map(|(name, value)| format!("{name}={value}"))))
        .await
        .map(drop)
}

fn etcd(Session { host, node, .. }: &Session) -> EtcdHost<'_> {
    EtcdHost { host, epoch: node.control_plane().map_or(0, |control_plane| control_plane.epoch) }
}

async fn members_of(server: &Session) -> Result<Vec<EtcdMember>, step::Error> {
    let (_, members) = etcd(server).observe().await?;
    let failure = || step::Error::Failed {
        step: "list etcd's members".into(),
        output: format!("etcd on {} does not serve", server.node.name),
    };
    Some(members).filter(|members| !members.is_empty()).ok_or_else(failure)
}

fn upload<'a>(
    session: &Session,
    services: impl IntoIterator<Item = &'a Service>,
) -> impl Future<Output = Result<(), Error>> {
    let binaries: Vec<Binary> = services.into_iter().flat_map(|service| service.binaries.clone()).collect();
    async move { session.provide(&binaries).await }
}

async fn load_images(Session { host, kit, .. }: &Session) -> Result<(), Error> {
    let step = Step::new("load images", include_str!("../../scripts/images.sh"))
        .set("archive", IMAGES)
        .set("fingerprint", kit.build())
        .set_list("images", image::all(kit.release.version_of(Project::CoreDns)))
        .set("agent_root", worker::AGENT_ROOT)
        .set_list("agent_layers", kit.images.agent_layers())
        .set_list("agent", worker::skerry_command())
        .deadline(START_DEADLINE);
    Ok(host.run(step).await.map(drop)?)
}

/// Restarts those of `services` that differ from what runs.
async fn activate(session: &Session, services: &[Service]) -> Result<(), Error> {
    restart(session, services, |name, fingerprint| !session.host.has(name, fingerprint)).await
}

async fn restart(session: &Session, services: &[Service], is_due: impl Fn(&str, &str) -> bool) -> Result<(), Error> {
    let Session { host, secrets, kit, .. } = session;
    let (mut names, mut fingerprints, mut files) = (vec![], vec![], tar::Builder::new(vec![]));
    for service in services {
        let mut parts = vec![service.fingerprint(secrets)?];
        for binary in &service.binaries {
            parts.push(kit.get(*binary).await?.sha256);
        }
        let fingerprint = fingerprint(&parts);
        if is_due(service.name, &fingerprint) {
            service.pack(secrets, &mut files)?;
            names.push(service.name);
            fingerprints.push(fingerprint);
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let step = Step::new(format!("start {}", names.join(", ")), include_str!("../../scripts/activate.sh"))
        .set_list("services", &names)
        .set_list("fingerprints", &fingerprints)
        .deadline(START_DEADLINE)
        .input_bytes(files.into_inner()?);
    host.run(step).await?;
    names.into_iter().zip(fingerprints).for_each(|(name, fingerprint)| host.note(name, fingerprint));
    Ok(())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use skerry_api::skerry::{ClusterSpec, CpuPolicy, Kubelet};

    use super::*;
    use crate::artifacts::Artifacts;
    use crate::pki::DEFAULT_LIFETIME;
    use crate::vanilla::{ControlPlane, Packages};

    fn control_plane(names: &[&str]) -> Role {
        Role::ControlPlane(ControlPlane {
            names: names.iter().map(ToString::to_string).collect(),
            ..Default::default()
        })
    }

    fn node(role: Role) -> Node {
        let spec = ClusterSpec { kubernetes: Some(Default::default()), ..Default::default() };
        Node {
            name: "a".into(),
            address: [203, 0, 113, 2].into(),
            ssh_address: "a.example".into(),
            role,
            balances_load: false,
            ranges: spec.parse().unwrap(),
            kubelet: Kubelet::default(),
            containerd: Default::default(),
            sysctls: Default::default(),
            runtime: Default::default(),
            logins: Default::default(),
            has_custom_cni: false,
            packages: Packages::default(),
        }
    }

    fn services(node: &Node, secrets: &Secrets, build: &str) -> Vec<Service> {
        services_at("1.34.3", node, secrets, build)
    }

    fn services_at(version: &str, node: &Node, secrets: &Secrets, build: &str) -> Vec<Service> {
        let release = Artifacts::new(Default::default(), Default::default()).pinned(version.parse().unwrap()).unwrap();
        let Stages { runtime, proxy, etcd, api, controllers, clients } =
            Stages::new(node, &Quirks::default(), secrets, &release, build).unwrap();
        [runtime, proxy, etcd, api, clients, controllers].into_iter().flatten().collect()
    }

    #[test]
    fn no_ca_key_reaches_a_worker() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let packed = |role| {
            let mut files = tar::Builder::new(vec![]);
            services(&node(role), &secrets, "1").iter().for_each(|service| service.pack(&secrets, &mut files).unwrap());
            String::from_utf8_lossy(&files.into_inner().unwrap()).into_owned()
        };
        let (master, worker) = (packed(control_plane(&[])), packed(Role::Worker));
        assert!(master.contains(secrets.kubernetes.key()));
        for key in [secrets.kubernetes.key(), secrets.etcd.key(), secrets.front_proxy.key(), &secrets.tokens.private] {
            assert!(!worker.contains(key));
        }
    }

    #[test]
    fn a_change_restarts_only_the_services_that_it_concerns() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let base = node(control_plane(&[]));
        let restarted = |node: &Node, later: &Secrets, build| {
            let pairs = services(&base, &secrets, "1").into_iter().zip(services(node, later, build));
            let changed = pairs.filter(|(a, b)| a.fingerprint(&secrets).unwrap() != b.fingerprint(later).unwrap());
            changed.map(|(service, _)| service.name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(restarted(&base, &secrets, "1"), "");
        assert_eq!(restarted(&base, &secrets, "2"), "api-proxy agent image-keeper api-extensions");
        assert_eq!(restarted(&node(control_plane(&["lab.example"])), &secrets, "1"), "apiserver");
        let kubelet = Kubelet { cpu_policy: CpuPolicy::Static, ..Kubelet::default() };
        assert_eq!(restarted(&Node { kubelet, ..base.clone() }, &secrets, "1"), "kubelet");

        let renewed = secrets.renewed(secrets.renewal_time(), DEFAULT_LIFETIME).unwrap();
        let all_with_certificates =
            "etcd apiserver kubelet kube-proxy agent api-extensions controller-manager scheduler";
        assert_eq!(restarted(&base, &renewed, "1"), all_with_certificates);
    }

    #[test]
    fn the_kubelet_of_1_37_is_not_given_the_flag_that_it_has_dropped() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let has_flag = |version| {
            let services = services_at(version, &node(Role::Worker), &secrets, "1");
            services.iter().any(|service| service.unit().unwrap().contains("--containerd="))
        };
        assert_eq!(["1.36.1", "1.37.0"].map(has_flag), [true, false]);
    }

    #[test]
    fn a_flag_that_skerry_sets_is_refused_as_an_extra_one_unless_it_is_only_a_default() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let components = [
            ("apiserver", "apiServer"),
            ("controller-manager", "controllerManager"),
            ("scheduler", "scheduler"),
            ("kubelet", "kubelet"),
        ];
        let mut taken = std::collections::BTreeSet::new();
        for service in services(&node(control_plane(&[])), &secrets, "1") {
            let Some((_, field)) = components.iter().find(|(name, _)| *name == service.name) else { continue };
            for flag in service.unit().unwrap().split("--").skip(1).filter_map(|rest| rest.split('=').next()) {
                let spec = serde_json::json!({"kubernetes": {}, "extraArgs": {*field: {flag: "x"}}});
                taken
                    .extend(serde_json::from_value::<ClusterSpec>(spec).unwrap().parse().ok().map(|_| flag.to_owned()));
            }
        }
        assert_eq!(
            Vec::from_iter(taken).join(" "),
            "allow-privileged enable-admission-plugins flex-volume-plugin-dir kube-api-burst kube-api-qps profiling \
             service-account-issuer shutdown-watch-termination-grace-period"
        );
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn units_of_a_control_plane_node() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let services = services(&node(control_plane(&[])), &secrets, "1");
        insta::assert_snapshot!(services.iter().map(|service| service.unit().unwrap()).collect::<Vec<_>>().join("\n"));
    }
}
