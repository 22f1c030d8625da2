//! One attempt: from the start of the ranks until the last process is gone.

use std::time::Instant;

use rlaunch_spec::Transport;

use super::exchange::Exchange;
use super::{Action, Cause, Death, Job, LAST_CALL, Outcome, Phase};
use crate::signal::Signal;
use crate::wire::{Exit, FromAgent, Start, ToAgent};

/// What is known of the ranks in this attempt.
#[derive(Debug, Default)]
pub(super) struct Attempt {
    /// For each rank, how many MPI programs it has begun, and the most of any.
    joined: Vec<u32>,
    most_joined: u32,
    exited: usize,
    /// Of the ranks that have exited, the first that began the fewest.
    outsider: Option<u32>,
    exchange: Exchange,
}

impl Attempt {
    pub fn all_exited(&self) -> bool {
        self.exited > 0 && self.exited >= self.joined.len()
    }
}

impl Job<'_> {
    pub(super) fn start(&mut self) {
        self.attempt = Attempt { joined: vec![0; self.placement.layout.node_of_rank.len()], ..Attempt::default() };
        self.enter(Phase::Running, |host| host.node.is_some());
        for (start, &host) in self.starts.iter().zip(&self.placement.host_of_node) {
            let start = Start { attempt: self.outcome.attempt, ..start.clone() };
            self.actions.push_back(Action::Send(vec![host], ToAgent::Start(start)));
        }
        self.actions.push_back(Action::Started);
    }

    /// Takes in a message about ranks. Returns `None` if it makes no sense.
    pub(super) fn hear_ranks(&mut self, host: usize, message: FromAgent) -> Option<()> {
        let node = self.hosts[host].node?;
        let layout = &self.placement.layout;
        let own = |rank: u32| (layout.node_of_rank.get(rank as usize) == Some(&node)).then_some(rank);
        let host_of = |node: u32| self.placement.host_of_node.get(node as usize).copied();
        match message {
            FromAgent::Joined { rank } => {
                let joined = &mut self.attempt.joined[own(rank)? as usize];
                *joined = joined.saturating_add(1);
                self.attempt.most_joined = self.attempt.most_joined.max(*joined);
                self.check_outsider();
            }
            FromAgent::Rejoined { rank } => self.fail(own(rank)?, Death::Rejoined),
            FromAgent::Gather { key, nodes, data } => {
                if let Some(done) = self.attempt.exchange.add(layout.hosts.len(), node, key, nodes, data).ok()? {
                    let hosts: Vec<usize> = done.nodes.iter().map(|&node| host_of(node)).collect::<Option<_>>()?;
                    done.messages().for_each(|message| self.send(hosts.clone(), message));
                }
            }
            FromAgent::Fetch { ticket, rank } => {
                match layout
                    .node_of_rank
                    .get(rank as usize)
                    .and_then(|&at| host_of(at))
                    .filter(|&at| self.hosts[at].awaited)
                {
                    Some(at) => self.send(vec![at], ToAgent::Serve { node, ticket, rank }),
                    None => self.send(vec![host], ToAgent::Fetched { ticket, data: None }),
                }
            }
            FromAgent::Served { node, ticket, data } => {
                self.send(vec![host_of(node)?], ToAgent::Fetched { ticket, data })
            }
            FromAgent::Aborted { rank, code, message } => {
                let rank = own(rank)?;
                self.fail(rank, Death::Aborted { code, message });
            }
            FromAgent::Exited { rank, exit, stopped } => self.exited(own(rank)?, exit, stopped),
            FromAgent::Finished(remains) => {
                self.outcome.tails.extend(remains.tails);
                self.outcome.killed.extend(remains.killed.into_iter().map(|name| (host, name)));
                self.outcome.stuck.extend(remains.stuck.into_iter().map(|name| (host, name)));
                self.hosts[host].cleared = remains.cleared;
                self.settle(host);
            }
            _ => return None,
        }
        Some(())
    }

    fn exited(&mut self, rank: u32, exit: Exit, stopped: bool) {
        self.attempt.exited += 1;
        if stopped {
            self.outcome.stopped.push(rank);
        } else {
            if exit != Exit::Code(0) {
                self.fail(rank, Death::Exited(exit));
            }
            let Attempt { joined, outsider, .. } = &mut self.attempt;
            if outsider.is_none_or(|other| joined[rank as usize] < joined[other as usize]) {
                *outsider = Some(rank);
                self.check_outsider();
            }
        }
        // What the ranks left behind may have served ranks on other nodes until now.
        if self.phase == Phase::Running && self.attempt.all_exited() {
            self.phase = Phase::Stopping;
            self.send(self.running_on(), ToAgent::Stop(Signal::TERM));
        }
    }

    /// Ranks in `MPI_Init` would wait for ever for one that has left without calling it.
    fn check_outsider(&mut self) {
        if self.phase == Phase::Running
            && let Some(rank) = self.attempt.outsider
            && self.attempt.joined[rank as usize] < self.attempt.most_joined
        {
            self.fail(rank, Death::NeverJoined);
        }
    }

    fn fail(&mut self, rank: u32, death: Death) {
        let cause = Cause::Rank { rank, death: death.clone() };
        let spare_others = self.spec.lifetime.keep_going && matches!(death, Death::Exited(_));
        match &self.outcome.cause {
            None => self.outcome.cause = Some(cause.clone()),
            Some(Cause::Rank { rank: first, .. }) if *first == rank => {}
            Some(_) if self.outcome.later_deaths.last().is_some_and(|(last, _)| *last == rank) => {}
            Some(_) => self.outcome.later_deaths.push((rank, death)),
        }
        if !spare_others {
            self.stop(cause);
        }
    }

    /// Has the agents end their ranks.
    pub(super) fn stop(&mut self, cause: Cause) {
        let signal = match cause {
            Cause::Signal(signal) if signal != Signal::HUP => signal,
            _ => Signal::TERM,
        };
        let may_be_slurms = self.spec.transport == Transport::Slurm
            && matches!(
                cause,
                Cause::Signal(Signal::TERM | Signal::HUP)
                    | Cause::Rank { death: Death::Exited(Exit::Signal(Signal::TERM)), .. }
            );
        // A closed pipe takes nothing from a job whose ranks have all finished.
        if !(self.attempt.all_exited() && cause == Cause::Signal(Signal::PIPE)) {
            self.outcome.record(cause);
        }
        if self.phase == Phase::Running {
            self.phase = Phase::Stopping;
            self.note_waiting();
            let signal = if signal == Signal::PIPE { Signal::TERM } else { signal };
            self.send(self.running_on(), if may_be_slurms { ToAgent::ExpectCancel } else { ToAgent::Stop(signal) });
        }
    }

    /// Cuts the grace short.
    pub(super) fn hurry(&mut self, now: Instant) {
        self.doomed = true;
        self.outcome.cause.get_or_insert(Cause::Signal(Signal::INT));
        self.send(self.running_on(), ToAgent::Stop(Signal::KILL));
        self.give_up.get_or_insert(now + LAST_CALL);
    }

    /// Records which ranks wait in MPI's start-up, and for which.
    fn note_waiting(&mut self) {
        let Attempt { joined, exchange, most_joined, .. } = &self.attempt;
        let nodes = &self.placement.layout.node_of_rank;
        let mut arrived: Vec<bool> = joined.iter().map(|count| count == most_joined).collect();
        if !arrived.contains(&false) {
            let Some(present) = exchange.present(self.placement.layout.hosts.len()) else { return };
            arrived = nodes.iter().map(|&node| present[node as usize]).collect();
        }
        if *most_joined > 0 {
            (self.outcome.waiting, self.outcome.waited_for) =
                (0..nodes.len() as u32).partition(|&rank| arrived[rank as usize]);
        }
    }

    pub(super) fn conclude_attempt(&mut self, now: Instant) {
        self.outcome.blame_first_mover();
        let attempt = self.outcome.attempt;
        if self.outcome.status() == 0 || self.doomed || attempt >= self.spec.lifetime.max_restarts {
            return self.close(now);
        }
        let failed = std::mem::replace(&mut self.outcome, Outcome { attempt: attempt + 1, ..Outcome::default() });
        self.actions.push_back(Action::Restarting(Box::new(failed)));
        self.start();
    }
}
