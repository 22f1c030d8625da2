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

/// Where a step's nodes get the `rlaunch` binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    /// They have it at the launcher's path.
    Shared,
    /// srun sends it.
    Copied,
}

/// Runs Slurm's commands.
pub(super) struct Slurm {
    environment: Vec<(OsString, OsString)>,
    /// The job's GPUs on each node, unless Slurm is known to have launcher steps.
    grants: Option<HashMap<String, u32>>,
}

impl Slurm {
    pub fn new(environment: Vec<(OsString, OsString)>) -> Self {
        Self { environment, grants: None }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).stdin(Stdio::null());
        // srun would end the step on Ctrl-C or a hangup, which are the launcher's to pass on.
        TerminalAccess::None.apply(&mut command);
        command
    }

    /// Before 23.11 a step gets all of the job's GPUs only by asking for their number, which no variable holds.
    ///
    /// Later versions show themselves by a hint for mpirun. Where that has been removed, they ignore the number.
    pub async fn learn_grants(&mut self, steps: &[SlurmStep]) -> Result<(), ConnectError> {
        let is_hint = |(name, value): &(OsString, OsString)| {
            name == "PRTE_MCA_plm_slurm_args" && value.to_string_lossy().contains("--external-launcher")
        };
        if self.environment.iter().any(is_hint) {
            return Ok(());
        }
        let mut grants = HashMap::new();
        for step in steps {
            let shown = self.command("scontrol").args(["--details", "show", "job", &step.job]).output().await;
            let shown = shown.map_err(|error| ConnectError::NoSlurmCommand("scontrol", error.kind()))?;
            if !shown.status.success() {
                let words = printable(&String::from_utf8_lossy(&shown.stderr));
                return Err(ConnectError::Slurm(format!("scontrol cannot show job {}: {words}", step.job)));
            }
            grants.extend(grant::gpus_by_node(&String::from_utf8_lossy(&shown.stdout), &step.job));
        }
        self.grants = Some(grants);
        Ok(())
    }

    pub fn srun(&self, step: &SlurmStep, binary: Binary) -> Result<Command, ConnectError> {
        let mut srun = self.command("srun");
        // The variable, unlike the option, is no error before 23.11. It also tells a TaskProlog to leave agents alone.
        srun.env("SLURM_EXTERNAL_LAUNCHER", "1").args(self.options(step));
        match binary {
            Binary::Shared => srun.arg(std::env::current_exe()?).arg(STEP_FLAG),
            Binary::Copied => {
                let job: String = step.job.chars().filter(char::is_ascii_digit).collect();
                let unique = getrandom::u64().map_err(std::io::Error::from)?;
                srun.arg(format!("--bcast=/tmp/rlaunch-slurm-{job}-{unique:016x}"));
                srun.arg(format!("/proc/{}/exe", std::process::id())).args([STEP_FLAG, COPY_FLAG])
            }
        };
        tracing::debug!("running srun {:?}", srun.as_std().get_args().collect::<Vec<_>>());
        Ok(srun)
    }

    fn options(&self, step: &SlurmStep) -> Vec<String> {
        let names: Vec<&str> = step.nodes.iter().map(|(_, name)| name.as_str()).collect();
        let mut options = vec![format!("--nodes={}", names.len()), format!("--ntasks={}", names.len())];
        // The last two overrule a site's settings that end a step when one task has exited, as an idle agent does.
        let always =
            "--ntasks-per-node=1 --cpu-bind=none --mpi=none --export=ALL --chdir=/ --kill-on-bad-exit=0 --wait=0";
        options.extend(always.split(' ').map(String::from));
        options.extend(step.group.map(|group| format!("--het-group={group}")));
        options.extend((names.len() < step.allocated).then(|| format!("--nodelist={}", fold_hosts(&names))));

        let Some(grants) = &self.grants else { return options };
        let gpus: Vec<u32> = names.iter().map(|name| grants.get(*name).copied().unwrap_or(0)).collect();
        options.push(step.cpus.map_or("--whole".into(), |cpus| format!("--cpus-per-task={cpus}")));
        if gpus.iter().all(|&count| count == gpus[0]) {
            options.push("--overlap".into());
            options.extend(gpus.first().filter(|&&count| count > 0).map(|count| format!("--gres=gpu:{count}")));
        } else {
            // Slurm refuses this together with --overlap, so such a step waits for others that use the GPUs.
            options.push(format!("--gpus={}", gpus.iter().copied().map(u64::from).sum::<u64>()));
        }
        options
    }
}
