//! How a process behind a link ended badly.

use std::{fmt, io};

/// How much of a process's standard error is kept.
const KEPT_BYTES: usize = 4096;
/// How many of its lines a message shows.
const SHOWN_LINES: usize = 4;

/// The end of what a process wrote to standard error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl fmt::Display for Tail {
    /// Writes the last lines as one.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text();
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        f.write_str(&printable(&lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" | ")))
    }
}

/// A node's text without the characters that would steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ").trim().to_owned()
}

/// What ended a process.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("exit status {0}")]
    Status(i32),
    #[error("killed by signal {0}")]
    Signal(String),
    #[error("the server refused to run a command")]
    Refused,
    #[error("the connection was lost")]
    Lost,
}

/// The payload of the error that a link's reader ends with.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub cause: Cause,
    pub stderr: Tail,
}

impl Ending {
    /// The reader's last result: status 0 is a clean end, and all else an error.
    pub(crate) fn into_result(self) -> io::Result<()> {
        if self.cause == Cause::Status(0) { Ok(()) } else { Err(io::Error::other(self)) }
    }

    /// The ending behind a reader's error.
    pub(crate) fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stderr.to_string() {
            stderr if stderr.is_empty() => write!(f, "{}", self.cause),
            stderr => write!(f, "{} ({stderr})", self.cause),
        }
    }
}

impl std::error::Error for Ending {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_has_the_last_lines_and_no_control_characters() {
        let mut stderr = Tail::default();
        stderr.push(&vec![b'x'; 3 * KEPT_BYTES]);
        stderr.push(b"\na\r\n\nb\nc\n\x1b[31md\n");
        assert_eq!(stderr.0.len(), KEPT_BYTES);
        assert_eq!(Ending { cause: Cause::Status(3), stderr }.to_string(), "exit status 3 (a | b | c |  [31md)");
    }
}
