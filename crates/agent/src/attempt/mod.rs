//! One run of this node's ranks, from their start until the last process and the last byte of output are gone.

mod inspect;
mod mpi;
mod start;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{Exit, FromAgent, Remains, ToAgent};
use rustix::process::WaitStatus;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::family;
use crate::outbox::Outbox;
use crate::output::Channel;
use crate::stop::Stop;
use mpi::Mpi;

/// How long a process that was killed for its memory may take to give it back and end.
const OOM_MEMORY: Duration = Duration::from_secs(60);

#[derive(Debug)]
struct Rank {
    number: u32,
    pid: u32,
    exit: Option<Exit>,
    /// When it last wrote.
    heard: Rc<Cell<Instant>>,
}

/// The running ranks.
#[derive(Debug)]
pub struct Attempt {
    outbox: Outbox,
    channel: Rc<Channel>,
    grace: Duration,
    /// By local rank.
    ranks: Vec<Rank>,
    /// The local rank of each process that has not been reaped.
    running: HashMap<u32, usize>,
    mpi: Mpi,
    input: mpsc::UnboundedSender<Bytes>,
    feeder: JoinSet<()>,
    pumps: JoinSet<(u32, Vec<u8>)>,
    tails: BTreeMap<u32, Vec<u8>>,
    stop: Option<Stop>,
    /// Turns true when no process is left.
    gone: watch::Sender<bool>,
    child_ended: tokio::signal::unix::Signal,
    /// The two latest readings of the count of out-of-memory kills, and when the later was taken.
    oom_kills: ([Option<u64>; 2], Instant),
}

impl Attempt {
    /// Looks after the ranks until nothing of them is left. Cancel safe.
    pub async fn finished(&mut self) -> Remains {
        while !(*self.gone.borrow() && self.pumps.is_empty()) {
            let gone = *self.gone.borrow();
            let deadline = self.stop.as_ref().filter(|_| !gone).map(|stop| stop.deadline);
            tokio::select! {
                event = self.mpi.server.next() => self.mpi.relay(event, &self.outbox),
                _ = self.child_ended.recv(), if !gone => self.reap(),
                () = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => self.reap(),
                Some(pumped) = self.pumps.join_next() => self.tails.extend(pumped.ok().filter(|(_, tail)| !tail.is_empty())),
            }
        }
        self.feeder.abort_all();
        let failed =
            self.ranks.iter().filter(|rank| rank.exit != Some(Exit::Code(0)) || self.mpi.has_aborted(rank.number));
        let tails = failed.filter_map(|rank| Some((rank.number, self.tails.remove(&rank.number)?.into()))).collect();
        Remains { tails, ..self.stop.take().map(Stop::remains).unwrap_or_default() }
    }

    /// Acts on a message from the launcher that concerns running ranks.
    pub fn handle(&mut self, message: ToAgent) {
        match message {
            // The rank alone, since the helpers in its group would die of a signal that they do not expect.
            ToAgent::Signal(signal) => self.running.keys().for_each(|&pid| family::signal(pid, signal)),
            ToAgent::Stop(signal) => self.stop(signal),
            ToAgent::ExpectCancel => self.expect_cancel(false),
            ToAgent::Suspend => self.running.keys().for_each(|&pid| family::signal_group(pid, Signal::STOP)),
            ToAgent::Resume => self.running.keys().for_each(|&pid| family::signal_group(pid, Signal::CONT)),
            ToAgent::Input(data) => drop(self.input.send(data)),
            message => self.mpi.handle(message),
        }
    }

    /// Forgets the out-of-memory kills that are too old to have been a running rank's.
    pub fn age(&mut self) {
        let ([_, later], since) = self.oom_kills;
        if since.elapsed() > OOM_MEMORY {
            self.oom_kills = ([later, family::oom_kills()], Instant::now());
        }
    }

    /// Begins to end the ranks; or, with KILL, ends their grace.
    pub fn stop(&mut self, signal: Signal) {
        // Ranks that have ended by themselves must not count as stopped.
        self.reap();
        let stop =
            self.stop.get_or_insert_with(|| Stop::begin(signal, self.running.keys().copied().collect(), self.grace));
        if signal == Signal::KILL {
            stop.hurry();
        }
        self.reap();
    }

    /// Begins to end the ranks with a TERM that Slurm has sent them, or else may be about to.
    pub fn expect_cancel(&mut self, has_come: bool) {
        let stop = self.stop.get_or_insert_with(|| Stop::expect(self.running.keys().copied().collect(), self.grace));
        if has_come {
            stop.told();
        }
        self.reap();
    }

    fn reap(&mut self) {
        let mut ended = Vec::new();
        let children = family::reap(|pid, status| ended.extend(self.running.remove(&pid).map(|local| (local, status))));
        if !ended.is_empty() {
            self.mpi.catch_up(&self.outbox);
        }
        for (local, status) in ended {
            let (rank, stopped) = (self.ranks[local].number, self.stop.is_some());
            let exit = self.judge(rank, status);
            self.ranks[local].exit = Some(exit);
            self.outbox.send(FromAgent::Exited { rank, exit, stopped });
        }
        let waiting = children
            && self
                .stop
                .as_mut()
                .is_none_or(|stop| stop.advance(!self.running.is_empty(), || self.channel.is_held_up()));
        if !waiting {
            self.gone.send_replace(true);
        }
    }

    fn judge(&self, rank: u32, status: WaitStatus) -> Exit {
        match (status.exit_status(), status.terminating_signal().map(|signal| Signal(signal as u8))) {
            (_, Some(Signal::KILL)) if self.stop.is_none() && family::oom_kills() > self.oom_kills.0[0] => {
                Exit::OutOfMemory
            }
            (_, Some(signal)) => Exit::Signal(signal),
            (Some(0), _) if self.mpi.is_open(rank) => Exit::Unfinalized,
            (code, _) => Exit::Code(code.unwrap_or(1) as u8),
        }
    }
}
