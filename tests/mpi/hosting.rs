//! MPI programs inside containers, and rlaunch inside CMake.

use super::{hello, open_mpis, spread};
use crate::support::{Lab, Mpi, RLAUNCH, Sandbox, repository};

/// The recipe of docs/mpi.md, with this machine's files for an image.
const CONTAINER: &str = "-x UCX_POSIX_USE_PROC_LINK=n -x UCX_TLS=^cma -x MPIR_CVAR_CH4_CMA_ENABLE=0 \
                         bwrap --ro-bind / / --dev /dev --bind /dev/shm /dev/shm --bind /tmp /tmp";

#[test]
fn lab_each_rank_runs_in_its_own_container() {
    let lab = Lab::start(2);
    for mpi in Mpi::installed() {
        let (hosts, nodes) = spread(mpi, 4);
        lab.rlaunch(&hosts).line(CONTAINER).arg(mpi.hello()).run().success().stdout_is(&hello(4, nodes));
    }
    lab.assert_clean();
}

#[test]
fn lab_a_rank_may_be_root_in_its_container() {
    let lab = Lab::start(2);
    for mpi in open_mpis() {
        let job = lab.rlaunch("-H n1:1,n2:1").line(CONTAINER).line("--uid 0 --gid 0").arg(mpi.hello()).run();
        job.success().stdout_is(&hello(2, 2));
    }
}

#[test]
fn lab_ompi5_that_is_only_in_the_container_needs_a_libpmix_on_the_node() {
    let (lab, mpi) = (Lab::start(2), Mpi::named("ompi5"));
    let prefix = mpi.prefix().unwrap().display().to_string();
    for node in lab.nodes() {
        lab.root(&node, &format!("mkdir /run/image; mount --bind {prefix} /run/image; mount -t tmpfs none {prefix}"))
            .run()
            .success();
    }
    let job =
        || lab.rlaunch("-H n1:2,n2:2").line(CONTAINER).args(["--ro-bind", "/run/image", &prefix]).arg(mpi.hello());
    job().run().success().stdout_is(&hello(4, 2));

    lab.root("n2", "mount --bind /dev/null /usr/lib/*/libpmix.so.2").run().success();
    job().run().status(125).stdout_is("").stderr_has("n2").stderr_has("no usable libpmix").stderr_has("--pmix-lib");
}

#[test]
fn ctest_runs_jobs_side_by_side() {
    for (mpi, compiler) in [("ompi4", "mpicc.openmpi"), ("mpich4", "mpicc.mpich")] {
        let sandbox = Sandbox::new();
        let configure = sandbox.command("cmake -B build -S").arg(repository("tests/mpi/programs"));
        configure
            .arg(format!("-DMPI_C_COMPILER={compiler}"))
            .arg(format!("-DMPIEXEC_EXECUTABLE={RLAUNCH}"))
            .run()
            .success();
        sandbox.command("cmake --build build").run().success();
        let tests =
            sandbox.command("ctest --test-dir build -j 6 --output-on-failure").env("RLAUNCH_OVERSUBSCRIBE", "1").run();
        assert!(tests.success().stdout.contains("0 tests failed out of 6"), "{mpi}: {tests}");
    }
}
