//! Agents over SSH: the built-in client where it can do what the configuration asks, and the system's elsewhere.

mod builtin;
mod config;
mod memo;
mod pace;
mod pattern;
mod system;
mod trust;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Semaphore;

use self::config::{Config, Profile};
use self::pace::Pace;
pub(crate) use self::trust::Stranger;
use self::trust::Trust;
use crate::bootstrap::{Bootstrap, Cache, Failure};
use crate::{AGENT_FLAG, ConnectError, Link, Settings, SshClient, Target};

/// Beyond this many nodes at once, their timeouts would run while the launcher is busy with the others.
const NODES_AT_ONCE: usize = 512;

/// Why one attempt on a node gave no link.
#[derive(Clone, Debug)]
pub(crate) enum Setback {
    Final(ConnectError),
    /// The user must confirm a host key first.
    Unknown(Arc<Stranger>),
    /// The server closed the connection before the key exchange, as a busy one does.
    Dropped,
    /// The system's client may do better; the error stands if it cannot be used. Never the result of a refused key.
    TrySystem(ConnectError),
}

impl Setback {
    pub(crate) fn into_error(self) -> ConnectError {
        match self {
            Self::Final(error) | Self::TrySystem(error) => error,
            Self::Unknown(_) => ConnectError::UnknownHostKey,
            Self::Dropped => ConnectError::TurnedAway,
        }
    }
}

impl From<ConnectError> for Setback {
    fn from(error: ConnectError) -> Self {
        Self::Final(error)
    }
}

/// What the SSH logins of one launch share.
pub(crate) struct Ssh {
    settings: Settings,
    /// The system's client.
    program: Option<PathBuf>,
    config: Config,
    trust: Arc<Trust>,
    pace: Pace,
    places: Semaphore,
    builtin: builtin::Shared,
    bootstrap: Bootstrap,
}

impl Ssh {
    pub(crate) fn new(settings: Settings) -> Self {
        let program = system::find_program();
        Self {
            config: Config::load(program.clone()),
            program,
            trust: Arc::new(Trust::new(settings.quiet)),
            pace: Pace::default(),
            places: Semaphore::new(NODES_AT_ONCE),
            builtin: builtin::Shared::default(),
            bootstrap: Bootstrap::new(&settings, &[AGENT_FLAG]),
            settings,
        }
    }

    /// Logs in to `target` and starts an agent there.
    pub(crate) async fn start(&self, target: &Target) -> Result<Link, Setback> {
        let _place = self.places.acquire().await;
        let profile = match self.config.resolve(target, &self.settings.ssh_options).await {
            Ok(profile) => Arc::new(profile),
            // A wrapper called `ssh` may know no `-G`; and if the configuration is at fault, ssh says so best.
            Err(error @ ConnectError::Configuration(_)) => return self.fall_back(target, None, error).await,
            Err(error) => return Err(error.into()),
        };
        if self.settings.client == SshClient::System {
            return system::start(self, target, Some(&profile)).await;
        }
        match self.start_builtin(&profile).await {
            Err(Setback::TrySystem(error)) => self.fall_back(target, Some(&profile), error).await,
            result => result,
        }
    }

    /// Asks the user about unknown host keys, and records them if the answer is yes.
    pub(crate) async fn introduce(&self, strangers: &[Arc<Stranger>]) -> bool {
        self.builtin.forget_failed_jumps();
        self.trust.confirm(strangers).await
    }

    async fn start_builtin(&self, profile: &Arc<Profile>) -> Result<Link, Setback> {
        let session = builtin::log_in(self, profile, 0).await?;
        let run = async |cache| {
            let started = session.execute(self.bootstrap.command(cache), self.settings.connect_timeout).await?;
            self.bootstrap.run(started).await
        };
        let result = match run(Cache::Trusted).await {
            Err(Failure::Ended(_)) if session.is_open() => run(Cache::Checked).await,
            result => result,
        };
        Ok(result.map_err(ConnectError::from)?)
    }

    async fn fall_back(&self, to: &Target, profile: Option<&Arc<Profile>>, why: ConnectError) -> Result<Link, Setback> {
        if self.settings.client == SshClient::BuiltIn || self.program.is_none() {
            return Err(why.into());
        }
        tracing::debug!("{}: using the system's ssh, because: {why}", to.name);
        system::start(self, to, profile).await
    }
}
