//! A cluster of network namespaces, made by `tests/lab/lab`.

use std::fs;
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use super::wait::{LIMIT, holds_within};
use super::{Cmd, Process, RLAUNCH, Running, files, processes, repository, topology};

const LABS: &str = "/var/tmp/rlaunch-lab";
const USER_ID: u32 = 4242;

/// Hosts `head` (10.77.0.1) and `n1`..`nN` (10.77.0.2 and up), joined by `eth0` and cut off from all else.
///
/// Each has its own sshd, `/tmp`, `/run` and `/dev/shm`. They share the home folder of the user `lab`, who logs in
/// everywhere with `~/.ssh/id_ed25519`. On `head`, the link to `n1` is `to-n1`.
pub struct Lab {
    name: String,
    nodes: usize,
    /// Takes the lab down when its input ends, so also when the tests are interrupted.
    guard: Running,
}

/// A lab that has yet to start.
#[must_use]
pub struct LabBuilder {
    nodes: usize,
    decoy: bool,
    slurm: Option<Vec<String>>,
}

impl LabBuilder {
    /// Gives every host a `docker0` with the same address, which leads nowhere.
    pub fn decoy(self) -> Self {
        Self { decoy: true, ..self }
    }

    /// Starts Slurm too: see [`Lab::start_slurm`].
    pub fn slurm(self, config: &[&str]) -> Self {
        Self { slurm: Some(config.iter().map(ToString::to_string).collect()), ..self }
    }

    #[track_caller]
    pub fn start(self) -> Lab {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        check_test_may_use_root();
        let name = format!("{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        let script = |verb: &str| Cmd::tool(repository("tests/lab/lab")).args([verb, &name]);
        let lab = Lab { guard: script("guard").spawn(), name: name.clone(), nodes: self.nodes };
        let up = script("up").arg(self.nodes.to_string()).arg(RLAUNCH);
        up.envs(self.decoy.then_some(("LAB_DECOY", "1"))).run().success();
        if let Some(config) = self.slurm {
            lab.start_slurm(&config);
        }
        lab
    }
}

impl Lab {
    /// Starts `head` and this many nodes.
    #[track_caller]
    pub fn start(nodes: usize) -> Self {
        Self::builder(nodes).start()
    }

    pub fn builder(nodes: usize) -> LabBuilder {
        LabBuilder { nodes, decoy: false, slurm: None }
    }

    /// Starts Slurm with these lines in `slurm.conf`; `{home}` in a line is the home folder.
    ///
    /// Each node claims 8 CPUs and 4 GPUs: see `tests/lab/lab-slurm`.
    #[track_caller]
    pub fn start_slurm(&self, config: &[impl AsRef<str>]) {
        let lines = config.iter().map(|line| line.as_ref().replace("{home}", self.home().to_str().unwrap()));
        Cmd::tool(repository("tests/lab/lab-slurm")).arg(&self.name).args(lines).run().success();
    }

    /// `n1`..`nN`.
    pub fn nodes(&self) -> Vec<String> {
        (1..=self.nodes).map(|number| format!("n{number}")).collect()
    }

    /// The lab's folder, with `etc/hosts`, `etc/passwd`, `etc/sshd_config`, `etc/host_key` and `bin/rlaunch`.
    pub fn dir(&self) -> PathBuf {
        Path::new(LABS).join(&self.name)
    }

    /// The user's home folder, where commands start.
    pub fn home(&self) -> PathBuf {
        self.dir().join("home")
    }

    /// The commands' `PATH`. It has `rlaunch`; that of an SSH login does not.
    pub fn search_path(&self) -> String {
        format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.dir().display())
    }

    /// `rlaunch` on `head` as the user, with the words of `line`: see [`Cmd::line`].
    #[track_caller]
    pub fn rlaunch(&self, line: &str) -> Cmd {
        self.command("head", "rlaunch").line(line)
    }

    /// Any command on `host` as the user: see [`Cmd::line`].
    #[track_caller]
    pub fn command(&self, host: &str, line: &str) -> Cmd {
        let cmd = self.enter(host, USER_ID).env("HOME", self.home()).env("PATH", self.search_path());
        cmd.env("USER", "lab").env("LOGNAME", "lab").line(line)
    }

    /// A Bash script on `host` as the user.
    pub fn shell(&self, host: &str, script: &str) -> Cmd {
        self.command(host, "bash -c").arg(script)
    }

    /// A Bash script on `host` as root. What it mounts, only that host sees.
    pub fn root(&self, host: &str, script: &str) -> Cmd {
        self.enter(host, 0).env("PATH", format!("{}:/usr/sbin:/sbin", self.search_path())).args(["bash", "-c", script])
    }

    /// Writes a file of the user's in the home folder and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        self.give_to_user(files::write(self.home().join(name), contents.as_ref()))
    }

    /// Writes a program in the home folder: a shell script, unless `text` has a `#!` line.
    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        self.give_to_user(files::write_script(self.home().join(name), text))
    }

    /// Copies a file into the home folder, since the user may be unable to enter the repository.
    pub fn import(&self, file: impl AsRef<Path>) -> PathBuf {
        Cmd::tool("cp").arg(file.as_ref()).arg(self.home()).run().success();
        self.give_to_user(self.home().join(file.as_ref().file_name().unwrap()))
    }

    /// Imports `tests/topologies/NAME.xml` as `NAME.xml`.
    #[track_caller]
    pub fn topology(&self, name: &str) -> PathBuf {
        self.import(topology(name))
    }

    /// Writes a hostfile that gives each node this many slots.
    pub fn hostfile(&self, name: &str, slots: usize) -> PathBuf {
        self.write(name, self.nodes().iter().map(|node| format!("{node} slots={slots}\n")).collect::<String>())
    }

    /// Reads a file in the home folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        files::read(&self.home().join(name))
    }

    /// Makes every sshd refuse the user's key from now on.
    pub fn disable_logins(&self) {
        self.write(".ssh/authorized_keys", "");
    }

    /// Makes `host` refuse connections to its SSH port. Open sessions go on.
    pub fn stop_sshd(&self, host: &str) {
        self.root(host, "kill $(</run/sshd.pid); while [[ -e /run/sshd.pid ]]; do sleep 0.01; done").run().success();
    }

    /// How many SSH logins `host` has accepted.
    pub fn logins(&self, host: &str) -> usize {
        files::read(&self.dir().join("log").join(host)).lines().filter(|line| line.starts_with("Accepted ")).count()
    }

    /// The user's processes on `host`, the sshd of each open session among them.
    pub fn processes(&self, host: &str) -> Vec<Process> {
        let network = fs::read_link(self.holder(host).join("ns/net")).unwrap();
        let mut found = processes::find(|process| fs::read_link(process.join("ns/net")).is_ok_and(|n| n == network));
        found.retain(|process| process.uid == USER_ID);
        found
    }

    /// The user's files and folders in `/tmp`, `/dev/shm` and `/run` of `host`.
    pub fn files(&self, host: &str) -> Vec<String> {
        let listing = self.root(host, "find /tmp /dev/shm /run -ignore_readdir_race -user lab").run();
        listing.sorted_lines().into_iter().map(str::to_owned).collect()
    }

    /// Asserts that all the user's processes end, on every host.
    #[track_caller]
    pub fn assert_no_processes(&self) {
        for host in self.hosts() {
            let ended = holds_within(LIMIT, || self.processes(&host).is_empty());
            assert!(ended, "left running on {host}: {:#?}", self.processes(&host));
        }
    }

    /// Asserts that all the user's processes end, and leave none of [`Lab::files`].
    #[track_caller]
    pub fn assert_clean(&self) {
        self.assert_no_processes();
        for host in self.hosts() {
            assert_eq!(self.files(&host), [""; 0], "files left on {host}");
        }
    }

    fn hosts(&self) -> impl Iterator<Item = String> {
        std::iter::once("head".to_owned()).chain(self.nodes())
    }

    /// The folder in `/proc` of the process that holds the namespaces of `host`.
    fn holder(&self, host: &str) -> PathBuf {
        Path::new("/proc").join(files::read(&self.dir().join("pids").join(host)).trim())
    }

    fn enter(&self, host: &str, id: u32) -> Cmd {
        let pid = self.holder(host).file_name().unwrap().display().to_string();
        let entry = format!("nsenter -t {pid} -n -m -u -i -S {id} -G {id} --");
        Cmd::new(entry.split(' ').map(str::to_owned).collect(), &self.home())
    }

    fn give_to_user(&self, path: PathBuf) -> PathBuf {
        for part in path.ancestors().take_while(|part| part.starts_with(self.home())) {
            lchown(part, Some(USER_ID), Some(USER_ID)).unwrap();
        }
        path
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.guard.send_and_close("");
        holds_within(LIMIT, || !self.guard.is_running());
    }
}

#[track_caller]
fn check_test_may_use_root() {
    if let Some(test) = std::thread::current().name().filter(|name| name.contains("::")) {
        assert!(
            test.contains("::lab_") || test.contains("::lab::"),
            "{test} starts a lab: name it lab_... or move it to a module `lab`, so that it is left out without root"
        );
    }
    assert!(rustix::process::geteuid().is_root(), "a lab needs root; scripts/test leaves such tests out without it");
}
