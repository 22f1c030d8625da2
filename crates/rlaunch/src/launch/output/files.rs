//! The files of `--output-dir`: `rank-N.out` and `rank-N.err` for each rank.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rlaunch_core::wire::Stream;

/// How many files are kept open.
const OPEN: usize = 256;

/// The ranks' files.
#[derive(Debug)]
pub struct Files {
    folder: PathBuf,
    open: HashMap<(u32, Stream), File>,
}

impl Files {
    /// Makes the folder and empty files for that many ranks, and removes those of an earlier job's further ranks.
    pub fn create(folder: &Path, ranks: u32) -> Result<Self, String> {
        fs::create_dir_all(folder).map_err(|error| explain(folder, &error))?;
        for file in (0..ranks).flat_map(|rank| [Stream::Out, Stream::Err].map(|stream| path(folder, rank, stream))) {
            File::create(&file).map_err(|error| explain(&file, &error))?;
        }
        for rank in (ranks..).take_while(|&rank| fs::remove_file(path(folder, rank, Stream::Out)).is_ok()) {
            let _ = fs::remove_file(path(folder, rank, Stream::Err));
        }
        Ok(Self { folder: folder.into(), open: HashMap::new() })
    }

    /// Appends to one of them.
    pub fn write(&mut self, rank: u32, stream: Stream, data: &[u8]) -> Result<(), String> {
        if self.open.len() > OPEN {
            self.open.clear();
        }
        let path = || path(&self.folder, rank, stream);
        let file = match self.open.entry((rank, stream)) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                File::options().append(true).create(true).open(path()).map(|file| entry.insert(file))
            }
        };
        file.and_then(|file| file.write_all(data)).map_err(|error| explain(&path(), &error))
    }
}

fn path(folder: &Path, rank: u32, stream: Stream) -> PathBuf {
    folder.join(format!("rank-{rank}.{}", if stream == Stream::Out { "out" } else { "err" }))
}

fn explain(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}; make room there or choose another --output-dir", path.display())
}
