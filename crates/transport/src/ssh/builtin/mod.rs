//! The built-in client, on russh. It logs in with keys, and leaves other methods to the system's.

mod algorithms;
mod dial;
mod handshake;
mod jump;
mod key_file;
mod keyring;
mod login;
mod rsa_key;
mod session;

use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;

use self::handshake::Connection;
use self::jump::Jumps;
use self::keyring::Keyring;
use self::login::Login;
use self::session::Session;
use super::config::Profile;
use super::trust::Search;
use super::{Setback, Ssh};
use crate::{ConnectError, SshClient};

#[derive(Default)]
pub(super) struct Shared {
    keyring: Keyring,
    jumps: Jumps,
}

impl Shared {
    pub(super) fn forget_failed_jumps(&self) {
        self.jumps.forget_failed();
    }
}

/// Connects and logs in. `depth` is the number of hosts that will be reached through this one in a row.
pub(super) async fn log_in(ssh: &Ssh, profile: &Arc<Profile>, depth: usize) -> Result<Session, Setback> {
    let is_socket = |path: &std::path::PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    if ssh.settings.client == SshClient::Auto && ssh.program.is_some() && profile.control_path.iter().any(is_socket) {
        return Err(unsupported("an open ControlMaster"));
    }
    let attempt = || async {
        let Connection { mut handle, turn: _turn } = connect(ssh, profile, depth).await?;
        let limit = profile.login_time(ssh.settings.connect_timeout);
        let login = login::authenticate(&mut handle, profile, &ssh.builtin.keyring);
        let login = tokio::time::timeout(limit, login).await.map_err(|_| ConnectError::Silent(limit))??;
        Ok((handle, login))
    };
    loop {
        let file = match ssh.pace.persist(attempt).await? {
            (handle, Login::Done) => return Ok(Session::new(handle, profile.clone())),
            (_, Login::NeedsPassphrase(file)) => file,
        };
        if !file.unlock().await {
            let detail = "the key's passphrase was not given".to_owned();
            return Err(ConnectError::Denied { user: profile.user.clone(), detail }.into());
        }
    }
}

/// Goes only as far as judging the host's key.
pub(super) async fn check_host_key(ssh: &Ssh, profile: &Arc<Profile>) -> Result<(), Setback> {
    ssh.pace.persist(|| connect(ssh, profile, 0)).await.map(drop)
}

async fn connect(ssh: &Ssh, profile: &Arc<Profile>, depth: usize) -> Result<Connection, Setback> {
    if let Some(feature) = profile.system_only {
        return Err(unsupported(feature));
    }
    let guess = ssh.trust.expected(profile, Search::Quick);
    let result = handshake::shake(ssh, profile, depth, &guess).await;
    if let Err(Setback::Final(ConnectError::ChangedHostKey { .. })) = result {
        // The server may only have chosen a kind of key that is not the one on file.
        let expected = ssh.trust.expected(profile, Search::Thorough);
        if expected != guess {
            return handshake::shake(ssh, profile, depth, &expected).await;
        }
    }
    result
}

fn unsupported(feature: impl Into<String>) -> Setback {
    Setback::TrySystem(ConnectError::Unsupported(feature.into()))
}
