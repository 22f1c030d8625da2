//! Reads the command line, and the settings, hostfiles and variables that go with it.

use std::ffi::OsString;
use std::path::PathBuf;

use rlaunch_bind::Policy;
use rlaunch_spec::JobSpec;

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
pub fn read(_arguments: Vec<OsString>) -> Result<Command, Failure> {
    Err(Failure::new(USAGE, "no options are defined"))
}
