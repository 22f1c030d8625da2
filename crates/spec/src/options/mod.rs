//! The options, their spellings in other launchers, and the command line that carries them.

mod command_line;
pub mod help;
mod mca;
mod peers;
pub(crate) mod table;
pub(crate) mod value;

use std::ffi::OsString;

pub use command_line::{CommandLine, Part};
pub(crate) use mca::{from_variables as peer_variables, translate as translate_mca};
pub use peers::peer_spellings;
pub use table::{GROUPS, Key, Opt, Takes, all};

use crate::Origin;

/// An option with its value, from whichever source. A switch that is on has the value `true`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    /// The option.
    pub key: Key,
    /// Its value, not yet checked.
    pub value: OsString,
    /// Where it was given.
    pub origin: Origin,
}
