//! Loads a topology file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rlaunch_bind::Topology;

use crate::{FileFault, ProbeError, hwloc, isolate};

/// The largest file that is read. The largest machines take a few megabytes.
pub const MAX_MIB: u64 = 16;

/// Reads a machine recorded with `lstopo`.
pub fn load(file: &Path) -> Result<Topology, ProbeError> {
    read(file).map_err(|fault| ProbeError::File { file: file.to_owned(), fault })
}

fn read(file: &Path) -> Result<Topology, FileFault> {
    let mut text = String::new();
    let outcome = File::open(file)?.take((MAX_MIB << 20) + 1).read_to_string(&mut text);
    if outcome? as u64 > MAX_MIB << 20 {
        return Err(FileFault::TooLarge);
    }
    let xml = plain(&text).ok_or(FileFault::NotATopology)?;
    if xml.starts_with("<topology version=\"3") {
        return Err(FileFault::TooNew);
    }
    isolate::run(|| hwloc::recording::parse(&xml))?.flatten().ok_or(FileFault::NotATopology)
}

/// The `topology` element, without the comments and carriage returns that hwloc's own small parser stops at.
fn plain(text: &str) -> Option<String> {
    let mut pieces = text.split("<!--");
    let first = pieces.next();
    let after_comments = pieces.map(|piece| Some(piece.split_once("-->")?.1));
    let text: String = std::iter::once(first).chain(after_comments).collect::<Option<_>>()?;
    Some(text[text.find("<topology")?..].replace('\r', "") + "\n")
}
