//! Tests of the `rlaunch` binary against real sshd, real MPIs and real Slurm.

mod binding;
mod cli;
mod daemon;
mod doctor;
mod faults;
mod frameworks;
mod job;
mod mpi;
mod slurm;
mod ssh;
mod support;
