//! Slurm's variables: which are the job's, which a node's, and what they say to a rank.
//!
//! Slurm takes an agent for a step's only task on its node. Programs that read its variables must find the ranks there.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;

use rlaunch_bind::MASK_VARIABLES;
use rlaunch_spec::fold_hosts;

use super::identity::{Identity, Setter};
use super::{Environment, OF_LOGIN, Variables, matches, of_enclosing_job};
use crate::layout::Layout;

const JOB: &str = "SLURM_JOB_ID";

/// What Slurm says of one node, or of the step there. The agent's values hold for its ranks.
const OF_NODE: [&str; 14] = [
    "SLURMD_NODENAME",
    "SLURM_*_ON_NODE",
    "SLURM_TOPOLOGY_*",
    "SLURM_JOB_GPUS",
    "SLURM_STEP_GPUS",
    "SLURM_STEP_ID",
    "SLURM_STEPID",
    "SLURM_STEP_LAUNCHER_PORT",
    "SLURM_STEP_RESV_PORTS",
    "SLURM_SRUN_COMM_*",
    "SLURM_LAUNCH_NODE_IPADDR",
    "SLURM_PRIO_PROCESS",
    "SLURM_NICS",
    "SLURM_UMASK",
];

/// What Slurm says of one task and its MPI start-up, which holds for no rank.
const OF_TASK: [&str; 7] = [
    "SLURM_TASK_PID",
    "SLURM_CPU_BIND_*",
    "SLURM_MEM_BIND_*",
    "SLURM_PTY_*",
    "SLURM_PMI*",
    "SLURM_MPI_TYPE",
    "SLURM_EXTERNAL_LAUNCHER",
];

/// What Slurm says of the whole job. A launcher under salloc lacks some of it.
const OF_JOB: [&str; 5] = ["SLURM_JOB*", "SLURM_NODELIST", "SLURM_CONF*", "SLURM_CLUSTER_NAME", "SLURM_SUBMIT_*"];

/// What srun needs in order to find the job, and the site's own settings for its plugins.
const FOR_SRUN: [&str; 10] = [
    JOB,
    "SLURM_JOB_NAME",
    "SLURM_HET_SIZE",
    "SLURM_CONF*",
    "SLURM_CLUSTERS",
    "SLURM_WORKING_CLUSTER",
    "SLURM_NETWORK",
    "SLURM_JWT",
    "SLURM_SACK_*",
    "SLURM_TLS_*",
];

/// What no login sets for an agent that srun starts.
const OF_USER: [&str; 5] = ["HOME", "USER", "LOGNAME", "SHELL", "TMPDIR"];

pub(super) fn is_slurms(name: &OsStr) -> bool {
    matches(&["SLURM_*", "SLURMD_*", "SRUN_*"], name)
}

/// Whether the launcher's value may go to other nodes.
pub(super) fn travels(name: &OsStr) -> bool {
    !matches(&OF_NODE, name) && !matches(&OF_TASK, name)
}

/// Whether an agent's value of one of Slurm's variables goes to its ranks. The rest echo srun's options.
pub(super) fn stays(name: &OsStr) -> bool {
    matches(&OF_NODE, name) || matches(&OF_JOB, name)
}

/// The environment of the srun that starts agents, which they inherit. srun takes some ninety variables for options.
pub fn for_srun(launcher: impl IntoIterator<Item = (OsString, OsString)>) -> Variables {
    let wanted = |name: &OsStr| match is_slurms(name) {
        true => matches(&FOR_SRUN, name),
        false if matches(&OF_LOGIN, name) => matches(&OF_USER, name),
        false => !matches(&MASK_VARIABLES, name) && !of_enclosing_job(name),
    };
    launcher.into_iter().filter(|(name, _)| wanted(name)).collect()
}

/// Inside a Slurm job, describes the ranks to those of `node` as srun would describe a step's tasks.
pub fn describe_step(environment: &mut Environment, layout: &Layout, node: u32) {
    if !environment.contains_key(OsStr::new(JOB)) {
        return;
    }
    let mut counts = vec![0; layout.hosts.len()];
    layout.node_of_rank.iter().for_each(|&node| counts[node as usize] += 1);
    let here: Vec<String> = layout.ranks_on(node).iter().map(u32::to_string).collect();
    let hosts: Vec<&str> = layout.hosts.iter().map(String::as_str).collect();
    let facts: [(String, &[&str]); 6] = [
        (layout.size().to_string(), &["SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS"]),
        (hosts.len().to_string(), &["SLURM_NNODES", "SLURM_STEP_NUM_NODES"]),
        (fold_counts(&counts), &["SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"]),
        (fold_hosts(&hosts), &["SLURM_STEP_NODELIST"]),
        (node.to_string(), &["SLURM_NODEID"]),
        (here.join(","), &["SLURM_GTIDS"]),
    ];
    for (value, names) in facts {
        environment.extend(names.iter().map(|name| (name.into(), value.clone().into())));
    }
    match counts.iter().all(|&count| count == here.len()) {
        true => environment.insert("SLURM_NTASKS_PER_NODE".into(), here.len().to_string().into()),
        false => environment.remove(OsStr::new("SLURM_NTASKS_PER_NODE")),
    };
}

pub(super) fn identify(set: &mut Setter<'_>, identity: &Identity<'_>) {
    if set.has(JOB) {
        set.fact("SLURM_PROCID", identity.rank);
        set.fact("SLURM_LOCALID", identity.local_rank);
        // Intel MPI would otherwise guess from Slurm's counts which ranks share a node, and fail if they are uneven.
        set.default("I_MPI_NODEMAP_ALGORITHM", "pmi_process_mapping");
    }
}

/// Writes 4, 4, 3 as `4(x2),3`.
fn fold_counts(counts: &[usize]) -> String {
    let mut text = String::new();
    for run in counts.chunk_by(|a, b| a == b) {
        let _ = if run.len() == 1 { write!(text, "{},", run[0]) } else { write!(text, "{}(x{}),", run[0], run.len()) };
    }
    text.pop();
    text
}
