//! `rlaunch ps` and `rlaunch kill`.

use std::time::Duration;

use indicatif::HumanBytes;
use rlaunch_core::notes::Notes;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{Answer, Errand, GpuStatus, JobView, Question, RankStatus, Request};
use rlaunch_spec::JobSpec;
use serde_json::{Value, json};

use crate::exit::{Failure, HOST};
use crate::hosts::{block_on, daemons, errand};
use crate::say;

/// Lists the user's jobs, or the ranks of one.
pub fn ps(job: Option<String>, spec: &JobSpec) -> Result<u8, Failure> {
    let request = if job.is_some() { Request::Ranks } else { Request::Summary };
    let (jobs, status) = ask(&Question { job, request }, spec)?;
    say::answer(match (&jobs[..], spec.json) {
        ([job], true) if request == Request::Ranks => format!("{:#}\n", job_json(job, true)),
        (_, true) => {
            format!("{:#}\n", json!({ "jobs": jobs.iter().map(|job| job_json(job, false)).collect::<Value>() }))
        }
        ([job], false) if request == Request::Ranks => format!("{}\n{}", job_table(&jobs), rank_table(&job.ranks)),
        (_, false) => job_table(&jobs),
    })?;
    Ok(status)
}

/// Sends `signal` to one job.
pub fn kill(job: String, signal: Signal, spec: &JobSpec) -> Result<u8, Failure> {
    let number = getrandom::u64().map_err(|error| Failure::new(HOST, error))?;
    match ask(&Question { job: Some(job), request: Request::Signal(signal, number) }, spec)?.0.first() {
        Some(job) if job.suspended && job.command.is_empty() => {
            Err(Failure::new(1, "the job is suspended; resume it first, with `fg` or -s CONT"))
        }
        Some(job) if job.command.is_empty() => {
            Err(Failure::new(HOST, "the job does not answer; try again, or kill its launcher"))
        }
        _ => Ok(0),
    }
}

/// Asks the jobs on this machine and on the hosts of `spec`. The status tells whether every host answered.
fn ask(question: &Question, spec: &JobSpec) -> Result<(Vec<JobView>, u8), Failure> {
    let mut others = spec.clone();
    others.hosts.retain(|host| !rlaunch_transport::is_local(&daemons::target(host)));
    let (mut views, answers) = block_on(async {
        tokio::join!(rlaunch_agent::desk::ask(question), errand(&others, Errand::Ask(question.clone())))
    })?;
    let mut faults = Notes::default();
    for (host, answer) in others.hosts.iter().zip(answers) {
        match answer {
            Ok(Answer::Jobs(jobs)) => views.extend(jobs),
            Ok(Answer::Daemon(..)) => {}
            Err(reason) => faults.add(&host.name, reason),
        }
    }
    let status = if faults.lines().inspect(|line| say::warning(line)).count() > 0 { HOST } else { 0 };
    match &question.job {
        Some(job) if views.is_empty() => {
            let next = "`rlaunch ps` lists those on this machine, and with --hostfile those on others";
            Err(Failure::new(1, format!("you have no job {job} here; {next}")))
        }
        _ => Ok((JobView::merge(views), status)),
    }
}

fn state(job: &JobView) -> &'static str {
    match job {
        JobView { suspended: true, .. } => "suspended",
        JobView { size: 1.., .. } => "running",
        _ if job.command.is_empty() => "unknown",
        _ => "starting",
    }
}

fn job_json(job: &JobView, with_ranks: bool) -> Value {
    let rank = |rank: &RankStatus| {
        let RankStatus { rank, host, pid, state, silent, gpus } = rank;
        let silent = silent.map(|time| time.as_secs_f64());
        json!({ "rank": rank, "host": host, "pid": pid, "state": state, "seconds_since_output": silent, "gpus": gpus })
    };
    let JobView { id, command, launcher, age, size, hosts, .. } = job;
    let mut value = json!({
        "id": id, "state": state(job), "seconds": age.as_secs_f64(), "size": size, "hosts": hosts,
        "launcher": launcher, "command": command,
    });
    if with_ranks {
        value["ranks"] = job.ranks.iter().map(rank).collect();
    }
    value
}

fn job_table(jobs: &[JobView]) -> String {
    let row = |job: &JobView| {
        let JobView { id, command, launcher, age, size, hosts, .. } = job.clone();
        let known = |text: String| if command.is_empty() { String::new() } else { text };
        [id, state(job).into(), known(brief(age)), known(size.to_string()), hosts, launcher, command]
    };
    say::table(["JOB", "STATE", "TIME", "RANKS", "HOSTS", "LAUNCHER", "COMMAND"], jobs.iter().map(row))
}

fn rank_table(ranks: &[RankStatus]) -> String {
    let row = |rank: &RankStatus| {
        let each =
            |cell: fn(&GpuStatus) -> Option<String>| rank.gpus.iter().filter_map(cell).collect::<Vec<_>>().join(",");
        [
            rank.rank.to_string(),
            rank.host.clone(),
            rank.pid.map(|pid| pid.to_string()).unwrap_or_default(),
            format!("{:?}", rank.state).to_lowercase(),
            each(|gpu| Some(gpu.index.to_string())),
            each(|gpu| Some(format!("{}%", gpu.load?))),
            each(|gpu| Some(format!("{} of {}", HumanBytes(gpu.memory_used?), HumanBytes(gpu.memory_total?)))),
            rank.silent.map(brief).unwrap_or_default(),
        ]
    };
    say::table(["RANK", "HOST", "PID", "STATE", "GPU", "LOAD", "GPU MEMORY", "SILENT FOR"], ranks.iter().map(row))
}

fn brief(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
