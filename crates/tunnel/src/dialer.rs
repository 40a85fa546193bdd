//! The host's end: keeps one connection to the gateway, and lets it reach a few ports of this machine.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::Duration;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Ping, RecvStream};
use http::{Method, Request, Response, StatusCode};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::names::LINKS;
use crate::silence::{PING, SILENCE, Watched};
use crate::stream::{LINK_WINDOW, STREAM_WINDOW, Stream};
use crate::{Error, Io, Remote, Token, splice};

/// The wait between two attempts doubles within these bounds. Up to half of it is left out at random, so that a fleet
/// does not return all at once.
const RETRY: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(5));
const MAX_STREAMS: u32 = 256;
const MAX_FRAME: u32 = 256 << 10;

/// All that a host needs to be dialled. A stored format, whose version is in its file's name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub gateway: Remote,
    /// Of its Host.
    pub name: String,
    pub credential: Token,
    /// The machine's own. Streams arrive there, so that a survey takes it for cluster traffic.
    pub address: Ipv4Addr,
    /// No other can be reached, whatever the gateway asks.
    pub ports: Vec<u16>,
}

impl Link {
    /// Dials again whenever the link is lost. Returns only once the gateway has refused the credential.
    pub async fn keep(&self) -> Error {
        let (mut pause, mut complaint) = (RETRY.0, String::new());
        loop {
            let dialled = timeout(SILENCE, self.dial()).await;
            match dialled.unwrap_or_else(|_| Err(Error::Unavailable("the gateway does not answer".into()))) {
                Ok(io) => {
                    tracing::info!(gateway = %self.gateway.address, host = self.name, "connected");
                    (pause, complaint) = (RETRY.0, String::new());
                    let cause = self.serve(io).await.err().map(|error| error.to_string());
                    tracing::warn!(cause, "lost the link");
                }
                Err(refusal @ Error::Denied(_)) => return refusal,
                Err(error) if error.to_string() == complaint => {}
                Err(error) => {
                    complaint = error.to_string();
                    tracing::warn!("{complaint}");
                }
            }
            sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            pause = RETRY.1.min(pause * 2);
        }
    }

    async fn dial(&self) -> Result<Box<dyn Io>, Error> {
        self.gateway.tunnel(&format!("{}{LINKS}:443", self.name), &self.credential).await
    }

    async fn serve(&self, io: Box<dyn Io>) -> Result<(), h2::Error> {
        let mut builder = h2::server::Builder::new();
        builder.initial_window_size(STREAM_WINDOW).initial_connection_window_size(LINK_WINDOW);
        builder.max_concurrent_streams(MAX_STREAMS).max_frame_size(MAX_FRAME);
        let mut connection = builder.handshake::<_, Bytes>(Watched::new(io, SILENCE)).await?;
        // They end with the link.
        let mut tasks = JoinSet::new();
        if let Some(mut pings) = connection.ping_pong() {
            tasks.spawn(async move {
                while pings.ping(Ping::opaque()).await.is_ok() {
                    sleep(PING).await;
                }
            });
        }
        while let Some((request, response)) = connection.accept().await.transpose()? {
            let asked = request.uri().port_u16().filter(|_| request.method() == Method::CONNECT);
            tasks.spawn(answer(self.address, asked.filter(|port| self.ports.contains(port)), request, response));
            while tasks.try_join_next().is_some() {}
        }
        Ok(())
    }
}

/// The name in the request is never used, so no stream can leave this machine.
async fn answer(own: Ipv4Addr, port: Option<u16>, request: Request<RecvStream>, mut sender: SendResponse<Bytes>) {
    let socket = match port {
        Some(port) => connect_locally(own, port).await.ok_or(StatusCode::BAD_GATEWAY),
        None => Err(StatusCode::FORBIDDEN),
    };
    let mut response = Response::new(());
    *response.status_mut() = socket.as_ref().err().copied().unwrap_or(StatusCode::OK);
    if let (Ok(send), Ok(socket)) = (sender.send_response(response, socket.is_err()), socket) {
        splice(Stream::new(send, request.into_body()), socket).await;
    }
}

async fn connect_locally(own: Ipv4Addr, port: u16) -> Option<TcpStream> {
    // DHCP may since have given the address to a neighbour. Only from an address of its own can a machine send.
    let is_still_own = UdpSocket::bind((own, 0)).and_then(|socket| socket.connect((own, port))).is_ok();
    for address in is_still_own.then_some(own).into_iter().chain([Ipv4Addr::LOCALHOST]) {
        if let Ok(Ok(socket)) = timeout(PING, TcpStream::connect((address, port))).await {
            return socket.set_nodelay(true).ok().map(|()| socket);
        }
    }
    None
}
