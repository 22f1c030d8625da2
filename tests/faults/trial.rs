//! One launch of the soak: starts it, deals its fault, and checks how it ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::cluster::{Cluster, is_sshd};
use super::scenario::{Fault, PROGRAMS, Scenario, Target};
use crate::support::{Cmd, Outcome, Running, Signal, send_signal, wait_until};

/// A launch, or the clearing up after it, that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(30);

/// How long each program takes to get through its start-up on this machine, once the binary is on the nodes.
pub fn spans(cluster: &Cluster) -> BTreeMap<&'static str, Duration> {
    let span = |program| {
        let start = Instant::now();
        let scenario =
            Scenario { fault: Fault::Signal { signal: Signal::INT, group: false }, ..Scenario::calm(program) };
        let mut job = command(cluster, &scenario, Duration::ZERO).spawn();
        job.wait_for_lines(1);
        let span = start.elapsed();
        job.signal(Signal::INT);
        check_nothing_is_left(cluster, &scenario, job.wait().status(scenario.status()));
        span
    };
    span(PROGRAMS[0]);
    PROGRAMS.into_iter().map(|program| (program, span(program))).collect()
}

/// Runs `scenario`, and panics if anything is wrong. The start-up of its program takes `span`.
pub fn run(cluster: &Cluster, scenario: &Scenario, span: Duration) {
    if scenario.cold {
        cluster.empty_cache();
    }
    let slowdown = if scenario.cold || scenario.openssh { 3.0 } else { 1.0 };
    let outcome = launch(cluster, scenario, span.mul_f64(scenario.moment * slowdown));
    check_nothing_is_left(cluster, scenario, &outcome);

    let status = outcome.code.or(outcome.signal.map(|signal| 128 + signal));
    assert!(status == Some(scenario.status()), "expected status {}\n{outcome}", scenario.status());
    outcome.stderr_lacks("panicked");
    if let Some(lines) = scenario.lines() {
        outcome.lines_are(&lines);
    }
    match scenario.fault {
        Fault::Death(death) => drop(outcome.stderr_has(&format!("rank {} on ", death.victim))),
        Fault::Kill(_, host) => drop(outcome.stderr_has(host)),
        Fault::Cut(_) => cluster.reset(),
        _ => {}
    }
    if scenario.cold {
        launch(cluster, &Scenario::calm(PROGRAMS[0]), Duration::ZERO).success();
        check_nothing_is_left(cluster, scenario, &outcome);
    }
}

fn command(cluster: &Cluster, scenario: &Scenario, delay: Duration) -> Cmd {
    let hosts: Vec<_> = scenario.hosts.iter().map(|host| format!("{host}:{}", scenario.per_node)).collect();
    let mut options = format!("-H {} --grace 50ms", hosts.join(","));
    let mut variables = vec![("DETACH", i64::from(scenario.detach))];
    if scenario.openssh {
        options += " --transport openssh";
    }
    match scenario.fault {
        Fault::None => {}
        Fault::Death(death) => {
            options += &format!(" --max-restarts {}", death.restarts);
            options += if death.keep_going { " --keep-going" } else { "" };
            variables.extend([
                ("VICTIM", death.victim as i64),
                ("DEATH", death.how.into()),
                ("DELAY", delay.as_micros() as i64),
                ("BEFORE_MPI", death.before_mpi.into()),
                ("FAILURES", death.times.into()),
                ("KEEP_GOING", death.keep_going.into()),
            ]);
        }
        Fault::ClosedPipe => variables.push(("SPEAK", 1)),
        Fault::Signal { .. } | Fault::Kill(..) => variables.push(("WAIT", 1)),
        Fault::Cut(_) => {
            options += " --node-timeout 1s --connect-timeout 2s";
            variables.push(("WAIT", 1));
        }
    }
    let variables = variables.iter().flat_map(|(name, value)| ["-x".to_owned(), format!("{name}={value}")]);
    cluster.lab.rlaunch(&options).args(variables).arg(format!("./rank-{}", scenario.program)).limit(PATIENCE)
}

/// Runs the job to its end, with its fault after `delay`.
fn launch(cluster: &Cluster, scenario: &Scenario, delay: Duration) -> Outcome {
    let command = command(cluster, scenario, delay);
    let (reader, writer) = std::io::pipe().unwrap();
    let mut job = if matches!(scenario.fault, Fault::ClosedPipe) { command.stdout(writer) } else { command }.spawn();
    if !matches!(scenario.fault, Fault::None | Fault::Death(_)) {
        wait_for_exec(&job);
        std::thread::sleep(delay);
        assert!(job.is_running(), "it ended before its fault\n{}", job.wait());
    }
    match scenario.fault {
        Fault::None | Fault::Death(_) => {}
        Fault::Signal { signal, group: true } => job.signal_group(signal),
        Fault::Signal { signal, group: false } => job.signal(signal),
        Fault::Kill(target, host) => kill(cluster, &mut job, target, host),
        Fault::ClosedPipe => drop(reader),
        Fault::Cut(host) => cluster.cut(host),
    }
    job.wait()
}

/// Kills `target` as soon as it exists. An agent that dies before its greeting is started again, as from a damaged
/// cache, so a replacement that gets as far as running the job is killed too.
fn kill(cluster: &Cluster, job: &mut Running, target: Target, host: &str) {
    let agent = || cluster.find(Target::Keeper, host);
    let strike = || cluster.find(target, host).map(|pid| send_signal(pid, Signal::KILL)).is_some();
    let mut first = None;
    wait_until("the agent runs", || {
        first = agent();
        first.is_some() && strike()
    });
    let start = Instant::now();
    wait_until("the job ends", || {
        let replaced = !job.stdout().is_empty() && cluster.find(Target::Worker, host).is_some() && agent() != first;
        (replaced && strike()) || !job.is_running() || start.elapsed() > PATIENCE
    });
}

/// Waits out the commands that enter the lab, which may still ignore signals. Sleeping would miss the launcher's start.
fn wait_for_exec(job: &Running) {
    let (name, start) = (format!("/proc/{}/comm", job.pid()), Instant::now());
    while std::fs::read(&name).unwrap() != b"rlaunch\n" {
        assert!(start.elapsed() < PATIENCE, "the launcher did not start: {}", job.stderr());
        std::thread::yield_now();
    }
}

fn check_nothing_is_left(cluster: &Cluster, scenario: &Scenario, outcome: &Outcome) {
    let mut left = cluster.processes();
    // A launcher that could hear its agents to the end returns only when the ranks have gone.
    if outcome.code.is_some() && !matches!(scenario.fault, Fault::Kill(..) | Fault::Cut(_)) {
        left.retain(|(_, process)| process.command.contains("./rank-"));
        assert!(left.is_empty(), "these outlived the launcher: {left:#?}\n{outcome}");
    }
    let start = Instant::now();
    wait_until("the hosts are clear", || {
        left = cluster.processes();
        // An idle session beyond a cut is for sshd's own keepalive to end.
        left.retain(|(host, process)| !(matches!(scenario.fault, Fault::Cut(cut) if cut == *host) && is_sshd(process)));
        left.is_empty() || start.elapsed() > PATIENCE
    });
    assert!(left.is_empty(), "left running: {left:#?}\n{outcome}");
    assert!(cluster.files().is_empty(), "files left: {:#?}\n{outcome}", cluster.files());
}
