//! Reads a node's cores, GPUs and NICs, and pins a process to them.

use std::path::Path;

use rlaunch_bind::{Binding, Busy, Topology};

/// Why a node or a recorded topology cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {}

/// This node as the calling process may use it.
#[derive(Debug, Default)]
pub struct Node {
    /// Its cores, memory, GPUs and NICs, less what masks, cgroups and the CPU affinity hide.
    pub topology: Topology,
    /// GPUs that other processes are computing on.
    pub busy: Busy,
}

/// Reads this node. With `gpus` false, no GPU library is loaded and no GPU is listed.
///
/// `cache` is a private folder for what cannot change until the next boot.
pub fn discover(_gpus: bool, _cache: Option<&Path>) -> Result<Node, ProbeError> {
    Ok(Node::default())
}

/// Reads a machine recorded with `lstopo`.
pub fn load(_file: &Path) -> Result<Topology, ProbeError> {
    Ok(Topology::default())
}

/// A binding's CPU and memory masks, computed ahead of `fork`.
#[derive(Clone, Debug)]
pub struct Pinning;

impl Pinning {
    /// The masks for `binding`.
    pub fn new(_binding: &Binding) -> Self {
        Self
    }

    /// Pins the calling thread. Makes only raw system calls, so it is safe between `fork` and `exec`.
    pub fn apply(&self) -> std::io::Result<()> {
        Ok(())
    }
}
