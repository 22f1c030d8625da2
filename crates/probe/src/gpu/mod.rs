//! Finds the GPUs, each vendor's from its own driver, and numbers them as its runtime does.
//!
//! hwloc only tells where a bus id is attached. It lists GPUs that a cgroup denies, and may miss ones that work.

mod amd;
mod intel;
mod mask;
mod nvidia;
pub mod nvml;

use std::cmp::Reverse;
use std::path::Path;

use rlaunch_bind::{Gpu, Place, Vendor, Withheld};

use crate::environment::Environment;
use crate::machine::Machine;
use crate::{Node, ProbeError};

/// The vendors, in order of preference.
pub const VENDORS: [Vendor; 3] = [Vendor::Nvidia, Vendor::Amd, Vendor::Intel];

/// Fills in the GPUs of `node`, from the file system under `root` and from NVML.
pub fn discover(root: &Path, machine: &Machine, environment: &Environment, node: &mut Node) -> Result<(), ProbeError> {
    let nvidia = nvidia::gpus(root, machine, environment, node)?;
    let warnings = &mut node.topology.warnings;
    let (amd, intel) = (amd::gpus(root, machine, warnings), intel::gpus(root, machine));
    let (vendor, mut gpus) = one_vendor([(Vendor::Nvidia, nvidia), (Vendor::Amd, amd), (Vendor::Intel, intel)]);
    match vendor {
        Vendor::Nvidia => {}
        Vendor::Amd => mask::apply_rocm(environment, &mut gpus, warnings),
        Vendor::Intel => mask::apply_level_zero(environment, &mut gpus, warnings),
    }
    if gpus.is_empty() && machine.gpus(Vendor::Nvidia).next().is_none() {
        node.topology.gpus = mask::granted_by_slurm(environment);
        return Ok(());
    }
    // Cards that this job cannot open still have their share of the cores.
    for device in machine.gpus(vendor).filter(|device| vendor == Vendor::Nvidia || !device.is_vga()) {
        if gpus.iter().all(|gpu| gpu.bus_id.as_ref() != Some(&device.bus_id)) {
            gpus.push(Gpu { withheld: Some(Withheld::Denied), ..at(&device.bus_id, 0, device.place.clone()) });
        }
    }
    let is_integrated = |bus_id: &String| vendor == Vendor::Amd && amd::is_integrated(root, machine, bus_id);
    gpus.retain(|gpu| !gpu.bus_id.as_ref().is_some_and(is_integrated));
    (node.topology.vendor, node.topology.gpus) = (vendor, gpus);
    Ok(())
}

/// The vendor that has the most cards, the first among equals.
pub fn one_vendor(found: [(Vendor, Vec<Gpu>); 3]) -> (Vendor, Vec<Gpu>) {
    found.into_iter().min_by_key(|(_, gpus)| Reverse(cards(gpus).len())).unwrap_or_default()
}

/// The positions in `gpus` of each card's devices.
fn cards(gpus: &[Gpu]) -> Vec<Vec<usize>> {
    let positions: Vec<_> = (0..gpus.len()).collect();
    positions
        .chunk_by(|&a, &b| gpus[a].bus_id.is_some() && gpus[a].bus_id == gpus[b].bus_id)
        .map(<[usize]>::to_vec)
        .collect()
}

/// Device number `part` of the card at `bus_id`.
pub fn at(bus_id: &str, part: usize, place: Place) -> Gpu {
    let key = if part == 0 { bus_id.to_owned() } else { format!("{bus_id}-{part}") };
    Gpu { key, bus_id: Some(bus_id.to_owned()), place, ..Gpu::default() }
}

/// Numbers `gpus` in the order given, and names each by its number.
pub fn number(mut gpus: Vec<Gpu>) -> Vec<Gpu> {
    for (index, gpu) in (0u32..).zip(&mut gpus) {
        (gpu.index, gpu.entry) = (Some(index), index.to_string());
    }
    gpus
}

/// Notes a link from `gpu` to the card at `peer`, unless one is known.
pub fn link(gpu: &mut Gpu, peer: &str, bandwidth: u32) {
    if gpu.links.iter().all(|(known, _)| known != peer) {
        gpu.links.push((peer.to_owned(), bandwidth));
    }
}
