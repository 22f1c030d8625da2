//! Jobs inside allocations of a real Slurm, on a cluster that allows no SSH login.

mod failures;
mod hooks;
mod launch;
mod shapes;
mod signals;

use crate::support::{Cmd, Lab, Outcome, repository, wait_until};

/// A rank's node and GPUs.
const SHOW: &str = "echo $SLURMD_NODENAME ${CUDA_VISIBLE_DEVICES:-none}";

/// Three nodes, with these lines in `slurm.conf` and [`SHOW`] as `./show`.
fn cluster(config: &[&str]) -> Lab {
    let lab = Lab::builder(3).slurm(config).start();
    lab.disable_logins();
    lab.script("show", SHOW);
    lab
}

/// A shell script in the allocation that `request` asks salloc for, once all nodes are free.
fn salloc(lab: &Lab, request: &str, script: &str) -> Cmd {
    await_idle(lab);
    lab.command("head", &format!("salloc --quiet {request} bash -c")).arg(script)
}

/// Submits a batch job that writes to the file `out`, and gives its id.
fn submit(lab: &Lab, request: &str, script: &str) -> String {
    await_idle(lab);
    lab.write("out", "");
    let sbatch = lab.command("head", &format!("sbatch --parsable -o out {request} --wrap")).arg(script);
    sbatch.run().success().stdout.trim().to_owned()
}

/// Runs a batch job, and gives all that it wrote as standard output.
fn sbatch(lab: &Lab, request: &str, script: &str) -> Outcome {
    submit(lab, request, script);
    await_idle(lab);
    lab.command("head", "cat out").run()
}

/// Waits until no job is left, nor any Epilog.
fn await_idle(lab: &Lab) {
    wait_until("the queue is empty", || lab.command("head", "squeue -h").run().success().stdout.is_empty());
}

/// Builds the stand-in NVML library in the home folder.
fn install_nvml(lab: &Lab) {
    let compiler = Cmd::tool("cc").line("-shared -fPIC -o").arg(lab.home().join("libnvidia-ml.so.1"));
    compiler.arg(repository("tests/binding/nvml.c")).run().success();
}
