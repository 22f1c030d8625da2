//! Keeps a Slurm job off the GPUs that it was not granted, where no device cgroup does.

use std::process::{Command, Stdio};

use rlaunch_bind::{Topology, Withheld};

/// Withholds all GPUs if this is a task of a Slurm job that has none here, although Slurm manages the node's.
///
/// Slurm sets no mask then, just as on a node whose GPUs it knows nothing of. Only its controller can tell the two
/// apart, and it is asked only if there are GPUs to lose.
pub fn withhold_ungranted(topology: &mut Topology) {
    let Some(node) = std::env::var_os("SLURMD_NODENAME") else { return };
    let is_granted = ["SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE"]
        .map(|name| std::env::var_os(name).is_some_and(|count| count != "0"));
    if is_granted.contains(&true) || !topology.masks.is_empty() || topology.gpus.iter().all(|it| it.withheld.is_some())
    {
        return;
    }
    let shown = Command::new("scontrol").args(["show", "node"]).arg(node).stdin(Stdio::null()).output();
    let shown = shown.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    match shown.split_whitespace().find_map(|word| word.strip_prefix("Gres=")) {
        Some(resources) if !resources.split(',').any(|resource| resource.starts_with("gpu:")) => return,
        Some(_) => {}
        None => topology.warnings.push(
            "Slurm granted no GPU, and `scontrol show node` does not tell whether it manages them, so none is used"
                .into(),
        ),
    }
    for gpu in &mut topology.gpus {
        gpu.withheld.get_or_insert(Withheld::Masked);
    }
}
