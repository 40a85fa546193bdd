//! Ends a connection on which nothing arrives. A cut link, or a NAT with a new address, sends no reset.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

use crate::Io;

/// How often a dialer pings, which also keeps its place in a NAT's table.
pub(crate) const PING: Duration = Duration::from_secs(5);
/// Any byte counts as a sign of life, since a ping's answer may wait behind an upload.
pub(crate) const SILENCE: Duration = Duration::from_secs(15);

pub(crate) struct Watched<T> {
    io: T,
    limit: Duration,
    heard: Instant,
    timer: Pin<Box<Sleep>>,
}

impl<T> Watched<T> {
    pub fn new(io: T, limit: Duration) -> Self {
        Self { io, limit, heard: Instant::now(), timer: Box::pin(sleep(limit)) }
    }

    fn poll_silence(&mut self, cx: &mut Context<'_>) -> Poll<io::Error> {
        loop {
            ready!(self.timer.as_mut().poll(cx));
            let deadline = self.heard + self.limit;
            if deadline <= Instant::now() {
                return Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, "the other end has fallen silent"));
            }
            self.timer.as_mut().reset(deadline);
        }
    }

    /// HTTP/2 stops reading while it cannot write an answer, so a write that waits must watch the clock too.
    fn unless_stuck<R>(&mut self, cx: &mut Context<'_>, write: Poll<io::Result<R>>) -> Poll<io::Result<R>> {
        if write.is_pending() { self.poll_silence(cx).map(Err) } else { write }
    }
}

impl<T: Io> AsyncRead for Watched<T> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if let Poll::Ready(result) = Pin::new(&mut self.io).poll_read(cx, buffer) {
            self.heard = Instant::now();
            return Poll::Ready(result);
        }
        self.poll_silence(cx).map(Err)
    }
}

impl<T: Io> AsyncWrite for Watched<T> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.io).poll_write(cx, data);
        self.unless_stuck(cx, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.io).poll_write_vectored(cx, data);
        self.unless_stuck(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = Pin::new(&mut self.io).poll_flush(cx);
        self.unless_stuck(cx, flushed)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let closed = Pin::new(&mut self.io).poll_shutdown(cx);
        self.unless_stuck(cx, closed)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn neither_a_read_nor_a_write_waits_for_ever_on_a_silent_peer() {
        let (near, _far) = duplex(1);
        let mut watched = Watched::new(near, Duration::from_millis(10));
        assert_eq!(watched.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(watched.write_all(b"ab").await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
