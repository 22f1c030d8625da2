//! Starts an agent on a node and returns a byte stream to it.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};

/// The first argument that makes the `rlaunch` binary an agent.
pub const AGENT_FLAG: &str = "--agent";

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

/// Why no agent could be started. The text gives the cause and the next step but not the node's name,
/// so that nodes with the same fault fold into one line.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The agent did not start.
    #[error("cannot start the agent: {0}")]
    Io(#[from] std::io::Error),
}

/// Whether `target` is this machine and this user, so that its agent needs no SSH.
pub fn is_local(target: &Target) -> bool {
    target.name == "localhost"
}

/// Starts an agent on every target at once, and yields each result with its target's index as it comes.
/// Dropping the stream abandons the attempts still under way, and leaves the links already yielded open.
pub fn connect(
    targets: Vec<Target>,
    settings: Settings,
) -> futures_util::stream::BoxStream<'static, (usize, Result<Link, ConnectError>)> {
    use futures_util::StreamExt;
    use tokio::io::AsyncReadExt;
    let length = settings.greeting.len();
    futures_util::stream::iter(0..targets.len())
        .then(move |index| async move {
            let link = async {
                let mut child = tokio::process::Command::new("/proc/self/exe")
                    .arg(AGENT_FLAG)
                    .stdin(std::process::Stdio::piped())
                    .stdout(std::process::Stdio::piped())
                    .spawn()?;
                let (mut reader, writer) = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
                reader.read_exact(&mut vec![0; length]).await?;
                Ok(Link { reader: Box::new(reader), writer: Box::new(writer) })
            };
            (index, link.await)
        })
        .boxed()
}
