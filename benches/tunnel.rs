//! The operator's memory with 1,000 idle links, and uploads through the tunnel beside direct SSH to the same host.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-tunnel` sees to that.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/harness/mod.rs"]
mod harness;

use std::io::{self, Cursor, Write};
use std::net::Ipv4Addr;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use harness::{TestHome, eventually};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;
use skerry_provision::transport::{self, DialOut, Endpoint, Route, Stream, Transport};
use skerry_tunnel::{Applicant, Directory, Gateway, Hub, Identity, Io, Link, Refusal, Remote, Token, accept};
use tokio::runtime::Runtime;

const LINKS: usize = 1000;
const MAX_MIB: f64 = 64.0;
const MIN_RATIO: f64 = 0.7;
const UPLOAD_MIB: usize = 128;
const ROUNDS: usize = 9;
/// What a host does with each file that it is sent.
const RECEIVE: &str =
    "dd of=/var/upload bs=256K iflag=fullblock status=none && openssl dgst -sha256 </var/upload && sync /var/upload";
const DISCARD: &str = "cat >/dev/null";

fn main() -> ExitCode {
    skerry_provision::tls::install_provider();
    let most = getrlimit(Resource::RLIMIT_NOFILE).unwrap().1;
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let more = idle_memory();
    let ratio = uploads();
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    println!("{}: {LINKS} idle links take {more:.1} MiB; under {MAX_MIB}", verdict(more < MAX_MIB));
    println!("{}: an upload runs at {ratio:.2} times direct SSH; at least {MIN_RATIO}", verdict(ratio >= MIN_RATIO));
    if more < MAX_MIB && ratio >= MIN_RATIO { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// In the real operator. Its Hosts are paused, so that the links alone make the difference.
fn idle_memory() -> f64 {
    let (test, address) = (TestHome::new(), "127.0.0.1:6444");
    test.run(&["up", "--gateway", address]);
    let command = test.run(&["host", "invite"]);
    let pin = command.split(' ').find_map(|word| word.parse().ok()).unwrap();
    let gateway = Remote { address: address.parse().unwrap(), pin, https_proxy: "".into(), no_proxy: "".into() };
    let links = Vec::from_iter((0..LINKS).map(|at| link(&gateway, format!("h{at}"), Token::generate())));
    let hosts = Vec::from_iter(links.iter().map(|link| {
        let ssh = json!({"dialOut": {"credentialSha256": link.credential.sha256(), "network": "bench"}});
        let metadata = json!({"name": link.name, "annotations": {"skerry.dev/paused": "true"}});
        json!({"apiVersion": "skerry.dev/v1", "kind": "Host", "metadata": metadata, "spec": {"address": "127.0.0.1", "ssh": ssh}})
    }));
    let list = test.file("hosts.json", json!({"apiVersion": "v1", "kind": "List", "items": hosts}));
    test.kubectl(&["create", "--validate=false", "-f", &list]);

    let pid = test.management().operator_pid().unwrap();
    // Long enough for several pings on each link. The binary's own pages are left out, since they come and go.
    let settled = || {
        std::thread::sleep(Duration::from_secs(20));
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    };
    let open = || harness::shell("ss -Htn state established '( sport = :6444 )' | wc -l").parse::<usize>().unwrap();
    let (before, runtime) = (settled(), Runtime::new().unwrap());
    links.into_iter().for_each(|link| drop(runtime.spawn(async move { link.keep().await })));
    eventually("all have dialled", || Some(open()).filter(|open| *open == LINKS).ok_or_else(open));
    let after = settled();
    assert_eq!(open(), LINKS);
    println!("The operator's anonymous memory: {before:.1} MiB with {LINKS} Hosts, and {after:.1} with their links");
    after - before
}

fn link(gateway: &Remote, name: String, credential: Token) -> Link {
    Link { gateway: gateway.clone(), name, credential, address: Ipv4Addr::LOCALHOST, ports: vec![22] }
}

/// This process plays the operator, with its SSH client and its gateway. The host runs the real dialer.
fn uploads() -> f64 {
    let (test, runtime) = (TestHome::new(), Runtime::new().unwrap());
    test.run(&["sandbox", "add", "a"]);
    let listener = runtime.block_on(tokio::net::TcpListener::bind((test.on_subnet("a", 1), 0))).unwrap();
    let own = Arc::new(OneHost { identity: Identity::generate().unwrap(), hub: Hub::default() });
    let (address, pin) = (listener.local_addr().unwrap().to_string().parse().unwrap(), own.identity.pin().unwrap());
    let remote = Remote { address, pin, https_proxy: "".into(), no_proxy: "".into() };
    let gateway = Gateway::new(own.hub.clone(), own.clone());
    runtime.spawn(async move {
        loop {
            let (socket, peer) = accept(&listener).await;
            gateway.admit(socket, peer);
        }
    });
    let mut install = test.sandbox().exec("a", ["sh", "-c", "cat >/skerry && chmod +x /skerry"]).unwrap();
    assert!(install.stdin(std::fs::File::open(test.command().get_program()).unwrap()).status().unwrap().success());
    let file = test.file("link.json", json!(link(&remote, "a".into(), own.identity.token.clone())));
    let mut dialer = test.sandbox().exec("a", ["/skerry", "dialer", "run"]).unwrap();
    let mut dialer = dialer.stdin(std::fs::File::open(file).unwrap()).stderr(Stdio::null()).spawn().unwrap();

    let host = Endpoint { address: test.address_of("a").to_string(), port: 22, user: "root".into(), host_key: None };
    let direct = Route { host, bastion: None, dial_out: None, private_key: test.home.ssh_private_key().unwrap() };
    let tunnelled = Route { dial_out: Some(DialOut { host: "a".into(), gateway: own }), ..direct.clone() };
    let data: Arc<[u8]> = rand::random::<[u8; 4096]>().repeat(UPLOAD_MIB << 8).into();
    let rate = |route: &Route, command: &'static str| {
        let (route, input) = (route.clone(), Box::pin(Cursor::new(data.clone())));
        let upload = runtime.spawn(async move {
            let session = transport::Client::new(Duration::from_secs(60)).dial(&route).await.unwrap();
            let start = Instant::now();
            assert_eq!(session.shell.exec(command, input).await.unwrap().status, Some(0));
            UPLOAD_MIB as f64 / start.elapsed().as_secs_f64()
        });
        runtime.block_on(upload).unwrap()
    };
    let ratio = |what: &str, command| {
        let pairs = [(); ROUNDS].map(|()| (rate(&direct, command), rate(&tunnelled, command)));
        let mut ratios = pairs.map(|(direct, tunnelled)| tunnelled / direct);
        ratios.sort_by(f64::total_cmp);
        println!("MiB/s {what}, direct and tunnelled: {pairs:.0?}; the median ratio is {:.2}", ratios[ROUNDS / 2]);
        ratios[ROUNDS / 2]
    };
    ratio("into /dev/null", DISCARD);
    let stored = ratio("stored, hashed and synced", RECEIVE);
    drop(test);
    dialer.wait().unwrap();
    stored
}

/// Its credential is the gateway's token, which spares a second one.
struct OneHost {
    identity: Identity,
    hub: Hub,
}

fn refused<T>() -> Result<T, Refusal> {
    Err(Refusal::Denied("this gateway has one host".into()))
}

#[async_trait]
impl Directory for OneHost {
    fn identity(&self) -> Option<Identity> {
        Some(self.identity.clone())
    }

    fn credential_of(&self, _: &str) -> Option<String> {
        Some(self.identity.token.sha256())
    }

    fn connected(&self, _: &str) {}

    async fn installer(&self, _: &Token) -> Result<String, Refusal> {
        refused()
    }

    fn write_program(&self, _: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    async fn join(&self, _: &Token, _: Applicant) -> Result<String, Refusal> {
        refused()
    }

    async fn open_cluster(&self, _: &str) -> Result<Box<dyn Io>, Refusal> {
        refused()
    }
}

#[async_trait]
impl transport::Gateway for OneHost {
    async fn open(&self, host: &str, port: u16) -> io::Result<Stream> {
        Ok(Box::new(self.hub.open(host, port).await?))
    }
}
