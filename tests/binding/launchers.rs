//! `rlaunch bind` under other launchers.

use crate::support::{Cmd, Mpi, Sandbox, topology};

const CPUS: &str = "awk '/Cpus_allowed_list/ { print $2 }'";

/// Two ranks under each distribution MPI's launcher, which pins each to a core of its own accord.
fn mpi_jobs(sandbox: &Sandbox) -> [Cmd; 2] {
    let launcher = |name| sandbox.command("").arg(Mpi::named(name).launcher());
    let open_mpi = launcher("ompi4").line("--allow-run-as-root --oversubscribe --bind-to core:overload-allowed -n 2");
    [open_mpi, launcher("mpich4").line("-bind-to core -n 2")]
}

#[test]
fn mpi_ranks_get_their_own_gpu() {
    let sandbox = Sandbox::new();
    for job in mpi_jobs(&sandbox) {
        let job = job.line("rlaunch bind --topology").arg(topology("4gpu"));
        job.line("-- sh -c 'echo $CUDA_VISIBLE_DEVICES $RLAUNCH_NIC'")
            .run()
            .success()
            .lines_are(&["0 mlx5_0", "2 mlx5_1"]);
    }
}

#[test]
fn the_plan_starts_from_the_launchers_cpus_and_not_from_its_pinning() {
    let sandbox = Sandbox::new();
    let show = format!("--gpus-per-rank 0 --bind-to socket {CPUS} /proc/self/status");
    let own = sandbox.rlaunch("-n 2 --oversubscribe").line(&show).run();
    // A script that stays the parent of `rlaunch bind` has the launcher's pinning too.
    sandbox.script("wrapper", "rlaunch bind \"$@\"\nexit $?");
    for job in mpi_jobs(&sandbox) {
        job.arg("./wrapper").line(&show).run().success().lines_are(&own.success().sorted_lines());
    }
}

#[test]
fn torchrun_ranks_see_the_whole_list_with_torch() {
    let rank = Sandbox::new();
    let command = rank.rlaunch("bind --torch --report-bindings --topology").arg(topology("4gpu"));
    let command = command.envs([("TORCHELASTIC_RUN_ID", "none"), ("LOCAL_RANK", "1"), ("LOCAL_WORLD_SIZE", "2")]);
    command.line("printenv CUDA_VISIBLE_DEVICES").run().success().stdout_is("0,2\n").stderr_has("local rank 1: GPU 2");
}

#[test]
fn a_users_own_default_wins_and_failures_have_their_status() {
    let sandbox = Sandbox::new();
    let rank = |line: &str| {
        let command = sandbox.rlaunch("bind --topology").arg(topology("2gpu")).line(line);
        command.envs([("MPI_LOCALRANKID", "1"), ("MPI_LOCALNRANKS", "2"), ("NCCL_TESTS_DEVICE", "5")]).run()
    };
    rank("printenv NCCL_TESTS_DEVICE JAX_LOCAL_DEVICE_IDS").success().stdout_is("5\n0\n");
    rank("no-such-program").status(127).stderr_has("no-such-program");
    sandbox.rlaunch("bind true").run().status(2).stderr_has("run this under srun");
}

#[test]
fn the_task_prolog_exports_and_pins_for_plain_tasks_only() {
    let sandbox = Sandbox::new();
    let task = [("SLURM_JOB_ID", "1"), ("SLURM_LOCALID", "1"), ("SLURM_GTIDS", "4,5"), ("CUDA_VISIBLE_DEVICES", "0,1")];
    let prolog = || sandbox.rlaunch("bind --task-prolog --topology").arg(topology("2gpu")).envs(task);
    let in_step = || prolog().env("SLURM_STEP_ID", "0");
    in_step().run().success().stdout_has("export CUDA_VISIBLE_DEVICES=1\n");
    prolog().run().success().stdout_is("");
    in_step().env("SLURM_EXTERNAL_LAUNCHER", "1").run().success().stdout_is("");
    in_step().env("SLURM_GPUS_PER_TASK", "2").run().success().stdout_is("");

    let plan = sandbox.rlaunch("--dry-run --json -n 2 --oversubscribe --gpus-per-rank 0 true").run().success().json();
    let script =
        format!("SLURM_TASK_PID=$$ rlaunch bind --task-prolog --gpus-per-rank 0 >lines; {CPUS} /proc/$$/status");
    let pinned = sandbox.shell(&script).envs(task).env("SLURM_STEP_ID", "0").run();
    pinned.success().stdout_is(&format!("{}\n", plan["ranks"][1]["cpus"].as_str().unwrap()));
}
