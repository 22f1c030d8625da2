//! ssh_config. `ssh -G` is the authority, but costs a quarter of a login; so the files are read here, and it is asked
//! only about a host for which they use something that [`files`] does not know.

mod files;
mod keywords;
mod profile;
mod tokens;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;
use tokio::sync::Semaphore;

use self::files::{Directive, Files};
pub(super) use self::profile::{AlgorithmList, Profile, Route, Strictness};
use crate::ending::Tail;
use crate::machine::ACCOUNT;
use crate::{ConnectError, Target};

/// Clients that are known to read `/etc/ssh/ssh_config`. Another may be a wrapper, or have its own prefix.
const STOCK_CLIENTS: [&str; 2] = ["/usr/bin/ssh", "/bin/ssh"];
const QUERIES_AT_ONCE: usize = 16;

pub(super) struct Config {
    program: Option<PathBuf>,
    files: Files,
    queries: Semaphore,
}

impl Config {
    pub(super) fn load(program: Option<PathBuf>) -> Self {
        let files = Files::load(&ACCOUNT.home.join(".ssh/config"), Path::new("/etc/ssh/ssh_config"));
        Self { program, files, queries: Semaphore::new(QUERIES_AT_ONCE) }
    }

    /// What `ssh -o OPTION... TARGET` would do.
    pub(super) async fn resolve(&self, target: &Target, options: &[String]) -> Result<Profile, ConnectError> {
        if !is_plain_word(&target.name, "$\\,") || !target.user.as_ref().is_none_or(|user| is_plain_word(user, "")) {
            return Err(ConnectError::BadName);
        }
        let Some(program) = &self.program else {
            return self.files.profile(target, options).map_err(ConnectError::Configuration);
        };
        if STOCK_CLIENTS.iter().any(|stock| program == Path::new(stock)) {
            match self.files.profile(target, options) {
                Ok(profile) => return Ok(profile),
                Err(doubt) => tracing::debug!("{}: asking ssh -G, because of {doubt}", target.name),
            }
        }
        let _turn = self.queries.acquire().await;
        query(Command::new(program), target, options).await.map_err(ConnectError::Configuration)
    }
}

/// Whether `word` is safe as an argument of `ssh` and inside a `ProxyCommand`.
fn is_plain_word(word: &str, also_forbidden: &str) -> bool {
    let forbidden = |c: char| c.is_whitespace() || c.is_control() || "'`\";&<>|(){}".contains(c);
    !word.is_empty() && !word.starts_with('-') && !word.contains(|c| forbidden(c) || also_forbidden.contains(c))
}

/// The arguments that tell `ssh` where to go. The first value given wins, so the host list's come first.
pub(super) fn target_arguments(target: &Target, options: &[String]) -> Vec<String> {
    let user = target.user.iter().flat_map(|user| ["-l".to_owned(), user.clone()]);
    let port = target.port.iter().flat_map(|port| ["-p".to_owned(), port.to_string()]);
    let options = options.iter().flat_map(|option| ["-o".to_owned(), option.clone()]);
    user.chain(port).chain(options).chain([target.name.clone()]).collect()
}

async fn query(mut ssh: Command, target: &Target, options: &[String]) -> Result<Profile, String> {
    ssh.args(["-G", "-T"]).args(target_arguments(target, options)).stdin(Stdio::null()).kill_on_drop(true);
    let output = ssh.output().await.map_err(|error| format!("cannot run ssh: {error}"))?;
    let directives: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().filter_map(Directive::printed).collect();
    if !output.status.success() || !directives.iter().any(|directive| directive.keyword == "hostname") {
        let mut stderr = Tail::default();
        stderr.push(&output.stderr);
        return Err(format!("ssh -G says \"{stderr}\""));
    }
    Profile::new(&target.name, &directives.iter().collect())
}

#[cfg(test)]
mod tests;
