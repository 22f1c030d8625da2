//! The descriptor pair behind `PMI_FD`.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

/// Our end, which does not block, and the rank's.
///
/// MPICH 4 and Intel MPI call `shutdown` on the descriptor as they finalize. That would end a socket for the rank's
/// script too, and so for the next MPI program in it; a raw pseudo-terminal ignores the call. Where none can be had,
/// a socket serves one program.
pub(super) fn open() -> io::Result<(OwnedFd, OwnedFd)> {
    let (ours, theirs) = terminal().or_else(|_| UnixStream::pair().map(|(a, b)| (a.into(), b.into())))?;
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((ours, theirs))
}

fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    let mut mode = tcgetattr(&theirs)?;
    mode.make_raw();
    tcsetattr(&theirs, OptionalActions::Now, &mode)?;
    Ok((ours, theirs))
}
