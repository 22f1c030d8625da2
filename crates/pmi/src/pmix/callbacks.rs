//! The functions that libpmix calls on its own thread. Each copies its arguments into a [`Message`] for the job's
//! [`Server`](super::Server) and returns at once.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::abi::{self, DataCallback, Info, InfoCallback, Infos, Opaque, Process, Status, StatusCallback};
use super::description::Entry;
use super::{Message, Outbox, dynamic};
use crate::Event;

/// The library is one to a process and its callbacks carry no pointer of ours, so jobs are found by namespace.
static JOBS: Mutex<BTreeMap<Vec<u8>, Outbox>> = Mutex::new(BTreeMap::new());

pub(super) fn jobs() -> MutexGuard<'static, BTreeMap<Vec<u8>, Outbox>> {
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `pmix_server_module_t`. It grows with each version, so the spare slots are null. The library answers requests for
/// a null slot with an error.
pub(super) fn module() -> [*const (); 64] {
    let mut slots = [std::ptr::null(); 64];
    slots[1] = finalized as *const ();
    slots[2] = abort as *const ();
    slots[3] = fence as *const ();
    slots[4] = direct_modex as *const ();
    slots[5] = dynamic::publish as *const ();
    slots[6] = dynamic::lookup as *const ();
    slots[8] = dynamic::spawn as *const ();
    slots[17] = log as *const ();
    slots[19] = job_control as *const ();
    slots[25] = group as *const ();
    slots
}

/// The way to answer one request of the library. Dropping it leaves the request open.
#[derive(Debug)]
pub(super) struct Reply<F> {
    function: F,
    argument: Opaque,
}

// SAFETY: the argument is only handed back to the library, whose callbacks may be called from any thread.
unsafe impl<F: Send> Send for Reply<F> {}

impl Reply<StatusCallback> {
    pub(super) fn send(self, status: Status) {
        // SAFETY: the request is answered once.
        unsafe { (self.function)(status, self.argument) }
    }
}

impl Reply<DataCallback> {
    pub(super) fn send(self, data: Option<Bytes>) {
        let status = if data.is_some() { abi::SUCCESS } else { abi::NOT_FOUND };
        let data = data.unwrap_or_default();
        let (start, length) = (if data.is_empty() { std::ptr::null() } else { data.as_ptr() }, data.len());
        // SAFETY: the request is answered once, and the bytes stay until the library releases them.
        unsafe { (self.function)(status, start, length, self.argument, Some(release::<Bytes>), lend(data)) }
    }
}

impl Reply<InfoCallback> {
    pub(super) fn send(self, entries: Vec<Entry>) {
        let mut infos = Infos::new(entries);
        let (start, length) = (infos.list.as_mut_ptr(), infos.list.len());
        // SAFETY: the request is answered once, and the entries stay until the library releases them.
        unsafe { (self.function)(abi::SUCCESS, start, length, self.argument, Some(release::<Infos>), lend(infos)) }
    }
}

pub(super) fn lend<T>(value: T) -> Opaque {
    Box::into_raw(Box::new(value)).cast()
}

unsafe extern "C" fn release<T>(lent: Opaque) {
    // SAFETY: the library passes back, once, what `lend::<T>` made.
    drop(unsafe { Box::from_raw(lent.cast::<T>()) });
}

/// A job that has ended hears nothing, and its requests stay open.
fn post(about: &Process, message: Message) {
    if let Some(outbox) = jobs().get(about.namespace()) {
        let _ = outbox.send(message);
    }
}

/// The ranks of a collective, in ascending order, and one of its processes. `None` if it spans jobs.
fn members(processes: &[Process]) -> Option<(&Process, Vec<u32>)> {
    let first = processes.first()?;
    let mut ranks: Vec<u32> = processes.iter().map(|process| process.rank).collect();
    ranks.sort_unstable();
    processes.iter().all(|process| process.namespace() == first.namespace()).then_some((first, ranks))
}

extern "C" fn finalized(
    process: &Process,
    _object: Opaque,
    _done: Option<StatusCallback>,
    _argument: Opaque,
) -> Status {
    post(process, Message::Event(Event::Finalized { rank: process.rank }));
    abi::DONE
}

unsafe extern "C" fn abort(
    process: &Process,
    _object: Opaque,
    code: c_int,
    message: *const c_char,
    _victims: *const Process,
    _victim_count: usize,
    function: StatusCallback,
    argument: Opaque,
) -> Status {
    // SAFETY: the library passes a string or null.
    let message = unsafe { abi::text(message) }.filter(|text| !text.is_empty() && text != "N/A");
    post(process, Message::Abort { rank: process.rank, code, message, reply: Reply { function, argument } });
    abi::SUCCESS
}

/// With this slot empty, the library would report Open MPI 5's error messages as printed, and drop them.
extern "C" fn log(
    process: Option<&Process>,
    _entries: *const Info,
    _entry_count: usize,
    _directives: *const Info,
    _directive_count: usize,
    function: Option<StatusCallback>,
    argument: Opaque,
) {
    if let (Some(process), Some(function)) = (process, function) {
        post(process, Message::Log { rank: process.rank, reply: Reply { function, argument } });
    }
}

unsafe extern "C" fn fence(
    processes: *const Process,
    process_count: usize,
    _directives: *const Info,
    _directive_count: usize,
    data: *mut u8,
    length: usize,
    function: DataCallback,
    argument: Opaque,
) -> Status {
    // SAFETY: the library passes an array with its length.
    let Some((job, ranks)) = members(unsafe { abi::slice(processes, process_count) }) else {
        return abi::NOT_SUPPORTED;
    };
    // SAFETY: likewise; and a host that accepts a fence becomes the owner of the data, which is from `malloc`.
    let data = unsafe {
        let copy = Bytes::copy_from_slice(abi::slice(data, length));
        libc::free(data.cast());
        copy
    };
    post(job, Message::Fence { ranks, data, reply: Reply { function, argument } });
    abi::SUCCESS
}

extern "C" fn direct_modex(
    process: &Process,
    _directives: *const Info,
    _directive_count: usize,
    function: DataCallback,
    argument: Opaque,
) -> Status {
    if process.rank >= abi::SPECIAL_RANKS || !jobs().contains_key(process.namespace()) {
        return abi::NOT_FOUND;
    }
    post(process, Message::Fetch { rank: process.rank, reply: Reply { function, argument } });
    abi::SUCCESS
}

/// The library removes the files that ranks register with it only if this slot is filled.
extern "C" fn job_control(
    _requester: *const Process,
    _targets: *const Process,
    _target_count: usize,
    _directives: *const Info,
    _directive_count: usize,
    _done: Option<InfoCallback>,
    _argument: Opaque,
) -> Status {
    abi::NOT_SUPPORTED
}

unsafe extern "C" fn group(
    operation: c_int,
    name: *const c_char,
    processes: *const Process,
    process_count: usize,
    directives: *const Info,
    directive_count: usize,
    function: InfoCallback,
    argument: Opaque,
) -> Status {
    // SAFETY: the library passes a string, and arrays with their lengths.
    let (name, processes, directives) =
        unsafe { (abi::text(name), abi::slice(processes, process_count), abi::slice(directives, directive_count)) };
    let (Some(name), Some((job, ranks))) = (name, members(processes)) else { return abi::NOT_SUPPORTED };
    let find = |key: &str| directives.iter().find(|info| info.key() == key);
    let reply = Reply { function, argument };
    match operation {
        0 => {
            let data = Bytes::copy_from_slice(find("pmix.grp.endpt").and_then(Info::bytes).unwrap_or_default());
            post(job, Message::Construct { name, ranks, data, reply });
        }
        // After a local group's destruction PMIx 5.0 does not wait for a reply, and passes it up a second time.
        1 if find("pmix.grp.lcl").is_some() => return abi::DONE,
        1 => post(job, Message::Destruct { name, ranks, reply }),
        _ => return abi::NOT_SUPPORTED,
    }
    abi::SUCCESS
}
