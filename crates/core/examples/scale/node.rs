//! A simulated node with 8 GPUs, 64 cores and two networks, whose ranks start MPI and end.

use std::net::Ipv4Addr;

use bytes::BytesMut;
use ipnet::IpNet;
use rlaunch_bind::{Busy, Core, Gpu, IdSet, NodePlan, Place, Policy, Topology};
use rlaunch_core::network::{Address, Reach, Survey};
use rlaunch_core::place::Capacity;
use rlaunch_core::wire::{Decoder, Exit, Frame, FromAgent, Inventory, Prepared, Remains, ToAgent};
use tokio_util::codec::Decoder as _;

use crate::Result;

pub const RANKS: u32 = 8;
const CORES: u32 = 64;

/// The exchange of start-up data, and the empty fences that end `MPI_Init` and `MPI_Finalize`.
const FENCES: u8 = 3;

/// What the binder makes of such a node.
pub fn plan() -> Result<NodePlan> {
    let share = CORES / RANKS;
    let core = |cpu| Core { cpus: [cpu].into_iter().collect(), package: 0, numa: Some(cpu / share), l3: None };
    let gpu = |index: u32| {
        let cpus: IdSet = (index * share..(index + 1) * share).collect();
        let place =
            Place { cpus, packages: (0..1).collect(), numa: [index].into_iter().collect(), path: vec![0, index] };
        let bus_id = format!("0000:{index}1:00.0");
        Gpu {
            index: Some(index),
            entry: index.to_string(),
            key: bus_id.clone(),
            bus_id: Some(bus_id),
            place,
            ..Gpu::default()
        }
    };
    let (cores, gpus) = ((0..CORES).map(core).collect(), (0..RANKS).map(gpu).collect());
    let topology = Topology { cores, gpus, memory: (0..RANKS).collect(), ..Topology::default() };
    Ok(rlaunch_bind::bind(&topology, &Policy::default(), RANKS, &Busy::new())?)
}

pub struct Node<'a> {
    number: usize,
    /// How many nodes the job has.
    count: usize,
    /// The size of each node's start-up data.
    part: usize,
    plan: &'a NodePlan,
    fences: u8,
    /// How much of this fence's result has come.
    gathered: usize,
}

impl<'a> Node<'a> {
    pub fn new(number: usize, count: usize, part: usize, plan: &'a NodePlan) -> Self {
        Self { number, count, part, plan, fences: 0, gathered: 0 }
    }

    pub fn has_finished(&self) -> bool {
        self.fences == FENCES
    }

    /// Appends the bytes that an agent answers `frame` with.
    pub fn answer(&mut self, frame: &Frame, bytes: &mut Vec<u8>) -> Result<()> {
        let first = self.number as u32 * RANKS;
        let ranks = first..first + RANKS;
        let messages = match self.decode(frame)? {
            ToAgent::Setup(_) => vec![FromAgent::Inventory(self.inventory())],
            ToAgent::Prepare { probe, .. } => {
                let reach = probe.map_or_else(Vec::new, |probe| vec![Reach::Reached; probe.addresses.len()]);
                let plan = self.plan.clone();
                vec![FromAgent::Prepared(Prepared {
                    plan,
                    found: Vec::new(),
                    free_gpus: RANKS,
                    master_port: Some(29500),
                    reach,
                })]
            }
            ToAgent::Start(_) => ranks.map(|rank| FromAgent::Joined { rank }).chain([self.fence()]).collect(),
            ToAgent::Gathered { last, data, .. } => {
                if data.iter().zip(self.gathered..).any(|(&byte, at)| byte != (at / self.part) as u8) {
                    return Err("the start-up data came out of order".into());
                }
                self.gathered += frame.bulk.len();
                if !last {
                    return Ok(());
                }
                if std::mem::take(&mut self.gathered) != self.count * self.share() {
                    return Err("the start-up data has the wrong length".into());
                }
                self.fences += 1;
                if self.has_finished() {
                    let exits = ranks.map(|rank| FromAgent::Exited { rank, exit: Exit::Code(0), stopped: false });
                    exits.chain([FromAgent::Finished(Remains::default())]).collect()
                } else {
                    vec![self.fence()]
                }
            }
            _ => Vec::new(),
        };
        bytes.extend(messages.into_iter().map(Frame::new).flat_map(|frame| [frame.head, frame.bulk].concat()));
        Ok(())
    }

    /// Node 0 reads every byte. The others skip bulk data, of which they get half a terabyte in the largest job.
    fn decode(&self, frame: &Frame) -> Result<ToAgent> {
        let mut bytes = BytesMut::from(&frame.head[..]);
        if self.number == 0 {
            bytes.extend_from_slice(&frame.bulk);
        } else {
            bytes[..4].copy_from_slice(&u32::try_from(frame.head.len() - 4)?.to_be_bytes());
        }
        Ok(Decoder::default().decode(&mut bytes)?.ok_or("a frame is incomplete")?)
    }

    /// The size of each node's part in this fence.
    fn share(&self) -> usize {
        if self.fences == 0 { self.part } else { 0 }
    }

    fn fence(&self) -> FromAgent {
        FromAgent::Gather {
            key: vec![self.fences].into(),
            nodes: None,
            data: vec![self.number as u8; self.share()].into(),
        }
    }

    fn inventory(&self) -> Inventory {
        let address = |(network, interface, speed): (u8, &str, u32)| {
            let own = Ipv4Addr::from_bits(Ipv4Addr::new(10, network, 0, 1).to_bits() + self.number as u32);
            Address { interface: interface.into(), net: IpNet::new_assert(own.into(), 16), speed, login: network == 0 }
        };
        let addresses = [(0, "eth0", 10_000), (1, "ib0", 200_000)].map(address).into();
        let survey = Survey { stack: format!("{:036}", self.number), addresses, beacon: Some((40_000, u64::MAX)) };
        let (capacity, processors) =
            (Capacity { cores: CORES, gpus: RANKS, free_gpus: RANKS }, (survey.stack.clone(), (0..CORES).collect()));
        Inventory { capacity, fabric: true, survey, processors }
    }
}
