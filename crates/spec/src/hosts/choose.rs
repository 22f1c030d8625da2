//! Combines the allocation, hostfiles, `--host` and `--exclude` into the hosts of a job and of each program.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use super::list::{Finder, HostList, identity};
use super::{parse_hostfile, range, scheduler};
use crate::settings::{Layer, Settings};
use crate::{App, Host, MAX_HOSTS, Origin, Problem, SpecError, Surroundings};

/// The `--hostfile` and `--host` of a job, or of one of its programs.
#[derive(Clone, Debug, Default)]
pub(crate) struct HostSource {
    pub file: Option<PathBuf>,
    pub lists: Vec<(String, Origin)>,
    /// The layer that gave them. A higher one replaces both.
    pub layer: Layer,
}

impl HostSource {
    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.lists.is_empty()
    }

    /// The hosts named here, which must be among `pool` if there is one. Without any, the pool.
    fn narrow(&self, mut pool: Option<Pool>, surroundings: &Surroundings) -> Result<Option<Pool>, SpecError> {
        if let Some(path) = &self.file {
            let hosts = select(parse_hostfile(path, surroundings)?, pool.as_ref());
            let hosts = hosts.map_err(|problem| problem.at(&Origin::File(path.clone())))?;
            pool = Some(Pool { hosts, name: "the hostfile" });
        }
        let mut list = HostList::default();
        for (text, origin) in &self.lists {
            list.add_list(text).map_err(|problem| problem.at(origin))?;
        }
        if let Some((_, origin)) = self.lists.last() {
            let hosts = select(list.finish(), pool.as_ref()).map_err(|problem| problem.at(origin))?;
            pool = Some(Pool { hosts, name: "the job's --host list" });
        }
        Ok(pool)
    }
}

/// Hosts from which others are chosen.
#[derive(Clone)]
struct Pool {
    hosts: Vec<Host>,
    name: &'static str,
}

/// `wanted`, with what it leaves unsaid about each host taken from `pool`.
fn select(wanted: Vec<Host>, pool: Option<&Pool>) -> Result<Vec<Host>, Problem> {
    if wanted.is_empty() {
        return Err(Problem::NoHosts("name at least one, with slots"));
    }
    let Some(pool) = pool else { return Ok(wanted) };
    let finder = Finder::new(&pool.hosts);
    let mut taken = vec![false; pool.hosts.len()];
    let mut chosen = Vec::new();
    for host in wanted {
        let positions = finder.find(&host.name)?;
        if positions.is_empty() {
            return Err(Problem::NotAmong(host.name.into(), pool.name));
        }
        for &position in positions {
            if std::mem::replace(&mut taken[position], true) {
                return Err(Problem::RepeatedHost(host.name.into(), "under different names"));
            }
            let known = &pool.hosts[position];
            chosen.push(Host {
                // Of two forms of a name, the one with the domain may choose a network.
                name: if host.name.len() > known.name.len() { &host.name } else { &known.name }.clone(),
                user: host.user.clone().or_else(|| known.user.clone()),
                port: host.port.or(known.port),
                slots: host.slots.or(known.slots),
                max_slots: host.max_slots.or(known.max_slots),
            });
        }
    }
    Ok(chosen)
}

/// The hosts of the job. Fills in [`App::hosts`] for each program that has its own source in `own`.
pub(crate) fn choose(
    settings: &Settings,
    apps: &mut [App],
    own: &[HostSource],
    surroundings: &Surroundings,
) -> Result<Vec<Host>, SpecError> {
    let allocation = scheduler::allocation(surroundings)?.map(|hosts| Pool { hosts, name: "the allocation" });
    let scheduled = settings.job.scheduler.is_some();
    // Hosts in a standing settings file are a default, which an allocation or the command line replaces.
    let replaced = settings.hosts.layer <= Layer::Standing && (scheduled || settings.standalone)
        || settings.hosts.layer < Layer::Flags && !own.is_empty() && own.iter().all(|source| !source.is_empty());
    let pool = if replaced { allocation } else { settings.hosts.narrow(allocation, surroundings)? };

    let mut union = Union { fixed: pool.is_some(), ..Union::default() };
    for host in pool.iter().flat_map(|pool| &pool.hosts) {
        union.positions.insert(identity(host), union.hosts.len());
        union.hosts.push(host.clone());
    }
    for (app, source) in apps.iter_mut().zip(own).filter(|(_, source)| !source.is_empty()) {
        let hosts = source.narrow(pool.clone(), surroundings)?.map(|pool| pool.hosts).unwrap_or_default();
        union.add(app, hosts).map_err(|problem| problem.at(&Origin::Job))?;
    }
    let hosts = if union.hosts.is_empty() { vec![Host::bare("localhost")] } else { union.hosts };
    let kept = kept(&hosts, settings, scheduled)?;
    retain(hosts, &kept, apps)
}

/// The hosts of all programs together.
#[derive(Default)]
struct Union {
    hosts: Vec<Host>,
    positions: HashMap<super::list::Identity, usize>,
    /// The slots that the programs so far bring to each host.
    brought: HashMap<usize, NonZeroU32>,
    /// The hosts and their slots were given for the whole job, and programs only choose among them.
    fixed: bool,
}

impl Union {
    fn add(&mut self, app: &mut App, hosts: Vec<Host>) -> Result<(), Problem> {
        // A bare name brings room for the program's share of ranks.
        let share = app.ranks.map_or(1, |ranks| ranks.get().div_ceil(hosts.len().max(1) as u32));
        let finder = self.fixed.then(|| Finder::new(&self.hosts));
        for host in hosts {
            let position = match (self.positions.get(&identity(&host)), &finder) {
                (Some(&position), _) => position,
                (None, Some(finder)) => {
                    let found = finder.find(&host.name)?.first().copied();
                    found.ok_or_else(|| Problem::NotAmong((&host.name).into(), "the job's hosts"))?
                }
                (None, None) => {
                    self.positions.insert(identity(&host), self.hosts.len());
                    self.hosts.push(host.clone());
                    self.hosts.len() - 1
                }
            };
            app.hosts.push((position as u32, host.slots));
            if !self.fixed {
                let slots = host.slots.or(NonZeroU32::new(share)).unwrap_or(NonZeroU32::MIN);
                let add = |sum: &mut NonZeroU32| {
                    *sum = sum.saturating_add(slots.get());
                    self.hosts[position].slots = Some(*sum);
                };
                self.brought.entry(position).and_modify(add).or_insert(slots);
            }
        }
        if self.hosts.len() > MAX_HOSTS { Err(Problem::TooManyHosts) } else { Ok(()) }
    }
}

/// Whether each host is left after `--exclude` and `--nnodes`.
fn kept(hosts: &[Host], settings: &Settings, scheduled: bool) -> Result<Vec<bool>, SpecError> {
    let mut kept = vec![true; hosts.len()];
    let mut finder = None;
    for (list, origin, layer) in &settings.exclude {
        let finder = finder.get_or_insert_with(|| Finder::new(hosts));
        let mut found = false;
        for name in range::expand(list).map_err(|problem| problem.at(origin))? {
            for &position in finder.find(&name).map_err(|problem| problem.at(origin))? {
                (kept[position], found) = (false, true);
            }
        }
        // A standing list of bad machines may well miss this job, but a flag that misses has a typo in it.
        if !found && *layer == Layer::Flags && !scheduled {
            return Err(Problem::NotAmong(list.into(), "the job's hosts").at(origin));
        }
    }
    if let Some((wanted, origin)) = &settings.nodes {
        let known = kept.iter().filter(|kept| **kept).count();
        if known < wanted.get() as usize {
            return Err(Problem::TooFewHosts { wanted: wanted.get(), known }.at(origin));
        }
        kept.iter_mut().filter(|kept| **kept).skip(wanted.get() as usize).for_each(|kept| *kept = false);
    }
    Ok(kept)
}

/// Drops the hosts that are not `kept`, and renumbers the programs' hosts to match.
fn retain(hosts: Vec<Host>, kept: &[bool], apps: &mut [App]) -> Result<Vec<Host>, SpecError> {
    let mut numbers = 0..;
    let renumbered: Vec<Option<u32>> = kept.iter().map(|&kept| if kept { numbers.next() } else { None }).collect();
    let mut stranded = !kept.contains(&true);
    for app in apps.iter_mut().filter(|app| !app.hosts.is_empty()) {
        app.hosts = app.hosts.iter().filter_map(|&(old, slots)| Some((renumbered[old as usize]?, slots))).collect();
        stranded |= app.hosts.is_empty();
    }
    if stranded {
        return Err(Problem::NoHosts("exclude fewer").at(&Origin::Job));
    }
    Ok(hosts.into_iter().zip(kept).filter_map(|(host, &kept)| kept.then_some(host)).collect())
}
