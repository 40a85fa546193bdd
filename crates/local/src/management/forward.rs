//! Carries connections from the `--listen` address to the API server, which can bind only one. TLS passes through.

use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::io;
use tokio::net::{TcpListener, TcpStream};

/// How long to wait after a failure to accept, such as running out of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn forward(listener: TcpListener, port: u16) {
    loop {
        match listener.accept().await {
            // A connection's failure is for its two ends to report.
            Ok((client, _)) => drop(tokio::spawn(splice(client, port))),
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

async fn splice(mut client: TcpStream, port: u16) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
