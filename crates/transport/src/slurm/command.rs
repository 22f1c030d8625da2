//! The srun line that gives one agent on each node all that the job has there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::Stdio;

use rlaunch_spec::{SlurmStep, fold_hosts};
use tokio::process::Command;

use super::{COPY_FLAG, STEP_FLAG, grant};
use crate::ConnectError;
use crate::child::TerminalAccess;
use crate::ending::printable;

/// How a step departs from the usual, because the usual has failed on its nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Manner {
    /// srun sends the `rlaunch` binary, which the nodes lack at the launcher's path.
    pub copied: bool,
    /// It shares its GPUs with no other step. Slurm may give a step that does only those next to its CPUs.
    pub exclusive: bool,
}

/// Runs Slurm's commands.
pub(super) struct Slurm {
    environment: Vec<(OsString, OsString)>,
    /// Whether this is 23.11 or later, which show themselves by a hint for mpirun. Where that has been removed, they
    /// ignore what older versions need to be told.
    has_launcher_steps: bool,
    /// Each component's GPUs on each of its nodes.
    grants: HashMap<String, HashMap<String, u32>>,
}

impl Slurm {
    pub fn new(environment: Vec<(OsString, OsString)>) -> Self {
        let is_hint = |(name, value): &(OsString, OsString)| {
            name == "PRTE_MCA_plm_slurm_args" && value.to_string_lossy().contains("--external-launcher")
        };
        Self { has_launcher_steps: environment.iter().any(is_hint), environment, grants: HashMap::new() }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).stdin(Stdio::null());
        // srun would end the step on Ctrl-C or a hangup, which are the launcher's to pass on.
        TerminalAccess::None.apply(&mut command);
        command
    }

    /// Before 23.11 a step may get only some of the job's GPUs, and no variable holds their number.
    pub async fn learn_grants(&mut self, steps: &[SlurmStep]) -> Result<(), ConnectError> {
        for step in steps.iter().filter(|_| !self.has_launcher_steps) {
            let shown = self.command("scontrol").args(["--details", "show", "job", &step.job]).output().await;
            let shown = shown.map_err(|error| ConnectError::NoSlurmCommand("scontrol", error.kind()))?;
            if !shown.status.success() {
                let words = printable(&String::from_utf8_lossy(&shown.stderr));
                return Err(ConnectError::Slurm(format!("scontrol cannot show job {}: {words}", step.job)));
            }
            let granted = grant::gpus_by_node(&String::from_utf8_lossy(&shown.stdout), &step.job);
            self.grants.insert(step.job.clone(), granted.into_iter().collect());
        }
        Ok(())
    }

    /// How many GPUs an agent on `node` must find in its step, or 0 if no other step would get more.
    pub fn gpus_due(&self, step: &SlurmStep, manner: Manner, node: &str) -> u32 {
        let granted = self.grants.get(&step.job).and_then(|grants| grants.get(node));
        granted.copied().filter(|_| !manner.exclusive).unwrap_or(0)
    }

    /// Until [`Slurm::learn_grants`] has run, the step names no GPUs.
    pub fn srun(&self, step: &SlurmStep, manner: Manner) -> Result<Command, ConnectError> {
        let mut srun = self.command("srun");
        // The variable, unlike the option, is no error before 23.11. It also tells a TaskProlog to leave agents alone.
        srun.env("SLURM_EXTERNAL_LAUNCHER", "1").args(self.options(step, manner));
        // The ticket may reach a node just as its task fails to start. srun ends the whole step for that failed write
        // unless this is set: see `step_launch_notify_io_failure` in Slurm's source.
        srun.env("SLURM_PTY_PORT", "0");
        if manner.copied {
            let job: String = step.job.chars().filter(char::is_ascii_digit).collect();
            let unique = getrandom::u64().map_err(std::io::Error::from)?;
            srun.arg(format!("--bcast=/tmp/rlaunch-slurm-{job}-{unique:016x}"));
            srun.arg(format!("/proc/{}/exe", std::process::id())).args([STEP_FLAG, COPY_FLAG]);
        } else {
            srun.arg(std::env::current_exe()?).arg(STEP_FLAG);
        }
        tracing::debug!("running srun {:?}", srun.as_std().get_args().collect::<Vec<_>>());
        Ok(srun)
    }

    fn options(&self, step: &SlurmStep, manner: Manner) -> Vec<String> {
        let names: Vec<&str> = step.nodes.iter().map(|(_, name)| name.as_str()).collect();
        let mut options = vec![format!("--nodes={}", names.len()), format!("--ntasks={}", names.len())];
        // The last two overrule a site's settings that end a step when one task has exited, as an idle agent does.
        let always =
            "--ntasks-per-node=1 --cpu-bind=none --mpi=none --export=ALL --chdir=/ --kill-on-bad-exit=0 --wait=0";
        options.extend(always.split(' ').map(String::from));
        options.extend(step.group.map(|group| format!("--het-group={group}")));
        options.extend((names.len() < step.allocated).then(|| format!("--nodelist={}", fold_hosts(&names))));

        if self.has_launcher_steps {
            return options;
        }
        let grants = self.grants.get(&step.job);
        let total: u64 = names.iter().filter_map(|name| grants?.get(*name)).copied().map(u64::from).sum();
        let each = total / names.len() as u64;
        let is_even = grants.into_iter().flat_map(HashMap::values).all(|&count| u64::from(count) == each);
        options.push(step.cpus.map_or("--whole".into(), |cpus| format!("--cpus-per-task={cpus}")));
        if total == 0 {
            options.push("--overlap".into());
        } else if is_even && !manner.exclusive {
            options.extend(["--overlap".into(), format!("--gres=gpu:{each}")]);
        } else {
            // Slurm refuses this together with --overlap, so such a step waits for others that use the GPUs.
            options.push(format!("--gpus={total}"));
        }
        options
    }
}
