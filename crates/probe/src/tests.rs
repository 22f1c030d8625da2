//! Discovery on stand-in sysfs trees, for hardware that test machines lack.

use std::fs;
use std::os::unix::fs::symlink;

use rlaunch_bind::{Place, Policy, Vendor, bind};
use tempfile::TempDir;

use super::*;
use crate::machine::Device;

/// Two packages of four cores, with devices to be added.
struct Bench {
    root: TempDir,
    machine: Machine,
}

impl Bench {
    fn new() -> Self {
        let core = |cpu| Core { cpus: IdSet::from_iter([cpu]), package: cpu / 4, numa: Some(cpu / 4), l3: None };
        Self {
            root: TempDir::new().unwrap(),
            machine: Machine { cores: (0..8).map(core).collect(), devices: Vec::new() },
        }
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn plug(&mut self, bus: u32, vendor: u16, class: u16, package: u32) -> String {
        let (bus_id, only) = (machine::bus_id(0, bus, 0, 0), IdSet::from_iter([package]));
        let cpus = (package * 4..package * 4 + 4).collect();
        let place = Place { cpus, packages: only.clone(), numa: only, path: vec![0, 1 + package] };
        self.machine.devices.push(Device { bus_id: bus_id.clone(), vendor, class, place });
        self.write(&format!("sys/bus/pci/devices/{bus_id}/vendor"), &format!("{vendor:#x}"));
        format!("sys/bus/pci/devices/{bus_id}")
    }

    /// Adds the KFD node `node`, which may be opened if `granted`.
    fn kfd(&self, node: u32, location: u32, granted: bool) {
        let properties = format!(
            "simd_count 8\nlocation_id {location}\ndomain 0\ndrm_render_minor {}\nunique_id {}\n",
            127 + node,
            0xa0 + node
        );
        self.write(&format!("sys/class/kfd/kfd/topology/nodes/{node}/properties"), &properties);
        self.write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\n");
        self.write("dev/kfd", "");
        if granted {
            self.write(&format!("dev/dri/renderD{}", 127 + node), "");
        }
    }

    /// Four AMD GPUs that ROCm numbers against the order of the bus.
    fn amd() -> Self {
        let mut bench = Self::new();
        for card in 0..4 {
            bench.plug(0x10 + card, 0x1002, 0x0380, card / 2);
            bench.kfd(4 - card, (0x10 + card) << 8, true);
        }
        bench
    }

    fn survey(&self, variables: &[(&'static str, &str)], cpus: &str) -> Result<Topology, ProbeError> {
        let environment = Environment(variables.iter().map(|&(name, value)| (name, value.to_owned())).collect());
        Ok(survey(self.root.path(), &self.machine, &environment, &cpus.parse().unwrap(), true)?.topology)
    }

    /// The mask, bus and CPUs of each rank, with one rank for each usable GPU.
    fn plan(&self, variables: &[(&'static str, &str)], cpus: &str) -> Vec<String> {
        let (topology, policy) = (self.survey(variables, cpus).unwrap(), Policy::default());
        let ranks = rlaunch_bind::usable_gpus(&topology, &policy).unwrap().len() as u32;
        let line = |rank: &rlaunch_bind::Binding| {
            format!("{} {} {}", rank.variables[0].1, &rank.gpus[0].key[5..7], rank.cpus.as_ref().unwrap())
        };
        bind(&topology, &policy, ranks, &Busy::new()).unwrap().ranks.iter().map(line).collect()
    }
}

#[test]
fn amd_gpus_are_numbered_in_kfd_order() {
    let bench = Bench::amd();
    assert_eq!(bench.survey(&[], "0-7").unwrap().vendor, Vendor::Amd);
    assert_eq!(bench.plan(&[], "0-7"), ["0 13 6-7", "1 12 4-5", "2 11 2-3", "3 10 0-1"]);
}

#[test]
fn amd_masks_fold_into_one() {
    let bench = Bench::amd();
    let (rocr, hip) = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES");
    assert_eq!(bench.plan(&[(rocr, "3,1"), (hip, "0")], "0-7"), ["3 10 0-1"]);
    assert_eq!(bench.plan(&[(rocr, "2,3"), ("CUDA_VISIBLE_DEVICES", "2,3")], "0-7"), ["2 11 2-3", "3 10 0-1"]);
    assert_eq!(bench.plan(&[(rocr, "GPU-00000000000000a2")], "0-7"), ["1 12 4-5"]);
    let plan = bind(&bench.survey(&[(hip, "1")], "0-7").unwrap(), &Policy::default(), 1, &Busy::new()).unwrap();
    assert!(plan.unset.contains(&hip.to_owned()));
}

#[test]
fn other_jobs_gpus_keep_their_cores_unless_this_job_has_its_own() {
    let mut bench = Bench::new();
    for card in 0..2 {
        bench.plug(0x10 + card, 0x1002, 0x0380, 0);
        bench.kfd(1 + card, (0x10 + card) << 8, card == 1);
    }
    assert_eq!(bench.plan(&[], "0-7"), ["0 11 2-3"]);
    assert_eq!(bench.plan(&[], "1-3"), ["0 11 1-3"]);
}

#[test]
fn partitions_are_devices_and_integrated_graphics_is_not() {
    let mut bench = Bench::new();
    bench.plug(0x05, 0x1002, 0x0300, 0);
    bench.write("sys/bus/pci/devices/0000:05:00.2/vendor", "0x1022");
    bench.kfd(1, 0x0500, true);
    bench.plug(0x10, 0x1002, 0x1200, 1);
    (0..2).for_each(|part| bench.kfd(2 + part, 0x1000 + part, true));
    assert_eq!(bench.plan(&[], "0-7"), ["1 10 4-5", "2 10 6-7"]);
}

#[test]
fn a_partition_keeps_its_key_when_the_others_are_denied() {
    let mut bench = Bench::new();
    bench.plug(0x10, 0x1002, 0x1200, 0);
    bench.kfd(3, 0x1002, true);
    let gpus = bench.survey(&[], "0-7").unwrap().gpus;
    assert_eq!(gpus.iter().map(|gpu| (&*gpu.entry, &*gpu.key)).collect::<Vec<_>>(), [("0", "0000:10:00.0-2")]);
}

#[test]
fn intel_tiles_are_numbered_flat_whatever_the_inherited_hierarchy() {
    let mut bench = Bench::new();
    for card in 0..2 {
        let folder = bench.plug(0x10 + card, 0x8086, 0x0380, card);
        bench.write(&format!("{folder}/drm/renderD{}/dev", 128 + card), "");
        bench.write(&format!("dev/dri/renderD{}", 128 + card), "");
        (0..2).for_each(|tile| bench.write(&format!("{folder}/drm/card{card}/gt/gt{tile}/id"), ""));
    }
    let (mask, composite) = ("ZE_AFFINITY_MASK", ("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"));
    assert_eq!(bench.plan(&[(mask, "1")], "0-7"), ["1 10 2-3"]);
    assert_eq!(bench.plan(&[(mask, "1"), composite], "0-7"), ["2 11 4-5", "3 11 6-7"]);
    assert_eq!(bench.plan(&[(mask, "1.1"), composite], "0-7"), ["3 11 6-7"]);
}

#[test]
fn an_nvidia_gpu_is_never_overlooked_unless_it_is_not_for_cuda() {
    let mut bench = Bench::new();
    let folder = bench.plug(0x10, 0x10de, 0x0302, 0);
    match bench.survey(&[], "0-7") {
        // The test machine has a working driver of its own.
        Ok(topology) => assert!(topology.gpus.iter().any(|gpu| gpu.uuid.is_some())),
        Err(error) => assert!(matches!(error, ProbeError::Driver(_)), "{error}"),
    }
    assert!(bench.survey(&[("CUDA_VISIBLE_DEVICES", "")], "0-7").is_ok());
    symlink("../drivers/vfio-pci", bench.root.path().join(folder).join("driver")).unwrap();
    assert!(bench.survey(&[], "0-7").is_ok());
}

#[test]
fn fabric_devices_are_found_with_their_port_state() {
    let mut bench = Bench::new();
    for (bus, name, state) in [(0x20, "mlx5_0", "1: DOWN"), (0x21, "mlx5_1", "4: ACTIVE")] {
        let folder = bench.plug(bus, 0x15b3, 0x0207, bus - 0x20);
        bench.write(&format!("sys/class/infiniband/{name}/ports/1/state"), state);
        symlink(folder, bench.root.path().join(format!("sys/class/infiniband/{name}/device"))).unwrap();
    }
    let folder = bench.plug(0x30, 0x17db, 0x0200, 0);
    bench.write(&format!("{folder}/net/hsn0/operstate"), "up\n");
    let plan = bind(&bench.survey(&[], "0-7").unwrap(), &Policy::default(), 2, &Busy::new()).unwrap();
    assert_eq!(plan.ranks.iter().map(|rank| rank.nic.as_deref().unwrap()).collect::<Vec<_>>(), ["hsn0", "mlx5_1"]);
}

#[test]
fn the_cache_is_refused_once_the_machine_may_differ() {
    let bench = Bench::new();
    let open = || Cache::new(bench.root.path(), bench.root.path());
    assert!(open().is_none());
    bench.write("proc/sys/kernel/random/boot_id", "first");
    let changes = [
        ("proc/sys/kernel/random/boot_id", "second"),
        ("sys/devices/system/cpu/online", "0-3"),
        ("sys/devices/system/node/online", "0"),
        ("sys/bus/pci/devices/0000:10:00.0/vendor", ""),
        ("machine", "the file of another build"),
    ];
    for (file, text) in changes {
        open().unwrap().write(&bench.machine).unwrap();
        assert_eq!(open().unwrap().read().as_ref(), Some(&bench.machine));
        bench.write(file, text);
        assert_eq!(open().unwrap().read(), None, "{file}");
    }
}

#[test]
fn a_cache_written_under_one_affinity_serves_another() {
    let (folder, all) = (TempDir::new().unwrap(), affinity(0).unwrap());
    let first: IdSet = all.iter().take(1).collect();
    set_affinity(&first).unwrap();
    assert_eq!(discover(false, Some(folder.path())).unwrap().topology.cpus(), first);
    set_affinity(&all).unwrap();
    assert!(folder.path().join("machine").is_file());
    assert_eq!(discover(false, Some(folder.path())).unwrap().topology, discover(false, None).unwrap().topology);
}
