//! The job, as the servers see it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use bytes::Bytes;

/// The job as one node's server needs to know it.
#[derive(Clone, Debug)]
pub struct World {
    /// A name that no other job or attempt has, the same on every node.
    pub namespace: String,
    /// The nodes that have ranks, as the user spelt them.
    pub hosts: Vec<String>,
    /// For each rank, its index into `hosts`.
    pub node_of_rank: Vec<u32>,
    /// This node's index into `hosts`.
    pub node: u32,
    /// The number of ranks of each program, in rank order.
    pub app_sizes: Vec<u32>,
    /// `MPI_UNIVERSE_SIZE`.
    pub universe: u32,
    /// For each local rank, its CPUs in Linux list form and its `pmix.locstr`, if it is pinned.
    pub localities: Vec<Option<(String, String)>>,
    /// A private folder that exists and is removed with the job.
    pub folder: PathBuf,
    /// `--pmix-lib`.
    pub library: Option<PathBuf>,
    /// The ranks' `PATH`, `LD_LIBRARY_PATH` and the like, for finding a libpmix.
    pub environment: Vec<(OsString, OsString)>,
}

impl World {
    pub(crate) fn size(&self) -> u32 {
        self.node_of_rank.len() as u32
    }

    pub(crate) fn host(&self) -> &str {
        self.hosts.get(self.node as usize).map_or("localhost", String::as_str)
    }

    pub(crate) fn is_local(&self, rank: u32) -> bool {
        self.node_of_rank.get(rank as usize) == Some(&self.node)
    }

    /// This node's ranks, ascending.
    pub(crate) fn local_ranks(&self) -> impl Iterator<Item = u32> {
        (0..self.size()).filter(|&rank| self.is_local(rank))
    }

    /// The first rank of each program.
    pub(crate) fn app_leaders(&self) -> impl Iterator<Item = u32> {
        self.app_sizes.iter().scan(0, |next, size| Some(std::mem::replace(next, *next + size)))
    }

    /// `MPI_APPNUM`.
    pub(crate) fn app_of(&self, rank: u32) -> u32 {
        self.app_leaders().skip(1).take_while(|&leader| leader <= rank).count() as u32
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_os_str())
    }

    /// The nodes that hold `ranks`, as [`Event::Gather`](crate::Event::Gather) names them.
    pub(crate) fn nodes_of(&self, ranks: &[u32]) -> Option<Vec<u32>> {
        let mut nodes: Vec<u32> =
            ranks.iter().filter_map(|&rank| self.node_of_rank.get(rank as usize)).copied().collect();
        nodes.sort_unstable();
        nodes.dedup();
        (nodes.len() < self.hosts.len()).then_some(nodes)
    }

    /// One program on hosts `n0`, `n1` and so on.
    #[cfg(test)]
    pub(crate) fn example(node_of_rank: &[u32], node: u32) -> Self {
        let size = node_of_rank.len() as u32;
        Self {
            namespace: "job".into(),
            hosts: (0..=*node_of_rank.iter().max().unwrap()).map(|index| format!("n{index}")).collect(),
            node_of_rank: node_of_rank.to_vec(),
            node,
            app_sizes: vec![size],
            universe: size,
            localities: Vec::new(),
            folder: PathBuf::new(),
            library: None,
            environment: Vec::new(),
        }
    }
}

/// Names a collective: the same on all its nodes, and short however many ranks take part.
pub(crate) fn collective_key(kind: &str, name: &str, ranks: &[u32]) -> Bytes {
    let identity = name.bytes().chain([0]).chain(ranks.iter().flat_map(|rank| rank.to_be_bytes()));
    format!("{kind} {:032x}", digest(identity)).into()
}

/// A hash (FNV-1a) on which all nodes agree, whichever compiler built their agents.
pub(crate) fn digest(bytes: impl IntoIterator<Item = u8>) -> u128 {
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    bytes.into_iter().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_belong_to_programs_in_order() {
        let world = World { app_sizes: vec![1, 3, 2], ..World::example(&[0; 6], 0) };
        assert_eq!((0..6).map(|rank| world.app_of(rank)).collect::<Vec<_>>(), [0, 1, 1, 1, 2, 2]);
    }

    #[test]
    fn keys_tell_collectives_apart() {
        let collectives = [("a", "x", [0, 1]), ("b", "x", [0, 1]), ("a", "y", [0, 1]), ("a", "x", [0, 2])];
        let keys = collectives.map(|(kind, name, ranks)| collective_key(kind, name, &ranks));
        assert_eq!(std::collections::HashSet::from(keys).len(), collectives.len());
    }

    #[test]
    fn a_collective_lists_its_nodes_unless_it_has_them_all() {
        let world = World::example(&[0, 1, 2, 0, 1, 2], 0);
        assert_eq!(world.nodes_of(&[2, 3, 5]), Some(vec![0, 2]));
        assert_eq!(world.nodes_of(&[1, 2, 3]), None);
    }
}
