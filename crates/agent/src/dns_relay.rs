//! Passes pods' DNS queries on to a resolver that only the machine itself can reach.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// Of each protocol. A query beyond that is dropped, and its client asks again.
const QUERIES_AT_ONCE: usize = 256;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);
/// The largest that resolvers offer with EDNS.
const MAX_DATAGRAM: usize = 4096;

#[derive(Clone, Copy)]
pub struct Relay {
    pub resolver: SocketAddr,
    /// Beside the machine itself. It must not become an open resolver.
    pub clients: Ipv4Net,
}

impl Relay {
    pub async fn run(self, listen: SocketAddr) -> io::Result<()> {
        let (datagrams, streams) = (UdpSocket::bind(listen).await?, TcpListener::bind(listen).await?);
        tokio::try_join!(self.serve_udp(datagrams.into()), self.serve_tcp(streams)).map(drop)
    }

    fn serves(&self, client: IpAddr) -> bool {
        let is_own = || std::net::UdpSocket::bind((client, 0)).is_ok();
        matches!(client, IpAddr::V4(client) if self.clients.contains(&client)) || is_own()
    }

    async fn serve_udp(self, socket: Arc<UdpSocket>) -> io::Result<()> {
        let permits = Arc::new(Semaphore::new(QUERIES_AT_ONCE));
        loop {
            let mut query = Vec::with_capacity(MAX_DATAGRAM);
            let (_, client) = socket.recv_buf_from(&mut query).await?;
            let Some(permit) = permits.clone().try_acquire_owned().ok().filter(|_| self.serves(client.ip())) else {
                continue;
            };
            let socket = socket.clone();
            tokio::spawn(timeout(ANSWER_TIMEOUT, async move {
                let _permit = permit;
                socket.send_to(&self.ask(&query).await?, client).await
            }));
        }
    }

    async fn ask(&self, query: &[u8]) -> io::Result<Vec<u8>> {
        let any: IpAddr =
            if self.resolver.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let (socket, mut answer) = (UdpSocket::bind((any, 0)).await?, Vec::with_capacity(MAX_DATAGRAM));
        socket.connect(self.resolver).await?;
        socket.send(query).await?;
        socket.recv_buf(&mut answer).await.map(|_| answer)
    }

    async fn serve_tcp(self, listener: TcpListener) -> io::Result<()> {
        let permits = Arc::new(Semaphore::new(QUERIES_AT_ONCE));
        loop {
            let (mut near, client) = listener.accept().await?;
            let Some(permit) = permits.clone().try_acquire_owned().ok().filter(|_| self.serves(client.ip())) else {
                continue;
            };
            tokio::spawn(timeout(CONNECTION_LIFETIME, async move {
                let _permit = permit;
                tokio::io::copy_bidirectional(&mut near, &mut TcpStream::connect(self.resolver).await?).await
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pods_and_the_machine_itself_are_served() {
        let relay = Relay { resolver: "127.0.0.1:53".parse().unwrap(), clients: "10.244.0.0/16".parse().unwrap() };
        let served = ["10.244.3.7", "127.0.0.1", "203.0.113.9"].map(|client| relay.serves(client.parse().unwrap()));
        assert_eq!(served, [true, true, false]);
    }
}
