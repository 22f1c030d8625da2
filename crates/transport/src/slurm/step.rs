//! One srun, and what its standard error tells of the agents that have yet to call.

use std::collections::{BTreeMap, HashSet};
use std::process::Stdio;
use std::time::Duration;

use rlaunch_spec::hosts::range;
use rlaunch_spec::{SlurmStep, fold_hosts};
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, Command};
use tokio::time::Instant;

use super::command::Manner;
use super::ticket::{FEW_GPUS, NO_WAY_BACK, NO_WAY_BACK_WORDS};
use crate::ConnectError;
use crate::ending::printable;

/// How many different lines of srun's are kept.
const KEPT_LINES: usize = 4;

/// How long a start may take before the user hears of it. srun itself is silent through its first minute of waiting.
const QUIET: Duration = Duration::from_secs(3);

/// How long after srun has reported a task's exit that task's last words may come.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// Cancels its step if it is dropped while an agent has yet to call.
pub(super) struct Step {
    pub plan: SlurmStep,
    pub manner: Manner,
    /// srun's input, until it has had the ticket.
    input: Option<ChildStdin>,
    /// srun, until it ends.
    process: Option<Pid>,
    /// The nodes whose agent has neither called nor failed, by host.
    pending: BTreeMap<usize, String>,
    /// Those whose agent has failed, each with its exit status.
    failed: Vec<(usize, String, Option<u8>)>,
    /// srun's last words on failures.
    words: Vec<String>,
    /// Lines that the user has yet to see.
    unseen: Vec<String>,
    /// When to tell the user that the start drags on, unless that is done.
    quiet_until: Option<Instant>,
    /// When to stop waiting for the words of agents that have failed for good.
    listening_until: Option<Instant>,
}

impl Step {
    /// Runs `srun`. `report` gets each line of its standard error, and `None` at its end.
    pub fn start(
        plan: SlurmStep,
        manner: Manner,
        mut srun: Command,
        report: impl Fn(Option<String>) + Send + 'static,
    ) -> Result<Self, ConnectError> {
        let child = srun.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| ConnectError::NoSlurmCommand("srun", error.kind()))?;
        let process = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let input = child.stdin.take();
        if let Some(errors) = child.stderr.take() {
            tokio::spawn(async move {
                let mut lines = BufReader::new(errors).split(b'\n');
                while let Ok(Some(line)) = lines.next_segment().await {
                    report(Some(printable(&String::from_utf8_lossy(&line))));
                }
                report(None);
                child.wait().await
            });
        }
        let pending = plan.nodes.iter().cloned().collect();
        Ok(Self {
            plan,
            manner,
            input,
            process,
            pending,
            failed: Vec::new(),
            words: Vec::new(),
            unseen: Vec::new(),
            quiet_until: Some(Instant::now() + QUIET),
            listening_until: None,
        })
    }

    /// Gives the agents their ticket, unless they have it.
    pub fn hand_out(&mut self, ticket: impl FnOnce(&Self) -> String) {
        if let Some(mut input) = self.input.take() {
            let ticket = ticket(self);
            tokio::spawn(async move { input.write_all(ticket.as_bytes()).await });
        }
    }

    pub fn has_ended(&self) -> bool {
        self.process.is_none()
    }

    /// When [`Step::news`] or [`Step::conclude`] may next have something without a word from srun.
    pub fn deadline(&self) -> Option<Instant> {
        let quiet_until = self.quiet_until.filter(|_| !self.pending.is_empty());
        quiet_until.into_iter().chain(self.listening_until).min()
    }

    /// Notes that the agent of `host` has called, and tells whether that was still awaited.
    pub fn arrived(&mut self, host: usize) -> bool {
        self.pending.remove(&host).is_some()
    }

    /// Takes in a line from srun, or its end.
    pub fn hear(&mut self, line: Option<String>) {
        let Some(line) = line else { return self.process = None };
        tracing::debug!("{line}");
        if let Some((nodes, how)) = ended_tasks(&line) {
            let status = how.strip_prefix("Exited with exit code ").and_then(|status| status.parse().ok());
            let ended = self.pending.iter().filter(|(_, node)| nodes.contains(*node));
            self.failed.extend(ended.map(|(&host, node)| (host, node.clone(), status)));
            self.pending.retain(|_, node| !nodes.contains(node));
            if self.next_manner(status).is_none() {
                self.listening_until = Some(Instant::now() + LAST_WORDS);
            }
            if self.words.is_empty() {
                self.words.push(how.to_owned());
            }
        } else if is_wait(&line) {
            self.unseen.extend(self.quiet_until.is_none().then(|| self.waiting(essence(&line))));
        } else if is_cancellation(&line) {
            self.unseen.push(line);
        } else if let Some(words) = Some(essence(&line)).filter(|words| !self.words.iter().any(|it| it == words)) {
            // Slurm may say this of --cpu-bind=none where it binds no task anyway.
            if !words.is_empty() && !words.contains("lacks support for cpu binding") {
                self.words.push(words.to_owned());
                self.words.drain(..self.words.len().saturating_sub(KEPT_LINES));
            }
        }
    }

    /// What the user should be told now.
    pub fn news(&mut self) -> Vec<String> {
        let is_waiting = !self.pending.is_empty() && !self.has_ended();
        if self.quiet_until.take_if(|until| *until <= Instant::now()).is_some() && is_waiting {
            self.unseen.push(self.waiting("another step may hold the job's GPUs, or a Prolog may be running"));
        }
        std::mem::take(&mut self.unseen)
    }

    fn waiting(&self, why: &str) -> String {
        let names: Vec<&str> = self.pending.values().map(String::as_str).collect();
        format!("{}: waiting for Slurm: {why}", fold_hosts(&names))
    }

    /// Once every node's fate is known: the hosts that have failed for good, and the steps that may help the others.
    pub fn conclude(&mut self) -> (Vec<(usize, ConnectError)>, BTreeMap<Manner, SlurmStep>) {
        self.listening_until.take_if(|until| *until <= Instant::now());
        let is_known = self.has_ended() || self.pending.is_empty() && self.listening_until.is_none();
        if !is_known || self.pending.is_empty() && self.failed.is_empty() {
            return Default::default();
        }
        let words = if self.words.is_empty() { "srun ended without a word".into() } else { self.words.join(" | ") };
        let refusal = ConnectError::Slurm(words);
        let no_way_back = self.words.iter().find(|words| words.starts_with(NO_WAY_BACK_WORDS)).cloned();
        let mut failures: Vec<_> =
            std::mem::take(&mut self.pending).into_keys().map(|host| (host, refusal.clone())).collect();
        let mut again = BTreeMap::new();
        for (host, node, status) in std::mem::take(&mut self.failed) {
            let no_way_back = no_way_back.clone().filter(|_| status == Some(NO_WAY_BACK));
            match self.next_manner(status) {
                Some(manner) => {
                    let step =
                        again.entry(manner).or_insert_with(|| SlurmStep { nodes: Vec::new(), ..self.plan.clone() });
                    step.nodes.push((host, node));
                }
                None => failures.push((host, no_way_back.map_or_else(|| refusal.clone(), ConnectError::NoWayBack))),
            }
        }
        (failures, again)
    }

    /// How another step may help a node whose agent has exited with `status`.
    fn next_manner(&self, status: Option<u8>) -> Option<Manner> {
        let next = match status {
            Some(NO_WAY_BACK) => return None,
            Some(FEW_GPUS) => Manner { exclusive: true, ..self.manner },
            _ => Manner { copied: true, ..self.manner },
        };
        (next != self.manner).then_some(next)
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(process) = self.process.filter(|_| !self.pending.is_empty()) {
            let _ = rustix::process::kill_process(process, Signal::TERM);
        }
    }
}

/// The nodes and the manner in a line such as `srun: error: n[1-2]: tasks 0-1: Exited with exit code 2`.
fn ended_tasks(line: &str) -> Option<(HashSet<String>, &str)> {
    let (nodes, rest) = line.split_once("srun: error: ")?.1.split_once(": task")?;
    Some((range::expand(nodes).ok()?.into_iter().collect(), rest.split_once(": ")?.1))
}

fn is_wait(line: &str) -> bool {
    line.contains("step creation") && line.contains("retrying")
}

/// Whether slurmstepd tells why it ends the step, as in `*** STEP 7.0 ON n1 CANCELLED AT ... DUE TO TIME LIMIT ***`.
fn is_cancellation(line: &str) -> bool {
    line.contains("*** STEP") || line.contains("oom_kill") || line.contains("oom-kill")
}

/// A line without its speaker, so that the same words from many nodes are kept once.
fn essence(line: &str) -> &str {
    line.split_once("error: ").or_else(|| line.split_once("srun: ")).map_or(line, |(_, words)| words)
}
