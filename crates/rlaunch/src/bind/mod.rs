//! `rlaunch bind`: binds one rank of another launcher.
//!
//! The ranks of a node do not talk to each other. Each makes the whole node's plan and takes its own part, so the
//! plan must rest only on what they all see alike: not on their own pinning, nor on which GPUs are busy by now.

mod launcher;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rlaunch_bind::{BindTo, Binding, Busy, GpusPerRank, NodePlan};
use rlaunch_probe::Pinning;

use crate::cli::BindRequest;
use crate::exit::{CANNOT_RUN, Failure, HOST, NOT_FOUND, USAGE};
use crate::plan::columns::cell;
use crate::{say, topo};
use launcher::{LocalRank, Unknown};

/// Binds this rank and execs its program, or acts as its TaskProlog.
pub fn run(request: BindRequest) -> Result<u8, Failure> {
    if request.task_prolog {
        return task_prolog(&request);
    }
    let local = LocalRank::find(&variable).map_err(|error| Failure::new(USAGE, error))?;
    let change = Change::plan(&request, &local)?;
    Pinning::new(&change.binding).apply().map_err(cannot_pin)?;
    Err(change.exec(&request.argv))
}

fn task_prolog(request: &BindRequest) -> Result<u8, Failure> {
    let local = match LocalRank::of_slurm(&variable) {
        // A launcher's daemon needs all that the node has, as a batch script does.
        Ok(_) if variable("SLURM_EXTERNAL_LAUNCHER").is_some() => return Ok(0),
        Err(Unknown::NoLauncher) => return Ok(0),
        found => found.map_err(|error| Failure::new(USAGE, error))?,
    };
    let change = Change::plan(request, &local)?;
    if change.binding.cpus.is_some() {
        let task = launcher::number(&variable, "SLURM_TASK_PID");
        let task =
            task.ok_or_else(|| Failure::new(USAGE, "SLURM_TASK_PID is not set; give this to srun --task-prolog"))?;
        Pinning::new(&change.binding).apply_to(task).map_err(cannot_pin)?;
    }
    // Slurm takes the rest of a line as it is, with no shell. Only a line break could be misread.
    let exports = change.set().filter(|(_, value)| !value.contains(char::is_control));
    let unset = change.unset.iter().filter(|name| variable(name).is_some()).map(|name| format!("unset {name}\n"));
    let lines: String = unset.chain(exports.map(|(name, value)| format!("export {name}={value}\n"))).collect();
    std::io::stdout()
        .write_all(lines.as_bytes())
        .map_err(|error| Failure::new(HOST, format!("cannot print: {error}")))?;
    Ok(0)
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

fn cannot_pin(error: std::io::Error) -> Failure {
    Failure::new(HOST, format!("{}: cannot pin the rank to its CPUs: {error}", topo::host_name()))
}

/// What becomes of this rank. The default leaves it as it is.
#[derive(Default)]
struct Change {
    binding: Binding,
    unset: Vec<String>,
}

impl Change {
    fn plan(request: &BindRequest, local: &LocalRank) -> Result<Self, Failure> {
        let host = topo::host_name();
        if local.has_own_gpus(&variable) {
            if request.report_bindings {
                say::note(&format!("{host}: local rank {} keeps the GPUs and CPUs that Slurm gave it", local.rank));
            }
            return Ok(Self::default());
        }
        let mut policy = request.policy.clone();
        if request.topology.is_none() && !policy.no_bind && policy.bind_to != BindTo::None {
            match local.common_cpus(&variable) {
                // The kernel keeps this within the cgroup.
                Some(cpus) => rlaunch_probe::set_affinity(&cpus).map_err(cannot_pin)?,
                None => policy.bind_to = BindTo::None,
            }
        }
        let mut topology = topo::read(request.topology.as_deref(), policy.gpus_per_rank != GpusPerRank::Count(0))?;
        if request.topology.is_none() {
            rlaunch_agent::slurm::withhold_ungranted(&mut topology);
        }
        let plan = rlaunch_bind::bind(&topology, &policy, local.size, &Busy::new());
        let mut plan = plan.map_err(|error| Failure::new(USAGE, format!("{host}: {error}")))?;
        if request.topology.is_some() {
            plan.unpin();
        }
        if local.rank == 0 {
            warnings(&plan).for_each(|warning| say::warning(&format!("{host}: {warning}")));
        }
        let binding = plan.ranks.swap_remove(local.rank as usize);
        if request.report_bindings {
            let Binding { gpus, cpus, numa, nic, reason, .. } = &binding;
            let (gpus, cpus, numa, nic) = (cell(gpus.iter().map(|gpu| gpu.index)), cell(cpus), cell(numa), cell(nic));
            say::note(&format!(
                "{host}: local rank {}: GPU {gpus}, CPUs {cpus}, NUMA {numa}, NIC {nic} ({reason})",
                local.rank
            ));
        }
        Ok(Self { binding, unset: plan.unset })
    }

    /// The variables to set, once those in `unset` are gone.
    fn set(&self) -> impl Iterator<Item = &(String, String)> {
        self.binding.variables.iter().chain(self.binding.defaults.iter().filter(|(name, _)| variable(name).is_none()))
    }

    /// Becomes the program, or says why not.
    fn exec(&self, argv: &[OsString]) -> Failure {
        let Some((program, arguments)) = argv.split_first() else { return Failure::new(USAGE, "no program is given") };
        let attempt = |program: &std::path::Path| {
            let mut command = Command::new(program);
            for name in &self.unset {
                command.env_remove(name);
            }
            command.args(arguments).envs(self.set().cloned()).exec()
        };
        let mut error = attempt(program.as_ref());
        if error.kind() == ErrorKind::NotFound {
            error = attempt(&std::path::Path::new(".").join(program));
        }
        let status = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
        Failure::new(status, format!("{}: cannot run {}: {error}", topo::host_name(), program.display()))
    }
}

fn warnings(plan: &NodePlan) -> impl Iterator<Item = String> {
    let mut gpus: Vec<_> = plan.ranks.iter().flat_map(|rank| &rank.gpus).map(|gpu| gpu.index).collect();
    let uses = gpus.len();
    gpus.sort_unstable();
    gpus.dedup();
    let sharing = (gpus.len() < uses)
        .then(|| format!("{} ranks share {}", plan.ranks.len(), crate::plan::columns::counted(gpus.len(), "GPU")));
    plan.warnings.iter().cloned().chain(sharing)
}
