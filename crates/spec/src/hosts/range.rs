//! Bracket ranges such as `rack[1-2]n[01-16,20]`, as Slurm and pdsh write them.

use std::collections::HashMap;
use std::fmt::Write;

use crate::{MAX_HOSTS, Problem};

/// The longest name that DNS allows.
const MAX_NAME: usize = 255;

/// Consecutive numbers, padded with zeros to `width`.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    last: u64,
    width: usize,
}

/// Every name in a comma-separated list of names and ranges, in order and with repeats.
///
/// A list of more than [`MAX_HOSTS`] names is refused before it is built.
pub fn expand(list: &str) -> Result<Vec<String>, Problem> {
    let mut names = Vec::new();
    for pattern in items(list) {
        names.append(&mut expand_pattern(pattern, MAX_HOSTS - names.len())?);
    }
    Ok(names)
}

/// The parts of `list` between commas that stand outside brackets, less the empty ones.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let separates = move |character| {
        inside = (inside || character == '[') && character != ']';
        character == ',' && !inside
    };
    list.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

/// The names of one pattern, if they are no more than `room`.
pub(super) fn expand_pattern(pattern: &str, room: usize) -> Result<Vec<String>, Problem> {
    let bad = |cause| Problem::BadRange(pattern.into(), cause);
    let mut groups = Vec::new();
    let (mut rest, mut count, mut length) = (pattern, 1_usize, 0);
    while let Some((text, after)) = rest.split_once('[') {
        let (inside, after) = after.split_once(']').ok_or_else(|| bad("close its `[` with `]`"))?;
        let (mut runs, mut size, mut longest) = (Vec::new(), 0_u64, 0);
        for piece in inside.split(',') {
            let run = parse_run(piece.trim()).map_err(bad)?;
            size = size.saturating_add(run.last - run.first).saturating_add(1);
            if size.saturating_mul(count as u64) > room as u64 {
                return Err(Problem::TooManyHosts);
            }
            longest = longest.max(run.width).max(run.last.checked_ilog10().unwrap_or(0) as usize + 1);
            runs.push(run);
        }
        (rest, count, length) = (after, count * size as usize, length + text.len() + longest);
        groups.push((text, runs));
        if length > MAX_NAME {
            break;
        }
    }
    if length + rest.len() > MAX_NAME {
        return Err(Problem::BadHost(pattern.into(), "a name has at most 255 characters"));
    }
    if rest.contains(']') || groups.iter().any(|(text, _)| text.contains(']')) {
        return Err(bad("its `]` has no `[`"));
    }
    if count > room {
        return Err(Problem::TooManyHosts);
    }
    let mut names = Vec::with_capacity(count);
    spell(&mut String::new(), &groups, rest, &mut names);
    Ok(names)
}

fn spell(stem: &mut String, groups: &[(&str, Vec<Run>)], end: &str, names: &mut Vec<String>) {
    let Some(((text, runs), later)) = groups.split_first() else {
        return names.push([stem, end].concat());
    };
    let length = stem.len();
    for &Run { first, last, width } in runs {
        for number in first..=last {
            stem.truncate(length);
            let _ = write!(stem, "{text}{number:0width$}");
            spell(stem, later, end, names);
        }
    }
}

fn parse_run(text: &str) -> Result<Run, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |digits: &str| {
        let valid = digits.len() <= MAX_NAME && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|_| valid).ok_or("write numbers in the brackets, as in n[01-16,20]")
    };
    let run = Run { first: number(first)?, last: number(last)?, width: first.len() };
    if run.first > run.last {
        return Err("write the smaller number first");
    }
    if format!("{:01$}", run.last, run.width) != last {
        return Err("pad both ends to the same width, as in n[01-16]");
    }
    Ok(run)
}

/// A short list that [`expand`]s to the same names: `n1`, `n2` and `n3` give `n[1-3]`.
///
/// Names that differ only in their last number are brought together, and otherwise keep their order.
pub fn fold(names: &[&str]) -> String {
    let mut families: Vec<((&str, &str), Vec<Run>)> = Vec::new();
    let mut known = HashMap::new();
    for name in names {
        let Some((family, number, digits)) = split_at_last_number(name) else {
            families.push(((name, ""), Vec::new()));
            continue;
        };
        let index = *known.entry(family).or_insert(families.len());
        if index == families.len() {
            families.push((family, Vec::new()));
        }
        let runs = &mut families[index].1;
        match runs.last_mut() {
            Some(run) if number.checked_sub(1) == Some(run.last) && format!("{number:00$}", run.width) == digits => {
                run.last = number;
            }
            _ => runs.push(Run { first: number, last: number, width: digits.len() }),
        }
    }
    let show_run = |&Run { first, last, width }: &Run| {
        if first == last { format!("{first:0width$}") } else { format!("{first:0width$}-{last:0width$}") }
    };
    let show_family = |((before, after), runs): &((&str, &str), Vec<Run>)| {
        let numbers = runs.iter().map(show_run).collect::<Vec<_>>().join(",");
        if numbers.contains([',', '-']) {
            format!("{before}[{numbers}]{after}")
        } else {
            format!("{before}{numbers}{after}")
        }
    };
    families.iter().map(show_family).collect::<Vec<_>>().join(",")
}

/// The text around the last number in a name, the number, and its digits. IPv6 addresses have none.
fn split_at_last_number(name: &str) -> Option<((&str, &str), u64, &str)> {
    let end = name.rfind(|c: char| c.is_ascii_digit()).filter(|_| !name.contains(':'))? + 1;
    let before = name[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &name[before.len()..end];
    Some(((before, &name[end..]), digits.parse().ok()?, digits))
}
