//! Runs the job's state machine and the wire format against simulated nodes, and prints what the launcher spends.
//!
//!     cargo run --release -p rlaunch-core --example scale
//!
//! No byte crosses a socket, so the times leave out logins, encryption and system calls.

mod launcher;
mod node;

use std::error::Error;
use std::num::NonZeroU32;
use std::process::Command;

use rlaunch_spec::{App, Host, JobSpec};

use launcher::Launcher;
use node::{Node, RANKS};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NODES: [usize; 3] = [256, 1024, 4096];
/// The start-up data of one node.
const PARTS: [usize; 2] = [400, 4096 * RANKS as usize];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [nodes, part] = &arguments[..] {
        return simulate(nodes.parse()?, part.parse()?);
    }
    println!("Simulation: the launcher's side of an MPI job with {RANKS} ranks a node, without a network.\n");
    println!("| Nodes | Ranks | Start-up data a node | CPU time | Peak memory | Received | Encoded | Sent |");
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (part, nodes) in PARTS.into_iter().flat_map(|part| NODES.map(|nodes| (part, nodes))) {
        // A process for each row, so that each has a peak of its own.
        if !Command::new(std::env::current_exe()?).args([nodes.to_string(), part.to_string()]).status()?.success() {
            return Err(format!("the simulation of {nodes} nodes failed").into());
        }
    }
    Ok(())
}

/// Runs one job from its first greeting to its last closed link, and prints its row.
fn simulate(count: usize, part: usize) -> Result<()> {
    let app = App { argv: vec!["app".into()], ranks: None, hosts: Vec::new(), env: Vec::new(), wdir: None };
    let host = |number| Host { slots: NonZeroU32::new(RANKS), ..Host::bare(format!("node{number:04}")) };
    let spec = JobSpec { apps: vec![app], hosts: (0..count).map(host).collect(), ..JobSpec::default() };
    let plan = node::plan()?;
    let mut nodes: Vec<_> = (0..count).map(|number| Node::new(number, count, part, &plan)).collect();
    let mut launcher = Launcher::connect(&spec);

    while !launcher.job.is_done() {
        let before = launcher.cost.received;
        for (host, node) in nodes.iter_mut().enumerate() {
            let mut answer = Vec::new();
            for frame in launcher.take_frames(host) {
                node.answer(&frame, &mut answer)?;
            }
            launcher.receive(host, &answer)?;
        }
        if launcher.cost.received == before && !launcher.end_closed_links() {
            return Err("the job has stalled".into());
        }
    }
    if launcher.job.outcome().cause.is_some() || !nodes.iter().all(Node::has_finished) {
        return Err(format!("the job failed: {:?}", launcher.job.outcome().cause).into());
    }

    let cost = launcher.cost;
    let sizes = [peak_memory()?, cost.received, cost.encoded, cost.sent].map(size).join(" | ");
    let ranks = launcher.job.placement().layout.size();
    println!("| {count} | {ranks} | {} | {} ms | {sizes} |", size(part), cost.cpu.as_millis());
    Ok(())
}

/// That of the whole process. The nodes keep next to nothing.
fn peak_memory() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).ok_or("no VmHWM")?;
    Ok(peak.trim().parse::<usize>()? * 1024)
}

fn size(bytes: usize) -> String {
    let unit = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|&(unit, _)| bytes as f64 >= unit);
    unit.map_or_else(|| format!("{bytes} B"), |(unit, name)| format!("{:.1} {name}", bytes as f64 / unit))
}
