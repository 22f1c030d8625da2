//! A link after its handshake: bytes in encrypted records.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use rustix::net::sockopt;
use snow::StatelessTransportState;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::{StreamReader, poll_write_buf};

/// What a record adds to its plaintext, beside the length.
const TAG: usize = 16;

/// The most plaintext in a record.
const LONGEST: usize = u16::MAX as usize - TAG;

/// Records are numbered from 1 in each direction, since the handshake used 0.
const FIRST: u64 = 1;

/// How long a link may be idle before the kernel checks it. It gives up after about three times as long.
const KEEPALIVE: Duration = Duration::from_secs(120);

/// A connection whose handshake is complete. It belongs to no runtime yet, so it may cross a fork.
pub struct Session {
    stream: std::net::TcpStream,
    cipher: StatelessTransportState,
}

impl Session {
    pub(crate) fn new(stream: std::net::TcpStream, cipher: StatelessTransportState) -> Self {
        Self { stream, cipher }
    }

    /// The two directions, on the current runtime. Dropping the writer ends the peer's input.
    /// The reader fails on a record that was changed, dropped or repeated.
    pub fn into_halves(self) -> io::Result<(impl AsyncRead + Send + Unpin + use<>, Writer)> {
        // A peer that is stopped sends nothing, but its kernel answers. One that is gone must be noticed.
        sockopt::set_socket_keepalive(&self.stream, true)?;
        sockopt::set_tcp_keepidle(&self.stream, KEEPALIVE)?;
        sockopt::set_tcp_keepintvl(&self.stream, KEEPALIVE / 4)?;
        let (input, output) = TcpStream::from_std(self.stream)?.into_split();
        let cipher = Arc::new(self.cipher);
        let records: FramedRead<OwnedReadHalf, _> =
            FramedRead::new(input, Opener { cipher: cipher.clone(), next: FIRST });
        Ok((StreamReader::new(records), Writer { output, cipher, next: FIRST, sealed: BytesMut::new() }))
    }
}

struct Opener {
    cipher: Arc<StatelessTransportState>,
    next: u64,
}

impl Decoder for Opener {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let Some(end) = buffer.first_chunk().map(|length| 2 + usize::from(u16::from_be_bytes(*length))) else {
            return Ok(None);
        };
        if buffer.len() < end {
            buffer.reserve(end);
            return Ok(None);
        }
        let mut plain = BytesMut::zeroed(end);
        let opened = self.cipher.read_message(self.next, &buffer[2..end], &mut plain);
        plain.truncate(
            opened.map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "the link's data was tampered with"))?,
        );
        buffer.advance(end);
        self.next += 1;
        Ok(Some(plain))
    }
}

/// Sends to the peer. What it has accepted is sure to be on its way only after a flush.
pub struct Writer {
    output: OwnedWriteHalf,
    cipher: Arc<StatelessTransportState>,
    next: u64,
    sealed: BytesMut,
}

impl AsyncWrite for Writer {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        if self.sealed.len() >= LONGEST {
            ready!(self.as_mut().poll_flush(context))?;
        }
        let (this, plain) = (self.get_mut(), &data[..data.len().min(LONGEST)]);
        this.sealed.put_u16((plain.len() + TAG) as u16);
        let start = this.sealed.len();
        this.sealed.put_bytes(0, plain.len() + TAG);
        this.cipher.write_message(this.next, plain, &mut this.sealed[start..]).map_err(io::Error::other)?;
        this.next += 1;
        Poll::Ready(Ok(plain.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while !this.sealed.is_empty() {
            ready!(poll_write_buf(Pin::new(&mut this.output), context, &mut this.sealed))?;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        Pin::new(&mut self.output).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::{Gate, Key, call};

    #[tokio::test]
    async fn only_the_same_key_and_purpose_make_a_link_and_it_carries_any_bytes() {
        let key = Key::generate().unwrap();
        let mut gate = Gate::open(0, key.clone(), b"one", 4).unwrap();
        let port = gate.port().unwrap();
        let admitted = tokio::task::spawn_blocking(move || gate.admit().unwrap());
        let attempt = async |key, purpose| call(TcpStream::connect(("127.0.0.1", port)).await?, key, purpose, 7).await;
        assert!(attempt(&Key([0; 32]), b"one").await.is_err());
        assert!(attempt(&key, b"two").await.is_err());

        let (_, mut writer) = attempt(&key, b"one").await.unwrap().into_halves().unwrap();
        let (session, number) = admitted.await.unwrap();
        let (sent, mut received) = ((0..1_000_000u32).map(|n| (n % 251) as u8).collect::<Vec<_>>(), Vec::new());
        let (mut reader, _writer) = session.into_halves().unwrap();
        let send = async { writer.write_all(&sent).await.and(writer.shutdown().await) };
        tokio::try_join!(send, reader.read_to_end(&mut received)).unwrap();
        assert!(number == 7 && received == sent);
    }
}
