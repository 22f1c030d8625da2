//! Shows a job's plan, as a table or as JSON.

use std::io::{self, Write};

use rlaunch_bind::NodePlan;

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

/// Writes the table for people.
pub fn table(_out: &mut impl Write, _nodes: &[Node<'_>]) -> io::Result<()> {
    Ok(())
}

/// Writes the JSON object for programs.
pub fn json(_out: &mut impl Write, _nodes: &[Node<'_>]) -> io::Result<()> {
    Ok(())
}
