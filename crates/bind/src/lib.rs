//! Decides which GPUs, cores, memory and NIC each rank of a node gets.
//!
//! Everything here is a pure function of a [`Topology`] and a [`Policy`]. GPUs are chosen first and ascend with
//! rank, since collectives rely on that order. Cores follow the GPUs, and memory follows the cores.

mod cores;
mod divide;
mod error;
mod explain;
mod gpus;
mod idset;
mod nics;
mod plan;
mod policy;
mod select;
mod shares;
mod topology;
mod variables;

use std::collections::BTreeMap;

pub use error::BindError;
pub use idset::{IdSet, NotAList};
pub use plan::{Binding, GpuRef, NodePlan};
pub use policy::{BindTo, GpusPerRank, Policy, VisibleGpus};
pub use topology::{Core, Gpu, Nic, Place, Topology, Vendor, Withheld};

use cores::Seat;
use variables::Masks;

/// How many other jobs use each GPU, by [`GpuRef::key`]. A free GPU has no entry.
pub type Busy = BTreeMap<String, u32>;

/// Every variable that hides GPUs from a program.
pub const MASK_VARIABLES: [&str; 5] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];

/// The GPUs that a job under `policy` may use on this node.
pub fn usable_gpus(topology: &Topology, policy: &Policy) -> Result<Vec<GpuRef>, BindError> {
    Ok(references(topology, &gpus::usable(topology, policy)?))
}

/// The CPUs of each GPU's fixed share, in the order of [`Topology::gpus`].
pub fn gpu_shares(topology: &Topology) -> Vec<IdSet> {
    let cpus = |share: &Vec<usize>| IdSet::union(share.iter().map(|&core| &topology.cores[core].cpus));
    shares::shares(topology).iter().map(cpus).collect()
}

/// Binds the `ranks` ranks of one node.
pub fn bind(topology: &Topology, policy: &Policy, ranks: u32, busy: &Busy) -> Result<NodePlan, BindError> {
    let ranks = ranks as usize;
    let usable = gpus::usable(topology, policy)?;
    let offered = if policy.no_bind { &[] } else { &usable[..] };
    let dealt = gpus::deal(topology, policy, offered, ranks, busy)?;
    let mut taken = dealt.concat();
    taken.sort_unstable();
    taken.dedup();
    let idle: Vec<_> = offered.iter().copied().filter(|gpu| taken.binary_search(gpu).is_err()).collect();

    let seats = seat(topology, policy, &dealt, busy)?;
    let masks = Masks::new(topology, policy, &usable, &taken);
    let gpu_nics = nics::of_gpus(topology);
    let mut bindings: Vec<Binding> = Vec::with_capacity(ranks);
    for (rank, (own, seat)) in dealt.iter().zip(&seats).enumerate() {
        let seat = seat.as_ref();
        let first_core = seat.and_then(|seat| seat.cores.iter().next()).map(|core| &topology.cores[core as usize]);
        let nic = own.first().map_or_else(|| nics::of_core(topology, first_core, rank), |&gpu| gpu_nics[gpu]);
        let nic = nic.filter(|_| !policy.no_bind).map(|nic| nic.name.as_str());
        let numa = seat.map(|seat| explain::numa_nodes(topology, seat).intersection(&topology.memory));
        bindings.push(Binding {
            gpus: references(topology, own),
            cpus: seat.map(|seat| seat.cpus.clone()),
            numa: numa.filter(|nodes| !nodes.is_empty()),
            nic: nic.map(String::from),
            locality: seat.map(|seat| explain::locality(topology, seat)),
            variables: masks.variables(own, nic),
            defaults: masks.defaults(own),
            reason: explain::reason(topology, policy, own, seat, ranks),
        });
    }
    // An unbound rank may run anywhere.
    let allowed = topology.cpus();
    let used = IdSet::union(seats.iter().map(|seat| seat.as_ref().map_or(&allowed, |seat| &seat.cpus)));
    Ok(NodePlan {
        ranks: bindings,
        idle_gpus: references(topology, &idle),
        idle_cpus: allowed.difference(&used),
        unset: masks.unset(),
        warnings: explain::warnings(topology, policy, &taken, seats.iter().any(Option::is_some)),
    })
}

fn references(topology: &Topology, gpus: &[usize]) -> Vec<GpuRef> {
    gpus.iter().map(|&gpu| topology.gpus[gpu].reference()).collect()
}

/// The CPUs of each rank that is to be pinned. One that shares a GPU with another job is not, because that
/// job may already run on the GPU's cores.
fn seat(
    topology: &Topology,
    policy: &Policy,
    dealt: &[Vec<usize>],
    busy: &Busy,
) -> Result<Vec<Option<Seat>>, BindError> {
    if policy.no_bind || policy.bind_to == BindTo::None || topology.cores.is_empty() {
        return Ok(vec![None; dealt.len()]);
    }
    let is_pinned = |own: &[usize]| own.iter().all(|&gpu| gpus::load(&topology.gpus[gpu], busy) == 0);
    let pinned: Vec<_> = dealt.iter().map(Vec::as_slice).filter(|own| is_pinned(own)).collect();
    let mut seats = cores::assign(topology, policy, &pinned, busy)?.into_iter();
    Ok(dealt.iter().map(|own| if is_pinned(own) { seats.next() } else { None }).collect())
}
