//! Jobs that run at the same time take different GPUs.

use super::cluster;
use crate::support::{Lab, Running, Signal};

fn start(lab: &Lab, topology: &str, line: &str) -> Running {
    let report = "sh -c 'echo $(hostname):$CUDA_VISIBLE_DEVICES; [ $RANK != 0 ] || cat'";
    // Copying it again would cut it short under a job that is reading it.
    let copy = Some(lab.home().join(format!("{topology}.xml"))).filter(|copy| copy.exists());
    lab.rlaunch(line).arg("--topology").arg(copy.unwrap_or_else(|| lab.topology(topology))).line(report).spawn()
}

/// Starts two jobs of two ranks together, and gives the GPUs that they took.
fn two_jobs(lab: &Lab, topology: &str, line: &str) -> Vec<String> {
    let mut jobs = [start(lab, topology, line), start(lab, topology, line)];
    let mut gpus: Vec<String> = jobs.iter_mut().flat_map(|job| job.wait_for_lines(2)).collect();
    for job in &mut jobs {
        job.send_and_close("");
        job.wait().success().stderr_is("");
    }
    gpus.sort();
    gpus
}

#[test]
fn lab_two_jobs_started_together_use_all_four_gpus() {
    let lab = cluster(1);
    for _ in 0..100 {
        assert_eq!(two_jobs(&lab, "4gpu", "-n 2"), ["head:0", "head:1", "head:2", "head:3"]);
    }
}

#[test]
fn lab_two_jobs_started_together_spread_over_two_nodes() {
    let lab = cluster(2);
    for _ in 0..10 {
        assert_eq!(two_jobs(&lab, "2gpu", "-n 2 -H n1,n2"), ["n1:0", "n1:1", "n2:0", "n2:1"]);
    }
}

#[test]
fn lab_a_job_says_with_whom_it_shares_and_a_lease_dies_with_its_job() {
    let lab = cluster(1);
    let mut first = start(&lab, "2gpu", "-n 2");
    first.wait_for_lines(2);
    let second = || {
        let mut job = start(&lab, "2gpu", "-n 1");
        job.send_and_close("");
        job.wait()
    };
    second().success().stderr_has("shares GPU 0 with job ").stderr_has(" of lab");
    first.signal(Signal::KILL);
    first.wait();
    lab.assert_no_processes();
    second().success().stderr_is("");
}

#[test]
fn lab_another_users_claims_count_as_one_job_and_block_nothing() {
    let lab = cluster(1);
    let claims = "python3 -c 'import socket, sys\nheld = [socket.socket(socket.AF_UNIX) for _ in range(200)]\n\
        for n, s in enumerate(held): s.bind(f\"\\0rlaunch/gpu/{sys.argv[1]}/{n}\"); s.listen()\nprint(flush=True); input()'";
    let mut first = start(&lab, "2gpu", "-n 1");
    assert_eq!(first.wait_for_lines(1), ["head:0"]);
    let plan = lab.rlaunch("-n 2 --dry-run --json --topology").arg(lab.topology("2gpu")).arg("true").run().json();
    let mut other = lab.root("head", &format!("{claims} {}", plan["ranks"][1]["gpus"][0]["bus_id"])).spawn();
    other.wait_for_lines(1);
    // Both GPUs now have one job, and then the user's own two make the other user's the better one.
    let mut jobs: Vec<Running> = Vec::new();
    for expected in ["head:0", "head:1"] {
        jobs.push(start(&lab, "2gpu", "-n 1"));
        assert_eq!(jobs.last_mut().unwrap().wait_for_lines(1), [expected]);
    }
    assert!(jobs[1].stderr().contains("shares GPU 1 with job 0 of "), "{}", jobs[1].stderr());
}
