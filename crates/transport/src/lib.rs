//! Starts an agent on a node and returns a byte stream to it.
//!
//! [`connect`] is the entry. A node that is this machine gets a child process; any other is logged in to over SSH,
//! where [`bootstrap`] finds this build or copies it there. Inside a Slurm allocation, [`slurm::connect`] is.
//! Nothing here knows what agents say after their greeting.

pub mod bootstrap;
pub mod child;
mod ending;
mod error;
mod fleet;
mod local;
mod machine;
pub mod slurm;
mod ssh;
mod terminal;

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

pub use error::ConnectError;
pub use fleet::connect;
pub use local::is_local;
pub use terminal::terminal_in_use;

/// The first argument that makes the `rlaunch` binary an agent.
pub const AGENT_FLAG: &str = "--agent";

/// The second argument of an agent that is the launcher's own child, and so has the launcher's environment.
pub const LOCAL_FLAG: &str = "--local";

/// A byte stream to an agent's standard input and output.
///
/// Dropping the writer closes the agent's input. The reader ends cleanly when the agent exits with status 0;
/// after any other end it fails with an error that gives the status and the end of the agent's standard error.
pub struct Link {
    /// What the agent writes, from the first byte after its greeting.
    pub reader: Box<dyn AsyncRead + Send + Unpin>,
    /// What the agent reads.
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
}

/// A node to start an agent on.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its name, as the user wrote it.
    pub name: String,
    /// The user to log in as, if not the default.
    pub user: Option<String>,
    /// Its SSH port, if not the default.
    pub port: Option<u16>,
}

/// Which SSH client to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SshClient {
    /// The built-in one where it can do what the configuration asks, else the system's.
    Auto,
    /// The built-in one.
    BuiltIn,
    /// The system's.
    System,
}

/// How to reach nodes.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The line an agent prints first. Agents that print the same one speak the same protocol.
    pub greeting: &'static str,
    /// Which SSH client to use.
    pub client: SshClient,
    /// Options as for `ssh -o`.
    pub ssh_options: Vec<String>,
    /// How long a node may take to answer. Prompts and a copy that makes progress do not count.
    pub connect_timeout: Duration,
    /// Whether to keep progress bars off the terminal.
    pub quiet: bool,
}
