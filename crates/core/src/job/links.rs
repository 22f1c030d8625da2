//! Hosts that fail, fall silent or are let go.

use std::time::Instant;

use super::{Action, Cause, Job, LAST_CALL, Link, Phase};
use crate::wire::{self, Fault, FaultKind, ToAgent};

impl Job<'_> {
    /// Records that `host` cannot do its part. Hosts that fail together are reported together.
    pub(super) fn fault(&mut self, now: Instant, host: usize, fault: Fault) {
        self.doomed = true;
        match self.outcome.cause.get_or_insert(Cause::Faults) {
            Cause::Faults => self.outcome.faults.push((host, fault)),
            _ => self.outcome.later_faults.push((host, fault)),
        }
        match self.phase {
            Phase::Connecting | Phase::Preparing => {
                self.settle(host);
                self.give_up.get_or_insert(now + LAST_CALL);
            }
            _ => self.end(now, Cause::Faults),
        }
    }

    /// Gives up on the link to `host`, which ends the job if the host still has work to do.
    pub(super) fn lose(&mut self, now: Instant, host: usize, reason: Option<String>) {
        let link = std::mem::replace(&mut self.hosts[host].link, Link::Closed);
        if matches!(link, Link::Connecting | Link::Up) {
            self.actions.push_back(Action::Close(host));
            let running = matches!(self.phase, Phase::Running | Phase::Stopping);
            let may_restart = self.outcome.attempt < self.spec.lifetime.max_restarts;
            if !running || self.hosts[host].awaited || may_restart {
                let reason = reason.unwrap_or_else(|| "its agent ended".into());
                let text = if running { format!("lost while the job ran: {reason}") } else { reason };
                self.fault(now, host, Fault::new(FaultKind::Host, text));
            }
        }
        self.settle(host);
    }

    /// Closes the input of an agent that is needed no more.
    pub(super) fn release(&mut self, host: usize) {
        let link = &mut self.hosts[host].link;
        *link = match link {
            Link::Up => Link::Closing,
            Link::Connecting => Link::Closed,
            Link::Closing | Link::Closed => return,
        };
        self.actions.push_back(Action::Close(host));
    }

    /// Lets go of the agents that have yet to clean up, and waits for them.
    pub(super) fn close(&mut self, now: Instant) {
        // The launcher's exit ends the others, and comes sooner if theirs does not compete with it.
        self.hosts.iter_mut().filter(|host| host.cleared).for_each(|host| host.link = Link::Closed);
        (0..self.hosts.len()).for_each(|host| self.release(host));
        self.enter(Phase::Closing, |host| host.link == Link::Closing);
        self.give_up = Some(now + LAST_CALL);
    }

    /// Gives up on the hosts that have been silent too long, and asks the others for a sign of life.
    pub(super) fn beat(&mut self, now: Instant) {
        let patience = wire::patience(self.spec.lifetime, matches!(self.phase, Phase::Running | Phase::Stopping));
        for host in self.hosts_where(|host| host.link == Link::Up) {
            if wire::beat(self.spec.lifetime.node_timeout).saturating_mul(self.hosts[host].silence) > patience {
                let reason = format!(
                    "no word from it for {patience:?}; check the node and its network, or raise --node-timeout"
                );
                self.lose(now, host, Some(reason));
            }
            self.hosts[host].silence += 1;
        }
        self.send(self.hosts_where(|host| host.link == Link::Up), ToAgent::Heartbeat);
    }
}
