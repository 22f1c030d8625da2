//! What this node holds for a job.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use rlaunch_bind::{Busy, GpuRef, GpusPerRank, Topology, usable_gpus};
use rlaunch_core::env::Environment;
use rlaunch_core::place::Capacity;
use rlaunch_core::wire::{Fault, FaultKind, Setup};

use crate::lease::Claims;

/// This node.
#[derive(Debug)]
pub struct Node {
    /// The agent's environment as it was started.
    pub environment: Environment,
    /// The real machine, unless the job brought a recorded one.
    live: Option<rlaunch_probe::Node>,
    pub topology: Topology,
    pub gpus: Vec<GpuRef>,
}

impl Node {
    /// Reads the node as `setup` would use it.
    pub fn read(setup: &Setup) -> Result<Self, Fault> {
        let environment = std::env::vars_os().collect();
        let (topology, live) = match &setup.topology {
            Some(recorded) => (recorded.clone(), None),
            None => {
                let gpus = setup.policy.gpus_per_rank != GpusPerRank::Count(0);
                let live = rlaunch_probe::discover(gpus, cache().as_deref())
                    .map_err(|error| Fault::new(FaultKind::Host, error))?;
                let mut topology = live.topology.clone();
                crate::slurm::withhold_ungranted(&mut topology);
                (topology, Some(live))
            }
        };
        let gpus = usable_gpus(&topology, &setup.policy).map_err(|error| Fault::new(FaultKind::Usage, error))?;
        Ok(Self { environment, live, topology, gpus })
    }

    /// Whether the topology is a recorded one.
    pub fn is_recorded(&self) -> bool {
        self.live.is_none()
    }

    /// The version of the NVIDIA driver, if there is one.
    pub fn driver(&self) -> Option<&str> {
        self.live.as_ref()?.driver.as_ref().map(|driver| driver.version.as_deref().unwrap_or("unknown"))
    }

    /// The GPUs that the driver shows other processes computing on.
    pub fn computing(&self) -> Busy {
        self.live.as_ref().map(|live| live.busy.clone()).unwrap_or_default()
    }

    /// How many of the usable GPUs are not `busy`.
    pub fn free_gpus(&self, busy: &Busy) -> u32 {
        self.gpus.iter().filter(|gpu| !busy.contains_key(&gpu.key)).count() as u32
    }

    /// What the node has for `job` right now.
    pub fn capacity(&self, job: &str) -> Capacity {
        let busy = if self.gpus.is_empty() { Busy::new() } else { Claims::read(job).busy(&self.computing()) };
        Capacity { cores: self.topology.core_count(), gpus: self.gpus.len() as u32, free_gpus: self.free_gpus(&busy) }
    }
}

/// This node's folder in the user's cache, which other nodes may share.
fn cache() -> Option<PathBuf> {
    let home = std::env::home_dir()?;
    // Under sudo the home may be someone else's, where root should leave nothing.
    (home.metadata().ok()?.uid() == rustix::process::geteuid().as_raw()).then_some(())?;
    let folder = home.join(".cache/rlaunch/nodes").join(rustix::system::uname().nodename().to_str().ok()?);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    Some(folder)
}
