//! Starting ranks through srun.

use super::{await_idle, cluster, salloc, sbatch};
use crate::support::{Mpi, repository};

#[test]
fn lab_every_mpi_forms_one_world_under_sbatch_and_salloc() {
    let lab = cluster(&["MpiDefault=pmix"]);
    for mpi in Mpi::installed() {
        // MPICH 4.0 can hang in `MPI_Finalize` over TCP, under any launcher.
        let nodes = if mpi.name == "mpich4" { 1 } else { 2 };
        let (request, line) =
            (format!("-N{nodes} -n4 --gpus-per-task=1"), format!("rlaunch {}", mpi.hello().display()));
        let world = format!("size=4 sum=6 nodes={nodes}\n");
        salloc(&lab, &request, &line).run().success().stdout_is(&world).stderr_is("");
        sbatch(&lab, &request, &line.replace("rlaunch ", "rlaunch --map-by node ")).stdout_is(&world);
    }
    lab.assert_clean();
}

#[test]
fn lab_ranks_have_slurms_variables_for_themselves() {
    let lab = cluster(&[]);
    lab.script(
        "ids",
        "echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID $SLURMD_NODENAME $SLURM_CPUS_ON_NODE $SLURM_GTIDS $SLURM_NTASKS \
         $SLURM_STEP_TASKS_PER_NODE $SLURM_STEP_NODELIST $SLURM_CPUS_PER_TASK $SLURM_JOB_NAME \
         $SLURM_EXTERNAL_LAUNCHER $SLURM_TASK_PID $SLURM_OVERLAP $OMP_NUM_THREADS",
    );
    let expected = [
        "0 0 0 n1 8 0,1 3 2,1 n[1-2] 4 mine",
        "1 1 0 n1 8 0,1 3 2,1 n[1-2] 4 mine",
        "2 0 1 n2 4 2 3 2,1 n[1-2] 4 mine",
    ];
    sbatch(&lab, "-n3 -c4 -J mine --export=PATH", "rlaunch ./ids").lines_are(&expected);
}

#[test]
fn lab_options_choose_part_of_the_allocation_and_slurm_tracks_the_ranks() {
    let lab = cluster(&[]);
    let run = |script| salloc(&lab, "-N3 --ntasks-per-node=2 --gres=gpu:2", script).run();
    run("rlaunch -n 3 ./show").success().lines_are(&["n1 0", "n1 1", "n2 0"]);
    run("echo n3:1 >f; echo n2 >>f; rlaunch -f f -n 3 ./show").success().lines_are(&["n3 0", "n2 0", "n2 1"]);
    run("rlaunch -H head ./show").status(2).stderr_has("not in the allocation");
    run("srun rlaunch ./show").status(2).stderr_has("without srun");
    run("rlaunch -n 1 sh -c 'exit 7'").status(7);
    run("echo hello | rlaunch cat").success().stdout_is("hello\n");
    run("rlaunch -n 1 sh -c 'scontrol listpids | grep -c \"^ *$$ \"'").success().stdout_is("1\n");
    run("rlaunch doctor --gpus-per-rank 0 ./show").success();
    assert_eq!(run("rlaunch --dry-run --json ./show").success().json()["ranks"][5]["host"], "n3");
    run("srun -N1 -n1 rlaunch -n 3 ./show").success().lines_are(&["n1 0", "n1 1", "n2 0"]);
}

#[test]
fn lab_launches_follow_each_other_and_run_side_by_side() {
    let lab = cluster(&[]);
    let uneven = salloc(&lab, "-N2 --gpus=3", "for i in 1 2 3; do rlaunch ./show || exit; done").run();
    assert_eq!(uneven.success().stderr_is("").stdout.lines().count(), 9);
    lab.script("meet", "./show; touch $1; until [ -e $2 ]; do sleep 0.05; done");
    let both = "rlaunch -n 1 ./meet a b & rlaunch -n 1 ./meet b a && wait $!";
    salloc(&lab, "-w n1 --gres=gpu:2", both).run().success().lines_are(&["n1 0", "n1 1"]);
}

#[test]
fn lab_only_nodes_that_lack_the_binary_are_sent_it() {
    let lab = cluster(&[]);
    for host in ["head", "n1"] {
        lab.shell(host, "cp \"$(command -v rlaunch)\" /tmp").run().success();
    }
    let script =
        "/tmp/rlaunch sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $(readlink /proc/$PPID/exe | cut -c-18)'";
    let expected = ["n1 0 /tmp/rlaunch", "n2 0 /tmp/rlaunch-slurm", "n3 0 /tmp/rlaunch-slurm"];
    salloc(&lab, "-N3 --gres=gpu:1", script).run().success().lines_are(&expected).stderr_is("");
    assert_eq!(lab.files("n2"), [""; 0]);
}

#[test]
fn lab_since_23_11_one_launcher_step_is_all_it_takes() {
    let lab = cluster(&[]);
    // The installed Slurm may be older, so a wrapper records the call, and the hint of newer ones is set by hand.
    lab.script("spy/srun", "echo \"$@\" >>arguments; env >environment; tee ticket | /usr/bin/srun \"$@\"");
    lab.script("spy/scontrol", "exit 1");
    let script = "PATH=$PWD/spy:$PATH SLURM_TRES_PER_TASK=cpu=2 SRUN_CPUS_PER_TASK=2 rlaunch --exclude n1 ./show";
    let job = salloc(&lab, "-N3 -n3 -c2 --gres=gpu:1", script).env("PRTE_MCA_plm_slurm_args", "--external-launcher");
    job.run().success().lines_are(&["n2 0", "n3 0"]);

    let options = "--nodes=2 --ntasks=2 --ntasks-per-node=1 --cpu-bind=none --mpi=none --export=ALL --chdir=/ \
                   --kill-on-bad-exit=0 --wait=0 --nodelist=n[2-3]";
    assert_eq!(lab.read("arguments"), format!("{options} {}/bin/rlaunch --step-agent\n", lab.dir().display()));
    let (environment, ticket) = (lab.read("environment"), lab.read("ticket"));
    let mut slurms: Vec<_> =
        environment.lines().filter(|line| line.starts_with("SLURM") || line.starts_with("SRUN")).collect();
    slurms.sort_unstable();
    let kept = "SLURM_CONF=/etc/slurm/slurm.conf SLURM_EXTERNAL_LAUNCHER=1 SLURM_JOB_ID=1 SLURM_JOB_NAME=interactive \
                SLURM_PTY_PORT=0";
    assert_eq!(slurms.join(" "), kept);
    assert!(!environment.contains(&ticket.lines().nth(1).unwrap()[..64]));
}

#[test]
fn lab_the_example_script_runs() {
    let lab = cluster(&[]);
    lab.import(repository("examples/job.sbatch"));
    lab.command("head", "sbatch -o out -e err job.sbatch ./show").run().success();
    await_idle(&lab);
    let expected: Vec<_> = (0..8).map(|rank| format!("n{} {}", rank / 4 + 1, rank % 4)).collect();
    lab.command("head", "cat out").run().lines_are(&expected);
}
