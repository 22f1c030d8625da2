//! Slurm's signals reach each rank once, and nothing outlives them.

use super::{await_idle, cluster, salloc, submit};
use crate::support::{Lab, Signal, wait_until};

const REQUEST: &str = "-N2 --ntasks-per-node=2";

/// A rank that reports each signal. After TERM it works on for the seconds in its argument, and then succeeds.
const RANK: &str = "#!/usr/bin/python3
import os, signal, sys, time
end = None
def report(number, _):
    global end
    os.write(1, signal.Signals(number).name.encode() + b'\\n')
    if number == signal.SIGTERM:
        end = time.monotonic() + float(sys.argv[1])
for number in signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGINT:
    signal.signal(number, report)
os.write(1, b'up\\n')
while end is None or time.monotonic() < end:
    time.sleep(0.02)
os.write(1, b'saved\\n')
";

fn count(text: &str, line: &str) -> usize {
    text.lines().filter(|it| *it == line).count()
}

fn await_lines(lab: &Lab, line: &str, lines: usize) {
    wait_until(&format!("{lines} ranks have said {line}"), || count(&lab.read("out"), line) >= lines);
}

fn scancel(lab: &Lab, arguments: &str) {
    lab.command("head", &format!("scancel {arguments}")).run().success();
}

#[test]
fn lab_scancel_of_a_batch_job_signals_once_and_leaves_the_grace() {
    let lab = cluster(&["KillWait=60"]);
    lab.script("rank", RANK);
    let job = submit(&lab, REQUEST, "exec rlaunch --max-restarts 1 ./rank 3");
    await_lines(&lab, "up", 4);
    for (round, how) in (1..).zip(["", "--batch", "--full"]) {
        scancel(&lab, &format!("-s USR1 {how} {job}"));
        await_lines(&lab, "SIGUSR1", 4 * round);
        // The same signal sooner than this would be taken for Slurm's copy of the last.
        std::thread::sleep(std::time::Duration::from_millis(1500));
    }
    scancel(&lab, &format!("-s HUP {job}"));
    await_lines(&lab, "SIGHUP", 4);
    scancel(&lab, &job);
    await_idle(&lab);
    let out = lab.read("out");
    let counts = ["up", "SIGUSR1", "SIGHUP", "SIGTERM", "saved"].map(|line| count(&out, line));
    assert!(counts == [4, 12, 4, 4, 4] && out.contains("rlaunch: ended by SIGTERM"), "{out}");
    lab.assert_clean();
}

#[test]
fn lab_scancel_under_salloc_gives_143_whatever_the_ranks_return() {
    let lab = cluster(&["KillWait=60"]);
    lab.script("rank", RANK);
    lab.script("quitter", "trap 'echo SIGTERM; exit 3' TERM; echo up; while :; do sleep 0.05; done");
    let cases = [("./rank 3", 4), ("./rank 0", 4), ("--grace 1s ./rank 600", 0), ("./quitter", 0)];
    for (id, (program, saved)) in (1..).zip(cases) {
        let mut job = salloc(&lab, REQUEST, &format!("trap : TERM HUP; rlaunch {program}; echo status $?")).spawn();
        job.wait_for_lines(4);
        scancel(&lab, &id.to_string());
        let outcome = job.wait();
        assert_eq!(
            ["SIGTERM", "saved", "status 143"].map(|line| count(&outcome.stdout, line)),
            [4, saved, 1],
            "{outcome}"
        );
        await_idle(&lab);
        lab.assert_clean();
    }
}

#[test]
fn lab_the_launchers_own_signals_reach_the_ranks_and_not_srun() {
    let lab = cluster(&[]);
    lab.script("rank", RANK);
    lab.script("start", "echo $$ >pid; exec setsid rlaunch --grace 4s ./rank 1");
    for (signal, name, status) in [(Signal::INT, "SIGINT", 130), (Signal::TERM, "SIGTERM", 143)] {
        let mut job = salloc(&lab, REQUEST, "./start; exit $?").spawn();
        job.wait_for_lines(4);
        let group = rustix::process::Pid::from_raw(lab.read("pid").trim().parse().unwrap()).unwrap();
        rustix::process::kill_process_group(group, signal).unwrap();
        let outcome = job.wait();
        let saved = if signal == Signal::TERM { 4 } else { 0 };
        assert_eq!([name, "saved"].map(|line| count(&outcome.status(status).stdout, line)), [4, saved], "{outcome}");
        lab.assert_clean();
    }
}

#[test]
fn lab_a_killed_step_is_a_failure() {
    let lab = cluster(&[]);
    let mut job = salloc(&lab, REQUEST, "rlaunch sh -c 'echo up; exec sleep 600'").spawn();
    job.wait_for_lines(4);
    scancel(&lab, "-s KILL 1.0");
    let outcome = job.wait();
    // Slurm kills a rank and its agent in either order.
    assert!(matches!(outcome.code, Some(125 | 137)), "{outcome}");
    lab.assert_no_processes();
}

#[test]
fn lab_a_time_limit_ends_the_job_with_143() {
    let lab = cluster(&["KillWait=60"]);
    lab.script("rank", RANK);
    let mut job = salloc(&lab, REQUEST, "trap : TERM HUP; rlaunch ./rank 3; echo status $?").spawn();
    job.wait_for_lines(4);
    lab.root("head", "scontrol update JobId=1 EndTime=now+2").run().success();
    let outcome = job.wait();
    assert_eq!(["saved", "status 143"].map(|line| count(&outcome.stdout, line)), [4, 1], "{outcome}");
    outcome.stderr_has("DUE TO TIME LIMIT");
    lab.assert_clean();
}
