//! Sets of CPU and NUMA node numbers.

use serde::{Deserialize, Serialize};

/// A set of OS numbers, shown in Linux list form (`0-3,8`).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdSet(Vec<u32>);
