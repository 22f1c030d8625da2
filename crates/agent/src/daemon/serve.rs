//! The daemon itself: one thread that lets the user in and forks an ordinary agent for each link.
//!
//! It keeps nothing about the node or its jobs, so nothing in it can go stale or grow.
#![allow(unsafe_code)]

use std::io::{self, Write};

use rlaunch_core::wire::Daemon;
use rlaunch_secure::Gate;

use super::state::{self, Folder};
use super::{DaemonError, born, lives, node_name};

/// How many callers may be in the handshake at once.
const ROOM: usize = 512;

/// Serves until the process is killed, after telling `announce` how. The process must not have started a thread.
///
/// Without `port` it takes the one it last had, which launchers may remember, or else any.
pub fn serve(build: &str, port: Option<u16>, announce: impl FnOnce(&Daemon)) -> Result<u8, DaemonError> {
    let (folder, node, pid) = (Folder::of_user()?, node_name(), std::process::id());
    let earlier = folder.daemon(&node)?;
    if let Some(running) = earlier.as_ref().filter(|daemon| lives(daemon)) {
        return Err(DaemonError::Running(running.pid));
    }
    let key = folder.key_or_new()?;
    let born = born(pid).unwrap_or_default();
    let mut daemon = Daemon { node, port: 0, build: build.into(), key_id: state::key_id(&key), pid, born };
    let open =
        |port| Gate::open(port, key.clone(), &daemon.purpose(), ROOM).map_err(|error| DaemonError::Listen(port, error));
    let mut gate = match port {
        Some(port) => open(port)?,
        None => open(earlier.map_or(0, |daemon| daemon.port)).or_else(|_| open(0))?,
    };
    daemon.port = gate.port()?;
    folder.save_daemon(&daemon)?;
    let name = crate::registry::hold(&format!("{}{}", folder.registry_prefix(), daemon.port));
    announce(&daemon);

    // SAFETY: ignoring a signal runs no code of ours. It has the kernel reap the agents.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    loop {
        let (session, _) = gate.admit()?;
        // SAFETY: there is no other thread, so the child may do anything.
        match unsafe { libc::fork() } {
            0 => {
                drop((gate, name));
                // Ctrl-C on a daemon in the foreground leaves its jobs alone.
                let _ = rustix::process::setpgid(None, None);
                return Ok(crate::run_secure(session, crate::Origin::Remote)?);
            }
            -1 => drop(writeln!(io::stderr(), "cannot start an agent: {}", io::Error::last_os_error())),
            _ => {}
        }
    }
}
