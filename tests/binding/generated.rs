//! The properties on machines drawn from a seed.

use fastrand::Rng;
use rlaunch_bind::{Core, Gpu, IdSet, Nic, Place, Policy, Topology, Withheld};

use super::{cpus, gpus, plan, properties};

/// Cores in `shape` (packages, NUMA nodes in each, L3 caches in each, cores in each), numbered as x86 does.
fn cores([packages, nodes, caches, each]: [u32; 4], threads: u32) -> Vec<Core> {
    let count = packages * nodes * caches * each;
    let core = |number: u32| Core {
        cpus: (0..threads).map(|thread| number + thread * count).collect(),
        package: number / (nodes * caches * each),
        numa: Some(number / (caches * each)),
        l3: Some(number / each),
    };
    (0..count).map(core).collect()
}

/// The package (`depth` 1), NUMA node (2) or cache (3) of `home`, or an unknown place (0).
fn place(cores: &[Core], home: &Core, depth: usize) -> Place {
    let path = |core: &Core| [core.package, core.numa.unwrap(), core.l3.unwrap()][..depth].to_vec();
    let local: Vec<_> = cores.iter().filter(|core| depth > 0 && path(core) == path(home)).collect();
    Place {
        cpus: IdSet::union(local.iter().map(|core| &core.cpus)),
        packages: local.iter().map(|core| core.package).collect(),
        numa: local.iter().filter_map(|core| core.numa).collect(),
        path: path(home),
    }
}

fn gpu(index: u32, place: Place) -> Gpu {
    let bus_id = format!("0000:{index:02x}:00.0");
    Gpu {
        index: Some(index),
        entry: index.to_string(),
        key: bus_id.clone(),
        bus_id: Some(bus_id),
        place,
        ..Gpu::default()
    }
}

fn draw(rng: &mut Rng) -> Topology {
    let cores = cores([rng.u32(1..=3), rng.u32(1..=3), rng.u32(1..=2), rng.u32(1..=4)], rng.u32(1..=2));
    let usual_depth = rng.usize(0..=3);
    let somewhere = |rng: &mut Rng| {
        let depth = if rng.u8(..5) == 0 { rng.usize(0..=3) } else { usual_depth };
        place(&cores, &cores[rng.usize(..cores.len())], depth)
    };
    let mut gpus: Vec<_> = (0..rng.u32(0..=8)).map(|index| gpu(index, somewhere(rng))).collect();
    let keys: Vec<_> = gpus.iter().map(|gpu| gpu.key.clone()).collect();
    let is_linked = rng.bool();
    for gpu in &mut gpus {
        gpu.withheld = (rng.u8(..8) == 0).then_some(Withheld::Masked);
        gpu.links = keys.iter().filter(|_| is_linked).map(|peer| (peer.clone(), rng.u32(0..3))).collect();
    }
    let nics = (0..rng.u32(0..4)).map(|number| Nic {
        name: format!("mlx5_{number}"),
        up: rng.u8(..4) > 0,
        place: somewhere(rng),
    });
    let nics = nics.collect();
    let memory = (0..9).filter(|_| rng.u8(..8) > 0).collect();
    let mut topology = Topology { cores, memory, gpus, nics, ..Topology::default() };
    let (all, odds) = (topology.cpus(), [1.0, 1.0, 0.8, 0.2][rng.usize(..4)]);
    let kept = rng.u32(..all.len() as u32);
    topology.restrict(&all.iter().filter(|&cpu| cpu == kept || rng.f64() < odds).collect());
    topology
}

#[test]
fn the_properties_hold_on_generated_machines() {
    for seed in 0..120 {
        properties::check(&format!("seed {seed}"), &draw(&mut Rng::with_seed(seed)));
    }
}

#[test]
fn a_machine_may_have_more_than_1024_cpus() {
    let cores = cores([4, 1, 8, 24], 2);
    let gpus = (0..4).map(|index| gpu(index, place(&cores, &cores[index as usize * 192], 1))).collect();
    let topology = Topology { cores, gpus, ..Topology::default() };
    assert_eq!(cpus(&plan(&topology, &Policy::default(), 4))[3], "576-767,1344-1535");
}

#[test]
fn the_best_linked_gpus_beat_the_best_spread() {
    let cores = cores([2, 1, 1, 4], 1);
    let mut all: Vec<_> = (0..4).map(|index| gpu(index, place(&cores, &cores[index as usize * 2], 1))).collect();
    all[2].links = vec![(all[3].key.clone(), 4)];
    all[0].links = vec![(all[1].key.clone(), 2), (all[2].key.clone(), 1)];
    let topology = Topology { cores, gpus: all, ..Topology::default() };
    assert_eq!(gpus(&plan(&topology, &Policy::default(), 2)), ["2", "3"]);
    assert_eq!(gpus(&plan(&topology, &Policy::default(), 3)), ["0", "2", "3"]);
}
