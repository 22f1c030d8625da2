//! Gets this build running on a node that has only a shell.
//!
//! [`Bootstrap::command`] is one line that every login shell reads alike. Where the node's cache holds this build,
//! the line executes it, and starts no other process. Elsewhere it says so, is sent `install.sh`, and that asks
//! for the binary. Whatever the shell's start-up files print first is skipped.

mod dialogue;
mod identity;
mod progress;

use std::io;
use std::time::Duration;

use data_encoding::HEXLOWER;
use tokio::sync::{OnceCell, Semaphore};

use self::dialogue::{Dialogue, MARK, Said};
use self::identity::IDENTITY;
pub use self::identity::build_id;
use self::progress::Progress;
use crate::{ConnectError, Link, Settings};

/// The running binary, even after its file was replaced.
pub(crate) const OWN_BINARY: &str = "/proc/self/exe";

const INSTALLER: &str = include_str!("install.sh");

/// The folders a node may keep builds in, best first, as shell words.
const CACHES: &str = concat!(
    r#""${XDG_CACHE_HOME:-${HOME-}/.cache}/rlaunch" "${TMPDIR:-/tmp}/rlaunch-cache-${USER-}" "#,
    r#""/var/tmp/rlaunch-cache-${USER-}" "/dev/shm/rlaunch-cache-${USER-}""#
);

/// More copies than this would only share the same wire.
const COPIES_AT_ONCE: usize = 16;
/// How much of a copy is on its way at once. sshd's buffers grow at a cost that is quadratic in what waits in them.
/// Each piece has the whole timeout to itself.
const PIECE: usize = 512 << 10;

/// How far a node's cache is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    /// An entry of the right name is run.
    Trusted,
    /// An entry is hashed and tried first. This is for a second attempt, after [`Failure::Ended`].
    Checked,
}

/// Why a command gave no agent.
#[derive(Debug)]
pub enum Failure {
    /// It ended without a greeting. The error is that of the link's reader.
    Ended(io::Error),
    /// Another attempt would do no better.
    Final(ConnectError),
}

impl From<Failure> for ConnectError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Ended(error) => Self::EndedEarly(error.to_string()),
            Failure::Final(error) => error,
        }
    }
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        Self::Final(error)
    }
}

/// The state that the nodes of one launch share.
pub struct Bootstrap {
    greeting: &'static str,
    patience: Duration,
    arguments: String,
    package: OnceCell<Package>,
    /// Set once one node has been through the installer. The others wait for that, and where they share its home
    /// they then find the build in place: one copy serves all, with no lock on the file system.
    pioneer: OnceCell<()>,
    copies: Semaphore,
    progress: Progress,
}

/// A node whose shell has answered.
pub struct Answered {
    dialogue: Dialogue,
    said: Said,
}

impl Bootstrap {
    /// Prepares to run this binary with `arguments`, which must make it print the greeting first.
    /// Every shell must read them as plain words, so they may hold only letters, digits and `-_=.,:/`.
    pub fn new(settings: &Settings, arguments: &[&str]) -> Self {
        Self {
            greeting: settings.greeting,
            patience: settings.connect_timeout,
            arguments: arguments.join(" "),
            package: OnceCell::new(),
            pioneer: OnceCell::new(),
            copies: Semaphore::new(COPIES_AT_ONCE),
            progress: Progress::new(settings.quiet),
        }
    }

    /// The command line for a node's login shell.
    ///
    /// Inside its quotes there is no `'`, `!`, backslash or line break, on which csh, fish and sh disagree.
    pub fn command(&self, cache: Cache) -> String {
        let (build, loader) = (&IDENTITY.build, &IDENTITY.loader);
        let cached = match cache {
            // The loader's presence stands in for `uname`: machines of two kinds may share one home.
            Cache::Trusted => format!(
                r#"[ -e {loader} ] && for _d in {CACHES}; do _f=$_d/{build}; [ -h "$_d" ] || {{ [ -O "$_d" ] && [ -O "$_f" ] && [ -x "$_f" ] && exec "$_f" "$@"; }}; done; _trust=yes"#
            ),
            Cache::Checked => "_trust=no".to_owned(),
        };
        let arguments = &self.arguments;
        format!(
            r#"exec /bin/sh -c '{cached}; echo {MARK}absent; read -r _n && eval "$(head -c "$_n")"' sh {arguments}"#
        )
    }

    /// Waits, without a time limit, for the first word from the command behind `link`.
    pub async fn listen(&self, link: Link) -> Result<Answered, Failure> {
        let mut dialogue = Dialogue::new(link, self.greeting);
        let said = dialogue.hear().await?;
        Ok(Answered { dialogue, said })
    }

    /// Installs the build on the node if it lacks it, and returns the link once the agent has greeted.
    pub async fn finish(&self, Answered { mut dialogue, said }: Answered) -> Result<Link, Failure> {
        if said != Said::Greeting {
            let mut led = None;
            self.pioneer.get_or_init(|| async { led = Some(self.install(&mut dialogue).await) }).await;
            match led {
                Some(result) => result?,
                None => self.install(&mut dialogue).await?,
            }
        }
        Ok(dialogue.into_link())
    }

    /// Takes the command behind `link` from its start to the agent's greeting.
    pub async fn run(&self, link: Link) -> Result<Link, Failure> {
        let answered = within(self.patience, ConnectError::Stalled, self.listen(link)).await?;
        self.finish(answered).await
    }

    async fn install(&self, dialogue: &mut Dialogue) -> Result<(), Failure> {
        let stalled = ConnectError::CopyStalled;
        let package =
            self.package.get_or_try_init(|| Package::load(self.greeting)).await.map_err(ConnectError::from)?;
        within(self.patience, stalled, dialogue.send(package.installer.as_bytes())).await?;
        // A node whose copy fails asks for another, for its next folder.
        let (mut pieces, mut copy) = (package.binary.chunks(PIECE).enumerate().cycle(), None);
        loop {
            match within(self.patience, stalled, dialogue.hear()).await? {
                Said::Greeting => return Ok(()),
                Said::Absent => {}
                Said::Unfit(reason) => return Err(ConnectError::Unfit(reason).into()),
                Said::NoCache(reason) => return Err(ConnectError::NoCache(reason).into()),
                Said::Send => {
                    let (number, piece) = pieces.next().unwrap_or_default();
                    if number == 0 {
                        tracing::debug!("copying {} bytes of rlaunch to a node", package.binary.len());
                        drop(copy.take());
                        copy = Some((self.progress.begin(package.binary.len()), self.copies.acquire().await));
                    }
                    within(self.patience, stalled, dialogue.send(piece)).await?;
                    copy.iter_mut().for_each(|(share, _turn)| share.advance(piece.len()));
                }
            }
        }
    }
}

/// Waits for the greeting of an agent that was started directly.
pub async fn await_greeting(link: Link, settings: &Settings) -> Result<Link, ConnectError> {
    let mut dialogue = Dialogue::new(link, settings.greeting);
    while within(settings.connect_timeout, ConnectError::Silent, dialogue.hear()).await? != Said::Greeting {}
    Ok(dialogue.into_link())
}

async fn within<T>(
    limit: Duration,
    late: fn(Duration) -> ConnectError,
    step: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(limit, step).await.map_err(|_| late(limit))?
}

/// What a node without this build is sent.
struct Package {
    /// The script's length on a line, then the script.
    installer: String,
    binary: Vec<u8>,
}

impl Package {
    async fn load(greeting: &'static str) -> io::Result<Self> {
        tokio::task::spawn_blocking(move || Self::new(std::fs::read(OWN_BINARY)?, greeting)).await?
    }

    fn new(binary: Vec<u8>, greeting: &str) -> io::Result<Self> {
        let (system, origin) = (rustix::system::uname(), std::env::current_exe().unwrap_or_default());
        let facts = [
            ("mark", MARK),
            ("build", &IDENTITY.build),
            ("loader", &IDENTITY.loader),
            ("machine", &system.machine().to_string_lossy()),
            ("size", &binary.len().to_string()),
            ("piece", &PIECE.to_string()),
            ("hash", &HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, &binary).as_ref())),
            ("greeting", greeting.trim_end()),
            ("origin", &origin.to_string_lossy()),
        ];
        let mut script = String::new();
        for (name, value) in facts {
            script += &format!("_{name}={}\n", shlex::try_quote(value).map_err(io::Error::other)?);
        }
        script += &format!("{INSTALLER}\n_find {CACHES}\nexec \"$_found\" \"$@\"\n");
        Ok(Self { installer: format!("{}\n{script}", script.len()), binary })
    }
}
