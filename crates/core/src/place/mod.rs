//! Decides how many ranks each host gets, and which.

mod share;
#[cfg(test)]
mod tests;

use std::num::NonZeroU32;

use rlaunch_bind::GpusPerRank;
use rlaunch_spec::{App, JobSpec, MAX_RANKS, MapBy, fold_hosts};
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use share::Room;

/// What a host has for this job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capacity {
    /// Whole cores.
    pub cores: u32,
    /// Usable GPUs.
    pub gpus: u32,
    /// Those of them that no other job uses.
    pub free_gpus: u32,
}

/// The ranks' places.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// Which rank runs on which node.
    pub layout: Layout,
    /// For each node of the layout, its index into the job's hosts.
    pub host_of_node: Vec<usize>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Why the ranks cannot be placed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum PlaceError {
    #[error(
        "{ranks} ranks were asked for, but the hosts have slots for {slots}; add hosts or slots, or pass --oversubscribe"
    )]
    Slots { ranks: u64, slots: u64 },
    #[error(
        "{ranks} ranks were asked for, but this machine has slots for {slots}; name others with --hostfile, or pass --oversubscribe"
    )]
    SlotsHere { ranks: u64, slots: u64 },
    #[error("{ranks} ranks were asked for, but the hosts' max_slots allow {allowed}; add hosts or raise max_slots")]
    MaxSlots { ranks: u64, allowed: u64 },
    #[error(
        "{ranks} ranks at {per_node} a node need more than the {hosts} hosts given; lower -n, raise --per-node, or deal the ranks round with --map-by node instead"
    )]
    TooFewHosts { ranks: u64, per_node: u32, hosts: usize },
    #[error(
        "{ranks} ranks a node were asked for, but {host} has slots for {slots}; lower --per-node or pass --oversubscribe"
    )]
    PerNode { ranks: u64, host: String, slots: u64 },
    #[error("the earlier programs take every slot, which leaves none for the last; give it -n")]
    NoneLeft,
    #[error("{0} ranks are more than the limit of {MAX_RANKS}")]
    Limit(u64),
    #[error("--stdin names rank {rank}, but the job has {size} ranks")]
    Stdin { rank: u32, size: u32 },
}

/// Places the ranks of `spec`, given the capacity of each of its hosts.
pub fn place(spec: &JobSpec, capacities: &[Capacity]) -> Result<Placement, PlaceError> {
    let mut taken = vec![0; spec.hosts.len()];
    let mut host_of_rank = Vec::new();
    let mut app_sizes = Vec::new();
    // Programs that may use any host are placed as one, which keeps a host's ranks consecutive.
    for apps in spec.apps.chunk_by(|a, b| a.hosts.is_empty() && b.hosts.is_empty()) {
        let mut rooms = rooms(spec, capacities, &apps[0], &taken);
        let stated: u64 = apps.iter().filter_map(|app| app.ranks).map(|ranks| u64::from(ranks.get())).sum();
        let open = apps.iter().any(|app| app.ranks.is_none());
        let ranks = if open { rooms.iter().map(|room| room.default).sum() } else { stated };
        let total = host_of_rank.len() as u64 + ranks;
        if total > MAX_RANKS.into() {
            return Err(PlaceError::Limit(total));
        }
        if open && ranks <= stated {
            return Err(PlaceError::NoneLeft);
        }
        share::share(spec, &mut rooms, (!open).then_some(ranks))?;
        app_sizes.extend(apps.iter().map(|app| app.ranks.map_or((ranks - stated) as u32, NonZeroU32::get)));
        for room in &rooms {
            taken[room.host] += room.given;
        }
        number(spec.map_by, rooms, &mut host_of_rank);
    }
    let size = host_of_rank.len() as u32;
    if let rlaunch_spec::Stdin::Rank(rank @ 1..) = spec.stdin
        && rank >= size
    {
        return Err(PlaceError::Stdin { rank, size });
    }

    let mut node_of_host = vec![None; spec.hosts.len()];
    let mut host_of_node = Vec::new();
    let node_of_rank = host_of_rank.into_iter().map(|host| {
        *node_of_host[host].get_or_insert_with(|| {
            host_of_node.push(host);
            host_of_node.len() as u32 - 1
        })
    });
    let node_of_rank = node_of_rank.collect();
    let slots: u64 = (0..spec.hosts.len()).map(|host| slots(spec, host, capacities[host])).sum();
    let layout = Layout {
        hosts: host_of_node.iter().map(|&host| spec.hosts[host].name.clone()).collect(),
        node_of_rank,
        app_sizes,
        universe: size.max(slots.min(MAX_RANKS.into()) as u32),
    };
    Ok(Placement { layout, host_of_node, warnings: warnings(spec, capacities, &taken) })
}

/// How many ranks get GPUs of their own out of `gpus`.
fn seats(spec: &JobSpec, gpus: u32) -> u64 {
    match spec.policy.gpus_per_rank {
        GpusPerRank::All => gpus.into(),
        GpusPerRank::Count(each) => gpus.checked_div(each).unwrap_or(0).into(),
    }
}

/// How many ranks get cores of their own.
fn core_seats(spec: &JobSpec, capacity: Capacity) -> u64 {
    (capacity.cores / spec.policy.cpus_per_rank.map_or(1, NonZeroU32::get)).max(1).into()
}

fn slots(spec: &JobSpec, host: usize, capacity: Capacity) -> u64 {
    let host = &spec.hosts[host];
    let cpus = host.cpu_slots.map_or(core_seats(spec, capacity), |slots| slots.get().into());
    let bare = cpus.max(seats(spec, capacity.gpus));
    host.slots.or(host.max_slots).map_or(bare, |slots| slots.get().into())
}

/// What is left for `app` on each of its hosts, once earlier programs have `taken` theirs.
fn rooms(spec: &JobSpec, capacities: &[Capacity], app: &App, taken: &[u64]) -> Vec<Room> {
    let room = |host: usize, own_slots: Option<NonZeroU32>| {
        let (entry, capacity, taken) = (&spec.hosts[host], capacities[host], taken[host]);
        let gpu_seats = seats(spec, capacity.gpus);
        let slots = own_slots.map_or(slots(spec, host, capacity).saturating_sub(taken), |slots| slots.get().into());
        let default = match (spec.per_node, own_slots.or(entry.slots).or(entry.max_slots)) {
            (Some(per_node), _) => per_node.get().into(),
            (None, Some(_)) => slots,
            (None, None) if gpu_seats > 0 => gpu_seats.saturating_sub(taken),
            // Granted CPUs may be hardware threads, and a rank is worth a core.
            (None, None) => slots.min(core_seats(spec, capacity).saturating_sub(taken)),
        };
        let ceiling = entry.max_slots.map_or(u64::from(MAX_RANKS), |max| u64::from(max.get()).saturating_sub(taken));
        Room { host, taken, slots, ceiling, gpu_seats, free_seats: seats(spec, capacity.free_gpus), default, given: 0 }
    };
    if app.hosts.is_empty() {
        (0..spec.hosts.len()).map(|host| room(host, None)).collect()
    } else {
        app.hosts.iter().map(|&(host, slots)| room(host as usize, slots)).collect()
    }
}

/// Appends the host of each rank that `rooms` were given.
fn number(map_by: MapBy, mut rooms: Vec<Room>, host_of_rank: &mut Vec<usize>) {
    while !rooms.is_empty() {
        rooms.retain_mut(|room| {
            let turn = if map_by == MapBy::Node { room.given.min(1) } else { room.given };
            host_of_rank.extend(std::iter::repeat_n(room.host, turn as usize));
            room.given -= turn;
            room.given > 0
        });
    }
}

fn warnings(spec: &JobSpec, capacities: &[Capacity], taken: &[u64]) -> Vec<String> {
    let asked = spec.policy.gpus.as_ref().is_some_and(|gpus| !gpus.is_empty())
        || matches!(spec.policy.gpus_per_rank, GpusPerRank::Count(2..));
    if spec.policy.no_bind || !asked && capacities.iter().all(|capacity| seats(spec, capacity.gpus) == 0) {
        return Vec::new();
    }
    let bare = (0..taken.len()).filter(|&host| taken[host] > 0 && capacities[host].gpus == 0);
    let bare: Vec<&str> = bare.map(|host| spec.hosts[host].name.as_str()).collect();
    if bare.is_empty() {
        return Vec::new();
    }
    vec![format!("{}: no usable GPU, so the ranks there get none", fold_hosts(&bare))]
}
