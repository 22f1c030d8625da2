//! Ranks form one job, and learn its shape.

use super::{finalizes_across_nodes, hello, open_mpis, program, spread};
use crate::support::{Lab, Mpi, Sandbox};

#[test]
fn local_ranks_form_one_world() {
    let sandbox = Sandbox::new();
    for mpi in Mpi::installed() {
        sandbox.rlaunch("-n 3 --oversubscribe").arg(mpi.hello()).run().success().stdout_is(&hello(3, 1));
    }
}

#[test]
fn open_mpi_ranks_on_one_cpu_share_every_level_above_it() {
    let sandbox = Sandbox::new();
    let cpu = rlaunch_probe::affinity(0).unwrap().iter().next().unwrap();
    for mpi in open_mpis() {
        let launch = sandbox.command(&format!("taskset -c {cpu} rlaunch -n 2 --oversubscribe --gpus-per-rank 0"));
        launch.arg(program(mpi, "levels")).run().success().lines_are(&["package=2 l2=2 l1=2 core=2 thread=2"; 2]);
    }
}

#[test]
fn lab_three_nodes_form_one_world_and_leave_nothing() {
    let lab = Lab::start(3);
    lab.hostfile("slaves", 2);
    for mpi in Mpi::installed().into_iter().filter(finalizes_across_nodes) {
        let job = lab.rlaunch("-n 6 --hostfile slaves").arg(mpi.hello()).run();
        job.success().stdout_is(&hello(6, 3)).stderr_is("");
    }
    lab.assert_clean();
}

#[test]
fn lab_a_docker_bridge_on_every_node_misleads_no_mpi() {
    let lab = Lab::builder(3).decoy().start();
    lab.hostfile("slaves", 2);
    for mpi in Mpi::installed() {
        if finalizes_across_nodes(&mpi) {
            lab.rlaunch("-f slaves").arg(mpi.hello()).run().success().stdout_is(&hello(6, 3)).stderr_is("");
        } else {
            // This gets as far as a reduction over all nodes.
            lab.rlaunch("-f slaves").arg(program(mpi, "ending")).line("abort 7").run().status(7);
        }
    }
}

#[test]
fn lab_ranks_know_their_program_and_share_memory_under_any_placement() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        let placements = [
            ("-H n1:3,n2:1", ["0 1 2", "0 1 2", "0 1 2", "3"]),
            ("-H n1:2,n2:2 --map-by node", ["0 2", "1 3", "0 2", "1 3"]),
            ("-H n2:4", ["0 1 2 3"; 4]),
        ];
        let tried = if finalizes_across_nodes(&mpi) { &placements[..2] } else { &placements[2..] };
        for (hosts, shares) in tried {
            let layout = program(mpi, "layout");
            let job = lab.rlaunch(hosts).line("-n 1").arg(&layout).line(": -n 3").arg(&layout).run();
            let line = |rank: usize| format!("rank={rank} app={} universe=4 shares {}", rank.min(1), shares[rank]);
            job.success().lines_are(&[0, 1, 2, 3].map(line));
        }
    }
}

#[test]
fn lab_open_mpi_fetches_addresses_on_demand() {
    let lab = Lab::start(3);
    lab.hostfile("hosts", 2);
    for mpi in open_mpis() {
        let direct = lab.rlaunch("-f hosts --mca pmix_base_async_modex 1 --mca pmix_base_collect_data 0");
        direct.arg(mpi.hello()).run().success().stdout_is(&hello(6, 3));
    }
}

#[test]
fn lab_sessions_build_communicators_from_groups() {
    let lab = Lab::start(3);
    for mpi in Mpi::installed().into_iter().filter(|mpi| mpi.name != "ompi4") {
        // MPICH needs all ranks for the first. The others are of one node and of two.
        let groups = ["0,1,2,3,4", "0,1", "1,2", "4,2"];
        let hosts = if finalizes_across_nodes(&mpi) { "-H n1:2,n2:2,n3:1" } else { "-H n1:5" };
        let job = lab.rlaunch(hosts).arg(program(mpi, "sessions")).args(groups).run();
        job.success().lines_are(&["0,1 sum=1", "1,2 sum=3", "4,2 sum=6", "0,1,2,3,4 sum=10"]);
    }
}

#[test]
fn lab_ompi5_builds_a_communicator_that_other_ranks_never_join() {
    let lab = Lab::start(2);
    let sessions = program(Mpi::named("ompi5"), "sessions");
    lab.rlaunch("-H n1:2,n2:2").arg(sessions).arg("1,3").run().success().stdout_is("1,3 sum=4\n");
}

#[test]
fn lab_a_script_runs_programs_in_turn() {
    let lab = Lab::start(2);
    lab.script("thrice", r#""$1" && "$1" && "$1""#);
    for mpi in Mpi::installed() {
        let (hosts, nodes) = spread(mpi, 3);
        lab.rlaunch(&hosts).arg("./thrice").arg(mpi.hello()).run().success().stdout_is(&hello(3, nodes).repeat(3));
    }
    lab.assert_clean();
}

#[test]
fn lab_dynamic_processes_are_refused_on_every_rank() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        // MPICH accepts connections without the launcher's help.
        let connections = mpi.is_open_mpi().then_some(["accept", "connect"]).into_iter().flatten();
        for call in ["spawn", "spawn_multiple", "publish", "lookup"].into_iter().chain(connections) {
            let job = lab.rlaunch(&spread(mpi, 2).0).arg(program(mpi, "dynamic")).arg(call).run();
            job.success().lines_are(&["refused"; 2]);
        }
    }
}

#[test]
fn lab_an_enclosing_jobs_variables_do_not_split_the_world() {
    let lab = Lab::start(2);
    let enclosing = [
        ("PMIX_NAMESPACE", "outer"),
        ("PMIX_RANK", "5"),
        ("PMIX_SERVER_URI41", "outer.0;tcp4://127.0.0.1:1"),
        ("PMIX_SECURITY_MODE", "munge"),
        ("PMIX_GDS_MODULE", "ds21"),
        ("PMI_RANK", "5"),
        ("FLUX_JOB_ID", "1"),
    ];
    for mpi in Mpi::installed() {
        lab.rlaunch("-n 2")
            .envs(enclosing)
            .arg("--oversubscribe")
            .arg(mpi.hello())
            .run()
            .success()
            .stdout_is(&hello(2, 1));
    }
}
