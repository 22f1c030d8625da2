//! Runs a job.

use crate::exit::Failure;

/// Runs the job to its end.
pub fn run(_spec: &rlaunch_spec::JobSpec) -> Result<u8, Failure> {
    Ok(0)
}
