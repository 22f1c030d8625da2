//! Refuses dynamic processes in such a way that every rank gets the error.
//!
//! In Open MPI a root that is refused the exchange of names that opens a connection (or, in version 4, the spawn
//! before it) returns without telling the other ranks, and they wait for ever. So these steps are let through, and the
//! exchange yields a malformed list of peers. The root broadcasts it, and every rank fails on reading it.
#![allow(unsafe_code)]

use std::ffi::c_char;

use super::abi::{self, Info, Opaque, Process, Published, Status};
use super::processes;

fn is_open_mpi_4() -> bool {
    processes::any_maps(|file| file.to_string_lossy().contains("/libopen-rte"))
}

fn is_exchange(key: &str) -> bool {
    key.ends_with(":accept") || key.ends_with(":connect")
}

pub(super) unsafe extern "C" fn spawn(
    _parent: &Process,
    directives: *const Info,
    directive_count: usize,
    _programs: Opaque,
    _program_count: usize,
    done: unsafe extern "C" fn(Status, *const u8, Opaque),
    argument: Opaque,
) -> Status {
    // SAFETY: the library passes an array with its length.
    let no_exchange_follows =
        unsafe { abi::slice(directives, directive_count) }.iter().any(|info| info.key() == "pmix.nonpmi");
    if no_exchange_follows || !is_open_mpi_4() {
        return abi::NOT_SUPPORTED;
    }
    // SAFETY: the request is answered once, and the library copies the name.
    unsafe { done(abi::SUCCESS, Process::new("unsupported", 0).namespace.as_ptr(), argument) };
    abi::SUCCESS
}

pub(super) unsafe extern "C" fn publish(
    _: &Process,
    entries: *const Info,
    count: usize,
    _done: Opaque,
    _argument: Opaque,
) -> Status {
    // SAFETY: the library passes an array with its length.
    let entries = unsafe { abi::slice(entries, count) };
    if entries.iter().any(|entry| is_exchange(entry.key())) { abi::DONE } else { abi::NOT_SUPPORTED }
}

pub(super) unsafe extern "C" fn lookup(
    process: &Process,
    keys: Option<&*const c_char>,
    _directives: *const Info,
    _directive_count: usize,
    done: unsafe extern "C" fn(Status, &Published, usize, Opaque),
    argument: Opaque,
) -> Status {
    // SAFETY: the keys are strings, up to a null.
    let key = keys.and_then(|&first| unsafe { abi::text(first) });
    let Some(key) = key.filter(|key| is_exchange(key)) else { return abi::NOT_SUPPORTED };
    // A name without its rank, and a whole job without its size.
    let peers = if is_open_mpi_4() { c"unsupported" } else { c"unsupported.*" };
    // SAFETY: the request is answered once, and the library copies the entry.
    unsafe { done(abi::SUCCESS, &Published::new(*process, &key, peers), 1, argument) };
    abi::SUCCESS
}
