//! Intel GPUs, tile by tile in PCI order, as Level Zero numbers them in its flat hierarchy.

use std::path::Path;

use rlaunch_bind::{Gpu, Vendor};

use crate::machine::Machine;
use crate::sysfs;

/// The tiles that Level Zero could open.
pub fn gpus(root: &Path, machine: &Machine) -> Vec<Gpu> {
    let mut gpus = Vec::new();
    for device in machine.gpus(Vendor::Intel) {
        let folder = sysfs::pci(root, &device.bus_id);
        let files = sysfs::names(folder.join("drm"));
        if !files.iter().any(|file| file.starts_with("renderD") && sysfs::may_open(root.join("dev/dri").join(file))) {
            continue;
        }
        // The xe driver lists tiles with the PCI function, and i915 with the DRM card.
        let count = |folder: &Path, prefix| sysfs::names(folder).iter().filter(|name| name.starts_with(prefix)).count();
        let of_i915: usize = files.iter().map(|file| count(&folder.join("drm").join(file).join("gt"), "gt")).sum();
        let tiles = count(&folder, "tile").max(of_i915).max(1);
        gpus.extend((0..tiles).map(|tile| super::at(&device.bus_id, tile, device.place.clone())));
    }
    super::number(gpus)
}
