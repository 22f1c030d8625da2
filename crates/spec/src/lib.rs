//! Turns command lines, settings and hostfiles into the description of a job.
//!
//! Nothing here touches files or the environment: callers hand in their contents, as [`Surroundings`].
//! Data flows one way: [`CommandLine::parse`], then [`Settings::gather`], then [`resolve`].

mod error;
mod gpu_mask;
pub mod hosts;
mod job;
pub mod options;
mod resolve;
mod settings;
mod surroundings;
#[cfg(test)]
mod tests;

pub use error::{Origin, Problem, SpecError};
pub use hosts::range::fold as fold_hosts;
pub use job::*;
pub use options::CommandLine;
pub use resolve::resolve;
pub use settings::Settings;
pub use surroundings::{MAX_FILE_BYTES, Surroundings};
