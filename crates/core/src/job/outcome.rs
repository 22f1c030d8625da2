//! How a job went, and the exit status that follows.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::place::PlaceError;
use crate::signal::Signal;
use crate::wire::{Exit, Fault, FaultKind};

/// rlaunch's own exit statuses.
pub mod status {
    /// A bad command line, hostfile or setting.
    pub const USAGE: u8 = 2;
    /// `--timeout` passed.
    pub const TIMEOUT: u8 = 124;
    /// A host could not be reached, prepared or kept.
    pub const HOST: u8 = 125;
    /// The program cannot be run.
    pub const CANNOT_RUN: u8 = 126;
    /// The program or one of its libraries was not found.
    pub const NOT_FOUND: u8 = 127;
}

/// What communication libraries print when a peer has gone.
const PEER_LOSS: [&str; 6] = [
    "Connection reset by peer",
    "Connection closed by peer",
    "Connection closed by remote peer",
    "Connection reset by remote peer",
    "remote process exited",
    "ncclRemoteError",
];

/// How one attempt of a job went. Hosts are numbered as in the job's spec.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// How many attempts came before it.
    pub attempt: u32,
    /// The first thing that went wrong.
    pub cause: Option<Cause>,
    /// The faults behind [`Cause::Faults`].
    pub faults: Vec<(usize, Fault)>,
    /// A timeout or a failure of the launcher that followed the cause.
    pub later_causes: Vec<Cause>,
    /// Faults that followed another cause.
    pub later_faults: Vec<(usize, Fault)>,
    /// Ranks that failed after the cause, before they were told to stop.
    pub later_deaths: Vec<(u32, Death)>,
    /// Ranks that were told to stop.
    pub stopped: Vec<u32>,
    /// The end of each failed rank's standard error.
    pub tails: BTreeMap<u32, Bytes>,
    /// The processes that had to be killed.
    pub killed: Vec<(usize, String)>,
    /// The processes that could not be.
    pub stuck: Vec<(usize, String)>,
    /// Ranks that were waiting in MPI's start-up when the job was stopped.
    pub waiting: Vec<u32>,
    /// The ranks they were waiting for.
    pub waited_for: Vec<u32>,
}

/// What ended a job.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Cause {
    /// The ranks do not fit the hosts.
    Placement(PlaceError),
    /// Hosts could not do their part.
    Faults,
    /// A rank failed.
    Rank { rank: u32, death: Death },
    /// `--timeout` passed, maybe while hosts were still being waited for.
    Timeout { waited_for: Vec<usize> },
    /// The user's signal, or `PIPE` when the reader of the output has gone.
    Signal(Signal),
    /// The launcher could not read or write something, for this reason.
    Launcher(String),
}

/// How a rank failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Death {
    /// Its process ended.
    Exited(Exit),
    /// It called `MPI_Abort`.
    Aborted { code: i32, message: Option<String> },
    /// It exited with status 0 without calling `MPI_Init`, which others have called.
    NeverJoined,
    /// Its wrapper started an MPI program while the last had not called `MPI_Finalize`.
    Rejoined,
}

impl FaultKind {
    /// The exit status of a job that this kind of fault ends.
    pub fn status(self) -> u8 {
        match self {
            Self::Host => status::HOST,
            Self::Usage => status::USAGE,
            Self::NotFound => status::NOT_FOUND,
            Self::CannotRun => status::CANNOT_RUN,
        }
    }
}

impl Outcome {
    /// The launcher's exit status.
    pub fn status(&self) -> u8 {
        match &self.cause {
            None => 0,
            Some(Cause::Placement(_)) => status::USAGE,
            Some(Cause::Faults) => {
                self.faults.iter().map(|(_, fault)| fault.kind).min().map_or(status::HOST, FaultKind::status)
            }
            Some(Cause::Rank { death, .. }) => match *death {
                Death::Exited(Exit::Code(code)) => code,
                Death::Exited(Exit::Signal(signal)) => signal.status(),
                Death::Exited(Exit::OutOfMemory) => Signal::KILL.status(),
                Death::Exited(Exit::Unfinalized) | Death::NeverJoined | Death::Rejoined => 1,
                // A multiple of 256 must not wrap round to success.
                Death::Aborted { code, .. } if code != 0 && code as u8 == 0 => 1,
                Death::Aborted { code, .. } => code as u8,
            },
            Some(Cause::Timeout { .. }) => status::TIMEOUT,
            Some(Cause::Signal(signal)) => signal.status(),
            Some(Cause::Launcher(_)) => status::HOST,
        }
    }

    /// Keeps `cause` as the first, or as a later one that the user would otherwise not hear of.
    pub(super) fn record(&mut self, cause: Cause) {
        match (&self.cause, cause) {
            (None, cause) => self.cause = Some(cause),
            (Some(_), cause @ (Cause::Timeout { .. } | Cause::Launcher(_))) => self.later_causes.push(cause),
            _ => {}
        }
    }

    /// Whether the end of the standard error of `rank` complains of a peer that has gone.
    pub fn lost_peer(&self, rank: u32) -> bool {
        let says = |tail: &Bytes| PEER_LOSS.iter().any(|text| memchr::memmem::find(tail, text.as_bytes()).is_some());
        self.tails.get(&rank).is_some_and(says)
    }

    /// Whether the end of the standard error of `rank` holds an exception.
    pub fn raised(&self, rank: u32) -> bool {
        self.tails.get(&rank).is_some_and(|tail| memchr::memmem::find(tail, b"Error: ").is_some())
    }

    /// A rank that fails closes its sockets before it exits, and a peer that trips over that can be gone sooner.
    /// If the first death only complains of a lost peer, blames the next that failed for a reason of its own.
    pub(super) fn blame_first_mover(&mut self) {
        if let Some(Cause::Rank { rank, death }) = self.cause.clone()
            && self.lost_peer(rank)
            && let Some(at) = self.later_deaths.iter().position(|&(later, _)| !self.lost_peer(later))
        {
            let (rank, death) = std::mem::replace(&mut self.later_deaths[at], (rank, death));
            self.cause = Some(Cause::Rank { rank, death });
        }
    }
}
