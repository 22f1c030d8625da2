//! What agents read on their standard input, and their call back to the launcher.
//!
//! A ticket is text: the protocol's greeting, a line `KEY PORT MILLISECONDS`, and a line `NODE NUMBER` for each node.
//! srun hands the same to every task, and it is in no command line or environment.

use std::fmt::Write;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use data_encoding::HEXLOWER;
use rlaunch_secure::{Key, Session};
use tokio::net::TcpStream;

/// The exit status of an agent that ran, but could not reach the launcher.
pub(super) const NO_WAY_BACK: u8 = 75;

/// How such an agent's message starts.
pub(super) const NO_WAY_BACK_WORDS: &str = "cannot reach the launcher";

pub(super) struct Ticket {
    pub greeting: &'static str,
    pub key: Key,
    pub port: u16,
    pub patience: Duration,
}

/// Why an agent has no link.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum CallError {
    #[error("this node's rlaunch differs from the launcher's, or was not started by it")]
    Foreign,
    #[error(
        "{NO_WAY_BACK_WORDS} at {0}: {1}; ask the administrator to let the nodes connect to the ports of SrunPortRange"
    )]
    Unreachable(SocketAddr, io::Error),
}

impl CallError {
    /// The status for the agent to exit with.
    pub fn status(&self) -> u8 {
        if matches!(self, Self::Unreachable(..)) { NO_WAY_BACK } else { 1 }
    }
}

impl Ticket {
    pub fn write(&self, nodes: &[(usize, String)]) -> String {
        let Self { greeting, key, port, patience } = self;
        let mut text = format!("{greeting}{} {port} {}\n", HEXLOWER.encode(&key.0), patience.as_millis());
        for (number, name) in nodes {
            let _ = writeln!(text, "{name} {number}");
        }
        text
    }

    /// The ticket in `text`, and the number of `node`.
    fn read(text: &str, greeting: &'static str, node: &str) -> Option<(Self, u32)> {
        let mut lines = text.strip_prefix(greeting)?.lines();
        let mut words = lines.next()?.split(' ');
        let key = Key(HEXLOWER.decode(words.next()?.as_bytes()).ok()?.try_into().ok()?);
        let port = words.next()?.parse().ok()?;
        let patience = words.next()?.parse().map_or(Duration::MAX, Duration::from_millis);
        let number = lines.find_map(|line| line.strip_prefix(node)?.strip_prefix(' ')?.parse().ok())?;
        Some((Self { greeting, key, port, patience }, number))
    }
}

/// In a task of the launcher's srun, makes the link to it. No thread is left running.
pub fn call_back(greeting: &'static str) -> Result<Session, CallError> {
    let text = io::read_to_string(io::stdin()).unwrap_or_default();
    let node = std::env::var("SLURMD_NODENAME").unwrap_or_default();
    let (ticket, number) = Ticket::read(&text, greeting, &node).ok_or(CallError::Foreign)?;
    // Of the launcher's addresses, this is the one over which Slurm has just brought the ticket.
    let host = std::env::var("SLURM_LAUNCH_NODE_IPADDR").ok().and_then(|address| address.parse::<IpAddr>().ok());
    let address = SocketAddr::new(host.ok_or(CallError::Foreign)?, ticket.port);

    let call = async {
        rlaunch_secure::call(TcpStream::connect(address).await?, &ticket.key, greeting.as_bytes(), number).await
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let session = runtime.and_then(|it| it.block_on(async { tokio::time::timeout(ticket.patience, call).await? }));
    session.map_err(|error| CallError::Unreachable(address, error))
}
