//! The binder's answer.

use serde::{Deserialize, Serialize};

use crate::IdSet;

/// The bindings of one node's ranks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodePlan {
    /// One binding for each local rank.
    pub ranks: Vec<Binding>,
    /// Usable GPUs that no rank got.
    pub idle_gpus: Vec<GpuRef>,
    /// Allowed CPUs that no rank got.
    pub idle_cpus: IdSet,
    /// Variables to remove from every rank's environment before adding [`Binding::variables`].
    pub unset: Vec<String>,
    /// What the user should know, in words that do not name the node.
    pub warnings: Vec<String>,
}

impl NodePlan {
    /// Leaves every rank's CPUs and memory unbound, as a plan made for another machine must.
    pub fn unpin(&mut self) {
        self.idle_cpus = IdSet::default();
        for rank in &mut self.ranks {
            (rank.cpus, rank.numa, rank.locality) = (None, None, None);
            "unbound: the topology is a recording".clone_into(&mut rank.reason);
        }
    }
}

/// What one rank gets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// Its GPUs.
    pub gpus: Vec<GpuRef>,
    /// The CPUs it is pinned to, if it is.
    pub cpus: Option<IdSet>,
    /// The NUMA nodes its memory prefers, if any.
    pub numa: Option<IdSet>,
    /// The nearest fabric device with a port up.
    pub nic: Option<String>,
    /// Its place in the machine as Open MPI reads it from `pmix.locstr`, if it is pinned.
    pub locality: Option<String>,
    /// The GPU mask and the other variables that follow from the binding. They replace the user's values.
    pub variables: Vec<(String, String)>,
    /// Variables to set only where the user has not.
    pub defaults: Vec<(String, String)>,
    /// Why it got these cores.
    pub reason: String,
}

/// One GPU, or one partition of a GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuRef {
    /// Its number in its runtime's order.
    pub index: u32,
    /// Its PCI address (`0000:c1:00.0`), if known.
    pub bus_id: Option<String>,
    /// A short name without `/` that no other device of the node has, and that is the same for every job.
    pub key: String,
}
