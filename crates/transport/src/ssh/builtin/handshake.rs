//! From nothing to an encrypted connection with a server whose key was judged.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use russh::Channel;
use russh::client::{self, ChannelOpenHandle, Handle, Msg};
use russh::keys::PublicKeyOrCertificate;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::OwnedSemaphorePermit;

use super::{algorithms, dial, unsupported};
use crate::ConnectError;
use crate::child::{self, TerminalAccess};
use crate::ending::Ending;
use crate::ssh::config::{Profile, Route};
use crate::ssh::trust::{Admission, Expected, Trust};
use crate::ssh::{Setback, Ssh};

/// A connection that has yet to log in.
pub(super) struct Connection {
    pub handle: Handle<Handler>,
    /// Its turn at the server, to be held until it has.
    pub turn: Option<OwnedSemaphorePermit>,
}

pub(super) async fn shake(
    ssh: &Ssh,
    profile: &Arc<Profile>,
    depth: usize,
    expected: &Expected,
) -> Result<Connection, Setback> {
    let preferred = algorithms::offer(profile, expected).map_err(unsupported)?;
    // There is no keepalive: the launcher may be stopped for hours, and the job has its own heartbeat.
    let mut config = client::Config::default();
    config.preferred = preferred;
    let config = Arc::new(config);
    let handler =
        Handler { trust: ssh.trust.clone(), profile: profile.clone(), agent: profile.forwarded_agent.clone() };
    let limit = profile.login_time(ssh.settings.connect_timeout);
    let silent = |_| ConnectError::Silent(limit);
    let (turn, handle) = match &profile.route {
        Route::Direct => {
            let addresses = tokio::time::timeout(limit, dial::resolve(profile)).await.map_err(silent)??;
            let turn = ssh.pace.turn(addresses[0].to_string()).await;
            let exchange = async { exchange(config, dial::connect(profile, &addresses).await?, handler).await };
            (turn, tokio::time::timeout(limit, exchange).await)
        }
        Route::Jump(hosts) => {
            let jump = ssh.builtin.jumps.session(ssh, hosts, depth).await?;
            let turn = ssh.pace.turn(format!("{hosts},{}:{}", profile.host_name, profile.port)).await;
            let exchange =
                async { exchange(config, jump.tunnel(&profile.host_name, profile.port).await?, handler).await };
            (turn, tokio::time::timeout(limit, exchange).await)
        }
        Route::Command { line, .. } => {
            let turn = ssh.pace.turn(profile.first_server()).await;
            (turn, tokio::time::timeout(limit, exchange_through(line, config, handler)).await)
        }
    };
    Ok(Connection { handle: handle.map_err(silent)??, turn })
}

async fn exchange(
    config: Arc<client::Config>,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    handler: Handler,
) -> Result<Handle<Handler>, Setback> {
    Box::pin(client::connect_stream(config, stream, handler)).await
}

/// A `ProxyCommand` gets no terminal. If it needs one it fails here, and the system's client runs it again.
async fn exchange_through(
    line: &str,
    config: Arc<client::Config>,
    handler: Handler,
) -> Result<Handle<Handler>, Setback> {
    let mut command = Command::new(std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into()));
    TerminalAccess::None.apply(command.arg("-c").arg(format!("exec {line}")).env("SSH_ASKPASS_REQUIRE", "never"));
    let failed = |cause: String| Setback::TrySystem(ConnectError::Proxy(cause));
    let (link, unclaimed) = child::spawn(&mut command).map_err(|error| failed(error.to_string()))?;
    match exchange(config, tokio::io::join(link.reader, link.writer), handler).await {
        Err(Setback::Dropped) => Err(failed(unclaimed.ending().await.to_string())),
        result => result.inspect(|_| unclaimed.claim()),
    }
}

pub(super) struct Handler {
    trust: Arc<Trust>,
    profile: Arc<Profile>,
    /// The socket of the agent that the server may use.
    agent: Option<PathBuf>,
}

impl client::Handler for Handler {
    type Error = Setback;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool, Setback> {
        if self.trust.admit(&self.profile, presented)? == Admission::Suspect {
            self.agent = None;
        }
        Ok(true)
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut client::Session,
    ) -> Result<(), Setback> {
        if let Some(socket) = &self.agent
            && let Ok(mut agent) = UnixStream::connect(socket).await
        {
            reply.accept().await;
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut agent).await });
        }
        Ok(())
    }
}

impl From<russh::Error> for Setback {
    fn from(error: russh::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, UnexpectedEof};
        match &error {
            russh::Error::Disconnect | russh::Error::HUP => Self::Dropped,
            russh::Error::IO(io)
                if matches!(io.kind(), BrokenPipe | ConnectionReset | NotConnected | UnexpectedEof) =>
            {
                Self::Dropped
            }
            russh::Error::IO(io) if Ending::of(io).is_some() => Self::TrySystem(ConnectError::Proxy(io.to_string())),
            russh::Error::NoCommonAlgo { kind, .. } => unsupported(format!("this server's {kind:?} algorithms")),
            russh::Error::WrongServerSig | russh::Error::UnknownKey => ConnectError::Protocol(error.to_string()).into(),
            _ => Self::TrySystem(ConnectError::Protocol(error.to_string())),
        }
    }
}
