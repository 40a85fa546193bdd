//! Brings one host to its node's services.

use std::net::Ipv4Addr;
use std::time::Duration;

use skerry_fleet::quorum::Member;

use super::service::Service;
use super::{API_PORT, Error, EtcdHost, Kit, Node, Role, Secrets, control_plane, worker};
use crate::artifacts::{Artifact, Program};
use crate::claim::{Claimed, Quirks};
use crate::image;
use crate::step::Step;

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
        if let Role::ControlPlane(plane) = &node.role {
            stages.etcd.push(control_plane::etcd(node, plane.epoch, secrets));
            stages.api.push(control_plane::api_server(node, &plane.names, secrets));
            stages.controllers = vec![
                control_plane::controller_manager(node, secrets),
                control_plane::scheduler(),
                control_plane::etcd_defragmenter(),
            ];
        }
        Ok(stages)
    }
}

/// What etcd's first member starts from.
pub enum Origin {
    Empty,
    Snapshot(Artifact),
}

/// Tells a node's proxy where the API servers are, in the order in which to try them.
pub async fn send_api_servers(host: &Claimed, node: Ipv4Addr, servers: &[Ipv4Addr]) -> Result<(), Error> {
    // Its own comes first. Other nodes spread over all.
    let (mut servers, count) = (servers.to_vec(), servers.len().max(1));
    let first = servers.iter().position(|server| *server == node);
    servers.rotate_left(first.unwrap_or(node.to_bits() as usize % count));
    let lines = String::from_iter(servers.iter().map(|server| format!("{server}:{API_PORT}\n")));
    Ok(host.send("list the API servers", [(worker::API_SERVERS.to_owned(), lines)]).await?)
}

/// A kubelet registers its Node only as it starts.
pub async fn restart_kubelet(host: &Claimed) -> Result<(), Error> {
    let step = Step::new("restart the kubelet", include_str!("../../scripts/restart-kubelet.sh"));
    Ok(host.run(step.deadline(START_DEADLINE)).await.map(drop)?)
}

/// One visit to a host, which begins with [`install_packages`](Self::install_packages) and ends with
/// [`join`](Self::join). Between them, [`equip`](Self::equip) may run beside the steps of the control plane.
pub struct Installation<'a> {
    host: Claimed,
    node: Node,
    secrets: &'a Secrets,
    kit: &'a Kit,
    stages: Stages,
}

impl<'a> Installation<'a> {
    pub fn new(host: Claimed, node: Node, secrets: &'a Secrets, kit: &'a Kit) -> Result<Self, Error> {
        let stages = Stages::new(&node, &host.quirks, secrets, kit.build())?;
        Ok(Self { host, node, secrets, kit, stages })
    }

    pub async fn install_packages(&self) -> Result<(), Error> {
        let step = Step::new("install packages", include_str!("../../scripts/packages.sh"))
            .set("containerd_version", self.node.packages.containerd.as_deref().unwrap_or_default())
            .set("cri_tools_version", self.node.packages.cri_tools.as_deref().unwrap_or_default())
            .set("needs_keepalived", self.node.needs_keepalived());
        Ok(self.host.run(step.deadline(PACKAGES_DEADLINE)).await.map(drop)?)
    }

    /// Does all that a node needs, and that needs no API server. The images take longest, so they go first.
    pub async fn equip(&self, api_servers: &[Ipv4Addr]) -> Result<(), Error> {
        let listing = send_api_servers(&self.host, self.node.address, api_servers);
        tokio::try_join!(self.activate(&self.stages.runtime), listing)?;
        self.load_images().await?;
        tokio::try_join!(self.activate(&self.stages.proxy), self.upload(&self.stages.clients)).map(drop)
    }

    /// Sends etcd and the API server. With an `origin`, it meanwhile starts etcd's first member here.
    pub async fn prepare_control_plane(&self, origin: Option<&Origin>) -> Result<(), Error> {
        self.upload(&self.stages.etcd).await?;
        let founding = async { if let Some(origin) = origin { self.found_etcd(origin).await } else { Ok(()) } };
        tokio::try_join!(founding, self.upload(&self.stages.api)).map(drop)
    }

    async fn found_etcd(&self, origin: &Origin) -> Result<(), Error> {
        let restore = match origin {
            Origin::Empty => None,
            Origin::Snapshot(snapshot) => {
                let restorer = self.kit.restorer().await?;
                self.host.upload(&self.kit.placed(&[restorer]).await?).await?;
                Some((snapshot, restorer))
            }
        };
        self.etcd().found(&self.node.name, self.node.address, restore).await?;
        self.activate(&self.stages.etcd).await
    }

    pub fn etcd(&self) -> EtcdHost<'_> {
        let epoch = if let Role::ControlPlane(plane) = &self.node.role { plane.epoch } else { 0 };
        EtcdHost { host: &self.host, epoch }
    }

    /// Starts etcd for the first time, as the learner among `members`.
    pub async fn start_learner(&self, members: &[Member]) -> Result<(), Error> {
        self.etcd().introduce(&self.node.name, members).await?;
        self.restart(&self.stages.etcd, |_, _| true).await
    }

    /// For a host that is a voting member of etcd. A worker has nothing to start.
    pub async fn start_control_plane(&self) -> Result<(), Error> {
        let serving = async {
            self.activate(&self.stages.etcd).await?;
            self.activate(&self.stages.api).await
        };
        tokio::try_join!(serving, self.upload(&self.stages.controllers)).map(drop)
    }

    /// Once this host's API server is ready.
    pub async fn start_controllers(&self) -> Result<(), Error> {
        self.activate(&self.stages.controllers).await
    }

    /// Once any API server is ready.
    pub async fn join(&self) -> Result<(), Error> {
        self.activate(&self.stages.clients).await
    }

    async fn upload(&self, services: &[Service]) -> Result<(), Error> {
        let programs: Vec<Program> = services.iter().flat_map(|service| service.programs.clone()).collect();
        Ok(self.host.upload(&self.kit.placed(&programs).await?).await?)
    }

    async fn load_images(&self) -> Result<(), Error> {
        if self.host.has("images", self.kit.build()) {
            return Ok(());
        }
        let step = Step::new("load images", include_str!("../../scripts/images.sh"))
            .set("fingerprint", self.kit.build())
            .set_list("images", image::ALL)
            .set("agent_root", worker::AGENT_ROOT)
            .set_list("agent_layers", self.kit.images.agent_layers())
            .set_list("agent", worker::skerry_command())
            .deadline(START_DEADLINE);
        Ok(self.host.run(step.input_files(&[self.kit.archive().await?]).await?).await.map(drop)?)
    }

    /// Restarts those of `services` that differ from what runs.
    async fn activate(&self, services: &[Service]) -> Result<(), Error> {
        self.restart(services, |name, fingerprint| !self.host.has(name, fingerprint)).await
    }

    async fn restart(&self, services: &[Service], is_due: impl Fn(&str, &str) -> bool) -> Result<(), Error> {
        let (mut names, mut fingerprints, mut files) = (vec![], vec![], tar::Builder::new(vec![]));
        for service in services {
            let mut parts = vec![service.fingerprint(self.secrets)?];
            for program in &service.programs {
                parts.push(self.kit.get(*program).await?.sha256);
            }
            let fingerprint = super::fingerprint(&parts);
            if is_due(service.name, &fingerprint) {
                service.pack(self.secrets, &mut files)?;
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
        self.host.run(step).await?;
        names.into_iter().zip(fingerprints).for_each(|(name, fingerprint)| self.host.note(name, fingerprint));
        Ok(())
    }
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
            role,
            balances_load: false,
            ranges: spec.parse().unwrap(),
            kubelet: Kubelet::default(),
            has_fabric: false,
            packages: Packages::default(),
        }
    }

    fn services(node: &Node, secrets: &Secrets, build: &str) -> Vec<Service> {
        let Stages { runtime, proxy, etcd, api, controllers, clients } =
            Stages::new(node, &Quirks::default(), secrets, build).unwrap();
        [runtime, proxy, etcd, api, clients, controllers].into_iter().flatten().collect()
    }

    #[test]
    fn no_authority_key_reaches_a_worker() {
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
