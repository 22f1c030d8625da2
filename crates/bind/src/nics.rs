//! Finds the nearest fabric device that has a port up.

use std::cmp::Reverse;

use crate::shares::Distance;
use crate::{Core, Nic, Topology};

/// The NIC of each of [`Topology::gpus`]. Equally near NICs are dealt out in turn, whichever GPUs a job uses.
pub fn of_gpus(topology: &Topology) -> Vec<Option<&Nic>> {
    let mut nics: Vec<_> = topology.nics.iter().filter(|nic| nic.up).map(|nic| (nic, 0)).collect();
    (topology.gpus.iter())
        .map(|gpu| {
            let nearest =
                nics.iter_mut().min_by_key(|(nic, users)| (Reverse(gpu.place.shared_depth(&nic.place)), *users));
            let (nic, users) = nearest?;
            *users += 1;
            Some(*nic)
        })
        .collect()
}

/// The NIC of a rank without a GPU that runs on `core`. Ranks take equally near NICs in turn.
pub fn of_core<'a>(topology: &'a Topology, core: Option<&Core>, rank: usize) -> Option<&'a Nic> {
    let distance = |nic: &Nic| core.map(|core| Distance::between(&nic.place, core));
    let up = topology.nics.iter().filter(|nic| nic.up);
    let least = up.clone().map(distance).min()?;
    let mut nearest = up.filter(|nic| distance(nic) == least);
    nearest.nth(rank % nearest.clone().count())
}
