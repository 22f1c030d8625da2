//! Turns command lines, settings and hostfiles into the description of a job.
//!
//! Nothing here touches files or the environment: callers hand in their contents.

mod job;

pub use job::*;
