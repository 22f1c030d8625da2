use super::*;
use crate::fixture::{app, job};

fn hosts(gpus: &[u32]) -> Vec<Capacity> {
    gpus.iter().map(|&gpus| Capacity { cores: 8, gpus, free_gpus: gpus }).collect()
}

/// The host number of each rank, as digits.
fn digits(spec: &JobSpec, capacities: &[Capacity]) -> String {
    let layout = place(spec, capacities).unwrap().layout;
    (0..layout.size()).map(|rank| &layout.host_of(rank)[1..]).collect()
}

#[test]
fn gpus_come_first_and_are_then_shared_evenly() {
    let cases: [(u32, &[u32], &[u32], &str); 12] = [
        (6, &[0, 0, 0], &[2, 2, 2], "112233"),
        (6, &[8, 8, 8], &[2, 2, 2], "112233"),
        (3, &[0, 0, 0], &[2, 2, 2], "112"),
        (8, &[0, 0, 0], &[2, 2, 2], "11122233"),
        (8, &[2, 8, 2], &[2, 2, 2], "11222233"),
        (10, &[0, 0], &[1, 4], "1122222222"),
        (10, &[0, 0], &[0, 0], "1111111122"),
        (3, &[2, 2], &[0, 2], "122"),
        (2, &[2, 2], &[0, 1], "22"),
        (0, &[3, 1], &[2, 2], "1112"),
        (0, &[0, 0], &[2, 0], "1122222222"),
        (4, &[1, 8], &[4, 4], "1222"),
    ];
    for (ranks, slots, gpus, expected) in cases {
        assert_eq!(digits(&job(ranks, slots), &hosts(gpus)), expected, "{ranks} on {slots:?} with {gpus:?}");
    }
}

#[test]
fn free_gpus_come_before_busy_ones() {
    let mut capacities = hosts(&[2, 2]);
    capacities[0].free_gpus = 0;
    assert_eq!(digits(&job(2, &[0, 0]), &capacities), "22");
    assert_eq!(digits(&job(4, &[0, 0]), &capacities), "1122");
}

#[test]
fn options_change_the_order_and_the_counts() {
    let by_node = JobSpec { map_by: MapBy::Node, ..job(5, &[1, 4, 4]) };
    assert_eq!(digits(&by_node, &hosts(&[0, 0, 0])), "12323");
    let per_node = |ranks| JobSpec { per_node: NonZeroU32::new(3), ..job(ranks, &[0, 0]) };
    assert_eq!(digits(&per_node(0), &hosts(&[2, 2])), "111222");
    assert_eq!(digits(&per_node(4), &hosts(&[2, 2])), "1112");
    assert!(matches!(place(&per_node(7), &hosts(&[2, 2])), Err(PlaceError::TooFewHosts { .. })));
    let mut pairs = job(0, &[0, 0]);
    pairs.policy.gpus_per_rank = GpusPerRank::Count(2);
    assert_eq!(digits(&pairs, &hosts(&[4, 2])), "112");
}

#[test]
fn ranks_beyond_the_slots_need_oversubscribe() {
    let mut spec = job(9, &[2, 1]);
    assert_eq!(place(&spec, &hosts(&[0, 0])), Err(PlaceError::Slots { ranks: 9, slots: 3 }));
    spec.oversubscribe = true;
    assert_eq!(digits(&spec, &hosts(&[0, 0])), "111111222");
    spec.hosts.iter_mut().for_each(|host| host.max_slots = NonZeroU32::new(4));
    assert_eq!(place(&spec, &hosts(&[0, 0])), Err(PlaceError::MaxSlots { ranks: 9, allowed: 8 }));
}

#[test]
fn several_programs_share_hosts_or_keep_their_own() {
    let mut spec = JobSpec { apps: vec![app(1), app(0)], ..job(0, &[2, 2]) };
    let layout = place(&spec, &hosts(&[0, 0])).unwrap().layout;
    assert_eq!((layout.app_of(0), layout.app_of(1), &layout.app_sizes[..]), (0, 1, &[1, 3][..]));
    spec.apps[0].hosts = vec![(1, NonZeroU32::new(1))];
    assert_eq!(digits(&spec, &hosts(&[0, 0])), "2112");
}

#[test]
fn a_host_without_gpus_among_others_is_named() {
    assert_eq!(place(&job(3, &[2, 2]), &hosts(&[0, 2])).unwrap().warnings.len(), 1);
    assert!(place(&job(3, &[2, 2]), &hosts(&[0, 0])).unwrap().warnings.is_empty());
    assert!(matches!(place(&job(0, &[MAX_RANKS, 1]), &hosts(&[0, 0])), Err(PlaceError::Limit(_))));
}

#[test]
fn any_job_keeps_to_slots_and_shares_no_gpu_while_one_is_idle() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let slots: Vec<u32> = (0..random.usize(1..6)).map(|_| random.u32(1..9)).collect();
        let gpus: Vec<u32> = slots.iter().map(|_| random.u32(0..5)).collect();
        let ranks = random.u32(1..=slots.iter().sum());
        let spec = JobSpec { map_by: if random.bool() { MapBy::Node } else { MapBy::Slot }, ..job(ranks, &slots) };
        let placed = digits(&spec, &hosts(&gpus));
        let count = |host: usize| placed.matches(&(host + 1).to_string()).count() as u32;
        let all = || 0..slots.len();
        assert_eq!(placed.len() as u32, ranks);
        assert!(all().all(|host| count(host) <= slots[host]));
        let idle = all().any(|host| count(host) < gpus[host].min(slots[host]));
        assert!(!(idle && all().any(|host| count(host) > gpus[host])), "{placed} on {slots:?} with {gpus:?}");
    }
}
