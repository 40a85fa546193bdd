//! A gateway and its dialers, on loopback.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::*;

struct Hosts {
    identity: Identity,
    credentials: Mutex<HashMap<String, String>>,
    hub: Hub,
    /// Answers with what it is sent.
    echo: u16,
}

#[async_trait]
impl Directory for Hosts {
    fn identity(&self) -> Option<Identity> {
        Some(self.identity.clone())
    }

    fn credential_of(&self, host: &str) -> Option<String> {
        self.credentials.lock().unwrap().get(host).cloned()
    }

    fn connected(&self, _: &str) {}

    async fn installer(&self, _: &Token) -> Result<String, Refusal> {
        Err(Refusal::Denied("no invitation".into()))
    }

    fn write_program(&self, _: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    async fn join(&self, _: &Token, _: Applicant) -> Result<String, Refusal> {
        Err(Refusal::Denied("no invitation".into()))
    }

    async fn open_cluster(&self, id: &str) -> Result<Box<dyn Io>, Refusal> {
        if id != "known" {
            return Err(Refusal::Denied("no cluster".into()));
        }
        Ok(self.hub.open("a", self.echo).await.unwrap())
    }
}

async fn listen(mut serve: impl FnMut(TcpStream) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            serve(accept(&listener).await.0);
        }
    });
    port
}

async fn echo() -> u16 {
    listen(|socket| {
        tokio::spawn(async move {
            let (mut from, mut to) = socket.into_split();
            tokio::io::copy(&mut from, &mut to).await
        });
    })
    .await
}

/// A gateway, and the links of the hosts `a` and `b`, which have yet to dial.
async fn rig() -> (Arc<Hosts>, [Link; 2]) {
    let (identity, hub) = (Identity::generate().unwrap(), Hub::default());
    let pin = identity.pin().unwrap();
    let hosts = Arc::new(Hosts { identity, credentials: Mutex::default(), hub: hub.clone(), echo: echo().await });
    let gateway = Gateway::new(hub, hosts.clone());
    let port = listen(move |socket| gateway.admit(socket, Ipv4Addr::LOCALHOST.into())).await;
    let address = format!("127.0.0.1:{port}").parse().unwrap();
    let gateway = Remote { address, pin, https_proxy: String::new(), no_proxy: String::new() };
    let links = ["a", "b"].map(|name| {
        let (name, credential) = (name.to_owned(), Token::generate());
        hosts.credentials.lock().unwrap().insert(name.clone(), credential.sha256());
        Link { gateway: gateway.clone(), name, credential, address: Ipv4Addr::LOCALHOST, ports: vec![hosts.echo] }
    });
    (hosts, links)
}

fn start(link: &Link) -> tokio::task::JoinHandle<Error> {
    let link = link.clone();
    tokio::spawn(async move { link.keep().await })
}

async fn assert_echoes(stream: impl Io, size: usize) {
    let (sent, (mut from, mut to)) = (Vec::from_iter((0..size).map(|at| (at % 251) as u8)), tokio::io::split(stream));
    let mut received = vec![];
    let send = async { to.write_all(&sent).await.and(to.shutdown().await) };
    tokio::try_join!(send, from.read_to_end(&mut received)).unwrap();
    assert!(received == sent);
}

#[tokio::test]
async fn streams_carry_more_than_their_window_and_one_that_nobody_reads_holds_up_no_other() {
    let (hosts, [a, _]) = rig().await;
    start(&a);
    let mut unread = hosts.hub.open("a", hosts.echo).await.unwrap();
    unread.write_all(&vec![0; 3 << 20]).await.unwrap();
    assert_echoes(hosts.hub.open("a", hosts.echo).await.unwrap(), 9 << 20).await;
    assert_echoes(a.gateway.open(&hosts.identity.token, "a", hosts.echo).await.unwrap(), 100_000).await;
}

#[tokio::test]
async fn a_dialer_lets_the_gateway_reach_only_its_own_ports() {
    let (hosts, [a, _]) = rig().await;
    start(&a);
    let error = hosts.hub.open("a", echo().await).await.err().unwrap();
    assert!(error.to_string().contains("does not allow"), "{error}");
}

#[tokio::test]
async fn a_credential_neither_poses_as_another_host_nor_reaches_one() {
    let (hosts, [a, b]) = rig().await;
    assert!(matches!(Link { name: b.name.clone(), ..a.clone() }.keep().await, Error::Denied(_)));
    assert!(!hosts.hub.is_connected("b"));
    start(&b);
    assert_echoes(hosts.hub.open("b", hosts.echo).await.unwrap(), 1).await;
    assert!(matches!(a.gateway.open(&a.credential, "b", hosts.echo).await, Err(Error::Denied(_))));
}

#[tokio::test]
async fn a_lost_link_is_made_again_and_a_revoked_one_ends_with_its_streams() {
    let (hosts, [a, _]) = rig().await;
    let dialer = start(&a);
    assert_echoes(hosts.hub.open("a", hosts.echo).await.unwrap(), 1).await;
    hosts.hub.disconnect("a");
    let mut stream = hosts.hub.open("a", hosts.echo).await.unwrap();

    hosts.credentials.lock().unwrap().remove("a");
    hosts.hub.disconnect("a");
    assert!(stream.read_u8().await.is_err());
    assert!(matches!(dialer.await.unwrap(), Error::Denied(_)));
}

#[tokio::test]
async fn a_gateway_with_another_key_is_not_believed() {
    let (_hosts, [a, _]) = rig().await;
    let error = Remote { pin: Identity::generate().unwrap().pin().unwrap(), ..a.gateway }.check().await.unwrap_err();
    assert!(error.to_string().contains("another key"), "{error}");
}

#[tokio::test]
async fn without_tls_only_a_known_cluster_can_be_reached() {
    let (hosts, [a, _]) = rig().await;
    start(&a);
    let proxy = format!("http://{}", a.gateway.address).parse().unwrap();
    let local = forward_to_cluster(proxy, "known.clusters.skerry.invalid").await.unwrap();
    assert_echoes(TcpStream::connect(local).await.unwrap(), 1000).await;

    let (token, port) = (hosts.identity.token.expose(), hosts.echo);
    for name in ["other.clusters.skerry.invalid", "a.hosts.skerry.invalid", "127.0.0.1"] {
        let (mut socket, mut status) = (TcpStream::connect(a.gateway.address.as_str()).await.unwrap(), [0; 12]);
        let request = format!("CONNECT {name}:{port} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 403", "{name}");
    }
}

#[tokio::test]
async fn the_stored_link_and_identity_open_and_belong_together() {
    let link: Link = serde_json::from_slice(&skerry_testing::fixture("link.v1.json")).unwrap();
    let identity: Identity = serde_json::from_slice(&skerry_testing::fixture("gateway.v1.json")).unwrap();
    assert_eq!(identity.pin().unwrap(), link.gateway.pin);
    identity.server_config().unwrap();
}
