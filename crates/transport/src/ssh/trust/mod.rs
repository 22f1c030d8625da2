//! Host keys: what is on file, what `StrictHostKeyChecking` makes of it, and the question about unknown ones.

mod known_hosts;
mod question;
mod verdict;

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use russh::keys::{PublicKey, PublicKeyOrCertificate};

use self::known_hosts::{KnownHosts, Role, blob};
use self::verdict::{Record, Verdict};
use super::Setback;
use super::config::{Profile, Strictness};
use super::memo::Memo;
use crate::{ConnectError, terminal};

/// With more hashed names than this, trying each for each host costs more than a second connection now and then.
const FEW_HASHED_NAMES: usize = 256;

/// A host whose key is on no file.
#[derive(Debug)]
pub(crate) struct Stranger {
    name: String,
    key: PublicKey,
    file: Option<PathBuf>,
    hash_name: bool,
}

/// The kinds of key to ask a server for first.
#[derive(Default, PartialEq)]
pub(super) struct Expected {
    /// Such as `ssh-ed25519`.
    pub kinds: Vec<String>,
    pub certificates: bool,
}

/// How hard to look for the kinds of key on file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    Quick,
    Thorough,
}

/// The terms on which a connection goes on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Admission {
    Full,
    /// Its key has changed, so it may be an impostor, and must not reach the user's agent.
    Suspect,
}

pub(super) struct Trust {
    quiet: bool,
    files: Memo<PathBuf, KnownHosts>,
    /// Keys accepted since the files were read, by name.
    accepted: Mutex<HashMap<String, Vec<PublicKey>>>,
}

impl Trust {
    pub(super) fn new(quiet: bool) -> Self {
        Self { quiet, files: Memo::default(), accepted: Mutex::default() }
    }

    pub(super) fn expected(&self, profile: &Profile, search: Search) -> Expected {
        let (record, mut expected) = (self.record(profile), Expected::default());
        for name in record.names() {
            for file in &record.files {
                let all = search == Search::Thorough || file.hashed_count() <= FEW_HASHED_NAMES;
                let entries: Vec<_> = if all { file.all(name).collect() } else { file.plain(name).collect() };
                expected.certificates |= entries.iter().any(|entry| entry.role == Role::Authority);
                let hosts = entries.iter().filter(|entry| entry.role == Role::Host);
                expected.kinds.extend(hosts.map(|entry| entry.kind.clone()));
            }
        }
        expected
    }

    /// Decides whether to go on with a server that presents this key.
    pub(super) fn admit(&self, profile: &Profile, presented: &PublicKeyOrCertificate) -> Result<Admission, Setback> {
        let (record, key) = (self.record(profile), presented.public_key());
        if key.key_data().rsa().is_some_and(|rsa| rsa.key_size() < profile.least_rsa_bits) {
            return Err(ConnectError::Protocol("the host's RSA key is shorter than RequiredRSASize".into()).into());
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        match (record.judge(presented, now), profile.strictness) {
            (Verdict::Trusted, _) => Ok(Admission::Full),
            (Verdict::Revoked, _) => Err(ConnectError::RevokedHostKey.into()),
            (Verdict::Changed(_), Strictness::No) => {
                self.warn(&format!(
                    "the host key of {} has changed; going on, as StrictHostKeyChecking=no",
                    record.name
                ));
                Ok(Admission::Suspect)
            }
            (Verdict::Changed(file), _) => Err(ConnectError::ChangedHostKey { file }.into()),
            (Verdict::Unknown, strictness) => {
                let (name, file) = (record.name, profile.user_known_hosts.first().cloned());
                let stranger = Stranger { name, key, file, hash_name: profile.hash_known_hosts };
                match strictness {
                    _ if self.has_accepted(&stranger) => Ok(Admission::Full),
                    Strictness::AcceptNew if self.accepted().contains_key(&stranger.name) => {
                        Err(ConnectError::ChangedHostKey { file: stranger.file.unwrap_or_default() }.into())
                    }
                    Strictness::AcceptNew | Strictness::No => {
                        self.accept(&stranger);
                        Ok(Admission::Full)
                    }
                    Strictness::Ask if !profile.batch_mode && terminal::can_ask() => {
                        Err(Setback::Unknown(Arc::new(stranger)))
                    }
                    Strictness::Ask | Strictness::Yes => Err(ConnectError::UnknownHostKey.into()),
                }
            }
        }
    }

    /// Asks one question about all `strangers`, and accepts their keys on a yes.
    pub(super) async fn confirm(&self, strangers: &[Arc<Stranger>]) -> bool {
        let confirmed = question::ask(strangers).await;
        if confirmed {
            strangers.iter().for_each(|stranger| self.accept(stranger));
        }
        confirmed
    }

    fn record(&self, profile: &Profile) -> Record {
        let paths = profile.user_known_hosts.iter().chain(&profile.global_known_hosts);
        let principal = profile.key_alias.as_ref().unwrap_or(&profile.host_name).clone();
        let plain = profile.port == 22 || profile.key_alias.is_some();
        Record {
            files: paths.map(|path| self.files.get(path.clone(), |path| KnownHosts::load(path))).collect(),
            name: if plain { principal.clone() } else { format!("[{principal}]:{}", profile.port) },
            principal,
            authority_algorithms: profile.authority_algorithms.clone(),
        }
    }

    fn accepted(&self) -> MutexGuard<'_, HashMap<String, Vec<PublicKey>>> {
        self.accepted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_accepted(&self, stranger: &Stranger) -> bool {
        self.accepted().get(&stranger.name).is_some_and(|keys| keys.contains(&stranger.key))
    }

    fn accept(&self, stranger: &Stranger) {
        if self.has_accepted(stranger) {
            return;
        }
        self.accepted().entry(stranger.name.clone()).or_default().push(stranger.key.clone());
        if let Some(file) = &stranger.file
            && let Err(error) = append(file, stranger)
        {
            self.warn(&format!("cannot record the host key of {} in {}: {error}", stranger.name, file.display()));
        }
    }

    fn warn(&self, text: &str) {
        if !self.quiet {
            let _ = writeln!(io::stderr(), "rlaunch: warning: {text}");
        }
    }
}

fn append(path: &Path, stranger: &Stranger) -> io::Result<()> {
    let mut salt = [0; 20];
    getrandom::fill(&mut salt).map_err(|error| io::Error::other(error.to_string()))?;
    let (kind, key) = (stranger.key.algorithm(), blob(stranger.key.key_data()));
    let mut line = known_hosts::line(&stranger.name, kind.as_str(), &key, stranger.hash_name.then_some(salt));

    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    if last != [b'\n'] {
        line.insert(0, '\n');
    }
    file.write_all(line.as_bytes())
}
