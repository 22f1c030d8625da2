//! The soak's lab: what runs on it, and what is left there.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::scenario::{HOSTS, PROGRAMS, Target};
use crate::support::{Cmd, Lab, Mpi, Process, Signal, repository, send_signal, wait_until};

const SOURCE: &str = "tests/faults/rank.c";

pub struct Cluster {
    pub lab: Lab,
}

impl Cluster {
    /// Starts a lab that has each program as `./rank-NAME`, and `binary` in place of the one under test.
    pub fn start(binary: Option<OsString>) -> Self {
        let lab = Lab::start(HOSTS.len() - 1);
        let install = |from: OsString, to| Cmd::tool("install").arg(from).arg(to).run().success().clone();
        if let Some(binary) = binary {
            install(binary, lab.dir().join("bin/rlaunch"));
        }
        let program = |name| lab.home().join(format!("rank-{name}"));
        Cmd::tool("gcc").line("-DNO_MPI -o").args([program(PROGRAMS[0]), repository(SOURCE)]).run().success();
        for name in &PROGRAMS[1..] {
            install(Mpi::named(name).compile(SOURCE).into(), program(name));
        }
        Self { lab }
    }

    /// The user's processes on every host.
    pub fn processes(&self) -> Vec<(&'static str, Process)> {
        HOSTS.into_iter().flat_map(|host| self.lab.processes(host).into_iter().map(move |it| (host, it))).collect()
    }

    /// The user's temporary files on every host, and unfinished copies of the binary.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let roots = HOSTS.map(|host| fs::read_to_string(self.lab.dir().join("pids").join(host)).unwrap());
        let folders =
            roots.iter().flat_map(|pid| ["tmp", "dev/shm", "run"].map(|at| format!("/proc/{}/root/{at}", pid.trim())));
        let temporary =
            folders.flat_map(|at| entries(at.into())).filter(|it| it.metadata().is_ok_and(|it| it.uid() != 0));
        let parts = entries(self.cache()).filter(|it| it.file_name().to_string_lossy().starts_with(".part"));
        temporary.chain(parts).map(|entry| entry.path()).collect()
    }

    /// Makes the next launch copy the binary.
    pub fn empty_cache(&self) {
        fs::remove_dir_all(self.cache()).unwrap();
    }

    fn cache(&self) -> PathBuf {
        self.lab.home().join(".cache/rlaunch")
    }

    /// The process id of `target` on `host`, once there is an agent.
    pub fn find(&self, target: Target, host: &str) -> Option<u32> {
        let mut agents = self.lab.processes(host);
        agents.retain(|process| process.command.split(' ').nth(1) == Some("--agent"));
        let agents: Vec<_> = agents.iter().filter_map(|process| Some((process.pid, parent(process.pid)?))).collect();
        let &(keeper, login) = agents.iter().find(|(_, parent)| agents.iter().all(|(pid, _)| pid != parent))?;
        match target {
            Target::Keeper => Some(keeper),
            Target::Worker => agents.iter().find(|&&(_, parent)| parent == keeper).map(|&(pid, _)| pid),
            Target::Sshd => {
                let sshds: Vec<_> = self.lab.processes(host).into_iter().filter(is_sshd).map(|it| it.pid).collect();
                std::iter::successors(Some(login), |&pid| parent(pid)).find(|pid| sshds.contains(pid))
            }
        }
    }

    /// Drops all that `host` sends and is sent, with no word to either side.
    pub fn cut(&self, host: &str) {
        self.lab.root(HOSTS[0], &format!("ip link set to-{host} nomaster")).run().success();
    }

    /// Mends every link, and does away with whatever a launch has left.
    pub fn reset(&self) {
        for host in &HOSTS[1..] {
            self.lab.root(HOSTS[0], &format!("ip link set to-{host} master eth0")).run().success();
        }
        for host in HOSTS {
            self.lab.root(host, "ip neigh flush all").run().success();
        }
        wait_until("the lab is empty", || {
            self.processes().iter().map(|(_, process)| send_signal(process.pid, Signal::KILL)).count() == 0
        });
        Cmd::tool("rm").arg("-rf").args(self.files()).run().success();
    }
}

/// Whether it serves a login.
pub fn is_sshd(process: &Process) -> bool {
    process.command.starts_with("sshd")
}

fn parent(pid: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}
