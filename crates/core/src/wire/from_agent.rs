//! What an agent says.

use bytes::Bytes;
use rlaunch_bind::{IdSet, NodePlan};
use serde::{Deserialize, Serialize};

use super::{Answer, Message, RankStatus};
use crate::network::{Reach, Survey};
use crate::place::Capacity;
use crate::signal::Signal;

/// A message from an agent. Nodes are numbered as in the layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum FromAgent {
    /// What the node holds.
    Inventory(Inventory),
    /// The node's ranks are ready to start.
    Prepared(Prepared),
    /// The node cannot do its part.
    Fault(Fault),
    /// Whole lines from a rank, or an unfinished one that could not wait.
    Output {
        rank: u32,
        stream: Stream,
        #[serde(skip)]
        data: Bytes,
    },
    /// One `File` message has been stored.
    FileTaken,
    /// One `Input` has been passed on.
    InputTaken,
    /// No rank here reads input any more.
    InputClosed,
    /// A rank began to use MPI.
    Joined { rank: u32 },
    /// A rank has begun again without having finished.
    Rejoined { rank: u32 },
    /// This node's part of a collective among `nodes`, or among all.
    Gather {
        key: Bytes,
        nodes: Option<Vec<u32>>,
        #[serde(skip)]
        data: Bytes,
    },
    /// This node wants the start-up data of a rank elsewhere.
    Fetch { ticket: u64, rank: u32 },
    /// The answer to a `Serve`.
    Served { node: u32, ticket: u64, data: Option<Bytes> },
    /// A rank called `MPI_Abort`.
    Aborted { rank: u32, code: i32, message: Option<String> },
    /// A rank's process ended; `stopped` if that was after it had been told to.
    Exited { rank: u32, exit: Exit, stopped: bool },
    /// Slurm has sent the agent and its ranks TERM.
    Cancelled,
    /// Every process of the attempt is gone, and all its output has been sent.
    Finished(Remains),
    /// The answer to `Inspect`.
    Inspected(Vec<RankStatus>),
    /// `rlaunch kill` on this node has a signal for the job.
    Signal(Signal, u64),
    /// The answer to `Examine`.
    Examined(Findings),
    /// The answer to an `Errand`.
    Answer(Answer),
    /// The agent is alive.
    Heartbeat,
}

impl Message for FromAgent {
    fn bulk(&mut self) -> Option<&mut Bytes> {
        match self {
            Self::Output { data, .. } | Self::Gather { data, .. } => Some(data),
            _ => None,
        }
    }
}

/// What a node holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    /// Its cores and GPUs.
    pub capacity: Capacity,
    /// Whether it has an InfiniBand or similar device.
    pub fabric: bool,
    /// Its addresses.
    pub survey: Survey,
    /// Its kernel's boot id and the CPUs it may use. Containers on one machine have the same.
    pub processors: (String, IdSet),
}

/// A node that is ready.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prepared {
    /// Its ranks' bindings, with everything the user should know about the node.
    pub plan: NodePlan,
    /// The GPUs that were free when this job took its own.
    pub free_gpus: u32,
    /// The programs and MPI libraries that were searched for, each with the file that was found.
    pub found: Vec<(String, String)>,
    /// On node 0, a free port.
    pub master_port: Option<u16>,
    /// How each address of the probe fared.
    pub reach: Vec<Reach>,
}

/// Why a node cannot do its part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    /// What is at fault.
    pub kind: FaultKind,
    /// The cause and the next step. It does not name the node, so that nodes with one fault fold into one line.
    pub text: String,
}

impl Fault {
    /// A fault of this kind.
    pub fn new(kind: FaultKind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string() }
    }
}

/// What a fault is due to. Each has its own exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FaultKind {
    /// The host could not be reached, prepared or kept.
    Host,
    /// The options ask for what the node does not have.
    Usage,
    /// The program, or a library of it, is not there.
    NotFound,
    /// The program cannot be run.
    CannotRun,
}

/// One of a rank's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// How a rank's process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Exit {
    /// With this status.
    Code(u8),
    /// With status 0, between `MPI_Init` and `MPI_Finalize`.
    Unfinalized,
    /// By this signal.
    Signal(Signal),
    /// By the kernel's out-of-memory killer.
    OutOfMemory,
}

/// What an attempt left to tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remains {
    /// The end of the standard error of each rank that failed.
    pub tails: Vec<(u32, Bytes)>,
    /// The names of the processes that outlasted the grace and were killed.
    pub killed: Vec<String>,
    /// The names and ids of the processes that even KILL did not end.
    pub stuck: Vec<String>,
    /// Whether the job's files and leases are gone too, so that the agent has only to exit.
    pub cleared: bool,
}

/// What `doctor` learns of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    /// What is wrong with the node by itself, each with its remedy.
    pub faults: Vec<String>,
    /// The name of each program and MPI library that was found, with its file and the start of that file's hash.
    pub files: Vec<(String, String)>,
    /// The version of the NVIDIA driver.
    pub driver: Option<String>,
    /// On how many GPUs a CUDA context could be made.
    pub contexts: u32,
    /// The bytes that a rank may lock in memory; `None` is unlimited.
    pub locked_memory: Option<u64>,
    /// How each address of the probe fared.
    pub reach: Vec<Reach>,
}
