//! Reaching a job's hosts, for a launch or for any other command.

mod canvass;
mod connect;
pub mod daemons;
mod links;

pub use canvass::{canvass, errand};
pub use links::{Links, Recipient};

use crate::exit::{Failure, HOST};

/// Runs `work`, which may hold a link to each of thousands of hosts.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    rlaunch_agent::limits::raise_open_files();
    // Name look-ups each take a thread.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(32).build();
    let runtime = runtime.map_err(|error| Failure::new(HOST, format!("cannot start: {error}")))?;
    let result = runtime.block_on(work);
    // The process is about to exit, which closes the links faster than dropping them would.
    std::mem::forget(runtime);
    Ok(result)
}
