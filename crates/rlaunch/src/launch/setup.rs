//! Describes a job for its agents, from its spec and the launcher's own process.

use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rlaunch_core::env;
use rlaunch_core::wire::{Goal, Program, Setup};
use rlaunch_spec::{App, JobSpec};
use rustix::fs::Mode;

use crate::exit::{Failure, HOST, USAGE};
use crate::say;

/// How much output the launcher holds at most, and the least and most that one node may have of it.
const OUTPUT_BUDGET: usize = 32 << 20;
const WINDOWS: (usize, usize) = (32 << 10, 2 << 20);

/// The setup of `spec`, and the local file of each of its preloads. No thread may have been started yet.
pub fn describe(spec: &JobSpec, goal: Goal) -> Result<(Setup, Vec<PathBuf>), Failure> {
    say::trace(spec.verbosity);
    drop_absorbed_masks(spec);
    let here = working_folder()?;
    let absolute = |path: &PathBuf| here.join(path).into_os_string();
    let program = |app: &App| Program {
        argv: app.argv.clone(),
        variables: app.env.clone(),
        folder: app.wdir.as_ref().map_or_else(|| here.clone().into(), absolute),
    };
    let mut programs: Vec<Program> = spec.apps.iter().map(program).collect();
    let preloads = if goal == Goal::Plan { Vec::new() } else { super::preloads::list(spec, &mut programs, &here)? };
    let (preloads, uploads) = preloads.into_iter().unzip();
    let topology = spec.topology.as_deref().map(rlaunch_probe::load).transpose();
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    let job = getrandom::u32().map_err(|error| Failure::new(HOST, format!("cannot name the job: {error}")))?;
    let setup = Setup {
        job: format!("{job:08x}"),
        launcher: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        programs,
        environment: env::carried(std::env::vars_os(), spec.clean_env),
        clean_env: spec.clean_env,
        prefix: spec.prefix.as_ref().map(absolute),
        pmix_lib: spec.pmix_lib.as_ref().map(absolute),
        limits: rlaunch_agent::limits::current(),
        umask: umask.as_raw_mode(),
        policy: spec.policy.clone(),
        topology: topology.map_err(|error| Failure::new(USAGE, error))?,
        survey_network: spec.hosts.len() > 1 || spec.iface.is_some(),
        torch: spec.torch,
        master_port: spec.master_port,
        stdin: spec.stdin,
        terminals: [terminal(io::stdout()), terminal(io::stderr())],
        window: (OUTPUT_BUDGET / spec.hosts.len()).clamp(WINDOWS.0, WINDOWS.1) as u32,
        preloads,
        lifetime: spec.lifetime,
        goal,
    };
    Ok((setup, uploads))
}

/// The launcher's index masks have become `--gpus`, or given way to it. An agent on this host must not inherit them
/// as the node's own.
#[allow(unsafe_code)]
fn drop_absorbed_masks(spec: &JobSpec) {
    let lists_indexes = |name: &&str| {
        std::env::var(name).is_ok_and(|mask| mask.chars().all(|c| c.is_ascii_digit() || ", ".contains(c)))
    };
    if spec.scheduler.is_none() && spec.policy.gpus.is_some() {
        // SAFETY: no other thread exists to read the environment meanwhile.
        rlaunch_bind::MASK_VARIABLES
            .into_iter()
            .filter(lists_indexes)
            .for_each(|name| unsafe { std::env::remove_var(name) });
    }
}

/// The working folder as the user's shell names it, since a resolved path may not exist on other hosts.
fn working_folder() -> Result<PathBuf, Failure> {
    let identity = |path: &Path| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let named = std::env::var_os("PWD").map(PathBuf::from);
    let named =
        named.filter(|path| path.is_absolute() && identity(path).is_some_and(|it| Some(it) == identity(".".as_ref())));
    named.map_or_else(std::env::current_dir, Ok).map_err(|error| {
        Failure::new(USAGE, format!("cannot tell the working folder: {error}; change to one that exists"))
    })
}

fn terminal(stream: impl AsFd) -> Option<(u16, u16)> {
    rustix::termios::tcgetwinsize(stream).ok().map(|size| (size.ws_row, size.ws_col))
}
