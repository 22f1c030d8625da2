//! A command that is about to run, in a sandbox or on a lab's host.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::wait::LIMIT;
use super::{Outcome, Running};

/// A command with an environment of its own, default signal handling and a time limit.
#[must_use]
pub struct Cmd {
    /// The command that enters a lab's host and then execs the rest; empty on this machine.
    entry: Vec<String>,
    words: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    dir: PathBuf,
    limit: Duration,
    input: Vec<u8>,
    stdin: Option<Stdio>,
    stdout: Option<Stdio>,
    stderr: Option<Stdio>,
}

impl Cmd {
    pub(super) fn new(entry: Vec<String>, dir: &Path) -> Self {
        Self {
            entry,
            words: Vec::new(),
            env: BTreeMap::new(),
            dir: dir.to_owned(),
            limit: LIMIT,
            input: Vec::new(),
            stdin: None,
            stdout: None,
            stderr: None,
        }
    }

    /// A system program that prepares a test, such as a compiler or `ssh-keygen`.
    pub fn tool(program: impl AsRef<OsStr>) -> Self {
        Self::new(Vec::new(), Path::new("/")).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").arg(program)
    }

    /// Adds one argument as it is.
    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.words.push(word.as_ref().to_owned());
        self
    }

    /// Adds arguments as they are.
    pub fn args(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    /// Adds the words of `line`, split and unquoted as a shell would, with nothing expanded.
    #[track_caller]
    pub fn line(self, line: &str) -> Self {
        self.args(shlex::split(line).expect("the command line has an open quote"))
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    /// Sets several variables.
    pub fn envs(self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        variables.into_iter().fold(self, |cmd, (name, value)| cmd.env(name, value))
    }

    /// Runs in this folder, which may be relative to the home folder.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir.push(dir);
        self
    }

    /// Replaces the time limit of each wait.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// What [`Cmd::run`] writes to standard input before closing it.
    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Reads from this file, pipe or terminal.
    pub fn stdin(mut self, source: impl Into<Stdio>) -> Self {
        self.stdin = Some(source.into());
        self
    }

    /// Sends standard output to this file, terminal or [`std::io::pipe`] instead of collecting it.
    pub fn stdout(mut self, target: impl Into<Stdio>) -> Self {
        self.stdout = Some(target.into());
        self
    }

    /// The same for standard error.
    pub fn stderr(mut self, target: impl Into<Stdio>) -> Self {
        self.stderr = Some(target.into());
        self
    }

    /// Runs the command to its end.
    #[track_caller]
    pub fn run(mut self) -> Outcome {
        let input = std::mem::take(&mut self.input);
        let mut running = self.spawn();
        running.send_and_close(input);
        running.wait()
    }

    /// Starts the command as the leader of a new process group, with its standard input left open.
    #[track_caller]
    pub fn spawn(self) -> Running {
        let mut launch = self.entry.iter().map(String::as_str).chain(["/usr/bin/env", "-i", "--default-signal", "-C"]);
        let mut command = Command::new(launch.next().unwrap());
        command.args(launch).arg(&self.dir);
        command.args(self.env.into_iter().map(|(name, value)| [name, value].join(OsStr::new("="))));
        command.args(&self.words).process_group(0);
        command.stdin(self.stdin.unwrap_or_else(Stdio::piped));
        command.stdout(self.stdout.unwrap_or_else(Stdio::piped));
        command.stderr(self.stderr.unwrap_or_else(Stdio::piped));
        let title = self.words.join(OsStr::new(" ")).to_string_lossy().into_owned();
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {title}: {error}"));
        Running::new(title, child, self.limit)
    }
}
