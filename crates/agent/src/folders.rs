//! The job's private folders on this node.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// Two folders with a name nobody can guess, chosen before they exist so that the keeper knows it too.
#[derive(Debug)]
pub struct Folders {
    /// For sockets, session files and a preloaded program.
    pub files: PathBuf,
    /// For shared memory segments.
    pub memory: PathBuf,
}

impl Folders {
    /// Names the folders. In a Slurm job the name has the job's id, by which the Epilog finds them.
    pub fn name() -> io::Result<Self> {
        let job = std::env::var("SLURM_JOB_ID").ok().and_then(|job| job.parse::<u64>().ok());
        let job = job.map(|job| format!("slurm-{job}-")).unwrap_or_default();
        let name = format!("rlaunch-{job}{:016x}", getrandom::u64()?);
        let usable = |folder: &Path| folder.is_absolute() && access(folder, Access::WRITE_OK | Access::EXEC_OK).is_ok();
        let first_usable = |folders: [PathBuf; 2]| folders.into_iter().find(|folder| usable(folder));
        let files = first_usable([std::env::temp_dir(), "/tmp".into()]).unwrap_or_else(|| "/dev/shm".into());
        let memory = first_usable(["/dev/shm".into(), files.clone()]).unwrap_or_else(|| files.clone());
        Ok(Self { files: files.join(&name), memory: memory.join(name + ".shm") })
    }

    /// Makes them, unless this process already has.
    pub fn create(&self) -> io::Result<()> {
        for folder in [&self.files, &self.memory] {
            match DirBuilder::new().mode(0o700).create(folder) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    let parent = folder.parent().unwrap_or(folder).display();
                    return Err(io::Error::other(format!("cannot make a folder in {parent}: {error}")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Removes them, the files that were preloaded elsewhere, and what the ranks' libraries left in `/dev/shm`.
    pub fn remove(&self) {
        crate::preload::undo(&self.files);
        crate::segments::remove_abandoned();
        for folder in [&self.files, &self.memory] {
            let _ = fs::remove_dir(folder).or_else(|_| fs::remove_dir_all(folder));
        }
    }
}
