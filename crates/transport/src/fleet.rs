//! Starts all nodes at once. Those with unknown host keys wait until the rest are done, and share one question.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::task::JoinSet;

use crate::ssh::{Setback, Ssh, Stranger};
use crate::{ConnectError, Link, Settings, Target, local};

type Outcome = (usize, Result<Link, ConnectError>);

/// Starts an agent on every target at once, and yields each result with its target's index as it comes.
/// Dropping the stream abandons the attempts still under way, and leaves the links already yielded open.
pub fn connect(targets: Vec<Target>, settings: Settings) -> BoxStream<'static, Outcome> {
    let fleet = Fleet {
        due: (0..targets.len()).collect(),
        shared: Arc::new(Shared { targets, settings, ssh: OnceLock::new() }),
        attempts: JoinSet::new(),
        strangers: Vec::new(),
        declined: VecDeque::new(),
    };
    stream::unfold(fleet, |mut fleet| async { Some((fleet.next().await?, fleet)) }).fuse().boxed()
}

struct Shared {
    targets: Vec<Target>,
    settings: Settings,
    /// Made on first use, so that a local job reads no SSH file.
    ssh: OnceLock<Ssh>,
}

impl Shared {
    fn ssh(&self) -> &Ssh {
        self.ssh.get_or_init(|| Ssh::new(self.settings.clone()))
    }

    async fn attempt(self: Arc<Self>, index: usize) -> (usize, Result<Link, Setback>) {
        let target = &self.targets[index];
        if local::serves(target, self.settings.client) {
            (index, local::start(&self.settings).await.map_err(Setback::from))
        } else {
            (index, Box::pin(self.ssh().start(target)).await)
        }
    }
}

struct Fleet {
    shared: Arc<Shared>,
    due: Vec<usize>,
    attempts: JoinSet<(usize, Result<Link, Setback>)>,
    strangers: Vec<(usize, Arc<Stranger>)>,
    declined: VecDeque<usize>,
}

impl Fleet {
    async fn next(&mut self) -> Option<Outcome> {
        loop {
            if let Some(index) = self.declined.pop_front() {
                return Some((index, Err(ConnectError::DeclinedHostKey)));
            }
            for index in self.due.drain(..) {
                self.attempts.spawn(self.shared.clone().attempt(index));
            }
            match self.attempts.join_next().await {
                Some(Ok((index, Err(Setback::Unknown(stranger))))) => self.strangers.push((index, stranger)),
                Some(Ok((index, result))) => return Some((index, result.map_err(Setback::into_error))),
                Some(Err(failure)) => std::panic::resume_unwind(failure.try_into_panic().ok()?),
                None if self.strangers.is_empty() => return None,
                None => self.ask_about_strangers().await,
            }
        }
    }

    async fn ask_about_strangers(&mut self) {
        self.strangers.sort_by_key(|(index, _)| *index);
        let (indexes, strangers): (Vec<_>, Vec<_>) = self.strangers.drain(..).unzip();
        if self.shared.ssh().introduce(&strangers).await {
            self.due = indexes;
        } else {
            self.declined = indexes.into();
        }
    }
}
