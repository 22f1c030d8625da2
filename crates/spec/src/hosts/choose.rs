//! Combines the allocation, hostfiles, `--host` and `--exclude` into the hosts of a job and of each program.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::path::PathBuf;

use super::list::{Finder, HostList, Identity, identity};
use super::{parse_hostfile, range, scheduler, slurm};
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

    /// The hosts named here, if any. They must be among `pool` if there is one.
    fn hosts(&self, pool: Option<&Pool>, surroundings: &Surroundings) -> Result<Option<Pool>, SpecError> {
        let mut named = None;
        if let Some(path) = &self.file {
            let hosts = select(parse_hostfile(path, surroundings)?, pool);
            named = Some(Pool::new(hosts.map_err(|problem| problem.at(&Origin::File(path.clone())))?, "the hostfile"));
        }
        let mut list = HostList::default();
        for (text, origin) in &self.lists {
            list.add_list(text).map_err(|problem| problem.at(origin))?;
        }
        if let Some((_, origin)) = self.lists.last() {
            let hosts = select(list.finish(), named.as_ref().or(pool)).map_err(|problem| problem.at(origin))?;
            named = Some(Pool::new(hosts, "the job's --host list"));
        }
        Ok(named)
    }
}

/// Hosts from which others are chosen.
struct Pool {
    hosts: Vec<Host>,
    /// What to call them in a message.
    name: &'static str,
    finder: OnceCell<Finder>,
}

impl Pool {
    fn new(hosts: Vec<Host>, name: &'static str) -> Self {
        Self { hosts, name, finder: OnceCell::new() }
    }

    /// The positions of the hosts that `host` stands for. There is at least one.
    fn find(&self, host: &Host) -> Result<Vec<usize>, Problem> {
        let mut found = self.finder.get_or_init(|| Finder::new(&self.hosts)).find(&host.name)?.to_vec();
        found.retain(|&known| host.port.zip(self.hosts[known].port).is_none_or(|(wanted, known)| wanted == known));
        if found.is_empty() { Err(Problem::NotAmong((&host.name).into(), self.name)) } else { Ok(found) }
    }
}

/// `wanted`, with what it leaves unsaid about each host taken from `pool`.
fn select(wanted: Vec<Host>, pool: Option<&Pool>) -> Result<Vec<Host>, Problem> {
    if wanted.is_empty() {
        return Err(Problem::NoHosts("name at least one, with slots"));
    }
    let Some(pool) = pool else { return Ok(wanted) };
    let mut taken = HashSet::new();
    let mut chosen = Vec::new();
    for host in wanted {
        for position in pool.find(&host)? {
            if !taken.insert(position) {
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
                cpu_slots: known.cpu_slots,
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
    let allocation = scheduler::allocation(surroundings)?.map(|hosts| Pool::new(hosts, "the allocation"));
    let scheduled = settings.job.scheduler.is_some();
    // Hosts in a standing settings file are a default, which an allocation or the command line replaces.
    let replaced = settings.hosts.layer <= Layer::Standing && (scheduled || settings.standalone)
        || settings.hosts.layer < Layer::Flags && !own.is_empty() && own.iter().all(|source| !source.is_empty());
    let named = if replaced { None } else { settings.hosts.hosts(allocation.as_ref(), surroundings)? };
    if named.is_none() && allocation.is_some() && slurm::is_one_of_many(surroundings) {
        let advice = "every task of this step would launch the whole job; run rlaunch once, without srun, \
                      or bind srun's own tasks with `srun rlaunch bind -- PROGRAM`";
        return Err(Problem::Conflict(advice).at(&Origin::Job));
    }
    let pool = named.or(allocation);

    let mut union = Union::default();
    for (app, source) in apps.iter_mut().zip(own) {
        let Some(Pool { hosts, .. }) = source.hosts(pool.as_ref(), surroundings)? else { continue };
        let outcome = match &pool {
            Some(pool) => hosts.iter().try_for_each(|host| {
                app.hosts.extend(pool.find(host)?.into_iter().map(|position| (position as u32, host.slots)));
                Ok(())
            }),
            None => union.add(app, hosts),
        };
        outcome.map_err(|problem| problem.at(&Origin::Job))?;
    }
    let mut hosts = pool.map_or(union.hosts, |pool| pool.hosts);
    if hosts.is_empty() {
        hosts.push(Host::bare("localhost"));
    }
    let kept = kept(&hosts, settings, scheduled)?;
    retain(hosts, &kept, apps)
}

/// The hosts of a job in which only the programs name any.
#[derive(Default)]
struct Union {
    hosts: Vec<Host>,
    /// Each host's position, and the slots that the programs so far bring to it.
    known: HashMap<Identity, (usize, u32)>,
}

impl Union {
    fn add(&mut self, app: &mut App, hosts: Vec<Host>) -> Result<(), Problem> {
        // A bare name brings room for the program's share of ranks.
        let share = app.ranks.map_or(1, |ranks| ranks.get().div_ceil(hosts.len().max(1) as u32));
        for host in hosts {
            let (position, slots) = self.known.entry(identity(&host)).or_insert((self.hosts.len(), 0));
            *slots = slots.saturating_add(host.slots.map_or(share, NonZeroU32::get));
            app.hosts.push((*position as u32, host.slots));
            match self.hosts.get_mut(*position) {
                Some(known) => known.slots = NonZeroU32::new(*slots),
                None => self.hosts.push(host),
            }
        }
        if self.hosts.len() > MAX_HOSTS { Err(Problem::TooManyHosts) } else { Ok(()) }
    }
}

/// Whether each host is left after `--exclude` and `--nnodes`.
fn kept(hosts: &[Host], settings: &Settings, scheduled: bool) -> Result<Vec<bool>, SpecError> {
    let mut kept = vec![true; hosts.len()];
    let (mut finder, mut named) = (None, 0);
    for (list, origin, layer) in &settings.exclude {
        let finder = finder.get_or_insert_with(|| Finder::new(hosts));
        let mut found = false;
        let names = range::expand(list).map_err(|problem| problem.at(origin))?;
        named += names.len();
        if named > MAX_HOSTS {
            return Err(Problem::TooManyHosts.at(origin));
        }
        for name in names {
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
