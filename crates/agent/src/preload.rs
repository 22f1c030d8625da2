//! Receives the files of `--preload-binary` and `--preload-files`, and takes them away again.
//!
//! A program goes in the job's private folder. Other files go in the working folder, and never replace a file that
//! is there. Each thing put there is noted beside it as a link, named after the state it was left in. Jobs that
//! preload into one folder hold a shared lock on it, and the last to leave removes what none of them has changed.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rlaunch_core::wire::{Fault, FaultKind, Preload, Setup};

use crate::folders::Folders;

/// In the private folder, where the working folders and the unfinished files are noted.
const OWN_NOTES: &str = "preloaded";

/// The states of a note that stands for no finished file: one to remove whatever it holds, and a working folder.
const ANY: &str = "any";
const WORKING: &str = "working";

/// The files of one job.
#[derive(Debug, Default)]
pub struct Receiver {
    /// The file being received, and its temporary name.
    partial: Option<(File, PathBuf)>,
    /// The lock on each working folder.
    locks: BTreeMap<PathBuf, File>,
}

/// Where a preloaded file ends up.
pub fn destination(preload: &Preload, setup: &Setup, folders: &Folders) -> PathBuf {
    match preload.is_program {
        true => folders.files.join(format!("program-{}", preload.program)).join(&preload.name),
        false => Path::new(&setup.programs[preload.program].folder).join(&preload.name),
    }
}

impl Receiver {
    /// Takes the next piece of the file with this index.
    pub fn receive(
        &mut self,
        setup: &Setup,
        folders: &Folders,
        index: u32,
        data: &[u8],
        last: bool,
    ) -> Result<(), Fault> {
        let preload =
            setup.preloads.get(index as usize).ok_or_else(|| Fault::new(FaultKind::Host, "got an unknown file"))?;
        let (file, working) =
            (destination(preload, setup, folders), Path::new(&setup.programs[preload.program].folder));
        let notes = if preload.is_program { folders.files.join(OWN_NOTES) } else { shared_notes(working) };
        let mut receive = || {
            let (mut partial, name) = match self.partial.take() {
                Some(partial) => partial,
                None => {
                    folders.create()?;
                    self.enter(working, folders)?;
                    begin(&file, preload.mode, &notes, folders)?
                }
            };
            partial.write_all(data)?;
            if last {
                drop(partial);
                return publish(&name, &file, &notes);
            }
            self.partial = Some((partial, name));
            Ok(())
        };
        receive()
            .map_err(|error| Fault::new(FaultKind::Host, format!("cannot copy {}: {error}", preload.name.display())))
    }

    /// Makes a working folder if need be, and keeps other jobs from clearing it.
    fn enter(&mut self, working: &Path, folders: &Folders) -> io::Result<()> {
        while !self.locks.contains_key(working) {
            note(&folders.files.join(OWN_NOTES), working, WORKING)?;
            make_folder(working, &shared_notes(working))?;
            let folder = File::open(working)?;
            // Not every file system can lock.
            let _ = folder.lock_shared();
            // The job that held the lock may have removed the folder.
            if folder.metadata()?.nlink() > 0 || working.exists() {
                self.locks.insert(working.into(), folder);
            }
        }
        Ok(())
    }
}

fn shared_notes(working: &Path) -> PathBuf {
    working.join(format!(".rlaunch-preloaded-{}", rustix::process::geteuid().as_raw()))
}

/// Opens a temporary file that is to become `file`.
fn begin(file: &Path, mode: u32, notes: &Path, folders: &Folders) -> io::Result<(File, PathBuf)> {
    let parent = file.parent().unwrap_or(file);
    make_folder(parent, notes)?;
    // A file that is there already is only compared, which needs no right to write beside it.
    let name = if file.exists() { &folders.files } else { parent }.join(format!(".rlaunch-{:016x}", getrandom::u64()?));
    note(&folders.files.join(OWN_NOTES), &name, ANY)?;
    Ok((File::options().write(true).create_new(true).mode(mode).open(&name)?, name))
}

fn publish(draft: &Path, file: &Path, notes: &Path) -> io::Result<()> {
    // Linking fails rather than replace, also when nodes that share the folder race.
    if fs::hard_link(draft, file).is_ok() {
        note(notes, file, &state(file)?)?;
    } else if !file.exists() {
        fs::rename(draft, file)?;
        return note(notes, file, &state(file)?);
    } else if !same_content(draft, file)? {
        return Err(io::Error::other(format!("{} is there already and differs; move it away first", file.display())));
    }
    fs::remove_file(draft)
}

fn make_folder(folder: &Path, notes: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = folder.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
    fs::create_dir_all(folder).map_err(|error| {
        io::Error::other(format!("cannot make the folder {}: {error}; pass --wdir", folder.display()))
    })?;
    missing.into_iter().try_for_each(|made| note(notes, made, ANY))
}

fn note(notes: &Path, path: &Path, state: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(notes)?;
    symlink(path, notes.join(format!("{:016x} {state}", getrandom::u64()?)))
}

fn state(file: &Path) -> io::Result<String> {
    file.symlink_metadata().map(|it| format!("{}-{}-{}.{}", it.ino(), it.size(), it.mtime(), it.mtime_nsec()))
}

fn same_content(a: &Path, b: &Path) -> io::Result<bool> {
    let (mut a, mut b) = (BufReader::new(File::open(a)?), BufReader::new(File::open(b)?));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}

/// Removes what the job with this private folder has preloaded, unless another job still uses it.
pub fn undo(private: &Path) {
    for working in clear(&private.join(OWN_NOTES)) {
        let folder = File::open(&working);
        if folder.as_ref().is_ok_and(|folder| !matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))) {
            clear(&shared_notes(&working));
        }
    }
}

/// Removes `notes` with the unchanged files and the empty folders in them, and gives the working folders in them.
fn clear(notes: &Path) -> Vec<PathBuf> {
    // Another user's notes could name any file.
    if !notes.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw()) {
        return Vec::new();
    }
    let read = |entry: fs::DirEntry| {
        Some((fs::read_link(entry.path()).ok()?, entry.file_name().to_str()?.split_once(' ')?.1.to_owned()))
    };
    let mut noted: Vec<(PathBuf, String)> =
        fs::read_dir(notes).into_iter().flatten().flatten().filter_map(read).collect();
    let _ = fs::remove_dir_all(notes);
    // What is in a folder sorts after it.
    noted.sort_unstable();
    for (path, _) in noted.iter().rev().filter(|(path, was)| was == ANY || state(path).is_ok_and(|is| is == *was)) {
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    }
    noted.into_iter().filter(|(_, state)| state == WORKING).map(|(path, _)| path).collect()
}
