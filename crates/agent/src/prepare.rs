//! Does everything that can go wrong before ranks start, so that a bad node fails the job with none started.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use rlaunch_bind::{Busy, NodePlan, bind};
use rlaunch_core::env::{self, Environment};
use rlaunch_core::layout::Layout;
use rlaunch_core::wire::{Fault, FaultKind, Goal, Prepared, Setup};
use rustix::process::{Resource, Rlimit};

use crate::folders::Folders;
use crate::lease::Lease;
use crate::node::Node;
use crate::{libraries, limits, preload, program, survey};

/// This node's part of a job, ready to start any number of times.
#[derive(Debug)]
pub struct Part {
    pub layout: Layout,
    /// This node's number in the layout.
    pub node: u32,
    /// Its ranks, ascending.
    pub ranks: Vec<u32>,
    pub plan: NodePlan,
    /// The programs that run here, by index.
    pub programs: BTreeMap<usize, Runnable>,
    pub limits: Vec<(Resource, Rlimit)>,
    pub lease: Lease,
}

/// A program that has been found.
#[derive(Debug)]
pub struct Runnable {
    pub file: PathBuf,
    pub libraries: Vec<PathBuf>,
    /// What its ranks' environments have in common.
    pub environment: Environment,
}

impl Runnable {
    /// Finds and checks the program with this index, to run in `folder`.
    pub fn find(
        setup: &Setup,
        index: usize,
        folder: &Path,
        node: &Environment,
        folders: &Folders,
    ) -> Result<Self, Fault> {
        let wanted = &setup.programs[index];
        let environment = env::shared(setup, wanted, node);
        let file = match setup.preloads.iter().find(|preload| preload.is_program && preload.program == index) {
            Some(preload) => preload::destination(preload, setup, folders),
            None => program::find(&wanted.argv[0], folder, &environment)?,
        };
        program::check_interpreter(&file, folder)?;
        wanted.script().map_or(Ok(()), |at| program::check_script(wanted.argv[at].as_ref(), folder))?;
        Ok(Self { libraries: libraries::resolve(&file, folder, &environment)?, file, environment })
    }

    /// The files that should be the same on every node, by name: the program unless it was copied, and its MPI.
    pub fn essentials(&self, folders: &Folders) -> impl Iterator<Item = (String, &Path)> {
        let name = |file: &Path| file.file_name().unwrap_or_default().display().to_string();
        let is_mpi =
            move |file: &&PathBuf| ["libmpi.so", "libmpich.so"].iter().any(|start| name(file).starts_with(start));
        let program = (!self.file.starts_with(&folders.files)).then_some(&self.file);
        program.into_iter().chain(self.libraries.iter().filter(is_mpi)).map(move |file| (name(file), file.as_path()))
    }
}

/// Binds and checks the ranks of node `number`.
pub async fn prepare(
    setup: &Setup,
    node: &Node,
    folders: &Folders,
    layout: Layout,
    number: u32,
) -> Result<(Part, Prepared), Fault> {
    let ranks = layout.ranks_on(number);
    let mut programs = BTreeMap::new();
    if setup.goal == Goal::Run {
        folders.create().map_err(|error| Fault::new(FaultKind::Host, error))?;
        for &rank in &ranks {
            if let Entry::Vacant(entry) = programs.entry(layout.app_of(rank)) {
                let folder = Path::new(&setup.programs[*entry.key()].folder);
                program::check_folder(folder)?;
                let runnable = Runnable::find(setup, *entry.key(), folder, &node.environment, folders)?;
                entry.insert(runnable);
            }
        }
    }

    let bind = |busy: &Busy| bind(&node.topology, &setup.policy, ranks.len() as u32, busy);
    let bound = match node.gpus.is_empty() {
        true => bind(&Busy::new()).map(|plan| (Lease::default(), plan, Busy::new())),
        false => Lease::take(&setup.job, &node.computing(), setup.goal == Goal::Run, bind).await,
    };
    let (lease, mut plan, busy) = bound.map_err(|error| Fault::new(FaultKind::Usage, error))?;
    if node.is_recorded() {
        plan.unpin();
    }
    let (limits, warnings) = limits::fit(&setup.limits);
    plan.warnings.extend(warnings);

    let master_port = match setup.master_port {
        None if number == 0 => Some(survey::free_port().map_err(|error| Fault::new(FaultKind::Host, error))?),
        chosen => chosen,
    };
    let essentials = programs.values().flat_map(|runnable| runnable.essentials(folders));
    let found = essentials.map(|(name, file)| (name, file.display().to_string())).collect();
    let prepared =
        Prepared { found, plan: plan.clone(), free_gpus: node.free_gpus(&busy), master_port, reach: Vec::new() };
    Ok((Part { layout, node: number, ranks, plan, programs, limits, lease }, prepared))
}
