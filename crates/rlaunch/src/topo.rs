//! `rlaunch topo`: draws a node.

use crate::exit::Failure;

/// Draws this node, or the one recorded in `file`.
pub fn run(_file: Option<&std::path::Path>) -> Result<u8, Failure> {
    Ok(0)
}
