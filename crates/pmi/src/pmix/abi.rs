//! The C types of PMIx. Their layout is the same from version 3.2 to 6.1.
#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

use super::description::{Entry, Value};

pub(super) type Status = c_int;
pub(super) const SUCCESS: Status = 0;
pub(super) const NOT_FOUND: Status = -46;
pub(super) const NOT_SUPPORTED: Status = -47;
/// Success, with no callback to follow.
pub(super) const DONE: Status = -157;

/// Ranks from here up stand for sets of ranks, such as the whole job.
pub(super) const SPECIAL_RANKS: u32 = u32::MAX - 50;

pub(super) type Opaque = *mut c_void;
pub(super) type Release = unsafe extern "C" fn(Opaque);
pub(super) type StatusCallback = unsafe extern "C" fn(Status, Opaque);
pub(super) type DataCallback = unsafe extern "C" fn(Status, *const u8, usize, Opaque, Option<Release>, Opaque);
pub(super) type InfoCallback = unsafe extern "C" fn(Status, *const Info, usize, Opaque, Option<Release>, Opaque);

/// Type codes.
mod code {
    pub const BOOL: u16 = 1;
    pub const STRING: u16 = 3;
    pub const SIZE: u16 = 4;
    pub const UINT16: u16 = 13;
    pub const UINT32: u16 = 14;
    pub const PROC: u16 = 22;
    pub const INFO: u16 = 24;
    pub const BYTES: u16 = 27;
    pub const ARRAY: u16 = 39;
    pub const RANK: u16 = 40;
}

/// `pmix_proc_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) namespace: [u8; 256],
    pub(super) rank: u32,
}

/// `pmix_info_t`.
#[repr(C)]
pub(super) struct Info {
    key: [u8; 512],
    flags: u32,
    value: Tagged,
}

/// `pmix_pdata_t`.
#[repr(C)]
pub(super) struct Published {
    by: Process,
    key: [u8; 512],
    value: Tagged,
}

#[repr(C)]
struct Tagged {
    code: u16,
    data: Data,
}

#[repr(C)]
union Data {
    flag: bool,
    short: u16,
    long: u32,
    size: usize,
    string: *const c_char,
    array: *const Array,
    bytes: Blob,
    whole: [usize; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Blob {
    start: *mut u8,
    length: usize,
}

#[repr(C)]
struct Array {
    code: u16,
    length: usize,
    start: *const c_void,
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Process>() == 260 && size_of::<Info>() == 552 && size_of::<Array>() == 24);

impl Process {
    pub(super) fn new(namespace: &str, rank: u32) -> Self {
        Self { namespace: padded(namespace), rank }
    }

    pub(super) fn namespace(&self) -> &[u8] {
        unpadded(&self.namespace)
    }
}

impl Info {
    pub(super) fn key(&self) -> &str {
        str::from_utf8(unpadded(&self.key)).unwrap_or_default()
    }

    /// The value, if it is a byte object.
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the code says which member is set, and the bytes live as long as the entry that owns them.
        (self.value.code == code::BYTES)
            .then(|| unsafe { slice(self.value.data.bytes.start, self.value.data.bytes.length) })
    }
}

impl Published {
    pub(super) fn new(by: Process, key: &str, text: &'static CStr) -> Self {
        Self { by, key: padded(key), value: Tagged { code: code::STRING, data: Data { string: text.as_ptr() } } }
    }
}

/// An array of [`Info`] for the library to read, with all that it points to.
#[derive(Default)]
pub(super) struct Infos {
    pub(super) list: Vec<Info>,
    kept: Vec<Box<dyn Any>>,
}

impl Infos {
    pub(super) fn new(entries: Vec<Entry>) -> Self {
        let mut infos = Self::default();
        infos.list = entries.into_iter().map(|entry| infos.convert(entry)).collect();
        infos
    }

    fn convert(&mut self, (key, value): Entry) -> Info {
        let mut data = Data { whole: [0; 3] };
        let code = match value {
            Value::True => {
                data.flag = true;
                code::BOOL
            }
            Value::Short(number) => {
                data.short = number;
                code::UINT16
            }
            Value::Number(number) => {
                data.long = number;
                code::UINT32
            }
            Value::Rank(rank) => {
                data.long = rank;
                code::RANK
            }
            Value::Size(size) => {
                data.size = size;
                code::SIZE
            }
            Value::Text(text) => {
                data.string = self.keep(CString::new(text).unwrap_or_default().into_bytes_with_nul()).cast();
                code::STRING
            }
            Value::Entries(entries) => {
                let list = entries.into_iter().map(|entry| self.convert(entry)).collect();
                data.array = self.array::<Info>(code::INFO, list);
                code::ARRAY
            }
            Value::Members { namespace, ranks } => {
                data.array = self.array(code::PROC, ranks.iter().map(|&rank| Process::new(&namespace, rank)).collect());
                code::ARRAY
            }
            Value::Bytes(bytes) => {
                data.bytes = Blob::copy(&bytes);
                code::BYTES
            }
        };
        Info { key: padded(key), flags: 0, value: Tagged { code, data } }
    }

    fn array<T: 'static>(&mut self, code: u16, items: Vec<T>) -> *const Array {
        let array = Array { code, length: items.len(), start: self.keep(items).cast() };
        self.keep(vec![array])
    }

    fn keep<T: 'static>(&mut self, mut items: Vec<T>) -> *const T {
        let start = items.as_mut_ptr();
        self.kept.push(Box::new(items));
        start
    }
}

impl Drop for Infos {
    fn drop(&mut self) {
        for info in self.list.iter().filter(|info| info.value.code == code::BYTES) {
            // SAFETY: this is from `Blob::copy`, or null if the library took it.
            unsafe { libc::free(info.value.data.bytes.start.cast()) };
        }
    }
}

impl Blob {
    /// In `malloc`'s memory, because the library may take a byte object over and free it.
    fn copy(bytes: &[u8]) -> Self {
        // SAFETY: the new block is as long as `bytes`, and is written only if there is one.
        unsafe {
            let start = libc::malloc(bytes.len()).cast::<u8>();
            if start.is_null() {
                return Self { start, length: 0 };
            }
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Self { start, length: bytes.len() }
        }
    }
}

/// # Safety
/// `start` is null, or points to `length` items that outlive the result.
pub(super) unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

/// # Safety
/// `start` is null or a C string.
pub(super) unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}

fn padded<const N: usize>(text: &str) -> [u8; N] {
    let (mut field, length) = ([0; N], text.len().min(N - 1));
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
    field
}

fn unpadded(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}
