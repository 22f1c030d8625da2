//! Gathers entries into a list that has each host once, and finds hosts in such a list.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::num::NonZeroU32;

use super::entry::Entry;
use super::range;
use crate::{Host, MAX_HOSTS, MAX_RANKS, Problem};

/// What tells hosts apart. Containers on one machine share a name and differ in their port.
pub(super) type Identity = (String, Option<u16>);

pub(super) fn identity(host: &Host) -> Identity {
    (host.name.to_ascii_lowercase(), host.port)
}

/// Hosts in the order of their first mention.
#[derive(Default)]
pub(super) struct HostList {
    tallies: Vec<Tally>,
    positions: HashMap<Identity, usize>,
    excluded: HashSet<String>,
    mentions: usize,
}

struct Tally {
    host: Host,
    /// A bare mention counts as one.
    slots: u32,
    stated: bool,
    total: bool,
}

impl HostList {
    /// Adds the entries of a `--host` list.
    pub fn add_list(&mut self, list: &str) -> Result<(), Problem> {
        let mut words = list.split_whitespace().flat_map(range::items);
        words.try_for_each(|word| self.add(Entry::parse(word)?))
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), Problem> {
        // Each mention is a slot, so this also bounds the work that repeated ranges can cause.
        self.mentions += entry.names.len();
        if self.mentions > MAX_RANKS as usize {
            return Err(Problem::TooManyRanks);
        }
        for name in &entry.names {
            if entry.excluded {
                self.excluded.insert(name.to_ascii_lowercase());
            } else {
                self.mention(name, &entry)?;
            }
            if self.tallies.len().max(self.excluded.len()) > MAX_HOSTS {
                return Err(Problem::TooManyHosts);
            }
        }
        Ok(())
    }

    fn mention(&mut self, name: &str, entry: &Entry) -> Result<(), Problem> {
        let stated = entry.slots.or(entry.max_slots.map(NonZeroU32::get));
        let (slots, total) = (stated.unwrap_or(1), entry.total || entry.max_slots.is_some());
        let position = *self.positions.entry((name.to_ascii_lowercase(), entry.port)).or_insert(self.tallies.len());
        match self.tallies.get_mut(position) {
            None => {
                let host =
                    Host { user: entry.user.clone(), port: entry.port, max_slots: entry.max_slots, ..Host::bare(name) };
                self.tallies.push(Tally { host, slots, stated: stated.is_some(), total });
            }
            Some(tally) if tally.total || total => {
                return Err(Problem::RepeatedHost(name.into(), "though `slots=` states its total"));
            }
            Some(tally) if tally.host.user != entry.user => {
                return Err(Problem::RepeatedHost(name.into(), "with different users"));
            }
            Some(tally) => (tally.slots, tally.stated) = (tally.slots.saturating_add(slots), true),
        }
        Ok(())
    }

    /// The hosts, less those that are excluded or have no slots.
    pub fn finish(self) -> Vec<Host> {
        let kept = |tally: &Tally| tally.slots > 0 && !self.excluded.contains(&tally.host.name.to_ascii_lowercase());
        let host = |tally: Tally| Host { slots: NonZeroU32::new(tally.slots).filter(|_| tally.stated), ..tally.host };
        self.tallies.into_iter().filter(kept).map(host).collect()
    }
}

/// Finds hosts by name. Schedulers, hostfiles and people disagree about domains, so `n1` finds `n1.example.org`
/// and the other way round, unless that fits several hosts.
pub(super) struct Finder {
    by_name: HashMap<String, Vec<usize>>,
    by_label: HashMap<String, Vec<usize>>,
}

impl Finder {
    pub fn new(hosts: &[Host]) -> Self {
        let mut finder = Self { by_name: HashMap::new(), by_label: HashMap::new() };
        for (position, host) in hosts.iter().enumerate() {
            let name = host.name.to_ascii_lowercase();
            finder.by_label.entry(first_label(&name).to_owned()).or_default().push(position);
            finder.by_name.entry(name).or_default().push(position);
        }
        finder
    }

    /// The positions of the hosts called `name`.
    pub fn find(&self, name: &str) -> Result<&[usize], Problem> {
        let lower = name.to_ascii_lowercase();
        if let Some(positions) = self.by_name.get(&lower) {
            return Ok(positions);
        }
        match self.by_label.get(first_label(&lower)).map_or(&[][..], Vec::as_slice) {
            [_, _, ..] => Err(Problem::Ambiguous(name.into(), "it fits several hosts; write the whole name")),
            positions => Ok(positions),
        }
    }
}

fn first_label(name: &str) -> &str {
    match name.split_once('.') {
        Some((label, _)) if name.parse::<IpAddr>().is_err() => label,
        _ => name,
    }
}
