//! Carries a rank's output to the launcher in whole lines, no faster than the launcher can write them.

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use bytes::Bytes;
use rlaunch_core::lines;
use rlaunch_core::wire::{self, Frame, FromAgent, Stream};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Winsize};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use crate::outbox::Outbox;

/// What a pipe holds, and what it is made to hold once a rank has filled it.
const PIPE: usize = 64 << 10;
pub const WIDE_PIPE: usize = 256 << 10;

/// How much of the end of standard error is kept for the failure report.
const TAIL: usize = 4096;

/// The way to the launcher, shared by all streams of a node.
#[derive(Debug)]
pub struct Channel {
    outbox: Outbox,
    credit: Semaphore,
    window: u32,
    /// Whether the launcher is on this machine.
    local: bool,
    /// How many streams wait for credit.
    waiting: Cell<u32>,
    /// Whether credit has come since [`Channel::is_held_up`] was last called.
    credited: Cell<bool>,
}

impl Channel {
    pub fn new(outbox: Outbox, window: u32, local: bool) -> Self {
        let credit = Semaphore::new(window as usize);
        Self { outbox, credit, window, local, waiting: Cell::new(0), credited: Cell::new(false) }
    }

    /// Whether output waits for a reader that has taken none since the last call.
    pub fn is_held_up(&self) -> bool {
        !self.credited.take() && self.waiting.get() > 0
    }

    /// Lets that many more bytes go.
    pub fn credit(&self, bytes: u32) {
        self.credited.set(true);
        self.credit.add_permits(bytes as usize);
    }

    /// From now on output is read and dropped, so that ranks can end although nobody listens.
    pub fn close(&self) {
        self.credit.close();
    }

    async fn send(&self, rank: u32, stream: Stream, data: Bytes) {
        self.waiting.update(|count| count + 1);
        let permit = self.credit.acquire_many(wire::cost(data.len(), self.window)).await;
        self.waiting.update(|count| count - 1);
        if let Ok(permit) = permit {
            permit.forget();
            let message = FromAgent::Output { rank, stream, data };
            self.outbox.send_frame(if self.local { Frame::new(message) } else { Frame::packed(message) });
        }
    }
}

/// Opens one output of a rank: the agent's end and the rank's. Given a size, it is a raw terminal,
/// since programs hold back what they write to a pipe.
pub fn open(terminal: Option<(u16, u16)>) -> io::Result<(Receiver, OwnedFd)> {
    // A machine has only so many terminals.
    let (ours, theirs) =
        terminal.and_then(|size| open_terminal(size).ok()).map_or_else(|| pipe_with(PipeFlags::CLOEXEC), Ok)?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((Receiver::from_owned_fd_unchecked(ours)?, theirs))
}

fn open_terminal((rows, columns): (u16, u16)) -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let theirs = pty::ioctl_tiocgptpeer(&ours, flags)?;
    let mut mode = termios::tcgetattr(&theirs)?;
    mode.make_raw();
    termios::tcsetattr(&theirs, OptionalActions::Now, &mode)?;
    termios::tcsetwinsize(&theirs, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
    Ok((ours, theirs))
}

/// One output of one rank.
#[derive(Debug)]
pub struct Pump {
    pub rank: u32,
    pub stream: Stream,
    pub source: Receiver,
    pub channel: Rc<Channel>,
    /// When the rank last wrote.
    pub heard: Rc<Cell<Instant>>,
    /// Turns true when no process of the job is left to write.
    pub gone: watch::Receiver<bool>,
}

/// What has been read of a stream.
#[derive(Debug, Default)]
struct Reading {
    /// The unfinished line, and when to pass it on.
    held: Vec<u8>,
    due: Option<Instant>,
    tail: Vec<u8>,
    widened: bool,
}

impl Pump {
    /// Runs until the stream ends, and gives the rank with the end of its standard error.
    pub async fn run(mut self) -> (u32, Vec<u8>) {
        let mut reading = Reading::default();
        loop {
            let patience = async {
                match reading.due {
                    Some(due) => tokio::time::sleep_until(due).await,
                    None => std::future::pending().await,
                }
            };
            let gone = tokio::select! {
                biased;
                ready = self.source.readable() => ready.is_err(),
                _ = self.gone.wait_for(|&gone| gone) => true,
                () = patience => false,
            };
            // The reads go past tokio, whose idea of readiness may lag when the last writer has just gone.
            let _ = self.source.try_io::<()>(|| Err(io::ErrorKind::WouldBlock.into()));
            if !self.drain(&mut reading).await || gone {
                self.pass_on(reading.held.len(), &mut reading).await;
                return (self.rank, reading.tail);
            }
            if reading.due.take_if(|due| *due <= Instant::now()).is_some() {
                self.pass_on(reading.held.len(), &mut reading).await;
            }
        }
    }

    /// Reads and passes on lines until there is nothing to read. Tells whether the stream is still open.
    async fn drain(&self, reading: &mut Reading) -> bool {
        loop {
            reading.held.reserve(PIPE);
            let fresh = match rustix::io::read(&self.source, rustix::buffer::spare_capacity(&mut reading.held)) {
                Err(Errno::AGAIN) => return true,
                Err(Errno::INTR) => continue,
                // A terminal ends with an error.
                Ok(0) | Err(_) => return false,
                Ok(fresh) => fresh,
            };
            if fresh >= PIPE && !std::mem::replace(&mut reading.widened, true) {
                let _ = rustix::pipe::fcntl_setpipe_size(&self.source, WIDE_PIPE);
            }
            let cut = lines::cut(&reading.held, fresh);
            self.pass_on(cut.ready, reading).await;
            // Time spent waiting for the launcher is not held against the line.
            let now = Instant::now();
            self.heard.set(now);
            let earlier = reading.due.filter(|_| cut.ready == 0);
            reading.due = (cut.impatient && !reading.held.is_empty()).then(|| earlier.unwrap_or(now + lines::PATIENCE));
            tokio::task::consume_budget().await;
        }
    }

    async fn pass_on(&self, length: usize, Reading { held, tail, .. }: &mut Reading) {
        if length == 0 {
            return;
        }
        if self.stream == Stream::Err {
            tail.extend_from_slice(&held[length.saturating_sub(TAIL)..length]);
            tail.drain(..tail.len().saturating_sub(TAIL));
        }
        // Much is handed over with its buffer, and little is copied out of it.
        let data = if length >= PIPE / 2 {
            let mut rest = Vec::with_capacity((2 * length).min(WIDE_PIPE + PIPE));
            rest.extend(held.drain(length..));
            std::mem::replace(held, rest)
        } else {
            held.drain(..length).collect()
        };
        self.channel.send(self.rank, self.stream, data.into()).await;
    }
}
