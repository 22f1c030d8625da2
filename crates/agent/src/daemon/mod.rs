//! The user's standing daemon on a node: starting, finding and stopping it.

mod serve;
pub mod state;

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rlaunch_core::signal::Signal;
use rlaunch_core::wire::Daemon;
use rlaunch_secure::Key;

use crate::family::{self, Member};
use crate::{registry, survey};
pub use serve::serve;
use state::{Folder, StateError};

/// How long a daemon may take to come up or to go.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a daemon keeps of a launcher's environment when it is started on the launcher's own host.
const OF_LOGIN: [&str; 6] = ["HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG"];

/// Why a daemon cannot be run, started or stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum DaemonError {
    #[error(transparent)]
    State(#[from] StateError),
    #[error("a daemon runs here already, as process {0}; end it with `rlaunch daemon stop`")]
    Running(u32),
    #[error("cannot listen on port {0}: {1}; choose another with --port")]
    Listen(u16, io::Error),
    #[error("the daemon did not start: {0}")]
    Start(String),
    #[error("the daemon, process {0}, does not end; kill it by hand")]
    Stuck(u32),
    #[error("the daemon failed: {0}")]
    Io(#[from] io::Error),
}

fn node_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// See [`Daemon::born`].
fn born(pid: u32) -> Option<String> {
    Member::read(pid)
        .filter(|member| member.state != 'Z')
        .map(|member| format!("{} {}", survey::boot_id(), member.started))
}

fn lives(daemon: &Daemon) -> bool {
    born(daemon.pid).is_some_and(|born| born == daemon.born)
}

/// The daemon that runs on this node.
pub(crate) fn find() -> Result<Option<Daemon>, DaemonError> {
    let folder = Folder::of_user()?;
    let on_file = || folder.daemon(&node_name()).map(|daemon| daemon.filter(lives));
    if let Some(daemon) = on_file()? {
        return Ok(Some(daemon));
    }
    let stray = stray(&folder);
    // One that has come up meanwhile wrote its file before it took its name.
    Ok(on_file()?.or(stray))
}

/// A daemon whose file has been removed. It still holds its name.
fn stray(folder: &Folder) -> Option<Daemon> {
    let prefix = folder.registry_prefix();
    registry::list(&prefix).into_iter().find_map(|name| {
        let holder = registry::call(&name).ok()?.1;
        let pid = holder.pid().filter(|_| holder.uid() == rustix::process::geteuid().as_raw())?.cast_unsigned();
        let port = name[prefix.len()..].parse().ok()?;
        Some(Daemon { node: node_name(), port, build: String::new(), key_id: String::new(), pid, born: born(pid)? })
    })
}

fn end(daemon: &Daemon) -> Result<(), DaemonError> {
    family::signal(daemon.pid, Signal::TERM);
    family::signal(daemon.pid, Signal::CONT);
    wait_for(|| (!lives(daemon)).then_some(())).ok_or(DaemonError::Stuck(daemon.pid))
}

/// Ends the daemon and gives what it was. Its jobs go on.
pub(crate) fn stop() -> Result<Option<Daemon>, DaemonError> {
    let running = find()?;
    running.iter().try_for_each(end)?;
    Folder::of_user()?.forget_daemon(&node_name())?;
    Ok(running)
}

/// Sees that a daemon with this key, and of this build and port if it can, runs on this node.
pub(crate) fn start(key: &Key, build: &str, port: Option<u16>, origin: crate::Origin) -> Result<Daemon, DaemonError> {
    let folder = Folder::of_user()?;
    let (turn, log) = folder.open_log(&node_name())?;
    // Two names for one machine take turns. Not every file system can lock.
    let _ = turn.lock();
    if let Some(daemon) = find()? {
        if daemon.key_id == state::key_id(key) && daemon.build == build && port.is_none_or(|port| port == daemon.port) {
            family::signal(daemon.pid, Signal::CONT);
            return Ok(daemon);
        }
        // A daemon that works is not given up for one that cannot start.
        if let Some(port) = port.filter(|&port| port != daemon.port) {
            rlaunch_secure::listen(port).map_err(|error| DaemonError::Listen(port, error))?;
        }
        end(&daemon)?;
        // Its successor takes its port from here.
        folder.save_daemon(&daemon)?;
    }
    if folder.key().ok().flatten().as_ref() != Some(key) {
        folder.replace_key(key)?;
    }

    let mut command = Command::new("/proc/self/exe");
    command.arg0("rlaunch").args(["daemon", "run"]).args(port.map(|port| format!("--port={port}")));
    // Over SSH the environment is a fresh login's. A launcher's own has that moment's GPU mask, modules and CPUs.
    if origin == crate::Origin::Launcher {
        rlaunch_probe::set_affinity(&(0..8192).collect())?;
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| OF_LOGIN.iter().any(|kept| name == kept)));
    }
    command.current_dir("/").process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
    let mut child = command.spawn()?;
    let outcome = wait_for(|| match find() {
        Ok(None) => child.try_wait().is_ok_and(|status| status.is_some()).then_some(Ok(None)),
        found => Some(found),
    });
    outcome.transpose()?.flatten().ok_or_else(|| {
        let said = fs::read_to_string(&log).unwrap_or_default();
        DaemonError::Start(said.trim().trim_start_matches("rlaunch: ").into())
    })
}

fn wait_for<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let give_up = Instant::now() + PATIENCE;
    loop {
        match check() {
            None if Instant::now() < give_up => std::thread::sleep(Duration::from_millis(2)),
            outcome => return outcome,
        }
    }
}
