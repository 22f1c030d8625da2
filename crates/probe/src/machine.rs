//! A machine's hardware, whoever asks: what hwloc finds and the cache keeps.

use rlaunch_bind::{Core, IdSet, Place, Vendor};
use serde::{Deserialize, Serialize};

/// Every core, and the PCI devices that matter to a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cores: Vec<Core>,
    /// Display, accelerator and network functions, in bus order.
    pub devices: Vec<Device>,
}

impl Machine {
    pub fn device(&self, bus_id: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.bus_id == bus_id)
    }

    /// Where the device at `bus_id` is attached, as far as that is known.
    pub fn place(&self, bus_id: &str) -> Place {
        self.device(bus_id).map(|device| device.place.clone()).unwrap_or_default()
    }

    /// The devices that may be GPUs of `vendor`.
    pub fn gpus(&self, vendor: Vendor) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter(move |device| device.gpu_vendor() == Some(vendor))
    }

    /// The NUMA nodes that have CPUs.
    pub fn numa_nodes(&self) -> IdSet {
        self.cores.iter().filter_map(|core| core.numa).collect()
    }
}

/// One PCI function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub bus_id: String,
    pub vendor: u16,
    pub class: u16,
    pub place: Place,
}

impl Device {
    /// Whose GPU it is. The display adapters of BMCs come from other vendors, but see [`Self::is_vga`].
    pub fn gpu_vendor(&self) -> Option<Vendor> {
        match (self.vendor, self.class) {
            (0x10de, 0x0300..=0x03ff) => Some(Vendor::Nvidia),
            (0x1002, 0x0300..=0x03ff | 0x1200) => Some(Vendor::Amd),
            // Intel's integrated graphics always has this address.
            (0x8086, 0x0300..=0x03ff) if self.bus_id != "0000:00:02.0" => Some(Vendor::Intel),
            _ => None,
        }
    }

    /// Whether its class is that of a desktop card, which an old server's console adapter has too.
    pub fn is_vga(&self) -> bool {
        self.class == 0x0300
    }

    /// Whether it is a Slingshot NIC, which has no verbs device. Cray's vendor id marks it.
    pub fn is_slingshot(&self) -> bool {
        self.vendor == 0x17db && self.class >> 8 == 0x02
    }
}

/// A PCI address as Linux writes it.
pub fn bus_id(domain: u32, bus: u32, device: u32, function: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}
