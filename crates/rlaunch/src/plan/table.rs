//! The plan for people: one table for each kind of node.

use std::collections::HashMap;
use std::io::{self, Write};

use rlaunch_bind::{Binding, IdSet, NodePlan};
use rlaunch_spec::fold_hosts;

use super::Node;
use super::columns::{align, cell, counted};
use crate::say;

/// A longer list of ranks is cut short.
const LONGEST_LIST: usize = 48;

/// Writes the tables, with the nodes that are bound alike folded into one.
pub fn table(out: &mut impl Write, nodes: &[Node<'_>]) -> io::Result<()> {
    // Plans differ in what the table leaves out, such as UUIDs, so the tables themselves are compared.
    let mut kinds: Vec<Vec<&Node<'_>>> = Vec::new();
    let mut kind_of_table: HashMap<String, usize> = HashMap::new();
    let mut kind_of_plan: HashMap<*const NodePlan, usize> = HashMap::new();
    for node in nodes.iter().filter(|node| !node.ranks.is_empty()) {
        let kind = *kind_of_plan
            .entry(node.plan)
            .or_insert_with(|| *kind_of_table.entry(body(node.plan, None)).or_insert(kinds.len()));
        kinds.resize(kinds.len().max(kind + 1), Vec::new());
        kinds[kind].push(node);
    }
    for (position, kind) in kinds.iter().enumerate() {
        let hosts = fold_hosts(&kind.iter().map(|node| node.host).collect::<Vec<_>>());
        let ranks: IdSet = kind.iter().flat_map(|node| node.ranks).copied().collect();
        let (gap, plural) = (if position == 0 { "" } else { "\n" }, if ranks.len() == 1 { "" } else { "s" });
        write!(out, "{gap}{}: rank{plural} {}", say::inert(&hosts), short(&ranks))?;
        match kind[..] {
            [node] => write!(out, "\n{}", body(node.plan, Some(node.ranks)))?,
            _ => {
                write!(out, ", {} on each of {} nodes\n{}", kind[0].ranks.len(), kind.len(), body(kind[0].plan, None))?
            }
        }
    }
    Ok(())
}

fn short(ids: &IdSet) -> String {
    let list = ids.to_string();
    match (list.get(..LONGEST_LIST).and_then(|start| start.rsplit_once(',')), ids.iter().next_back()) {
        (Some((start, _)), Some(last)) => format!("{start},...,{last}"),
        _ => list,
    }
}

/// The table of one node, by `ranks` or else by local rank. Neighbours that are bound alike have one row.
fn body(plan: &NodePlan, ranks: Option<&[u32]>) -> String {
    let heading = [if ranks.is_some() { "rank" } else { "local rank" }, "GPU", "bus id", "CPUs", "NUMA", "NIC", "why"];
    let mut rows = vec![heading.map(String::from)];
    let mut first = 0;
    for alike in plan.ranks.chunk_by(Binding::eq) {
        let numbers = (first..first + alike.len()).map(|local| ranks.map_or(local as u32, |ranks| ranks[local]));
        rows.push(row(&numbers.collect(), &alike[0]));
        first += alike.len();
    }
    // A column that says nothing is left out.
    for column in 1..heading.len() {
        if rows[1..].iter().all(|row| row[column] == "-") {
            rows.iter_mut().for_each(|row| row[column].clear());
        }
    }
    let gpus: IdSet = plan.idle_gpus.iter().map(|gpu| gpu.index).collect();
    let idle = [("GPU", &gpus), ("CPU", &plan.idle_cpus)].into_iter().filter(|(_, ids)| !ids.is_empty());
    let idle: Vec<_> = idle.map(|(noun, ids)| format!("{} ({ids})", counted(ids.len(), noun))).collect();
    let footer = if idle.is_empty() { String::new() } else { format!("  idle: {}\n", idle.join(", ")) };
    align("  ", &rows) + &footer
}

fn row(ranks: &IdSet, binding: &Binding) -> [String; 7] {
    let mut bus_ids: Vec<_> = binding.gpus.iter().filter_map(|gpu| gpu.bus_id.as_deref()).collect();
    bus_ids.dedup();
    if bus_ids.len() > 2 {
        bus_ids.splice(1.., ["..."]);
    }
    [
        short(ranks),
        cell([binding.gpus.iter().map(|gpu| gpu.index).collect::<IdSet>()]),
        cell(bus_ids),
        cell(&binding.cpus),
        cell(&binding.numa),
        cell(&binding.nic),
        binding.reason.clone(),
    ]
}
