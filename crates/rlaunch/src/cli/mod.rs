//! Reads the command line, and the settings, hostfiles and variables that go with it.

mod manual;
mod subcommands;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rlaunch_bind::Policy;
use rlaunch_core::signal::Signal;
use rlaunch_spec::options::Key;
use rlaunch_spec::{CommandLine, JobSpec, MAX_FILE_BYTES, Problem, SpecError, Surroundings};

use crate::daemon::Verb;
use crate::exit::{Failure, USAGE};

/// What the user asked for.
#[derive(Debug)]
pub enum Command {
    /// Help, the version or completions have been printed.
    Done,
    /// Run a job.
    Launch(Box<JobSpec>),
    /// Check the hosts of a job.
    Doctor(Box<JobSpec>),
    /// Draw a node.
    Topo {
        /// A recorded machine to draw instead of this one.
        topology: Option<PathBuf>,
    },
    /// Bind one rank of another launcher.
    Bind(BindRequest),
    /// Start, list or stop the daemons of these hosts.
    Daemons(Verb, Box<JobSpec>),
    /// Be this node's daemon.
    DaemonRun { port: Option<u16> },
    /// List the jobs on this machine and these hosts, or the ranks of one.
    Ps { job: Option<String>, hosts: Box<JobSpec> },
    /// Signal one of those jobs.
    Kill { job: String, signal: Signal, hosts: Box<JobSpec> },
}

/// The arguments of `rlaunch bind`.
#[derive(Debug)]
pub struct BindRequest {
    /// How to bind.
    pub policy: Policy,
    /// `--topology`.
    pub topology: Option<PathBuf>,
    /// `--report-bindings`.
    pub report_bindings: bool,
    /// `--task-prolog`.
    pub task_prolog: bool,
    /// The program and its arguments. Empty under `--task-prolog`.
    pub argv: Vec<OsString>,
}

/// Reads `arguments`, the first of which is the binary's name.
pub fn read(arguments: Vec<OsString>) -> Result<Command, Failure> {
    let surroundings = Surroundings { variables: std::env::vars_os().collect(), read: &read_file };
    let words: Vec<_> = arguments.into_iter().skip(1).collect();
    if words.first().is_some_and(|first| first == "help") && words.len() <= 2 {
        return manual::print_help(words.get(1).and_then(|name| name.to_str())).map(|()| Command::Done);
    }
    if let Some(subcommand) = words.first().and_then(|word| subcommands::find(word)) {
        return subcommand.read(words, &surroundings);
    }
    match job(words, None, &surroundings)? {
        None => Ok(Command::Done),
        Some(job) if job.apps.is_empty() => Err(Failure::new(USAGE, Problem::NoProgram)),
        Some(job) => Ok(Command::Launch(job)),
    }
}

/// The job that `words` describe, unless they ask for the version or for the help of rlaunch or its `subcommand`.
fn job(
    words: Vec<OsString>,
    subcommand: Option<&str>,
    surroundings: &Surroundings,
) -> Result<Option<Box<JobSpec>>, Failure> {
    let mut line = CommandLine::parse(words, surroundings)?;
    if line.has(Key::Help) {
        manual::print_help(subcommand)?;
    } else if line.has(Key::Version) {
        manual::print_version()?;
    } else if subcommand.is_some() && line.parts.is_empty() {
        // A stand-in holds the options that belong to a program.
        line.parts.push(Default::default());
        line.parts[0].argv.push("stand-in".into());
        let mut job = Box::new(rlaunch_spec::resolve(line, surroundings)?);
        job.apps[0].argv.clear();
        return Ok(Some(job));
    } else {
        return Ok(Some(Box::new(rlaunch_spec::resolve(line, surroundings)?)));
    }
    Ok(None)
}

/// Reads no more of a file than it takes to see that it is too large. It may be a pipe, as with `<(...)`.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl From<SpecError> for Failure {
    fn from(error: SpecError) -> Self {
        Self::new(USAGE, error)
    }
}
