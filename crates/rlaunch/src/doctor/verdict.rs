//! Judges what `doctor` has learnt of all hosts.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::HumanBytes;
use rlaunch_core::network::{self, Address};
use rlaunch_core::place::{PlaceError, Placement, place};
use rlaunch_core::wire::{Findings, Inventory};
use rlaunch_spec::JobSpec;

/// The least locked memory with which RDMA can be expected to work.
const RDMA_MEMORY: u64 = 4 << 30;

/// What is known of one host.
#[derive(Debug, Default)]
pub struct Checkup {
    /// Why it did not answer.
    pub faults: Vec<String>,
    pub inventory: Option<Inventory>,
    pub findings: Option<Findings>,
    /// Whether a peer tried all of its addresses in vain.
    pub unreachable: bool,
    /// The address that a job would use.
    pub network: Option<Address>,
}

/// The result.
#[derive(Debug)]
pub struct Verdict<'a> {
    pub checkups: &'a [Checkup],
    /// Hosts that are alike, with their row of the table.
    pub summaries: Vec<(Vec<&'a str>, [String; 7])>,
    /// Each fault with its hosts, as a cause and a remedy. A fault of the whole job has no hosts.
    pub faults: Vec<(Vec<&'a str>, String)>,
}

/// Judges `checkups`, one for each host of `spec`.
pub fn judge<'a>(spec: &'a JobSpec, checkups: &'a [Checkup]) -> Verdict<'a> {
    let hosts = || spec.hosts.iter().map(|host| host.name.as_str()).zip(checkups);
    let found = || hosts().filter_map(|(host, checkup)| Some((host, checkup.findings.as_ref()?)));
    let mut faults =
        group(hosts().flat_map(|(host, checkup)| own_faults(spec, checkup).into_iter().map(move |text| (host, text))));

    for name in found().flat_map(|(_, it)| &it.files).map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let files = |it: &Findings| {
            it.files
                .iter()
                .filter(|(known, _)| known == name)
                .map(|(_, file)| file.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        faults.extend(differing(
            found().map(|(host, it)| (host, files(it))).filter(|(_, files)| !files.is_empty()),
            |own, usual| {
                format!("{name} is {own}, but {usual} on the other hosts; install the same file in the same place")
            },
        ));
    }
    faults.extend(differing(found().filter_map(|(host, it)| Some((host, it.driver.clone()?))), |own, usual| {
        format!("the NVIDIA driver is {own}, but {usual} on the other hosts; install one version everywhere")
    }));

    let capacities: Vec<_> = checkups.iter().map(|checkup| checkup.inventory.as_ref().map(|it| it.capacity)).collect();
    // An allocation, or a hostfile that gives no host more slots than GPUs, shows that the user knows how they differ.
    let known = !spec.slurm_steps.is_empty()
        || spec
            .hosts
            .iter()
            .zip(&capacities)
            .all(|(host, it)| it.is_none_or(|it| host.slots.is_some_and(|slots| slots.get() <= it.gpus)));
    let counts =
        hosts().zip(&capacities).filter(|_| !known).filter_map(|((host, _), it)| Some((host, it.as_ref()?.gpus)));
    faults.extend(differing(counts, |own, usual| {
        format!("{own} usable GPUs, but {usual} on the other hosts; check them with nvidia-smi, or give each host its GPUs as slots")
    }));
    faults.extend(placement(spec, checkups).and_then(Result::err).map(|error| (Vec::new(), error.to_string())));
    Verdict { checkups, summaries: group(hosts().map(|(host, checkup)| (host, summary(checkup)))), faults }
}

/// Where the ranks would go, if every host has told what it holds.
pub fn placement(spec: &JobSpec, checkups: &[Checkup]) -> Option<Result<Placement, PlaceError>> {
    let capacities: Option<Vec<_>> = checkups.iter().map(|it| Some(it.inventory.as_ref()?.capacity)).collect();
    Some(place(spec, &capacities?))
}

fn own_faults(spec: &JobSpec, checkup: &Checkup) -> Vec<String> {
    let mut faults = checkup.faults.clone();
    faults.extend(checkup.findings.iter().flat_map(|findings| findings.faults.clone()));
    if checkup.unreachable {
        faults.push("another node cannot connect to any of its addresses; let the firewall pass TCP between the nodes, on every port".into());
    }
    if let (Some(inventory), Some(findings)) = (&checkup.inventory, &checkup.findings) {
        if spec.iface.as_ref().is_some_and(|iface| network::named(&inventory.survey, iface).is_none()) {
            faults.push("no interface that --iface names is up; see `ip address` there".into());
        }
        if let Some(limit) = findings.locked_memory.filter(|&limit| inventory.fabric && limit < RDMA_MEMORY) {
            faults.push(format!(
                "ranks may lock only {} of memory, too little for RDMA; set memlock to unlimited in /etc/security/limits.conf \
                 there, and run `ulimit -l unlimited` here",
                HumanBytes(limit)
            ));
        }
    }
    faults.dedup();
    faults
}

/// Each value with its hosts, in the order of their first hosts.
fn group<'a, T: Ord + Clone>(values: impl Iterator<Item = (&'a str, T)>) -> Vec<(Vec<&'a str>, T)> {
    let (mut groups, mut known) = (Vec::<(Vec<&str>, T)>::new(), BTreeMap::new());
    for (host, value) in values {
        let index = *known.entry(value.clone()).or_insert_with(|| {
            groups.push((Vec::new(), value));
            groups.len() - 1
        });
        groups[index].0.push(host);
    }
    groups
}

/// A fault for each value but the most usual one, which among equals is the first host's.
fn differing<'a, T: Ord + Clone>(
    values: impl Iterator<Item = (&'a str, T)>,
    text: impl Fn(&T, &T) -> String,
) -> Vec<(Vec<&'a str>, String)> {
    let mut groups = group(values);
    groups.sort_by_key(|(hosts, _)| std::cmp::Reverse(hosts.len()));
    groups.iter().skip(1).map(|(hosts, own)| (hosts.clone(), text(own, &groups[0].1))).collect()
}

fn summary(checkup: &Checkup) -> [String; 7] {
    let (capacity, findings) = (checkup.inventory.as_ref().map(|it| it.capacity), checkup.findings.as_ref());
    [
        capacity.map(|it| it.cores.to_string()),
        capacity.map(|it| it.gpus.to_string()),
        findings.and_then(|it| it.driver.clone()),
        findings.filter(|it| it.contexts > 0).map(|_| "works".into()),
        checkup.network.as_ref().map(|it| format!("{} {}", it.interface, it.net.trunc())),
        findings.map(|it| it.locked_memory.map_or("unlimited".into(), |limit| HumanBytes(limit).to_string())),
        findings
            .and_then(|it| it.files.iter().find(|(name, _)| name.starts_with("libmpi")))
            .map(|(name, _)| name.clone()),
    ]
    .map(Option::unwrap_or_default)
}
