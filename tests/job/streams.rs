//! Output and input, byte for byte.

use std::io::Read;
use std::time::Duration;

use super::cluster;
use crate::support::{Lab, Running, Sandbox, Signal, wait_until};

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(4).fill(&mut bytes);
    bytes
}

/// Runs a Bash script on the head node, on a terminal that takes the command's input as typing.
fn on_terminal(lab: &Lab, script: &str) -> Running {
    lab.command("head", "script -qefc").arg(script).arg("/dev/null").env("SHELL", "/bin/bash").spawn()
}

#[test]
fn lab_any_bytes_go_in_and_come_out_unchanged() {
    let lab = cluster(2);
    let input = noise(10_000_000);
    let echoed = lab.rlaunch("-f slaves --stdin 3 sh -c 'sleep 0.5; cat'").input(input.clone()).run();
    assert!(echoed.success().stdout_bytes == input);
    let counted = lab.rlaunch("-f slaves --stdin all sh -c '[ $RANK = 0 ] || wc -c'").input(input).run();
    counted.success().lines_are(&["10000000"; 3]);
    lab.rlaunch("-f slaves wc -c").input("abc").run().success().lines_are(&["0", "0", "0", "3"]);
    lab.shell("head", "echo kept | { rlaunch -f slaves --stdin none cat; cat; }").run().success().stdout_is("kept\n");
}

#[test]
fn lab_lines_are_never_mixed() {
    let lab = cluster(3);
    lab.script(
        "lines",
        "#!/usr/bin/awk -f\nBEGIN { r = ENVIRON[\"RANK\"]; s = r; while (length(s) < 20000) s = s s\n\
        for (i = 0; i < 500; i++) print substr(s, 1, 1 + i * 37) }",
    );
    let job = lab.rlaunch("-f slaves ./lines").run();
    for rank in ['0', '1', '2', '3', '4', '5'] {
        let own = job.success().stdout.lines().filter(|line| line.starts_with(rank));
        assert!(own.eq((0..500).map(|line| rank.to_string().repeat(1 + line * 37))), "rank {rank}");
    }
}

#[test]
fn lab_an_unfinished_line_shows_and_gets_one_label() {
    let lab = cluster(1);
    let mut job = lab.rlaunch("-H n1:1 --label sh -c 'printf \"name? \"; read name; echo $name; echo bye >&2'").spawn();
    job.wait_for_stdout("name? ");
    job.send("ada\n");
    job.wait().success().stdout_is("[0] name? ada\n").stderr_is("[0] bye\n");

    let mut bar = lab.rlaunch("-H n1:1 sh -c 'while :; do printf \"\\r50%%\"; sleep 0.02; done'").spawn();
    bar.wait_for_stdout("\r50%");
    let endless = lab.rlaunch("-H n1:1 head -c 5000000 /dev/zero").run();
    assert!(endless.success().stdout_bytes == vec![0; 5_000_000]);
}

#[test]
fn lab_on_a_terminal_ranks_do_not_hold_their_output_back() {
    let lab = cluster(1);
    let mut job = on_terminal(
        &lab,
        "stty -opost -echo; rlaunch -q -H n1:1 python3 -c 'import sys; print(\"a\\nb\"); sys.stdin.readline()'",
    );
    job.wait_for_stdout("a\nb\n");
    job.send("\n");
    job.wait().success().stdout_is("a\nb\n");
}

#[test]
fn lab_a_pager_in_a_rank_waits_for_no_key() {
    let lab = Lab::start(1);
    on_terminal(&lab, "TERM=xterm PAGER=more rlaunch -H n1:1 sh -c 'echo hi | $PAGER; echo after'")
        .wait()
        .stdout_has("after");
}

#[test]
fn lab_closing_the_terminal_ends_the_job() {
    let lab = cluster(1);
    let mut terminal = on_terminal(&lab, "rlaunch -H n1:1,head:1 sh -c 'echo up; exec sleep 600'");
    terminal.wait_for_lines(2);
    terminal.signal(Signal::KILL);
    terminal.wait();
    lab.assert_clean();
}

#[test]
fn lab_a_job_in_the_background_is_not_stopped_for_input() {
    let lab = cluster(1);
    let mut shell = on_terminal(
        &lab,
        "set -m; rlaunch -H n1:1 sh -c 'echo up; sleep 1; echo done' & wait $!; read line; echo $? got $line",
    );
    shell.wait_for_stdout("up");
    shell.send("typed\n");
    shell.wait().success().stdout_has("done").stdout_has("0 got typed");
}

#[test]
fn lab_a_stalled_reader_holds_ranks_back_in_bounded_memory_and_signals_still_work() {
    let lab = cluster(2);
    let (_reader, writer) = std::io::pipe().unwrap();
    let mut job = lab.rlaunch("-f slaves --node-timeout 2s yes").stdout(writer).spawn();
    wait_until("the ranks", || lab.processes("n2").iter().any(|it| it.command == "yes"));
    std::thread::sleep(Duration::from_secs(4));
    let status = std::fs::read_to_string(format!("/proc/{}/status", job.pid())).unwrap();
    let held: u32 = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))
        .unwrap()
        .replace("kB", "")
        .trim()
        .parse()
        .unwrap();
    assert!(held < 50_000, "{held} kB");
    job.signal(Signal::TERM);
    job.wait().status(143);
    lab.assert_clean();
}

#[test]
fn lab_a_late_reader_loses_nothing() {
    let lab = cluster(2);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut job = lab.rlaunch("-f slaves seq 500000").stdout(writer).spawn();
    std::thread::sleep(Duration::from_secs(3));
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert_eq!(text.lines().map(|line| line.parse::<u64>().unwrap()).sum::<u64>(), 2 * 500_000 * 500_001);
    job.wait().success();
}

#[test]
fn lab_a_closed_pipe_ends_the_job_quietly() {
    let lab = cluster(2);
    lab.shell("head", "rlaunch -f slaves yes | head -1; echo ${PIPESTATUS[0]}")
        .run()
        .stdout_is("y\n141\n")
        .stderr_is("");
    lab.assert_clean();
}

#[test]
fn each_rank_gets_its_files_and_a_full_disk_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/rank-1.err", "stale");
    let job = "-H localhost:2 --output-dir logs sh -c 'echo out $RANK; [ $RANK = 1 ] || echo err >&2'";
    sandbox.rlaunch(job).run().success().lines_are(&["out 0", "out 1"]);
    let files = ["0.out", "0.err", "1.out", "1.err"].map(|name| sandbox.read(&format!("logs/rank-{name}")));
    assert_eq!(files, ["out 0\n", "err\n", "out 1\n", ""]);

    sandbox.rlaunch("-n 1 --output-dir logs true").run().success();
    sandbox.shell("ls logs").run().lines_are(&["rank-0.err", "rank-0.out"]);

    sandbox.shell("ln -sf /dev/full logs/rank-1.out").run().success();
    sandbox.rlaunch(job).run().status(125).stderr_has("rank-1.out: No space left on device");
    sandbox.shell("rlaunch -n 1 echo lost >/dev/full").run().status(125).stderr_has("No space left on device");
    sandbox.rlaunch("-n 1 --output-dir /dev/null/logs touch ran").run().status(125);
    assert!(!sandbox.home().join("ran").exists());
}

#[test]
fn output_that_goes_through_a_ranks_child_arrives() {
    let job = Sandbox::new();
    for _ in 0..5 {
        let sorted = job.rlaunch("-n 1 bash -c 'exec > >(sort -rn | tee log); seq 50000'").run();
        assert_eq!(sorted.success().stderr_is("").stdout.lines().count(), 50_000);
    }
}

#[test]
fn a_restart_reads_the_input_from_its_start() {
    let sandbox = Sandbox::new();
    let job = || sandbox.rlaunch("-n 1 --max-restarts 1 sh -c 'wc -c; [ $RLAUNCH_ATTEMPT = 1 ]'");
    job().input(noise(3_000_000)).run().success().stdout_is("3000000\n3000000\n");
    job().input(vec![0; 65 << 20]).run().status(125).stderr_has("cannot restart");
}

#[test]
fn a_stalled_standard_output_costs_an_ended_job_nothing_else() {
    let sandbox = Sandbox::new();
    let (_reader, writer) = std::io::pipe().unwrap();
    let rank = "sh -c 'trap \"echo last words >&2; exit\" TERM; echo up >&2; yes & wait'";
    let mut job = sandbox.rlaunch("-n 1 --output-dir logs").line(rank).stdout(writer).spawn();
    job.wait_for_stderr("up");
    wait_until("the pipe to fill", || sandbox.read("logs/rank-0.out").len() > 1_000_000);
    job.signal(Signal::TERM);
    job.wait().status(143).stderr_has("last words").stderr_has("ended by SIGTERM");
    assert!(sandbox.read("logs/rank-0.err").contains("last words"));
}
