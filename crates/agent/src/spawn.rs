//! Starts one rank's process.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rlaunch_core::env::Environment;
use rlaunch_core::wire::Program;
use rlaunch_probe::Pinning;
use rustix::fs::Mode;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{self, Resource, Rlimit, Signal};

/// Everything about a rank's process.
#[derive(Debug)]
pub struct Process<'a> {
    pub file: &'a Path,
    pub program: &'a Program,
    pub environment: Environment,
    pub pinning: Pinning,
    pub limits: Vec<(Resource, Rlimit)>,
    pub umask: u32,
    /// Its standard input, output and error.
    pub streams: [Stdio; 3],
    /// Its end of the PMI-1 socket.
    pub pmi: OwnedFd,
}

/// Starts `rank` in a process group of its own and gives its id. The caller reaps it.
///
/// Must be called on the main thread, since the rank is killed when the calling thread ends.
pub fn spawn(rank: Process<'_>) -> io::Result<u32> {
    let Process { file, program, environment, pinning, limits, umask, streams: [input, output, error], pmi } = rank;
    let pmi_fd = pmi.as_raw_fd();
    let mut command = Command::new(file);
    command.arg0(&program.argv[0]).args(&program.argv[1..]).current_dir(&program.folder);
    command.env_clear().envs(environment).env("PMI_FD", pmi_fd.to_string());
    command.stdin(input).stdout(output).stderr(error).process_group(0);
    let before_exec = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // SAFETY: `pmi` is open until `spawn` has returned.
        fcntl_setfd(unsafe { BorrowedFd::borrow_raw(pmi_fd) }, FdFlags::empty())?;
        process::umask(Mode::from_raw_mode(umask));
        limits.iter().try_for_each(|&(resource, limit)| process::setrlimit(resource, limit))?;
        pinning.apply()
    };
    // SAFETY: the closure makes only raw system calls on values computed before the fork. It takes no lock and
    // allocates nothing.
    Ok(unsafe { command.pre_exec(before_exec) }.spawn()?.id())
}
