//! Keeps a [`Machine`] from one launch to the next.
//!
//! It holds nothing that depends on who asks, and is stamped with everything that it does depend on. A file with
//! another stamp, or a damaged one, is replaced.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::machine::Machine;
use crate::sysfs;

/// The cache's file, as it must be for the machine's present state.
pub struct Cache {
    file: PathBuf,
    stamp: DefaultHasher,
}

impl Cache {
    /// The cache in `folder` for the machine under `root`. A machine that has no boot id gets none.
    pub fn new(folder: &Path, root: &Path) -> Option<Self> {
        let mut stamp = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), env!("MACHINE_FORMAT")).hash(&mut stamp);
        sysfs::text(root.join("proc/sys/kernel/random/boot_id"))?.hash(&mut stamp);
        // Hot-plugging changes these, and so does a container that shows part of the machine.
        sysfs::text(root.join("sys/devices/system/cpu/online")).hash(&mut stamp);
        sysfs::text(root.join("sys/devices/system/node/online")).hash(&mut stamp);
        sysfs::names(sysfs::pci(root, "")).hash(&mut stamp);
        Some(Self { file: folder.join("machine"), stamp })
    }

    fn seal(&self, body: &[u8]) -> [u8; 8] {
        let mut hasher = self.stamp.clone();
        hasher.write(body);
        hasher.finish().to_le_bytes()
    }

    /// The machine, if the file is good.
    pub fn read(&self) -> Option<Machine> {
        let bytes = fs::read(&self.file).ok()?;
        let (_, body) = bytes.split_first_chunk().filter(|(seal, body)| **seal == self.seal(body))?;
        postcard::from_bytes(body).ok()
    }

    /// Replaces the file. Writers that race write the same bytes, and a reader refuses what is not whole.
    pub fn write(&self, machine: &Machine) -> io::Result<()> {
        let body = postcard::to_stdvec(machine).map_err(io::Error::other)?;
        let mut file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW)
            .open(&self.file)?;
        file.write_all(&[&self.seal(&body)[..], &body].concat())
    }
}
