//! A temporary home folder on this machine.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use tempfile::TempDir;

use super::wait::{LIMIT, holds_within};
use super::{Cmd, Process, RLAUNCH, files, processes};

/// Runs commands in an empty home folder, with only `HOME`, `TMPDIR` and `PATH` set.
pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::with_prefix("rl-").unwrap();
        for folder in ["home", "tmp", "bin"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        symlink(RLAUNCH, root.path().join("bin/rlaunch")).unwrap();
        Self { root }
    }

    /// The home folder, where commands start.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The commands' `TMPDIR`.
    pub fn tmp(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    /// The commands' `PATH`.
    pub fn search_path(&self) -> String {
        format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.root.path().display())
    }

    /// `rlaunch` with the words of `line`: see [`Cmd::line`].
    #[track_caller]
    pub fn rlaunch(&self, line: &str) -> Cmd {
        self.command("rlaunch").line(line)
    }

    /// Any command: see [`Cmd::line`].
    #[track_caller]
    pub fn command(&self, line: &str) -> Cmd {
        let cmd = Cmd::new(Vec::new(), &self.home());
        cmd.env("HOME", self.home()).env("TMPDIR", self.tmp()).env("PATH", self.search_path()).line(line)
    }

    /// A Bash script.
    pub fn shell(&self, script: &str) -> Cmd {
        self.command("bash -c").arg(script)
    }

    /// Writes a file in the home folder and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        files::write(self.home().join(name), contents.as_ref())
    }

    /// Writes a program in the home folder: a shell script, unless `text` has a `#!` line.
    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        files::write_script(self.home().join(name), text)
    }

    /// Reads a file in the home folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        files::read(&self.home().join(name))
    }

    /// The processes started here that still live.
    pub fn processes(&self) -> Vec<Process> {
        processes::tied_to(self.root.path())
    }

    /// Asserts that every process started here ends.
    #[track_caller]
    pub fn assert_no_processes(&self) {
        assert!(holds_within(LIMIT, || self.processes().is_empty()), "left running: {:#?}", self.processes());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        processes::kill_tied_to(self.root.path());
    }
}
