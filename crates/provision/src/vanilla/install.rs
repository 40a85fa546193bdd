//! Brings one host to its node's services.

use std::time::Duration;

use async_trait::async_trait;
use skerry_api::skerry::Installed;
use skerry_fleet::plan::EtcdMember;

use super::service::Service;
use super::{API_PORT, Error, EtcdHost, Node, Role, Secrets, control_plane, fingerprint, worker};
use crate::artifacts::Binary;
use crate::claim::{Claimed, Quirks};
use crate::distribution::{Distribution, Inputs, Origin, Session};
use crate::image;
use crate::step::{self, Step};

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
    fn new(node: &Node, quirks: &Quirks, secrets: &Secrets, build: &str) -> Result<Self, Error> {
        let mut stages = Self {
            runtime: vec![worker::network(node, quirks), worker::containerd(node, quirks)?],
            proxy: [worker::api_proxy(build)].into_iter().chain(worker::dns_relay(node, quirks, build)).collect(),
            etcd: vec![],
            api: vec![],
            controllers: vec![],
            clients: vec![
                worker::kubelet(node, quirks, secrets),
                worker::kube_proxy(node, quirks),
                worker::agent(node, build),
                worker::image_keeper(build),
            ],
        };
        if let Role::ControlPlane(control_plane) = &node.role {
            stages.etcd.push(control_plane::etcd(node, control_plane.epoch, secrets));
            stages.api.push(control_plane::api_server(node, &control_plane.names, secrets));
            stages.controllers = vec![
                control_plane::controller_manager(node, secrets),
                control_plane::scheduler(),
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
    fn installed(&self, Inputs { node, secrets, version, build, api_servers }: &Inputs) -> Installed {
        // Named one by one, so that a new field restarts nothing until it is listed here.
        let control_plane = node
            .control_plane()
            .map(|control_plane| (&control_plane.names, control_plane.endpoint, control_plane.epoch));
        let network = (node.address, node.ranges, node.has_custom_cni, node.balances_load);
        let kubelet = (node.kubelet.cpu_policy, &node.kubelet.reserved_cpus);
        let packages = (&node.packages.containerd, &node.packages.cri_tools);
        Installed {
            version: (*version).into(),
            expiry: Some(secrets.expiry()),
            revision: fingerprint(&(
                &node.name,
                control_plane,
                network,
                kubelet,
                packages,
                secrets.revision(),
                version,
                build,
            )),
            settings: fingerprint(api_servers),
            addresses: fingerprint(&(node.address, control_plane.map(|_| &node.ssh_address))),
        }
    }

    async fn prepare(&self, Session { host, node, .. }: &Session, _: bool) -> Result<bool, Error> {
        let step = Step::new("install packages", include_str!("../../scripts/packages.sh"))
            .set("containerd_version", node.packages.containerd.as_deref().unwrap_or_default())
            .set("cri_tools_version", node.packages.cri_tools.as_deref().unwrap_or_default())
            .set("needs_nftables", !node.has_custom_cni)
            .set("needs_keepalived", node.needs_keepalived());
        Ok(host.run(step.deadline(PACKAGES_DEADLINE)).await.map(|_| false)?)
    }

    /// The images take longest, so they go first.
    async fn preload(&self, session: &Session) -> Result<(), Error> {
        let stages = stages(session)?;
        tokio::try_join!(activate(session, &stages.runtime), self.refresh(session))?;
        load_images(session).await?;
        tokio::try_join!(activate(session, &stages.proxy), upload(session, &stages.clients)).map(drop)
    }

    async fn init(&self, session: &Session, origin: &Origin) -> Result<Option<Secrets>, Error> {
        let (stages, Session { host, node, kit, .. }) = (stages(session)?, session);
        upload(session, &stages.etcd).await?;
        let start_etcd = async {
            let restore = match origin {
                Origin::Empty => None,
                Origin::Snapshot(snapshot) => {
                    let restorer = kit.restorer().await?;
                    host.upload(&kit.placed(&[restorer]).await?).await?;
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

    /// Tells the node's proxy where the API servers are. Its own comes first, and other nodes spread over all.
    async fn refresh(&self, Session { host, node, api_servers, .. }: &Session) -> Result<(), Error> {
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
    Stages::new(node, &host.quirks, secrets, kit.build())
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
    Session { host, kit, .. }: &Session,
    services: impl IntoIterator<Item = &'a Service>,
) -> impl Future<Output = Result<(), Error>> {
    let binaries: Vec<Binary> = services.into_iter().flat_map(|service| service.binaries.clone()).collect();
    async move { Ok(host.upload(&kit.placed(&binaries).await?).await?) }
}

async fn load_images(Session { host, kit, .. }: &Session) -> Result<(), Error> {
    if host.has("images", kit.build()) {
        return Ok(());
    }
    let step = Step::new("load images", include_str!("../../scripts/images.sh"))
        .set("fingerprint", kit.build())
        .set_list("images", image::ALL)
        .set("agent_root", worker::AGENT_ROOT)
        .set_list("agent_layers", kit.images.agent_layers())
        .set_list("agent", worker::skerry_command())
        .deadline(START_DEADLINE);
    Ok(host.run(step.input_files(&[kit.archive().await?]).await?).await.map(drop)?)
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
            has_custom_cni: false,
            packages: Packages::default(),
        }
    }

    fn services(node: &Node, secrets: &Secrets, build: &str) -> Vec<Service> {
        let Stages { runtime, proxy, etcd, api, controllers, clients } =
            Stages::new(node, &Quirks::default(), secrets, build).unwrap();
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
        assert_eq!(restarted(&base, &secrets, "2"), "api-proxy agent image-keeper");
        assert_eq!(restarted(&node(control_plane(&["lab.example"])), &secrets, "1"), "apiserver");
        let kubelet = Kubelet { cpu_policy: CpuPolicy::Static, reserved_cpus: None };
        assert_eq!(restarted(&Node { kubelet, ..base.clone() }, &secrets, "1"), "kubelet");

        let renewed = secrets.renewed(secrets.renewal_time(), DEFAULT_LIFETIME).unwrap();
        let all_with_certificates = "etcd apiserver kubelet kube-proxy agent controller-manager scheduler";
        assert_eq!(restarted(&base, &renewed, "1"), all_with_certificates);
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn units_of_a_control_plane_node() {
        let secrets = Secrets::generate(Timestamp::UNIX_EPOCH, DEFAULT_LIFETIME).unwrap();
        let services = services(&node(control_plane(&[])), &secrets, "1");
        insta::assert_snapshot!(services.iter().map(|service| service.unit().unwrap()).collect::<Vec<_>>().join("\n"));
    }
}
