//! Gives each rank its CPUs. A core is named by its position in [`Topology::cores`].

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::divide::divide_cores;
use crate::shares::{Distance, shares};
use crate::{BindError, BindTo, Busy, IdSet, Policy, Topology, gpus};

/// The CPUs of one rank.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    /// The cores that they are on.
    pub cores: IdSet,
    /// Their OS numbers.
    pub cpus: IdSet,
}

/// Seats the ranks that have the GPUs in `ranks`. The node must have a core.
pub fn assign(topology: &Topology, policy: &Policy, ranks: &[&[usize]], busy: &Busy) -> Result<Vec<Seat>, BindError> {
    let (count, cores) = (ranks.len(), topology.cores.len());
    let each = policy.cpus_per_rank.map(|each| each.get() as usize);
    if let Some(each) = each.filter(|each| each * count > cores) {
        return Err(BindError::TooFewCores { each, ranks: count, cores });
    }
    let room = Room::new(topology, ranks, busy);
    let mut seats = if count > cores {
        room.crowd()
    } else {
        let has_gpus = ranks.iter().any(|gpus| !gpus.is_empty());
        // How many cores a rank gets, where the policy fixes that.
        let exact = |rank: usize| match policy.bind_to {
            _ if each.is_some() => each,
            BindTo::Fill if has_gpus => Some(cores / count + usize::from(rank < cores % count)),
            BindTo::Core | BindTo::Numa | BindTo::Socket => Some(1),
            _ => None,
        };
        let mut held = room.parts_of_shares();
        held.iter_mut().enumerate().for_each(|(rank, cores)| cores.truncate(exact(rank).unwrap_or(usize::MAX)));
        room.top_up(&mut held, |rank| exact(rank).unwrap_or(1));
        held.iter().map(|cores| room.whole(cores.iter().copied())).collect()
    };
    if matches!(policy.bind_to, BindTo::Numa | BindTo::Socket) {
        let region = |core: usize| {
            let core = &topology.cores[core];
            if policy.bind_to == BindTo::Numa && core.numa.is_some() {
                (None, core.numa)
            } else {
                (Some(core.package), None)
            }
        };
        for seat in &mut seats {
            let mut regions: Vec<_> = seat.cores.iter().map(|core| region(core as usize)).collect();
            regions.dedup();
            *seat = room.whole((0..cores).filter(|&core| regions.contains(&region(core))));
        }
    }
    Ok(seats)
}

/// The ranks that have the same GPUs.
struct Team {
    ranks: Vec<usize>,
    /// How far each core is from their GPUs. The cores of their own shares, which come first, have `None`.
    distances: Vec<Option<Distance>>,
}

struct Room<'a> {
    topology: &'a Topology,
    ranks: &'a [&'a [usize]],
    shares: Vec<Vec<usize>>,
    teams: Vec<Team>,
    /// Whether each core is in the share of a GPU that another job uses.
    claimed: Vec<bool>,
}

impl<'a> Room<'a> {
    fn new(topology: &'a Topology, ranks: &'a [&'a [usize]], busy: &Busy) -> Self {
        let shares = shares(topology);
        let mut claimed = vec![false; topology.cores.len()];
        for (_, share) in topology.gpus.iter().zip(&shares).filter(|(gpu, _)| gpus::load(gpu, busy) > 0) {
            share.iter().for_each(|&core| claimed[core] = true);
        }
        let mut by_gpus: BTreeMap<&[usize], Vec<usize>> = BTreeMap::new();
        ranks.iter().enumerate().for_each(|(rank, gpus)| by_gpus.entry(gpus).or_default().push(rank));
        let team = |(gpus, ranks): (&[usize], Vec<usize>)| {
            let distance = |core| gpus.iter().map(|&gpu| Distance::between(&topology.gpus[gpu].place, core)).min();
            let mut distances: Vec<_> = topology.cores.iter().map(distance).collect();
            gpus.iter().flat_map(|&gpu| &shares[gpu]).for_each(|&core| distances[core] = None);
            Team { ranks, distances }
        };
        let teams = by_gpus.into_iter().map(team).collect();
        Self { topology, ranks, shares, teams, claimed }
    }

    fn whole(&self, cores: impl Iterator<Item = usize> + Clone) -> Seat {
        let cpus = IdSet::union(cores.clone().map(|core| &self.topology.cores[core].cpus));
        Seat { cores: cores.map(|core| core as u32).collect(), cpus }
    }

    /// Each rank's part of its GPUs' shares, or of the whole node if the job has no GPU.
    fn parts_of_shares(&self) -> Vec<Vec<usize>> {
        let mut held = vec![Vec::new(); self.ranks.len()];
        let mut deal = |cores: &[usize], among: Vec<usize>| {
            for (&rank, run) in among.iter().zip(divide_cores(&self.topology.cores, cores, among.len())) {
                held[rank].extend(run);
            }
        };
        let those =
            |test: &dyn Fn(&[usize]) -> bool| (0..self.ranks.len()).filter(|&rank| test(self.ranks[rank])).collect();
        deal(&(0..self.topology.cores.len()).collect::<Vec<_>>(), those(&|gpus| gpus.is_empty()));
        for (gpu, share) in self.shares.iter().enumerate() {
            deal(share, those(&|gpus| gpus.contains(&gpu)));
        }
        held
    }

    /// Hands out the `free` cores until each rank has its `quota`: all near matches before any far one, and
    /// other jobs' cores last.
    fn hand_out(&self, mut free: Vec<bool>, held: &mut [Vec<usize>], quota: impl Fn(usize) -> usize) {
        for claimed in [false, true] {
            for distance in std::iter::once(None).chain(Distance::ALL.map(Some)) {
                for team in &self.teams {
                    let mut offered = (0..free.len())
                        .filter(|&core| team.distances[core] == distance && self.claimed[core] == claimed)
                        .filter(|&core| std::mem::take(&mut free[core]));
                    for &rank in &team.ranks {
                        let lacking = quota(rank).saturating_sub(held[rank].len());
                        held[rank].extend(offered.by_ref().take(lacking));
                    }
                }
            }
        }
    }

    /// Brings every rank up to its `quota`, with idle cores and then with those that other ranks can spare.
    fn top_up(&self, held: &mut [Vec<usize>], quota: impl Fn(usize) -> usize) {
        let mut free = vec![true; self.topology.cores.len()];
        held.iter().flatten().for_each(|&core| free[core] = false);
        self.hand_out(free, held, &quota);
        for team in &self.teams {
            for &rank in &team.ranks {
                while held[rank].len() < quota(rank) {
                    let spare = |other: &usize| held[*other].len() > quota(*other);
                    let order = |other: &usize| {
                        (held[*other].last().map(|&core| team.distances[core]), Reverse(held[*other].len()))
                    };
                    let donor = (0..held.len()).filter(spare).min_by_key(order);
                    let Some(core) = donor.and_then(|donor| held[donor].pop()) else { return };
                    held[rank].push(core);
                }
            }
        }
    }

    /// Seats more ranks than there are cores, by splitting cores into their threads.
    ///
    /// Once ranks outnumber threads too, each team pools its threads so that the kernel can balance it.
    fn crowd(&self) -> Vec<Seat> {
        let cores = &self.topology.cores;
        let threads: usize = cores.iter().map(|core| core.cpus.len()).sum();
        // Teams take turns, so each gets an even part of the threads and at least one.
        let mut quota = vec![0; self.ranks.len()];
        let turns =
            (0..self.ranks.len()).flat_map(|turn| self.teams.iter().filter_map(move |team| team.ranks.get(turn)));
        turns.take(threads.max(self.teams.len()).min(self.ranks.len())).for_each(|&rank| quota[rank] = 1);

        let mut held = vec![Vec::new(); self.ranks.len()];
        let depth = cores.iter().map(|core| core.cpus.len()).max().unwrap_or(1);
        for layer in (0..depth).cycle() {
            self.hand_out(cores.iter().map(|core| core.cpus.len() > layer).collect(), &mut held, |rank| quota[rank]);
            if held.iter().zip(&quota).all(|(cores, &quota)| cores.len() == quota) {
                break;
            }
        }
        let mut tenants = vec![Vec::new(); cores.len()];
        for team in &self.teams {
            // Consecutive ranks become neighbours.
            let mut theirs: Vec<_> = team.ranks.iter().flat_map(|&rank| &held[rank]).collect();
            theirs.sort_unstable();
            theirs.into_iter().zip(&team.ranks).for_each(|(&core, &rank)| tenants[core].push(rank));
        }
        let mut seats = vec![Seat::default(); self.ranks.len()];
        for (core, tenants) in tenants.iter().enumerate() {
            let cpus = &cores[core].cpus;
            for (turn, &rank) in tenants.iter().enumerate() {
                let own = cpus.iter().skip(turn % cpus.len()).step_by(tenants.len()).collect();
                seats[rank] = Seat { cores: IdSet::from_iter([core as u32]), cpus: own };
            }
        }
        for team in self.teams.iter().filter(|_| self.ranks.len() > threads) {
            let pool = Seat {
                cores: IdSet::union(team.ranks.iter().map(|&rank| &seats[rank].cores)),
                cpus: IdSet::union(team.ranks.iter().map(|&rank| &seats[rank].cpus)),
            };
            team.ranks.iter().for_each(|&rank| seats[rank] = pool.clone());
        }
        seats
    }
}
