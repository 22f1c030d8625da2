//! Reads the kernel's files, where one that is missing only means that there is no such hardware.

use std::fs;
use std::path::{Path, PathBuf};

/// The text of `file`, trimmed.
pub fn text(file: impl AsRef<Path>) -> Option<String> {
    fs::read_to_string(file).ok().map(|text| text.trim().to_owned())
}

/// The names in `folder`, with numbers in their natural order.
pub fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    names
}

/// The last part of the path that `link` holds.
pub fn target(link: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_link(link).ok()?.file_name()?.to_str()?.to_owned())
}

/// The folder of the PCI function at `bus_id`, in the file system under `root`.
pub fn pci(root: &Path, bus_id: &str) -> PathBuf {
    root.join("sys/bus/pci/devices").join(bus_id)
}

/// Whether the caller may use the device file `file`. The kernel asks the device cgroup too.
pub fn may_open(file: impl AsRef<Path>) -> bool {
    use rustix::fs::Access;
    rustix::fs::access(file.as_ref(), Access::READ_OK | Access::WRITE_OK).is_ok()
}
