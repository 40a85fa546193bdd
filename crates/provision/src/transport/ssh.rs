//! The SSH client that the operator uses.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use russh::client::{self, Handle};
use russh::keys::{Algorithm, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{ChannelMsg, Preferred, cipher};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::reuse::Idle;
use super::{DialOut, Endpoint, Error, Input, Output, Route, Session, Shell, Stream, Transport, Tunnel};

/// How much of the end of each output stream is kept.
const MAX_OUTPUT: usize = 2 << 20;
/// Most processors have instructions for AES, which speeds up the half gigabyte that a new host is sent.
const CIPHERS: [cipher::Name; 3] = [cipher::AES_256_GCM, cipher::AES_128_GCM, cipher::CHACHA20_POLY1305];
/// A login is reused only while it is this young, so that a key which the machine no longer takes is soon noticed.
const REUSED_FOR: Duration = Duration::from_secs(10);
/// An open connection that is silent for this long is given up for a new one.
const PING_TIMEOUT: Duration = Duration::from_secs(1);

const RELAY_BUFFER: usize = 64 << 10;

/// A connection is reused only by the client that made it.
pub struct Client {
    timeout: Duration,
    idle: Idle<Login>,
}

struct Login {
    handle: Handle<KeyCheck>,
    host_key: String,
    since: Instant,
    /// The login that this one travels through.
    bastion: Option<Box<Login>>,
}

/// A login that goes back to its client when it is dropped, unless a command on it was cut short or failed to run.
struct Lent {
    login: Option<Login>,
    route: Route,
    unfinished: AtomicUsize,
    idle: Idle<Login>,
}

#[async_trait]
impl Transport for Client {
    async fn dial(&self, route: &Route) -> Result<Session, Error> {
        let login = match self.idle.take(route) {
            Some(login) if self.answers(&login).await => login,
            _ => self.follow(route).await?,
        };
        let (host_key, bastion_key) = (login.host_key.clone(), login.bastion.as_ref().map(|it| it.host_key.clone()));
        let lent = Lent { login: Some(login), route: route.clone(), unfinished: 0.into(), idle: self.idle.clone() };
        Ok(Session { host_key, bastion_key, shell: Box::new(lent) })
    }

    async fn forward(&self, route: &Route, address: &str, port: u16) -> Result<Tunnel, Error> {
        let login = self.follow(route).await?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(lost)?;
        let (local, address) = (listener.local_addr().map_err(lost)?, address.to_owned());
        let task = tokio::spawn(async move {
            let mut copies = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                if let Ok(mut far) = login.forward(&address, port).await {
                    copies.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
                }
            }
        });
        Ok(Tunnel { local, task: task.abort_handle() })
    }

    async fn connect(&self, route: &Route, port: u16) -> Result<Stream, Error> {
        let endpoint = Endpoint { port, ..route.host.clone() };
        let bastion = match route.to_bastion() {
            Some(to_bastion) => Some(self.follow(&to_bastion).await?),
            None => None,
        };
        let reached =
            tokio::time::timeout(self.timeout, reach(&endpoint, bastion.as_ref(), route.dial_out.as_ref())).await;
        let mut far = reached.map_err(|_| unreachable(&endpoint, "no answer"))??;
        let Some(bastion) = bastion else { return Ok(far) };
        // The login must live as long as the stream.
        let (near, mut relay) = tokio::io::duplex(RELAY_BUFFER);
        tokio::spawn(async move {
            let _ = tokio::io::copy_bidirectional(&mut relay, &mut far).await;
            drop(bastion);
        });
        Ok(Box::new(near))
    }
}

impl Client {
    /// `timeout` is how long a login may take. A connection that stays silent for four times as long counts as lost.
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, idle: Idle::default() }
    }

    async fn answers(&self, login: &Login) -> bool {
        let answer = tokio::time::timeout(PING_TIMEOUT.min(self.timeout), login.handle.send_ping()).await;
        matches!(answer, Ok(Ok(()))) && !login.handle.is_closed()
    }

    async fn follow(&self, route: &Route) -> Result<Login, Error> {
        let key = private_key(route)?;
        let bastion = match &route.bastion {
            Some(bastion) => Some(self.login(bastion, &key, None, None).await?),
            None => None,
        };
        self.login(&route.host, &key, bastion, route.dial_out.as_ref()).await
    }

    async fn login(
        &self,
        endpoint: &Endpoint,
        key: &Arc<PrivateKey>,
        bastion: Option<Login>,
        dial_out: Option<&DialOut>,
    ) -> Result<Login, Error> {
        let attempt = async {
            let stream = reach(endpoint, bastion.as_ref(), dial_out).await?;
            let login = self.handshake(endpoint, key, stream).await;
            Ok(Login { bastion: bastion.map(Box::new), ..login? })
        };
        tokio::time::timeout(self.timeout, attempt).await.map_err(|_| unreachable(endpoint, "no answer"))?
    }

    async fn handshake(&self, endpoint: &Endpoint, key: &Arc<PrivateKey>, stream: Stream) -> Result<Login, Error> {
        let pinned = endpoint.host_key.as_deref().map(PublicKey::from_openssh).transpose();
        let pinned = pinned.map_err(|_| Error::BadHostKey { endpoint: endpoint.to_string() })?;
        let config = client::Config {
            preferred: preferring(pinned.as_ref()),
            keepalive_interval: Some(self.timeout),
            keepalive_max: 3,
            ..Default::default()
        };
        let seen = Arc::new(OnceLock::new());
        let failed = |error| match error {
            russh::Error::UnknownKey => Error::HostKeyChanged { endpoint: endpoint.to_string() },
            error => unreachable(endpoint, error),
        };
        let check = KeyCheck { pinned, seen: seen.clone() };
        let mut handle = client::connect_stream(Arc::new(config), stream, check).await.map_err(failed)?;
        let hash = match key.algorithm() {
            Algorithm::Rsa { .. } => handle.best_supported_rsa_hash().await.map_err(failed)?.flatten(),
            _ => None,
        };
        let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
        if !handle.authenticate_publickey(&endpoint.user, key).await.map_err(failed)?.success() {
            return Err(Error::KeyRefused { endpoint: endpoint.to_string() });
        }
        Ok(Login { handle, host_key: seen.get().cloned().unwrap_or_default(), since: Instant::now(), bastion: None })
    }
}

async fn reach(endpoint: &Endpoint, bastion: Option<&Login>, dial_out: Option<&DialOut>) -> Result<Stream, Error> {
    match (dial_out, bastion) {
        (Some(dial_out), _) => dial_out.open(endpoint.port).await,
        (None, Some(bastion)) => {
            let stream = bastion.forward(&endpoint.address, endpoint.port).await;
            Ok(Box::new(stream.map_err(|error| unreachable(endpoint, error))?))
        }
        (None, None) => {
            let stream = TcpStream::connect((endpoint.address.as_str(), endpoint.port)).await;
            let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
            Ok(Box::new(stream.map_err(|error| unreachable(endpoint, error.kind()))?))
        }
    }
}

/// A server has keys of several kinds, and must be asked for the kind that is pinned.
fn preferring(pinned: Option<&PublicKey>) -> Preferred {
    let is_pinned = |algorithm: &Algorithm| match pinned.map(PublicKey::algorithm) {
        Some(Algorithm::Rsa { .. }) => matches!(algorithm, Algorithm::Rsa { .. }),
        kind => kind.as_ref() == Some(algorithm),
    };
    let mut algorithms = Preferred::DEFAULT.key.to_vec();
    algorithms.sort_by_key(|algorithm| !is_pinned(algorithm));
    Preferred { key: Cow::Owned(algorithms), cipher: Cow::Borrowed(&CIPHERS), ..Preferred::DEFAULT }
}

struct KeyCheck {
    pinned: Option<PublicKey>,
    seen: Arc<OnceLock<String>>,
}

impl client::Handler for KeyCheck {
    type Error = russh::Error;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = presented else { return Ok(false) };
        let _ = self.seen.set(key.to_openssh()?);
        Ok(self.pinned.as_ref().is_none_or(|pinned| pinned.key_data() == key.key_data()))
    }
}

impl Login {
    async fn forward(&self, address: &str, port: u16) -> Result<russh::ChannelStream<client::Msg>, russh::Error> {
        Ok(self.handle.channel_open_direct_tcpip(address, port.into(), "127.0.0.1", 0).await?.into_stream())
    }
}

#[async_trait]
impl Shell for Lent {
    async fn exec(&self, command: &str, input: Input) -> Result<Output, Error> {
        self.unfinished.fetch_add(1, Ordering::Relaxed);
        let output = self.login.as_ref().ok_or_else(|| lost("it is closed"))?.exec(command, input).await?;
        self.unfinished.fetch_sub(1, Ordering::Relaxed);
        Ok(output)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(login) = self.login.take().filter(|_| *self.unfinished.get_mut() == 0) {
            let until = login.since + REUSED_FOR;
            self.idle.keep(self.route.clone(), login, until);
        }
    }
}

#[async_trait]
impl Shell for Login {
    async fn exec(&self, command: &str, mut input: Input) -> Result<Output, Error> {
        let (mut incoming, outgoing) = self.handle.channel_open_session().await.map_err(lost)?.split();
        outgoing.exec(true, command).await.map_err(lost)?;
        let send = async {
            // russh's own `data` would send quarter-size packets, and sshd copies its whole backlog for each as that grows.
            // A command may end without reading its input. Its status says more than the failed write would.
            let _ = tokio::io::copy_buf(&mut input, &mut outgoing.make_writer()).await;
            let _ = outgoing.eof().await;
            std::future::pending().await
        };
        let receive = async {
            let (mut output, mut ended) = (Output::default(), false);
            while let Some(message) = incoming.wait().await {
                match message {
                    ChannelMsg::Data { data } => append(&mut output.stdout, &data),
                    ChannelMsg::ExtendedData { data, .. } => append(&mut output.stderr, &data),
                    ChannelMsg::ExitStatus { exit_status } => (output.status, ended) = (Some(exit_status), true),
                    ChannelMsg::ExitSignal { .. } => ended = true,
                    _ => {}
                }
            }
            if ended { Ok(output) } else { Err(lost("the machine stopped answering")) }
        };
        tokio::select! {
            output = receive => output,
            never = send => never,
        }
    }
}

fn append(stream: &mut Vec<u8>, data: &[u8]) {
    stream.extend_from_slice(data);
    if stream.len() > 2 * MAX_OUTPUT {
        stream.drain(..stream.len() - MAX_OUTPUT);
    }
}

fn private_key(route: &Route) -> Result<Arc<PrivateKey>, Error> {
    let key = russh::keys::decode_secret_key(route.private_key.trim_start_matches('\u{feff}'), None);
    key.map(Arc::new).map_err(|error| Error::BadPrivateKey(error.to_string()))
}

fn unreachable(endpoint: &Endpoint, cause: impl ToString) -> Error {
    Error::Unreachable { endpoint: endpoint.to_string(), cause: cause.to_string() }
}

fn lost(cause: impl ToString) -> Error {
    Error::Lost(cause.to_string())
}
