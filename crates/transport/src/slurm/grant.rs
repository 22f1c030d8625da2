//! Reads a job's GPUs from `scontrol --details show job`.

use rlaunch_spec::hosts::range;

/// The number of GPUs on each node of `job`. The text may also show the rest of its array or its other components.
pub(super) fn gpus_by_node(shown: &str, job: &str) -> Vec<(String, u32)> {
    let mut found = Vec::new();
    let mut is_ours = false;
    for line in shown.lines() {
        let field = |name| line.split_whitespace().find_map(|word: &str| word.strip_prefix(name));
        if line.starts_with("JobId=") {
            is_ours = field("JobId=") == Some(job);
        } else if is_ours && let (Some(nodes), Some(resources)) = (field("Nodes="), field("GRES=")) {
            let gpus = count_gpus(resources);
            found.extend(range::expand(nodes).unwrap_or_default().into_iter().map(|node| (node, gpus)));
        }
    }
    found
}

/// Counts the GPUs in a list such as `gpu:a100:2(IDX:0,2),nic:1(IDX:0)`.
fn count_gpus(resources: &str) -> u32 {
    let items = resources.split(',').filter_map(|item| item.strip_prefix("gpu:"));
    items.filter_map(|item| item.split('(').next()?.rsplit(':').next()?.parse().ok()).fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_gpus_add_up_and_other_jobs_do_not_count() {
        let shown = "JobId=8 JobName=a\n  Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:4(IDX:0-3)\n\n\
                     JobId=7 JobName=a\n  NumNodes=3\n  JOB_GRES=gpu:6\n  \
                     Nodes=n[1-2] CPU_IDs=0,4 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),gpumem:9(CNT:9)\n  \
                     Nodes=n3 CPU_IDs=0 Mem=0 GRES=\n";
        assert_eq!(gpus_by_node(shown, "7"), [("n1".into(), 3), ("n2".into(), 3), ("n3".into(), 0)]);
    }
}
