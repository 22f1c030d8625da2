//! From the hosts' inventories to the start of the ranks.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Instant;

use rlaunch_spec::Iface;

use super::{Action, Cause, Host, Job, Phase};
use crate::network::{self, Basis, Candidates, Choice};
use crate::notes::Notes;
use crate::place::{PlaceError, Placement, place};
use crate::wire::{Fault, FaultKind, Start, ToAgent};

/// How often ranks are placed afresh because another job took GPUs in the meantime.
const MAX_ROUNDS: u32 = 4;

impl Job<'_> {
    fn try_placing(&self) -> Result<Placement, PlaceError> {
        place(self.spec, &self.hosts.iter().map(|host| host.inventory.capacity).collect::<Vec<_>>())
    }

    fn preloads(&self) -> bool {
        !self.spec.dry_run && (self.spec.preload_binary || !self.spec.preload_files.is_empty())
    }

    pub(super) fn place(&mut self, now: Instant) {
        match self.try_placing() {
            Ok(placement) => self.adopt(placement),
            Err(error) => self.end(now, Cause::Placement(error)),
        }
    }

    fn adopt(&mut self, placement: Placement) {
        self.rounds += 1;
        let earlier = std::mem::replace(&mut self.placement, placement).host_of_node;
        self.hosts.iter_mut().for_each(|host| host.node = None);
        for (node, &host) in (0..).zip(&self.placement.host_of_node) {
            self.hosts[host].node = Some(node);
        }
        // Hosts that have lost their ranks give back the GPUs they took.
        let dropped = earlier.into_iter().filter(|&host| self.hosts[host].node.is_none()).collect();
        self.send(dropped, ToAgent::Layout(Default::default()));

        if self.preloads() {
            self.enter(Phase::Uploading, |host| host.node.is_some());
            self.actions.push_back(Action::Upload(self.placement.host_of_node.clone()));
        } else {
            self.prepare();
        }
    }

    pub(super) fn prepare(&mut self) {
        let hosts = self.placement.host_of_node.clone();
        self.candidates =
            Candidates::new(&hosts.iter().map(|&host| &self.hosts[host].inventory.survey).collect::<Vec<_>>());
        self.enter(Phase::Preparing, |host| host.node.is_some());
        self.send(hosts.clone(), ToAgent::Layout(self.placement.layout.clone()));
        for (node, host) in hosts.into_iter().enumerate() {
            let probe = self.spec.iface.is_none().then(|| self.candidates.probe(node)).flatten();
            self.send(vec![host], ToAgent::Prepare { node: node as u32, probe });
        }
    }

    /// Every node is prepared: settle the plan, unless the ranks are better placed elsewhere by now.
    pub(super) fn conclude_plan(&mut self, now: Instant) {
        if let Some(placement) = self.better_placement() {
            return self.adopt(placement);
        }
        let choices = self.choose_networks(now);
        self.check_aliases(now);
        if self.doomed {
            return self.close(now);
        }
        self.report(&choices);
        self.actions.push_back(Action::Planned);
        self.enter(Phase::Planned, |host| host.node.is_some());

        let nodes = || self.placement.host_of_node.iter().map(|&host| &self.hosts[host]);
        let master_address = match &choices[0] {
            Some(choice) => choice.address.net.addr().to_string(),
            None if self.candidates.one_machine() => IpAddr::V4(Ipv4Addr::LOCALHOST).to_string(),
            None => self.placement.layout.hosts[0].clone(),
        };
        let common = Start {
            attempt: 0,
            master_address,
            master_port: nodes().find_map(|host| host.prepared.master_port).unwrap_or_default(),
            fabric: nodes().any(|host| host.inventory.fabric),
            crowded: false,
            network: None,
            network_forced: self.spec.iface.is_some(),
        };
        let mut load = HashMap::<_, usize>::new();
        nodes().for_each(|host| *load.entry(&host.inventory.processors).or_default() += host.prepared.plan.ranks.len());
        let start = |(choice, Host { inventory, .. }): (Option<Choice>, &Host)| Start {
            crowded: load[&inventory.processors] > inventory.processors.1.len(),
            network: choice.map(|Choice { address, .. }| (address.interface, address.net.addr())),
            ..common.clone()
        };
        self.starts = choices.into_iter().zip(nodes()).map(start).collect();
    }

    pub(super) fn launch(&mut self, now: Instant) {
        if self.spec.dry_run {
            return self.close(now);
        }
        self.hosts_where(|host| host.node.is_none()).into_iter().for_each(|host| self.release(host));
        self.start();
    }

    fn better_placement(&mut self) -> Option<Placement> {
        let mut outdated = false;
        for host in self.hosts.iter_mut().filter(|host| host.node.is_some()) {
            outdated |= host.prepared.free_gpus < host.inventory.capacity.free_gpus;
            host.inventory.capacity.free_gpus = host.prepared.free_gpus;
        }
        let worth_trying = outdated && self.rounds < MAX_ROUNDS && !self.preloads();
        worth_trying.then(|| self.try_placing().ok())?.filter(|placement| placement.layout != self.placement.layout)
    }

    fn choose_networks(&mut self, now: Instant) -> Vec<Option<Choice>> {
        let hosts = self.placement.host_of_node.clone();
        let Some(iface) = &self.spec.iface else {
            let reaches: Vec<_> = hosts.iter().map(|&host| &self.hosts[host].prepared.reach[..]).collect();
            return self.candidates.choose(&reaches);
        };
        let choose = |host: usize| {
            let survey = &self.hosts[host].inventory.survey;
            let choice = network::named(survey, iface);
            if choice.is_none() {
                let wanted = match iface {
                    Iface::Name(name) => format!("called {name}"),
                    Iface::Subnet(subnet) => format!("in {subnet}"),
                };
                let mut present: Vec<_> = survey
                    .addresses
                    .iter()
                    .filter(|at| !at.net.addr().is_loopback())
                    .map(|at| format!("{} ({})", at.interface, at.net.trunc()))
                    .collect();
                present.dedup();
                let text = format!("no interface {wanted} is up; give --iface one of {}", present.join(", "));
                self.fault(now, host, Fault::new(FaultKind::Host, text));
            }
            choice
        };
        hosts.into_iter().map(choose).collect()
    }

    /// The agents of two names for one machine each take it for their own.
    fn check_aliases(&mut self, now: Instant) {
        let (mut first, mut warnings) = (BTreeMap::new(), Notes::default());
        for host in self.placement.host_of_node.clone().into_iter().filter(|_| self.spec.topology.is_none()) {
            let other = *first.entry(self.hosts[host].inventory.survey.stack.clone()).or_insert(host);
            if other == host {
                continue;
            }
            let gpus = |host: usize| self.hosts[host].prepared.plan.ranks.iter().flat_map(|rank| &rank.gpus);
            let clash = gpus(host).any(|own| gpus(other).any(|theirs| own.key == theirs.key));
            let (name, other) = (&self.spec.hosts[host].name, &self.spec.hosts[other].name);
            let text = |harm| {
                format!("it is the same machine as {other}, so their ranks {harm}; name it once, with all its slots")
            };
            if clash {
                self.fault(now, host, Fault::new(FaultKind::Usage, text("would take the same GPUs")));
            } else {
                warnings.add(name, text("share cores and local ranks"));
            }
        }
        self.actions.extend(warnings.lines().map(Action::Warn));
    }

    /// Tells the user about the plan, once for all the nodes of which the same is true.
    fn report(&mut self, choices: &[Option<Choice>]) {
        let (mut warnings, mut explanations) =
            (Notes::of_plans(&self.placement.layout, &self.plans()), Notes::default());
        for (name, choice) in self.placement.layout.hosts.iter().zip(choices) {
            let Some(Choice { address, basis }) = choice else { continue };
            let network = format!("{} ({})", address.interface, address.net.trunc());
            let (notes, text) = match basis {
                Basis::Asked => (&mut explanations, format!("using {network}, as --iface asks")),
                Basis::Only => (&mut explanations, format!("using {network}, the only address that is the node's own")),
                Basis::Tested => {
                    (&mut explanations, format!("using {network}, the fastest network that a peer reached it on"))
                }
                Basis::Guessed => (
                    &mut warnings,
                    format!(
                        "a peer could not connect to any address, so {network} is a guess; if the job hangs, open the \
                         firewall between the nodes or pass --iface"
                    ),
                ),
            };
            notes.add(name, text);
        }
        // A search path that is missing on one node silently gives it the system's Python or MPI instead.
        let mut first = BTreeMap::new();
        for (host, &index) in self.placement.layout.hosts.iter().zip(&self.placement.host_of_node) {
            for (name, file) in self.hosts[index].prepared.found.iter().filter(|_| self.spec.apps.len() == 1) {
                let (other, usual) = *first.entry(name).or_insert((host, file));
                if file != usual {
                    warnings.add(
                        host,
                        format!("{name} is {file}, but {usual} on {other}; install it in the same place on each"),
                    );
                }
            }
        }
        self.actions.extend(self.placement.warnings.iter().cloned().chain(warnings.lines()).map(Action::Warn));
        self.actions.extend(explanations.lines().map(Action::Explain));
    }
}
