#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

libfuzzer_sys::fuzz_target!(|words: &[u8]| {
    rlaunch_fuzz::job(words.split(|byte| *byte == b'\n').map(OsStr::from_bytes), b"a slots=2\nb\n");
});
