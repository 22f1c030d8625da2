//! Picks the network that the ranks' TCP traffic uses.
//!
//! Names and DNS are never trusted. Addresses that several machines claim are dropped. Where a machine is left with
//! a choice, the one before it in a ring tries each of its addresses, so the work is linear in the nodes.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use rlaunch_spec::Iface;
use serde::{Deserialize, Serialize};

use crate::wire::Probe;

/// A node's view of its networks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// Names the network stack: two host names for one machine give the same.
    pub stack: String,
    /// The addresses of the interfaces that are up, except link-local ones.
    pub addresses: Vec<Address>,
    /// The port on which the agent answers probes, and the token it answers with.
    pub beacon: Option<(u16, u64)>,
}

/// One address of a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// Its interface.
    pub interface: String,
    /// The address with its prefix length.
    pub net: IpNet,
    /// The link's speed in Mb/s, or 0 if unknown.
    pub speed: u32,
    /// Whether the agent's login came in on it.
    pub login: bool,
}

/// How trying an address went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// The peer answered.
    Reached,
    /// Nothing did, or something else.
    Failed,
    /// A better address answered first.
    Untried,
}

/// The address chosen for one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The address.
    pub address: Address,
    /// Why it was chosen.
    pub basis: Basis,
}

/// Why an address was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// `--iface` names it.
    Asked,
    /// The node has no other.
    Only,
    /// It is the best that a peer reaches.
    Tested,
    /// A peer reaches none of the node's addresses.
    Guessed,
}

/// The address of a node that `--iface` names, IPv4 before IPv6.
pub fn named(survey: &Survey, iface: &Iface) -> Option<Choice> {
    let matches = survey.addresses.iter().filter(|address| match iface {
        Iface::Name(name) => address.interface == *name,
        Iface::Subnet(subnet) => subnet.contains(&address.net.addr()),
    });
    let address = matches.min_by_key(|address| (address.net.addr().is_ipv6(), Reverse(address.speed)))?;
    Some(Choice { address: address.clone(), basis: Basis::Asked })
}

/// The addresses worth considering on each machine of a job.
#[derive(Debug, Default)]
pub struct Candidates {
    machines: Vec<Machine>,
    machine_of_node: Vec<usize>,
    /// The subnets that every machine is on, best first.
    common: Vec<IpNet>,
}

#[derive(Debug)]
struct Machine {
    /// Its first node, which probes and is probed for it.
    node: usize,
    /// Best first.
    addresses: Vec<Address>,
    beacon: Option<(u16, u64)>,
}

impl Candidates {
    /// Ranks the addresses in `surveys`, which has one entry for each node.
    pub fn new(surveys: &[&Survey]) -> Self {
        let mut known = HashMap::new();
        let mut machines = Vec::new();
        let machine_of_node = surveys.iter().enumerate().map(|(node, survey)| {
            *known.entry(&survey.stack).or_insert_with(|| {
                machines.push(Machine { node, addresses: survey.addresses.clone(), beacon: survey.beacon });
                machines.len() - 1
            })
        });
        let machine_of_node = machine_of_node.collect();

        let mut claims: HashMap<IpAddr, u32> = HashMap::new();
        for machine in &machines {
            for ip in machine.addresses.iter().map(|address| address.net.addr()).collect::<BTreeSet<_>>() {
                *claims.entry(ip).or_default() += 1;
            }
        }
        // For each subnet, how many machines are on it and the slowest of their best links to it.
        let mut subnets: HashMap<IpNet, (usize, u32)> = HashMap::new();
        for machine in &mut machines {
            machine.addresses.retain(|address| claims[&address.net.addr()] == 1 && !address.net.addr().is_loopback());
            machine.addresses.sort_by_key(|address| (address.net.trunc(), Reverse(address.speed)));
            for links in machine.addresses.chunk_by(|a, b| a.net.trunc() == b.net.trunc()) {
                let (members, slowest) = subnets.entry(links[0].net.trunc()).or_insert((0, u32::MAX));
                *members += 1;
                *slowest = links[0].speed.min(*slowest);
            }
        }
        // IPv4 sorts before IPv6.
        let count = machines.len();
        let merit = |subnet: IpNet| {
            let (members, speed) = subnets[&subnet];
            (members < count, Reverse(speed), Reverse(members), subnet)
        };
        for machine in &mut machines {
            machine.addresses.sort_by_key(|address| merit(address.net.trunc()));
        }
        let mut common: Vec<IpNet> = subnets.iter().filter(|(_, seen)| seen.0 == count).map(|(net, _)| *net).collect();
        common.sort_by_key(|&subnet| merit(subnet));
        Self { machines, machine_of_node, common }
    }

    /// Whether all nodes are one machine, and so need no network.
    pub fn one_machine(&self) -> bool {
        self.machines.len() <= 1
    }

    /// What `node` is to try: nothing where its peer has no choice.
    pub fn probe(&self, node: usize) -> Option<Probe> {
        self.check(node).map(|(_, probe)| probe).filter(|probe| probe.addresses.len() > 1)
    }

    /// The peer of `node` in the ring, and all of its addresses.
    pub fn check(&self, node: usize) -> Option<(usize, Probe)> {
        let machine = self.machine_of_node[node];
        let peer = &self.machines[(machine + 1) % self.machines.len()];
        let (port, token) = peer.beacon?;
        let addresses = peer.addresses.iter().map(|address| SocketAddr::new(address.net.addr(), port));
        (!self.one_machine() && self.machines[machine].node == node)
            .then(|| (peer.node, Probe { addresses: addresses.collect(), token }))
    }

    /// Chooses an address for each node, given what each node's probe found.
    pub fn choose(&self, reaches: &[&[Reach]]) -> Vec<Option<Choice>> {
        let count = self.machines.len();
        let found = |machine: usize| reaches[self.machines[(machine + count - 1) % count].node];
        // A machine that was reached nowhere is behind a firewall, which says nothing about any one network.
        let tested = |machine: usize| found(machine).contains(&Reach::Reached);
        let viable = |machine: usize| {
            let addresses = self.machines[machine].addresses.iter().enumerate();
            let verdicts = if tested(machine) { found(machine) } else { &[] };
            addresses.filter(move |(index, _)| verdicts.get(*index) != Some(&Reach::Failed)).map(|(_, address)| address)
        };
        let on = |machine: usize, subnet: IpNet| viable(machine).find(|address| address.net.trunc() == subnet);
        let mut working =
            self.common.iter().copied().filter(|&net| (0..count).all(|machine| on(machine, net).is_some()));
        let subnet = if (0..count).any(tested) {
            working.next()
        } else {
            // With nothing tested, the network that logins came in on is at least known to carry traffic.
            let addresses = || self.machines.iter().flat_map(|machine| &machine.addresses);
            working.min_by_key(|&subnet| !addresses().any(|address| address.login && address.net.trunc() == subnet))
        };

        let choose = |machine: usize| {
            let best = || viable(machine).min_by_key(|address| !tested(machine) && !address.login);
            let address = subnet.and_then(|subnet| on(machine, subnet)).or_else(best)?.clone();
            let basis = match self.machines[machine].addresses.len() {
                1 => Basis::Only,
                _ if tested(machine) => Basis::Tested,
                _ => Basis::Guessed,
            };
            Some(Choice { address, basis })
        };
        self.machine_of_node.iter().map(|&machine| if self.one_machine() { None } else { choose(machine) }).collect()
    }
}
