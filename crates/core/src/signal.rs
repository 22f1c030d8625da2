//! Signals by their Linux numbers, which are the same on every architecture that rlaunch runs on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

/// A signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Signal(pub u8);

#[allow(missing_docs)]
impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const USR1: Self = Self(10);
    pub const USR2: Self = Self(12);
    pub const PIPE: Self = Self(13);
    pub const TERM: Self = Self(15);
    pub const CONT: Self = Self(18);
    pub const STOP: Self = Self(19);
    pub const TSTP: Self = Self(20);

    /// The status a shell gives a process that this signal ended.
    pub fn status(self) -> u8 {
        self.0 | 128
    }

    /// Whether this signal, sent to a job, asks it to end.
    pub fn ends_job(self) -> bool {
        matches!(self, Self::HUP | Self::INT | Self::QUIT | Self::KILL | Self::TERM)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.get(usize::from(self.0).wrapping_sub(1)) {
            Some(name) => write!(f, "SIG{name}"),
            None => write!(f, "signal {}", self.0),
        }
    }
}

/// A word that names no signal.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a signal; give a name such as TERM or USR1, or a number from 1 to 31")]
pub struct UnknownSignal;

impl FromStr for Signal {
    type Err = UnknownSignal;

    fn from_str(text: &str) -> Result<Self, UnknownSignal> {
        let upper = text.to_ascii_uppercase();
        let word = upper.strip_prefix("SIG").unwrap_or(&upper);
        let found = (1..).zip(NAMES).find(|&(number, name)| word == name || word.parse() == Ok(number));
        found.map(|(number, _)| Self(number)).ok_or(UnknownSignal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_agree() {
        for word in ["TERM", "sigterm", "15"] {
            assert_eq!(word.parse(), Ok(Signal::TERM));
        }
        assert_eq!("0".parse::<Signal>(), Err(UnknownSignal));
        assert_eq!(Signal::TSTP.to_string(), "SIGTSTP");
        assert_eq!(Signal(40).to_string(), "signal 40");
        assert_eq!(Signal::INT.status(), 130);
    }
}
