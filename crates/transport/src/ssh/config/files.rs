//! Reads ssh_config files and selects the lines that apply to a host. It gives up, naming its doubt, on whatever it
//! cannot be sure of: `Match exec`, name canonicalisation, escapes and unknown keywords.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::keywords;
use super::profile::{Options, Profile};
use super::tokens::expand_home;
use crate::Target;
use crate::machine::ACCOUNT;
use crate::ssh::pattern::list_matches;

/// OpenSSH's own limit.
const DEEPEST_INCLUDE: usize = 16;

/// A keyword and its value.
#[derive(Debug)]
pub(super) struct Directive {
    /// In lower case.
    pub keyword: String,
    pub words: Vec<String>,
}

impl Directive {
    fn single(keyword: &str, value: &str) -> Self {
        Self { keyword: keyword.to_owned(), words: vec![value.to_owned()] }
    }

    /// Reads a line of `ssh -G`, which quotes nothing.
    pub(super) fn printed(line: &str) -> Option<Self> {
        let (keyword, value) = line.split_once(' ')?;
        Some(match keyword {
            "userknownhostsfile" | "globalknownhostsfile" => {
                Self { keyword: keyword.to_owned(), words: value.split(' ').map(str::to_owned).collect() }
            }
            _ => Self::single(keyword, value),
        })
    }

    /// Reads a line that is neither blank nor a comment.
    fn written(line: &str) -> Option<Self> {
        let (keyword, value) = line.split_at(line.find([' ', '\t', '='])?);
        let (keyword, value) = (keyword.to_ascii_lowercase(), value.trim_start());
        let value = value.strip_prefix('=').unwrap_or(value).trim_start();
        if keyword.ends_with("command") {
            return Some(Self::single(&keyword, value));
        }
        let words = shlex::split(value).filter(|words| !words.is_empty() && !value.contains('\\'))?;
        Some(Self { keyword, words })
    }
}

enum Line {
    Host(Vec<String>),
    Match(Vec<String>),
    Include(Vec<Line>),
    Set(Directive),
    /// A setting that matters only where it applies.
    Doubtful(String),
    /// Something that could bear on any host.
    Unreadable(String),
}

impl Line {
    /// `place` says where the line is, and `include` reads the files of a pattern.
    fn parse(text: &str, place: impl Fn() -> String, include: impl Fn(&str) -> Vec<Line>) -> Self {
        let Some(directive) = Directive::written(text.trim()) else { return Self::Unreadable(place()) };
        match directive.keyword.as_str() {
            "host" => Self::Host(directive.words),
            "match" => Self::Match(directive.words),
            "include" if text.contains(['%', '$']) => Self::Doubtful(place()),
            "include" => Self::Include(directive.words.iter().flat_map(|pattern| include(pattern)).collect()),
            "canonicalizehostname" if keywords::is_off(&directive.words[0]) => Self::Set(directive),
            keyword if keywords::is_known(keyword) => Self::Set(directive),
            _ => Self::Doubtful(place()),
        }
    }
}

/// The user's file and the system's, with all that they include.
pub(super) struct Files(Vec<Line>);

impl Files {
    pub(super) fn load(user: &Path, system: &Path) -> Self {
        Self([user, system].map(|path| Line::Include(read(path, path.parent().unwrap_or(path), 0))).into())
    }

    /// The profile for `target`, or what stands in the way of knowing it.
    pub(super) fn profile(&self, target: &Target, options: &[String]) -> Result<Profile, String> {
        let user = target.user.iter().map(|user| Directive::single("user", user));
        let port = target.port.iter().map(|port| Directive::single("port", &port.to_string()));
        let options = options.iter().map(|text| Line::parse(text, || format!("the option '{text}'"), |_| Vec::new()));
        let given: Vec<_> = user.chain(port).map(Line::Set).chain(options).collect();

        let mut selection = Selection { name: &target.name, options: Options::default(), pass: Pass::First };
        selection.walk(&given, true)?;
        selection.walk(&self.0, true)?;
        if selection.pass != Pass::FinalWanted {
            return Profile::new(&target.name, &selection.options);
        }
        let host_name = selection.options.host_name(&target.name)?;
        let settled = Directive::single("hostname", &host_name.replace('%', "%%"));
        selection.options.push(&settled);
        selection.pass = Pass::Final(host_name);
        selection.walk(&self.0, true)?;
        Profile::new(&target.name, &selection.options)
    }
}

/// Reads one file. Relative includes start from `base`.
fn read(path: &Path, base: &Path, depth: usize) -> Vec<Line> {
    let Ok(metadata) = path.metadata() else { return Vec::new() };
    let guarded = [0, ACCOUNT.uid].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0;
    let (true, Ok(bytes)) = (guarded && depth <= DEEPEST_INCLUDE, std::fs::read(path)) else {
        return vec![Line::Unreadable(format!("{}, which is unreadable or writable by others", path.display()))];
    };
    let include = |pattern: &str| {
        let paths = glob::glob(&base.join(expand_home(pattern)).to_string_lossy()).into_iter().flatten().flatten();
        let visible = paths.filter(|path| {
            !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) || !pattern.contains('*')
        });
        visible.map(|path| Line::Include(read(&path, base, depth + 1))).collect()
    };
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    lines.map(|(line, number)| Line::parse(line, || format!("{} line {number}", path.display()), include)).collect()
}

/// `Match final` makes OpenSSH read everything again, with `Host` matched against the real host name.
#[derive(PartialEq)]
enum Pass {
    First,
    FinalWanted,
    Final(String),
}

struct Selection<'a> {
    name: &'a str,
    options: Options<'a>,
    pass: Pass,
}

impl<'a> Selection<'a> {
    /// Collects the settings that apply. Nothing does in a file included from a block that is not `reached`.
    fn walk(&mut self, lines: &'a [Line], reached: bool) -> Result<(), String> {
        let mut active = reached;
        for line in lines {
            match line {
                Line::Host(patterns) => {
                    let name = if let Pass::Final(host_name) = &self.pass { host_name } else { self.name };
                    active = reached && list_matches(patterns.iter().map(String::as_str), name);
                }
                Line::Match(criteria) => active = self.meets(criteria)? && reached,
                Line::Include(lines) => self.walk(lines, active)?,
                Line::Set(directive) if active => self.options.push(directive),
                Line::Doubtful(place) if active => return Err(place.clone()),
                Line::Unreadable(place) => return Err(place.clone()),
                Line::Set(_) | Line::Doubtful(_) => {}
            }
        }
        Ok(())
    }

    fn meets(&mut self, criteria: &[String]) -> Result<bool, String> {
        let (mut words, mut met) = (criteria.iter(), true);
        while let Some(word) = words.next() {
            let word = word.to_ascii_lowercase();
            let criterion = word.trim_start_matches('!');
            if criterion == "final" && self.pass == Pass::First {
                self.pass = Pass::FinalWanted;
            }
            let mut list = || words.next().ok_or_else(|| format!("Match {word}"));
            let holds = match criterion {
                "all" => true,
                "final" | "canonical" => matches!(self.pass, Pass::Final(_)),
                "host" => list_matches(list()?.to_lowercase().split(','), &self.options.host_name(self.name)?),
                "originalhost" => list_matches(list()?.to_lowercase().split(','), &self.name.to_lowercase()),
                "user" => list_matches(list()?.split(','), self.options.user()),
                "localuser" => list_matches(list()?.split(','), &ACCOUNT.name),
                "exec" if !met => list().is_ok(),
                _ => return Err(format!("Match {word}")),
            };
            met &= holds != word.starts_with('!');
        }
        Ok(met)
    }
}
