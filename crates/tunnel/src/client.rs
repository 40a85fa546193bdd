//! Calls on a gateway from another process or machine, through `HTTPS_PROXY` if there is one.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;
use std::{env, io};

use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST, PROXY_AUTHORIZATION};
use http::request::Builder;
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use serde::{Deserialize, Serialize};
use tokio::io::BufReader;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::names::HOSTS;
use crate::{Address, Applicant, Io, Pin, Token, accept, splice};

/// Short, since the kernel waits ever longer to repeat a SYN, and the link may be back by then.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER: usize = 4 << 10;
/// rustls would read 4 KiB at a time.
const READ_BUFFER: usize = 128 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the gateway at {address}: {cause}")]
    Unreachable { address: Address, cause: String },
    /// By the gateway itself, whose key has been checked.
    #[error("the gateway refuses: {0}")]
    Denied(String),
    #[error("{0}")]
    Unavailable(String),
}

/// A gateway, and the way there. It has no `Debug`, since the proxy's URL may hold a password.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    pub address: Address,
    pub pin: Pin,
    #[serde(default)]
    pub https_proxy: String,
    #[serde(default)]
    pub no_proxy: String,
}

impl Remote {
    /// With the proxy of this process's environment.
    pub fn new(address: Address, pin: Pin) -> Self {
        // In curl's order, so that the installer and the dialer go the same way.
        let variable = |name: &str| {
            let mut values = [name.to_lowercase(), name.into()].into_iter().filter_map(|name| env::var(name).ok());
            values.find(|value| !value.is_empty()).unwrap_or_default()
        };
        Self { address, pin, https_proxy: variable("HTTPS_PROXY"), no_proxy: variable("NO_PROXY") }
    }

    /// Succeeds if the gateway answers with its key.
    pub async fn check(&self) -> Result<(), Error> {
        self.connect().await.map(drop)
    }

    /// Uses an invitation up, and gives the name of the new Host.
    pub async fn join(&self, invitation: &Token, applicant: &Applicant) -> Result<String, Error> {
        let body = serde_json::to_vec(applicant).map_err(|error| self.unreachable(error))?;
        Ok(text(self.call(Request::post("/join"), invitation, body).await?).await)
    }

    /// Connects to a port of a host. `token` is the gateway's own.
    pub async fn open(&self, token: &Token, host: &str, port: u16) -> Result<Box<dyn Io>, Error> {
        self.tunnel(&format!("{host}{HOSTS}:{port}"), token).await
    }

    pub(crate) async fn tunnel(&self, name: &str, token: &Token) -> Result<Box<dyn Io>, Error> {
        let response = self.call(Request::connect(name), token, vec![]).await?;
        upgraded(response).await.map_err(|error| self.unreachable(error))
    }

    async fn call(&self, request: Builder, token: &Token, body: Vec<u8>) -> Result<Response<Incoming>, Error> {
        let request = request.header(HOST, self.address.as_str());
        let request = request.header(AUTHORIZATION, format!("Bearer {}", token.expose()));
        let response = send(self.connect().await?, request, body).await.map_err(|error| self.unreachable(error))?;
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::FORBIDDEN => Err(Error::Denied(text(response).await)),
            _ => Err(Error::Unavailable(text(response).await)),
        }
    }

    async fn connect(&self) -> Result<Box<dyn Io>, Error> {
        let attempt = async {
            let uri: Uri = format!("https://{}", self.address).parse().map_err(io::Error::other)?;
            let name = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            let name = ServerName::try_from(name).map_err(io::Error::other)?;
            let socket = BufReader::with_capacity(READ_BUFFER, self.socket(&uri).await?);
            TlsConnector::from(self.pin.client_config().map_err(io::Error::other)?).connect(name, socket).await
        };
        match timeout(CONNECT_TIMEOUT, attempt).await {
            Ok(Ok(stream)) => Ok(Box::new(stream)),
            Ok(Err(error)) => Err(match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => self.unreachable(
                    "what answers there has another key; exempt that address from TLS inspection, or restore the \
                     management cluster's backup",
                ),
                _ => self.unreachable(error),
            }),
            Err(_) => Err(self.unreachable("no answer")),
        }
    }

    async fn socket(&self, uri: &Uri) -> io::Result<Box<dyn Io>> {
        let proxies = Matcher::builder().https(self.https_proxy.clone()).no(self.no_proxy.clone()).build();
        let Some(proxy) = proxies.intercept(uri) else { return Ok(Box::new(dial(self.address.as_str()).await?)) };
        let mut request = Request::connect(self.address.as_str()).header(HOST, self.address.as_str());
        if let Some(login) = proxy.basic_auth() {
            request = request.header(PROXY_AUTHORIZATION, login.clone());
        }
        through(proxy.uri(), request).await
    }

    fn unreachable(&self, cause: impl ToString) -> Error {
        Error::Unreachable { address: self.address.clone(), cause: cause.to_string() }
    }
}

/// Gives a port on loopback that leads to a cluster's API for as long as the runtime lives, for a client that cannot use
/// the kubeconfig's `proxy-url` itself.
pub async fn forward_to_cluster(gateway: Uri, server_name: &str) -> io::Result<SocketAddr> {
    let (listener, name) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, format!("{server_name}:443"));
    let open = move || {
        let (gateway, request) = (gateway.clone(), Request::connect(&name).header(HOST, &name));
        async move { through(&gateway, request).await }
    };
    // Later failures reach the client only as a closed connection.
    open().await?;
    let local = listener.local_addr()?;
    tokio::spawn(async move {
        loop {
            let ((near, _), far) = (accept(&listener).await, open());
            tokio::spawn(async move {
                if let Ok(far) = far.await {
                    splice(near, far).await;
                }
            });
        }
    });
    Ok(local)
}

async fn through(proxy: &Uri, connect: Builder) -> io::Result<Box<dyn Io>> {
    let address = format!("{}:{}", proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(80));
    let failed = |cause: String| io::Error::other(format!("the proxy {address} {cause}"));
    if proxy.scheme_str() != Some("http") {
        return Err(failed("is of a kind that Skerry cannot use; give an http:// proxy".into()));
    }
    let socket = dial(&address).await.map_err(|error| failed(format!("does not answer: {error}")))?;
    let response = send(Box::new(socket), connect, vec![]).await?;
    match response.status() {
        status if status.is_success() => upgraded(response).await,
        // Only the gateway's reason is worth showing; other proxies send pages of HTML.
        status @ StatusCode::SERVICE_UNAVAILABLE => match text(response).await {
            reason if reason.contains('<') => Err(failed(format!("answers {status}"))),
            reason => Err(failed(format!("answers {status}: {reason}"))),
        },
        status => Err(failed(format!("answers {status}"))),
    }
}

async fn dial(address: &str) -> io::Result<TcpStream> {
    let socket = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    socket.set_nodelay(true).map(|()| socket)
}

async fn send(io: Box<dyn Io>, request: Builder, body: Vec<u8>) -> io::Result<Response<Incoming>> {
    let request = request.body(Full::new(Bytes::from(body))).map_err(io::Error::other)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(io)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    timeout(ANSWER_TIMEOUT, sender.send_request(request)).await?.map_err(io::Error::other)
}

async fn upgraded(response: Response<Incoming>) -> io::Result<Box<dyn Io>> {
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(io::Error::other)?)))
}

async fn text(response: Response<Incoming>) -> String {
    let body = timeout(ANSWER_TIMEOUT, Limited::new(response.into_body(), MAX_ANSWER).collect()).await;
    let body = body.ok().and_then(Result::ok).map(|body| body.to_bytes()).unwrap_or_default();
    String::from_utf8_lossy(&body).replace(char::is_control, " ")
}
