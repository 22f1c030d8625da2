//! Exit statuses, and the failure that carries one to `main`.

use std::fmt::Display;

use crate::say;

/// A bad command line, hostfile or setting.
pub const USAGE: u8 = 2;
/// `--timeout` passed.
pub const TIMEOUT: u8 = 124;
/// A host could not be reached, prepared or kept.
pub const HOST: u8 = 125;
/// The program cannot be run.
pub const CANNOT_RUN: u8 = 126;
/// The program or one of its libraries was not found.
pub const NOT_FOUND: u8 = 127;

/// Why a command ends early.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// A failure that ends the command with `status`.
    pub fn new(status: u8, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    /// Tells the user, and gives the status to exit with.
    pub fn report(self) -> u8 {
        say::error(&self.message);
        self.status
    }
}
