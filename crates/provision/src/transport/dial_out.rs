//! The way to a machine that has no inbound path, over the connection that it holds to a gateway.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Error, Stream, Tunnel};

#[async_trait]
pub trait Gateway: Send + Sync {
    /// Connects to a port of the machine that has dialled in as this Host.
    async fn open(&self, host: &str, port: u16) -> io::Result<Stream>;
}

#[derive(Clone)]
pub struct DialOut {
    /// The name of its Host. Addresses say nothing here, since sites behind NAT reuse them.
    pub host: String,
    pub gateway: Arc<dyn Gateway>,
}

impl PartialEq for DialOut {
    fn eq(&self, other: &Self) -> bool {
        self.host == other.host
    }
}

impl Eq for DialOut {}

impl DialOut {
    pub(super) async fn open(&self, port: u16) -> Result<Stream, Error> {
        let failed = |error: io::Error| Error::NoLink { host: self.host.clone(), cause: error.to_string() };
        self.gateway.open(&self.host, port).await.map_err(failed)
    }

    /// Each connection opens a stream of its own, so the tunnel outlasts a link that is lost.
    pub(super) async fn tunnel(&self, port: u16) -> io::Result<Tunnel> {
        let (listener, own) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, self.clone());
        let local = listener.local_addr()?;
        let task = tokio::spawn(async move {
            let mut copies = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                let own = own.clone();
                copies.spawn(async move {
                    near.set_nodelay(true)?;
                    tokio::io::copy_bidirectional(&mut near, &mut own.gateway.open(&own.host, port).await?).await
                });
                while copies.try_join_next().is_some() {}
            }
        });
        Ok(Tunnel { local, task: task.abort_handle() })
    }
}
