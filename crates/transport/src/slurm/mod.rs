//! Starts agents as a step of the Slurm job that the launcher runs in.
//!
//! srun mixes its tasks' output, so it cannot carry the links. Each agent instead reads a ticket on its standard input
//! and calls the launcher back over TCP. Nodes that cannot run the launcher's file, or got too few GPUs, get another step.
//!
//! srun's status is never used: it is 0 for a cancelled job whose tasks survived TERM. Nor does anything wait for its
//! exit, which comes well after the agents'.

mod command;
mod grant;
mod ports;
mod step;
mod ticket;

use std::collections::VecDeque;
use std::ffi::OsString;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use rlaunch_secure::{Gate, Key, Session};
use rlaunch_spec::SlurmStep;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use self::command::{Manner, Slurm};
use self::step::Step;
use self::ticket::Ticket;
pub use self::ticket::{CallError, call_back};
use crate::{ConnectError, Link, Settings};

/// The first argument that makes the `rlaunch` binary an agent in a Slurm step.
pub const STEP_FLAG: &str = "--step-agent";

/// The second argument of such an agent that runs from a copy, which it must remove.
pub const COPY_FLAG: &str = "--copy";

type Outcome = (usize, Result<Link, ConnectError>);

/// Starts an agent on every node of `steps`, and yields each result with its host's index as it comes.
///
/// srun runs in `environment`, and what it has to say meanwhile goes to `tell`. There is no time limit, since a
/// Prolog or another step may hold the nodes for long. Dropping the stream cancels the steps that still lack an agent.
pub fn connect(
    steps: Vec<SlurmStep>,
    environment: Vec<(OsString, OsString)>,
    settings: Settings,
    tell: fn(&str),
) -> BoxStream<'static, Outcome> {
    let launch = async move {
        let hosts: Vec<usize> = steps.iter().flat_map(|step| &step.nodes).map(|(host, _)| *host).collect();
        match Launch::start(steps, Slurm::new(environment), &settings, tell).await {
            Ok(launch) => stream::unfold(launch, |mut it| async { Some((it.next().await?, it)) }).left_stream(),
            Err(error) => stream::iter(hosts).map(move |host| (host, Err(error.clone()))).right_stream(),
        }
    };
    stream::once(launch).flatten().fuse().boxed()
}

enum Event {
    /// The agent of this host has called.
    Called(usize, Session),
    /// The srun of the step with this index wrote a line, or has ended.
    Said(usize, Option<String>),
}

struct Launch {
    slurm: Slurm,
    ticket: Ticket,
    steps: Vec<Step>,
    /// The step that each host was last started in.
    step_of_host: Vec<usize>,
    sender: mpsc::UnboundedSender<Event>,
    events: mpsc::UnboundedReceiver<Event>,
    failures: VecDeque<(usize, ConnectError)>,
    tell: fn(&str),
}

impl Launch {
    async fn start(
        steps: Vec<SlurmStep>,
        slurm: Slurm,
        settings: &Settings,
        tell: fn(&str),
    ) -> Result<Self, ConnectError> {
        let hosts = steps.iter().map(|step| step.nodes.len()).sum();
        let (key, (sender, events)) = (Key::generate()?, mpsc::unbounded_channel());
        let gate = ports::open(|port| Gate::open(port, key.clone(), settings.greeting.as_bytes(), 2 * hosts + 64))?;
        let ticket =
            Ticket { greeting: settings.greeting, key, port: gate.port()?, patience: settings.connect_timeout };
        let mut launch = Self {
            slurm,
            ticket,
            steps: Vec::new(),
            step_of_host: vec![0; hosts],
            sender: sender.clone(),
            events,
            failures: VecDeque::new(),
            tell,
        };
        // A step that need not name its GPUs gets under way while they are looked up.
        let (early, late): (Vec<_>, Vec<_>) = steps.iter().cloned().partition(|step| step.inherits_gpus);
        early.into_iter().try_for_each(|step| launch.begin(step, Manner::default()))?;
        launch.slurm.learn_grants(&steps).await?;
        late.into_iter().try_for_each(|step| launch.begin(step, Manner::default()))?;
        launch.hand_out_tickets();
        std::thread::Builder::new().spawn(move || admit(gate, hosts, &sender))?;
        Ok(launch)
    }

    fn begin(&mut self, plan: SlurmStep, manner: Manner) -> Result<(), ConnectError> {
        let (index, sender) = (self.steps.len(), self.sender.clone());
        plan.nodes.iter().for_each(|(host, _)| self.step_of_host[*host] = index);
        let srun = self.slurm.srun(&plan, manner)?;
        let report = move |line| drop(sender.send(Event::Said(index, line)));
        self.steps.push(Step::start(plan, manner, srun, report)?);
        Ok(())
    }

    fn hand_out_tickets(&mut self) {
        for step in &mut self.steps {
            step.hand_out(|Step { plan, manner, .. }| {
                self.ticket.write(&plan.nodes, |node| self.slurm.gpus_due(plan, *manner, node))
            });
        }
    }

    async fn next(&mut self) -> Option<Outcome> {
        loop {
            if let Some((host, error)) = self.failures.pop_front() {
                return Some((host, Err(error)));
            }
            if self.steps.iter().all(Step::has_ended) {
                return None;
            }
            let deadline = self.steps.iter().filter_map(Step::deadline).min();
            let event = tokio::select! {
                event = self.events.recv() => event,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => None,
            };
            let mut linked = None;
            match event {
                Some(Event::Called(host, session)) if self.steps[self.step_of_host[host]].arrived(host) => {
                    linked = Some((host, link(session)));
                }
                Some(Event::Said(step, line)) => self.steps[step].hear(line),
                Some(Event::Called(..)) | None => {}
            }
            (0..self.steps.len()).for_each(|step| self.review(step));
            if linked.is_some() {
                return linked;
            }
        }
    }

    /// Passes on what a step's srun said, and deals with the nodes on which it has failed.
    fn review(&mut self, index: usize) {
        let step = &mut self.steps[index];
        step.news().iter().for_each(|line| (self.tell)(line));
        let (mut failures, again) = step.conclude();
        for (manner, plan) in again {
            let hosts: Vec<usize> = plan.nodes.iter().map(|(host, _)| *host).collect();
            if let Err(error) = self.begin(plan, manner) {
                failures.extend(hosts.into_iter().map(|host| (host, error.clone())));
            }
        }
        self.hand_out_tickets();
        self.failures.extend(failures);
    }
}

/// Lets in one caller for each of `hosts`, and then closes the port.
fn admit(mut gate: Gate, hosts: usize, events: &mpsc::UnboundedSender<Event>) {
    let (mut due, mut left) = (vec![true; hosts], hosts);
    while left > 0
        && let Ok((session, host)) = gate.admit()
    {
        if due.get_mut(host as usize).is_some_and(std::mem::take) {
            left -= 1;
            let _ = events.send(Event::Called(host as usize, session));
        }
    }
}

fn link(session: Session) -> Result<Link, ConnectError> {
    let (reader, writer) = session.into_halves()?;
    Ok(Link { reader: Box::new(reader), writer: Box::new(writer) })
}
