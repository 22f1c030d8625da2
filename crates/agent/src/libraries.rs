//! Asks the program's own loader which shared libraries it would load under the ranks' environment.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use elf::ElfStream;
use elf::abi::{DT_NEEDED, PT_INTERP};
use elf::endian::AnyEndian;
use rlaunch_core::env::Environment;
use rlaunch_core::wire::{Fault, FaultKind};

/// The libraries of `program`, or a fault that names those that are missing.
///
/// Scripts, static programs and those that need only the C library are not asked, and give none.
pub fn resolve(program: &Path, folder: &Path, environment: &Environment) -> Result<Vec<PathBuf>, Fault> {
    let Some((loader, needed)) = read_elf(program) else { return Ok(Vec::new()) };
    let name = program.file_name().unwrap_or_default().display();
    if !loader.exists() {
        let text = format!("{name} was built for another kind of system: its loader {} is not here", loader.display());
        return Err(Fault::new(FaultKind::CannotRun, text));
    }
    // Only glibc's loader knows the variable. Any other would run the program.
    let glibc = loader
        .file_name()
        .is_some_and(|file| [&b"ld-linux"[..], b"ld64.so"].iter().any(|it| file.as_bytes().starts_with(it)));
    if needed <= 1 || !glibc {
        return Ok(Vec::new());
    }
    // $ORIGIN is the folder of the real file, which the loader does not work out when run this way.
    let real = program.canonicalize().unwrap_or_else(|_| program.into());
    let mut command = Command::new(loader);
    command
        .arg(real)
        .env_clear()
        .envs(environment)
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .current_dir(folder)
        .stdin(Stdio::null());
    let Ok(trace) = command.output() else { return Ok(Vec::new()) };

    let (found, missing) = parse(&trace.stdout);
    if !missing.is_empty() {
        let text = format!(
            "{name} needs {}, which the loader cannot find; install it there, or add its folder to LD_LIBRARY_PATH",
            missing.join(", ")
        );
        return Err(Fault::new(FaultKind::NotFound, text));
    }
    let complaints = [trace.stderr, trace.stdout].concat();
    let complaints = String::from_utf8_lossy(&complaints);
    match complaints.lines().find(|line| line.contains(": version `") && line.contains("' not found")) {
        Some(line) => {
            let detail = line.split_once(": ").map_or(line, |(_, detail)| detail);
            Err(Fault::new(FaultKind::NotFound, format!("{name} needs a newer library than the node has: {detail}")))
        }
        None => Ok(found),
    }
}

/// The loader of a dynamically linked program, and how many libraries it names.
fn read_elf(program: &Path) -> Option<(PathBuf, usize)> {
    let file = File::open(program).ok()?;
    let mut elf = ElfStream::<AnyEndian, _>::open_stream(&file).ok()?;
    let segment = elf.segments().iter().find(|segment| segment.p_type == PT_INTERP)?;
    let mut loader = vec![0; segment.p_filesz.min(4096) as usize];
    file.read_exact_at(&mut loader, segment.p_offset).ok()?;
    let loader = OsStr::from_bytes(CStr::from_bytes_until_nul(&loader).ok()?.to_bytes()).into();
    Some((loader, elf.dynamic().ok()??.iter().filter(|entry| entry.d_tag == DT_NEEDED).count()))
}

/// Splits the loader's listing into the files it found and the names it did not.
fn parse(listing: &[u8]) -> (Vec<PathBuf>, Vec<String>) {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for line in String::from_utf8_lossy(listing).lines() {
        match line.trim().split_once(" => ") {
            Some((name, "not found")) if !missing.iter().any(|known| known == name) => missing.push(name.to_owned()),
            Some((_, place)) => found.extend(place.rsplit_once(" (").map(|(file, _)| PathBuf::from(file))),
            None => {}
        }
    }
    (found, missing)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_listing_gives_files_and_missing_names() {
        let listing = b"\tlinux-vdso.so.1 (0x7ffd)\n\tlibcudart.so.12 => not found\n\
            \tlibmpi.so.40 => /opt/my mpi/libmpi.so.40 (0x7f10)\n\tlibcudart.so.12 => not found\n";
        assert_eq!(super::parse(listing), (vec!["/opt/my mpi/libmpi.so.40".into()], vec!["libcudart.so.12".into()]));
    }
}
