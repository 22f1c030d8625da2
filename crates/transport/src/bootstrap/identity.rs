//! What tells this build from others, read from its image in memory.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use data_encoding::HEXLOWER;
use elf::endian::NativeEndian;
use elf::file::Class;
use elf::note::{Note, NoteIterator};

pub(super) struct Identity {
    /// The GNU build id in hexadecimal, which names the build in caches.
    pub build: String,
    /// The dynamic loader that the binary asks for.
    pub loader: String,
}

/// What tells this build of rlaunch from any other.
pub fn build_id() -> &'static str {
    &IDENTITY.build
}

pub(super) static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let mut identity = Identity { build: String::new(), loader: "/".to_owned() };
    for Segment { kind, alignment, bytes } in own_segments() {
        if kind == libc::PT_INTERP {
            identity.loader = CStr::from_bytes_until_nul(bytes).unwrap_or(c"/").to_string_lossy().into_owned();
            continue;
        }
        for note in NoteIterator::new(NativeEndian, Class::ELF64, alignment, bytes) {
            if let Note::GnuBuildId(id) = note {
                identity.build = HEXLOWER.encode(id.0);
            }
        }
    }
    identity
});

struct Segment {
    kind: u32,
    alignment: usize,
    bytes: &'static [u8],
}

/// The program's note and interpreter segments.
#[allow(unsafe_code)]
fn own_segments() -> Vec<Segment> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _size: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, and `found` is the vector below. Segments of these kinds
        // lie in the program's read-only mapping, which lasts as long as the process.
        unsafe {
            let (object, found) = (&*object, &mut *found.cast::<Vec<Segment>>());
            for header in std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) {
                if matches!(header.p_type, libc::PT_NOTE | libc::PT_INTERP) {
                    let start = (object.dlpi_addr + header.p_vaddr) as *const u8;
                    let bytes = std::slice::from_raw_parts(start, header.p_memsz as usize);
                    found.push(Segment { kind: header.p_type, alignment: header.p_align as usize, bytes });
                }
            }
        }
        // The program is the first object, so stop here.
        1
    }
    let mut found = Vec::new();
    // SAFETY: `visit` has the required signature, and `found` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_and_readelf_agree() {
        let binary = std::env::current_exe().unwrap();
        let output = std::process::Command::new("readelf").arg("-nl").arg(binary).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains(&format!("Build ID: {}\n", IDENTITY.build)), "{text}");
        assert!(text.contains(&format!("interpreter: {}]", IDENTITY.loader)), "{text}");
    }
}
