//! The soak: launches with seeded random faults, none of which may hang, leave anything or end with a wrong status.
//!
//! `scripts/soak` sets `SOAK_COUNT`, `SOAK_SEED` and `SOAK_BINARY`. Each launch has the next seed.

mod cluster;
mod scenario;
mod trial;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use cluster::Cluster;
use scenario::Scenario;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

#[test]
fn lab_random_faults_give_no_hang_no_survivor_and_no_wrong_status() {
    let (first, count) = (setting("SOAK_SEED", 1), setting("SOAK_COUNT", 25));
    let cluster = Cluster::start(std::env::var_os("SOAK_BINARY"));
    let spans = trial::spans(&cluster);
    let start = Instant::now();
    let (mut tally, mut failed) = (BTreeMap::new(), Vec::new());
    for (done, seed) in (1..=count).zip(first..) {
        let scenario = Scenario::from_seed(seed);
        *tally.entry(scenario.fault.name()).or_insert(0) += 1;
        let span = spans[&scenario.program];
        if catch_unwind(AssertUnwindSafe(|| trial::run(&cluster, &scenario, span))).is_err() {
            eprintln!("That was seed {seed}: {scenario:?}\n");
            failed.push(seed);
            cluster.reset();
        }
        if done % 50 == 0 || done == count {
            eprintln!("{done} launches in {:.0?}, {} wrong", start.elapsed(), failed.len());
        }
    }
    tally.iter().for_each(|(fault, launches)| eprintln!("{launches:6}  {fault}"));
    assert!(failed.is_empty(), "these seeds went wrong; `scripts/soak 1 SEED` repeats one: {failed:?}");
}
