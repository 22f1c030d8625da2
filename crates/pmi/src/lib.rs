//! The PMI-1 and PMIx servers through which ranks join one MPI job.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use bytes::Bytes;

/// The job as one node's server needs to know it.
#[derive(Clone, Debug)]
pub struct World {
    /// A name that no other job or attempt has, the same on every node.
    pub namespace: String,
    /// The nodes that have ranks, as the user spelt them.
    pub hosts: Vec<String>,
    /// For each rank, its index into `hosts`.
    pub node_of_rank: Vec<u32>,
    /// This node's index into `hosts`.
    pub node: u32,
    /// The number of ranks of each program, in rank order.
    pub app_sizes: Vec<u32>,
    /// `MPI_UNIVERSE_SIZE`.
    pub universe: u32,
    /// For each local rank, its CPUs in Linux list form and its `pmix.locstr`, if it is pinned.
    pub localities: Vec<Option<(String, String)>>,
    /// A private folder that exists and is removed with the job.
    pub folder: PathBuf,
    /// `--pmix-lib`.
    pub library: Option<PathBuf>,
    /// The ranks' `PATH`, `LD_LIBRARY_PATH` and the like, for finding a libpmix.
    pub environment: Vec<(OsString, OsString)>,
}

/// What a rank needs in order to reach the servers.
#[derive(Debug)]
pub struct Attachment {
    /// Variables to set.
    pub variables: Vec<(OsString, OsString)>,
    /// The rank's end of its PMI-1 socket, close-on-exec. The caller passes it on and sets `PMI_FD`.
    pub socket: OwnedFd,
}

/// Something the rest of the job must hear of.
#[derive(Debug, PartialEq, Eq)]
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

/// One node's PMI-1 and PMIx service for one attempt of a job. Needs a tokio runtime.
#[derive(Debug)]
pub struct Server;

impl Server {
    /// Starts listening.
    pub fn start(_world: World) -> std::io::Result<Self> {
        Ok(Self)
    }

    /// Prepares for a local rank, ahead of its start.
    pub fn attach(&mut self, _rank: u32) -> std::io::Result<Attachment> {
        Ok(Attachment { variables: Vec::new(), socket: std::os::unix::net::UnixStream::pair()?.0.into() })
    }

    /// The next event. Cancel safe. A rank's `Initialized` and `Finalized` are ready here before it gets its reply.
    pub async fn next(&mut self) -> Event {
        std::future::pending().await
    }

    /// Completes a collective with all nodes' parts, joined in node order.
    pub fn gathered(&mut self, _key: &[u8], _data: Bytes) {}

    /// Looks up a local rank's data for node `node`.
    pub fn serve(&mut self, _node: u32, _ticket: u64, _rank: u32) {}

    /// Completes an [`Event::Fetch`].
    pub fn fetched(&mut self, _ticket: u64, _data: Option<Bytes>) {}
}

/// What decides the settings of MPI and the other communication libraries on one node.
#[derive(Debug)]
pub struct Conditions<'a> {
    /// The ranks' environment so far. What is set here wins.
    pub environment: &'a std::collections::BTreeMap<OsString, OsString>,
    /// The program's file.
    pub program: &'a std::path::Path,
    /// The shared libraries that it loads at start, as the loader resolves them. Empty for a script.
    pub libraries: &'a [PathBuf],
    /// Whether any node of the job has a fabric, by [`has_fabric`].
    pub fabric: bool,
    /// Whether this node has more ranks than CPUs.
    pub crowded: bool,
    /// The interface and address for this node's TCP traffic, if one was chosen.
    pub network: Option<(&'a str, std::net::IpAddr)>,
    /// Whether the user chose that network with `--iface`.
    pub network_forced: bool,
    /// A private folder in memory for shared segments, removed with the job.
    pub shared_memory: &'a std::path::Path,
}

/// Whether this node has an InfiniBand, Omni-Path, Slingshot or similar device.
pub fn has_fabric() -> bool {
    false
}

/// The variables to set for every rank of one program on this node, over its environment.
pub fn tuning(_conditions: &Conditions<'_>) -> Vec<(OsString, OsString)> {
    Vec::new()
}
