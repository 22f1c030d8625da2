//! However a job ends, nothing of it is left.

use std::time::Duration;

use super::cluster;
use crate::support::{Lab, Running, Signal, send_signal, wait_until};

/// Detaches a child that ignores TERM, prints its parent, and runs its arguments or else waits.
const RANK: &str = "setsid sh -c 'trap \"\" TERM; touch ~/detached.$RANK; exec sleep 601' </dev/null >/dev/null 2>&1 &
until [ -e ~/detached.$RANK ]; do sleep 0.02; done; rm ~/detached.$RANK
echo $PPID; eval \"${1:-exec sleep 600}\"";

/// Starts four such ranks on two nodes, and gives their parents once all are up.
fn start(lab: &Lab, options: &str, then: &str) -> (Running, Vec<u32>) {
    lab.script("rank", RANK);
    let mut job = lab.rlaunch("-f slaves --grace 300ms").line(options).arg("./rank").arg(then).spawn();
    let parents = job.wait_for_lines(4).iter().map(|line| line.parse().unwrap()).collect();
    (job, parents)
}

/// Asserts that the ranks and their children are gone already, and soon the logins too.
#[track_caller]
fn assert_gone(lab: &Lab) {
    let left: Vec<_> =
        lab.nodes().iter().flat_map(|node| lab.processes(node)).filter(|it| it.command.contains("sleep 60")).collect();
    assert!(left.is_empty(), "{left:?}");
    assert_eq!([lab.files("n1"), lab.files("n2")].concat(), [""; 0]);
    lab.assert_clean();
}

#[test]
fn lab_after_a_normal_end_leftovers_are_killed_and_named() {
    let lab = cluster(2);
    start(&lab, "", "true").0.wait().success().stderr_has("had to kill 2 x sleep on n[1-2]");
    assert_gone(&lab);
}

#[test]
fn lab_a_failing_rank_ends_the_job_everywhere() {
    let lab = cluster(2);
    let (mut job, _) = start(&lab, "--stdin 3", "[ $RANK = 3 ] || exec sleep 600; read go; kill -SEGV $$");
    job.send("go\n");
    job.wait().status(139).stderr_has("rank 3 on n2 was killed by SIGSEGV").stderr_has("stopped ranks 0-2");
    assert_gone(&lab);
}

#[test]
fn lab_each_ending_signal_leaves_nothing() {
    let lab = cluster(2);
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        let (mut job, _) = start(&lab, "", "");
        job.signal_group(signal);
        job.wait().status(status);
        assert_gone(&lab);
    }
}

#[test]
fn lab_killing_the_launcher_leaves_nothing_and_spares_other_jobs() {
    let lab = cluster(2);
    let mut other = lab.rlaunch("-H n1:1 sh -c 'echo up; cat'").spawn();
    other.wait_for_lines(1);
    for hosts in ["", "-H head:4"] {
        lab.write("slaves", if hosts.is_empty() { "n1:2\nn2:2" } else { "head:4" });
        let (mut job, _) = start(&lab, "", "");
        job.signal_group(Signal::KILL);
        job.wait();
        let running = |host| lab.processes(host).iter().any(|it| it.command.contains("sleep 60"));
        wait_until("the ranks to go", || !["head", "n1", "n2"].into_iter().any(running));
    }
    other.send_and_close("alive\n");
    other.wait().success().stdout_is("up\nalive\n");
    lab.assert_clean();
}

#[test]
fn lab_killing_either_half_of_an_agent_leaves_nothing() {
    let lab = cluster(2);
    for keeper in [false, true] {
        let (mut job, parents) = start(&lab, "", "");
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", parents[0])).unwrap();
        let grandparent = stat.rsplit_once(") ").unwrap().1.split(' ').nth(1).unwrap().parse().unwrap();
        send_signal(if keeper { grandparent } else { parents[0] }, Signal::KILL);
        job.wait().status(125);
        lab.assert_clean();
    }
}

#[test]
fn lab_a_cut_network_ends_the_job_on_both_sides() {
    let lab = cluster(2);
    let (mut job, _) = start(&lab, "--node-timeout 3s", "");
    lab.root("head", "ip link set to-n2 down").run().success();
    job.wait().status(125).stderr_has("n2: lost while the job ran").stderr_has("--node-timeout");
    let ours = |host| lab.processes(host).iter().any(|it| !it.command.starts_with("sshd"));
    wait_until("both sides to clear up", || !ours("n1") && !ours("n2"));
    assert_eq!([lab.files("n1"), lab.files("n2")].concat(), [""; 0]);
}

#[test]
fn lab_a_short_stall_and_ctrl_z_are_survived() {
    let lab = cluster(2);
    let mut job = lab.rlaunch("-f slaves --node-timeout 4s --stdin all sh -c 'echo $PPID; exec cat'").spawn();
    let agent = job.wait_for_lines(4)[0].parse().unwrap();
    send_signal(agent, Signal::STOP);
    std::thread::sleep(Duration::from_millis(1500));
    send_signal(agent, Signal::CONT);

    job.signal_group(Signal::TSTP);
    let stopped = |host| lab.processes(host).iter().filter(|it| it.state == 'T').count();
    wait_until("the ranks and the launcher to stop", || [stopped("head"), stopped("n1"), stopped("n2")] == [1, 2, 2]);
    std::thread::sleep(Duration::from_secs(6));
    job.signal_group(Signal::CONT);
    job.send_and_close("alive\n");
    assert_eq!(job.wait().success().stdout.matches("alive").count(), 4);
}

#[test]
fn lab_signals_reach_ranks_as_themselves_and_a_second_ctrl_c_kills() {
    let lab = cluster(2);
    lab.script(
        "stubborn",
        "#!/usr/bin/python3\nimport os, signal\nfor name in 'INT', 'TERM', 'USR1', 'USR2':\n    \
         signal.signal(getattr(signal, 'SIG' + name), lambda *_, name=name: os.write(1, name.encode() + b'\\n'))\n\
         os.write(1, b'up\\n')\nwhile True: signal.pause()\n",
    );
    for (signal, name, status) in [(Signal::INT, "INT", 130), (Signal::TERM, "TERM", 143)] {
        let mut job = lab.rlaunch("-H head:1,n1:1 --grace 1h ./stubborn").spawn();
        for (round, signal) in [Signal::USR1, Signal::USR2, signal, Signal::INT].into_iter().enumerate() {
            job.wait_for_lines(2 * round + 2);
            job.signal_group(signal);
        }
        job.wait()
            .status(status)
            .lines_are(&[["up", "USR1", "USR2", name]; 2].concat())
            .stderr_has("had to kill stubborn");
    }
    lab.assert_clean();
}

#[test]
fn lab_a_leftover_gets_term_and_time_to_write_its_report() {
    let lab = cluster(1);
    lab.script(
        "profiler",
        "trap 'sleep 0.3; echo report; exit' TERM; touch ready; while :; do sleep 0.05; done 2>/dev/null",
    );
    let job =
        lab.rlaunch("-H n1:1 --grace 1h sh -c 'setsid ./profiler & until [ -e ready ]; do sleep 0.02; done'").run();
    job.success().stdout_is("report\n").stderr_is("");
}

#[test]
fn lab_timeout_keep_going_and_restarts() {
    let lab = cluster(2);
    lab.rlaunch("-f slaves --timeout 1s sleep 600").run().status(124).stderr_has("--timeout of 1s");
    let going = lab.rlaunch("-f slaves --keep-going sh -c '[ $RANK = 1 ] && exit 5; sleep 0.5; echo $RANK'").run();
    going.status(5).lines_are(&["0", "2", "3"]);

    let flaky = "sh -c 'case $RLAUNCH_ATTEMPT.$RANK in 2.*) echo $RANK;; *.3) exit 9;; *) exec sleep 600;; esac'";
    let before = lab.logins("n1");
    lab.rlaunch("-f slaves --max-restarts 2")
        .line(flaky)
        .run()
        .success()
        .lines_are(&["0", "1", "2", "3"])
        .stderr_has("restart 2 of 2");
    assert_eq!(lab.logins("n1"), before + 1);
    lab.rlaunch("-f slaves --max-restarts 1").line(flaky).run().status(9);
    lab.assert_clean();
}

#[test]
fn lab_nohup_keeps_a_job_through_a_hangup() {
    let lab = cluster(1);
    let mut job = lab.command("head", "nohup rlaunch -H head:1,n1:1 --stdin all sh -c 'echo up; cat'").spawn();
    job.wait_for_lines(2);
    job.signal_group(Signal::HUP);
    job.send_and_close("on\n");
    job.wait().success().lines_are(&["up", "up", "on", "on"]);
}

#[test]
fn lab_a_leftover_gets_its_term_also_when_a_rank_had_to_be_killed() {
    let lab = cluster(1);
    lab.script("profiler", "trap 'echo report; exit' TERM; echo up; while :; do sleep 0.05; done 2>/dev/null");
    let mut job =
        lab.rlaunch("-H n1:1 --grace 2s sh -c 'setsid ./profiler & trap \"\" TERM; echo up; exec sleep 600'").spawn();
    job.wait_for_lines(2);
    job.signal(Signal::TERM);
    job.wait().status(143).stdout_has("report").stderr_has("had to kill sleep on n1");
}
