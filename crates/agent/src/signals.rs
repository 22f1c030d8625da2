//! What the signals sent to an agent mean.
//!
//! Slurm signals every process of a step, so there the ranks have whatever the agent gets. It may signal the launcher
//! too, whose copy must not reach them as well.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::task::Poll;
use std::time::Duration;

use rlaunch_core::signal::Signal;
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{Instant, sleep_until};

/// Catching these, unlike ignoring them, leaves the ranks their default effect. The last two are common choices for
/// sbatch's `--signal`.
pub const CAUGHT: [Signal; 8] = [
    Signal::TERM,
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::USR1,
    Signal::USR2,
    Signal(libc::SIGALRM as u8),
    Signal(libc::SIGXCPU as u8),
];

/// How far apart one signal from Slurm may reach the launcher and a node.
const SKEW: Duration = Duration::from_secs(1);

/// How long Slurm may take from its CONT to the TERM that follows when it ends a job.
const PRELUDE: Duration = Duration::from_millis(300);

/// Something to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The agent has been told to end.
    Ended(Signal),
    /// Slurm has sent the step TERM.
    Cancelled,
    /// The launcher's signal is due to the ranks.
    Due(Signal),
}

/// Listens for signals.
pub struct Signals {
    in_step: bool,
    keeper: u32,
    streams: Vec<(Signal, unix::Signal)>,
    /// When each last came from Slurm.
    heard: BTreeMap<Signal, Instant>,
    /// The launcher's signals, each with when it came.
    held: VecDeque<(Signal, Instant)>,
}

impl Signals {
    /// Takes the signals over, in a Slurm step or not.
    pub fn listen(in_step: bool) -> io::Result<Self> {
        let wanted = CAUGHT.into_iter().chain(in_step.then_some(Signal::CONT));
        let streams = wanted.map(|signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.0.into()))?)));
        let (streams, keeper) = (streams.collect::<io::Result<_>>()?, std::os::unix::process::parent_id());
        Ok(Self { in_step, keeper, streams, heard: BTreeMap::new(), held: VecDeque::new() })
    }

    /// In a step, takes a signal that the launcher passes on. It becomes due unless Slurm sends the same.
    pub fn hold(&mut self, signal: Signal) {
        self.held.push_back((signal, Instant::now()));
    }

    /// Whether Slurm's TERM may have reached the ranks and be on its way here, so that their exits must wait.
    pub fn is_in_prelude(&self) -> bool {
        self.heard.contains_key(&Signal::CONT)
    }

    /// The next thing to act on, or `None` when [`Signals::is_in_prelude`] may have changed. Cancel safe.
    pub async fn next(&mut self) -> Option<Notice> {
        let prelude = self.heard.get(&Signal::CONT).map(|&since| since + PRELUDE);
        let deadline = prelude.or(self.held.front().map(|&(_, since)| since + SKEW));
        let caught = std::future::poll_fn(|context| {
            let mut streams = self.streams.iter_mut();
            let caught = streams.find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            caught.map_or(Poll::Pending, Poll::Ready)
        });
        tokio::select! {
            biased;
            signal = caught => self.interpret(signal),
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                if self.heard.remove(&Signal::CONT).is_some() {
                    return None;
                }
                let (signal, since) = self.held.pop_front()?;
                let is_echo = self.heard.remove(&signal).is_some_and(|heard| heard + SKEW > since);
                (!is_echo).then_some(Notice::Due(signal))
            }
        }
    }

    fn interpret(&mut self, signal: Signal) -> Option<Notice> {
        // The keeper's death comes as a hangup.
        let from_slurm = self.in_step && std::os::unix::process::parent_id() == self.keeper;
        match signal {
            Signal::TERM if from_slurm => {
                self.heard.remove(&Signal::CONT);
                Some(Notice::Cancelled)
            }
            _ if from_slurm => {
                self.heard.insert(signal, Instant::now());
                None
            }
            Signal::TERM | Signal::HUP => Some(Notice::Ended(signal)),
            _ => None,
        }
    }
}
