//! Splits the agent in two, so that ranks die however it does.
//!
//! The child does the work and is the ranks' parent. The keeper only waits. Both adopt orphans, so every process
//! that a rank starts stays below them. If the worker is killed, the keeper kills what is left; if the keeper is
//! killed, the worker gets SIGHUP and ends the job. The keeper holds the link open until the node is clean.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::time::{Duration, Instant};

use rlaunch_core::signal::Signal;
use rustix::process::{self, Pid, WaitOptions};

use crate::family;
use crate::folders::Folders;

const NAMESPACE: &str = "namespace";

/// Tells the keeper what the attempt's shared memory segments are named after.
pub fn note_namespace(folders: &Folders, namespace: &str) {
    let note = folders.files.join(NAMESPACE);
    let _ = std::fs::remove_file(&note);
    let _ = std::os::unix::fs::symlink(namespace, note);
}

/// Runs `work` in a child process, clears up after it, and gives the status to exit with.
pub fn keep(folders: &Folders, work: impl FnOnce() -> io::Result<()>) -> io::Result<u8> {
    process::set_child_subreaper(Some(process::getpid()))?;
    // SAFETY: the default disposition runs no code of ours. An inherited "ignore" would discard exit statuses.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    // SAFETY: the caller has started no thread, so the child may do anything.
    let worker = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        pid => Pid::from_raw(pid),
    };
    let Some(worker) = worker else {
        let result = detach().and_then(|()| work());
        folders.remove();
        if let Err(error) = &result {
            let _ = writeln!(io::stderr(), "{error}");
        }
        // SAFETY: ends the process. The exit handlers of loaded libraries are skipped, since they are slow and
        // their threads still run.
        unsafe { libc::_exit(result.is_err().into()) }
    };

    for signal in crate::signals::CAUGHT {
        // SAFETY: ignoring a signal runs no code of ours.
        unsafe { libc::signal(signal.0.into(), libc::SIG_IGN) };
    }
    let ended = rustix::io::retry_on_intr(|| process::waitpid(Some(worker), WaitOptions::empty()))?;
    let status = ended.map(|(_, status)| status);
    if status.and_then(|status| status.exit_status()) == Some(0) {
        return Ok(0);
    }
    kill_orphans();
    if let Ok(namespace) = std::fs::read_link(folders.files.join(NAMESPACE)) {
        rlaunch_pmi::remove_segments(&namespace.to_string_lossy());
    }
    folders.remove();
    match status.and_then(|status| status.terminating_signal()) {
        Some(signal) => Err(io::Error::other(format!("the ranks' parent process got {}", Signal(signal as u8)))),
        None => Ok(1),
    }
}

/// Makes the worker adopt orphans, and takes it and the ranks away from any terminal.
fn detach() -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    process::set_parent_process_death_signal(Some(process::Signal::HUP))?;
    process::setsid()?;
    Ok(())
}

fn kill_orphans() {
    let give_up = Instant::now() + crate::stop::KILL_PATIENCE;
    while family::reap(|_, _| {}) && Instant::now() < give_up {
        family::descendants().iter().for_each(|member| family::signal(member.pid, Signal::KILL));
        std::thread::sleep(Duration::from_millis(2));
    }
}
