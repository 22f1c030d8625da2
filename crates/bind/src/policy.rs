//! What the user asked of the binder.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// The binding options of a job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// `--gpus-per-rank`.
    pub gpus_per_rank: GpusPerRank,
    /// `--gpus`: the only GPUs to use on each node, by index.
    pub gpus: Option<Vec<u32>>,
    /// `--visible-gpus`.
    pub visible: VisibleGpus,
    /// `--bind-to`.
    pub bind_to: BindTo,
    /// `--cpus-per-rank`: whole cores for each rank.
    pub cpus_per_rank: Option<NonZeroU32>,
    /// `--no-bind`: touch neither CPUs nor GPUs.
    pub no_bind: bool,
}

/// How many GPUs each rank gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GpusPerRank {
    /// This many. Zero makes a CPU job.
    Count(u32),
    /// The node's GPUs, shared out among its ranks.
    All,
}

impl Default for GpusPerRank {
    fn default() -> Self {
        Self::Count(1)
    }
}

/// Which GPUs a rank's mask lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum VisibleGpus {
    /// Only its own.
    #[default]
    Own,
    /// All of the job's GPUs on its node, in local rank order.
    All,
}

/// Which cores a rank is pinned to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindTo {
    /// Its part of its GPU's fixed share of the node.
    #[default]
    Gpu,
    /// An even part of all the node's cores, nearest first.
    Fill,
    /// One core.
    Core,
    /// A whole NUMA node.
    Numa,
    /// A whole package.
    Socket,
    /// Any.
    None,
}
