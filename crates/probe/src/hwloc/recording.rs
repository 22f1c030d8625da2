//! Reads a machine from hwloc's XML, where what a driver would tell comes from the recorded OS devices.

use hwlocality::object::TopologyObject;
use hwlocality::object::attributes::ObjectAttributes;
use hwlocality::object::types::{OSDeviceType, ObjectType};
use hwlocality::topology::builder::{BuildFlags, TypeFilter};
use rlaunch_bind::{Gpu, Nic, Topology, Vendor};

use super::{bus_id, ids};
use crate::gpu;
use crate::machine::{Device, Machine};

/// The topology in `xml`, if hwloc can read it. hwloc crashes on some malformed input.
pub fn parse(xml: &str) -> Option<Topology> {
    let builder = hwlocality::Topology::builder().with_flags(BuildFlags::INCLUDE_DISALLOWED).ok()?;
    let recorded = builder.with_io_type_filter(TypeFilter::KeepAll).ok()?.from_xml(xml).ok()?.build().ok()?;
    let machine = super::machine(&recorded);
    let objects: Vec<_> =
        recorded.objects_with_type(ObjectType::PCIDevice).map(|object| (bus_id(object), object)).collect();
    let find =
        |device: &Device| objects.iter().find(|(id, _)| id.as_ref() == Some(&device.bus_id)).map(|found| found.1);
    let functions: Vec<_> =
        machine.devices.iter().filter_map(|device| Some(Function { device, object: find(device)? })).collect();

    let (vendor, mut gpus) = gpu::one_vendor(gpu::VENDORS.map(|vendor| (vendor, gpus(&functions, vendor))));
    add_links(&recorded, &mut gpus);
    let allowed_nodes = recorded.allowed_nodeset();
    let memory = machine.numa_nodes().iter().filter(|&node| allowed_nodes.is_set(node as usize)).collect();
    let nics = functions.iter().filter_map(Function::nic).collect();
    let Machine { cores, .. } = machine;
    let mut topology = Topology { cores, memory, vendor, gpus, nics, ..Topology::default() };
    topology.restrict(&ids(&recorded.allowed_cpuset()));
    Some(topology).filter(|topology| !topology.cores.is_empty())
}

/// A PCI function with what was recorded about it.
struct Function<'a> {
    device: &'a Device,
    object: &'a TopologyObject,
}

impl Function<'_> {
    /// The OS devices that are called `prefix` and a number, with that number.
    fn numbered(&self, prefix: &str) -> Vec<(u32, &TopologyObject)> {
        let number = |child| name(child)?.strip_prefix(prefix)?.parse().ok();
        self.object.io_children().filter_map(|child| Some((number(child)?, child))).collect()
    }

    fn computes(&self) -> bool {
        let runtime = |name: &str| ["rsmi", "ze", "opencl", "renderD"].iter().any(|prefix| name.starts_with(prefix));
        !self.device.is_vga() || self.object.io_children().filter_map(name).any(runtime)
    }

    fn nic(&self) -> Option<Nic> {
        let of_kind = |kind| {
            let is = |child: &&TopologyObject| matches!(child.attributes(), Some(ObjectAttributes::OSDevice(os)) if os.device_type() == kind);
            self.object.io_children().find(is)
        };
        let slingshot = || of_kind(OSDeviceType::Network).filter(|_| self.device.is_slingshot());
        let port = of_kind(OSDeviceType::OpenFabrics).or_else(slingshot)?;
        let states: Vec<_> = (0..=4).filter_map(|number| info(port, &format!("Port{number}State"))).collect();
        let up = states.is_empty() || states.iter().any(|state| state == "4");
        Some(Nic { name: name(port)?.to_owned(), up, place: self.device.place.clone() })
    }
}

fn name(object: &TopologyObject) -> Option<&str> {
    object.name()?.to_str().ok()
}

fn info(object: &TopologyObject, key: &str) -> Option<String> {
    Some(object.info(key)?.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

/// The devices of `vendor`, numbered as its runtime would.
fn gpus(functions: &[Function<'_>], vendor: Vendor) -> Vec<Gpu> {
    let mut found = Vec::new();
    for function in functions.iter().filter(|function| function.device.gpu_vendor() == Some(vendor)) {
        // One entry for each device of the function, with its place in the runtime's order if that is not PCI order.
        let mut parts: Vec<Option<u32>> = match vendor {
            Vendor::Nvidia => vec![None],
            _ if !function.computes() => continue,
            Vendor::Amd => function.numbered("rsmi").iter().map(|&(number, _)| Some(number)).collect(),
            Vendor::Intel => {
                function.numbered("ze").iter().flat_map(|(_, card)| card.io_children()).map(|_| None).collect()
            }
        };
        parts.resize(parts.len().max(1), None);
        let about = |key| function.object.io_children().find_map(|child| info(child, key));
        let model =
            about("GPUModel").or_else(|| about("LevelZeroModel")).or_else(|| info(function.object, "PCIDevice"));
        for (part, order) in parts.into_iter().enumerate() {
            let gpu = gpu::at(&function.device.bus_id, part, function.device.place.clone());
            found.push((order, Gpu { model: model.clone(), uuid: about("NVIDIAUUID"), ..gpu }));
        }
    }
    found.sort_by_key(|(order, _)| order.unwrap_or(u32::MAX));
    gpu::number(found.into_iter().map(|(_, gpu)| gpu).collect())
}

fn add_links(recorded: &hwlocality::Topology, gpus: &mut [Gpu]) {
    for kind in ["NVLinkBandwidth", "XGMIBandwidth", "XeLinkBandwidth"] {
        for matrix in recorded.distances_with_name(kind).into_iter().flatten() {
            let card = |object: &TopologyObject| object.ancestors().find_map(bus_id);
            let ends: Vec<_> = matrix.objects().map(|object| object.and_then(card)).collect();
            for (from, row) in ends.iter().zip(matrix.distances().chunks(ends.len().max(1))) {
                let peers = ends.iter().zip(row).filter(|&(to, &bandwidth)| to != from && bandwidth > 0);
                let links: Vec<_> =
                    peers.filter_map(|(to, &bandwidth)| Some((to.clone()?, bandwidth as u32))).collect();
                for gpu in gpus.iter_mut().filter(|gpu| gpu.bus_id == *from) {
                    links.iter().for_each(|(peer, bandwidth)| gpu::link(gpu, peer, *bandwidth));
                }
            }
        }
    }
}
