//! What an agent is asked outside a job, and what running jobs tell `ps` and `kill`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Message, Setup};
use crate::layout::Layout;
use crate::signal::Signal;

/// A task that takes the place of a job's setup. The agent answers and ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Errand {
    /// See that the user's daemon runs.
    StartDaemon {
        /// The key that it must use.
        key: [u8; 32],
        /// The build that it should be.
        build: String,
        /// The port that it must listen on.
        port: Option<u16>,
    },
    /// Describe the daemon.
    FindDaemon,
    /// End the daemon, and describe it as it was.
    StopDaemon,
    /// Put a question to the user's jobs on the node.
    Ask(Question),
}

/// The result of an errand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// The daemon, if one runs, and the address that the agent's login came in on.
    Daemon(Option<Daemon>, Option<IpAddr>),
    /// The jobs that answered.
    Jobs(Vec<JobView>),
}

/// A running daemon. This is also what its state file holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Daemon {
    /// Its machine's host name.
    pub node: String,
    /// Its TCP port.
    pub port: u16,
    /// The build id of its binary.
    pub build: String,
    /// The start of the hash of its key.
    pub key_id: String,
    /// Its process.
    pub pid: u32,
    /// The boot and the moment at which that process began, which tell it from a later one with its number.
    pub born: String,
}

impl Daemon {
    /// What both ends of a link to it must agree on, so that no link is made to another node or build.
    pub fn purpose(&self) -> Vec<u8> {
        format!("rlaunch daemon {} {}", self.build, self.node).into()
    }
}

/// A question to one job, or to all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The job's id.
    pub job: Option<String>,
    /// What it is to do.
    pub request: Request,
}

/// What a job is asked. It answers with a [`JobView`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Describe the job.
    Summary,
    /// Describe its ranks too.
    Ranks,
    /// Take a signal. The number tells the copies of one request, which may come through several nodes.
    Signal(Signal, u64),
}

/// A job, as its launcher or one of its agents knows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobView {
    /// Its id.
    pub id: String,
    /// Its first program, with its arguments.
    pub command: String,
    /// The host name of its launcher.
    pub launcher: String,
    /// How long it has run.
    pub age: Duration,
    /// Its number of ranks; 0 until they are placed.
    pub size: u32,
    /// Its hosts, folded into ranges.
    pub hosts: String,
    /// Whether it has been stopped, as by Ctrl-Z.
    pub suspended: bool,
    /// The ranks that are known, if they were asked for.
    pub ranks: Vec<RankStatus>,
}

impl JobView {
    /// The summary of a job that has run for `age`.
    pub fn new(setup: &Setup, layout: &Layout, age: Duration) -> Self {
        let (id, launcher, command) = (setup.job.clone(), setup.launcher.clone(), setup.command());
        Self { id, command, launcher, age, size: layout.size(), hosts: layout.folded_hosts(), ..Self::default() }
    }

    /// Joins the views that are of one job, and sorts the jobs by age.
    pub fn merge(views: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut jobs: BTreeMap<String, Self> = BTreeMap::new();
        for mut view in views {
            if let Some(earlier) = jobs.remove(&view.id) {
                let (mut better, other) = if earlier.age >= view.age { (earlier, view) } else { (view, earlier) };
                better.ranks.extend(other.ranks);
                better.suspended |= other.suspended;
                view = better;
            }
            jobs.insert(view.id.clone(), view);
        }
        let mut jobs: Vec<Self> = jobs.into_values().collect();
        for job in &mut jobs {
            job.ranks.sort_by_key(|rank| (rank.rank, rank.pid.is_none()));
            job.ranks.dedup_by_key(|rank| rank.rank);
        }
        jobs.sort_by_key(|job| std::cmp::Reverse(job.age));
        jobs
    }
}

/// A rank at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankStatus {
    /// Its number.
    pub rank: u32,
    /// Its host.
    pub host: String,
    /// Its process, unless its node has finished or does not answer.
    pub pid: Option<u32>,
    /// What it is doing.
    pub state: RankState,
    /// How long ago it last wrote, or started if it has written nothing.
    pub silent: Option<Duration>,
    /// Its GPUs.
    pub gpus: Vec<GpuStatus>,
}

/// What a rank is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RankState {
    /// On a CPU, or ready for one.
    Running,
    /// Waiting for something.
    Sleeping,
    /// Waiting in the kernel, where signals do not reach it.
    Blocked,
    /// Stopped by a signal or a debugger.
    Stopped,
    /// Its process has ended.
    Ended,
    /// Its node does not answer.
    Unknown,
}

/// A GPU at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuStatus {
    /// Its index.
    pub index: u32,
    /// The percentage of recent time in which it computed, if known.
    pub load: Option<u32>,
    /// The bytes of its memory in use, if known.
    pub memory_used: Option<u64>,
    /// The bytes of memory that it has, if known.
    pub memory_total: Option<u64>,
}

impl Message for Request {}
impl Message for JobView {}
