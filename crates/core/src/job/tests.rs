//! The job against scripted nodes, on virtual time.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::*;
use crate::fixture::job;
use crate::place::Capacity;
use crate::wire::{Exit, Remains};

const LATENCY: Duration = Duration::from_millis(1);

/// What the ranks do.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Script {
    /// Meet in a collective, and succeed.
    Succeed,
    /// Rank 3 fails with status 7 in this many attempts, and the others wait.
    Fail(u32),
    /// The last node's ranks never reach the collective.
    Hang,
    /// Rank 3 exits without using MPI.
    Skip,
}

/// What goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Blow {
    Close(usize),
    Freeze(usize),
    Signal(Signal),
}

#[derive(Default)]
struct Node {
    ranks: Vec<u32>,
    running: Vec<u32>,
    dead: bool,
    released: bool,
}

struct Cluster<'a> {
    job: Job<'a>,
    script: Script,
    nodes: Vec<Node>,
    now: Instant,
    queue: BTreeMap<(Instant, u64), Event>,
    serial: u64,
    starts: u32,
}

impl<'a> Cluster<'a> {
    fn new(spec: &'a JobSpec, script: Script) -> Self {
        let now = Instant::now();
        let nodes = spec.hosts.iter().map(|_| Node::default()).collect();
        let mut cluster =
            Self { job: Job::new(spec, now), script, nodes, now, queue: BTreeMap::new(), serial: 0, starts: 0 };
        for host in 0..spec.hosts.len() {
            cluster.post(Event::Connected(host));
            let capacity = Capacity { cores: 2, gpus: 0, free_gpus: 0 };
            cluster.say(host, FromAgent::Inventory(Inventory { capacity, ..Inventory::default() }));
        }
        cluster
    }

    fn post(&mut self, event: Event) {
        self.serial += 1;
        self.queue.insert((self.now + LATENCY, self.serial), event);
    }

    fn say(&mut self, host: usize, message: FromAgent) {
        self.post(Event::Message(host, message));
    }

    fn exit(&mut self, host: usize, which: impl Fn(u32) -> bool, exit: Exit, stopped: bool) {
        let (gone, left): (Vec<u32>, _) = self.nodes[host].running.iter().partition(|&&rank| which(rank));
        self.nodes[host].running = left;
        gone.iter().for_each(|&rank| self.say(host, FromAgent::Exited { rank, exit, stopped }));
        if !gone.is_empty() && self.nodes[host].running.is_empty() {
            // One agent clears its node unasked, as all do where nothing was preloaded.
            let cleared = host == 0 && self.job.outcome().attempt >= self.job.spec.lifetime.max_restarts;
            self.nodes[host].released |= cleared;
            self.say(host, FromAgent::Finished(Remains { cleared, ..Remains::default() }));
        }
    }

    fn receive(&mut self, host: usize, message: &ToAgent) {
        match message {
            ToAgent::Heartbeat => self.say(host, FromAgent::Heartbeat),
            ToAgent::Prepare { node, .. } => {
                self.nodes[host].ranks = self.job.placement().layout.ranks_on(*node);
                self.say(host, FromAgent::Prepared(Prepared::default()));
            }
            ToAgent::Start(start) => {
                self.starts += 1;
                assert!(self.nodes[host].running.is_empty(), "an attempt began before the last had ended");
                let ranks = self.nodes[host].ranks.clone();
                self.nodes[host].running = ranks.clone();
                let absent =
                    |rank| self.script == Script::Hang && rank >= 4 || self.script == Script::Skip && rank == 3;
                let joined: Vec<u32> = ranks.iter().copied().filter(|&rank| !absent(rank)).collect();
                joined.iter().for_each(|&rank| self.say(host, FromAgent::Joined { rank }));
                match self.script {
                    Script::Fail(times) if start.attempt < times && ranks.contains(&3) => {
                        self.exit(host, |rank| rank == 3, Exit::Code(7), false)
                    }
                    _ if joined != ranks => self.exit(host, |rank| rank == 3, Exit::Code(0), false),
                    _ => self
                        .say(host, FromAgent::Gather { key: "k".into(), nodes: None, data: vec![host as u8].into() }),
                }
            }
            ToAgent::Gathered { data, .. } => {
                assert_eq!(data[..], [0, 1, 2]);
                self.exit(host, |_| true, Exit::Code(0), false);
            }
            ToAgent::Stop(signal) => self.exit(host, |_| true, Exit::Signal(*signal), true),
            _ => {}
        }
    }

    fn handle(&mut self, event: Event) {
        self.job.handle(self.now, event);
        while let Some(action) = self.job.poll() {
            match action {
                Action::Send(hosts, message) => {
                    let alive: Vec<usize> = hosts.into_iter().filter(|&host| !self.nodes[host].dead).collect();
                    alive.into_iter().for_each(|host| self.receive(host, &message));
                }
                Action::Close(host) => {
                    self.nodes[host].released = true;
                    if !self.nodes[host].dead {
                        self.post(Event::Closed(host, None));
                    }
                }
                Action::Upload(_) => self.post(Event::Uploaded),
                Action::Planned => self.post(Event::Approved),
                _ => {}
            }
        }
    }

    /// Handles one event, unless the job is done.
    fn step(&mut self) -> bool {
        if self.job.is_done() {
            return false;
        }
        let deadline = self.job.deadline();
        let next = self.queue.first_entry().filter(|next| next.key().0 <= deadline).map(|next| next.remove_entry());
        let ((now, _), event) = next.unwrap_or(((deadline, 0), Event::Timer));
        self.now = self.now.max(now);
        self.handle(event);
        true
    }

    fn strike(&mut self, blow: Blow) {
        let (Blow::Close(host) | Blow::Freeze(host)) = blow else {
            return self.handle(Event::Signal(if let Blow::Signal(signal) = blow { signal } else { unreachable!() }));
        };
        if std::mem::replace(&mut self.nodes[host].dead, true) {
            return;
        }
        // The transport has its own limit on connecting.
        let connecting = self.queue.values().any(|event| matches!(event, Event::Connected(at) if *at == host));
        self.queue.retain(|_, event| !matches!(event, Event::Connected(at) | Event::Message(at, _) | Event::Closed(at, _) if *at == host));
        if blow == Blow::Close(host) || connecting {
            self.post(Event::Closed(host, Some("cut".into())));
        }
    }

    /// Runs to the end, and gives how long that took.
    fn finish(&mut self) -> Duration {
        let start = self.now;
        while self.step() {
            assert!(self.now - start < Duration::from_secs(200), "the job hangs in {:?}", self.job.phase);
        }
        assert!(self.nodes.iter().all(|node| node.released), "an agent was not let go");
        self.now - start
    }
}

fn run(spec: &JobSpec, script: Script) -> Outcome {
    let mut cluster = Cluster::new(spec, script);
    cluster.finish();
    cluster.job.outcome().clone()
}

#[test]
fn a_job_succeeds_or_takes_the_first_failures_status() {
    let spec = job(6, &[2, 2, 2]);
    assert_eq!(run(&spec, Script::Succeed), Outcome::default());
    let failed = run(&spec, Script::Fail(1));
    assert_eq!((failed.status(), failed.stopped.len()), (7, 5));
    assert_eq!(run(&spec, Script::Skip).cause, Some(Cause::Rank { rank: 3, death: Death::NeverJoined }));
    assert_eq!(run(&job(7, &[2, 2, 2]), Script::Succeed).status(), status::USAGE);
}

#[test]
fn restarts_go_on_until_one_succeeds_or_none_is_left() {
    let mut spec = job(6, &[2, 2, 2]);
    spec.lifetime.max_restarts = 2;
    assert_eq!(run(&spec, Script::Fail(2)), Outcome { attempt: 2, ..Outcome::default() });
    assert_eq!(run(&spec, Script::Fail(3)).status(), 7);
}

#[test]
fn a_timeout_tells_who_waited_for_whom() {
    let mut spec = job(6, &[2, 2, 2]);
    spec.lifetime.timeout = Some(Duration::from_secs(100));
    let outcome = run(&spec, Script::Hang);
    assert_eq!(
        (outcome.status(), outcome.waiting, outcome.waited_for),
        (status::TIMEOUT, vec![0, 1, 2, 3], vec![4, 5])
    );
}

#[test]
fn a_silent_node_is_lost_just_after_the_node_timeout() {
    let spec = job(6, &[2, 2, 2]);
    let mut cluster = Cluster::new(&spec, Script::Hang);
    (0..100).for_each(|_| assert!(cluster.step()));
    cluster.strike(Blow::Freeze(2));
    let took = cluster.finish();
    assert!(took > spec.lifetime.node_timeout && took < spec.lifetime.node_timeout.mul_f32(1.25), "{took:?}");
    assert_eq!(cluster.job.outcome().status(), status::HOST);
}

#[test]
fn whatever_is_lost_at_any_step_the_job_ends_and_keeps_its_first_cause() {
    let losses = (0..4).flat_map(|host| [Blow::Close(host), Blow::Freeze(host)]);
    let blows: Vec<Blow> = losses.chain([Signal::INT, Signal::TERM, Signal::KILL].map(Blow::Signal)).collect();
    for (script, restarts, preload) in
        [(Script::Succeed, 0, false), (Script::Fail(1), 0, true), (Script::Fail(1), 1, false)]
    {
        // The fourth host gets no ranks.
        let mut spec = JobSpec { preload_binary: preload, ..job(6, &[2, 2, 2, 2]) };
        spec.lifetime.max_restarts = restarts;
        let undisturbed = run(&spec, script).status();
        for (step, &first, &second) in
            (0..70).flat_map(|step| blows.iter().zip(blows.iter().rev()).map(move |(a, b)| (step, a, b)))
        {
            let mut cluster = Cluster::new(&spec, script);
            if !(0..step).all(|_| cluster.step()) {
                continue;
            }
            let (before, starts) = (cluster.job.outcome().cause.clone(), cluster.starts);
            cluster.strike(first);
            let struck = cluster.job.outcome().cause.clone();
            if step % 2 == 1 && cluster.step() {
                cluster.strike(second);
            }
            cluster.finish();

            let (outcome, case) = (cluster.job.outcome(), format!("{script:?}, {first:?} at step {step}"));
            let restarted = cluster.starts > starts.max(3);
            if let Some(cause) = before.or(struck).filter(|_| !restarted) {
                assert_eq!(outcome.cause, Some(cause), "{case}");
            }
            assert!([undisturbed, 7, status::HOST, 130, 137, 143].contains(&outcome.status()), "{case}");
            let survivors = cluster.nodes.iter().any(|node| !node.dead && !node.running.is_empty());
            assert!(!survivors, "{case}");
            let complete = cluster.nodes.iter().all(|node| node.running.is_empty()) && cluster.starts > 0;
            assert!(outcome.status() != 0 || complete, "{case}: success without finishing");
        }
    }
}

#[test]
fn a_death_that_only_lost_its_peer_gives_way_to_the_peers() {
    let death = |code| Death::Exited(Exit::Code(code));
    let mut outcome = Outcome {
        cause: Some(Cause::Rank { rank: 0, death: death(1) }),
        later_deaths: vec![(5, death(9))],
        tails: [(0, Bytes::from("RuntimeError: Connection closed by peer"))].into(),
        ..Outcome::default()
    };
    outcome.blame_first_mover();
    assert_eq!((outcome.status(), outcome.later_deaths), (9, vec![(0, death(1))]));
}
