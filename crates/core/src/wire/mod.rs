//! What the launcher and an agent say to each other.
//!
//! The agent prints [`GREETING`]; after that both sides send frames. A launch goes:
//!
//! | Launcher | Agent |
//! |---|---|
//! | `Setup` | `Inventory` |
//! | `File`..., `Layout`, `Prepare` | `Prepared` |
//! | `Start` | `Output`, MPI start-up and `Exited` as they happen, then `Finished` |
//!
//! `doctor` follows the inventory with `Examine`, and an `Errand` takes the place of all this.
//!
//! An agent may answer anything with `Fault`. Closing its input ends its ranks and then the agent.

mod errand;
mod frame;
mod from_agent;
mod to_agent;

use std::time::Duration;

use rlaunch_spec::Lifetime;

pub use errand::*;
pub use frame::{Decoder, Frame, MAX_FRAME, Message, WireError};
pub use from_agent::*;
pub use to_agent::*;

/// An agent's first line. The number changes whenever any message does.
pub const GREETING: &str = "rlaunch agent, protocol 1\n";

/// The most bulk data that goes in one message, so that heartbeats get their turn.
pub const CHUNK: usize = 1 << 20;

/// The time between heartbeats.
pub fn beat(node_timeout: Duration) -> Duration {
    (node_timeout / 10).clamp(Duration::from_millis(10), Duration::from_secs(3))
}

/// How much of a node's output `window` a message with `length` bytes of output takes up.
///
/// No message takes more than half, so that credit which the launcher is still saving up cannot hold one back.
pub fn cost(length: usize, window: u32) -> u32 {
    (length + 64).min(window as usize / 2) as u32
}

/// How long either side bears the other's silence. It is longer until ranks have `started`, since an agent cannot
/// answer while it wakes GPUs or reads a program from a cold file server.
pub fn patience(lifetime: Lifetime, started: bool) -> Duration {
    lifetime.node_timeout.saturating_add(if started { Duration::ZERO } else { lifetime.connect_timeout })
}
