//! Finds a program and checks that it can start, before any rank does.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rlaunch_core::env::Environment;
use rlaunch_core::wire::{Fault, FaultKind};
use rustix::fs::{Access, access};

/// Checks that ranks can work in `folder`.
pub fn check_folder(folder: &Path) -> Result<(), Fault> {
    access(folder.join("."), Access::EXEC_OK).map_err(|error| {
        let (folder, error) = (folder.display(), std::io::Error::from(error));
        Fault::new(
            FaultKind::Host,
            format!("cannot work in the folder {folder}: {error}; create it there, or pass --preload-binary or --wdir"),
        )
    })
}

/// The file that `name` means for a rank: a path, or a program in its `PATH` or else in its working folder.
pub fn find(name: &OsStr, folder: &Path, environment: &Environment) -> Result<PathBuf, Fault> {
    let is_path = name.as_bytes().contains(&b'/');
    let search = environment.get(OsStr::new("PATH")).filter(|_| !is_path).into_iter().flat_map(std::env::split_paths);
    let mut unfit = None;
    for file in search.chain([PathBuf::new()]).map(|entry| folder.join(entry).join(name)) {
        match file.metadata() {
            Ok(found) if found.is_file() && access(&file, Access::EXEC_OK).is_ok() => return Ok(file),
            Ok(found) if found.is_file() => unfit.get_or_insert((
                file,
                "is not executable; run chmod +x on it, name its interpreter, or for a PyTorch script pass --torch",
            )),
            Ok(_) if is_path => unfit.get_or_insert((file, "is not a file")),
            _ => continue,
        };
    }
    Err(match unfit {
        Some((file, why)) => Fault::new(FaultKind::CannotRun, format!("{} {why}", tidy(&file).display())),
        None if is_path => not_found(name.as_ref(), folder),
        None => Fault::new(
            FaultKind::NotFound,
            format!("{} was not found in PATH or in {}", name.display(), folder.display()),
        ),
    })
}

/// Checks that an interpreter's `script` is there.
pub fn check_script(script: &Path, folder: &Path) -> Result<(), Fault> {
    if folder.join(script).exists() { Ok(()) } else { Err(not_found(script, folder)) }
}

fn not_found(path: &Path, folder: &Path) -> Fault {
    let from = if path.is_relative() { format!(" from {}", folder.display()) } else { String::new() };
    let next = "check the path, or pass --preload-binary to copy it there";
    Fault::new(FaultKind::NotFound, format!("{} was not found{from}; {next}", path.display()))
}

fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

/// Checks that the interpreter of `file` is there, if it is a script.
pub fn check_interpreter(file: &Path, folder: &Path) -> Result<(), Fault> {
    let mut start = [0; 256];
    let length = File::open(file).and_then(|mut file| file.read(&mut start)).unwrap_or(0);
    let Some(line) = start[..length].strip_prefix(b"#!").and_then(|rest| rest.split(|&byte| byte == b'\n').next())
    else {
        return Ok(());
    };
    let file = tidy(file);
    if line.ends_with(b"\r") {
        let text = format!("the script {} has Windows line ends; convert it with dos2unix", file.display());
        return Err(Fault::new(FaultKind::CannotRun, text));
    }
    match line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty()).map(OsStr::from_bytes) {
        Some(interpreter) if !folder.join(interpreter).exists() => Err(Fault::new(
            FaultKind::NotFound,
            format!(
                "{}, the interpreter on the first line of {}, was not found",
                interpreter.display(),
                file.display()
            ),
        )),
        _ => Ok(()),
    }
}
