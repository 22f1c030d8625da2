//! AMD GPUs, in the order of the kernel's KFD nodes, which is ROCm's and not that of the PCI bus.

use std::collections::HashMap;
use std::path::Path;

use rlaunch_bind::{Gpu, Vendor};

use crate::machine::{self, Machine};
use crate::sysfs;

/// The `type` of a link that is XGMI.
const XGMI: u64 = 11;

/// The GPUs and partitions that ROCm could open.
pub fn gpus(root: &Path, machine: &Machine, warnings: &mut Vec<String>) -> Vec<Gpu> {
    if machine.gpus(Vendor::Amd).next().is_none() {
        return Vec::new();
    }
    if !sysfs::may_open(root.join("dev/kfd")) {
        if machine.gpus(Vendor::Amd).any(|device| !device.is_vga() && !is_integrated(root, machine, &device.bus_id)) {
            warnings.push("the AMD GPUs are not used, because /dev/kfd cannot be opened; is amdgpu loaded, and the user in the render group?".into());
        }
        return Vec::new();
    }
    let folder = root.join("sys/class/kfd/kfd/topology/nodes");
    let mut cards: HashMap<String, String> = HashMap::new();
    let mut gpus: Vec<Gpu> = Vec::new();
    let mut nodes = Vec::new();
    for node in sysfs::names(&folder) {
        // The kernel refuses the properties of a device that the cgroup denies.
        let properties = Properties::read(&folder.join(&node));
        if properties.get("simd_count") == 0 {
            continue;
        }
        // A partition has its number in place of the PCI function.
        let (domain, location) = (properties.get("domain") as u32, properties.get("location_id") as u32);
        let address = |function| machine::bus_id(domain, location >> 8, location >> 3 & 31, function);
        let function = location & 7;
        let (bus_id, stated) = match machine.device(&address(function)) {
            Some(_) => (address(function), 0),
            None => (address(0), function as usize),
        };
        // Counting alone would give a partition another key in a job that is denied those before it.
        let part = stated.max(cards.values().filter(|known| **known == bus_id).count());
        if sysfs::may_open(root.join(format!("dev/dri/renderD{}", properties.get("drm_render_minor")))) {
            let uuid = Some(properties.get("unique_id")).filter(|&id| id != 0).map(|id| format!("GPU-{id:016x}"));
            let model = sysfs::text(sysfs::pci(root, &bus_id).join("product_name")).filter(|name| !name.is_empty());
            gpus.push(Gpu { uuid, model, ..super::at(&bus_id, part, machine.place(&bus_id)) });
            nodes.push(node.clone());
        }
        cards.insert(node, bus_id);
    }
    for (gpu, node) in gpus.iter_mut().zip(&nodes).filter(|_| nodes.len() > 2) {
        let links = folder.join(node).join("io_links");
        for link in sysfs::names(&links).iter().map(|link| Properties::read(&links.join(link))) {
            if let Some(peer) = cards.get(&link.get("node_to").to_string()).filter(|_| link.get("type") == XGMI) {
                super::link(gpu, peer, link.get("max_bandwidth").max(1) as u32);
            }
        }
    }
    super::number(gpus)
}

/// Whether the GPU at `bus_id` is a desktop processor's own graphics, whose slot it has in common with the
/// processor's other functions. ROCm counts it, but it is no match for a rank.
pub fn is_integrated(root: &Path, machine: &Machine, bus_id: &str) -> bool {
    let neighbour = format!("{}2", bus_id.trim_end_matches(|last| last != '.'));
    machine.device(bus_id).is_some_and(|device| device.class != 0x1200)
        && sysfs::text(sysfs::pci(root, &neighbour).join("vendor")).is_some_and(|vendor| vendor == "0x1022")
}

/// A KFD `properties` file, which has a name and a number on each line.
struct Properties(String);

impl Properties {
    fn read(folder: &Path) -> Self {
        Self(sysfs::text(folder.join("properties")).unwrap_or_default())
    }

    fn get(&self, name: &str) -> u64 {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).unwrap_or(0)
    }
}
