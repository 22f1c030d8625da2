//! Removes the shared memory that a library made and would have unlinked a moment later, had its rank lived.
//!
//! Such a file has a random name that nobody was told. Its maker keeps it open or mapped for as long as it is of
//! use, and the kernel grants a write lease only on a file that nobody else has open or mapped.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

const PREFIXES: [&str; 5] = ["mpich_shar_tmp", "mpich_shm_", "mpich_vci_", "Intel_MPI_", "ucx_shm_posix_"];

/// From `<fcntl.h>`.
const F_SETSIG: libc::c_int = 10;

/// Removes this user's segments that no process has.
pub fn remove_abandoned() {
    for entry in fs::read_dir("/dev/shm").into_iter().flatten().flatten() {
        let named = |prefix: &&str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
        if PREFIXES.iter().any(named) && is_abandoned(&entry.path()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[allow(unsafe_code)]
fn is_abandoned(path: &Path) -> bool {
    let opened = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
    let own = |file: &File| file.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw());
    let Some(file) = opened.ok().filter(own) else { return false };
    // SAFETY: both calls take an integer. A broken lease is announced by SIGIO, which would be fatal; SIGURG is not.
    unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_WRLCK) == 0
    }
}
