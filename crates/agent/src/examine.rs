//! The checks of `rlaunch doctor` that need only one node.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use data_encoding::HEXLOWER;
use rlaunch_bind::{Busy, Withheld, bind};
use rlaunch_core::env::{self, Environment};
use rlaunch_core::wire::{Findings, Probe, Setup};
use rustix::process::{Resource, getrlimit};
use sha2::{Digest, Sha256};

use crate::folders::Folders;
use crate::node::Node;
use crate::prepare::Runnable;
use crate::{cuda, limits, program, survey};

/// Checks all it can, whatever it finds. `node` is missing if the machine could not be read.
pub async fn examine(
    setup: &Setup,
    node: Option<&Node>,
    folders: &Folders,
    ranks: u32,
    probe: Option<Probe>,
) -> Findings {
    let mut findings = Findings::default();
    if let Some(probe) = probe {
        findings.reach = survey::probe(&probe).await;
    }
    findings.faults.extend(folders.create().err().map(|error| format!("{error}; make room there, or set TMPDIR")));
    let binding = node.filter(|_| ranks > 0).map(|node| bind(&node.topology, &setup.policy, ranks, &Busy::new()));
    findings.faults.extend(binding.and_then(Result::err).map(|error| error.to_string()));
    if let Some(library) = setup.pmix_lib.as_ref().map(Path::new).filter(|file| file.is_absolute() && !file.exists()) {
        findings.faults.push(format!("{} was not found; correct --pmix-lib, or leave it out", library.display()));
    }

    let own: Environment = std::env::vars_os().collect();
    for (index, wanted) in setup.programs.iter().enumerate() {
        let mut folder = Path::new(&wanted.folder);
        let needs_folder =
            |word: &std::ffi::OsString| Path::new(word).is_relative() && word.as_encoded_bytes().contains(&b'/');
        if let Err(fault) = program::check_folder(folder) {
            findings.faults.push(fault.text);
            if wanted.script().is_some() || wanted.argv.first().is_some_and(needs_folder) {
                continue;
            }
            folder = Path::new("/");
        }
        match (!wanted.argv.is_empty()).then(|| Runnable::find(setup, index, folder, &own, folders)) {
            Some(Ok(runnable)) => {
                let described =
                    |(name, file): (String, &Path)| (name, format!("{} (SHA-256 {})", file.display(), digest(file)));
                findings.files.extend(runnable.essentials(folders).map(described));
                let script =
                    wanted.script().map(|at| (wanted.argv[at].display().to_string(), folder.join(&wanted.argv[at])));
                findings.files.extend(script.map(|(name, file)| described((name, &file))));
            }
            Some(Err(fault)) => findings.faults.push(fault.text),
            None => {}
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
