//! Finding the processes that a test has caused.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

/// A live process; zombies are not listed.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub uid: u32,
    /// The kernel's letter for it: `T` is stopped.
    pub state: char,
    /// The arguments, joined by spaces.
    pub command: String,
}

/// Signals a process, if it still exists.
pub fn send_signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal);
}

/// The processes whose folder in `/proc` passes `belongs`.
pub fn find(belongs: impl Fn(&Path) -> bool) -> Vec<Process> {
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    folders.filter(|folder| belongs(folder)).filter_map(|folder| describe(&folder)).collect()
}

/// The processes that work in the temporary folder `dir`, or whose environment mentions it.
pub fn tied_to(dir: &Path) -> Vec<Process> {
    let mentions = |environment: Vec<u8>| memchr::memmem::find(&environment, dir.as_os_str().as_bytes()).is_some();
    find(|process| {
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(dir))
            || fs::read(process.join("environ")).is_ok_and(mentions)
    })
}

/// Kills what is [`tied_to`] `dir`.
pub fn kill_tied_to(dir: &Path) {
    for process in tied_to(dir) {
        send_signal(process.pid, Signal::KILL);
    }
}

fn describe(folder: &Path) -> Option<Process> {
    let pid = folder.file_name()?.to_str()?.parse().ok()?;
    let status = fs::read_to_string(folder.join("status")).ok()?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    let state = field("State:")?.chars().next().filter(|state| !matches!(state, 'Z' | 'X'))?;
    let arguments = fs::read(folder.join("cmdline")).ok()?;
    let command = String::from_utf8_lossy(&arguments).replace('\0', " ").trim_end().to_owned();
    Some(Process { pid, uid: field("Uid:")?.parse().ok()?, state, command })
}
