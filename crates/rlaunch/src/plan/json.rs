//! The plan for programs.

use std::collections::HashMap;
use std::io::{self, Write};

use rlaunch_bind::{Binding, IdSet};
use serde::Serialize;

use super::Node;

#[derive(Serialize)]
struct Fields<'a> {
    local_rank: usize,
    gpus: Vec<Gpu<'a>>,
    cpus: Option<String>,
    numa: Option<String>,
    nic: Option<&'a str>,
    reason: &'a str,
}

#[derive(Serialize)]
struct Gpu<'a> {
    index: u32,
    bus_id: Option<&'a str>,
}

/// Writes one JSON object, with a line for each rank in rank order.
pub fn json(out: &mut impl Write, nodes: &[Node<'_>]) -> io::Result<()> {
    let places = nodes
        .iter()
        .flat_map(|node| node.ranks.iter().zip(&node.plan.ranks).enumerate().map(move |place| (node, place)));
    let mut places: Vec<_> = places.collect();
    places.sort_unstable_by_key(|(_, (_, (rank, _)))| **rank);
    // Nodes that are alike may have one plan between them, whose bindings are then encoded once.
    let mut encoded: HashMap<*const Binding, String> = HashMap::new();
    out.write_all(b"{\"ranks\":[")?;
    for (position, (node, (local_rank, (rank, binding)))) in places.into_iter().enumerate() {
        let object = encoded.entry(binding).or_default();
        if object.is_empty() {
            *object = serde_json::to_string(&fields(local_rank, binding))?;
        }
        write!(out, "{}\n{{\"rank\":{rank},\"host\":", if position == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, node.host)?;
        write!(out, ",{}", object.trim_start_matches('{'))?;
    }
    out.write_all(b"\n]}\n")
}

fn fields(local_rank: usize, binding: &Binding) -> Fields<'_> {
    Fields {
        local_rank,
        gpus: binding.gpus.iter().map(|gpu| Gpu { index: gpu.index, bus_id: gpu.bus_id.as_deref() }).collect(),
        cpus: binding.cpus.as_ref().map(IdSet::to_string),
        numa: binding.numa.as_ref().map(IdSet::to_string),
        nic: binding.nic.as_deref(),
        reason: &binding.reason,
    }
}
