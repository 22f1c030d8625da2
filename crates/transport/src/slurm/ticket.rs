//! What agents read on their standard input, and their call back to the launcher.
//!
//! A ticket is text: the protocol's greeting, a line `KEY PORT MILLISECONDS`, and a line `NODE NUMBER GPUS` for each node.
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

/// The exit status of an agent whose step has fewer GPUs than its ticket promises.
pub(super) const FEW_GPUS: u8 = 76;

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
    #[error("the step has only some of the job's GPUs")]
    FewGpus,
}

impl CallError {
    /// The status for the agent to exit with.
    pub fn status(&self) -> u8 {
        match self {
            Self::Foreign => 1,
            Self::Unreachable(..) => NO_WAY_BACK,
            Self::FewGpus => FEW_GPUS,
        }
    }
}

impl Ticket {
    pub fn write(&self, nodes: &[(usize, String)], gpus_of: impl Fn(&str) -> u32) -> String {
        let Self { greeting, key, port, patience } = self;
        let mut text = format!("{greeting}{} {port} {}\n", HEXLOWER.encode(&key.0), patience.as_millis());
        for (number, name) in nodes {
            let _ = writeln!(text, "{name} {number} {}", gpus_of(name));
        }
        text
    }

    /// The ticket in `text`, and the number and GPUs of `node`.
    fn read(text: &str, greeting: &'static str, node: &str) -> Option<(Self, u32, u32)> {
        let mut lines = text.strip_prefix(greeting)?.lines();
        let mut words = lines.next()?.split(' ');
        let key = Key(HEXLOWER.decode(words.next()?.as_bytes()).ok()?.try_into().ok()?);
        let port = words.next()?.parse().ok()?;
        let patience = words.next()?.parse().map_or(Duration::MAX, Duration::from_millis);
        let (number, gpus) = lines.find_map(|line| line.strip_prefix(node)?.strip_prefix(' ')?.split_once(' '))?;
        Some((Self { greeting, key, port, patience }, number.parse().ok()?, gpus.parse().ok()?))
    }
}

/// In a task of the launcher's srun, makes the link to it. No thread is left running.
pub fn call_back(greeting: &'static str) -> Result<Session, CallError> {
    let text = io::read_to_string(io::stdin()).unwrap_or_default();
    let node = std::env::var("SLURMD_NODENAME").unwrap_or_default();
    let (ticket, number, gpus) = Ticket::read(&text, greeting, &node).ok_or(CallError::Foreign)?;
    if std::env::var("SLURM_GPUS_ON_NODE").ok().and_then(|count| count.parse().ok()).unwrap_or(0) < gpus {
        return Err(CallError::FewGpus);
    }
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
