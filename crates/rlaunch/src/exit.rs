//! Exit statuses, and the failure that carries one to `main`.

use std::fmt::Display;

pub use rlaunch_core::job::status::*;

use crate::say;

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
