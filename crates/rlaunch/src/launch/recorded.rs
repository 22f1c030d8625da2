//! A dry run on a recorded machine, which contacts no host.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rlaunch_bind::{Busy, Topology, bind, usable_gpus};
use rlaunch_core::notes::Notes;
use rlaunch_core::place::{Capacity, place};
use rlaunch_spec::JobSpec;

use crate::exit::{Failure, HOST, USAGE};
use crate::say;

/// Prints the plan that `spec` has when every host is `topology`.
pub fn dry_run(spec: &JobSpec, topology: &Topology) -> Result<u8, Failure> {
    let gpus = usable_gpus(topology, &spec.policy).map_err(|error| Failure::new(USAGE, error))?.len() as u32;
    let capacity = Capacity { cores: topology.core_count(), gpus, free_gpus: gpus };
    let placement = place(spec, &vec![capacity; spec.hosts.len()]).map_err(|error| Failure::new(USAGE, error))?;

    let counts: Vec<usize> = placement.layout.ranks_by_node().iter().map(Vec::len).collect();
    let mut plan_of_count = BTreeMap::new();
    for &count in &counts {
        if let Entry::Vacant(entry) = plan_of_count.entry(count) {
            entry.insert(
                bind(topology, &spec.policy, count as u32, &Busy::new()).map_err(|error| Failure::new(USAGE, error))?,
            );
        }
    }
    let plans: Vec<_> = counts.iter().map(|count| &plan_of_count[count]).collect();
    if spec.verbosity >= 0 {
        Notes::of_plans(&placement.layout, &plans).lines().for_each(|line| say::warning(&line));
    }
    super::show_plan(spec, &placement.layout, &plans)
        .map_err(|error| Failure::new(HOST, format!("cannot print the plan: {error}")))?;
    Ok(0)
}
