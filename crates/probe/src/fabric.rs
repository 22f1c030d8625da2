//! Finds the fabric devices. Their names belong to a network namespace and their ports go up and down, so none of
//! this is cached.

use std::path::Path;

use rlaunch_bind::Nic;

use crate::machine::Machine;
use crate::sysfs;

/// The verbs devices and Slingshot interfaces in the file system under `root`.
pub fn nics(root: &Path, machine: &Machine) -> Vec<Nic> {
    let mut nics = Vec::new();
    let verbs = root.join("sys/class/infiniband");
    for name in sysfs::names(&verbs) {
        let ports = verbs.join(&name).join("ports");
        let is_active = |port| sysfs::text(ports.join(port).join("state")).is_some_and(|state| state.starts_with("4:"));
        // Software devices, such as soft RoCE, stand on no hardware of their own.
        if let Some(bus_id) = sysfs::target(verbs.join(&name).join("device")) {
            nics.push(Nic { name, up: sysfs::names(&ports).into_iter().any(is_active), place: machine.place(&bus_id) });
        }
    }
    for device in machine.devices.iter().filter(|device| device.is_slingshot()) {
        let interfaces = sysfs::pci(root, &device.bus_id).join("net");
        for name in sysfs::names(&interfaces) {
            let up = sysfs::text(interfaces.join(&name).join("operstate")).is_some_and(|state| state == "up");
            nics.push(Nic { name, up, place: device.place.clone() });
        }
    }
    nics
}
