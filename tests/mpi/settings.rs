//! rlaunch's settings reach the libraries, and yield to the user's and the site's.

use super::{hello, open_mpis};
use crate::support::{Lab, Mpi};

const HOSTS: &str = "-H n1:1,n2:1";

#[test]
fn lab_open_mpi_opens_no_fabric_component_unless_asked() {
    let lab = Lab::start(2);
    let verbose = format!("{HOSTS} --mca btl_base_verbose 100 --mca mtl_base_verbose 100");
    for mpi in open_mpis() {
        let job = lab.rlaunch(&verbose).arg(mpi.hello()).run();
        job.success().stderr_has("component tcp").stderr_lacks("component ofi").stderr_lacks("component psm");
        let job = lab.rlaunch(&verbose).line("--mca btl self,tcp,ofi").arg(mpi.hello()).run();
        job.success().stderr_has("component ofi");
    }
}

#[test]
fn lab_ranks_yield_only_when_nodes_on_one_machine_run_more_than_its_cpus() {
    let (lab, cpus) = (Lab::start(2), rlaunch_probe::affinity(0).unwrap().len());
    let show = r#"--oversubscribe sh -c 'echo "${OMPI_MCA_mpi_yield_when_idle-unset}"'"#;
    lab.rlaunch(&format!("-H n1:{cpus} {show}")).run().success().lines_are(&vec!["unset"; cpus]);
    lab.rlaunch(&format!("-H n1:{cpus},n2:1 {show}")).run().success().lines_are(&vec!["1"; cpus + 1]);
}

#[test]
fn lab_exclusions_in_the_users_file_and_variables_still_hold() {
    let lab = Lab::start(1);
    let verbose = "-H n1:2 --mca btl_base_verbose 100";
    for mpi in open_mpis() {
        lab.write(".openmpi/mca-params.conf", "");
        let by_option = lab.rlaunch(verbose).line("--mca btl ^tcp").arg(mpi.hello()).run();
        lab.write(".openmpi/mca-params.conf", "btl = ^tcp\n");
        for job in [by_option, lab.rlaunch(verbose).arg(mpi.hello()).run()] {
            job.success().stderr_has("component self").stderr_lacks("component tcp").stderr_lacks("component ofi");
        }
    }
}

#[test]
fn lab_an_excluded_interface_gets_no_clashing_inclusion() {
    let lab = Lab::builder(2).decoy().start();
    for mpi in open_mpis() {
        lab.write(".openmpi/mca-params.conf", "btl_tcp_if_exclude = lo,docker0\n");
        lab.rlaunch(HOSTS).arg(mpi.hello()).run().success().stdout_is(&hello(2, 2));
        lab.write(".openmpi/mca-params.conf", "");
        lab.rlaunch(HOSTS)
            .line("--mca btl_tcp_if_exclude lo,docker0")
            .arg(mpi.hello())
            .run()
            .success()
            .stdout_is(&hello(2, 2));
    }
}

#[test]
fn lab_the_sites_file_is_found_for_a_wrapped_program() {
    let lab = Lab::builder(2).decoy().start();
    let site = lab.write("site.conf", "btl_tcp_if_exclude = lo,docker0\n");
    for node in lab.nodes() {
        lab.root(&node, &format!("mount --bind {} /etc/openmpi/openmpi-mca-params.conf", site.display()))
            .run()
            .success();
    }
    lab.script("wrapper", r#"exec "$1""#);
    lab.rlaunch(HOSTS).arg("./wrapper").arg(Mpi::named("ompi4").hello()).run().success().stdout_is(&hello(2, 2));
}

#[test]
fn lab_nccl_and_gloo_are_told_the_interface_unless_the_user_has() {
    let lab = Lab::builder(2).decoy().start();
    let show = || lab.rlaunch(HOSTS).line(r#"sh -c 'echo "${NCCL_SOCKET_IFNAME-unset} $GLOO_SOCKET_IFNAME"'"#);
    show().run().success().lines_are(&["=eth0 eth0"; 2]);
    lab.write(".nccl.conf", "NCCL_SOCKET_IFNAME=ib\n");
    show().env("GLOO_SOCKET_IFNAME", "ib0").run().success().lines_are(&["unset ib0"; 2]);
}
