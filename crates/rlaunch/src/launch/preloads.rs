//! Lists the files of `--preload-binary` and `--preload-files`.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rlaunch_core::wire::{Preload, Program};
use rlaunch_spec::JobSpec;

use crate::exit::{Failure, USAGE};

/// Each file to copy, with its local path. A script that is copied gets its new place in `programs`.
pub fn list(spec: &JobSpec, programs: &mut [Program], here: &Path) -> Result<Vec<(Preload, PathBuf)>, Failure> {
    let mut preloads = Vec::new();
    for index in 0..programs.len() {
        if programs[..index].iter().all(|earlier| earlier.folder != programs[index].folder) {
            spec.preload_files.iter().try_for_each(|path| add(&mut preloads, index, path, here))?;
        }
        let program = &mut programs[index];
        if !spec.preload_binary || program.argv.is_empty() {
            continue;
        }
        // Python does not run away from its installation.
        if let Some(script) = program.script().map(|at| &mut program.argv[at]) {
            add(&mut preloads, index, script.as_ref(), here)?;
            *script = place(script.as_ref(), here).into();
        } else if program.is_python() {
            return Err(Failure::new(
                USAGE,
                "--preload-binary cannot copy Python itself; name the code with --preload-files",
            ));
        } else {
            let file = rlaunch_agent::program::find(&program.argv[0], here, &std::env::vars_os().collect());
            let file = file.map_err(|fault| {
                Failure::new(fault.kind.status(), fault.text.split(", or pass --preload").next().unwrap_or_default())
            })?;
            let name = file.file_name().unwrap_or_default().into();
            preloads.push((Preload { program: index, is_program: true, name, mode: 0o700 }, file));
        }
    }
    Ok(preloads)
}

/// A path below the working folder keeps its place there; any other file goes in the folder itself.
fn place(path: &Path, here: &Path) -> PathBuf {
    match path.strip_prefix(here).unwrap_or(path) {
        below if below.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) => {
            below.into()
        }
        _ => path.file_name().unwrap_or(OsStr::new(".")).into(),
    }
}

/// Adds a file, or all that are below a folder.
fn add(preloads: &mut Vec<(Preload, PathBuf)>, program: usize, path: &Path, here: &Path) -> Result<(), Failure> {
    let mut pending = vec![(path.to_owned(), place(path, here))];
    while let Some((file, name)) = pending.pop() {
        let failure = |error: io::Error| Failure::new(USAGE, format!("cannot preload {}: {error}", file.display()));
        let found = fs::metadata(&file).map_err(failure)?;
        if found.is_dir() {
            for entry in fs::read_dir(&file).map_err(failure)? {
                let entry = entry.map_err(failure)?;
                pending.push((entry.path(), name.join(entry.file_name())));
            }
        } else if found.is_file() {
            fs::File::open(&file).map_err(failure)?;
            preloads
                .push((Preload { program, is_program: false, name: name.into(), mode: found.mode() & 0o777 }, file));
        } else {
            return Err(failure(io::Error::other("not a file or a folder")));
        }
    }
    Ok(())
}
