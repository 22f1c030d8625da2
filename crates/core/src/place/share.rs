//! Shares a number of ranks out among hosts: GPUs first, then slots, then whatever is allowed beyond them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rlaunch_spec::{Host, JobSpec, MapBy};

use super::PlaceError;

/// One host's room for the programs being placed.
#[derive(Debug)]
pub struct Room {
    /// Its index into the job's hosts.
    pub host: usize,
    /// Ranks of earlier programs.
    pub taken: u64,
    /// Slots left.
    pub slots: u64,
    /// Ranks it may still take under `--oversubscribe`.
    pub ceiling: u64,
    /// Ranks, earlier ones included, that can have GPUs of their own.
    pub gpu_seats: u64,
    /// The same, of GPUs that no other job uses.
    pub free_seats: u64,
    /// Its ranks when the user states no count.
    pub default: u64,
    /// The answer.
    pub given: u64,
}

impl Room {
    fn limit(&self, oversubscribe: bool) -> u64 {
        if oversubscribe { self.ceiling } else { self.slots.min(self.ceiling) }
    }
}

/// Gives `rooms` that many ranks, or each its default.
pub fn share(spec: &JobSpec, rooms: &mut [Room], ranks: Option<u64>) -> Result<(), PlaceError> {
    let in_turn = |rooms: &mut [Room], left: &mut u64, limit: &dyn Fn(&Room) -> u64| match spec.map_by {
        MapBy::Slot => fill(rooms, left, limit),
        MapBy::Node => level(rooms, left, limit, |_| 1),
    };
    let Some(ranks) = ranks else {
        rooms.iter_mut().for_each(|room| room.given = room.default);
        return check_per_node(spec, rooms);
    };
    let mut left = ranks;
    if let Some(per_node) = spec.per_node {
        in_turn(rooms, &mut left, &|_| per_node.get().into());
        if left > 0 {
            return Err(PlaceError::TooFewHosts { ranks, per_node: per_node.get(), hosts: rooms.len() });
        }
        return check_per_node(spec, rooms);
    }

    let any_gpus = rooms.iter().any(|room| room.gpu_seats > 0);
    let with_gpus = |room: &Room, limit| if room.gpu_seats > 0 { limit } else { 0 };
    in_turn(rooms, &mut left, &|room| room.limit(false).min(room.free_seats.saturating_sub(room.taken)));
    level(rooms, &mut left, &|room| with_gpus(room, room.limit(false)), |room| room.gpu_seats);
    in_turn(rooms, &mut left, &|room| room.limit(false));
    if left > 0 && !spec.oversubscribe {
        let (slots, here) = (ranks - left, spec.hosts == [Host::bare("localhost")]);
        return Err(if here { PlaceError::SlotsHere { ranks, slots } } else { PlaceError::Slots { ranks, slots } });
    }
    if any_gpus {
        level(rooms, &mut left, &|room| with_gpus(room, room.ceiling), |room| room.gpu_seats);
    }
    level(rooms, &mut left, &|room| room.ceiling, |room| room.slots + room.taken);
    if left > 0 { Err(PlaceError::MaxSlots { ranks, allowed: ranks - left }) } else { Ok(()) }
}

fn check_per_node(spec: &JobSpec, rooms: &[Room]) -> Result<(), PlaceError> {
    match rooms.iter().find(|room| room.given > room.limit(spec.oversubscribe)) {
        None => Ok(()),
        Some(room) if room.given > room.ceiling => {
            Err(PlaceError::MaxSlots { ranks: room.given, allowed: room.ceiling })
        }
        Some(room) => {
            Err(PlaceError::PerNode { ranks: room.given, host: spec.hosts[room.host].name.clone(), slots: room.slots })
        }
    }
}

/// Fills the rooms in order, each up to its limit.
fn fill(rooms: &mut [Room], left: &mut u64, limit: &dyn Fn(&Room) -> u64) {
    for room in rooms {
        let more = limit(room).saturating_sub(room.given).min(*left);
        room.given += more;
        *left -= more;
    }
}

/// Gives each rank to the room with the fewest for its weight, the earliest of equals, up to the limits.
fn level(rooms: &mut [Room], left: &mut u64, limit: &dyn Fn(&Room) -> u64, weight: impl Fn(&Room) -> u64) {
    let turn = |index: usize, room: &Room| {
        let load = (u128::from(room.taken + room.given) << 64) / u128::from(weight(room).max(1));
        (room.given < limit(room)).then_some(Reverse((load, index)))
    };
    let mut queue: BinaryHeap<_> = rooms.iter().enumerate().filter_map(|(index, room)| turn(index, room)).collect();
    while *left > 0
        && let Some(Reverse((_, index))) = queue.pop()
    {
        rooms[index].given += 1;
        *left -= 1;
        queue.extend(turn(index, &rooms[index]));
    }
}
