//! Jobs on many nodes.

use std::time::Duration;

use super::cluster;
use crate::support::Mpi;

fn sixty_four_ranks_form_one_world(mpi: &str) {
    let lab = cluster(32);
    let job = lab.rlaunch("-f slaves").arg(Mpi::named(mpi).hello());
    job.limit(Duration::from_secs(600)).run().success().stdout_is("size=64 sum=2016 nodes=32\n");
    lab.assert_clean();
}

#[test]
fn lab_open_mpi_runs_on_32_nodes() {
    sixty_four_ranks_form_one_world("ompi4");
}

#[test]
fn lab_mpich5_runs_on_32_nodes() {
    sixty_four_ranks_form_one_world("mpich5");
}

#[test]
fn lab_a_job_may_need_more_descriptors_than_the_users_soft_limit() {
    let lab = cluster(24);
    let job =
        lab.shell("head", "ulimit -Sn 20; rlaunch -f slaves --per-node 8 --oversubscribe bash -c 'ulimit -n'").run();
    job.success().lines_are(&["20"; 192]);
}
