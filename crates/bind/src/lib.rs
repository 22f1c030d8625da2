//! Decides which GPUs, cores, memory and NIC each rank of a node gets.
//!
//! Everything here is a pure function of a [`Topology`] and a [`Policy`].

mod idset;
mod plan;
mod policy;
mod topology;

pub use idset::IdSet;
pub use plan::{Binding, GpuRef, NodePlan};
pub use policy::{BindTo, GpusPerRank, Policy, VisibleGpus};
pub use topology::Topology;

use std::collections::BTreeMap;

/// How many other jobs use each GPU, by [`GpuRef::key`]. A free GPU has no entry.
pub type Busy = BTreeMap<String, u32>;

/// Every variable that hides GPUs from a program.
pub const MASK_VARIABLES: [&str; 5] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];

/// Why a node cannot do what the policy asks.
#[derive(Debug, thiserror::Error)]
pub enum BindError {}

/// The GPUs that a job under `policy` may use on this node.
pub fn usable_gpus(_topology: &Topology, _policy: &Policy) -> Result<Vec<GpuRef>, BindError> {
    Ok(Vec::new())
}

/// Binds the `ranks` ranks of one node.
pub fn bind(_topology: &Topology, _policy: &Policy, ranks: u32, _busy: &Busy) -> Result<NodePlan, BindError> {
    Ok(NodePlan { ranks: vec![Binding::default(); ranks as usize], ..NodePlan::default() })
}
