//! The variables that tell a rank who it is, as each launcher would.

use std::ffi::OsStr;

use rlaunch_bind::{Binding, NodePlan};

use super::{Environment, frameworks, slurm};
use crate::layout::Layout;
use crate::wire::{Setup, Start};

/// One rank in its job.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    /// The job.
    pub setup: &'a Setup,
    /// Where its ranks are.
    pub layout: &'a Layout,
    /// This attempt of it.
    pub start: &'a Start,
    /// The bindings of the rank's node.
    pub plan: &'a NodePlan,
    /// The rank's number in the job.
    pub rank: u32,
    /// Its number on its node.
    pub local_rank: u32,
}

impl Identity<'_> {
    /// The number of its node.
    pub fn node(&self) -> u32 {
        self.layout.node_of_rank[self.rank as usize]
    }

    /// The number of ranks on its node.
    pub fn local_size(&self) -> u32 {
        self.plan.ranks.len() as u32
    }

    /// What it is bound to.
    pub fn binding(&self) -> &Binding {
        &self.plan.ranks[self.local_rank as usize]
    }
}

/// Sets variables in a rank's environment, each as firmly as it should be.
pub(super) struct Setter<'a> {
    environment: &'a mut Environment,
    explicit: &'a super::Variables,
}

impl Setter<'_> {
    /// Sets a fact about the job, whatever the user set.
    pub fn fact(&mut self, name: &str, value: impl ToString) {
        self.environment.insert(name.into(), value.to_string().into());
    }

    /// Sets a variable over an inherited value, but not over one given with `-x`.
    pub fn choice(&mut self, name: &str, value: impl ToString) {
        if self.explicit.iter().all(|(given, _)| given != name) {
            self.fact(name, value);
        }
    }

    /// Sets a variable that has no value yet.
    pub fn default(&mut self, name: &str, value: impl ToString) {
        if !self.has(name) {
            self.fact(name, value);
        }
    }

    /// Whether a variable has a value.
    pub fn has(&self, name: &str) -> bool {
        self.environment.contains_key(OsStr::new(name))
    }
}

/// Turns the environment that a program's ranks share into that of one of them.
pub fn identify(environment: &mut Environment, identity: &Identity<'_>) {
    let &Identity { setup, layout, start, plan, rank, local_rank } = identity;
    for name in &plan.unset {
        environment.remove(OsStr::new(name));
    }
    let mut set = Setter { environment, explicit: &setup.programs[layout.app_of(rank)].variables };

    set.fact("RLAUNCH_JOB_ID", &setup.job);
    set.fact("RLAUNCH_ATTEMPT", start.attempt);
    set.fact("RLAUNCH_NODE_RANK", identity.node());
    set.fact("OMPI_UNIVERSE_SIZE", layout.universe);
    let numbers: [(u32, &[&str]); 4] = [
        (rank, &["RLAUNCH_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"]),
        (layout.size(), &["RLAUNCH_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"]),
        // Open MPI's "node rank" counts the ranks within a node.
        (
            local_rank,
            &["RLAUNCH_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID"],
        ),
        (identity.local_size(), &["RLAUNCH_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"]),
    ];
    for (value, names) in numbers {
        names.iter().for_each(|name| set.fact(name, value));
    }
    // No key is ever typed on a rank's terminal.
    if setup.terminals[0].is_some() {
        ["PAGER", "GIT_PAGER"].into_iter().for_each(|name| set.choice(name, "cat"));
    }
    // Python and gfortran buffer a pipe's output, and lose it when the rank is killed.
    set.default("PYTHONUNBUFFERED", 1);
    set.default("GFORTRAN_UNBUFFERED_PRECONNECTED", "y");
    for (name, value) in &identity.binding().variables {
        set.fact(name, value);
    }
    for (name, value) in &identity.binding().defaults {
        set.default(name, value);
    }
    frameworks::identify(&mut set, identity);
    slurm::identify(&mut set, identity);
}
