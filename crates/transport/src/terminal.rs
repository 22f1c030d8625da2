//! The user's terminal, for questions.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;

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
    File::open(DEVICE).is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}

/// Shows `question` and returns the line that is typed, which is empty at the end of input.
pub(crate) async fn ask(question: &str) -> io::Result<String> {
    let _in_use = InUse::new();
    File::options().write(true).open(DEVICE)?.write_all(question.as_bytes())?;
    // Not a blocking read on another thread, which would hold up the launcher's exit on Ctrl-C.
    let terminal = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(DEVICE)?;
    let mut line = String::new();
    BufReader::new(Receiver::from_file_unchecked(terminal)?).read_line(&mut line).await?;
    Ok(line.trim().to_owned())
}
