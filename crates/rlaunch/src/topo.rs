//! `rlaunch topo`: draws a node.

use std::io::{ErrorKind, Write};
use std::path::Path;

use rlaunch_bind::{Core, IdSet, Place, Topology, gpu_shares};

use crate::exit::{Failure, HOST, USAGE};
use crate::plan::columns::{align, counted};
use crate::say;

/// Draws this node, or the one recorded in `file`.
pub fn run(file: Option<&Path>) -> Result<u8, Failure> {
    let name = file.map_or_else(host_name, |file| file.display().to_string());
    let topology = read(file, true)?;
    topology.warnings.iter().for_each(|warning| say::warning(warning));
    match std::io::stdout().write_all(draw(&name, &topology).as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(HOST, format!("cannot print: {error}")))
        }
        _ => Ok(0),
    }
}

/// This node's name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The machine recorded in `file`, or else this node, with its GPUs if `gpus`.
pub fn read(file: Option<&Path>, gpus: bool) -> Result<Topology, Failure> {
    match file {
        Some(file) => rlaunch_probe::load(file).map_err(|error| Failure::new(USAGE, error)),
        None => match rlaunch_probe::discover(gpus, None) {
            Ok(node) => Ok(node.topology),
            Err(error) => Err(Failure::new(HOST, format!("{}: {error}", host_name()))),
        },
    }
}

/// A line of the drawing, with those that hang from it.
struct Branch {
    cells: [String; 4],
    children: Vec<Branch>,
}

impl Branch {
    fn of_cores(name: String, cores: &[Core], children: Vec<Self>) -> Self {
        let cpus = IdSet::union(cores.iter().map(|core| &core.cpus));
        Self { cells: [name, counted(cores.len(), "core"), format!("CPUs {cpus}"), String::new()], children }
    }

    fn flatten(branches: Vec<Self>, stem: &str, rows: &mut Vec<[String; 4]>) {
        let count = branches.len();
        for (position, Self { mut cells, children }) in branches.into_iter().enumerate() {
            let (fork, below) = if position + 1 == count { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            cells[0] = format!("{stem}{fork}{}", cells[0]);
            rows.push(cells);
            Self::flatten(children, &format!("{stem}{below}"), rows);
        }
    }
}

fn draw(name: &str, topology: &Topology) -> String {
    let mut devices = devices(topology);
    let mut take = |belongs: &dyn Fn(&Place) -> bool| -> Vec<Branch> {
        devices.extract_if(.., |(place, _)| belongs(place)).map(|(_, branch)| branch).collect()
    };
    let mut branches = Vec::new();
    for package in topology.cores.chunk_by(|a, b| a.package == b.package) {
        let only_here = IdSet::from_iter([package[0].package]);
        let mut children = Vec::new();
        for cores in package.chunk_by(|a, b| a.numa == b.numa) {
            let node: IdSet = cores[0].numa.into_iter().collect();
            let name = if node.is_empty() { "no memory".into() } else { format!("NUMA {node}") };
            children.push(Branch::of_cores(
                name,
                cores,
                take(&|place| place.packages == only_here && place.numa == node),
            ));
        }
        children.extend(take(&|place| place.packages == only_here));
        branches.push(Branch::of_cores(format!("package {only_here}"), package, children));
    }
    let packages = branches.len();
    for (name, children) in [("place unknown", take(&|place| place.cpus.is_empty())), ("elsewhere", take(&|_| true))] {
        if !children.is_empty() {
            branches.push(Branch { cells: [name, "", "", ""].map(String::from), children });
        }
    }
    let numa_nodes: IdSet = topology.cores.iter().filter_map(|core| core.numa).collect();
    let counts = [
        counted(packages, "package"),
        counted(numa_nodes.len(), "NUMA node"),
        counted(topology.cores.len(), "core"),
        counted(topology.cpus().len(), "CPU"),
        counted(topology.gpus.iter().filter(|gpu| gpu.withheld.is_none()).count(), "usable GPU"),
        counted(topology.nics.len(), "fabric NIC"),
    ];
    let mut rows = Vec::new();
    Branch::flatten(branches, "", &mut rows);
    format!("{}: {}\n{}", say::inert(name), counts.join(", "), align("", &rows))
}

fn devices(topology: &Topology) -> Vec<(&Place, Branch)> {
    let leaf = |cells| Branch { cells, children: Vec::new() };
    let gpus = topology.gpus.iter().zip(gpu_shares(topology)).map(|(gpu, share)| {
        let name = gpu.index.map_or_else(|| "GPU".into(), |index| format!("GPU {index}"));
        let cpus = if share.is_empty() { String::new() } else { format!("CPUs {share}") };
        let withheld = gpu.withheld.map(|why| why.to_string());
        let exclusive = gpu.exclusive.then(|| "exclusive mode".to_owned());
        let about: Vec<_> = [gpu.model.clone(), withheld, exclusive].into_iter().flatten().collect();
        (&gpu.place, leaf([name, gpu.bus_id.clone().unwrap_or_default(), cpus, about.join(", ")]))
    });
    let nics = topology.nics.iter().map(|nic| {
        let state = if nic.up { "up" } else { "down" };
        (&nic.place, leaf([format!("NIC {}", nic.name), state.into(), String::new(), String::new()]))
    });
    gpus.chain(nics).collect()
}
