//! The scripts in `config/slurm`, and `rlaunch bind` under plain srun.

use super::{await_idle, cluster, install_nvml, salloc, sbatch, submit};
use crate::support::{Lab, repository, wait_until};

/// A cluster on which all three scripts are installed, with `settings` for them.
fn site(settings: &str) -> Lab {
    let lab = Lab::start(2);
    for script in ["prolog", "epilog", "task-prolog"] {
        lab.import(repository(&format!("config/slurm/{script}")));
    }
    lab.write("rlaunch.conf", format!("RLAUNCH={}/bin/rlaunch\n{settings}\n", lab.dir().display()));
    lab.start_slurm(&["Prolog={home}/prolog", "Epilog={home}/epilog", "TaskProlog={home}/task-prolog", "KillWait=1"]);
    lab.disable_logins();
    lab.script("show", super::SHOW);
    lab
}

fn drained(lab: &Lab) -> String {
    lab.command("head", "sinfo -h -t drain -o %N").run().success().stdout.trim().to_owned()
}

#[test]
fn lab_srun_tasks_bind_themselves() {
    let lab = cluster(&[]);
    let run =
        |line: &str| lab.command("head", &format!("srun -N2 --ntasks-per-node=2 {line} rlaunch bind -- ./show")).run();
    run("--gres=gpu:2").success().lines_are(&["n1 0", "n1 1", "n2 0", "n2 1"]);
    run("--gpus-per-task=2").success().lines_are(&["n1 0,1", "n1 2,3", "n2 0,1", "n2 2,3"]);
}

#[test]
fn lab_the_task_prolog_binds_those_who_ask_and_no_launcher() {
    let (lab, request) = (site(""), "-w n1 -n2 --gres=gpu:2");
    let run = |script: &str| salloc(&lab, request, script).env("RLAUNCH_AUTOBIND", "1").run();
    salloc(&lab, request, "srun ./show").run().success().lines_are(&["n1 0,1"; 2]);
    run("srun ./show").success().lines_are(&["n1 0", "n1 1"]);
    run("rlaunch ./show").success().lines_are(&["n1 0", "n1 1"]);
    run("mpiexec.mpich ./show").success().lines_are(&["n1 0,1"; 2]);
    sbatch(&lab, &format!("{request} --export=ALL,RLAUNCH_AUTOBIND=1"), "./show").stdout_is("n1 0,1\n");

    run("RLAUNCH_BIND_TO=nothing srun ./show").stdout_has("rlaunch: RLAUNCH_BIND_TO");

    let cpus = run("srun grep Cpus_allowed_list /proc/self/status");
    let lists = cpus.success().sorted_lines();
    assert!(lists[0] != lists[1] || std::thread::available_parallelism().unwrap().get() == 1, "{cpus}");
    assert_eq!(drained(&lab), "", "the GPUs are dummies, which must drain no node unasked");
}

#[test]
fn lab_the_prolog_drains_a_node_that_lacks_a_gpu_if_asked_to() {
    let lab = site("DRAIN=yes; export LD_LIBRARY_PATH=${0%/*} FAKE_GPUS=...");
    install_nvml(&lab);
    salloc(&lab, "-w n1 --gres=gpu:2", "rlaunch ./show").run().success().lines_are(&["n1 0", "n1 1"]);
    assert_eq!(drained(&lab), "");
    salloc(&lab, "-w n2 --gres=gpu:4", "rlaunch ./show").run().stdout_is("");
    wait_until("n2 is drained", || drained(&lab) == "n2");
}

#[test]
fn lab_the_epilog_clears_what_slurms_kill_leaves_and_nothing_else() {
    let lab = site("");
    lab.write("kept/file", "mine");
    lab.shell("n2", "ln -s ~/kept /tmp/rlaunch-slurm-1-link; mkdir /tmp/rlaunch-slurm-11-other").run().success();
    let job = submit(&lab, "-N2", "exec rlaunch --grace 10m sh -c 'trap \"\" TERM; echo up; exec sleep 600'");
    wait_until("the ranks run", || lab.read("out") == "up\nup\n");
    assert!(lab.files("n1").iter().any(|file| file.starts_with("/tmp/rlaunch-slurm-1-")));
    lab.command("head", "scancel").arg(job).run().success();
    await_idle(&lab);
    lab.shell("n2", "rmdir /tmp/rlaunch-slurm-11-other").run().success();
    lab.assert_clean();
    assert_eq!((lab.read("kept/file"), drained(&lab)), ("mine".into(), String::new()));
}
