//! What goes into the job, and what comes out.

use super::{Cause, Outcome};
use crate::signal::Signal;
use crate::wire::{FromAgent, ToAgent};

/// Something that happened.
#[derive(Debug)]
pub enum Event {
    /// A host's agent has started.
    Connected(usize),
    /// It sent a message.
    Message(usize, FromAgent),
    /// Its link ended or could not be made, for this reason if it failed.
    Closed(usize, Option<String>),
    /// An [`Action::Upload`] is complete.
    Uploaded,
    /// The launcher is ready for the ranks of an [`Action::Planned`].
    Approved,
    /// The user sent the job a signal.
    Signal(Signal),
    /// The launcher cannot go on.
    Abandon(Cause),
    /// The deadline has come.
    Timer,
}

/// Something to do.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// Send one message to these hosts.
    Send(Vec<usize>, ToAgent),
    /// Send the preloaded files to these hosts.
    Upload(Vec<usize>),
    /// Close the input of this host's agent, or give up connecting to it.
    Close(usize),
    /// [`placement`](super::Job::placement) and [`plans`](super::Job::plans) are final. Answer with [`Event::Approved`] or [`Event::Abandon`].
    Planned,
    /// The ranks of an attempt are starting.
    Started,
    /// An attempt failed like this, and another follows.
    Restarting(Box<Outcome>),
    /// Tell the user.
    Warn(String),
    /// Tell a user who asked for detail.
    Explain(String),
}
