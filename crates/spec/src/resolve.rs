//! Puts a command line, the settings and the hosts together into a job.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::hosts::{self, HostSource};
use crate::options::{Key, Part, peer_variables};
use crate::settings::{Export, Layer, Settings};
use crate::{App, CommandLine, JobSpec, MAX_RANKS, Origin, Problem, SpecError, Stdin, Surroundings, gpu_mask};

/// The job that `line` asks for. It has no programs if `line` has none.
pub fn resolve(mut line: CommandLine, surroundings: &Surroundings) -> Result<JobSpec, SpecError> {
    if let [only] = &mut line.parts[..] {
        line.options.append(&mut only.options);
    }
    let mut settings = Settings::gather_with(&peer_variables(surroundings)?, &line.options, surroundings)?;
    gpu_mask::absorb(&mut settings, surroundings)?;

    let mut apps = Vec::new();
    let mut own_hosts = Vec::new();
    let count = line.parts.len();
    for part in line.parts {
        let (mut app, hosts) = app(part, &settings, surroundings)?;
        if count == 1 {
            app.ranks = settings.ranks;
        }
        if app.ranks.is_none() && apps.len() + 1 < count {
            return Err(Problem::NoRankCount((&app.argv[0]).into()).at(&Origin::Job));
        }
        apps.push(app);
        own_hosts.push(hosts);
    }
    if let Some(given) = line.options.iter().find(|given| given.key == Key::Ranks && count > 1) {
        return Err(
            Problem::Conflict("each program has its own count; give -n on its line of the file").at(&given.origin)
        );
    }
    let mut hosts = hosts::choose(&settings, &mut apps, &own_hosts, surroundings)?;
    if settings.ignore_slots {
        hosts.iter_mut().for_each(|host| host.slots = None);
    }
    (settings.job.apps, settings.job.hosts) = (apps, hosts);
    hosts::adopt_slurm(&mut settings, surroundings)?;
    let job = settings.job;
    check_size(&job).map_err(|problem| problem.at(&Origin::Job))?;
    Ok(job)
}

/// One program, and the hosts that it names for itself.
fn app(part: Part, job: &Settings, surroundings: &Surroundings) -> Result<(App, HostSource), SpecError> {
    let mut own = Settings::default();
    for given in &part.options {
        own.apply(given, surroundings).map_err(|problem| problem.at(&given.origin))?;
    }
    if let Some(mask) = own.exports.iter().find(|export| gpu_mask::is_mask(&export.name) && !job.job.policy.no_bind) {
        let advice = "a GPU mask holds for the whole job; use --gpus, or --no-bind to set each program's mask yourself";
        return Err(Problem::Conflict(advice).at(&mask.origin));
    }
    let variable = |export: &Export| (export.name.clone(), export.value.clone());
    let app = App {
        argv: with_interpreter(part.argv, job, surroundings)?,
        ranks: own.ranks,
        hosts: Vec::new(),
        env: job.exports.iter().chain(&own.exports).map(variable).collect(),
        wdir: own.wdir.or_else(|| job.wdir.clone()),
    };
    Ok((app, HostSource { layer: Layer::Flags, ..own.hosts }))
}

/// Under `--torch`, runs a script or a module as torchrun does: unbuffered, in `PYTHON_EXEC` or the Python on PATH.
fn with_interpreter(
    argv: Vec<OsString>,
    settings: &Settings,
    surroundings: &Surroundings,
) -> Result<Vec<OsString>, SpecError> {
    let program =
        argv.first().filter(|program| !program.is_empty()).ok_or_else(|| Problem::NoProgram.at(&Origin::Job))?;
    if settings.module && settings.no_python {
        return Err(Problem::Conflict("a module needs Python; remove -m or --no-python").at(&Origin::Job));
    }
    let is_script = program.as_bytes().ends_with(b".py");
    if !settings.job.torch || settings.no_python || !(settings.module || is_script) {
        return Ok(argv);
    }
    let python = surroundings.variable("PYTHON_EXEC").unwrap_or("python3".as_ref());
    Ok([python.into(), "-u".into()].into_iter().chain(settings.module.then(|| "-m".into())).chain(argv).collect())
}

/// Refuses a job that is certain to be too large, or to lack the rank that `--stdin` names.
fn check_size(job: &JobSpec) -> Result<(), Problem> {
    let counted: u64 = job.apps.iter().filter_map(|app| app.ranks).map(|ranks| u64::from(ranks.get())).sum();
    let open = job.apps.last().is_some_and(|app| app.ranks.is_none());
    let slots = job.hosts.iter().map(|host| job.per_node.or(host.slots).map_or(1, |slots| u64::from(slots.get())));
    if counted > u64::from(MAX_RANKS) || open && slots.sum::<u64>() > u64::from(MAX_RANKS) {
        return Err(Problem::TooManyRanks);
    }
    match job.stdin {
        Stdin::Rank(rank) if !open && counted > 0 && u64::from(rank) >= counted => {
            Err(Problem::NoSuchRank { rank, ranks: counted })
        }
        _ => Ok(()),
    }
}
