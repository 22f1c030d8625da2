//! The part of rlaunch that runs on each node and owns its ranks.
//!
//! An agent serves one job over one link. It is two processes, so that whichever is killed,
//! the other clears up: see [`keeper`].

mod attempt;
pub mod cuda;
pub mod daemon;
pub mod desk;
mod examine;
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
mod registry;
mod segments;
mod session;
mod signals;
pub mod slurm;
mod spawn;
mod stop;
mod survey;

use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use rlaunch_core::wire::GREETING;
use rlaunch_secure::Session;
use tokio::io::AsyncRead;
use tokio::net::unix::pipe;

use folders::Folders;
use outbox::Outbox;

/// What started an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// sshd or the daemon.
    Remote,
    /// The launcher, whose environment and CPUs it has.
    Launcher,
    /// srun. All processes of the step get the signals that the agent does.
    Step,
}

/// Serves one job over standard input and output, and gives the status to exit with.
///
/// The process must not have started a thread.
pub fn run(origin: Origin) -> io::Result<u8> {
    let (input, output) = take_link()?;
    // A wider pipe to sshd spares both much waking. A socket refuses.
    let _ = rustix::pipe::fcntl_setpipe_size(&output, output::WIDE_PIPE);
    let mut output = std::fs::File::from(output);
    output.write_all(GREETING.as_bytes())?;
    serve(origin, || {
        // sshd gives a pipe or a socket; both are read and written alike.
        rustix::io::ioctl_fionbio(&input, true)?;
        rustix::io::ioctl_fionbio(&output, true)?;
        Ok((
            Box::new(pipe::Receiver::from_owned_fd_unchecked(input)?),
            Outbox::new(pipe::Sender::from_file_unchecked(output)?),
        ))
    })
}

/// The same over a connection whose handshake is complete. No greeting is sent.
pub fn run_secure(session: Session, origin: Origin) -> io::Result<u8> {
    serve(origin, || {
        let (reader, writer) = session.into_halves()?;
        Ok((Box::new(reader), Outbox::new(writer)))
    })
}

fn serve(origin: Origin, open: impl FnOnce() -> io::Result<(Box<dyn AsyncRead + Unpin>, Outbox)>) -> io::Result<u8> {
    let folders = Folders::name()?;
    keeper::keep(&folders, || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let served = tokio::task::LocalSet::new().block_on(&runtime, async {
            let (input, outbox) = open()?;
            session::serve(input, outbox, &folders, origin).await
        });
        // The process is about to exit.
        std::mem::forget(runtime);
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
