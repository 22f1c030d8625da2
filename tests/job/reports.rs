//! The last screen names the cause.

use super::cluster;
use crate::support::{Mpi, Sandbox};

#[test]
fn lab_the_report_comes_last_and_quotes_the_first_rank_to_fail() {
    let lab = cluster(3);
    lab.script(
        "train",
        "trap 'seq -f \"lost my peer %g\" 300 >&2; exit 1' TERM; touch up.$RANK\n\
         if [ $RANK = 3 ]; then until [ $(ls up.* | wc -l) = 6 ]; do sleep 0.02; done\n\
         printf 'Traceback\\n\\033]0;title\\007ValueError: bad shape' >&2; exit 3; fi\nsleep 600 & wait",
    );
    let failed = lab.rlaunch("-f slaves --topology").arg(lab.topology("2gpu")).arg("./train").run();
    let report = "\nrlaunch: rank 3 on n2, GPU 1, exited with status 3\n  its last lines on standard error:\n  \
        | Traceback\n  | ValueError: bad shape\n  then rlaunch stopped ranks 0-2,4-5\n";
    assert!(failed.status(3).stderr.ends_with(report), "{}", failed.stderr);
}

#[test]
fn known_causes_get_their_remedy() {
    let sandbox = Sandbox::new();
    let known = [
        ("ImportError: libnccl.so.2: cannot open shared object file: No such file or directory", "LD_LIBRARY_PATH"),
        ("CUDA error: no CUDA-capable device is detected", "rlaunch doctor"),
        ("cudaGetDeviceCount failed: unknown error", "nvidia-modprobe"),
        ("RuntimeError: CUDA error: invalid device ordinal", "--visible-gpus all"),
        ("cuIpcOpenMemHandle() failed: invalid argument", "allow-task-sharing"),
        ("taskset: failed to set pid 7's affinity: Invalid argument", "--no-bind"),
        ("OSError: [Errno 98] Address already in use", "MASTER_PORT"),
    ];
    for (complaint, remedy) in known {
        let failed = sandbox.rlaunch("-n 1 sh -c 'echo \"$0\" >&2; exit 1'").arg(complaint).run();
        assert!(
            failed.status(1).stderr.split_once("next: ").is_some_and(|(_, next)| next.contains(remedy)),
            "{}",
            failed.stderr
        );
    }
    sandbox.rlaunch("-n 1 sh -c 'echo unknown error >&2; exit 1'").run().stderr_lacks("next:");
}

#[test]
fn lab_a_timeout_tells_which_ranks_waited_for_which() {
    let lab = cluster(2);
    for mpi in ["ompi4", "mpich4"].map(Mpi::named) {
        let job =
            lab.rlaunch("-f slaves --timeout 8s sh -c '[ $RANK = 2 ] && exec sleep 600; exec $0'").arg(mpi.hello());
        job.run()
            .status(124)
            .stderr_has("ranks 0-1,3 on n[1-2] waited in MPI's start-up or shut-down for rank 2 on n2");
    }
}

#[test]
fn a_rank_that_leaves_without_mpi_does_not_hang_the_others() {
    let sandbox = Sandbox::new();
    for mpi in ["ompi4", "mpich4"].map(Mpi::named) {
        let job = sandbox.rlaunch("-H localhost:2 sh -c '[ $RANK = 1 ] || exec $0'").arg(mpi.hello());
        job.run().status(1).stderr_has("rank 1 on localhost exited without calling MPI_Init");
        let going = sandbox.rlaunch("-H localhost:2 --keep-going sh -c '[ $RANK = 1 ] && exit 3; exec $0'");
        going.arg(mpi.hello()).run().status(3);
    }
}

#[test]
fn lab_an_out_of_memory_kill_is_told_from_any_other() {
    let lab = cluster(1);
    lab.rlaunch("-H n1:1 sh -c 'kill -KILL $$'").run().status(137).stderr_has("was killed by SIGKILL");
    // The kernel's count of such kills is replaced, since a real one would need a cgroup of the machine's.
    lab.write("vmstat", "oom_kill 0\n");
    lab.root("n1", &format!("mount --bind {}/vmstat /proc/vmstat", lab.home().display())).run().success();
    lab.rlaunch("-H n1:1 sh -c 'echo oom_kill 1 >vmstat; kill -KILL $$'")
        .run()
        .status(137)
        .stderr_has("memory ran out");
}
