//! Accepting connections, and joining two of them.

use std::net::IpAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, TcpStream};

const BUFFER: usize = 128 << 10;
/// How long to wait after a failure to accept, such as running out of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);
/// Finds the clients that have vanished from a connection which carries no pings of ours.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub trait Io: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Io for T {}

pub async fn accept(listener: &TcpListener) -> (TcpStream, IpAddr) {
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => {
                // These fail only on a connection that has ended, which its first read will tell.
                let _ = socket.set_nodelay(true);
                let _ = SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
                return (socket, peer.ip());
            }
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

/// Copies both ways until both have ended. A failure is for the two ends to report.
pub async fn splice(mut one: impl Io, mut other: impl Io) {
    let _ = copy_bidirectional_with_sizes(&mut one, &mut other, BUFFER, BUFFER).await;
}
