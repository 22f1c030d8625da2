//! The daemon, `ps` and `kill`.

mod callers;
mod jobs;
mod lifecycle;

use crate::support::{Lab, Process};

const STATE: &str = ".local/state/rlaunch";

/// A lab with a daemon on each node, all listed in `slaves`.
fn with_daemons(nodes: usize) -> Lab {
    let lab = Lab::start(nodes);
    lab.hostfile("slaves", 2);
    lab.rlaunch("daemon start -f slaves").run().success().stdout_is("");
    lab
}

/// The daemon of `host`, once its last agent has gone.
fn daemon(lab: &Lab, host: &str) -> Process {
    crate::support::wait_until("the daemon to be alone", || lab.processes(host).len() == 1);
    lab.processes(host).remove(0)
}

/// The kilobytes that a process has of this kind in `/proc/PID/status`, and its number of descriptors.
fn footprint(process: &Process, kind: &str) -> (u32, usize) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid)).unwrap();
    let memory = status.lines().find_map(|line| line.strip_prefix(kind)).unwrap();
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", process.pid)).unwrap().count();
    (memory.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap(), descriptors)
}
