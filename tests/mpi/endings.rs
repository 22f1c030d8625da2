//! A rank that ends badly ends the job, with its status and its words.

use super::{hello, open_mpis, program, spread};
use crate::support::{Lab, Mpi, Sandbox};

#[test]
fn lab_an_aborts_code_is_the_jobs_status() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        let job = lab.rlaunch("-H n1:2,n2:2").arg(program(mpi, "ending")).line("abort 7").run();
        job.status(7).stderr_has("MPI_Abort");
    }
    lab.assert_clean();
}

#[test]
fn an_abort_ends_the_job_though_a_wrapper_hides_its_status() {
    let sandbox = Sandbox::new();
    sandbox.script("wrapper", r#""$@"; exit 0"#);
    for mpi in Mpi::installed() {
        sandbox.rlaunch("-n 2 --oversubscribe ./wrapper").arg(program(mpi, "ending")).line("abort 7").run().status(7);
    }
}

#[test]
fn lab_a_rank_that_exits_without_finalizing_fails_the_job() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        let job = lab.rlaunch("-H n1:1,n2:2").arg(program(mpi, "ending")).line("exit 0").run();
        job.status(1).stderr_has("MPI_Finalize");
    }
    lab.assert_clean();
}

#[test]
fn lab_killed_ranks_leave_nothing_in_shared_memory() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        lab.rlaunch("-H n1:2,n2:2").arg(program(mpi, "ending")).arg("kill").run().status(137);
        lab.assert_clean();
    }
}

#[test]
fn the_librarys_own_error_message_is_shown() {
    let sandbox = Sandbox::new();
    for mpi in Mpi::installed() {
        let job = sandbox.rlaunch("-n 2 --oversubscribe").arg(program(mpi, "ending")).arg("error").run();
        job.status(6).stderr_has("nvalid rank");
    }
}

#[test]
fn lab_a_restarted_job_forms_its_world_again() {
    let lab = Lab::start(2);
    // The attempts end in the middle of start-up, after it, and well.
    let script = r#"tally=tally-$1-$RLAUNCH_RANK; echo >>"$tally"
        case $(wc -l <"$tally")-$RLAUNCH_RANK in
          1-2) sleep 1; exit 3 ;;
          2-*) exec "$2" kill ;;
        esac
        exec "$3""#;
    lab.script("attempt", script);
    for mpi in Mpi::installed() {
        let (hosts, nodes) = spread(mpi, 3);
        let job = lab.rlaunch(&hosts).line("--max-restarts 2 ./attempt").arg(mpi.name);
        job.arg(program(mpi, "ending")).arg(mpi.hello()).run().success().stdout_is(&hello(3, nodes));
    }
    lab.assert_clean();
}

#[test]
fn lab_a_wrapper_that_falls_out_of_step_fails_the_job() {
    let lab = Lab::start(2);
    lab.script("careless", r#""$1" kill; "$2""#);
    lab.script("uneven", r#""$1"; [ "$RANK" = 1 ] || "$1""#);
    for mpi in Mpi::installed() {
        let careless = lab.rlaunch("-H n1:2 ./careless").arg(program(mpi, "ending")).arg(mpi.hello()).run();
        careless.status(1).stderr_has("started another MPI program");
        lab.rlaunch(&spread(mpi, 2).0)
            .arg("./uneven")
            .arg(mpi.hello())
            .run()
            .status(1)
            .stderr_has("exited without calling MPI_Init");
    }
    lab.assert_clean();
}

#[test]
fn what_a_rank_printed_before_its_crash_reaches_a_pipe() {
    let sandbox = Sandbox::new();
    for mpi in open_mpis() {
        let job =
            sandbox.rlaunch("-n 2 --oversubscribe").arg(program(mpi, "ending")).args(["kill", "last words"]).run();
        job.status(137).stdout_is("last words\n");
    }
    sandbox.rlaunch("-n 1 python3 -c 'import os; print(1); os._exit(3)'").run().status(3).stdout_is("1\n");
}
