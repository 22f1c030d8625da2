//! What `/proc` says of the ranks and their children.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files mapped by the first descendant that has a `wanted` one, less those that only its container has.
pub(super) fn files_mapped_with(wanted: fn(&Path) -> bool) -> Vec<PathBuf> {
    let found = descendants().find_map(|process| {
        let mut files = mapped_files(&process);
        files.iter().any(|file| wanted(file)).then(|| {
            files.retain(|file| identity(file).is_some_and(|ours| Some(ours) == identity(&inside(&process, file))));
            files
        })
    });
    found.unwrap_or_default()
}

/// Whether any descendant has mapped a `wanted` file.
pub(super) fn any_maps(wanted: fn(&Path) -> bool) -> bool {
    descendants().any(|process| mapped_files(&process).iter().any(|file| wanted(file)))
}

/// Whether any descendant runs as this user.
pub(super) fn include_user(user: u32) -> bool {
    descendants().any(|process| process.metadata().is_ok_and(|folder| folder.uid() == user))
}

/// Each one's folder in `/proc`.
fn descendants() -> impl Iterator<Item = PathBuf> {
    let mut pending = children(Path::new("/proc/self"));
    std::iter::from_fn(move || pending.pop().inspect(|process| pending.extend(children(process))))
}

fn children(process: &Path) -> Vec<PathBuf> {
    let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let ids: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    ids.split_whitespace().map(|id| Path::new("/proc").join(id)).collect()
}

fn mapped_files(process: &Path) -> Vec<PathBuf> {
    let maps = fs::read(process.join("maps")).unwrap_or_default();
    let paths = maps.split(|&byte| byte == b'\n').filter_map(|line| Some(&line[memchr::memchr(b'/', line)?..]));
    let mut files: Vec<PathBuf> = paths.map(|path| OsStr::from_bytes(path).into()).collect();
    files.dedup();
    files
}

fn inside(process: &Path, file: &Path) -> PathBuf {
    process.join("root").join(file.strip_prefix("/").unwrap_or(file))
}

fn identity(file: &Path) -> Option<(u64, u64)> {
    file.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}
