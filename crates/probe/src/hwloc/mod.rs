//! Turns what hwloc finds into our own types. No hwloc object leaves this module.

mod hooks;
pub mod recording;

use std::error::Error;

use hwlocality::cpu::cpuset::CpuSet;
use hwlocality::object::TopologyObject;
use hwlocality::object::attributes::ObjectAttributes;
use hwlocality::object::types::ObjectType;
use hwlocality::topology::builder::{BuildFlags, TypeFilter};
use rlaunch_bind::{Core, IdSet, Place};

pub use hooks::PCI_LOCALITY;

use crate::machine::{self, Device, Machine};

/// Reads this machine, also the parts that the caller may not use.
pub fn this_machine() -> Result<Machine, Box<dyn Error>> {
    let mut builder = hwlocality::Topology::builder()
        .with_flags(BuildFlags::INCLUDE_DISALLOWED)?
        .with_type_filter(ObjectType::Bridge, TypeFilter::KeepImportant)?
        .with_type_filter(ObjectType::PCIDevice, TypeFilter::KeepImportant)?;
    if cfg!(target_arch = "x86_64") {
        // It visits every CPU in turn, to learn nothing that Linux has not told.
        builder = builder.without_component("x86")?;
    }
    Ok(machine(&builder.build()?))
}

fn machine(topology: &hwlocality::Topology) -> Machine {
    let cores = cores(topology);
    let devices = topology.objects_with_type(ObjectType::PCIDevice).filter_map(|object| device(object, &cores));
    let mut devices: Vec<_> = devices.collect();
    devices.sort_by(|a, b| (a.bus_id.len(), &a.bus_id).cmp(&(b.bus_id.len(), &b.bus_id)));
    Machine { cores, devices }
}

fn ids(cpus: &CpuSet) -> IdSet {
    // A recording may hold a set without end.
    cpus.iter_set().take(cpus.weight().unwrap_or(0)).map(|cpu| usize::from(cpu) as u32).collect()
}

fn cpus_of(object: &TopologyObject) -> IdSet {
    object.cpuset().map(|cpus| ids(&cpus)).unwrap_or_default()
}

fn cores(topology: &hwlocality::Topology) -> Vec<Core> {
    // hwloc gives HBM, CXL and GPU memory the CPUs that are near it. Linux numbers those nodes after the ones
    // that really have CPUs, so a core's own node is the first that claims it.
    let nodes = topology.objects_with_type(ObjectType::NUMANode);
    let mut nodes: Vec<_> = nodes.filter_map(|node| Some((node.os_index()? as u32, cpus_of(node)))).collect();
    nodes.sort_by_key(|node| node.0);

    let mut cores: Vec<Core> = Vec::new();
    for thread in topology.objects_with_type(ObjectType::PU) {
        let above = |kind| thread.ancestors().find(|object| object.object_type() == kind);
        let cpus = cpus_of(above(ObjectType::Core).unwrap_or(thread));
        if !cpus.is_empty() && cores.last().is_none_or(|last| last.cpus != cpus) {
            cores.push(Core {
                package: above(ObjectType::Package).map_or(0, |package| package.logical_index() as u32),
                numa: nodes.iter().find(|node| cpus.intersects(&node.1)).map(|node| node.0),
                l3: above(ObjectType::L3Cache).map(|cache| cache.logical_index() as u32),
                cpus,
            });
        }
    }
    cores
}

fn bus_id(object: &TopologyObject) -> Option<String> {
    let Some(ObjectAttributes::PCIDevice(pci)) = object.attributes() else { return None };
    Some(machine::bus_id(pci.domain().into(), pci.bus_id().into(), pci.bus_device().into(), pci.function().into()))
}

fn device(object: &TopologyObject, cores: &[Core]) -> Option<Device> {
    let Some(ObjectAttributes::PCIDevice(pci)) = object.attributes() else { return None };
    let matters = matches!(pci.class_id(), 0x0200..=0x03ff | 0x0c06 | 0x1200);
    let bus_id = bus_id(object).filter(|_| matters)?;
    Some(Device { bus_id, vendor: pci.vendor_id(), class: pci.class_id(), place: place(object, cores) })
}

fn place(object: &TopologyObject, cores: &[Core]) -> Place {
    let mut path: Vec<_> = object.ancestors().map(|above| above.global_persistent_index() as u32).collect();
    path.reverse();
    let cpus = object.ancestors().map(cpus_of).find(|cpus| !cpus.is_empty()).unwrap_or_default();
    let local = cores.iter().filter(|core| core.cpus.intersects(&cpus));
    let packages: IdSet = local.clone().map(|core| core.package).collect();
    let numa: IdSet = local.clone().filter_map(|core| core.numa).collect();
    // Firmware that does not say where a device is leaves it attached to the whole machine.
    if local.count() == cores.len() && (packages.len() > 1 || numa.len() > 1) {
        return Place { path, ..Place::default() };
    }
    Place { cpus, packages, numa, path }
}
