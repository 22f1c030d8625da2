//! The system's `ssh` as the transport.
//!
//! All nodes are first tried at once, with prompts forbidden. Those that need one are tried again, one at a time.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::process::Command;

use super::config::{Profile, target_arguments};
use super::{Setback, Ssh, builtin};
use crate::bootstrap::{Answered, Cache, Failure};
use crate::child::{self, TerminalAccess, Unclaimed};
use crate::ending::{Cause, Ending};
use crate::{ConnectError, Link, Target, terminal};

/// The status with which `ssh` reports its own failures.
const SSH_FAILED: Cause = Cause::Status(255);

/// How its messages about the connection begin.
const OWN_MESSAGES: [&str; 4] = ["ssh: ", "Connection ", "Received disconnect", "Unable to negotiate"];

/// What keeps the channel a plain pipe, whatever the user's configuration says about interactive sessions.
const PLAIN_PIPE: [&str; 6] =
    ["-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no", "-oEscapeChar=none"];

pub(super) fn find_program() -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join("ssh"))
        .find(|path| rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok() && path.is_file())
}

/// Starts an agent on `target`. `profile` is missing where the configuration could not be read.
pub(super) async fn start(ssh: &Ssh, target: &Target, profile: Option<&Arc<Profile>>) -> Result<Link, Setback> {
    let login = Login { ssh, target, profile };
    let result = match login.run(Cache::Trusted).await? {
        Err(Failure::Ended(_)) => login.run(Cache::Checked).await?,
        result => result,
    };
    Ok(result.map_err(ConnectError::from)?)
}

struct Login<'a> {
    ssh: &'a Ssh,
    target: &'a Target,
    profile: Option<&'a Arc<Profile>>,
}

/// An `ssh` that got as far as the node, and what the command there did first.
type LoggedIn = (Result<Answered, Failure>, Unclaimed);

impl Login<'_> {
    /// The outer error is the login's, and the inner one the remote command's.
    async fn run(&self, cache: Cache) -> Result<Result<Link, Failure>, Setback> {
        let (answer, unclaimed) = match self.ssh.pace.persist(|| self.without_prompts(cache)).await {
            Err(Setback::Final(error)) if self.may_prompt(&error).await? => self.with_prompts(cache).await?,
            result => result?,
        };
        let link = async { self.ssh.bootstrap.finish(answer?).await }.await;
        Ok(link.inspect(|_| unclaimed.claim()))
    }

    /// Whether a prompt could get past `error`. Unknown keys join the question for all hosts where they can.
    async fn may_prompt(&self, error: &ConnectError) -> Result<bool, Setback> {
        let askpass = std::env::var_os("SSH_ASKPASS").is_some();
        if self.profile.is_some_and(|profile| profile.batch_mode) || !(askpass || terminal::can_ask()) {
            return Ok(false);
        }
        if let (ConnectError::UnknownHostKey, Some(profile)) = (error, self.profile)
            && let Err(unknown @ Setback::Unknown(_)) = builtin::check_host_key(self.ssh, profile).await
        {
            return Err(unknown);
        }
        Ok(matches!(error, ConnectError::UnknownHostKey | ConnectError::Denied { .. }))
    }

    async fn without_prompts(&self, cache: Cache) -> Result<LoggedIn, Setback> {
        let _turn = self.ssh.pace.turn(self.profile.map_or_else(String::new, |profile| profile.first_server())).await;
        let limit = self.ssh.settings.connect_timeout;
        let limit = self.profile.map_or(limit, |profile| profile.login_time(limit));
        let attempt = self.attempt(cache, TerminalAccess::None);
        tokio::time::timeout(limit, attempt).await.map_err(|_| ConnectError::Silent(limit))?
    }

    async fn with_prompts(&self, cache: Cache) -> Result<LoggedIn, Setback> {
        let _turn = terminal::take_turn().await;
        self.attempt(cache, TerminalAccess::Prompts).await
    }

    async fn attempt(&self, cache: Cache, access: TerminalAccess) -> Result<LoggedIn, Setback> {
        let mut command = Command::new(self.ssh.program.as_ref().ok_or(ConnectError::NoSystemClient)?);
        access.apply(&mut command);
        if access == TerminalAccess::None {
            // BatchMode does not reach the `ssh` that this one starts for a jump host.
            command.arg("-oBatchMode=yes").env("SSH_ASKPASS_REQUIRE", "never");
        }
        // Its messages are how we tell failures apart, so `LogLevel QUIET` must not hide them.
        command.arg("-oLogLevel=ERROR").args(PLAIN_PIPE);
        // Clients before 8.7 refuse the keyword.
        command.args(self.profile.filter(|profile| profile.stdin_null).map(|_| "-oStdinNull=no"));
        command.args(target_arguments(self.target, &self.ssh.settings.ssh_options));
        let (link, unclaimed) =
            child::spawn(command.arg(self.ssh.bootstrap.command(cache))).map_err(ConnectError::from)?;
        let answer = self.ssh.bootstrap.listen(link).await;
        if let Err(Failure::Ended(error)) = &answer
            && let Some(ending) = Ending::of(error).filter(|ending| ending.cause == SSH_FAILED)
        {
            match diagnose(ending, self.profile.map_or("", |profile| &profile.user)) {
                // The status is the same when a damaged entry of the cache dies of a signal.
                None if cache == Cache::Trusted => {}
                cause => return Err(cause.unwrap_or(ConnectError::SystemClient(ending.to_string()).into())),
            }
        }
        Ok((answer, unclaimed))
    }
}

/// Reads the cause from a failed `ssh`'s messages, if they are plainly its own.
fn diagnose(ending: &Ending, user: &str) -> Option<Setback> {
    let text = ending.stderr.text();
    let between = |start, end| Some(text.split_once(start)?.1.split_once(end)?.0);
    let refused_key = text.contains("Host key verification failed");
    let error = if text.contains("REVOKED HOST KEY") || text.contains("revoked by file") {
        ConnectError::RevokedHostKey
    } else if refused_key && text.contains("HAS CHANGED") {
        let place = between("Offending ", "\n").and_then(|line| line.split_once(" in ")?.1.rsplit_once(':'));
        ConnectError::ChangedHostKey { file: place.map_or("~/.ssh/known_hosts", |(file, _line)| file).into() }
    } else if refused_key {
        ConnectError::UnknownHostKey
    } else if let Some(methods) = between("Permission denied (", ")") {
        ConnectError::Denied { user: user.to_owned(), detail: format!("ssh failed with {methods}") }
    } else if text.contains("Could not resolve hostname") {
        ConnectError::Unresolved
    } else if text.trim_start().starts_with("kex_exchange_identification") {
        // A proxy that failed would have spoken first.
        return Some(Setback::Dropped);
    } else if text.lines().any(|line| OWN_MESSAGES.iter().any(|start| line.starts_with(start))) {
        ConnectError::SystemClient(ending.stderr.to_string())
    } else {
        return None;
    };
    Some(error.into())
}
