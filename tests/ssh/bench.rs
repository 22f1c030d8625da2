//! A sandbox and an sshd, with the steps that the tests of this folder share.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Cmd, Outcome, Sandbox, Sshd};

/// The values of `--transport` for the built-in client and the system's.
pub const CLIENTS: [&str; 2] = ["ssh", "openssh"];

pub struct Bench {
    pub sandbox: Sandbox,
    pub sshd: Sshd,
}

impl Bench {
    /// `config` is for the server: see [`Sshd::start`].
    pub fn new(config: &[&str]) -> Self {
        Self { sandbox: Sandbox::new(), sshd: Sshd::start(config) }
    }

    /// With a server whose logins run `script`, in which `$1` is the command that was asked for.
    pub fn with_login(script: &str) -> Self {
        let bench = Self::new(&[r#"ForceCommand /bin/sh {dir}/login "$SSH_ORIGINAL_COMMAND""#]);
        bench.write("login", script);
        bench
    }

    /// The words of a launch of `echo ok` on `hosts`, with these ssh_config settings.
    pub fn words(&self, transport: &str, hosts: &str, settings: &[&str]) -> Vec<String> {
        let start = ["rlaunch", "--transport", transport, "--no-bind", "-H", hosts].map(String::from);
        start.into_iter().chain(self.sshd.options_with(settings)).chain(["echo", "ok"].map(String::from)).collect()
    }

    pub fn launch(&self, transport: &str, hosts: &str, settings: &[&str]) -> Cmd {
        self.sandbox.command("").args(self.words(transport, hosts, settings))
    }

    /// Runs one rank on the host `a`.
    pub fn run(&self, transport: &str, settings: &[&str]) -> Outcome {
        self.launch(transport, "a:1", settings).run()
    }

    /// Like [`Bench::launch`], on a terminal that is typed on through standard input and shown on standard output.
    pub fn on_terminal(&self, transport: &str, hosts: &str, settings: &[&str]) -> Cmd {
        let line = shlex::try_join(self.words(transport, hosts, settings).iter().map(String::as_str)).unwrap();
        self.sandbox.command("script -qec").arg(format!("exec {line}")).arg("/dev/null").env("TERM", "xterm")
    }

    /// Replaces one of the server's files.
    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.sshd.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sshd.path(name)).unwrap()
    }

    /// A setting whose value is one of the server's files.
    pub fn setting(&self, keyword: &str, name: &str) -> String {
        format!("{keyword}={}", self.sshd.path(name).display())
    }

    /// Runs `ssh-keygen` among the server's files.
    pub fn keygen(&self, line: &str) -> Outcome {
        keygen(&self.sshd.path(""), line)
    }

    /// The name that the server's key is filed under.
    pub fn name(&self) -> String {
        format!("[127.0.0.1]:{}", self.sshd.port())
    }

    /// The folder in which the server's logins keep builds.
    pub fn cache(&self) -> PathBuf {
        self.sshd.path("home/.cache/rlaunch")
    }

    /// Puts an `ssh` first on the returned `PATH` that notes its arguments in `calls` and reads only `config`.
    pub fn wrap_ssh(&self, config: &str) -> String {
        self.sandbox.write("config", config);
        self.sandbox.write("calls", "");
        self.sandbox.script("wrapped/ssh", r#"echo "$*" >>"$HOME/calls"; exec /usr/bin/ssh -F "$HOME/config" "$@""#);
        format!("{}/wrapped:{}", self.sandbox.home().display(), self.sandbox.search_path())
    }

    /// How many sessions the wrapped `ssh` was asked for.
    pub fn system_sessions(&self) -> usize {
        self.sandbox.read("calls").lines().filter(|call| !call.starts_with("-G")).count()
    }
}

pub fn keygen(folder: &Path, line: &str) -> Outcome {
    Cmd::tool("ssh-keygen").dir(folder).line(line).run().success().clone()
}

/// The files in a cache folder, without the agents' own subfolders.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.is_dir())
        .collect()
}

/// Asserts that a launch printed what one rank of `echo ok` prints, and nothing else.
#[track_caller]
pub fn assert_ran(outcome: &Outcome) {
    outcome.success().stdout_is("ok\n").stderr_is("");
}

/// Asserts that a launch started no rank and gave this cause.
#[track_caller]
pub fn assert_refused(outcome: &Outcome, cause: &str) {
    outcome.status(125).stdout_is("").stderr_has(cause);
}
