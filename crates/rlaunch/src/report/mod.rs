//! The last words about a job: what ended it, what to do about that, and what followed.

mod remedy;

use std::collections::BTreeMap;

use rlaunch_bind::{IdSet, NodePlan};
use rlaunch_core::job::{Cause, Death, Outcome};
use rlaunch_core::notes::Notes;
use rlaunch_core::place::Placement;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{Exit, Fault};
use rlaunch_spec::{JobSpec, fold_hosts};

/// How many of a failed rank's last lines are quoted, and how many characters of each.
const QUOTED: (usize, usize) = (12, 400);

/// How many ranges of ranks are listed.
const RANGES: usize = 12;

/// All that is known of an attempt.
#[derive(Debug)]
pub struct Report<'a> {
    pub spec: &'a JobSpec,
    pub placement: &'a Placement,
    pub plans: &'a [&'a NodePlan],
    pub outcome: &'a Outcome,
}

impl Report<'_> {
    /// The report, unless there is nothing to say.
    pub fn text(&self) -> Option<String> {
        let outcome = self.outcome;
        if outcome.cause == Some(Cause::Signal(Signal::PIPE)) {
            return None;
        }
        let mut lines: Vec<String> = outcome.cause.iter().flat_map(|cause| self.cause(cause)).collect();
        if !outcome.waiting.is_empty() && !matches!(outcome.cause, Some(Cause::Rank { .. })) {
            let waiting = self.ranks_on_hosts(&outcome.waiting);
            let awaited = match outcome.waited_for.is_empty() {
                true => "each other; check that all were built with one MPI library".into(),
                false => self.ranks_on_hosts(&outcome.waited_for),
            };
            lines.push(format!("{waiting} waited in MPI's start-up or shut-down for {awaited}"));
        }
        if matches!(outcome.cause, Some(Cause::Timeout { .. })) && self.placement.layout.hosts.len() > 1 {
            lines.push(
                "next: if the job hung, `rlaunch doctor` with the same hosts tests the network between them".into(),
            );
        }
        lines.extend(outcome.later_causes.iter().flat_map(|cause| self.cause(cause)));
        lines.extend(self.aftermath());
        lines.extend(self.faults(&outcome.later_faults));
        let killed = self.processes(&outcome.killed).map(|(hosts, names)| format!("had to kill {names} on {hosts}"));
        let stuck = self.processes(&outcome.stuck).map(|(hosts, names)| format!("could not kill {names} on {hosts}"));
        lines.extend(killed.chain(stuck));
        (!lines.is_empty()).then(|| lines.join("\n  "))
    }

    fn cause(&self, cause: &Cause) -> Vec<String> {
        match cause {
            Cause::Signal(Signal::INT) => vec!["interrupted".into()],
            Cause::Signal(signal) => vec![format!("ended by {signal}")],
            Cause::Placement(error) => vec![error.to_string()],
            Cause::Launcher(reason) => vec![reason.clone()],
            Cause::Faults => self.faults(&self.outcome.faults).collect(),
            Cause::Timeout { waited_for } => vec![self.timeout(waited_for)],
            Cause::Rank { rank, death } => self.failure(*rank, death),
        }
    }

    fn name(&self, host: usize) -> &str {
        &self.spec.hosts[host].name
    }

    fn faults(&self, faults: &[(usize, Fault)]) -> impl Iterator<Item = String> {
        let mut faults: Vec<_> = faults.iter().collect();
        faults.sort_by_key(|(host, _)| *host);
        faults.into_iter().map(|(host, fault)| (self.name(*host), fault.text.clone())).collect::<Notes>().lines()
    }

    fn timeout(&self, waited_for: &[usize]) -> String {
        let text = format!("the --timeout of {:?} has passed", self.spec.lifetime.timeout.unwrap_or_default());
        let names: Vec<&str> = waited_for.iter().map(|&host| self.name(host)).collect();
        if names.is_empty() { text } else { format!("{text} with no rank started, waiting for {}", fold_hosts(&names)) }
    }

    fn failure(&self, rank: u32, death: &Death) -> Vec<String> {
        let layout = &self.placement.layout;
        let node = layout.node_of_rank[rank as usize];
        let local_rank = layout.node_of_rank[..rank as usize].iter().filter(|&&at| at == node).count();
        let gpus = self.plans[node as usize].ranks.get(local_rank).map_or(&[][..], |binding| &binding.gpus);
        let place = match gpus.iter().map(|gpu| gpu.index.to_string()).collect::<Vec<_>>().join(",") {
            indexes if indexes.is_empty() => layout.host_of(rank).to_owned(),
            indexes => format!("{}, GPU {indexes},", layout.host_of(rank)),
        };
        let mut lines = vec![format!("rank {rank} on {place} {}", describe(death))];
        let tail = self.quote(rank, "its last lines on standard error:", &mut lines);
        // The rank that it lost was still on its way out when the job was stopped.
        let mut stopped = self.outcome.stopped.iter().filter(|other| self.outcome.tails.contains_key(other));
        let peer = stopped.find(|&&other| {
            self.outcome.lost_peer(rank) && self.outcome.raised(other) && !self.outcome.lost_peer(other)
        });
        let peer_tail = peer.map(|&peer| {
            self.quote(
                peer,
                &format!("it lost a peer, and rank {peer} on {} had said:", layout.host_of(peer)),
                &mut lines,
            )
        });
        lines.extend(self.missing_libraries());
        lines
            .extend(remedy::find(self.spec, death, &peer_tail.unwrap_or(tail)).map(|remedy| format!("next: {remedy}")));
        lines
    }

    /// The libraries that failed ranks could not load, each with its hosts. The checks before the start cannot see
    /// behind a wrapper or an import.
    fn missing_libraries(&self) -> impl Iterator<Item = String> {
        let missing = |(&rank, tail): (&u32, &bytes::Bytes)| {
            let tail = String::from_utf8_lossy(tail);
            let library = tail.rsplit_once(": cannot open shared object file")?.0.split_whitespace().next_back()?;
            Some((self.placement.layout.host_of(rank), library.to_owned()))
        };
        let libraries: Notes = self.outcome.tails.iter().filter_map(missing).collect();
        libraries.folded().map(|(hosts, library)| format!("{library} is missing on {hosts}"))
    }

    /// Adds the last lines of a rank's standard error under `heading`, and gives all that was kept of it.
    fn quote(&self, rank: u32, heading: &str, lines: &mut Vec<String>) -> String {
        let tail = self.outcome.tails.get(&rank).map_or(&[][..], |tail| tail);
        let tail = String::from_utf8_lossy(tail).into_owned();
        // Of a line that was redrawn, only its last state was on the screen.
        let shown = tail.lines().filter_map(|line| line.rsplit('\r').find(|state| !state.trim().is_empty()));
        let shown =
            shown.map(|line| anstream::adapter::strip_str(line).to_string().chars().take(QUOTED.1).collect::<String>());
        let mut quoted: Vec<String> = shown.rev().take(QUOTED.0).map(|line| format!("| {line}")).collect();
        if !quoted.is_empty() {
            quoted.push(heading.into());
        }
        lines.extend(quoted.into_iter().rev());
        tail
    }

    fn aftermath(&self) -> Option<String> {
        let first = if let Some(Cause::Rank { rank, .. }) = self.outcome.cause { Some(rank) } else { None };
        let mut failed: Vec<u32> = self.outcome.later_deaths.iter().map(|&(rank, _)| rank).collect();
        failed.sort_unstable();
        let stopped = self.outcome.stopped.iter().copied();
        let stopped: Vec<u32> =
            stopped.filter(|rank| Some(*rank) != first && failed.binary_search(rank).is_err()).collect();
        let parts = [
            (!failed.is_empty()).then(|| format!("{} failed too", ranks(&failed))),
            (!stopped.is_empty()).then(|| format!("rlaunch stopped {}", ranks(&stopped))),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("then {}", parts.join(", and ")))
    }

    fn ranks_on_hosts(&self, numbers: &[u32]) -> String {
        let layout = &self.placement.layout;
        let nodes: IdSet = numbers.iter().map(|&rank| layout.node_of_rank[rank as usize]).collect();
        let hosts: Vec<&str> = nodes.iter().map(|node| layout.hosts[node as usize].as_str()).collect();
        format!("{} on {}", ranks(numbers), fold_hosts(&hosts))
    }

    /// Each list of process names, with the hosts that have it.
    fn processes(&self, processes: &[(usize, String)]) -> impl Iterator<Item = (String, String)> {
        let mut by_host: BTreeMap<usize, BTreeMap<&str, u32>> = BTreeMap::new();
        for (host, name) in processes {
            *by_host.entry(*host).or_default().entry(name).or_default() += 1;
        }
        let counted = |(name, count): (&str, u32)| if count == 1 { name.into() } else { format!("{count} x {name}") };
        let listed = |names: BTreeMap<&str, u32>| names.into_iter().map(counted).collect::<Vec<String>>().join(", ");
        by_host.into_iter().map(|(host, names)| (self.name(host), listed(names))).collect::<Notes>().folded()
    }
}

fn describe(death: &Death) -> String {
    match death {
        Death::Exited(Exit::Code(code)) => format!("exited with status {code}"),
        Death::Exited(Exit::Signal(signal)) => format!("was killed by {signal}"),
        Death::Exited(Exit::OutOfMemory) => "was killed by the kernel, because memory ran out".into(),
        Death::Exited(Exit::Unfinalized) => "exited without calling MPI_Finalize".into(),
        Death::Aborted { code, message: Some(message) } if !matches!(message.trim(), "" | "N/A") => {
            format!("called MPI_Abort with code {code}: {}", message.lines().next().unwrap_or_default())
        }
        Death::Aborted { code, .. } => format!("called MPI_Abort with code {code}"),
        Death::NeverJoined => "exited without calling MPI_Init, where other ranks would wait for it for ever".into(),
        Death::Rejoined => {
            "started another MPI program before its last, which may have crashed, had called MPI_Finalize".into()
        }
    }
}

/// `rank 3`, or `ranks 0-2,5`.
fn ranks(numbers: &[u32]) -> String {
    let list = numbers.iter().copied().collect::<IdSet>().to_string();
    match (numbers.len(), list.match_indices(',').nth(RANGES)) {
        (1, _) => format!("rank {list}"),
        (_, None) => format!("ranks {list}"),
        (count, Some((end, _))) => format!("{count} ranks ({},...)", &list[..end]),
    }
}
