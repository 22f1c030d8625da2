//! A job from start to end: placement, environment, network, streams, endings and reports.

mod endings;
mod environment;
mod launch;
mod leases;
mod network;
mod preload;
mod reports;
mod scale;
mod streams;

use crate::support::Lab;

/// A lab whose file `slaves` gives each node two slots.
fn cluster(nodes: usize) -> Lab {
    let lab = Lab::start(nodes);
    lab.hostfile("slaves", 2);
    lab
}
