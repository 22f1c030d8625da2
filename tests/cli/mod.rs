//! The command line, hostfiles and settings, as a user meets them.

mod bad_input;
mod docs;
mod drop_in;
mod help;
mod limits;
mod manual;
mod plans;

use crate::support::Cmd;

/// The host of each rank in the plan of a command, which must have `--dry-run --json`.
#[track_caller]
fn planned_hosts(command: Cmd) -> String {
    let plan = command.run().success().json();
    let hosts: Vec<_> = plan["ranks"].as_array().unwrap().iter().map(|rank| rank["host"].as_str().unwrap()).collect();
    hosts.join(" ")
}

/// A sandbox in which [`PLAN`] finds its machine: four cores and no GPUs.
fn planning_sandbox() -> crate::support::Sandbox {
    let sandbox = crate::support::Sandbox::new();
    sandbox.command("lstopo-no-graphics --input 'pack:1 core:4 pu:1' node.xml").run().success();
    sandbox
}

/// Prints a plan without contacting any host.
const PLAN: &str = "--dry-run --json --topology node.xml";
