//! Other launchers' command lines, with only the first word changed.

use crate::support::{Lab, Mpi, Sandbox, Sshd};

#[test]
fn the_horovod_line_runs() {
    let (sandbox, sshd) = (Sandbox::new(), Sshd::start(&[]));
    // On a node with no fabric, rlaunch leaves out more transports than the user did.
    let btl = "$(echo $OMPI_MCA_btl | sed 's/^^.*openib.*/^openib/')";
    let show = format!("echo $OMPI_COMM_WORLD_RANK $NCCL_DEBUG $OMPI_MCA_pml {btl} $OMPI_MCA_btl_tcp_if_exclude");
    sandbox.script("train", &show);
    let others = sshd.settings().into_iter().filter(|setting| !setting.starts_with("Port="));
    let ssh_arguments =
        format!("-p {} {}", sshd.port(), others.map(|setting| format!("-o {setting} ")).collect::<String>());
    let outcome = sandbox
        .rlaunch("--allow-run-as-root -np 16 -H a:8,b:8 -bind-to none -map-by slot")
        .line("-x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH -x PATH -mca pml ob1 -mca btl ^openib")
        .line("-mca btl_tcp_if_exclude lo,docker0 -mca plm_rsh_args")
        .arg(ssh_arguments)
        .line("./train")
        .run();
    let lines: Vec<_> = (0..16).map(|rank| format!("{rank} INFO ob1 ^openib lo,docker0")).collect();
    outcome.success().lines_are(&lines);
    assert_eq!(sshd.logins(), 2);
}

#[test]
fn lab_mpirun_lines_form_one_world() {
    let lab = Lab::start(3);
    lab.hostfile("slaves", 2);
    std::fs::rename(lab.import(Mpi::named("ompi4").hello()), lab.home().join("scatter")).unwrap();
    for line in [
        "--prefix /usr/local/ --mca btl tcp,self --hostfile slaves -np 6 scatter",
        "--allow-run-as-root -np 6 -H n1:2,n2:2,n3:2 -bind-to none -map-by slot -x NCCL_DEBUG=INFO -x LD_LIBRARY_PATH \
         -x PATH -mca pml ob1 -mca btl ^openib -mca btl_tcp_if_exclude lo,docker0 -mca plm_rsh_args '-p 22' scatter",
    ] {
        lab.rlaunch(line).run().success().stdout_is("size=6 sum=15 nodes=3\n");
    }
}

#[test]
fn a_torchrun_line_runs_on_fewer_cores_than_ranks() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "train.py",
        "import os, sys\nprint(*map(os.getenv, ['LOCAL_RANK', 'WORLD_SIZE', 'MASTER_PORT']), *sys.argv[1:])\n",
    );
    let lines: Vec<_> = (0..4).map(|rank| format!("{rank} 4 29511 --lr 1")).collect();
    for program in ["train.py", "-m train"] {
        let torchrun = "rlaunch --standalone --nnodes=1 --nproc_per_node=4 --master_port 29511";
        let one_core = "taskset -c $(awk -F'[-,\t]' '/Cpus_allowed_list/ { print $2 }' /proc/self/status)";
        sandbox.shell(&format!("{one_core} {torchrun} {program} --lr 1")).run().success().lines_are(&lines);
    }
}

#[test]
fn a_hydra_line_runs_several_programs() {
    let sandbox = Sandbox::new();
    sandbox.script("show", "echo $PMI_RANK $1 $ALL $OWN");
    let line = "-hosts localhost:3 -genvall -genv ALL 1 -n 1 -env OWN x ./show a : -n 2 ./show b";
    sandbox.rlaunch(line).run().success().lines_are(&["0 a 1 x", "1 b 1", "2 b 1"]);
}

#[test]
fn a_subcommand_counts_only_as_the_first_word() {
    let sandbox = Sandbox::new();
    sandbox.script("topo", "echo mine \"$@\"");
    sandbox.rlaunch("-n 1 topo --help").run().success().stdout_is("mine --help\n");
    sandbox.rlaunch("-- topo : x").env("RLAUNCH_RANKS", "1").run().success().stdout_is("mine : x\n");
}

#[test]
fn hidden_gpus_stay_hidden() {
    let sandbox = Sandbox::new();
    for mask in ["", "-1"] {
        let outcome = sandbox.rlaunch("-n 1 printenv CUDA_VISIBLE_DEVICES").env("CUDA_VISIBLE_DEVICES", mask).run();
        outcome.success().stdout_is(&format!("{mask}\n"));
    }
}
