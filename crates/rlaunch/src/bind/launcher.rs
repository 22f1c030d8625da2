//! Learns from another launcher's variables which of its node's ranks this process is.

use std::fs;

use rlaunch_bind::{IdSet, MASK_VARIABLES};
use rlaunch_spec::hosts::expand_counts;

/// Looks a variable up.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// torchrun's variables with the local rank and the local size.
const TORCH: (&str, &str) = ("LOCAL_RANK", "LOCAL_WORLD_SIZE");
/// Those of the MPI launchers.
const MPI: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"),
];
const SLURM_RANK: &str = "SLURM_LOCALID";
/// Slurm's batch, extern and interactive steps have numbers from here on.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// This process among the ranks of its node.
#[derive(Debug, PartialEq, Eq)]
pub struct LocalRank {
    pub rank: u32,
    pub size: u32,
    /// The variable that told the rank.
    variable: &'static str,
}

/// Why the process cannot tell which rank it is.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknown {
    #[error(
        "no launcher's local rank is set; run this under srun, mpirun, mpiexec or torchrun, or use `rlaunch PROGRAM`"
    )]
    NoLauncher,
    #[error("{0} and {1} do not give a local rank below the number of ranks on this node")]
    Nonsense(&'static str, &'static str),
}

impl LocalRank {
    /// The rank that the innermost launcher gave.
    pub fn find(variable: Lookup<'_>) -> Result<Self, Unknown> {
        let given = |names: (&'static str, &'static str)| {
            variable(names.0).and(variable(names.1)).map(|_| Self::new(variable, names, number(variable, names.1)))
        };
        // Any of them may run inside srun, and torchrun inside any. Scripts also copy the others' values into
        // torchrun's variables, which then say nothing about who has pinned the rank.
        let torchrun = variable("TORCHELASTIC_RUN_ID").and_then(|_| given(TORCH));
        let found = torchrun.or_else(|| MPI.into_iter().find_map(given)).unwrap_or_else(|| Self::of_slurm(variable));
        found.or_else(|unknown| given(TORCH).unwrap_or(Err(unknown)))
    }

    /// The rank that srun gave. A batch script has none, although it has the variable.
    pub fn of_slurm(variable: Lookup<'_>) -> Result<Self, Unknown> {
        const LAYOUT: &str = "SLURM_STEP_TASKS_PER_NODE";
        let is_special = number(variable, "SLURM_STEP_ID").is_some_and(|step| step >= FIRST_SPECIAL_STEP);
        let (tasks, layout) = (variable("SLURM_GTIDS"), variable(LAYOUT));
        if variable(SLURM_RANK).is_none() || is_special || variable("SLURM_STEP_ID").or(layout.clone()).is_none() {
            return Err(Unknown::NoLauncher);
        }
        let from_layout =
            || expand_counts(&layout?).ok()?.get(number(variable, "SLURM_NODEID").unwrap_or(0) as usize).copied();
        Self::new(
            variable,
            (SLURM_RANK, LAYOUT),
            tasks.map(|tasks| tasks.split(',').count() as u32).or_else(from_layout),
        )
    }

    fn new(variable: Lookup<'_>, names: (&'static str, &'static str), size: Option<u32>) -> Result<Self, Unknown> {
        match (number(variable, names.0), size) {
            (Some(rank), Some(size)) if rank < size && size <= rlaunch_spec::MAX_RANKS => {
                Ok(Self { rank, size, variable: names.0 })
            }
            _ => Err(Unknown::Nonsense(names.0, names.1)),
        }
    }

    /// Whether Slurm has given this task GPUs of its own, so that the tasks of a node see different ones.
    pub fn has_own_gpus(&self, variable: Lookup<'_>) -> bool {
        let Some(mask) = MASK_VARIABLES.into_iter().find_map(variable) else { return false };
        let names_gpus = |name| variable(name).is_some_and(|value| value.contains("gres/gpu"));
        let is_asked = match variable("SLURM_GPU_BIND").or_else(|| variable("SLURM_TRES_BIND")) {
            Some(how) => !how.ends_with("none"),
            None => {
                variable("SLURM_GPUS_PER_TASK").or_else(|| variable("SLURM_NTASKS_PER_GPU")).is_some()
                    || names_gpus("SLURM_TRES_PER_TASK")
            }
        };
        let is_narrowed =
            number(variable, "SLURM_GPUS_ON_NODE").is_some_and(|all| mask.split(',').count() < all as usize);
        self.variable == SLURM_RANK && (is_asked || is_narrowed)
    }

    /// The CPUs of all the node's ranks, which each must start from, though the launcher may have pinned it to a few.
    ///
    /// `None` if the launcher has pinned them in a way that does not tell.
    pub fn common_cpus(&self, variable: Lookup<'_>) -> Option<IdSet> {
        if self.variable == TORCH.0 {
            return rlaunch_probe::affinity(0).ok();
        }
        if self.variable != SLURM_RANK {
            return rlaunch_probe::affinity(self.launcher_pid()).ok();
        }
        match variable("SLURM_CPU_BIND_TYPE").as_deref() {
            _ if self.size == 1 => rlaunch_probe::affinity(0).ok(),
            None | Some("" | "none") => rlaunch_probe::affinity(0).ok(),
            Some("mask_cpu:") => cpus_in_masks(&variable("SLURM_CPU_BIND_LIST")?),
            Some(_) => None,
        }
    }

    /// The nearest ancestor that is not part of this rank, as a wrapper script is. 0 if there is none.
    fn launcher_pid(&self) -> u32 {
        let entry = format!("{}={}", self.variable, self.rank);
        let is_ours = |pid| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|set| set == entry.as_bytes())
        };
        let parent = |pid: &u32| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
        };
        std::iter::successors(Some(std::os::unix::process::parent_id()), parent).find(|&pid| !is_ours(pid)).unwrap_or(0)
    }
}

/// The value of the variable `name`, if it is a number.
pub fn number(variable: Lookup<'_>, name: &str) -> Option<u32> {
    variable(name)?.trim().parse().ok()
}

/// Every CPU in a list of hexadecimal masks such as `0x03,0x0C`.
fn cpus_in_masks(masks: &str) -> Option<IdSet> {
    let mut cpus = Vec::new();
    for mask in masks.split(',') {
        for (place, digit) in (0..).zip(mask.trim_start_matches("0x").chars().rev()) {
            let digit = digit.to_digit(16)?;
            cpus.extend((0..4).filter(|bit| digit >> bit & 1 == 1).map(|bit| place * 4 + bit));
        }
    }
    Some(cpus.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(line: &str) -> impl Fn(&str) -> Option<String> {
        move |name| line.split(' ').find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    fn find(line: &str) -> Result<(u32, u32), Unknown> {
        LocalRank::find(&lookup(line)).map(|local| (local.rank, local.size))
    }

    #[test]
    fn the_innermost_launcher_counts() {
        let srun = "SLURM_LOCALID=0 SLURM_STEP_ID=0 SLURM_NODEID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3";
        assert_eq!(find(srun), Ok((0, 3)));
        assert_eq!(find(&format!("{srun} MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2")), Ok((1, 2)));
        let torchrun = "TORCHELASTIC_RUN_ID=none LOCAL_RANK=5 LOCAL_WORLD_SIZE=8";
        assert_eq!(find(&format!("MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1 {torchrun}")), Ok((5, 8)));
    }

    #[test]
    fn batch_scripts_and_nonsense_are_no_ranks() {
        assert_eq!(find("SLURM_LOCALID=0 SLURM_GTIDS=0"), Err(Unknown::NoLauncher));
        assert_eq!(find("SLURM_LOCALID=0 SLURM_GTIDS=0 SLURM_STEP_ID=4294967290"), Err(Unknown::NoLauncher));
        assert_eq!(find("LOCAL_RANK=2 LOCAL_WORLD_SIZE=2"), Err(Unknown::Nonsense("LOCAL_RANK", "LOCAL_WORLD_SIZE")));
    }

    #[test]
    fn slurm_tasks_pool_the_cpus_that_they_were_pinned_to() {
        let local = LocalRank { rank: 1, size: 2, variable: SLURM_RANK };
        let pinned = lookup("SLURM_CPU_BIND_TYPE=mask_cpu: SLURM_CPU_BIND_LIST=0x003,0x1C0");
        assert_eq!(local.common_cpus(&pinned), "0-1,6-8".parse().ok());
        assert_eq!(local.common_cpus(&lookup("SLURM_CPU_BIND_TYPE=map_ldom:")), None);
    }
}
