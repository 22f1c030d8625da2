//! The hosts of a job, from hostfiles, `--host` lists and schedulers' allocations.

mod choose;
mod entry;
mod file;
mod list;
pub mod range;
mod scheduler;
mod slurm;

pub(crate) use choose::{HostSource, choose};
pub use file::parse_hostfile;
pub(crate) use scheduler::detect as detect_scheduler;
pub(crate) use slurm::adopt as adopt_slurm;
pub use slurm::expand_counts;
