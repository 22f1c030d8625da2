//! What the servers tell the agent.

use bytes::Bytes;

#[cfg(doc)]
use crate::Server;

/// Something the rest of the job must hear of.
#[derive(Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Event {
    /// A rank began to use MPI.
    Initialized { rank: u32 },
    /// A rank finished with MPI.
    Finalized { rank: u32 },
    /// A rank called `MPI_Abort`.
    Aborted { rank: u32, code: i32, message: Option<String> },
    /// This node's part of a collective. Answer with [`Server::gathered`] once each of `nodes` (all, if `None`)
    /// has given its part under the same key. No key is in use twice at once.
    Gather { key: Bytes, nodes: Option<Vec<u32>>, data: Bytes },
    /// This node wants the data of a remote rank. Call [`Server::serve`] on that rank's node.
    Fetch { ticket: u64, rank: u32 },
    /// The answer to [`Server::serve`], for [`Server::fetched`] on node `node`.
    Served { node: u32, ticket: u64, data: Option<Bytes> },
    /// The job cannot start as one MPI job.
    Failed { rank: Option<u32>, message: String },
}
