//! One entry of a hostfile or a host list: `[^][USER@]NAME[:SLOTS]`, and its `KEY=VALUE` attributes.

use std::net::Ipv6Addr;
use std::num::NonZeroU32;

use super::range;
use crate::options::value;
use crate::{MAX_HOSTS, Problem};

/// What one entry says of the hosts that it names.
#[derive(Debug, Default)]
pub(super) struct Entry {
    pub names: Vec<String>,
    /// Written `^name`: the hosts are to be left out.
    pub excluded: bool,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub slots: Option<u32>,
    /// Written `slots=N`, which states a host's total, where other counts add up.
    pub total: bool,
    pub max_slots: Option<NonZeroU32>,
}

impl Entry {
    pub fn parse(word: &str) -> Result<Self, Problem> {
        if word.starts_with('+') {
            return Err(Problem::Unsupported(
                word.into(),
                "write the host's name instead of its place in the allocation",
            ));
        }
        let mut entry = Self { excluded: word.starts_with('^'), ..Self::default() };
        let mut rest = word.strip_prefix('^').unwrap_or(word);
        if let Some((user, host)) = rest.rsplit_once('@') {
            entry.user = Some(user_name(user)?);
            rest = host;
        }
        let count = if let Some((address, count)) = ipv6(rest) {
            entry.names.push(address.to_owned());
            count
        } else {
            let (pattern, count) = rest.split_once(':').map_or((rest, None), |(name, count)| (name, Some(count)));
            entry.names = range::expand_pattern(pattern, MAX_HOSTS)?;
            // The names of a range differ only in their digits.
            check_name(&entry.names[0]).map_err(|cause| Problem::BadHost(word.into(), cause))?;
            count
        };
        if let Some(count) = count {
            let slots = value::number(count).map_err(|_| Problem::Expected(word.into(), "NAME or NAME:SLOTS"))?;
            if slots > 2000 && slots % 100 == 22 {
                let advice = "the number looks like an SSH port; in a hostfile, write `NAME port=N` or `NAME slots=N`";
                return Err(Problem::Ambiguous(word.into(), advice));
            }
            entry.slots = Some(slots);
        }
        Ok(entry)
    }

    /// Takes in an attribute. The keys are Open MPI's and Hydra's.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), Problem> {
        let word = || format!("{key}={text}").into();
        let expected = |what| move |_| Problem::Expected(word(), what);
        let repeated = match key.to_ascii_lowercase().replace('-', "_").as_str() {
            "slots" | "cpu" | "count" => {
                self.total = true;
                self.slots.replace(value::number(text).map_err(expected("a whole number of slots"))?).is_some()
            }
            "max_slots" | "slots_max" | "max_cpu" | "cpu_max" | "max_count" | "count_max" => {
                self.max_slots.replace(value::positive(text).map_err(expected("a whole number from 1"))?).is_some()
            }
            "port" => self.port.replace(value::port(text).map_err(expected("a port from 1 to 65535"))?).is_some(),
            "user" | "username" | "user_name" => self.user.replace(user_name(text)?).is_some(),
            "binding" => return Err(Problem::Unsupported(word(), "remove it, and use --bind-to or --cpus-per-rank")),
            "ifhn" => return Err(Problem::Unsupported(word(), "remove it, and choose the network with --iface")),
            _ => return Err(Problem::Expected(word(), "slots=N, max_slots=N, port=N or user=NAME")),
        };
        if repeated {
            return Err(Problem::Ambiguous(word(), "the line already gives this value; keep one of them"));
        }
        match (self.slots, self.max_slots) {
            (Some(slots), Some(most)) if slots > most.get() => {
                Err(Problem::Ambiguous(word(), "the host has more slots than max_slots; change one of them"))
            }
            _ => Ok(()),
        }
    }
}

/// The address and the slot count of `ADDRESS`, `[ADDRESS]` or `[ADDRESS]:SLOTS`.
fn ipv6(text: &str) -> Option<(&str, Option<&str>)> {
    let (address, count) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, "")) => (address, None),
        Some((address, after)) => (address, Some(after.strip_prefix(':')?)),
        None => (text, None),
    };
    let (number, zone) = address.split_once('%').unwrap_or((address, ""));
    (number.parse::<Ipv6Addr>().is_ok() && zone.len() < 16 && zone.chars().all(is_name_character))
        .then_some((address, count))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '-' | '_')
}

fn check_name(name: &str) -> Result<(), &'static str> {
    if name.contains(char::REPLACEMENT_CHARACTER) {
        Err("it is not UTF-8 text; retype it")
    } else if name.contains('/') {
        Err("it looks like a path; a file of hosts is given with --hostfile")
    } else if !name.chars().all(is_name_character) {
        Err("use only letters, digits, `.`, `-` and `_`")
    } else if name.is_empty() || name.starts_with(['-', '.']) {
        Err("a name starts with a letter or a digit")
    } else if name.bytes().all(|byte| byte.is_ascii_digit()) {
        Err("it is a number; write a slot count as NAME:SLOTS")
    } else {
        Ok(())
    }
}

fn user_name(name: &str) -> Result<String, Problem> {
    let allowed = |character| is_name_character(character) || character == '@';
    if name.is_empty() || name.len() > 255 || name.starts_with('-') || !name.chars().all(allowed) {
        return Err(Problem::Expected(name.into(), "a user name"));
    }
    Ok(name.to_owned())
}
