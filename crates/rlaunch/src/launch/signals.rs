//! The signals that the launcher passes on to its job.

use std::io;
use std::task::Poll;

use rlaunch_core::signal::Signal;
use tokio::signal::unix::{self, SignalKind};

const HANDLED: [Signal; 8] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::TSTP, Signal::CONT];

/// Listens for them.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// Takes the signals over, except a hangup that `nohup` has switched off.
    pub fn listen() -> io::Result<Self> {
        let wanted = HANDLED.into_iter().filter(|&signal| signal != Signal::HUP || !hangup_is_ignored());
        wanted
            .map(|signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.0.into()))?)))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    /// The next signal. Cancel safe.
    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let caught =
                self.0.iter_mut().find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            caught.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

#[allow(unsafe_code)]
fn hangup_is_ignored() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
