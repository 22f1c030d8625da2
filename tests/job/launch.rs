//! The main job, and what stops it before any rank starts.

use super::cluster;
use crate::support::{Cmd, Mpi, Sandbox, Sshd};

#[test]
fn lab_the_main_job_is_one_mpi_job() {
    let lab = cluster(3);
    // Debian's MPICH 4.0 hangs in MPI_Finalize over TCP under any launcher.
    for mpi in Mpi::installed().into_iter().filter(|mpi| *mpi != Mpi::named("mpich4")) {
        lab.rlaunch("-n 6 --hostfile slaves").arg(mpi.hello()).run().success().stdout_is("size=6 sum=15 nodes=3\n");
    }
    lab.assert_clean();
}

#[test]
fn one_machine_needs_no_ssh() {
    let sandbox = Sandbox::new();
    for mpi in Mpi::installed() {
        sandbox.rlaunch("-n 3 --oversubscribe").arg(mpi.hello()).run().success().stdout_is("size=3 sum=3 nodes=1\n");
    }
}

#[test]
fn ranks_start_over_ssh_without_root() {
    let (sandbox, sshd) = (Sandbox::new(), Sshd::start(&[]));
    let job = sandbox.rlaunch("").args(sshd.options()).line("-H a:2,b:1 sh -c 'echo $RANK $NODE_RANK $LOCAL_RANK'");
    job.run().success().lines_are(&["0 0 0", "1 0 1", "2 1 0"]).stderr_has("b: it is the same machine as a");
}

#[test]
fn lab_bare_names_get_a_rank_for_each_gpu() {
    let lab = cluster(3);
    lab.write("slaves", "n1\nn2\nn3\n");
    let job = lab.rlaunch("-n 6 --hostfile slaves --topology").arg(lab.topology("2gpu"));
    let seen = job.line("sh -c 'echo $RLAUNCH_RANK $(hostname) $CUDA_VISIBLE_DEVICES'").run();
    seen.success().lines_are(&["0 n1 0", "1 n1 1", "2 n2 0", "3 n2 1", "4 n3 0", "5 n3 1"]).stderr_is("");
}

#[test]
fn lab_a_dry_run_asks_the_hosts_and_starts_nothing() {
    let lab = cluster(2);
    let plan = lab.rlaunch("--dry-run --json -f slaves touch ran").run().success().json();
    let hosts: Vec<_> = plan["ranks"].as_array().unwrap().iter().map(|rank| rank["host"].as_str().unwrap()).collect();
    assert_eq!(hosts, ["n1", "n1", "n2", "n2"]);
    assert!(!lab.home().join("ran").exists());
    lab.assert_clean();
}

#[test]
fn lab_a_host_that_cannot_be_reached_starts_no_rank_anywhere() {
    let lab = cluster(3);
    lab.stop_sshd("n2");
    lab.rlaunch("-f slaves touch ran").run().status(125).stderr_has("n2").stderr_lacks("n1").stdout_is("");
    lab.disable_logins();
    lab.rlaunch("-H n1,n3 touch ran").run().status(125).stderr_has("n[1,3]");
    assert!(!lab.home().join("ran").exists());
    lab.assert_clean();
}

#[test]
fn lab_a_missing_folder_or_program_names_its_hosts() {
    let lab = cluster(3);
    lab.shell("n2", "mkdir /tmp/only && printf '#!/bin/sh\\ntouch ~/ran' >/tmp/only/app && chmod +x /tmp/only/app")
        .run()
        .success();
    lab.rlaunch("-f slaves --wdir /tmp/only touch ran")
        .run()
        .status(125)
        .stderr_has("n[1,3]: cannot work in the folder /tmp/only");
    lab.rlaunch("-f slaves /tmp/only/app").run().status(127).stderr_has("n[1,3]: /tmp/only/app was not found");
    assert!(!lab.home().join("ran").exists());
}

#[test]
fn lab_a_library_missing_on_two_nodes_gets_one_message() {
    let lab = cluster(3);
    let library = lab.write("cudart.c", "int cudaGetDevice(int *device) { return *device = 0; }");
    let source = "#include <mpi.h>\n#include <stdio.h>\nint cudaGetDevice(int *);\n\
        int main(int c, char **v) { puts(\"ran\"); MPI_Init(&c, &v); MPI_Finalize(); return cudaGetDevice(&c); }";
    let (source, built) = (lab.write("app.c", source), lab.home().join("libcudart.so.12"));
    Cmd::tool("cc").line("-shared -fPIC -Wl,-soname,libcudart.so.12 -o").args([&built, &library]).run().success();
    Cmd::tool("mpicc.openmpi").arg("-o").args([&lab.home().join("app"), &source, &built]).run().success();
    lab.shell("n1", "mkdir /tmp/cuda && cp libcudart.so.12 /tmp/cuda").run().success();

    let job = |hosts| lab.rlaunch(hosts).env("LD_LIBRARY_PATH", "/tmp/cuda").arg("./app").run();
    let refused = job("-f slaves");
    refused.status(127).stdout_is("").stderr_has("n[2-3]: app needs libcudart.so.12");
    assert_eq!(refused.stderr.lines().count(), 1);
    job("-H n1:1,n3:1 env").status(127).stderr_has("libcudart.so.12 is missing on n3");
    job("-H n1:2").success().stdout_is("ran\nran\n");
}

#[test]
fn a_program_that_cannot_start_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("plain", "echo no");
    sandbox.script("windows", "#!/bin/sh\r\necho no\r\n");
    sandbox.script("orphan", "#!/no/python\n");
    sandbox.script("here", "echo found");
    sandbox.rlaunch("-n 1 ./plain").run().status(126).stderr_has("chmod +x");
    sandbox.rlaunch("-n 1 ./windows").run().status(126).stderr_has("Windows line ends");
    sandbox.rlaunch("-n 1 ./orphan").run().status(127).stderr_has("/no/python");
    sandbox.rlaunch("-n 1 absent").run().status(127).stderr_has("absent was not found in PATH");
    sandbox.rlaunch("-n 1 here").run().success().stdout_is("found\n");
    sandbox.rlaunch("-n 2 -H localhost:1 true").run().status(2).stderr_has("--oversubscribe");
}

#[test]
fn lab_a_node_that_finds_another_program_is_named() {
    let lab = cluster(2);
    lab.shell("n1", "mkdir /tmp/env && cp /usr/bin/true /tmp/env").run().success();
    let job = lab.rlaunch("-f slaves true").env("PATH", format!("/tmp/env:{}", lab.search_path())).run();
    job.success().stderr_has("n2: true is /usr/bin/true, but /tmp/env/true on n1");
}
