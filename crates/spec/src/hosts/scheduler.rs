//! The hosts that a batch scheduler has granted.

use std::num::NonZeroU32;
use std::path::Path;

use super::entry::Entry;
use super::list::HostList;
use super::parse_hostfile;
use super::slurm::Allocation;
use crate::options::value;
use crate::{Host, Origin, Problem, Scheduler, SpecError, Surroundings};

/// The variables that show an allocation. Slurm comes first because its PBS and LSF wrappers set the others too.
const SIGNS: [(&str, Scheduler); 7] = [
    ("SLURM_JOB_ID", Scheduler::Slurm),
    ("SLURM_JOBID", Scheduler::Slurm),
    ("PBS_NODEFILE", Scheduler::Pbs),
    ("LSB_MCPU_HOSTS", Scheduler::Lsf),
    ("LSB_DJOB_HOSTFILE", Scheduler::Lsf),
    ("LSB_HOSTS", Scheduler::Lsf),
    ("PE_HOSTFILE", Scheduler::GridEngine),
];

fn sign(surroundings: &Surroundings) -> Option<(&'static str, Scheduler)> {
    SIGNS.into_iter().find(|(name, _)| surroundings.variable(name).is_some())
}

/// The scheduler in whose allocation the launcher runs.
pub(crate) fn detect(surroundings: &Surroundings) -> Option<Scheduler> {
    sign(surroundings).map(|(_, scheduler)| scheduler)
}

/// The hosts of the allocation, if the launcher runs in one that it can read.
pub(super) fn allocation(surroundings: &Surroundings) -> Result<Option<Vec<Host>>, SpecError> {
    let Some((name, scheduler)) = sign(surroundings) else { return Ok(None) };
    let setting = surroundings.variable(name).unwrap_or_default();
    let mut hosts = match (scheduler, name) {
        (Scheduler::Slurm, _) => return Ok(Allocation::read(surroundings)?.map(|allocation| allocation.hosts())),
        (_, "LSB_MCPU_HOSTS" | "LSB_HOSTS") => {
            lsf_hosts(&setting.to_string_lossy()).map_err(|problem| problem.at(&Origin::name(name)))?
        }
        _ => parse_hostfile(Path::new(setting), surroundings)?,
    };
    // A scheduler names a host once for each slot, and the rest of the machine may be another job's.
    for host in &mut hosts {
        host.slots.get_or_insert(NonZeroU32::MIN);
    }
    Ok(Some(hosts))
}

/// Reads `a 2 b 2`, or `a a b b`.
fn lsf_hosts(text: &str) -> Result<Vec<Host>, Problem> {
    let mut list = HostList::default();
    let mut words = text.split_whitespace().peekable();
    while let Some(name) = words.next() {
        let slots = words.next_if(|word| value::number(word).is_ok()).map(value::number).transpose()?;
        list.add(Entry { slots, ..Entry::parse(name)? })?;
    }
    Ok(list.finish())
}
