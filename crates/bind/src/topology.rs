//! What a node offers a job.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{GpuRef, IdSet};

/// The cores, memory, GPUs and NICs that a job may use on one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topology {
    /// The allowed cores, neighbours next to each other.
    pub cores: Vec<Core>,
    /// The NUMA nodes that a memory policy may name.
    pub memory: IdSet,
    /// Who made the GPUs. A job uses one vendor's.
    pub vendor: Vendor,
    /// The GPUs that have a share of the cores, by ascending index, also those that the job may not use.
    pub gpus: Vec<Gpu>,
    /// The fabric devices.
    pub nics: Vec<Nic>,
    /// The GPU masks that the node itself set, with the variables that say how to read them.
    pub masks: Vec<(String, String)>,
    /// What discovery found amiss, in words that do not name the node.
    pub warnings: Vec<String>,
}

impl Topology {
    /// How many whole cores the job may use.
    pub fn core_count(&self) -> u32 {
        self.cores.len() as u32
    }

    /// The CPUs that the job may use.
    pub fn cpus(&self) -> IdSet {
        IdSet::union(self.cores.iter().map(|core| &core.cpus))
    }

    /// Takes away every CPU that is not in `allowed`.
    pub fn restrict(&mut self, allowed: &IdSet) {
        self.cores.retain_mut(|core| {
            core.cpus = core.cpus.intersection(allowed);
            !core.cpus.is_empty()
        });
    }
}

/// One physical core.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Core {
    /// Its allowed hardware threads. Never empty.
    pub cpus: IdSet,
    /// Its package, counted from 0.
    pub package: u32,
    /// The OS number of its NUMA node. Cores without memory of their own may have none.
    pub numa: Option<u32>,
    /// Its L3 cache, counted from 0.
    pub l3: Option<u32>,
}

/// A maker of GPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vendor {
    /// NVIDIA.
    #[default]
    Nvidia,
    /// AMD.
    Amd,
    /// Intel.
    Intel,
}

/// Where a PCI device is attached. The default is a place that is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The CPUs nearest to it, allowed or not.
    pub cpus: IdSet,
    /// The packages of those CPUs.
    pub packages: IdSet,
    /// The NUMA nodes of those CPUs.
    pub numa: IdSet,
    /// A number for each part of the machine that holds it, from the whole machine down to its PCI bridge.
    pub path: Vec<u32>,
}

impl Place {
    /// How many parts of the machine hold both places. More is nearer.
    pub fn shared_depth(&self, other: &Self) -> usize {
        self.path.iter().zip(&other.path).take_while(|(ours, theirs)| ours == theirs).count()
    }
}

/// What a GPU runtime counts as one device: a GPU, or a partition or tile of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    /// Its number in its runtime's order when no mask is set. A device that the runtime cannot open has none.
    pub index: Option<u32>,
    /// What names it in its vendor's mask.
    pub entry: String,
    /// See [`GpuRef::key`].
    pub key: String,
    /// Its PCI address, which the parts of one GPU have in common.
    pub bus_id: Option<String>,
    /// Its UUID, if it has one of its own.
    pub uuid: Option<String>,
    /// Its product name.
    pub model: Option<String>,
    /// Where it is attached.
    pub place: Place,
    /// The bus id of each GPU that it has a direct link to, with the link's bandwidth in any one unit.
    pub links: Vec<(String, u32)>,
    /// Whether it admits only one process.
    pub exclusive: bool,
    /// Why the job may not use it.
    pub withheld: Option<Withheld>,
}

impl Gpu {
    /// How a plan refers to it.
    pub fn reference(&self) -> GpuRef {
        GpuRef { index: self.index.unwrap_or_default(), bus_id: self.bus_id.clone(), key: self.key.clone() }
    }
}

/// Why a job may not use a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Withheld {
    /// The node's own mask leaves it out.
    Masked,
    /// Its runtime cannot open it.
    Denied,
    /// Its compute mode admits no process.
    Prohibited,
    /// MIG is on, and it has no instance.
    Unpartitioned,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Masked => "hidden by the node's GPU mask",
            Self::Denied => "not accessible",
            Self::Prohibited => "in prohibited compute mode",
            Self::Unpartitioned => "in MIG mode with no instance",
        })
    }
}

/// A fabric device: one with a verbs interface, or a Slingshot NIC.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nic {
    /// Its verbs name, else its interface name.
    pub name: String,
    /// Whether one of its ports is up.
    pub up: bool,
    /// Where it is attached.
    pub place: Place,
}
