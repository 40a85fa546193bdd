//! The links that hosts hold open, and the streams that are opened over them.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;
use http::{Request, StatusCode};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::Io;
use crate::silence::{PING, SILENCE, Watched};
use crate::stream::{LINK_WINDOW, STREAM_WINDOW, Stream};

/// Longer than a dialer waits between attempts, so that no host is found dead just because the operator has restarted.
const PATIENCE: Duration = Duration::from_secs(9);
const POLL: Duration = Duration::from_millis(100);
const MAX_HEADERS: u32 = 4 << 10;

#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<HashMap<String, Held>>>);

struct Held {
    requests: SendRequest<Bytes>,
    /// Dropping this ends the link, and every stream on it.
    alive: oneshot::Sender<()>,
}

impl Hub {
    fn links(&self) -> MutexGuard<'_, HashMap<String, Held>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_connected(&self, host: &str) -> bool {
        self.links().contains_key(host)
    }

    pub fn disconnect(&self, host: &str) {
        self.links().remove(host);
    }

    /// Connects to a port of the host itself. It waits a moment for a host that is between two links.
    pub async fn open(&self, host: &str, port: u16) -> io::Result<Box<dyn Io>> {
        let attempts = async {
            loop {
                let requests = self.links().get(host).map(|link| link.requests.clone());
                if let Some(requests) = requests
                    && let Ok(answer) = request(requests, port).await
                {
                    return answer;
                }
                sleep(POLL).await;
            }
        };
        timeout(PATIENCE, attempts).await.map_err(|_| io::Error::other("it has no link to the gateway"))?
    }

    /// Holds a link until it fails, is disconnected, or the host makes another. `admit` runs once the link can be found
    /// here, so that no revocation slips in between the two.
    pub(crate) async fn hold(&self, host: &str, io: impl Io, admit: impl FnOnce() -> bool) {
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(STREAM_WINDOW).initial_connection_window_size(LINK_WINDOW);
        builder.enable_push(false).max_header_list_size(MAX_HEADERS);
        // The dialer is the first to give up, since only it can make a new link.
        let Ok((requests, connection)) = builder.handshake(Watched::new(io, SILENCE + PING)).await else { return };
        let (alive, mut dropped) = oneshot::channel();
        self.links().insert(host.into(), Held { requests, alive });
        if admit() {
            tokio::select! {
                ended = connection => tracing::info!(host, cause = ended.err().map(|it| it.to_string()), "lost the link"),
                _ = &mut dropped => {}
            }
        }
        drop(dropped);
        let mut links = self.links();
        if links.get(host).is_some_and(|link| link.alive.is_closed()) {
            links.remove(host);
        }
    }
}

/// The outer error is the link's, and the inner one the host's answer.
async fn request(requests: SendRequest<Bytes>, port: u16) -> Result<io::Result<Box<dyn Io>>, h2::Error> {
    let request = match Request::connect(format!("localhost:{port}")).body(()) {
        Ok(request) => request,
        Err(error) => return Ok(Err(io::Error::other(error))),
    };
    let (response, send) = requests.ready().await?.send_request(request, false)?;
    let response = response.await?;
    Ok(match response.status() {
        StatusCode::OK => Ok(Box::new(Stream::new(send, response.into_body()))),
        StatusCode::FORBIDDEN => Err(io::Error::other(format!("its dialer does not allow port {port}"))),
        _ => Err(io::Error::other(format!("nothing listens on its port {port}"))),
    })
}
