//! The gateway's port, which every replica listens on. A Service cannot tell which of them leads, so a standby passes
//! each connection on, unread.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube::Client;
use skerry_tunnel::{Gateway, accept, splice};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::whereabouts::Whereabouts;

const RETRY: Duration = Duration::from_secs(2);
/// So long does a standby believe what it has read of the leader, however many connections arrive.
const FRESH: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PASSED_ON: usize = 16_384;

pub struct Port {
    listen: SocketAddr,
    /// As they are once this replica leads.
    pub whereabouts: Whereabouts,
    gateway: OnceLock<Arc<Gateway>>,
    bound: Notify,
}

impl Port {
    pub fn new(listen: SocketAddr, whereabouts: Whereabouts) -> Self {
        Self { listen, whereabouts, gateway: OnceLock::new(), bound: Notify::new() }
    }

    /// Returns once the port is open.
    pub(super) async fn hand_to(&self, gateway: Arc<Gateway>) {
        self.gateway.get_or_init(|| gateway);
        self.bound.notified().await;
    }

    /// Never returns.
    pub async fn serve(&self, client: &Client) {
        let (listener, room) = (self.bind().await, Arc::new(Semaphore::new(MAX_PASSED_ON)));
        let (mut leader, mut stale_at) = (None, Instant::now());
        loop {
            let (socket, peer) = accept(&listener).await;
            if let Some(gateway) = self.gateway.get() {
                gateway.admit(socket, peer);
                continue;
            }
            if stale_at <= Instant::now() {
                if let Ok(Ok(found)) = timeout(TIMEOUT, Whereabouts::read(client)).await {
                    // This replica may have led before its restart.
                    leader = found.map(|found| found.leader).filter(|leader| *leader != self.whereabouts.leader);
                }
                stale_at = Instant::now() + FRESH;
            }
            let Some((leader, permit)) = leader.zip(room.clone().try_acquire_owned().ok()) else { continue };
            tokio::spawn(async move {
                if let Ok(Ok(far)) = timeout(TIMEOUT, TcpStream::connect(leader)).await
                    && far.set_nodelay(true).is_ok()
                {
                    splice(socket, far).await;
                }
                drop(permit);
            });
        }
    }

    /// Hosts know no other port, and the rest of the operator's work must not wait for it.
    async fn bind(&self) -> TcpListener {
        let mut has_complained = false;
        loop {
            match TcpListener::bind(self.listen).await {
                Ok(listener) => {
                    self.bound.notify_one();
                    return listener;
                }
                Err(_) if has_complained => {}
                Err(error) => {
                    tracing::warn!(%error, "the gateway cannot listen on {} yet; free it, or give another", self.listen);
                    has_complained = true;
                }
            }
            sleep(RETRY).await;
        }
    }
}
