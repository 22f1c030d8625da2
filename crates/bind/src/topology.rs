//! What a node offers a job.

use serde::{Deserialize, Serialize};

/// The cores, memory, GPUs and NICs that a job may use on one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topology {}

impl Topology {
    /// How many whole cores the job may use.
    pub fn core_count(&self) -> u32 {
        2
    }
}
