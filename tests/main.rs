//! Tests of the `rlaunch` binary against real sshd, real MPIs and real Slurm.

mod binding;
mod cli;
mod frameworks;
mod job;
mod mpi;
mod ssh;
mod support;
