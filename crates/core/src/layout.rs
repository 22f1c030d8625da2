//! Which rank runs where.

use serde::{Deserialize, Serialize};

/// The place of every rank. Nodes are numbered in the order of their first ranks, so rank 0 is on node 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The name of each node.
    pub hosts: Vec<String>,
    /// The node of each rank.
    pub node_of_rank: Vec<u32>,
    /// The number of ranks of each program, in rank order.
    pub app_sizes: Vec<u32>,
    /// The slots of all hosts, or the number of ranks if that is more.
    pub universe: u32,
}

impl Layout {
    /// The number of ranks.
    pub fn size(&self) -> u32 {
        self.node_of_rank.len() as u32
    }

    /// The ranks of one node, ascending.
    pub fn ranks_on(&self, node: u32) -> Vec<u32> {
        (0..).zip(&self.node_of_rank).filter(|&(_, &at)| at == node).map(|(rank, _)| rank).collect()
    }

    /// The ranks of every node, ascending.
    pub fn ranks_by_node(&self) -> Vec<Vec<u32>> {
        let mut ranks = vec![Vec::new(); self.hosts.len()];
        for (rank, &node) in (0..).zip(&self.node_of_rank) {
            ranks[node as usize].push(rank);
        }
        ranks
    }

    /// The index of the program that `rank` runs.
    pub fn app_of(&self, rank: u32) -> usize {
        let mut end = 0;
        self.app_sizes
            .iter()
            .take_while(|&&size| {
                end += size;
                end <= rank
            })
            .count()
    }

    /// The names of the nodes, folded into ranges.
    pub fn folded_hosts(&self) -> String {
        rlaunch_spec::fold_hosts(&self.hosts.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The name of the node that `rank` runs on.
    pub fn host_of(&self, rank: u32) -> &str {
        &self.hosts[self.node_of_rank[rank as usize] as usize]
    }
}
