//! The shared memory that MPICH and Intel MPI leave when a job fails. Neither can be told where to put it.

use std::fs;
use std::path::Path;

use super::wire::Request;

const FOLDER: &str = "/dev/shm";

/// Watches the ranks' requests, and removes their segments when dropped.
#[derive(Debug)]
pub(super) struct Segments {
    namespace: String,
    used: bool,
    /// MPICH 4 and Intel MPI pass a segment's name through the store, and remove it once all ranks have opened it.
    announced: Vec<String>,
}

impl Segments {
    pub(super) fn new(namespace: String) -> Self {
        Self { namespace, used: false, announced: Vec::new() }
    }

    pub(super) fn observe(&mut self, request: &Request) {
        self.used = true;
        if let Request::Put { value, .. } = request {
            self.announced.extend(announced(value));
        }
    }
}

impl Drop for Segments {
    fn drop(&mut self) {
        for name in &self.announced {
            let _ = fs::remove_file(Path::new(FOLDER).join(name));
        }
        if self.used {
            remove_segments(&self.namespace);
        }
    }
}

/// Removes the segments that MPICH 5 keeps until `MPI_Finalize`, for the job of this
/// [`World::namespace`](crate::World::namespace).
///
/// Dropping a [`Server`](crate::Server) does this. It is for whoever clears up after one that was killed.
pub fn remove_segments(namespace: &str) {
    // They are named after the 32-bit FNV-1a hash of the store's name, and then the node.
    let hash = namespace.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let prefixes = ["shm", "vci"].map(|kind| format!("mpich_{kind}_{hash:x}_"));
    for entry in fs::read_dir(FOLDER).into_iter().flatten().flatten() {
        if prefixes.iter().any(|prefix| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The file's name, if the value is a segment's path in hexadecimal.
fn announced(value: &[u8]) -> Option<String> {
    let bytes = value.chunks(2).map_while(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    let path: String = bytes.take_while(|&byte| byte != 0).map(char::from).collect();
    let name = path.strip_prefix(FOLDER)?.strip_prefix('/')?;
    let unique = name.strip_prefix("Intel_MPI_").or_else(|| name.strip_prefix("mpich_shar_tmp"))?;
    unique.bytes().all(|byte| byte.is_ascii_alphanumeric()).then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_segments_path_is_taken_for_one() {
        let name =
            |path: &str| announced(path.bytes().map(|byte| format!("{byte:02X}")).collect::<String>().as_bytes());
        assert_eq!(name("/dev/shm/Intel_MPI_ciUKc8\0\0").unwrap(), "Intel_MPI_ciUKc8");
        for other in ["/dev/shm/data", "/tmp/Intel_MPI_ciUKc8", "/dev/shm/mpich_shar_tmp/../data"] {
            assert_eq!(name(other), None);
        }
    }
}
