//! The frameworks' variables, and that they leave MPI programs alone.

use crate::support::{Lab, Mpi, Sandbox};

#[test]
fn lab_torch_ranks_get_the_numbers_that_torchrun_and_deepspeed_would_give() {
    let lab = Lab::start(2);
    let report = "echo $RANK=$ROLE_RANK/$WORLD_SIZE=$ROLE_WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE=$LOCAL_SIZE \
                  $GROUP_RANK=$CROSS_RANK/$GROUP_WORLD_SIZE=$CROSS_SIZE";
    let outcome = lab.rlaunch("--torch --host n1:2,n2:1 sh -c").arg(report).run();
    outcome.success().lines_are(&["0=0/3=3 0/2=2 0=0/2=2", "1=1/3=3 1/2=2 0=0/2=2", "2=2/3=3 0/1=1 1=1/2=2"]);
}

#[test]
fn plain_names_keep_the_users_values_without_torch() {
    let sandbox = Sandbox::new();
    let rlaunch = sandbox.rlaunch("-n 1 printenv LOCAL_SIZE ROLE_NAME").env("LOCAL_SIZE", "64").env("ROLE_NAME", "db");
    rlaunch.run().success().stdout_is("64\ndb\n");
}

#[test]
fn the_jax_coordinator_is_the_master_unless_given() {
    let sandbox = Sandbox::new();
    let is_master = r#"-n 1 sh -c 'test "$JAX_COORDINATOR_ADDRESS" = "$MASTER_ADDR:$MASTER_PORT"'"#;
    sandbox.rlaunch(is_master).env("JAX_COORDINATOR_ADDRESS", "stale:1").run().success();
    let given = sandbox.rlaunch("-n 1 -x JAX_COORDINATOR_ADDRESS=mine:2 printenv JAX_COORDINATOR_ADDRESS");
    given.run().success().stdout_is("mine:2\n");
}

#[test]
fn lab_open_mpi_is_not_misled_by_the_mpirun_address_meant_for_jax() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed().into_iter().filter(|mpi| mpi.is_open_mpi()) {
        let rlaunch = lab.rlaunch(r#"--torch --host n1:2,n2:2 sh -c 'test "$OMPI_MCA_orte_hnp_uri" && exec "$0"'"#);
        rlaunch.arg(mpi.hello()).run().success().stdout_is("size=4 sum=6 nodes=2\n").stderr_is("");
    }
}
