//! The variables that fit MPI and the other communication libraries to a node and a job.
//!
//! `site` reads what the node and its settings files say; `open_mpi` and `network` decide, as pure functions.

mod network;
mod open_mpi;
mod site;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use self::site::Site;
pub use self::site::{has_fabric, open_mpi_library};

/// What decides the settings of MPI and the other communication libraries on one node.
#[derive(Debug)]
pub struct Conditions<'a> {
    /// The ranks' environment so far. What is set here wins.
    pub environment: &'a std::collections::BTreeMap<OsString, OsString>,
    /// The program's file.
    pub program: &'a std::path::Path,
    /// The shared libraries that it loads at start, as the loader resolves them. Empty for a script.
    pub libraries: &'a [PathBuf],
    /// Whether any node of the job has a fabric, by [`has_fabric`].
    pub fabric: bool,
    /// Whether more ranks run on this node's CPUs than there are CPUs.
    pub crowded: bool,
    /// The interface and address for this node's TCP traffic, if one was chosen.
    pub network: Option<(&'a str, std::net::IpAddr)>,
    /// Whether the user chose that network with `--iface`.
    pub network_forced: bool,
    /// A private folder in memory for shared segments, removed with the job.
    pub shared_memory: &'a std::path::Path,
}

impl Conditions<'_> {
    fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(OsStr::new(name)).map(OsString::as_os_str)
    }
}

type Variables = Vec<(OsString, OsString)>;

/// The variables to set for every rank of one program on this node, over its environment.
pub fn tuning(conditions: &Conditions<'_>) -> Vec<(OsString, OsString)> {
    decide(conditions, &Site::read(conditions))
}

fn decide(conditions: &Conditions<'_>, site: &Site) -> Variables {
    const UCX_PAUSE: &str = "UCX_MEM_BISTRO_GRACE_DURATION";
    let mut variables = open_mpi::variables(conditions, site);
    variables.extend(network::variables(conditions, site));
    // UCX pauses 50 ms after each function it patches, for the sake of other threads. A program that loads it at
    // start has none yet.
    if site.ucx_pauses && conditions.variable(UCX_PAUSE).is_none() && !site.variables.contains_key(UCX_PAUSE) {
        variables.push((UCX_PAUSE.into(), "1ms".into()));
    }
    variables
}

#[cfg(test)]
mod tests;
