//! The environment in which libpmix starts. It takes some settings in no other way.
#![allow(unsafe_code)]

use std::ffi::{CString, OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::World;

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

const SETTINGS: [(&str, &str); 4] = [
    ("PMIX_MCA_gds", "hash"),
    ("PMIX_MCA_psec", "native"),
    // The server has no use for the topology, and discovering it would be most of its start-up time.
    ("HWLOC_SYNTHETIC", "pu:1"),
    ("HWLOC_PLUGINS_PATH", "/nonexistent"),
];

/// How the ranks' environment says that an installation has been moved.
const RELOCATIONS: [&str; 4] = ["PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "PMIX_LIBDIR", "PMIX_PKGLIBDIR"];

/// Runs `start` with the library's settings in the process's environment, and none of an enclosing job's.
pub(super) fn with_settings<T>(world: &World, start: impl FnOnce() -> T) -> T {
    let original: Vec<_> = std::env::vars_os().collect();
    let unrelated = |name: &OsString| {
        [b"PMIX_".as_slice(), b"HWLOC_"].iter().all(|prefix| !name.as_encoded_bytes().starts_with(prefix))
    };
    let kept = original.iter().filter(|(name, _)| unrelated(name)).cloned();
    let relocations = RELOCATIONS.iter().filter_map(|&name| Some((name.into(), world.variable(name)?.into())));
    replace(kept.chain(relocations).chain(SETTINGS.map(|(name, value)| (name.into(), value.into()))));
    let result = start();
    replace(original);
    result
}

/// `setenv` may free the table under another thread that is reading it. This publishes a new table and frees nothing.
fn replace(variables: impl IntoIterator<Item = (OsString, OsString)>) {
    let entry =
        |(name, value): (OsString, OsString)| CString::new([name.into_vec(), value.into_vec()].join(&b'=')).ok();
    let table: Vec<_> =
        variables.into_iter().filter_map(entry).map(CString::into_raw).chain([std::ptr::null_mut()]).collect();
    // SAFETY: `environ` is an aligned pointer that lives for ever, as both its old table and its new one do.
    unsafe { AtomicPtr::from_ptr(&raw mut environ) }.store(table.leak().as_mut_ptr(), Ordering::Release);
}
