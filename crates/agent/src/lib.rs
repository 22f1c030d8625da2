//! The part of rlaunch that runs on each node and owns its ranks.
//!
//! An agent serves one job over its standard input and output. It is two processes, so that whichever is killed,
//! the other clears up: see [`keeper`].

mod attempt;
mod family;
mod folders;
mod input;
mod keeper;
mod lease;
mod libraries;
pub mod limits;
mod node;
pub mod outbox;
mod output;
mod preload;
mod prepare;
pub mod program;
pub mod registry;
mod session;
mod spawn;
mod stop;
mod survey;

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use rlaunch_core::wire::GREETING;

use folders::Folders;

/// Serves one job and gives the status to exit with. The process must not have started a thread.
pub fn run() -> io::Result<u8> {
    let (input, output) = take_link()?;
    let mut output = std::fs::File::from(output);
    output.write_all(GREETING.as_bytes())?;
    let folders = Folders::name()?;
    keeper::keep(&folders, || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = tokio::task::LocalSet::new().block_on(&runtime, session::serve(input, output.into(), &folders));
        runtime.shutdown_background();
        served
    })
}

/// Moves the link off the standard streams, where a library's stray `printf` would corrupt it.
fn take_link() -> io::Result<(OwnedFd, OwnedFd)> {
    let link = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(link)
}
