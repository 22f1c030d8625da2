//! Hostfiles, in the dialects of Open MPI, Hydra, Intel MPI, DeepSpeed, PBS, LSF and Grid Engine.

use std::path::Path;

use super::entry::Entry;
use super::list::HostList;
use super::range;
use crate::options::value;
use crate::surroundings::is_blank;
use crate::{Host, Origin, Problem, SpecError, Surroundings};

/// The hosts in the file at `path`, each once, in the order of their first lines. There is at least one.
pub fn parse_hostfile(path: &Path, surroundings: &Surroundings) -> Result<Vec<Host>, SpecError> {
    let text = surroundings.text(path)?;
    let mut list = HostList::default();
    let mut open_comment = None;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty()) {
        let line = without_comments(line, number, &mut open_comment);
        add_line(&mut list, &line).map_err(|problem| problem.at(&Origin::line(path, number)))?;
    }
    if let Some(number) = open_comment {
        return Err(Problem::MissingValue("/*".into(), "`*/`").at(&Origin::line(path, number)));
    }
    let hosts = list.finish();
    if hosts.is_empty() {
        return Err(Problem::NoHosts("list one host on each line").at(&Origin::File(path.to_owned())));
    }
    Ok(hosts)
}

/// `open` holds the line on which a `/*` that is still open stands.
fn without_comments(mut rest: &str, number: usize, open: &mut Option<usize>) -> String {
    let mut kept = String::new();
    loop {
        if open.is_some() {
            let Some((_, after)) = rest.split_once("*/") else { return kept };
            (rest, *open) = (after, None);
        }
        let mut marks = rest.match_indices(['#', '/']).map(|(at, _)| rest.split_at(at));
        // The slashes of `ssh://host` start no comment.
        let is_comment = |(before, mark): &(&str, &str)| {
            mark.starts_with('#') || mark.starts_with("/*") || mark.starts_with("//") && !before.ends_with(':')
        };
        let (before, comment) = marks.find(is_comment).unwrap_or((rest, ""));
        kept.extend([before, " "]);
        let Some(after) = comment.strip_prefix("/*") else { return kept };
        (rest, *open) = (after, Some(number));
    }
}

fn add_line(list: &mut HostList, line: &str) -> Result<(), Problem> {
    let mut words = line.split(is_blank).filter(|word| !word.is_empty()).peekable();
    let Some(first) = words.next() else { return Ok(()) };
    if let Some(count) = words.next_if(|word| value::number(word).is_ok()) {
        // `n1: 4` is `n1:4` with a blank in it, but `fe80::` is an address.
        let host = first.strip_suffix(':').filter(|host| !host.contains(':')).unwrap_or(first);
        return add_columns(list, host, count, words);
    }
    let mut hosts = first.to_owned();
    while let Some(word) = words.next_if(|word| hosts.ends_with(',') && !word.contains('=') || word.starts_with(',')) {
        hosts.push_str(word);
    }
    let attributes = attributes(words)?;
    for item in range::items(&hosts) {
        let mut entry = Entry::parse(item)?;
        attributes.iter().try_for_each(|(key, text)| entry.set(key, text))?;
        list.add(entry)?;
    }
    Ok(())
}

/// The `KEY=VALUE` pairs after a name. Blanks may stand around the `=`.
fn attributes<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Vec<(&'a str, &'a str)>, Problem> {
    /// One more than there are keys, so that a longer line is certain to be refused.
    const ENOUGH: usize = 5;
    let mut pairs = Vec::new();
    while let Some(word) = words.next().filter(|_| pairs.len() < ENOUGH) {
        let pair = word.split_once('=').or_else(|| Some((word, words.next()?.strip_prefix('=')?)));
        pairs.push(match pair {
            Some((key, "")) => (key, words.next().unwrap_or_default()),
            Some(pair) => pair,
            None => {
                let advice = "a line has one host, then attributes such as slots=N; \
                              give a second host its own line, or put `#` before a remark";
                return Err(Problem::Ambiguous(word.into(), advice));
            }
        });
    }
    Ok(pairs)
}

/// Grid Engine's `HOST SLOTS QUEUE PROCESSORS`, or LSF's `HOST SLOTS HOST SLOTS ...`.
fn add_columns<'a>(
    list: &mut HostList,
    mut host: &'a str,
    mut count: &'a str,
    mut words: impl Iterator<Item = &'a str>,
) -> Result<(), Problem> {
    loop {
        let mut entry = Entry::parse(host)?;
        if entry.slots.replace(value::number(count)?).is_some() {
            return Err(Problem::Ambiguous(count.into(), "the line already gives the slots; keep one count"));
        }
        list.add(entry)?;
        let Some(third) = words.next() else { return Ok(()) };
        let fourth = words.next();
        let next_count = fourth.filter(|word| value::number(word).is_ok());
        let own_queue = third.split_once('@').is_some_and(|(_, queue_host)| queue_host == host || next_count.is_none());
        if own_queue || matches!(fourth, Some("UNDEFINED" | "<NULL>")) {
            return words.next().map_or(Ok(()), |word| Err(Problem::Expected(word.into(), "the end of the line")));
        }
        let advice = "after `HOST SLOTS` comes another such pair or a Grid Engine queue; write `HOST slots=N` instead";
        (host, count) = (third, next_count.ok_or_else(|| Problem::Ambiguous(third.into(), advice))?);
    }
}
