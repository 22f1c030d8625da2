//! The life of a job, as a state machine.
//!
//! The caller connects to every host and sends each agent its `Setup`. It reports what happens through
//! [`Job::handle`], carries out what [`Job::poll`] returns, and passes [`Event::Timer`] at [`Job::deadline`], until
//! [`Job::is_done`]. Rank input and output never come here. Hosts are numbered as in the job's spec.
//!
//! The first cause of failure is kept, whatever follows it.

mod events;
mod exchange;
mod links;
mod outcome;
mod running;
mod startup;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rlaunch_bind::NodePlan;
use rlaunch_spec::JobSpec;

pub use events::{Action, Event};
pub use outcome::{Cause, Death, Outcome, status};

use crate::network::Candidates;
use crate::place::Placement;
use crate::signal::Signal;
use crate::wire::{self, FromAgent, Inventory, Prepared, Start, ToAgent};

/// How long hosts get to answer once the job is lost anyway: to add their faults to the first, or to clean up.
const LAST_CALL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Connecting,
    Uploading,
    Preparing,
    Planned,
    Running,
    Stopping,
    Closing,
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Link {
    #[default]
    Connecting,
    Up,
    Closing,
    Closed,
}

#[derive(Debug, Default)]
struct Host {
    link: Link,
    /// Whether the current phase waits for it.
    awaited: bool,
    /// Whether nothing of the job is left there but the agent.
    cleared: bool,
    /// Heartbeats sent since it was last heard. Counting these, not time, forgives a launcher that was stopped.
    silence: u32,
    /// Its number in the layout, if it has ranks.
    node: Option<u32>,
    inventory: Inventory,
    prepared: Prepared,
}

/// One job.
#[derive(Debug)]
pub struct Job<'a> {
    spec: &'a JobSpec,
    phase: Phase,
    hosts: Vec<Host>,
    /// How many hosts are `awaited`.
    awaited: usize,
    placement: Placement,
    /// How often ranks have been placed.
    rounds: u32,
    candidates: Candidates,
    /// For each node, how its ranks start.
    starts: Vec<Start>,
    attempt: running::Attempt,
    outcome: Outcome,
    /// Whether something has ruled out another attempt.
    doomed: bool,
    next_beat: Instant,
    time_limit: Option<Instant>,
    /// When to stop waiting for the hosts still awaited.
    give_up: Option<Instant>,
    actions: VecDeque<Action>,
}

impl<'a> Job<'a> {
    /// A job whose hosts are being connected to.
    pub fn new(spec: &'a JobSpec, now: Instant) -> Self {
        Self {
            spec,
            phase: Phase::Connecting,
            hosts: spec.hosts.iter().map(|_| Host { awaited: true, ..Host::default() }).collect(),
            awaited: spec.hosts.len(),
            placement: Placement::default(),
            rounds: 0,
            candidates: Candidates::default(),
            starts: Vec::new(),
            attempt: running::Attempt::default(),
            outcome: Outcome::default(),
            doomed: false,
            next_beat: now + wire::beat(spec.lifetime.node_timeout),
            time_limit: spec.lifetime.timeout.and_then(|timeout| now.checked_add(timeout)),
            give_up: None,
            actions: VecDeque::new(),
        }
    }

    /// Takes in one event.
    pub fn handle(&mut self, now: Instant, event: Event) {
        match event {
            Event::Connected(host) if self.hosts[host].link == Link::Connecting => self.hosts[host].link = Link::Up,
            Event::Connected(host) => self.actions.push_back(Action::Close(host)),
            Event::Message(host, message) if self.hosts[host].link == Link::Up => self.hear(now, host, message),
            Event::Message(..) => {}
            Event::Closed(host, reason) => self.lose(now, host, reason),
            Event::Uploaded if self.phase == Phase::Uploading => self.prepare(),
            Event::Approved if self.phase == Phase::Planned => self.launch(now),
            Event::Uploaded | Event::Approved => {}
            Event::Signal(signal) => self.signal(now, signal),
            Event::Abandon(cause) => self.end(now, cause),
            Event::Timer => self.tick(now),
        }
        while self.awaited == 0 && self.phase != Phase::Done {
            self.advance(now);
        }
    }

    /// The next thing to do.
    pub fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When to pass [`Event::Timer`].
    pub fn deadline(&self) -> Instant {
        [self.time_limit, self.give_up].into_iter().flatten().fold(self.next_beat, Instant::min)
    }

    /// Whether the job is over on every host.
    pub fn is_done(&self) -> bool {
        self.phase == Phase::Done
    }

    /// How the job has gone so far.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Where the ranks are. Empty until they are placed.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The bindings of each node.
    pub fn plans(&self) -> Vec<&NodePlan> {
        self.placement.host_of_node.iter().map(|&host| &self.hosts[host].prepared.plan).collect()
    }

    /// The hosts that hold up the start, if the ranks have not started.
    pub fn holding_up(&self) -> Vec<usize> {
        let starting = matches!(self.phase, Phase::Connecting | Phase::Uploading | Phase::Preparing);
        self.hosts_where(|host| starting && host.awaited)
    }

    /// The hosts on which ranks may be running.
    pub fn running_on(&self) -> Vec<usize> {
        let running = matches!(self.phase, Phase::Running | Phase::Stopping);
        self.hosts_where(|host| running && host.awaited)
    }

    fn hosts_where(&self, wanted: impl Fn(&Host) -> bool) -> Vec<usize> {
        (0..self.hosts.len()).filter(|&host| wanted(&self.hosts[host])).collect()
    }

    fn send(&mut self, hosts: Vec<usize>, message: ToAgent) {
        if !hosts.is_empty() {
            self.actions.push_back(Action::Send(hosts, message));
        }
    }

    /// Begins a phase that waits for the hosts that are `wanted`.
    fn enter(&mut self, phase: Phase, wanted: impl Fn(&Host) -> bool) {
        self.phase = phase;
        self.give_up = None;
        self.hosts.iter_mut().for_each(|host| host.awaited = wanted(host));
        self.awaited = self.hosts.iter().filter(|host| host.awaited).count();
    }

    /// Stops waiting for `host`.
    fn settle(&mut self, host: usize) {
        self.awaited -= usize::from(std::mem::take(&mut self.hosts[host].awaited));
    }

    /// Moves on from a phase that waits for nobody.
    fn advance(&mut self, now: Instant) {
        match self.phase {
            Phase::Connecting | Phase::Preparing if self.doomed => self.close(now),
            Phase::Connecting => self.place(now),
            Phase::Uploading | Phase::Planned => self.close(now),
            Phase::Preparing => self.conclude_plan(now),
            Phase::Running | Phase::Stopping => self.conclude_attempt(now),
            Phase::Closing | Phase::Done => self.phase = Phase::Done,
        }
    }

    fn hear(&mut self, now: Instant, host: usize, message: FromAgent) {
        self.hosts[host].silence = 0;
        match (self.phase, message) {
            (_, FromAgent::Heartbeat) => {}
            (_, FromAgent::Fault(fault)) => self.fault(now, host, fault),
            (_, FromAgent::Cancelled) => {
                // salloc answers the same cancellation with a hangup.
                self.outcome.cause.take_if(|cause| *cause == Cause::Signal(Signal::HUP));
                self.outcome.cause.get_or_insert(Cause::Signal(Signal::TERM));
                self.end(now, Cause::Signal(Signal::TERM));
            }
            (Phase::Connecting, FromAgent::Inventory(inventory)) => {
                self.hosts[host].inventory = inventory;
                self.settle(host);
            }
            (Phase::Preparing, FromAgent::Prepared(prepared)) => {
                self.hosts[host].prepared = prepared;
                self.settle(host);
            }
            (Phase::Running | Phase::Stopping, message) => {
                let understood = self.hear_ranks(host, message);
                understood.unwrap_or_else(|| {
                    self.lose(now, host, Some("its agent sent a message that makes no sense".into()))
                });
            }
            _ => {}
        }
    }

    fn signal(&mut self, now: Instant, signal: Signal) {
        let connected = self.hosts_where(|host| host.link == Link::Up);
        match signal {
            Signal::TSTP | Signal::STOP => self.send(connected, ToAgent::Suspend),
            Signal::CONT => self.send(connected, ToAgent::Resume),
            // A scheduler or a closing terminal may repeat its signal; only a person repeats Ctrl-C.
            Signal::INT | Signal::KILL if self.phase == Phase::Stopping => self.hurry(now),
            Signal::KILL if self.phase == Phase::Running => {
                self.end(now, Cause::Signal(signal));
                self.hurry(now);
            }
            _ if signal.ends_job() => self.end(now, Cause::Signal(signal)),
            _ => self.send(self.running_on(), ToAgent::Signal(signal)),
        }
    }

    /// Ends the job for good.
    fn end(&mut self, now: Instant, cause: Cause) {
        self.doomed = true;
        match self.phase {
            Phase::Running | Phase::Stopping => self.stop(cause),
            Phase::Connecting | Phase::Uploading | Phase::Preparing | Phase::Planned => {
                self.outcome.cause.get_or_insert(cause);
                self.close(now);
            }
            // Output is still being written after the last rank has gone.
            Phase::Closing | Phase::Done if matches!(cause, Cause::Launcher(_)) => self.outcome.record(cause),
            Phase::Closing | Phase::Done => {}
        }
    }

    fn tick(&mut self, now: Instant) {
        if self.time_limit.take_if(|limit| *limit <= now).is_some() {
            self.doomed = true;
            if !self.attempt.all_exited() {
                self.end(now, Cause::Timeout { waited_for: self.holding_up() });
            }
        }
        if self.give_up.take_if(|limit| *limit <= now).is_some() {
            self.hosts_where(|host| host.awaited).into_iter().for_each(|host| self.settle(host));
        }
        if self.next_beat <= now {
            self.next_beat = now + wire::beat(self.spec.lifetime.node_timeout);
            self.beat(now);
        }
    }
}
