//! Gives a node one address on loopback for whichever API server answers.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_ok;
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

/// Each server is tried this long after the one before it, so the first that is up usually wins.
const STAGGER: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A server that loses power closes nothing. Its connections end after this, well before the node's lease runs out.
const SILENCE: Duration = Duration::from_secs(8);

/// `servers` has an `ADDRESS:PORT` on each line, and is read for each connection.
pub async fn run(listen: SocketAddr, servers: &Path) -> io::Result<()> {
    let listener = TcpListener::bind(listen).await?;
    loop {
        // A lack of file descriptors passes, and must not end the connections that there are.
        let Ok((near, _)) = listener.accept().await.inspect_err(|error| tracing::warn!(%error, "cannot accept")) else {
            sleep(STAGGER).await;
            continue;
        };
        let listed = std::fs::read_to_string(servers).unwrap_or_default();
        let servers = Vec::from_iter(listed.lines().filter_map(|line| line.trim().parse().ok()));
        tokio::spawn(async move {
            match connect(&servers).await {
                // Either side may hang up at any time.
                Ok(far) => drop(relay(near, far).await),
                Err(error) => tracing::warn!(?servers, %error, "no API server answers"),
            }
        });
    }
}

async fn connect(servers: &[SocketAddr]) -> io::Result<TcpStream> {
    if servers.is_empty() {
        return Err(io::Error::other("none is listed"));
    }
    let attempts = servers.iter().zip(0..).map(|(server, turn)| {
        async move {
            sleep(STAGGER * turn).await;
            timeout(CONNECT_TIMEOUT, TcpStream::connect(server)).await?
        }
        .boxed()
    });
    Ok(select_ok(attempts).await?.0)
}

async fn relay(mut near: TcpStream, mut far: TcpStream) -> io::Result<()> {
    setsockopt(&far, sockopt::KeepAlive, &true)?;
    setsockopt(&far, sockopt::TcpKeepIdle, &3)?;
    setsockopt(&far, sockopt::TcpKeepInterval, &1)?;
    setsockopt(&far, sockopt::TcpUserTimeout, &(SILENCE.as_millis() as u32))?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    tokio::io::copy_bidirectional(&mut near, &mut far).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_first_server_that_is_up_is_used() {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (down, second, third) = (bind().await.local_addr().unwrap(), bind().await, bind().await);
        let servers = [down, second.local_addr().unwrap(), third.local_addr().unwrap()];
        assert_eq!(connect(&servers).await.unwrap().peer_addr().unwrap(), servers[1]);
        assert!(connect(&[down]).await.is_err() && connect(&[]).await.is_err());
    }
}
