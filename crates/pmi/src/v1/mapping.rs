//! `PMI_process_mapping`, which tells MPICH the ranks that share a node.

use std::fmt::Write;

/// MPICH 4.0 reads a whole reply into 1,024 bytes.
const LIMIT: usize = 960;

/// Blocks of (first node, nodes, ranks on each). Every rank is covered: Intel MPI does not repeat a short pattern.
///
/// `None` if that is too long to send. The ranks then compare host names instead.
pub(super) fn process_mapping(node_of_rank: &[u32]) -> Option<String> {
    let mut runs = node_of_rank.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).peekable();
    let mut text = String::from("(vector");
    while let Some((first, each)) = runs.next() {
        let mut nodes = 1;
        while runs.next_if_eq(&(first + nodes, each)).is_some() {
            nodes += 1;
        }
        write!(text, ",({first},{nodes},{each})").ok()?;
        if text.len() >= LIMIT {
            return None;
        }
    }
    Some(text + ")")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_placements_stay_short() {
        assert_eq!(process_mapping(&[0, 0, 1, 1, 2]).unwrap(), "(vector,(0,2,2),(2,1,1))");
        assert_eq!(process_mapping(&[0, 1, 0, 1]).unwrap(), "(vector,(0,2,1),(0,2,1))");
        let large: Vec<u32> = (0..4096 * 8).map(|rank| rank / 8).collect();
        assert_eq!(process_mapping(&large).unwrap(), "(vector,(0,4096,8))");
    }

    #[test]
    fn a_mapping_expands_to_its_placement_or_is_withheld() {
        let mut withheld = 0;
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let placement: Vec<u32> = (0..random.usize(1..250)).map(|_| random.u32(0..4)).collect();
            let Some(text) = process_mapping(&placement) else {
                withheld += 1;
                continue;
            };
            let numbers: Vec<u32> = text.split(['(', ',', ')']).filter_map(|word| word.parse().ok()).collect();
            let expand = |block: &[u32]| {
                let each = block[2] as usize;
                (block[0]..block[0] + block[1]).flat_map(move |node| vec![node; each])
            };
            assert_eq!(numbers.chunks(3).flat_map(expand).collect::<Vec<_>>(), placement, "seed {seed}");
            assert!(text.len() <= LIMIT);
        }
        assert!((1..200).contains(&withheld));
    }
}
