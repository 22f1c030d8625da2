//! What a command did, and assertions on it.

use std::fmt;

/// A finished command. The assertions chain, and a failure shows the command with all its output.
#[derive(Clone)]
pub struct Outcome {
    pub(super) command: String,
    /// The exit status, unless a signal ended it.
    pub code: Option<i32>,
    /// The signal that ended it.
    pub signal: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Standard output exactly, for when it is not UTF-8.
    pub stdout_bytes: Vec<u8>,
}

impl Outcome {
    /// Asserts exit status 0.
    #[track_caller]
    pub fn success(&self) -> &Self {
        self.status(0)
    }

    /// Asserts this exit status.
    #[track_caller]
    pub fn status(&self, code: i32) -> &Self {
        self.check(self.code == Some(code), format_args!("exit status {code}"))
    }

    /// Asserts the whole of standard output.
    #[track_caller]
    pub fn stdout_is(&self, text: &str) -> &Self {
        self.check(self.stdout == text, format_args!("standard output to be {text:?}"))
    }

    /// Asserts that standard output contains `text`.
    #[track_caller]
    pub fn stdout_has(&self, text: &str) -> &Self {
        self.check(self.stdout.contains(text), format_args!("{text:?} on standard output"))
    }

    /// Asserts the whole of standard error.
    #[track_caller]
    pub fn stderr_is(&self, text: &str) -> &Self {
        self.check(self.stderr == text, format_args!("standard error to be {text:?}"))
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn stderr_has(&self, text: &str) -> &Self {
        self.check(self.stderr.contains(text), format_args!("{text:?} on standard error"))
    }

    /// Asserts that standard error does not contain `text`.
    #[track_caller]
    pub fn stderr_lacks(&self, text: &str) -> &Self {
        self.check(!self.stderr.contains(text), format_args!("no {text:?} on standard error"))
    }

    /// Asserts the lines of standard output, in any order.
    #[track_caller]
    pub fn lines_are(&self, lines: &[impl AsRef<str>]) -> &Self {
        let mut expected: Vec<_> = lines.iter().map(AsRef::as_ref).collect();
        expected.sort_unstable();
        self.check(self.sorted_lines() == expected, format_args!("the lines {expected:#?}"))
    }

    /// The lines of standard output, sorted.
    pub fn sorted_lines(&self) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort_unstable();
        lines
    }

    /// Standard output parsed as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("expected JSON: {error}\n{self}"))
    }

    #[track_caller]
    fn check(&self, holds: bool, expected: fmt::Arguments) -> &Self {
        assert!(holds, "expected {expected}\n{self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 8000;
        writeln!(f, "$ {:.1000}", self.command)?;
        match (self.code, self.signal) {
            (Some(code), _) => writeln!(f, "exit status {code}")?,
            (_, Some(signal)) => writeln!(f, "killed by signal {signal}")?,
            _ => writeln!(f, "still running")?,
        }
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let tail = &text.as_bytes()[text.len().saturating_sub(SHOWN)..];
            writeln!(f, "--- {name} (last {} of {} bytes)\n{}", tail.len(), text.len(), String::from_utf8_lossy(tail))?;
        }
        Ok(())
    }
}
