//! The user's terminal, for questions.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::termios::{self, LocalModes, OptionalActions, Termios};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::Mutex;

const DEVICE: &str = "/dev/tty";

static USES: AtomicUsize = AtomicUsize::new(0);

/// Whether a question or a progress bar is on the terminal, so that nothing else should be drawn there.
pub fn terminal_in_use() -> bool {
    USES.load(Ordering::Relaxed) > 0
}

/// Makes [`terminal_in_use`] true while it lives.
pub(crate) struct InUse(());

impl InUse {
    pub(crate) fn new() -> Self {
        USES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        USES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Whether there is a terminal to ask on. A job in the background has none, since reading would stop it.
pub(crate) fn can_ask() -> bool {
    File::open(DEVICE).is_ok_and(|terminal| termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}

/// Waits until no other question is being asked. The turn lasts while the result lives.
pub(crate) async fn take_turn() -> impl Sized {
    static TURN: Mutex<()> = Mutex::const_new(());
    (TURN.lock().await, InUse::new())
}

/// Shows `question` and returns the line that is typed, which is empty at the end of input.
pub(crate) async fn ask(question: &str) -> io::Result<String> {
    let _turn = take_turn().await;
    converse(question).await
}

/// Like [`ask`], without showing what is typed.
pub(crate) async fn ask_secret(question: &str) -> io::Result<String> {
    let _turn = take_turn().await;
    let terminal = File::open(DEVICE)?;
    let restore = Restore { modes: termios::tcgetattr(&terminal)?, terminal };
    let mut hidden = restore.modes.clone();
    hidden.local_modes = hidden.local_modes.difference(LocalModes::ECHO).union(LocalModes::ECHONL);
    termios::tcsetattr(&restore.terminal, OptionalActions::Now, &hidden)?;
    converse(question).await
}

/// Puts the terminal's modes back, also when the question is abandoned.
struct Restore {
    terminal: File,
    modes: Termios,
}

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(&self.terminal, OptionalActions::Now, &self.modes);
    }
}

async fn converse(question: &str) -> io::Result<String> {
    File::options().write(true).open(DEVICE)?.write_all(question.as_bytes())?;
    // Not a blocking read on another thread, which would hold up the launcher's exit on Ctrl-C.
    let terminal = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(DEVICE)?;
    let mut line = String::new();
    BufReader::new(Receiver::from_file_unchecked(terminal)?).read_line(&mut line).await?;
    Ok(line.trim_end_matches(['\r', '\n']).to_owned())
}
