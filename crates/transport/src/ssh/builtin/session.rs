//! Channels on a connection that has logged in. The connection lasts while any of them does.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use russh::client::{Handle, Msg};
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::StreamReader;

use super::handshake::Handler;
use crate::ending::{Cause, Ending, Tail};
use crate::ssh::config::Profile;
use crate::{ConnectError, Link};

#[derive(Clone)]
pub(in crate::ssh) struct Session {
    handle: Arc<Handle<Handler>>,
    profile: Arc<Profile>,
}

impl Session {
    pub(super) fn new(handle: Handle<Handler>, profile: Arc<Profile>) -> Self {
        Self { handle: Arc::new(handle), profile }
    }

    pub fn is_open(&self) -> bool {
        !self.handle.is_closed()
    }

    /// Has the user's login shell run `command`.
    pub async fn execute(&self, command: String, limit: Duration) -> Result<Link, ConnectError> {
        let start = async {
            let channel = self.handle.channel_open_session().await?;
            if self.profile.forwarded_agent.is_some() {
                channel.agent_forward(false).await?;
            }
            for (name, value) in &self.profile.environment {
                channel.set_env(false, name, value).await?;
            }
            channel.exec(true, command).await.map(|()| channel)
        };
        let started = tokio::time::timeout(limit, start).await.map_err(|_| ConnectError::Silent(limit))?;
        let (reader, writer) = started.map_err(|error| ConnectError::Protocol(error.to_string()))?.split();
        let output = Output { reader, stderr: Tail::default(), cause: None, at_end: false, _session: self.clone() };
        let pieces = stream::try_unfold(output, |mut output| async {
            io::Result::Ok(output.next().await?.map(|piece| (piece, output)))
        });
        let reader = StreamReader::new(Box::pin(futures_util::StreamExt::fuse(pieces)));
        Ok(Link { reader: Box::new(reader), writer: Box::new(Input::new(writer, self.clone())) })
    }

    /// Has the server connect to another host.
    pub(super) async fn tunnel(
        &self,
        host: &str,
        port: u16,
    ) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>, ConnectError> {
        let opened = self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await;
        let channel = opened.map_err(|error| match error {
            russh::Error::ChannelOpenFailure(reason) => ConnectError::NotForwarded(reason.description().to_lowercase()),
            error => ConnectError::NotForwarded(error.to_string()),
        })?;
        let (reader, writer) = tokio::io::split(channel.into_stream());
        Ok(tokio::io::join(reader, Input { writer: Box::pin(writer), channel: None, session: self.clone() }))
    }
}

/// A command's standard output, followed by how it ended. russh's own reader would drop the latter.
struct Output {
    reader: ChannelReadHalf,
    stderr: Tail,
    cause: Option<Cause>,
    at_end: bool,
    _session: Session,
}

impl Output {
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        while !(self.at_end && self.cause.is_some()) {
            match self.reader.wait().await {
                Some(ChannelMsg::Data { data }) => return Ok(Some(data)),
                Some(ChannelMsg::ExtendedData { data, .. }) => self.stderr.push(&data),
                Some(ChannelMsg::Eof) => self.at_end = true,
                Some(ChannelMsg::ExitStatus { exit_status }) => {
                    self.cause = Some(Cause::Status(exit_status.cast_signed()))
                }
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                    self.cause = Some(Cause::Signal(format!("{signal_name:?}")))
                }
                Some(ChannelMsg::Failure) => (self.cause, self.at_end) = (Some(Cause::Refused), true),
                Some(ChannelMsg::Close) | None => break,
                Some(_) => {}
            }
        }
        let ending =
            Ending { cause: self.cause.take().unwrap_or(Cause::Lost), stderr: std::mem::take(&mut self.stderr) };
        ending.into_result().map(|()| None)
    }
}

/// A channel's writer, which keeps the connection alive and sends the end of input when it is dropped.
struct Input {
    writer: Pin<Box<dyn AsyncWrite + Send>>,
    channel: Option<ChannelWriteHalf<Msg>>,
    session: Session,
}

impl Input {
    fn new(channel: ChannelWriteHalf<Msg>, session: Session) -> Self {
        Self { writer: Box::pin(channel.make_writer()), channel: Some(channel), session }
    }
}

impl AsyncWrite for Input {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.writer.as_mut().poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.as_mut().poll_shutdown(cx).map_ok(|()| self.channel = None)
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if let (Some(channel), Ok(runtime)) = (self.channel.take(), tokio::runtime::Handle::try_current()) {
            let session = self.session.clone();
            runtime.spawn(async move { (channel.eof().await, session) });
        }
    }
}
