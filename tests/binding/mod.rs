//! Tests of binding: the binder on many machines, NVML through a stand-in, the kernel's view, and the commands.

mod generated;
mod kernel;
mod launchers;
mod nvml;
mod policies;
mod properties;
mod published;
mod reports;

use rlaunch_bind::{Busy, IdSet, NodePlan, Policy, Topology};

/// One of the project's own machines.
fn machine(name: &str) -> Topology {
    rlaunch_probe::load(&crate::support::topology(name)).unwrap()
}

/// The plan for an idle node.
#[track_caller]
fn plan(topology: &Topology, policy: &Policy, ranks: u32) -> NodePlan {
    rlaunch_bind::bind(topology, policy, ranks, &Busy::new()).unwrap()
}

/// Each rank's GPUs.
fn gpus(plan: &NodePlan) -> Vec<String> {
    plan.ranks.iter().map(|rank| rank.gpus.iter().map(|gpu| gpu.index).collect::<IdSet>().to_string()).collect()
}

/// Each rank's CPUs, or nothing if it is unbound.
fn cpus(plan: &NodePlan) -> Vec<String> {
    plan.ranks.iter().map(|rank| rank.cpus.clone().unwrap_or_default().to_string()).collect()
}

/// The value that `name` has in `variables`.
fn value<'a>(variables: &'a [(String, String)], name: &str) -> Option<&'a str> {
    variables.iter().find(|(set, _)| set == name).map(|(_, value)| value.as_str())
}
