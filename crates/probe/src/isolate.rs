//! Runs code that may crash in a process of its own.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{DumpableBehavior, Pid, WaitOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What `work` returns, or `None` if it crashed. It may allocate, but must wait for no other thread.
pub fn run<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> T) -> io::Result<Option<T>> {
    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: the child only computes, allocates (which libc keeps working across fork) and writes to its pipe.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // A crash is an answer here, so it leaves neither a core file nor a message.
        let _ = rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
        let _ = File::create("/dev/null").map(rustix::stdio::dup2_stderr);
        if let Ok(Ok(answer)) = catch_unwind(AssertUnwindSafe(|| postcard::to_stdvec(&work()))) {
            let _ = writer.write_all(&answer);
        }
        // SAFETY: ends the child without running the parent's exit handlers or returning into its stack.
        unsafe { libc::_exit(0) }
    }
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    drop(writer);
    let mut answer = Vec::new();
    let outcome = reader.read_to_end(&mut answer);
    // Whether the answer is whole says all that the exit status would.
    let _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(Pid::from_raw(child), WaitOptions::empty()));
    outcome.map(|_| postcard::from_bytes(&answer).ok())
}
