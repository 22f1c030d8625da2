//! What must hold of every plan, on any machine.

use std::collections::BTreeMap;

use rlaunch_bind::{
    BindTo, Binding, GpusPerRank, IdSet, NodePlan, Policy, Topology, VisibleGpus, gpu_shares, usable_gpus,
};

use super::{machine, plan};

/// Checks the default policy at every rank count up to four a GPU, and the others at some.
pub fn check(name: &str, topology: &Topology) {
    let usable = usable_gpus(topology, &Policy::default()).unwrap().len() as u32;
    let (cores, threads) = (topology.core_count(), topology.cpus().len() as u32);
    let shares = gpu_shares(topology);
    assert_eq!(IdSet::union(&shares).len(), shares.iter().map(IdSet::len).sum::<usize>(), "{name}: shares overlap");

    let run = |policy: &Policy, ranks: u32| {
        let case =
            Case { topology, policy, plan: plan(topology, policy, ranks), shares: &shares, usable: usable as usize };
        if let Err(broken) = case.gpus().and(case.cores()).and(case.locality()).and(case.memory_and_nic()) {
            panic!("{name}, {ranks} ranks, {policy:?}: {broken}\n{:#?}", case.plan);
        }
        case.plan
    };
    for ranks in (1..=(4 * usable).max(8)).chain([cores, cores + 1, threads, threads + 1]) {
        run(&Policy::default(), ranks);
    }
    let variants = [
        Policy { visible: VisibleGpus::All, ..Policy::default() },
        Policy { gpus_per_rank: GpusPerRank::All, ..Policy::default() },
        Policy { gpus_per_rank: GpusPerRank::Count(usable.min(2)), ..Policy::default() },
        Policy { bind_to: BindTo::Fill, ..Policy::default() },
        Policy { bind_to: BindTo::Core, ..Policy::default() },
    ];
    for policy in &variants {
        for ranks in [1, 3, usable + 1, cores] {
            assert_eq!(run(policy, ranks), plan(&topology.clone(), policy, ranks), "{name}: plans differ between runs");
        }
    }
}

struct Case<'a> {
    topology: &'a Topology,
    policy: &'a Policy,
    plan: NodePlan,
    shares: &'a [IdSet],
    usable: usize,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, property: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(property) }
}

fn cpus(rank: &Binding) -> &IdSet {
    rank.cpus.as_ref().expect("every rank is pinned")
}

impl Case<'_> {
    fn position(&self, key: &str) -> usize {
        self.topology.gpus.iter().position(|gpu| gpu.key == key).unwrap()
    }

    /// How many ranks use each GPU, by its position in the topology.
    fn users(&self) -> BTreeMap<usize, usize> {
        let mut users = BTreeMap::new();
        for gpu in self.plan.ranks.iter().flat_map(|rank| &rank.gpus) {
            *users.entry(self.position(&gpu.key)).or_default() += 1;
        }
        users
    }

    fn gpus(&self) -> Verdict {
        let (ranks, users) = (&self.plan.ranks, self.users());
        let uses: usize = users.values().sum();
        require(users.keys().all(|&gpu| self.topology.gpus[gpu].withheld.is_none()), "only usable GPUs")?;
        require(users.len() == uses.min(self.usable), "no GPU is shared while one is idle")?;
        require(users.len() + self.plan.idle_gpus.len() == self.usable, "idle GPUs are reported")?;
        require(users.values().all(|&count| count.abs_diff(uses / users.len()) <= 1), "GPUs are shared evenly")?;
        require(ranks.iter().all(|rank| rank.gpus.is_empty() == (self.usable == 0)), "every rank has a GPU")?;
        let order: Vec<_> = ranks.iter().flat_map(|rank| &rank.gpus).map(|gpu| gpu.index).collect();
        require(order.is_sorted() || (uses > self.usable && *self.policy != Policy::default()), "GPUs ascend")?;
        for (local, rank) in ranks.iter().enumerate().filter(|_| self.usable > 0) {
            let mask: Vec<_> = rank.variables[0].1.split(',').collect();
            let own: Vec<_> = rank.gpus.iter().map(|gpu| &self.topology.gpus[self.position(&gpu.key)].entry).collect();
            match self.policy.visible {
                VisibleGpus::Own => require(mask == own, "the mask names the rank's GPUs")?,
                VisibleGpus::All => {
                    require(mask.len() == users.len() && mask[local % mask.len()] == own[0], "entry r mod G")?
                }
            }
        }
        Ok(())
    }

    fn cores(&self) -> Verdict {
        let (ranks, cores, allowed) = (&self.plan.ranks, &self.topology.cores, self.topology.cpus());
        let used = IdSet::union(ranks.iter().map(cpus));
        require(ranks.iter().all(|rank| !cpus(rank).is_empty()), "every rank has a CPU")?;
        require(used.difference(&allowed).is_empty(), "only allowed CPUs")?;
        require(allowed.difference(&used) == self.plan.idle_cpus, "idle CPUs are reported")?;
        let is_disjoint = ranks.iter().map(|rank| cpus(rank).len()).sum::<usize>() == used.len();
        require(is_disjoint || ranks.len() > allowed.len(), "no CPU is shared while there are enough")?;
        if ranks.len() > cores.len() {
            return require(cores.iter().all(|core| core.cpus.intersects(&used)), "no core idles while one is shared");
        }
        let on = |rank: &Binding| cores.iter().filter(|core| core.cpus.intersects(cpus(rank))).collect::<Vec<_>>();
        require(
            ranks.iter().all(|rank| IdSet::union(on(rank).iter().map(|core| &core.cpus)) == *cpus(rank)),
            "whole cores",
        )?;
        let counts: IdSet = ranks.iter().map(|rank| on(rank).len() as u32).collect();
        let even = (cores.len() / ranks.len()) as u32;
        match self.policy.bind_to {
            BindTo::Core => require(counts == IdSet::from_iter([1]), "one core each"),
            BindTo::Gpu if self.usable > 0 => Ok(()),
            _ => require(
                used == allowed && counts.iter().all(|count| count == even || count == even + 1),
                "an even part each",
            ),
        }
    }

    /// Where every GPU's share has a core for each of its ranks, each rank stays within its GPUs' shares.
    fn locality(&self) -> Verdict {
        let cores_in = |cpus: &IdSet| self.topology.cores.iter().filter(|core| core.cpus.intersects(cpus)).count();
        let fits = self.users().iter().all(|(&gpu, &ranks)| ranks <= cores_in(&self.shares[gpu]));
        for rank in self.plan.ranks.iter().filter(|_| fits && self.usable > 0 && self.policy.bind_to != BindTo::Fill) {
            let own: Vec<_> = rank.gpus.iter().map(|gpu| self.position(&gpu.key)).collect();
            let shares = IdSet::union(own.iter().map(|&gpu| &self.shares[gpu]));
            require(cpus(rank).difference(&shares).is_empty(), "cores come from the GPU's share")?;
            let place = &self.topology.gpus[own[0]].place;
            if own.len() == 1 && cores_in(&place.cpus) > 0 {
                require(shares.intersects(&place.cpus), "a share has local cores")?;
                let mut held = self.topology.cores.iter().filter(|core| core.cpus.intersects(cpus(rank)));
                require(held.all(|core| place.packages.contains(core.package)), "cores are in the GPU's package")?;
            }
        }
        Ok(())
    }

    fn memory_and_nic(&self) -> Verdict {
        let up: Vec<_> = self.topology.nics.iter().filter(|nic| nic.up).map(|nic| &nic.name).collect();
        for rank in &self.plan.ranks {
            let nodes =
                self.topology.cores.iter().filter(|core| core.cpus.intersects(cpus(rank))).filter_map(|core| core.numa);
            let local = nodes.collect::<IdSet>().intersection(&self.topology.memory);
            require(rank.numa == Some(local).filter(|nodes| !nodes.is_empty()), "memory is that of the cores")?;
            require(rank.nic.as_ref().map_or(up.is_empty(), |nic| up.contains(&nic)), "a NIC that is up")?;
        }
        Ok(())
    }
}

#[test]
fn they_hold_on_the_projects_machines() {
    for name in ["2gpu", "4gpu", "4gpu-reverse-numa", "8gpu-every-second-numa", "cpu-only"] {
        check(name, &machine(name));
    }
}
