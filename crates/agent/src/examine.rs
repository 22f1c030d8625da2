//! The checks of `rlaunch doctor` that need only one node.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use data_encoding::HEXLOWER;
use rlaunch_bind::Withheld;
use rlaunch_core::env::{self, Environment};
use rlaunch_core::wire::{Findings, Probe, Setup};
use rustix::process::{Resource, getrlimit};
use sha2::{Digest, Sha256};

use crate::folders::Folders;
use crate::node::Node;
use crate::{cuda, libraries, limits, program, survey};

/// Checks all it can, whatever it finds. `node` is missing if the machine could not be read.
pub async fn examine(setup: &Setup, node: Option<&Node>, folders: &Folders, probe: Option<Probe>) -> Findings {
    let mut findings = Findings::default();
    if let Some(probe) = probe {
        findings.reach = survey::probe(&probe).await;
    }
    findings.faults.extend(folders.create().err().map(|error| format!("{error}; make room there, or set TMPDIR")));

    let own: Environment = std::env::vars_os().collect();
    for (index, wanted) in (0..).zip(&setup.programs) {
        let mut folder = Path::new(&wanted.folder);
        if let Err(fault) = program::check_folder(folder) {
            // A launch that preloads files makes the folder.
            findings.faults.extend(setup.preloads.is_empty().then_some(fault.text));
            folder = Path::new("/");
        }
        let preloaded = setup.preloads.iter().any(|preload| preload.program == Some(index));
        if let Some(name) = wanted.argv.first().filter(|_| !preloaded) {
            let environment = env::shared(setup, wanted, &own);
            let checked = program::find(name, folder, &environment).and_then(|file| {
                findings.programs.push((name.display().to_string(), digest(&file)));
                program::check_interpreter(&file, folder)?;
                libraries::resolve(&file, folder, &environment)
            });
            match checked {
                Ok(libraries) => findings.mpi.extend(libraries.iter().filter_map(|library| mpi(library))),
                Err(fault) => findings.faults.push(fault.text),
            }
        }
    }

    let wanted = limits::fit(&setup.limits).0.into_iter().find(|&(resource, _)| resource == Resource::Memlock);
    findings.locked_memory = wanted.map_or_else(|| getrlimit(Resource::Memlock), |(_, limit)| limit).current;
    if let (Some(node), Some(program)) = (node, setup.programs.first()) {
        examine_gpus(node, env::shared(setup, program, &own), &mut findings);
    }
    findings
}

fn examine_gpus(node: &Node, mut environment: Environment, findings: &mut Findings) {
    for gpu in &node.topology.gpus {
        let remedy = match gpu.withheld {
            Some(Withheld::Prohibited) => "have root run `nvidia-smi -c DEFAULT`",
            Some(Withheld::Unpartitioned) => "have root create MIG instances, or switch MIG off",
            // Masks and cgroups hide GPUs on purpose.
            _ => continue,
        };
        findings.faults.extend(gpu.withheld.map(|why| format!("GPU {} is {why}; {remedy}", gpu.reference().index)));
    }
    findings.driver = node.driver().map(Into::into);
    let usable = node.topology.gpus.iter().filter(|gpu| node.gpus.iter().any(|usable| usable.key == gpu.key));
    let mask: Vec<&str> = usable.map(|gpu| gpu.entry.as_str()).collect();
    if findings.driver.is_some() && !mask.is_empty() {
        environment.insert("CUDA_VISIBLE_DEVICES".into(), mask.join(",").into());
        environment.entry("CUDA_DEVICE_ORDER".into()).or_insert("PCI_BUS_ID".into());
        match cuda::trial(&environment) {
            Ok(contexts) => findings.contexts = contexts,
            Err(text) => findings.faults.push(text),
        }
    }
}

/// The name and the digest of `library`, if it is an MPI.
fn mpi(library: &Path) -> Option<(String, String)> {
    let name = library.file_name()?.to_str()?;
    ["libmpi.so", "libmpich.so"].iter().any(|start| name.starts_with(start)).then(|| (name.into(), digest(library)))
}

/// The start of a file's SHA-256, as `sha256sum` prints it.
fn digest(file: &Path) -> String {
    let hash = || -> io::Result<String> {
        let (mut reader, mut hash) = (BufReader::with_capacity(1 << 18, File::open(file)?), Sha256::new());
        while let block @ [_, ..] = reader.fill_buf()? {
            let length = block.len();
            hash.update(block);
            reader.consume(length);
        }
        Ok(HEXLOWER.encode(&hash.finalize()[..6]))
    };
    hash().unwrap_or_else(|_| "unreadable".into())
}
