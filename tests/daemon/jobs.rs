//! `rlaunch ps` and `rlaunch kill`.

use super::with_daemons;
use crate::support::{Cmd, Lab, Running, Signal, repository, send_signal, wait_until};

/// Starts a job of four ranks, in which rank 0 keeps writing, and gives its id.
fn start(lab: &Lab) -> (Running, String) {
    lab.script(
        "work",
        "trap 'echo USR1' USR1; echo $RLAUNCH_JOB_ID $PPID\nwhile :; do [ $RANK = 0 ] && echo . >&2; sleep 0.1; done",
    );
    let mut job = lab.rlaunch("-f slaves --topology").arg(lab.topology("2gpu")).arg("./work").spawn();
    let id = job.wait_for_lines(4)[0].split(' ').next().unwrap().to_owned();
    (job, id)
}

fn lists_and_signals(lab: &Lab) {
    let (mut job, id) = start(lab);
    let listed = lab.rlaunch("ps").run();
    listed.success().stdout_has(&format!("{id}  running")).stdout_has("n[1-2]").stdout_has("./work");

    let ranks = || lab.rlaunch("ps --json").arg(&id).run().success().json()["ranks"].clone();
    let silence = |ranks: &serde_json::Value, rank: usize| ranks[rank]["seconds_since_output"].as_f64().unwrap();
    wait_until("a silent rank to stand out", || {
        let ranks = ranks();
        silence(&ranks, 3) > silence(&ranks, 0) + 1.0
    });
    let last = &ranks()[3];
    assert_eq!((last["host"].as_str(), last["gpus"][0]["index"].as_u64()), (Some("n2"), Some(1)));
    assert!(lab.processes("n2").iter().any(|process| last["pid"] == process.pid && process.command.contains("work")));

    // From a node that the launcher is not on, and through several nodes at once.
    lab.command("n1", "rlaunch ps").arg(&id).run().success().stdout_has("\n1     n1 ");
    lab.command("n1", "rlaunch ps -f slaves").arg(&id).run().success().stdout_has("\n3     n2 ");
    lab.command("n1", "rlaunch kill -s USR1 -f slaves").arg(&id).run().success();
    job.wait_for_lines(8);
    lab.rlaunch("kill").arg(&id).run().success();
    assert_eq!(job.wait().status(143).stdout.matches("USR1").count(), 4);
    lab.rlaunch("kill").arg(&id).run().status(1).stderr_has("no job");
    assert_eq!(lab.rlaunch("ps --json").run().json()["jobs"], serde_json::json!([]));
}

#[test]
fn lab_ps_and_kill_work_over_ssh() {
    let lab = Lab::start(2);
    lab.hostfile("slaves", 2);
    lists_and_signals(&lab);
}

#[test]
fn lab_ps_and_kill_work_through_daemons() {
    let lab = with_daemons(2);
    lab.disable_logins();
    lists_and_signals(&lab);
}

#[test]
fn lab_ps_shows_a_frozen_node_and_a_suspended_job_and_only_to_their_owner() {
    let lab = Lab::start(2);
    lab.hostfile("slaves", 2);
    let (mut job, id) = start(&lab);
    let agent = job.stdout().lines().next().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    send_signal(agent, Signal::STOP);
    assert_eq!(lab.rlaunch("ps").arg(&id).run().success().stdout.matches("unknown").count(), 2);
    send_signal(agent, Signal::CONT);

    let as_root = |line: &str| lab.root("head", &format!("{}/bin/rlaunch {line} {id}", lab.dir().display())).run();
    as_root("ps").status(1);
    as_root("kill").status(1);
    job.signal(Signal::TSTP);
    wait_until("the launcher to stop", || lab.processes("head").iter().any(|process| process.state == 'T'));
    lab.rlaunch("ps").run().stdout_has("suspended");
    lab.rlaunch("kill -s KILL").arg(&id).run().success();
    job.wait().status(137);
    lab.assert_clean();
}

#[test]
fn lab_a_gpu_that_others_compute_on_is_taken_last_and_ps_shows_its_use() {
    let lab = Lab::start(1);
    let library = lab.home().join("libnvidia-ml.so.1");
    Cmd::tool("cc").line("-shared -fPIC -o").arg(library).arg(repository("tests/binding/nvml.c")).run().success();
    let job = lab.rlaunch("-n 1 sh -c 'echo $CUDA_VISIBLE_DEVICES; rlaunch ps $RLAUNCH_JOB_ID'");
    job.env("LD_LIBRARY_PATH", lab.home())
        .env("FAKE_GPUS", "b.")
        .run()
        .success()
        .stdout_has("1\nJOB")
        .stdout_has("%")
        .stdout_has(" of 80.00 GiB");
}
