//! The `rlaunch` command: launcher, agent and subcommands in one binary.

mod bind;
mod cli;
mod daemon;
mod doctor;
mod exit;
mod hosts;
mod launch;
mod plan;
mod ps;
mod report;
mod say;
mod topo;

use std::process::ExitCode;

use cli::Command;
use exit::Failure;
use rlaunch_agent::Origin;
use rlaunch_transport::slurm;

fn main() -> ExitCode {
    keep_freed_buffers();
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == rlaunch_transport::AGENT_FLAG) {
        let is_child = arguments.get(2).is_some_and(|second| second == rlaunch_transport::LOCAL_FLAG);
        let origin = if is_child { Origin::Launcher } else { Origin::Remote };
        // The launcher quotes what an agent prints.
        return rlaunch_agent::run(origin).inspect_err(|error| eprintln!("{error}")).unwrap_or(1).into();
    }
    if arguments.get(1).is_some_and(|first| first == rlaunch_agent::cuda::TRIAL_FLAG) {
        rlaunch_agent::cuda::run_trial();
        return ExitCode::SUCCESS;
    }
    if arguments.get(1).is_some_and(|first| first == slurm::STEP_FLAG) {
        return step_agent(&arguments).into();
    }
    let outcome = cli::read(arguments).and_then(run);
    outcome.unwrap_or_else(|failure| failure.report()).into()
}

/// glibc would give each buffer of a flood of output back to the kernel, and fault the next one in.
#[allow(unsafe_code)]
fn keep_freed_buffers() {
    // SAFETY: both calls take integers, and no other thread is allocating yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

/// Serves a job as a task of its launcher's srun, which passes on what it prints.
fn step_agent(arguments: &[std::ffi::OsString]) -> u8 {
    if arguments.get(2).is_some_and(|second| second == slurm::COPY_FLAG) {
        let _ = std::env::current_exe().and_then(std::fs::remove_file);
    }
    match slurm::call_back(rlaunch_core::wire::GREETING) {
        Ok(session) => {
            rlaunch_agent::run_secure(session, Origin::Step).inspect_err(|error| eprintln!("{error}")).unwrap_or(1)
        }
        Err(error) => {
            eprintln!("{error}");
            error.status()
        }
    }
}

fn run(command: Command) -> Result<u8, Failure> {
    match command {
        Command::Done => Ok(0),
        Command::Launch(spec) => launch::run(&spec),
        Command::Doctor(spec) => doctor::run(&spec),
        Command::Daemons(verb, hosts) => daemon::manage(verb, &hosts),
        Command::DaemonRun { port } => daemon::run(port),
        Command::Ps { job, hosts } => ps::ps(job, &hosts),
        Command::Kill { job, signal, hosts } => ps::kill(job, signal, &hosts),
        Command::Topo { topology } => topo::run(topology.as_deref()),
        Command::Bind(request) => bind::run(request),
    }
}
