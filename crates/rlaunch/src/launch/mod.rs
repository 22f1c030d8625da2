//! Runs a job: turns its spec into the agents' setup, drives it to its end, and reports how it went.

mod drive;
mod input;
mod inquiry;
mod output;
mod preloads;
mod recorded;
mod setup;
mod signals;
mod upload;

use std::io::{self, BufWriter, Write};

use rlaunch_bind::NodePlan;
use rlaunch_core::layout::Layout;
use rlaunch_core::wire::Goal;
use rlaunch_spec::JobSpec;

use crate::exit::Failure;
use crate::hosts::block_on;
use crate::plan;
pub use setup::describe;
pub use upload::upload;

/// Runs the job to its end, and gives the status to exit with.
pub fn run(spec: &JobSpec) -> Result<u8, Failure> {
    let (setup, uploads) = describe(spec, if spec.dry_run { Goal::Plan } else { Goal::Run })?;
    if let (true, Some(topology)) = (spec.dry_run, &setup.topology) {
        return recorded::dry_run(spec, topology);
    }
    block_on(drive::drive(spec, setup, uploads))?
}

/// Prints the plan if the user asked for it: on standard output if it is all there is to the job.
fn show_plan(spec: &JobSpec, layout: &Layout, plans: &[&NodePlan]) -> io::Result<()> {
    if !spec.dry_run && !spec.report_bindings {
        return Ok(());
    }
    let ranks = layout.ranks_by_node();
    let nodes =
        layout.hosts.iter().zip(&ranks).zip(plans).map(|((host, ranks), plan)| plan::Node { host, ranks, plan });
    let nodes: Vec<_> = nodes.collect();
    let sink: Box<dyn Write> = if spec.dry_run { Box::new(io::stdout().lock()) } else { Box::new(io::stderr().lock()) };
    let mut sink = BufWriter::with_capacity(64 << 10, sink);
    let written = if spec.json { plan::json(&mut sink, &nodes) } else { plan::table(&mut sink, &nodes) };
    match written.and_then(|()| sink.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
