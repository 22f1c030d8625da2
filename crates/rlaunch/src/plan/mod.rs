//! Shows a job's plan, as a table or as JSON.

pub mod columns;
mod json;
mod table;

use rlaunch_bind::NodePlan;

pub use json::json;
pub use table::table;

/// One node's part of the plan.
#[derive(Debug)]
pub struct Node<'a> {
    /// Its name.
    pub host: &'a str,
    /// Its ranks, ascending.
    pub ranks: &'a [u32],
    /// Their bindings.
    pub plan: &'a NodePlan,
}
