//! What can be wrong with a user's input, and where it stands.

use std::fmt;
use std::path::{Path, PathBuf};

/// A fault in a command line, a setting or a hostfile.
#[derive(Debug, thiserror::Error)]
#[error("{origin}{problem}")]
pub struct SpecError {
    /// Where the fault is.
    pub origin: Origin,
    /// What it is.
    pub problem: Problem,
}

/// The place that a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The job as a whole.
    Job,
    /// An option or a variable, as the user spelt it.
    Name(String),
    /// A whole file.
    File(PathBuf),
    /// A line of a file, counted from 1.
    Line(PathBuf, usize),
}

impl Origin {
    pub(crate) fn name(name: &str) -> Self {
        Self::Name(name.to_owned())
    }

    pub(crate) fn line(path: &Path, line: usize) -> Self {
        Self::Line(path.to_owned(), line)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job => Ok(()),
            Self::Name(name) => write!(f, "{name}: "),
            Self::File(path) => write!(f, "{}: ", path.display()),
            Self::Line(path, line) => write!(f, "{}:{line}: ", path.display()),
        }
    }
}

/// A piece of the user's input, cut to a length that suits a message, with invisible characters spelt out.
#[derive(Debug)]
pub struct Word(String);

impl<T: AsRef<std::ffi::OsStr>> From<T> for Word {
    fn from(word: T) -> Self {
        let word = word.as_ref().to_string_lossy();
        let mut characters = word.chars();
        let mut shown = String::new();
        for character in characters.by_ref().take(80) {
            match character {
                '"' | '\'' | '\\' => shown.push(character),
                _ => shown.extend(character.escape_debug()),
            }
        }
        if characters.next().is_some() {
            shown.push_str("...");
        }
        Self(shown)
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}

/// The cause of a [`SpecError`]. Each message ends with what to do about it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Problem {
    #[error("unknown option {0}; {1}")]
    UnknownOption(Word, Suggestion),
    #[error("unknown setting {0}; {1}")]
    UnknownSetting(Word, Suggestion),
    #[error("{0} is not supported; {1}")]
    Unsupported(Word, &'static str),
    #[error("{0} must be followed by {1}")]
    MissingValue(Word, &'static str),
    #[error("{0} is not valid here; expected {1}")]
    Expected(Word, &'static str),
    #[error("{0} is not valid here; expected one of {choices}", choices = .1.join(", "))]
    NoSuchChoice(Word, &'static [&'static str]),
    #[error("{0} is ambiguous: {1}")]
    Ambiguous(Word, &'static str),
    #[error("{0}")]
    Conflict(&'static str),
    #[error("no program to run; write `rlaunch [OPTIONS] PROGRAM [ARG...]`, or see `rlaunch --help`")]
    NoProgram,
    #[error("{0} needs its own -n; of several programs only the last may leave it out")]
    NoRankCount(Word),
    #[error("{0} holds for the whole job; give it once, before the first program")]
    JobWide(Word),
    #[error("{0} is not a host name: {1}")]
    BadHost(Word, &'static str),
    #[error("{0} is not a host range: {1}")]
    BadRange(Word, &'static str),
    #[error("host {0} is listed twice {1}; keep one entry for it")]
    RepeatedHost(Word, &'static str),
    #[error("host {0} is not in {1}; name only hosts that are")]
    NotAmong(Word, &'static str),
    #[error("no hosts are left to run on; {0}")]
    NoHosts(&'static str),
    #[error(
        "{wanted} nodes are asked for, but rlaunch knows of {known}; start rlaunch once, on one machine, \
         and name every node with --hostfile or --host"
    )]
    TooFewHosts { wanted: u32, known: usize },
    #[error("--stdin: rank {rank} does not exist in a job of {ranks}; ranks are counted from 0")]
    NoSuchRank { rank: u32, ranks: u64 },
    #[error("more than the limit of 100,000 hosts; use fewer")]
    TooManyHosts,
    #[error("more than the limit of 1,048,576 ranks; ask for fewer")]
    TooManyRanks,
    #[error("larger than the limit of 16 MiB; check that this is the right file")]
    TooLarge,
    #[error("more than the limit of 500,000 words and marks outside comments; put long lists of hosts in a hostfile")]
    TooManyWords,
    #[error("this is not UTF-8 text; check that it is the right file, and save it as UTF-8")]
    NotText,
    #[error("cannot be read: {0}; check the path")]
    Unreadable(std::io::Error),
    #[error("{0}")]
    Syntax(String),
}

impl Problem {
    pub(crate) fn at(self, origin: &Origin) -> SpecError {
        SpecError { origin: origin.clone(), problem: self }
    }
}

/// The known name that is closest to an unknown one.
#[derive(Debug)]
pub struct Suggestion(Option<String>);

impl Suggestion {
    pub(crate) fn new<'a>(unknown: &str, prefix: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let unknown: String = unknown.chars().take(80).collect::<String>().to_lowercase();
        let scored = known.map(|name| (strsim::jaro_winkler(&unknown, name), name));
        let best = scored.filter(|(score, _)| *score > 0.85).max_by(|a, b| a.0.total_cmp(&b.0));
        Self(best.map(|(_, name)| format!("{prefix}{name}")))
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(name) => write!(f, "did you mean `{name}`?"),
            None => f.write_str("`rlaunch --help` lists them all"),
        }
    }
}
