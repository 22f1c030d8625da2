//! Why a node has no agent.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Why no agent could be started. The text gives the cause and the next step but not the node's name,
/// so that nodes with the same fault fold into one line.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ConnectError {
    #[error("cannot start the agent: {0}")]
    Io(Arc<io::Error>),
    #[error("the host or user name starts with '-' or holds a character that SSH forbids; correct the host list")]
    BadName,
    #[error("cannot use the SSH configuration: {0}")]
    Configuration(String),
    #[error("cannot resolve the host name; check its spelling, or give an address")]
    Unresolved,
    #[error("cannot connect to port {port}: {cause}; check that the node is up and runs sshd")]
    Unreachable { port: u16, cause: io::ErrorKind },
    #[error("no answer within {0:?}; check that the node is up, or raise --connect-timeout")]
    Silent(Duration),
    #[error("the server keeps closing the connection before login; see sshd's log on the node")]
    TurnedAway,
    #[error("the SSH connection failed: {0}; see whether `ssh HOST true` works")]
    Protocol(String),
    #[error("jump host {host}: {cause}")]
    Jump { host: String, cause: Box<ConnectError> },
    #[error("the jump host cannot open a connection to it ({0}); check the name and port as the jump host sees them")]
    NotForwarded(String),
    #[error("ProxyCommand failed: {0}")]
    Proxy(String),
    #[error(
        "the host key is unknown; run once on a terminal to confirm it, add it to known_hosts, \
         or pass --ssh-option StrictHostKeyChecking=accept-new"
    )]
    UnknownHostKey,
    #[error("the host key was not accepted")]
    DeclinedHostKey,
    #[error(
        "the host key has changed, so the connection may be intercepted; \
         if the node was reinstalled, remove its old key with `ssh-keygen -f {} -R HOST`", .file.display()
    )]
    ChangedHostKey { file: PathBuf },
    #[error("the host key is revoked; ask the node's administrator for a new one")]
    RevokedHostKey,
    #[error(
        "permission denied for user {user}: {detail}; install your key with `ssh-copy-id`, or load it with `ssh-add`"
    )]
    Denied { user: String, detail: String },
    #[error("the built-in SSH client cannot handle {0}; install OpenSSH's client and use --transport auto")]
    Unsupported(String),
    #[error("cannot run `ssh`: it is not on PATH; install OpenSSH's client, or use --transport ssh")]
    NoSystemClient,
    #[error("ssh failed: {0}")]
    SystemClient(String),
    #[error("the agent did not start: {0}; see whether `ssh HOST true` works")]
    EndedEarly(String),
    #[error(
        "logged in, but no agent started within {0:?}; check that the shell's start-up files do not wait for input"
    )]
    Stalled(Duration),
    #[error("copying rlaunch to the node stalled for {0:?}; check the network and the node's disk")]
    CopyStalled(Duration),
    #[error("this rlaunch cannot run there: {0}; install the same version of rlaunch on the node's PATH")]
    Unfit(String),
    #[error(
        "cannot copy rlaunch to the node: {0}; free some space, set XDG_CACHE_HOME there to a folder that allows \
         programs, or install the same version of rlaunch on the node's PATH"
    )]
    NoCache(String),
    #[error("cannot run `{0}`: {1}; put Slurm's commands on PATH, or pass --transport ssh")]
    NoSlurmCommand(&'static str, io::ErrorKind),
    #[error("Slurm started no agent: {0}; see whether `srun hostname` works in this allocation")]
    Slurm(String),
    #[error("{0}")]
    NoWayBack(String),
}

impl From<io::Error> for ConnectError {
    fn from(error: io::Error) -> Self {
        Self::Io(Arc::new(error))
    }
}
