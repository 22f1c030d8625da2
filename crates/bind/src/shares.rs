//! Each GPU's fixed share of the cores. It depends on the node alone, so jobs on different GPUs never overlap.

use std::collections::BTreeMap;

use crate::divide::divide_cores;
use crate::{Core, Place, Topology};

/// How far a core is from a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// None is nearer.
    Local,
    /// In its NUMA node.
    Numa,
    /// In its package.
    Package,
    /// In another package, or the device's place is not known.
    Far,
}

impl Distance {
    /// Every distance, nearest first.
    pub const ALL: [Self; 4] = [Self::Local, Self::Numa, Self::Package, Self::Far];

    /// How far `core` is from `place`.
    pub fn between(place: &Place, core: &Core) -> Self {
        if core.cpus.intersects(&place.cpus) {
            Self::Local
        } else if !place.packages.contains(core.package) {
            Self::Far
        } else if core.numa.is_some_and(|node| place.numa.contains(node)) {
            Self::Numa
        } else {
            Self::Package
        }
    }
}

/// The share of each of [`Topology::gpus`], as positions in [`Topology::cores`], nearest first.
///
/// Shares are disjoint. One is empty only where GPUs outnumber their cores.
pub fn shares(topology: &Topology) -> Vec<Vec<usize>> {
    let mut ledger = Ledger {
        cores: &topology.cores,
        shares: vec![Vec::new(); topology.gpus.len()],
        taken: vec![false; topology.cores.len()],
    };
    // The GPUs that have the same nearest allowed cores, smallest such domain first, in PCI order.
    let mut by_bus: Vec<_> = (0..topology.gpus.len()).collect();
    by_bus.sort_by_key(|&gpu| &topology.gpus[gpu].bus_id);
    let mut domains: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for gpu in by_bus {
        let domain = nearest(&topology.cores, &topology.gpus[gpu].place);
        domains.entry((domain.len(), domain)).or_default().push(gpu);
    }
    for ((_, domain), gpus) in &domains {
        ledger.make_room(domain, gpus.len());
        ledger.grant(domain, gpus);
    }
    ledger.lend(|core| (core.package, core.numa));
    ledger.lend(|core| (core.package, None));
    ledger.shares
}

fn nearest(cores: &[Core], place: &Place) -> Vec<usize> {
    let distances: Vec<_> = cores.iter().map(|core| Distance::between(place, core)).collect();
    let least = distances.iter().min();
    (0..cores.len()).filter(|&core| Some(&distances[core]) == least).collect()
}

struct Ledger<'a> {
    cores: &'a [Core],
    shares: Vec<Vec<usize>>,
    taken: Vec<bool>,
}

impl Ledger<'_> {
    /// Divides what is left of `region` among `gpus`.
    fn grant(&mut self, region: &[usize], gpus: &[usize]) {
        let free: Vec<_> = region.iter().copied().filter(|&core| !self.taken[core]).collect();
        for (&gpu, run) in gpus.iter().zip(divide_cores(self.cores, &free, gpus.len())) {
            self.shares[gpu].extend(run);
            run.iter().for_each(|&core| self.taken[core] = true);
        }
    }

    /// Takes cores back from smaller domains inside `domain` until `newcomers` more GPUs can have an even part.
    fn make_room(&mut self, domain: &[usize], newcomers: usize) {
        let within = |share: &[usize]| share.last().is_some_and(|core| domain.binary_search(core).is_ok());
        let inside: Vec<_> = (0..self.shares.len()).filter(|&gpu| within(&self.shares[gpu])).collect();
        let due = domain.len() / (inside.len() + newcomers) * newcomers;
        let free = domain.iter().filter(|&&core| !self.taken[core]).count();
        for _ in free..due {
            let richest = inside.iter().max_by_key(|&&gpu| self.shares[gpu].len());
            if let Some(core) = richest.and_then(|&gpu| self.shares[gpu].pop()) {
                self.taken[core] = false;
            }
        }
    }

    /// Divides the cores that no GPU has among the GPUs of the same region, keeping neighbours together.
    fn lend(&mut self, region_of: impl Fn(&Core) -> (u32, Option<u32>)) {
        let mut regions: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for core in (0..self.cores.len()).filter(|&core| !self.taken[core]) {
            regions.entry(region_of(&self.cores[core])).or_default().push(core);
        }
        for (region, cores) in regions {
            let is_home = |share: &[usize]| share.first().is_some_and(|&core| region_of(&self.cores[core]) == region);
            let mut gpus: Vec<_> = (0..self.shares.len()).filter(|&gpu| is_home(&self.shares[gpu])).collect();
            gpus.sort_by_key(|&gpu| self.shares[gpu][0]);
            self.grant(&cores, &gpus);
        }
    }
}
