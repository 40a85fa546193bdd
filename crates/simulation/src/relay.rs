//! Reaches a [`World`] from another process, so that an operator's memory and time can be measured without the model's.
//!
//! A login is a connection to a Unix socket, and its commands take turns on it.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use async_trait::async_trait;
use skerry_provision::transport::{Error, Input, Output, Route, Session, Shell, Transport, Tunnel};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Mutex;

use crate::world::{lost, session, unreachable};
use crate::{World, script};

/// Each message is a number and some bytes: an address and a script, or an exit status and what was printed.
struct Line(BufReader<UnixStream>);

impl Line {
    fn new(stream: UnixStream) -> Self {
        Self(BufReader::with_capacity(1024, stream))
    }

    async fn send(&mut self, number: u32, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(&[&number.to_be_bytes()[..], &(bytes.len() as u32).to_be_bytes(), bytes].concat()).await
    }

    async fn receive(&mut self) -> io::Result<(u32, Vec<u8>)> {
        let (number, mut bytes) = (self.0.read_u32().await?, vec![0; self.0.read_u32().await? as usize]);
        self.0.read_exact(&mut bytes).await.map(|_| (number, bytes))
    }
}

/// Never returns.
pub async fn serve(world: World, listener: UnixListener) {
    loop {
        let (world, mut line) = (world.clone(), Line::new(listener.accept().await.unwrap().0));
        tokio::spawn(async move {
            while let Ok((address, sent)) = line.receive().await
                && let Some(output) = world.exec(address.into(), &sent).await
                && line.send(output.status.unwrap(), &[output.stdout, output.stderr].concat()).await.is_ok()
            {
            }
        });
    }
}

/// The path of the socket.
pub struct Relay(pub PathBuf);

#[async_trait]
impl Transport for Relay {
    async fn dial(&self, route: &Route) -> Result<Session, Error> {
        let stream = UnixStream::connect(&self.0).await.map_err(|_| unreachable(route))?;
        Ok(session(Login(route.host.address.parse().unwrap(), Mutex::new(Line::new(stream)))))
    }

    async fn forward(&self, route: &Route, _: &str, _: u16) -> Result<Tunnel, Error> {
        Err(unreachable(route))
    }
}

struct Login(Ipv4Addr, Mutex<Line>);

#[async_trait]
impl Shell for Login {
    async fn exec(&self, _: &str, input: Input) -> Result<Output, Error> {
        let (sent, mut line) = (script::read(input).await, self.1.lock().await);
        line.send(self.0.to_bits(), &sent).await.map_err(|_| lost())?;
        let (status, stdout) = line.receive().await.map_err(|_| lost())?;
        Ok(Output { status: Some(status), stdout, stderr: vec![] })
    }
}
