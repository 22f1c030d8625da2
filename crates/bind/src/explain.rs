//! Puts a binding into words: its reason and warnings for people, its locality for MPI.

use crate::cores::Seat;
use crate::shares::Distance;
use crate::{BindTo, Core, IdSet, Policy, Topology, VisibleGpus, Withheld, gpus};

fn cores_of<'a>(topology: &'a Topology, seat: &'a Seat) -> impl Iterator<Item = &'a Core> + Clone {
    seat.cores.iter().map(|core| &topology.cores[core as usize])
}

/// The NUMA nodes of a seat's cores.
pub fn numa_nodes(topology: &Topology, seat: &Seat) -> IdSet {
    cores_of(topology, seat).filter_map(|core| core.numa).collect()
}

/// The distances of a seat's nearest and farthest cores from the GPUs `own`, if their place is known.
fn reach(topology: &Topology, own: &[usize], seat: &Seat) -> Option<(Distance, Distance)> {
    let places = own.iter().map(|&gpu| &topology.gpus[gpu].place).filter(|place| !place.cpus.is_empty());
    let distances =
        cores_of(topology, seat).filter_map(|core| places.clone().map(|place| Distance::between(place, core)).min());
    distances.clone().min().zip(distances.max())
}

/// Why a rank with the GPUs `own` got `seat`, on a node that has `ranks` ranks.
pub fn reason(topology: &Topology, policy: &Policy, own: &[usize], seat: Option<&Seat>, ranks: usize) -> String {
    let Some(seat) = seat else {
        return match policy.bind_to {
            _ if policy.no_bind => "unbound: --no-bind",
            BindTo::None => "unbound: --bind-to none",
            _ if topology.cores.is_empty() => "unbound: the node's cores are not known",
            _ => "unbound: another job uses its GPU",
        }
        .to_owned();
    };
    let count = seat.cores.len();
    let cores = if count == 1 { "1 core".to_owned() } else { format!("{count} cores") };
    let what = match policy.bind_to {
        BindTo::Numa => format!("a NUMA node's {cores}"),
        BindTo::Socket => format!("a package's {cores}"),
        _ if ranks <= topology.cores.len() => cores,
        _ => format!("{cores} (ranks outnumber cores)"),
    };
    let place = match reach(topology, own, seat) {
        None if own.is_empty() => ", the node divided evenly",
        None => ", GPU locality unknown",
        Some((_, Distance::Local)) => " next to its GPU",
        Some((Distance::Local, Distance::Numa | Distance::Package)) => " next to its GPU or lent by its package",
        Some((_, Distance::Numa | Distance::Package)) => " in its GPU's package",
        Some((Distance::Far, _)) => " far from its GPU",
        Some((_, Distance::Far)) => ", some far from its GPU",
    };
    what + place
}

/// The parts of the machine that a seat touches. Open MPI only compares two ranks' lists, level by level.
pub fn locality(topology: &Topology, seat: &Seat) -> String {
    let cores = cores_of(topology, seat);
    let levels = [
        ("SK", &cores.clone().map(|core| core.package).collect()),
        ("L3", &cores.filter_map(|core| core.l3).collect()),
        // A core is taken to have these two caches to itself.
        ("L2", &seat.cores),
        ("L1", &seat.cores),
        ("CR", &seat.cores),
        ("HT", &seat.cpus),
        ("NM", &numa_nodes(topology, seat)),
    ];
    let parts: Vec<_> =
        levels.iter().filter(|(_, ids)| !ids.is_empty()).map(|(level, ids)| format!("{level}{ids}")).collect();
    parts.join(":")
}

/// What the user should know about a job that holds the GPUs `taken`.
pub fn warnings(topology: &Topology, policy: &Policy, taken: &[usize], pinned: bool) -> Vec<String> {
    let mut warnings = topology.warnings.clone();
    for gpu in topology.gpus.iter().filter(|gpu| gpus::is_wanted(gpu, policy)) {
        // A mask is no surprise, unless the user named a GPU that it hides.
        if let Some(why) = gpu.withheld.filter(|&why| why != Withheld::Masked || policy.gpus.is_some()) {
            warnings.push(format!("GPU {} is {why}, so it is not used", gpu.index.unwrap_or_default()));
        }
    }
    let taken = taken.iter().map(|&gpu| &topology.gpus[gpu]);
    let allowed = topology.cpus();
    let stranded = taken.clone().filter(|gpu| !gpu.place.cpus.is_empty() && !gpu.place.cpus.intersects(&allowed));
    let stranded: IdSet = stranded.filter_map(|gpu| gpu.index).collect();
    if pinned && !stranded.is_empty() {
        warnings.push(format!(
            "the job may use no core next to GPU {stranded} (its CPUs are {allowed}), so farther ones serve"
        ));
    }
    if policy.visible == VisibleGpus::All && taken.filter(|gpu| gpu.entry.starts_with("MIG-")).count() > 1 {
        warnings.push("CUDA may show a process only the first MIG instance of its mask; --visible-gpus own gives each rank its own".into());
    }
    warnings
}
