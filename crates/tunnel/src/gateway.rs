//! The gateway's port: who may ask for what, and the limits on those who have yet to say who they are.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Method, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::upgrade::Upgraded;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::limits::{Limits, Permit};
use crate::names::{HOSTS, LINKS, cluster_id};
use crate::{Directory, Hub, Identity, Io, Refusal, Token, splice};

/// For each of the first byte, the TLS handshake, the headers and the body.
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REQUEST: usize = 16 << 10;
/// Connections that have yet to be let in: from one address, and in all.
const MAX_PENDING: (usize, usize) = (64, 1024);
/// Connections to API servers: of one cluster, and in all.
const MAX_PROXIED: (usize, usize) = (128, 2048);
/// A refusal keeps its place among the pending for this long, which bounds the rate of guesses.
const PENALTY: Duration = Duration::from_millis(500);
const TLS_HANDSHAKE: u8 = 0x16;
const CHUNK: usize = 256 << 10;

type Request = http::Request<Incoming>;
type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub struct Gateway {
    hub: Hub,
    directory: Arc<dyn Directory>,
    /// With the identity that it was made from.
    tls: Mutex<Option<(Identity, TlsAcceptor)>>,
    pending: Limits<IpAddr>,
    proxied: Limits<String>,
}

struct Caller {
    has_tls: bool,
    pending: Mutex<Option<Permit<IpAddr>>>,
}

impl Gateway {
    pub fn new(hub: Hub, directory: Arc<dyn Directory>) -> Arc<Self> {
        let (pending, proxied) = (Limits::new(MAX_PENDING.0, MAX_PENDING.1), Limits::new(MAX_PROXIED.0, MAX_PROXIED.1));
        Arc::new(Self { hub, directory, tls: Mutex::default(), pending, proxied })
    }

    /// Serves a connection in the background, or closes it if there are too many.
    pub fn admit(self: &Arc<Self>, socket: TcpStream, peer: IpAddr) {
        if let Some(permit) = self.pending.take(peer) {
            tokio::spawn(self.clone().greet(socket, permit));
        }
    }

    async fn greet(self: Arc<Self>, socket: TcpStream, permit: Permit<IpAddr>) -> Option<()> {
        let mut first = [0];
        timeout(DEADLINE, socket.peek(&mut first)).await.ok()?.ok()?;
        let caller = Caller { has_tls: first == [TLS_HANDSHAKE], pending: Mutex::new(Some(permit)) };
        let io: Box<dyn Io> = match caller.has_tls {
            true => Box::new(timeout(DEADLINE, self.acceptor()?.accept(socket)).await.ok()?.ok()?),
            false => Box::new(socket),
        };
        let caller = Arc::new(caller);
        let service = hyper::service::service_fn(move |request| self.clone().answer(request, caller.clone()));
        let mut server = hyper::server::conn::http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(DEADLINE).max_buf_size(MAX_REQUEST).keep_alive(false);
        server.serve_connection(TokioIo::new(io), service).with_upgrades().await.ok()
    }

    fn acceptor(&self) -> Option<TlsAcceptor> {
        let identity = self.directory.identity()?;
        let mut tls = self.tls.lock().unwrap_or_else(PoisonError::into_inner);
        if tls.as_ref().is_none_or(|(known, _)| !known.has_key_of(&identity)) {
            *tls = Some((identity.clone(), identity.server_config().ok()?.into()));
        }
        tls.as_ref().map(|(_, acceptor)| acceptor.clone())
    }

    async fn answer(self: Arc<Self>, request: Request, caller: Arc<Caller>) -> Result<Response, Infallible> {
        let is_for_a_shell = request.method() == Method::GET && request.uri().path() == "/join";
        let refusal = match self.route(request, &caller).await {
            Ok(response) => return Ok(response),
            Err(refusal) => refusal,
        };
        sleep(PENALTY).await;
        let mut response = text(match is_for_a_shell {
            true => format!("echo 'error: {}' >&2; exit 1\n", refusal.to_string().replace('\'', r"'\''")),
            false => refusal.to_string(),
        });
        *response.status_mut() = match refusal {
            Refusal::Denied(_) => StatusCode::FORBIDDEN,
            Refusal::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Ok(response)
    }

    async fn route(self: Arc<Self>, request: Request, caller: &Caller) -> Result<Response, Refusal> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let name = uri.host().filter(|_| method == Method::CONNECT).unwrap_or_default();
        if let Some(id) = cluster_id(name) {
            let full = || Refusal::Unavailable("too many connections to this cluster are open".into());
            let permit = self.proxied.take(id.into()).ok_or_else(full)?;
            let far = self.directory.open_cluster(id).await?;
            return Ok(upgrade(request, move |near| async move {
                splice(near, far).await;
                drop(permit);
            }));
        }

        let bearer = request.headers().get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
        let token = bearer.filter(|_| caller.has_tls).map(Token::new);
        let token = token.ok_or_else(|| Refusal::Denied("this takes TLS and a token".into()))?;
        if let Some(host) = name.strip_suffix(LINKS) {
            return self.link(request, host.into(), token.sha256());
        }
        if let Some((host, port)) = name.strip_suffix(HOSTS).zip(uri.port_u16()) {
            if self.directory.identity().is_none_or(|own| own.token.sha256() != token.sha256()) {
                return Err(Refusal::Denied("only the gateway's own token reaches hosts".into()));
            }
            let far = self.hub.open(host, port).await.map_err(|error| Refusal::Unavailable(error.to_string()))?;
            return Ok(upgrade(request, move |near| splice(near, far)));
        }
        match (method, uri.path()) {
            (Method::GET, "/join") => self.directory.installer(&token).await.map(text),
            (Method::GET, "/program") => {
                self.directory.installer(&token).await?;
                // A slow download must not keep its neighbours from connecting.
                caller.pending.lock().unwrap_or_else(PoisonError::into_inner).take();
                Ok(self.program())
            }
            (Method::POST, "/join") => {
                let body = timeout(DEADLINE, Limited::new(request.into_body(), MAX_REQUEST).collect()).await;
                let applicant = body.ok().and_then(|body| serde_json::from_slice(&body.ok()?.to_bytes()).ok());
                let applicant = applicant.ok_or_else(|| Refusal::Denied("the request is unreadable".into()))?;
                self.directory.join(&token, applicant).await.map(text)
            }
            _ => Err(Refusal::Denied("the gateway serves nothing of that name".into())),
        }
    }

    fn link(self: Arc<Self>, request: Request, host: String, credential: String) -> Result<Response, Refusal> {
        if self.directory.credential_of(&host).as_ref() != Some(&credential) {
            let remedy = "if it was deleted, join again with `skerry host invite`";
            return Err(Refusal::Denied(format!("no Host {host} has this credential; {remedy}")));
        }
        Ok(upgrade(request, move |io| async move {
            let admit = || {
                let holds = self.directory.credential_of(&host) == Some(credential);
                if holds {
                    self.directory.connected(&host);
                }
                holds
            };
            self.hub.hold(&host, io, admit).await;
        }))
    }

    fn program(&self) -> Response {
        let (directory, (sender, mut receiver)) = (self.directory.clone(), mpsc::channel(2));
        tokio::task::spawn_blocking(move || {
            let mut output = BufWriter::with_capacity(CHUNK, Chunks(sender.clone()));
            if let Err(error) = directory.write_program(&mut output).and_then(|()| output.flush()) {
                // Breaks the download off, unless that is what has happened.
                let _ = sender.blocking_send(Err(error));
            }
        });
        Response::new(StreamBody::new(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx))).boxed_unsync())
    }
}

struct Chunks(mpsc::Sender<io::Result<Frame<Bytes>>>);

impl Write for Chunks {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Frame::data(Bytes::copy_from_slice(data))));
        sent.map(|()| data.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn text(body: String) -> Response {
    Response::new(Full::new(Bytes::from(body)).map_err(|never| match never {}).boxed_unsync())
}

/// Accepts a CONNECT, and hands its connection to `then`.
fn upgrade<F>(request: Request, then: impl FnOnce(TokioIo<Upgraded>) -> F + Send + 'static) -> Response
where
    F: Future<Output = ()> + Send + 'static,
{
    let upgraded = hyper::upgrade::on(request);
    tokio::spawn(async move {
        if let Ok(io) = upgraded.await {
            then(TokioIo::new(io)).await;
        }
    });
    text(String::new())
}
