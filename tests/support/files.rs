//! Paths in the repository, and writing the files that tests need.

use std::fs;
use std::path::{Path, PathBuf};

use super::Cmd;

/// The binary under test. Sandboxes and labs have it on their `PATH` as `rlaunch`.
pub const RLAUNCH: &str = env!("CARGO_BIN_EXE_rlaunch");

/// The absolute path of a file in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The path of `tests/topologies/NAME.xml`. In a lab use [`Lab::topology`](super::Lab::topology).
#[track_caller]
pub fn topology(name: &str) -> PathBuf {
    let path = repository(&format!("tests/topologies/{name}.xml"));
    assert!(path.is_file(), "{} does not exist", path.display());
    path
}

/// Writes a file, and the folders that lead to it.
pub fn write(path: PathBuf, contents: &[u8]) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, contents).unwrap();
    path
}

/// Writes a program, as a shell script unless `text` has a `#!` line.
///
/// Another process does the writing. Were the file open here, a child that another test forks meanwhile would hold it
/// open too, and running it would fail with "Text file busy".
pub fn write_script(path: PathBuf, text: &str) -> PathBuf {
    let interpreter = if text.starts_with("#!") { "" } else { "#!/bin/sh\n" };
    let install = Cmd::tool("sh").args(["-c", r#"mkdir -p "${0%/*}" && cat >"$0" && chmod 755 "$0""#]).arg(&path);
    install.input(format!("{interpreter}{text}\n")).run().success();
    path
}

/// Reads a text file, naming it on failure.
#[track_caller]
pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
