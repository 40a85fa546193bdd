//! One HTTP/2 stream, read and written like a socket. hyper has such an adapter too, but runs the connection in a task
//! of its own, which a revocation could not end.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use h2::{Reason, RecvStream, SendStream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// As large as SSH's own window, so that a long link is no slower through the tunnel.
pub(crate) const STREAM_WINDOW: u32 = 2 << 20;
/// More than all of a link's streams can fill, so that those which nobody reads hold up no other.
pub(crate) const LINK_WINDOW: u32 = 1 << 30;

pub(crate) struct Stream {
    send: SendStream<Bytes>,
    receive: RecvStream,
    unread: Bytes,
}

impl Stream {
    pub fn new(send: SendStream<Bytes>, receive: RecvStream) -> Self {
        Self { send, receive, unread: Bytes::new() }
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        // All the frames that have arrived are taken at once, so that they go on in one write.
        let mut count = 0;
        while buffer.remaining() > 0 {
            if self.unread.is_empty() {
                match self.receive.poll_data(cx) {
                    Poll::Ready(Some(Ok(data))) => self.unread = data,
                    // The next read meets the same end or error.
                    _ if count > 0 => break,
                    Poll::Ready(Some(Err(error))) if error.reason() != Some(Reason::NO_ERROR) => {
                        return Poll::Ready(Err(io::Error::other(error)));
                    }
                    Poll::Ready(_) => break,
                    Poll::Pending => return Poll::Pending,
                }
            }
            let taken = self.unread.len().min(buffer.remaining());
            buffer.put_slice(&self.unread.split_to(taken));
            count += taken;
        }
        // Fails only on a stream that has ended, whose last data still counts.
        let _ = self.receive.flow_control().release_capacity(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.send.reserve_capacity(data.len());
        while self.send.capacity() == 0 && !data.is_empty() {
            ready!(self.send.poll_capacity(cx)).ok_or(io::ErrorKind::BrokenPipe)?.map_err(io::Error::other)?;
        }
        let count = self.send.capacity().min(data.len());
        self.send.send_data(Bytes::copy_from_slice(&data[..count]), false).map_err(io::Error::other)?;
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        // Fails only on a stream that has ended already.
        let _ = self.send.send_data(Bytes::new(), true);
        Poll::Ready(Ok(()))
    }
}
