//! Gathers the state of every rank for the callers of `rlaunch ps JOB`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rlaunch_agent::outbox::Outbox;
use rlaunch_core::place::Placement;
use rlaunch_core::wire::{JobView, RankState, RankStatus};

/// How long nodes have to answer. One that does not is the very thing to show.
const PATIENCE: Duration = Duration::from_secs(1);

/// An inquiry under way.
#[derive(Debug)]
pub struct Inquiry {
    pub callers: Vec<Outbox>,
    view: JobView,
    awaited: BTreeSet<usize>,
    since: Instant,
}

impl Inquiry {
    /// Waits for `hosts` to add their ranks to `view`.
    pub fn new(view: JobView, hosts: &[usize]) -> Self {
        Self { callers: Vec::new(), view, awaited: hosts.iter().copied().collect(), since: Instant::now() }
    }

    /// Takes the answer of `host`.
    pub fn hear(&mut self, host: usize, ranks: Vec<RankStatus>) {
        self.awaited.remove(&host);
        self.view.ranks.extend(ranks);
    }

    /// Whether there is no more to wait for.
    pub fn is_over(&self) -> bool {
        self.awaited.is_empty() || self.since.elapsed() > PATIENCE
    }

    /// Answers the callers, with a line for every rank.
    pub fn answer(mut self, Placement { layout, host_of_node, .. }: &Placement, started: bool) {
        let unheard = (0..).zip(&layout.node_of_rank).map(|(rank, &node)| {
            let ended = started && !self.awaited.contains(&host_of_node[node as usize]);
            let state = if ended { RankState::Ended } else { RankState::Unknown };
            RankStatus { rank, host: layout.host_of(rank).into(), pid: None, state, silent: None, gpus: Vec::new() }
        });
        self.view.ranks.extend(unheard);
        for view in JobView::merge([self.view]) {
            self.callers.iter().for_each(|caller| caller.send(view.clone()));
        }
    }
}
