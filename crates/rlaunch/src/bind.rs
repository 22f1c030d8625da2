//! `rlaunch bind`: binds one rank of another launcher.

use crate::exit::Failure;

/// Binds this rank and execs its program.
pub fn run(_request: crate::cli::BindRequest) -> Result<u8, Failure> {
    Ok(0)
}
