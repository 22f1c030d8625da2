//! Reads a node's cores, GPUs and NICs, and pins a process to them.
//!
//! The hardware comes from hwloc, or from a cache of its answer. What the caller may use of it (CPUs, memory,
//! GPUs, ports) is read afresh every time.

mod cache;
mod environment;
mod error;
mod fabric;
mod file;
mod gpu;
mod hwloc;
mod isolate;
mod machine;
mod pin;
mod sysfs;
#[cfg(test)]
mod tests;

use std::path::Path;

use rlaunch_bind::{Busy, Core, IdSet, Topology, Withheld};

pub use error::{DriverFault, FileFault, ProbeError};
pub use file::load;
pub use gpu::nvml::{Driver, GpuUsage, gpu_usage};
pub use pin::{Pinning, affinity, set_affinity};

use cache::Cache;
use environment::Environment;
use machine::Machine;

/// This node as the calling process may use it.
#[derive(Debug, Default)]
pub struct Node {
    /// Its cores, memory, GPUs and NICs, less what masks, cgroups and the CPU affinity hide.
    pub topology: Topology,
    /// GPUs that other processes are computing on.
    pub busy: Busy,
    /// Its NVIDIA driver. Keep it until the ranks have started, or the GPUs may have to be brought up twice.
    pub driver: Option<Driver>,
}

/// Reads this node. With `gpus` false, no GPU library is loaded and no GPU is listed.
///
/// `cache` is a private folder for what cannot change until the next boot.
pub fn discover(gpus: bool, cache: Option<&Path>) -> Result<Node, ProbeError> {
    let root = Path::new("/");
    let allowed = affinity(0).map_err(ProbeError::Affinity)?;
    let machine = hardware(root, cache)?;
    let mut node = survey(root, &machine, &Environment::of_process(), &allowed, gpus)?;
    let nodes = machine.numa_nodes();
    match pin::preferable_nodes() {
        Ok(preferable) => node.topology.memory = nodes.intersection(&preferable),
        Err(error) if nodes.len() > 1 => node
            .topology
            .warnings
            .push(format!("memory policies are refused ({error}), so each page goes where it is first used")),
        Err(_) => {}
    }
    Ok(node)
}

fn hardware(root: &Path, folder: Option<&Path>) -> Result<Machine, ProbeError> {
    let is_corrected = std::env::var_os(hwloc::PCI_LOCALITY).is_some();
    let cache = folder.filter(|_| !is_corrected).and_then(|folder| Cache::new(folder, root));
    if let Some(machine) = cache.as_ref().and_then(Cache::read) {
        return Ok(machine);
    }
    let machine = hwloc::this_machine().map_err(|error| ProbeError::Machine(error.to_string().into()))?;
    if let Some(Err(error)) = cache.map(|cache| cache.write(&machine)) {
        tracing::debug!("cannot cache the node's hardware: {error}");
    }
    Ok(machine)
}

/// What a process with `environment` and the CPUs `allowed` may use of `machine`, memory aside.
fn survey(
    root: &Path,
    machine: &Machine,
    environment: &Environment,
    allowed: &IdSet,
    gpus: bool,
) -> Result<Node, ProbeError> {
    let (cores, nics) = (machine.cores.clone(), fabric::nics(root, machine));
    let mut node = Node {
        topology: Topology { cores, nics, masks: environment.masks(), ..Topology::default() },
        ..Node::default()
    };
    let present = node.topology.cpus();
    node.topology.restrict(allowed);
    // A sandbox may let a process run on CPUs that it does not describe.
    let undescribed = allowed.difference(&present);
    node.topology.cores.extend(undescribed.iter().map(|cpu| Core { cpus: IdSet::from_iter([cpu]), ..Core::default() }));
    if gpus {
        gpu::discover(root, machine, environment, &mut node)?;
    }
    // Where a scheduler or a container has set cores aside for this job, other jobs' GPUs have no share in them.
    if !present.difference(allowed).is_empty() {
        let is_foreign = |why| why == Withheld::Denied || (why == Withheld::Masked && environment.is_scheduled());
        node.topology.gpus.retain(|gpu| !gpu.withheld.is_some_and(is_foreign));
    }
    Ok(node)
}
