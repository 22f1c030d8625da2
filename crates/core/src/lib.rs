//! Placement, the ranks' environment, the wire format and the job's state machine.
//!
//! Nothing here touches files, sockets, the environment or the clock: callers hand in values and
//! carry out what comes back.

pub mod env;
#[cfg(test)]
mod fixture;
pub mod job;
pub mod layout;
pub mod lines;
pub mod network;
pub mod notes;
pub mod place;
pub mod signal;
pub mod wire;
