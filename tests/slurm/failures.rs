//! When srun cannot start the agents, or not yet.

use super::{await_idle, cluster, salloc};
use crate::support::Lab;

#[test]
fn lab_slurms_refusal_reaches_the_user_with_the_hosts() {
    let lab = cluster(&[]);
    let run = |script| salloc(&lab, "-N3", script).run();
    run("SLURM_JOB_ID=999 rlaunch true").status(125).stderr_has("n[1-3]: ").stderr_has("Invalid job id");
    let newer = "SLURM_JOB_ID=999 PRTE_MCA_plm_slurm_args=--external-launcher rlaunch true";
    run(newer).status(125).stderr_has("n[1-3]: ").stderr_has("Unable to confirm allocation");
    run("own=$(command -v rlaunch); PATH=/none $own true").status(125).stderr_has("Slurm's commands on PATH");
    assert_eq!(lab.logins("n1"), 0);
    lab.assert_clean();
}

#[test]
fn lab_a_node_whose_agent_cannot_start_is_named() {
    let lab = Lab::start(3);
    lab.script("hook", "[ $SLURMD_NODENAME != n2 ]");
    lab.start_slurm(&["TaskProlog={home}/hook"]);
    salloc(&lab, "-N3", "rlaunch true").run().status(125).stderr_has("rlaunch: n2: ").stderr_has("TaskProlog failed");
    lab.assert_no_processes();
}

#[test]
fn lab_a_step_that_waits_says_so_and_can_be_interrupted() {
    let lab = cluster(&[]);
    let script = "srun sh -c 'touch busy; exec sleep 600' & until [ -e busy ]; do sleep 0.05; done
        set -m; rlaunch true 2>err & until grep -q waiting err; do sleep 0.05; done
        pending=$(pgrep -P $! srun); kill -INT $!; wait $!; echo $?
        while grep -qs step-agent /proc/$pending/cmdline; do sleep 0.05; done; kill %1";
    salloc(&lab, "-n5 -c2 --gpus-per-task=1", script).run().success().stdout_is("130\n");
    assert!(lab.read("err").contains("n[1-2]: waiting for Slurm: another step"), "{}", lab.read("err"));
    await_idle(&lab);
    lab.assert_clean();
}

#[test]
fn lab_agents_call_back_through_the_ports_that_srun_may_use() {
    let lab = cluster(&["SrunPortRange=20000-20100"]);
    let firewall = "nft add table inet t; nft 'add chain inet t in { type filter hook input priority 0; }'
        nft add rule inet t in tcp flags == syn tcp dport != '{ 6817, 20000-20100 }' reject with tcp reset";
    lab.root("head", firewall).run().success();
    salloc(&lab, "-N2", "rlaunch ./show").run().success().lines_are(&["n1 none", "n2 none"]);

    // A range in an included file is one that srun finds and rlaunch does not.
    lab.write("outer.conf", "Include /etc/slurm/slurm.conf\n");
    let blocked = salloc(&lab, "-N2", "SLURM_CONF=$PWD/outer.conf rlaunch ./show").run();
    blocked.status(125).stderr_has("n[1-2]: cannot reach the launcher at 10.77.0.1:").stderr_has("SrunPortRange");
}
