//! Times discovery of this node, and the planning of each topology file named on the command line.
//!
//! Prints one line for each: the median in milliseconds, a tab, and what was timed.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use rlaunch_bind::{Busy, Policy, bind, usable_gpus};
use rlaunch_probe::{discover, load};

const RUNS: usize = 21;

fn median_ms<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let _result = std::hint::black_box(work()?);
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[RUNS / 2].as_secs_f64() * 1e3)
}

fn main() -> Result<(), Box<dyn Error>> {
    let cache = tempfile::tempdir()?;
    println!("{:.3}\tdiscovery, no cache, without GPUs", median_ms(|| discover(false, None))?);
    println!("{:.3}\tdiscovery, cached, without GPUs", median_ms(|| discover(false, Some(cache.path())))?);
    println!("{:.3}\tdiscovery, cached, with GPUs", median_ms(|| discover(true, Some(cache.path())))?);

    let (policy, busy) = (Policy::default(), Busy::new());
    for file in std::env::args_os().skip(1).map(PathBuf::from) {
        let topology = load(&file)?;
        let most = (4 * usable_gpus(&topology, &policy)?.len() as u32).max(topology.core_count());
        let mut slowest = (0.0, 0);
        for ranks in 1..=most {
            let time = median_ms(|| bind(&topology, &policy, ranks, &busy))?;
            if time > slowest.0 {
                slowest = (time, ranks);
            }
        }
        println!("{:.3}\tplanning {}, slowest of 1 to {most} ranks (at {})", slowest.0, file.display(), slowest.1);
    }
    Ok(())
}
