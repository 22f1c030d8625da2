//! Ends a node's ranks and everything they started: politely, and after the grace by force.
//!
//! The ranks' process groups get the user's signal first. Whatever outlives the ranks gets TERM and a grace of its
//! own, since a rank may need its helpers to the last and a profiler writes its report only then. Before that
//! TERM it may finish what it is busy with, as a `tee` or `sort` that a rank's output goes through.

use std::collections::BTreeMap;
use std::time::Duration;

use rlaunch_core::signal::Signal;
use rlaunch_core::wire::Remains;
use tokio::time::Instant;

use crate::family::{self, Member};

/// How long a process may take to die of KILL. Freeing much GPU memory takes seconds.
pub const KILL_PATIENCE: Duration = Duration::from_secs(30);

/// How many looks leftovers that keep busy get before their TERM.
const DRAINING_LOOKS: u32 = 100;

/// How often to look at processes that are draining, or that were forked while others were being killed.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// How long after it has reached one process of a job Slurm's TERM may take to reach another node.
const SLURM_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Slurm may be about to send the signal itself.
    Expecting,
    Ranks,
    /// The ranks are gone, and what they left has this many more looks to fall idle.
    Draining {
        looks: u32,
        was_idle: bool,
    },
    Leftovers,
    Killing {
        since: Instant,
    },
}

/// A stop under way.
#[derive(Debug)]
pub struct Stop {
    signal: Signal,
    /// The process groups that got it.
    groups: Vec<u32>,
    /// Whether every process got it, from Slurm.
    all_told: bool,
    grace: Duration,
    stage: Stage,
    /// When [`Stop::advance`] next has something to do.
    pub deadline: Instant,
    killed: BTreeMap<u32, String>,
}

impl Stop {
    /// Signals the process groups of the ranks that still run.
    pub fn begin(signal: Signal, groups: Vec<u32>, grace: Duration) -> Self {
        let mut stop = Self { signal, ..Self::expect(groups, grace) };
        stop.signal_ranks();
        stop
    }

    /// The same with TERM, but only if Slurm does not send that soon.
    pub fn expect(groups: Vec<u32>, grace: Duration) -> Self {
        let (stage, deadline) = (Stage::Expecting, after(SLURM_PATIENCE));
        Self { signal: Signal::TERM, groups, all_told: false, grace, stage, deadline, killed: BTreeMap::new() }
    }

    /// Notes that Slurm has sent every process TERM.
    pub fn told(&mut self) {
        self.all_told = true;
        if self.stage == Stage::Expecting {
            (self.stage, self.deadline) = (Stage::Ranks, after(self.grace));
        }
    }

    fn signal_ranks(&mut self) {
        if self.signal != Signal::KILL {
            for &group in &self.groups {
                family::signal_group(group, self.signal);
                family::signal_group(group, Signal::CONT);
            }
        }
        (self.stage, self.deadline) = (Stage::Ranks, after(self.grace));
    }

    /// Ends the grace now.
    pub fn hurry(&mut self) {
        self.deadline = Instant::now();
        if !matches!(self.stage, Stage::Killing { .. }) {
            self.stage = Stage::Killing { since: self.deadline };
        }
    }

    /// Does what is due, while processes remain. Tells whether it is worth waiting for them any longer.
    ///
    /// `held_up` tells whether output has been waiting for the launcher since it was last called.
    pub fn advance(&mut self, ranks_left: bool, held_up: impl FnOnce() -> bool) -> bool {
        let now = Instant::now();
        if self.stage == Stage::Expecting && now >= self.deadline {
            self.signal_ranks();
        }
        match self.stage {
            Stage::Killing { since } if now >= since + KILL_PATIENCE => return false,
            Stage::Killing { .. } | Stage::Leftovers if now >= self.deadline => {
                self.hurry();
                self.kill(|_| true);
                self.deadline = now + LOOK_INTERVAL;
            }
            Stage::Ranks if !ranks_left || now >= self.deadline => {
                if ranks_left {
                    let groups = self.groups.clone();
                    self.kill(|member| groups.contains(&member.group));
                }
                (self.stage, self.deadline) =
                    (Stage::Draining { looks: DRAINING_LOOKS, was_idle: false }, now + LOOK_INTERVAL);
            }
            Stage::Draining { looks, was_idle } if now >= self.deadline => {
                let (members, held_up) = (family::descendants(), held_up());
                let is_idle = !held_up && !members.iter().any(|member| matches!(member.state, 'R' | 'D'));
                if looks == 0 || is_idle && was_idle {
                    self.signal_leftovers(&members);
                } else {
                    self.stage = Stage::Draining { looks: looks - u32::from(!held_up), was_idle: is_idle };
                    self.deadline = now + LOOK_INTERVAL;
                }
            }
            _ => {}
        }
        true
    }

    fn signal_leftovers(&mut self, members: &[Member]) {
        (self.stage, self.deadline) = (Stage::Leftovers, after(self.grace));
        // A wrapper's child that is acting on the first signal should not get a second.
        let told =
            |member: &Member| self.all_told || self.groups.contains(&member.group) && !member.ignores(self.signal);
        for member in members.iter().filter(|member| !told(member)) {
            family::signal(member.pid, Signal::TERM);
            family::signal(member.pid, Signal::CONT);
        }
    }

    fn kill(&mut self, wanted: impl Fn(&Member) -> bool) {
        for member in family::descendants().into_iter().filter(wanted) {
            family::signal(member.pid, Signal::KILL);
            if member.state != 'Z' {
                self.killed.insert(member.pid, member.name);
            }
        }
    }

    /// What had to be killed, and what could not be.
    pub fn remains(self) -> Remains {
        let stuck = if self.killed.is_empty() { Vec::new() } else { family::descendants() };
        let stuck = stuck.iter().map(|member| format!("{} (pid {})", member.name, member.pid)).collect();
        Remains { killed: self.killed.into_values().collect(), stuck, ..Remains::default() }
    }
}

fn after(grace: Duration) -> Instant {
    Instant::now() + grace.min(Duration::from_secs(u32::MAX.into()))
}
