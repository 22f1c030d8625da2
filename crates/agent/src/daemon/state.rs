//! The daemon's files under `~/.local/state/rlaunch`, which several nodes may share.
//!
//! | File | Holds |
//! |---|---|
//! | `daemon.key` | The user's key |
//! | `daemons/NODE.json`, `daemons/NODE.log` | A daemon's description of itself, and what it has printed |
//! | `hosts/HOST.json` | How a launcher reaches the daemon of a name in its hostfiles |
//!
//! Each is a JSON object with a `version`, is readable by its owner alone, and is replaced in one step.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use rlaunch_core::wire::Daemon;
use rlaunch_secure::Key;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The version of every file's format.
const VERSION: u32 = 1;

const KEY: &str = "daemon.key";

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum StateError {
    #[error("there is no home folder for the daemon's files; set HOME")]
    NoHome,
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{} is damaged; remove it and run `rlaunch daemon start`", .0.display())]
    Damaged(PathBuf),
    #[error("{} has format version {}, which needs a newer rlaunch", .0.display(), .1)]
    Version(PathBuf, u32),
    #[error("{} is open to other users; remove it and run `rlaunch daemon start`", .0.display())]
    Exposed(PathBuf),
}

/// How a launcher reaches a daemon.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contact {
    /// The address or name to connect to.
    pub address: String,
    /// The SSH options with which it was started. With others the name may mean another machine or user.
    pub ssh_options: Vec<String>,
    /// The daemon.
    pub daemon: Daemon,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize, Deserialize)]
struct KeyFile {
    key: String,
}

/// What tells a key from others without giving it away.
pub fn key_id(key: &Key) -> String {
    HEXLOWER.encode(&Sha256::digest(key.0)[..8])
}

/// The folder of the files.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// The calling user's. `XDG_STATE_HOME` is not heeded, since logins, shells and systemd disagree on it.
    pub fn of_user() -> Result<Self, StateError> {
        std::env::home_dir().map(|home| Self(home.join(".local/state/rlaunch"))).ok_or(StateError::NoHome)
    }

    /// How the name starts that its daemon holds in the registry. The port follows.
    pub(super) fn registry_prefix(&self) -> String {
        format!("rlaunch-daemon/{}/", HEXLOWER.encode(&Sha256::digest(self.0.as_os_str().as_encoded_bytes())[..8]))
    }

    /// The key, if there is one.
    pub fn key(&self) -> Result<Option<Key>, StateError> {
        let file = self.0.join(KEY);
        let decode = |text: KeyFile| HEXLOWER.decode(text.key.as_bytes()).ok()?.try_into().ok().map(Key);
        read(&file)?.map(|text| decode(text).ok_or(StateError::Damaged(file))).transpose()
    }

    /// The key, which is made if there is none. Of nodes that race to make it, all get the same.
    pub fn key_or_new(&self) -> Result<Key, StateError> {
        if let Some(key) = self.key()? {
            return Ok(key);
        }
        let file = self.0.join(KEY);
        let key = Key::generate().map_err(|error| StateError::Io(file.clone(), error))?;
        let written = write(&file, KeyFile { key: HEXLOWER.encode(&key.0) }, |draft, file| fs::hard_link(draft, file));
        self.key()?.map_or(written.map(|()| key), Ok)
    }

    pub(super) fn replace_key(&self, key: &Key) -> Result<(), StateError> {
        replace(&self.0.join(KEY), KeyFile { key: HEXLOWER.encode(&key.0) })
    }

    /// What the daemon of `node` last wrote of itself.
    pub fn daemon(&self, node: &str) -> Result<Option<Daemon>, StateError> {
        read(&self.file("daemons", node, "json"))
    }

    pub(super) fn save_daemon(&self, daemon: &Daemon) -> Result<(), StateError> {
        replace(&self.file("daemons", &daemon.node, "json"), daemon)
    }

    pub(super) fn forget_daemon(&self, node: &str) -> Result<(), StateError> {
        remove(&self.file("daemons", node, "json"))
    }

    /// Opens the log of the daemon of `node`, and gives its path too.
    pub(super) fn open_log(&self, node: &str) -> Result<(File, PathBuf), StateError> {
        let log = self.file("daemons", node, "log");
        let opened = make_parent(&log).and_then(|()| File::options().append(true).create(true).mode(0o600).open(&log));
        opened.map(|file| (file, log.clone())).map_err(|error| StateError::Io(log, error))
    }

    /// How to reach the daemon of `host`.
    pub fn contact(&self, host: &str) -> Result<Option<Contact>, StateError> {
        read(&self.file("hosts", host, "json"))
    }

    /// Remembers how to reach the daemon of `host`, or forgets it.
    pub fn set_contact(&self, host: &str, contact: Option<&Contact>) -> Result<(), StateError> {
        let file = self.file("hosts", host, "json");
        contact.map_or_else(|| remove(&file), |contact| replace(&file, contact))
    }

    fn file(&self, folder: &str, name: &str, ending: &str) -> PathBuf {
        self.0.join(format!("{folder}/{}.{ending}", name.replace('%', "%25").replace('/', "%2F")))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, StateError> {
    let mut text = Vec::with_capacity(512);
    let found = File::open(path).and_then(|file| (&file).take(1 << 20).read_to_end(&mut text).and(file.metadata()));
    let found = match found {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found.map_err(|error| StateError::Io(path.into(), error))?,
    };
    if found.mode() & 0o077 != 0 || found.uid() != rustix::process::geteuid().as_raw() {
        return Err(StateError::Exposed(path.into()));
    }
    let damaged = |_| StateError::Damaged(path.into());
    match serde_json::from_slice::<Versioned<serde_json::Value>>(&text).map_err(damaged)? {
        Versioned { version: VERSION, content } => serde_json::from_value(content).map(Some).map_err(damaged),
        Versioned { version, .. } => Err(StateError::Version(path.into(), version)),
    }
}

fn replace(path: &Path, content: impl Serialize) -> Result<(), StateError> {
    write(path, content, |draft, path| fs::rename(draft, path))
}

/// Writes a draft, and has `publish` give it its name.
fn write(path: &Path, content: impl Serialize, publish: fn(&Path, &Path) -> io::Result<()>) -> Result<(), StateError> {
    let write = || {
        make_parent(path)?;
        let draft = path.with_extension(format!("{:016x}", getrandom::u64()?));
        let text = serde_json::to_string_pretty(&Versioned { version: VERSION, content })? + "\n";
        let file = File::options().write(true).create_new(true).mode(0o600).open(&draft);
        let written = file.and_then(|mut file| file.write_all(text.as_bytes())).and_then(|()| publish(&draft, path));
        let _ = fs::remove_file(draft);
        written
    };
    write().map_err(|error| StateError::Io(path.into(), error))
}

fn make_parent(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))
}

fn remove(path: &Path) -> Result<(), StateError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(StateError::Io(path.into(), error)),
        _ => Ok(()),
    }
}
