//! Receives the files of `--preload-binary` and `--preload-files`, and takes them away again.
//!
//! A program goes in the job's private folder. Other files go in the working folder, and never replace a file that
//! is there. Each thing put there is noted as a link in the private folder, named after the state it was left in,
//! so that whichever process clears up removes just what the job has not changed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rlaunch_core::wire::{Fault, FaultKind, Preload, Setup};

use crate::folders::Folders;

const NOTES: &str = "preloaded";

/// The files of one job.
#[derive(Debug, Default)]
pub struct Receiver {
    /// The file being received, and its temporary name.
    partial: Option<(File, PathBuf)>,
    notes: u32,
}

/// Where a preloaded file ends up.
pub fn destination(preload: &Preload, setup: &Setup, folders: &Folders) -> PathBuf {
    match preload.program {
        Some(program) => folders.files.join(format!("program-{program}")).join(&preload.name),
        None => Path::new(&setup.programs[0].folder).join(&preload.name),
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
        let file = destination(preload, setup, folders);
        self.write(setup, folders, &file, preload.mode, data, last)
            .map_err(|error| Fault::new(FaultKind::Host, format!("cannot copy {}: {error}", preload.name.display())))
    }

    fn write(
        &mut self,
        setup: &Setup,
        folders: &Folders,
        file: &Path,
        mode: u32,
        data: &[u8],
        last: bool,
    ) -> io::Result<()> {
        let (mut partial, name) = match self.partial.take() {
            Some(partial) => partial,
            None => {
                folders.create()?;
                let working = setup.programs.iter().map(|program| Path::new(&program.folder));
                working.chain(file.parent()).try_for_each(|folder| self.make_folder(folders, folder))?;
                // A file that is there already is only compared, which needs no right to write beside it.
                let beside = if file.exists() { &folders.files } else { file.parent().unwrap_or(file) };
                let name = beside.join(format!(".rlaunch-{:016x}", getrandom::u64()?));
                self.note(folders, &name, "any")?;
                (File::options().write(true).create_new(true).mode(mode).open(&name)?, name)
            }
        };
        partial.write_all(data)?;
        if !last {
            self.partial = Some((partial, name));
            return Ok(());
        }
        drop(partial);
        // Linking fails rather than replace, also when nodes that share the folder race.
        if fs::hard_link(&name, file).is_ok() {
            self.note(folders, file, &state(file)?)?;
        } else if !file.exists() {
            fs::rename(&name, file)?;
            return self.note(folders, file, &state(file)?);
        } else if !same_content(&name, file)? {
            return Err(io::Error::other(format!(
                "{} is there already and differs; move it away first",
                file.display()
            )));
        }
        fs::remove_file(name)
    }

    fn make_folder(&mut self, folders: &Folders, folder: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = folder.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
        fs::create_dir_all(folder).map_err(|error| {
            io::Error::other(format!("cannot make the folder {}: {error}; pass --wdir", folder.display()))
        })?;
        missing.into_iter().rev().try_for_each(|made| self.note(folders, made, "any"))
    }

    fn note(&mut self, folders: &Folders, path: &Path, state: &str) -> io::Result<()> {
        let notes = folders.files.join(NOTES);
        fs::create_dir_all(&notes)?;
        self.notes += 1;
        symlink(path, notes.join(format!("{:08} {state}", self.notes)))
    }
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

/// Removes the unchanged files and the empty folders noted in the job's private folder, newest first.
pub fn undo(private: &Path) {
    let mut notes: Vec<PathBuf> =
        fs::read_dir(private.join(NOTES)).into_iter().flatten().flatten().map(|it| it.path()).collect();
    notes.sort_unstable();
    for note in notes.iter().rev() {
        let noted = note.file_name().and_then(|name| name.to_str()?.split_once(' ')).map(|(_, state)| state);
        if let Ok(path) = fs::read_link(note)
            && (noted == Some("any") || state(&path).ok().as_deref() == noted)
        {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir(&path));
        }
    }
}
