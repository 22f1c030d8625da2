//! A TCP connection to a host's sshd.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedReadHalf;

use crate::ConnectError;
use crate::ssh::config::Profile;

/// The head start of each address over the next, so that a dead first address does not use up the timeout.
const HEAD_START: Duration = Duration::from_millis(250);
/// More reads than a login takes.
const LOGIN_READS: u8 = 24;

pub(super) async fn resolve(profile: &Profile) -> Result<Vec<SocketAddr>, ConnectError> {
    let found = tokio::net::lookup_host((profile.host_name.as_str(), profile.port)).await.into_iter().flatten();
    let wanted = |address: &SocketAddr| match profile.address_family.as_str() {
        "inet" => address.is_ipv4(),
        "inet6" => address.is_ipv6(),
        _ => true,
    };
    Some(found.filter(wanted).collect::<Vec<_>>()).filter(|found| !found.is_empty()).ok_or(ConnectError::Unresolved)
}

pub(super) async fn connect(
    profile: &Profile,
    addresses: &[SocketAddr],
) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>, ConnectError> {
    let mut result = race(profile, addresses).await;
    for _ in 1..profile.connection_attempts {
        if result.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            result = race(profile, addresses).await;
        }
    }
    let stream = result.map_err(|error| ConnectError::Unreachable { port: profile.port, cause: error.kind() })?;
    stream.set_nodelay(true)?;
    let (reader, writer) = stream.into_split();
    // russh reads each packet's length and body apart. A small buffer makes one system call of that.
    Ok(tokio::io::join(BufReader::with_capacity(4096, QuickAck { reader, reads_left: LOGIN_READS }), writer))
}

async fn race(profile: &Profile, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let limit = profile.connect_timeout.unwrap_or(Duration::MAX);
    let (mut waiting, mut running) = (addresses.iter(), FuturesUnordered::new());
    let mut failure = io::ErrorKind::AddrNotAvailable.into();
    loop {
        running.extend(waiting.next().map(|address| tokio::time::timeout(limit, TcpStream::connect(*address))));
        match tokio::time::timeout(HEAD_START, running.next()).await {
            Ok(Some(Ok(Ok(stream)))) => return Ok(stream),
            Ok(Some(Ok(Err(error)))) => failure = error,
            Ok(Some(Err(late))) => failure = late.into(),
            Ok(None) => return Err(failure),
            Err(_) => {}
        }
    }
}

/// Acknowledges at once during the login. Until then sshd leaves Nagle's algorithm on, so each delayed
/// acknowledgement would hold its next packet for 40 ms. The kernel forgets the setting, hence after every read.
struct QuickAck {
    reader: OwnedReadHalf,
    reads_left: u8,
}

impl AsyncRead for QuickAck {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.reader).poll_read(cx, buffer))?;
        if self.reads_left > 0 {
            self.reads_left -= 1;
            self.reader.as_ref().set_quickack(true)?;
        }
        Poll::Ready(Ok(()))
    }
}
