//! NVIDIA GPUs, as CUDA numbers them under `CUDA_DEVICE_ORDER=PCI_BUS_ID`.

use std::path::Path;

use nvml_wrapper::enum_wrappers::device::ComputeMode;
use rlaunch_bind::{Gpu, Vendor, Withheld};

use super::mask::{self, CUDA};
use super::nvml::{self, Card, Unit};
use crate::environment::Environment;
use crate::machine::Machine;
use crate::{DriverFault, Node, ProbeError, sysfs};

/// The GPUs that CUDA could open. Also fills in the driver, the busy GPUs and the warnings of `node`.
pub fn gpus(
    root: &Path,
    machine: &Machine,
    environment: &Environment,
    node: &mut Node,
) -> Result<Vec<Gpu>, ProbeError> {
    // A node that hides its GPUs needs no working driver.
    let is_needed = || environment.get(CUDA).is_none_or(|mask| !mask::hides_all(mask));
    let (driver, mut inventory) = match nvml::inventory(environment.driver_timeout()) {
        Ok(found) => found,
        // CPU nodes often have the GPU nodes' image, libraries and all.
        Err(DriverFault::NoLibrary | DriverFault::NotLoaded) if !has_hardware(root, machine) => return Ok(Vec::new()),
        Err(_) if !is_needed() => return Ok(Vec::new()),
        Err(fault) => return Err(fault.into()),
    };
    node.driver = Some(driver);
    if inventory.cards.is_empty() && is_needed() {
        // A scheduler's cgroup hides from the driver the GPUs that it did not grant.
        let unexplained = inventory.denied == 0 && !environment.is_scheduled() && has_hardware(root, machine);
        if unexplained || !inventory.lost.is_empty() {
            return Err(DriverFault::NoGpu.into());
        }
        if inventory.denied > 0 && !environment.is_scheduled() {
            node.topology.warnings.push("this user may open none of the NVIDIA GPUs; check /dev/nvidia*".into());
        }
    }
    let mask = environment.get(CUDA).unwrap_or_default();
    let has_indexes = mask::entries(mask).any(|entry| entry.parse::<u32>().is_ok());
    if has_indexes && !inventory.lost.is_empty() {
        let problem =
            "cannot be trusted, because a GPU has failed and the others' numbers may have moved; see nvidia-smi";
        return Err(ProbeError::Mask { name: CUDA, value: mask.to_owned(), problem });
    }
    let warnings = &mut node.topology.warnings;
    warnings.extend(
        inventory
            .lost
            .iter()
            .map(|(index, why)| format!("GPU {index} of nvidia-smi has failed and is not used: {why}")),
    );

    inventory.cards.sort_by(|a, b| a.bus_id.cmp(&b.bus_id));
    let mps = environment.uses_mps();
    let numbers_mislead = mps
        || !inventory.lost.is_empty()
        || inventory.cards.iter().any(|card| card.instances.is_some() || card.bus_id.is_none())
        || mask::entries(mask).any(|entry| entry.starts_with("GPU-") || entry.starts_with("MIG-"));
    let mut gpus = Vec::new();
    for card in &inventory.cards {
        let units = card.instances.as_deref().filter(|instances| !instances.is_empty());
        for unit in units.unwrap_or(std::slice::from_ref(&card.whole)) {
            node.busy.extend((unit.processes > 0).then(|| (unit.key.clone(), unit.processes)));
            gpus.push(describe(machine, card, unit, mps));
        }
    }
    let mut gpus = super::number(gpus);
    for gpu in gpus.iter_mut().filter(|_| numbers_mislead) {
        gpu.entry = gpu.uuid.clone().unwrap_or_default();
    }
    let uuids: Vec<_> = inventory.cards.iter().map(|card| card.whole.uuid.as_str()).collect();
    mask::apply_cuda(environment, &uuids, &mut gpus, warnings)?;
    Ok(gpus)
}

fn describe(machine: &Machine, card: &Card, unit: &Unit, mps: bool) -> Gpu {
    let withheld = match &card.instances {
        Some(instances) if instances.is_empty() => Some(Withheld::Unpartitioned),
        _ => (card.mode == ComputeMode::Prohibited).then_some(Withheld::Prohibited),
    };
    Gpu {
        key: unit.key.clone(),
        bus_id: card.bus_id.clone(),
        uuid: Some(unit.uuid.clone()),
        model: unit.model.clone(),
        place: card.bus_id.as_ref().map(|bus_id| machine.place(bus_id)).unwrap_or_default(),
        links: card.links.clone().into_iter().collect(),
        // An MPS server is the one process, on behalf of all.
        exclusive: card.mode == ComputeMode::ExclusiveProcess && !mps,
        withheld,
        ..Gpu::default()
    }
}

/// Whether there is a GPU that NVIDIA's driver should serve, and not one left to a virtual machine or a desktop.
fn has_hardware(root: &Path, machine: &Machine) -> bool {
    let driver = |bus_id| sysfs::target(sysfs::pci(root, bus_id).join("driver"));
    machine.gpus(Vendor::Nvidia).any(|device| driver(&device.bus_id).is_none_or(|driver| driver == "nvidia"))
        || root.join("dev/nvidiactl").exists()
}
