//! Why a node cannot do what a policy asks.

use crate::{IdSet, Withheld};

/// Why a node cannot do what the policy asks. The messages do not name the node.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BindError {
    /// `--gpus` names a GPU that the node lacks.
    #[error("there is no GPU {index}, only {present}; check --gpus and CUDA_VISIBLE_DEVICES")]
    NoSuchGpu {
        /// The index asked for.
        index: u32,
        /// The node's indexes.
        present: IdSet,
    },
    /// `--gpus` names only GPUs that the job may not use.
    #[error("GPU {index} is {why}; choose another with --gpus (`rlaunch topo` lists them)")]
    GpuWithheld {
        /// The first of them.
        index: u32,
        /// Why it may not be used.
        why: Withheld,
    },
    /// One rank wants more GPUs than there are.
    #[error("--gpus-per-rank {wanted} is more than the {usable} that the job may use; lower it, or give `all`")]
    TooFewGpus {
        /// `--gpus-per-rank`.
        wanted: u32,
        /// The node's usable GPUs.
        usable: usize,
    },
    /// A GPU that admits one process would get several.
    #[error(
        "GPU {index} is in exclusive-process mode, but would be shared with {with}; run fewer ranks, start MPS, \
         or have it set to the default mode (nvidia-smi -c DEFAULT)"
    )]
    Exclusive {
        /// The GPU.
        index: u32,
        /// Who else would use it.
        with: &'static str,
    },
    /// `--cpus-per-rank` asks for more cores than there are.
    #[error(
        "--cpus-per-rank {each} for {ranks} rank(s) needs {} cores, and the job may use {cores}; lower it, \
         or add --bind-to none",
        each * ranks
    )]
    TooFewCores {
        /// `--cpus-per-rank`.
        each: usize,
        /// The node's ranks.
        ranks: usize,
        /// The node's allowed cores.
        cores: usize,
    },
}
