//! Runs a job: turns its spec into the agents' setup, drives it to its end, and reports how it went.

mod drive;
mod input;
mod links;
mod output;
mod recorded;
mod setup;
mod signals;
mod upload;

use std::io::{self, BufWriter, Write};

use rlaunch_bind::NodePlan;
use rlaunch_core::layout::Layout;
use rlaunch_spec::JobSpec;

use crate::exit::{Failure, HOST};
use crate::{plan, say};

/// Runs the job to its end, and gives the status to exit with.
pub fn run(spec: &JobSpec) -> Result<u8, Failure> {
    say::trace(spec.verbosity);
    let (setup, uploads) = setup::describe(spec)?;
    if let (true, Some(topology)) = (spec.dry_run, &setup.topology) {
        return recorded::dry_run(spec, topology);
    }
    block_on(drive::drive(spec, setup, uploads))?
}

/// Runs `work`, which may hold a link to each of thousands of hosts.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    rlaunch_agent::limits::raise_open_files();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::new(HOST, format!("cannot start: {error}")))?;
    let result = runtime.block_on(work);
    // The process is about to exit, which closes the links faster than dropping them would.
    std::mem::forget(runtime);
    Ok(result)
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
