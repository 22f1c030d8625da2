//! Finds a libpmix and loads it.
#![allow(unsafe_code)]

use std::fs::File;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::endian::AnyEndian;
pub(super) use libloading::os::unix::Library as Handle;

use super::{Failure, processes};
use crate::World;

const LIBRARY: &str = "libpmix.so.2";
/// An Open MPI 4 that was built with its own copy of PMIx has all of it in this plug-in.
const PLUG_IN: &str = "mca_pmix_pmix3x.so";

/// Loads, for good, the first library that `accept` takes: `--pmix-lib` alone if given, else the one that a rank has
/// loaded, else one from the ranks' paths or the system.
pub(super) fn load<T>(world: &World, accept: impl Fn(&Handle) -> Result<T, String>) -> Result<T, Failure> {
    let mapped = processes::files_mapped_with(is_pmix);
    let mut folders: Vec<PathBuf> = mapped.iter().filter_map(|file| Some(file.parent()?.into())).collect();
    folders.dedup();
    folders.extend(listed(world, "LD_LIBRARY_PATH"));

    let candidates: Box<dyn Iterator<Item = PathBuf>> = match &world.library {
        Some(chosen) => Box::new([chosen.clone()].into_iter()),
        None => {
            Box::new(mapped.into_iter().filter(|file| is_pmix(file)).chain(installed(world)).chain([LIBRARY.into()]))
        }
    };
    let mut rejected = Vec::new();
    for file in candidates {
        let attempt = open(&file, &folders, 0).map_err(|error| error.to_string()).and_then(|handle| {
            let accepted = accept(&handle).map_err(|reason| format!("{}: {reason}", file.display()))?;
            // Its plug-ins look for its symbols in the global scope. This handle is never closed.
            open_with(&file, libc::RTLD_GLOBAL).map_err(|error| error.to_string())?.into_raw();
            Ok(accepted)
        });
        match attempt {
            Ok(accepted) => {
                tracing::debug!("serving PMIx with {}", file.display());
                return Ok(accepted);
            }
            Err(reason) => rejected.push(reason),
        }
    }
    Err(Failure::NoLibrary { rejected })
}

fn is_pmix(file: &Path) -> bool {
    file.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.starts_with(LIBRARY) || name == PLUG_IN)
}

fn listed(world: &World, variable: &str) -> impl Iterator<Item = PathBuf> {
    world.variable(variable).into_iter().flat_map(std::env::split_paths).filter(|folder| folder.is_absolute())
}

/// The libraries of the installations that the ranks' environment points to.
fn installed(world: &World) -> impl Iterator<Item = PathBuf> {
    let prefixes = listed(world, "PATH").filter_map(|folder| Some(folder.parent()?.to_owned()));
    let prefixes = prefixes.chain(listed(world, "CONDA_PREFIX")).chain(listed(world, "VIRTUAL_ENV"));
    let folders = listed(world, "LD_LIBRARY_PATH")
        .chain(prefixes.flat_map(|prefix| ["lib", "lib64"].map(|name| prefix.join(name))));
    folders.flat_map(|folder| [folder.join(LIBRARY), folder.join("openmpi").join(PLUG_IN)]).filter(|file| file.exists())
}

/// Loads a file after the libraries that it needs from `folders`. The dynamic loader would not look there: the
/// agent does not have the ranks' `LD_LIBRARY_PATH`.
fn open(file: &Path, folders: &[PathBuf], depth: u8) -> Result<Handle, libloading::Error> {
    let absent = |name: &String| depth < 8 && open_with(name.as_ref(), libc::RTLD_NOLOAD).is_err();
    let find = |name: String| folders.iter().map(|folder| folder.join(&name)).find(|file| file.exists());
    let needed = needed(file).unwrap_or_default().into_iter().filter(absent).filter_map(find);
    let _held: Vec<_> = needed.map(|file| open(&file, folders, depth + 1)).collect();
    open_with(file, libc::RTLD_LOCAL)
}

fn open_with(file: &Path, flags: i32) -> Result<Handle, libloading::Error> {
    // SAFETY: this runs the initialisers of a library that the user named or has installed for this job.
    unsafe { Handle::open(Some(file), libc::RTLD_LAZY | flags) }
}

/// The file's `DT_NEEDED` entries.
fn needed(file: &Path) -> Option<Vec<String>> {
    let mut object = ElfStream::<AnyEndian, _>::open_stream(File::open(file).ok()?).ok()?;
    let entries = object.dynamic().ok()??.iter().filter(|entry| entry.d_tag == elf::abi::DT_NEEDED);
    let offsets: Vec<usize> = entries.map(|entry| entry.d_val() as usize).collect();
    let (_, names) = object.dynamic_symbol_table().ok()??;
    offsets.into_iter().map(|offset| Some(names.get(offset).ok()?.to_owned())).collect()
}
