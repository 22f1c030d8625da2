//! `rlaunch doctor`: checks every host of a job at once, and lists every fault with its remedy.

mod verdict;

use std::path::PathBuf;
use std::time::Duration;

use rlaunch_core::network::{self, Candidates, Reach};
use rlaunch_core::place::Placement;
use rlaunch_core::wire::{self, FromAgent, Goal, Setup, ToAgent};
use rlaunch_spec::JobSpec;
use serde_json::{Value, json};

use crate::exit::Failure;
use crate::hosts::{Links, block_on, canvass};
use crate::{launch, say};
use verdict::{Checkup, Verdict};

/// How much longer than a launch the checks may take: hashing programs, and a CUDA context on each GPU.
const EXAMINATION: Duration = Duration::from_secs(90);

/// Checks the hosts of `spec`, prints the result, and gives 1 if there is a fault.
pub fn run(spec: &JobSpec) -> Result<u8, Failure> {
    let (setup, uploads) = launch::describe(spec, Goal::Examine)?;
    let checkups = block_on(examine(spec, setup, uploads))?;
    let verdict = verdict::judge(spec, &checkups);
    say::answer(if spec.json { format!("{:#}\n", as_json(spec, &verdict)) } else { as_text(spec, &verdict) })?;
    Ok((!verdict.faults.is_empty()).into())
}

async fn examine(spec: &JobSpec, setup: Setup, uploads: Vec<PathBuf>) -> Vec<Checkup> {
    let mut links = Links::open(spec, ToAgent::Setup(Box::new(setup)));
    let mut checkups: Vec<Checkup> = spec.hosts.iter().map(|_| Checkup::default()).collect();
    let patience = wire::patience(spec.lifetime, false);
    let pick = |message| if let FromAgent::Inventory(inventory) = message { Some(inventory) } else { None };
    for (host, answer) in canvass(spec, &mut links, 0..spec.hosts.len(), patience, pick).await {
        checkups[host].inventory = answer.map_err(|fault| checkups[host].faults.push(fault)).ok();
        if let (Some(inventory), Some(iface)) = (&mut checkups[host].inventory, &spec.iface) {
            inventory.survey.addresses =
                network::named(&inventory.survey, iface).map(|choice| choice.address).into_iter().collect();
        }
    }

    let (surveyed, surveys): (Vec<usize>, Vec<_>) = checkups
        .iter()
        .enumerate()
        .filter_map(|(host, checkup)| Some((host, &checkup.inventory.as_ref()?.survey)))
        .unzip();
    let candidates = Candidates::new(&surveys);
    let mut probes = vec![None; spec.hosts.len()];
    for (node, &host) in surveyed.iter().enumerate() {
        probes[host] = candidates.check(node).map(|(peer, probe)| (surveyed[peer], probe));
    }
    // A host that could not be read may still have other faults to find.
    let reached: Vec<usize> = (0..spec.hosts.len()).filter(|&host| links.is_open(host)).collect();
    // A node that gets too little says what it lacks.
    let _ = tokio::time::timeout(EXAMINATION, launch::upload(uploads, links.recipients(reached.clone()))).await;
    let mut ranks = vec![0; spec.hosts.len()];
    if let Some(Ok(Placement { layout, host_of_node, .. })) = verdict::placement(spec, &checkups) {
        layout.node_of_rank.iter().for_each(|&node| ranks[host_of_node[node as usize]] += 1);
    }
    for &host in &reached {
        links.send([host], ToAgent::Examine(ranks[host], probes[host].clone().map(|(_, probe)| probe)));
    }
    let pick = |message| if let FromAgent::Examined(findings) = message { Some(findings) } else { None };
    for (host, answer) in canvass(spec, &mut links, reached.clone(), patience + EXAMINATION, pick).await {
        if let (Ok(findings), Some((peer, _))) = (&answer, &probes[host]) {
            checkups[*peer].unreachable = !findings.reach.is_empty() && !findings.reach.contains(&Reach::Reached);
        }
        checkups[host].findings = answer.map_err(|fault| checkups[host].faults.push(fault)).ok();
    }
    let reach = |&host: &usize| checkups[host].findings.as_ref().map_or(&[][..], |findings| &findings.reach);
    let choices = candidates.choose(&surveyed.iter().map(reach).collect::<Vec<_>>());
    surveyed.iter().zip(choices).for_each(|(&host, choice)| checkups[host].network = choice.map(|it| it.address));

    // The agents clean up once their input is closed.
    let open: Vec<usize> = reached.into_iter().filter(|&host| links.is_open(host)).collect();
    open.iter().for_each(|&host| links.close(host));
    let _ =
        tokio::time::timeout(Duration::from_secs(2), canvass(spec, &mut links, open, patience, |_| None::<()>)).await;
    checkups
}

fn as_text(spec: &JobSpec, verdict: &Verdict<'_>) -> String {
    let rows = verdict.summaries.iter().map(|(hosts, cells)| {
        let mut cells = cells.iter().cloned();
        std::array::from_fn(|column| {
            if column == 0 { rlaunch_spec::fold_hosts(hosts) } else { cells.next().unwrap_or_default() }
        })
    });
    let mut text =
        say::table(["HOSTS", "CORES", "GPUS", "DRIVER", "CUDA", "NETWORK", "LOCKED MEMORY", "MPI"], rows) + "\n";
    for (hosts, fault) in &verdict.faults {
        let hosts = if hosts.is_empty() { "the job".into() } else { rlaunch_spec::fold_hosts(hosts) };
        text += &say::inert(&format!("{hosts}: {fault}\n"));
    }
    let plural = |count: usize, word: &str| format!("{count} {word}{}", if count == 1 { "" } else { "s" });
    let faults = if verdict.faults.is_empty() {
        "No faults".into()
    } else {
        format!("\n{}", plural(verdict.faults.len(), "fault"))
    };
    format!("{text}{faults} on {}.\n", plural(spec.hosts.len(), "host"))
}

fn as_json(spec: &JobSpec, verdict: &Verdict<'_>) -> Value {
    let fault = |(hosts, text): &(Vec<&str>, String)| {
        let (cause, remedy) =
            text.rsplit_once("; ").map_or((text.as_str(), None), |(cause, remedy)| (cause, Some(remedy)));
        json!({ "hosts": hosts, "cause": cause, "remedy": remedy })
    };
    let host = |(host, checkup): (&rlaunch_spec::Host, &Checkup)| {
        let (capacity, findings) = (checkup.inventory.as_ref().map(|it| it.capacity), checkup.findings.as_ref());
        json!({
            "host": host.name, "reached": findings.is_some(), "cores": capacity.map(|it| it.cores),
            "gpus": capacity.map(|it| it.gpus), "driver": findings.map(|it| &it.driver),
            "cuda_contexts": findings.map(|it| it.contexts), "locked_memory": findings.map(|it| it.locked_memory),
            "interface": checkup.network.as_ref().map(|it| &it.interface),
        })
    };
    json!({
        "ok": verdict.faults.is_empty(),
        "faults": verdict.faults.iter().map(fault).collect::<Value>(),
        "hosts": spec.hosts.iter().zip(verdict.checkups).map(host).collect::<Value>(),
    })
}
