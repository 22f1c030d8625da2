//! Splits a command line into options and programs.
//!
//! The grammar is mpirun's, which no argument library reads: long options with one dash, options with two values,
//! and several programs between colons.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::mca::{self, Translation};
use super::peers::{self, Meaning};
use super::{Given, Key, Takes, all};
use crate::error::Suggestion;
use crate::{Origin, Problem, SpecError, Surroundings};

/// A command line with its options named but not yet checked.
#[derive(Debug, Default)]
pub struct CommandLine {
    /// The options of the whole job.
    pub options: Vec<Given>,
    /// The programs.
    pub parts: Vec<Part>,
}

/// One program.
#[derive(Debug, Default)]
pub struct Part {
    /// The options of this program alone.
    pub options: Vec<Given>,
    /// The program and its arguments. Never empty.
    pub argv: Vec<OsString>,
}

impl CommandLine {
    /// Reads the words after `rlaunch`, and the file of an `--app` among them.
    pub fn parse(words: Vec<OsString>, surroundings: &Surroundings) -> Result<Self, SpecError> {
        let mut parts = split(words, None, surroundings)?.into_iter();
        let mut first = parts.next().unwrap_or_default();
        let mut line = Self { options: Vec::new(), parts: parts.collect() };
        let app_file = first.options.iter().rfind(|given| given.key == Key::App).cloned();
        if first.argv.is_empty() && line.parts.is_empty() {
            line.options = first.options;
            if let Some(given) = app_file {
                line.parts = app_file_parts(Path::new(&given.value), surroundings)?;
            }
        } else if let Some(given) = app_file {
            return Err(
                Problem::Conflict("the file names the programs; remove the one on the command line").at(&given.origin)
            );
        } else {
            let later_have = |key| line.parts.iter().flat_map(|part| &part.options).any(|given| given.key == key);
            let is_own = |given: &Given| match given.key {
                Key::Ranks | Key::OwnExport => true,
                Key::Host => later_have(Key::Host) || later_have(Key::Hostfile),
                Key::Hostfile => later_have(Key::Hostfile),
                _ => false,
            };
            (first.options, line.options) = first.options.into_iter().partition(is_own);
            line.parts.insert(0, first);
        }
        if !line.has(Key::Help) && line.parts.iter().any(|part| part.argv.is_empty()) {
            return Err(Problem::Conflict(
                "a `:` needs a program on each side; put `--` before a program that takes `:` itself",
            )
            .at(&Origin::Job));
        }
        line.lift_shared_options()?;
        Ok(line)
    }

    /// Whether an option of the whole job is given.
    pub fn has(&self, key: Key) -> bool {
        self.options.iter().any(|given| given.key == key)
    }

    /// Moves to the job those options that stand with one program but hold for all, unless that would change
    /// what another program gets.
    fn lift_shared_options(&mut self) -> Result<(), SpecError> {
        let alone = self.parts.len() == 1;
        for part in &mut self.parts {
            for given in std::mem::take(&mut part.options) {
                match given.key {
                    Key::Ranks | Key::Host | Key::Hostfile | Key::Export | Key::OwnExport | Key::Wdir => {
                        part.options.push(given)
                    }
                    Key::SharedExport | Key::SshOption | Key::Oversubscribe => self.options.push(given),
                    Key::App => {
                        return Err(Problem::Conflict("--app stands alone, in place of all programs; remove it here")
                            .at(&given.origin));
                    }
                    _ if alone => self.options.push(given),
                    _ if self.options.iter().any(|known| known.key == given.key && known.value == given.value) => {}
                    key => {
                        let name = all()
                            .find(|option| option.key == key)
                            .map_or("this option".into(), |option| format!("--{}", option.long));
                        return Err(Problem::JobWide(name.into()).at(&given.origin));
                    }
                }
            }
        }
        Ok(())
    }
}

/// The programs of an `--app` file, which has the words of one on each line.
fn app_file_parts(path: &Path, surroundings: &Surroundings) -> Result<Vec<Part>, SpecError> {
    let mut parts = Vec::new();
    for (number, line) in (1..).zip(surroundings.text(path)?.lines()) {
        let origin = Origin::line(path, number);
        let words = shlex::split(line).ok_or_else(|| Problem::Expected(line.into(), "matching quotes").at(&origin))?;
        if words.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(Problem::NotText.at(&origin));
        }
        if words.first().is_none_or(|word| word.starts_with("//")) {
            continue;
        }
        for part in split(words.into_iter().map(OsString::from).collect(), Some(&origin), surroundings)? {
            if part.argv.is_empty() {
                return Err(Problem::MissingValue(line.into(), "a program").at(&origin));
            }
            parts.push(part);
        }
        if parts.len() > crate::MAX_RANKS as usize {
            return Err(Problem::TooManyRanks.at(&origin));
        }
    }
    Ok(parts)
}

/// Cuts `words` at each lone `:`. `line` is where they stand, if in a file.
fn split(words: Vec<OsString>, line: Option<&Origin>, surroundings: &Surroundings) -> Result<Vec<Part>, SpecError> {
    let mut words = words.into_iter();
    let mut parts = Vec::new();
    let mut part = Part::default();
    while let Some(word) = words.next() {
        match word.as_bytes() {
            b":" => parts.push(std::mem::take(&mut part)),
            _ if !part.argv.is_empty() => part.argv.push(word),
            b"--" => part.argv.extend(&mut words),
            [b'-', _, ..] => {
                let flag = Flag::new(&word);
                let translation = flag
                    .translate(&mut words, surroundings)
                    .map_err(|problem| problem.at(line.unwrap_or(&Origin::Job)))?;
                let origin = line.cloned().unwrap_or(Origin::Name(flag.spelling));
                part.options.extend(translation.into_iter().map(|(key, value)| Given {
                    key,
                    value,
                    origin: origin.clone(),
                }));
            }
            [0xe2, 0x80, 0x90..=0x95, ..] | [0xe2, 0x88, 0x92, ..] => {
                let advice =
                    "it starts with a typographic dash; retype it with `-`, or put `--` before a program of that name";
                return Err(Problem::Ambiguous(word.into(), advice).at(line.unwrap_or(&Origin::Job)));
            }
            _ => part.argv.push(word),
        }
    }
    parts.push(part);
    Ok(parts)
}

/// A word that starts with a dash.
struct Flag<'a> {
    /// As typed, without its value.
    spelling: String,
    /// The value in the same word: `--timeout=5`, `-n4`.
    attached: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn new(word: &'a OsStr) -> Self {
        let bytes = word.as_bytes();
        let (spelling, attached) = match bytes {
            [b'-', b'n' | b'N', b'0'..=b'9', ..] | [b'-', b'x', b'A'..=b'Z', ..] => (&bytes[..2], Some(&bytes[2..])),
            [b'-', b'n', b'p', b'0'..=b'9', ..] => (&bytes[..3], Some(&bytes[3..])),
            _ => match bytes.iter().position(|byte| *byte == b'=') {
                Some(at) => (&bytes[..at], Some(&bytes[at + 1..])),
                None => (bytes, None),
            },
        };
        Self { spelling: String::from_utf8_lossy(spelling).into_owned(), attached: attached.map(OsStr::from_bytes) }
    }

    /// The options that the flag stands for. Takes its values from `words`.
    fn translate(
        &self,
        words: &mut impl Iterator<Item = OsString>,
        surroundings: &Surroundings,
    ) -> Result<Translation, Problem> {
        let spelling = self.spelling.as_str();
        let name = spelling.strip_prefix("--").unwrap_or(&spelling[1..]).replace('_', "-");
        if name.len() > 1 && name.bytes().all(|letter| letter == b'v') {
            return Ok(vec![(Key::Verbose, name.len().to_string().into())]);
        }
        if name == "N" && crate::hosts::detect_scheduler(surroundings) == Some(crate::Scheduler::Slurm) {
            let advice =
                "inside Slurm it could mean nodes, as for srun, or ranks on each node; use --nodes or --per-node";
            return Err(Problem::Ambiguous(spelling.into(), advice));
        }
        let own =
            all().find(|option| option.long == name || option.short.is_some_and(|short| name.chars().eq([short])));
        let meaning = own.map(|option| Meaning::Same(option.key)).or_else(|| peers::find(&name)).ok_or_else(|| {
            Problem::UnknownOption(spelling.into(), Suggestion::new(&name, "--", all().map(|option| option.long)))
        })?;

        let mut attached = self.attached.map(OsStr::to_owned);
        let mut next =
            |what| attached.take().or_else(|| words.next()).ok_or_else(|| Problem::MissingValue(spelling.into(), what));
        let translation = match meaning {
            Meaning::Same(Key::Mca) => {
                mca::translate(&next("a name and a value")?.to_string_lossy(), &next("a name and a value")?)?
            }
            Meaning::Same(key) if is_switch(key) => vec![(key, attached.take().unwrap_or_else(|| "true".into()))],
            Meaning::Same(key) => vec![(key, next("a value")?)],
            Meaning::Torch(key) => vec![(Key::Torch, "true".into()), (key, next("a value")?)],
            Meaning::Fixed(key, value) => vec![(key, value.into())],
            Meaning::Level(key, levels, advice) => match next("a value")? {
                value if levels.iter().any(|known| value == *known) => {
                    vec![(key, (value != levels[0]).to_string().into())]
                }
                value => return Err(Problem::Unsupported(format!("{spelling} {}", value.display()).into(), advice)),
            },
            Meaning::Variable(key, prefix) => {
                let mut setting = OsString::from(prefix);
                setting.push(next("a name and a value")?);
                // Hydra also takes `-genv NAME=VALUE`.
                if !setting.as_bytes().contains(&b'=') {
                    setting.extend(["=".into(), next("a name and a value")?]);
                }
                vec![(key, setting)]
            }
            Meaning::Variables(key) => {
                next("a list of names")?.to_string_lossy().split(',').map(|name| (key, name.into())).collect()
            }
            Meaning::SshArguments => mca::ssh_arguments(&next("arguments for ssh")?.to_string_lossy())?,
            Meaning::SshCommand => mca::ssh_command(&next("a command")?.to_string_lossy())?,
            Meaning::Idle(values) => (0..values).try_for_each(|_| next("a value").map(drop)).map(|()| Vec::new())?,
            Meaning::IdleIf(harmless, advice) => match next("a value")? {
                value if harmless.iter().any(|known| value == *known) => Vec::new(),
                value => return Err(Problem::Unsupported(format!("{spelling} {}", value.display()).into(), advice)),
            },
            Meaning::Refused(advice) => return Err(Problem::Unsupported(spelling.into(), advice)),
        };
        match attached {
            Some(value) => Err(Problem::Unsupported(
                format!("{spelling}={}", value.display()).into(),
                "give the option without a value",
            )),
            None => Ok(translation),
        }
    }
}

fn is_switch(key: Key) -> bool {
    key == Key::Standalone || all().any(|option| option.key == key && option.takes == Takes::Nothing)
}
