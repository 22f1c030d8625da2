//! Finds, signals and reaps the processes below this one.

use std::collections::HashMap;
use std::fs;

use rlaunch_core::signal::Signal;
use rustix::process::{self, Pid, WaitOptions, WaitStatus};

/// A process, as `/proc/PID/stat` shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub pid: u32,
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub group: u32,
    /// When it began, in ticks since the boot.
    pub started: u64,
    ignored: u64,
}

impl Member {
    /// Reads one process, unless it has gone.
    pub fn read(pid: u32) -> Option<Self> {
        Self::parse(pid, &String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
    }

    fn parse(pid: u32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        Some(Self {
            pid,
            name: name.into(),
            state: fields.first()?.chars().next()?,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
            ignored: fields.get(30)?.parse().ok()?,
        })
    }

    /// Whether it ignores `signal`.
    pub fn ignores(&self, signal: Signal) -> bool {
        (self.ignored << 1).checked_shr(signal.0.into()).is_some_and(|bits| bits & 1 == 1)
    }
}

/// Every process below this one, parents first.
pub fn descendants() -> Vec<Member> {
    let mut children: HashMap<u32, Vec<Member>> = HashMap::new();
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for member in pids.filter_map(Member::read) {
        children.entry(member.parent).or_default().push(member);
    }
    let mut found = children.remove(&std::process::id()).unwrap_or_default();
    let mut next = 0;
    while let Some(member) = found.get(next) {
        found.extend(children.remove(&member.pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// Hands each child that has ended to `ended`, and tells whether any child remains.
pub fn reap(mut ended: impl FnMut(u32, WaitStatus)) -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => ended(pid.as_raw_nonzero().get() as u32, status),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Signals one process. One that has just gone is no error.
pub fn signal(pid: u32, signal: Signal) {
    let _ = target(pid, signal).map(|(pid, signal)| process::kill_process(pid, signal));
}

/// Signals a process group.
pub fn signal_group(group: u32, signal: Signal) {
    let _ = target(group, signal).map(|(group, signal)| process::kill_process_group(group, signal));
}

fn target(pid: u32, signal: Signal) -> Option<(Pid, process::Signal)> {
    Pid::from_raw(pid.try_into().ok()?).zip(process::Signal::from_named_raw(signal.0.into()))
}

/// How many processes the kernel has killed for want of memory since it booted.
pub fn oom_kills() -> Option<u64> {
    fs::read_to_string("/proc/vmstat").ok()?.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_spaces() {
        let stat = format!("7 (a) b) S 3 5 {}2 0 0", "0 ".repeat(27));
        let member = Member::parse(7, &stat).unwrap();
        assert_eq!((member.name.as_str(), member.state, member.parent, member.group), ("a) b", 'S', 3, 5));
        assert!(member.ignores(Signal::INT) && !member.ignores(Signal::TERM));
    }
}
