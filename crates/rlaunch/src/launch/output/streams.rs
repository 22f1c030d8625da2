//! The launcher's standard output and standard error, with labels if they were asked for.

use std::io::{self, Write as _};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use rlaunch_core::wire::Stream;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::launch::input::is_file;

/// The most that is gathered for, or given to, one write.
const BATCH: usize = 256 << 10;

/// Both streams. One buffer serves them, which keeps their order.
pub struct Streams {
    label: bool,
    buffer: Vec<u8>,
    /// The stream that the buffer is for.
    current: Stream,
    /// Whether both streams are one file, as on a terminal.
    merged: bool,
    /// For each file, whose unfinished line it ends in.
    open: [Option<(u32, Stream)>; 2],
    /// For each stream, whether writing to it has failed, after which its output is dropped.
    broken: [bool; 2],
    /// For each stream, whether a reader can hold it up.
    has_reader: [bool; 2],
    widened: [bool; 2],
    writes: u64,
    writing: Arc<Mutex<Option<Write>>>,
}

/// The number of a write, and its stream.
pub type Write = (u64, Stream);

fn descriptor(stream: Stream) -> BorrowedFd<'static> {
    match stream {
        Stream::Out => rustix::stdio::stdout(),
        Stream::Err => rustix::stdio::stderr(),
    }
}

impl Streams {
    pub fn new(label: bool, writing: Arc<Mutex<Option<Write>>>) -> Self {
        let both = [Stream::Out, Stream::Err].map(descriptor);
        let [out, err] = both.map(|fd| rustix::fs::fstat(fd).map(|it| (it.st_dev, it.st_ino)));
        let (merged, has_reader) = (out == err, both.map(|fd| !is_file(fd)));
        Self {
            label,
            buffer: Vec::new(),
            current: Stream::Out,
            merged,
            open: [None; 2],
            broken: [false; 2],
            has_reader,
            widened: [false; 2],
            writes: 0,
            writing,
        }
    }

    /// Writes a rank's `data`, or keeps it for the next [`Streams::flush`].
    pub fn write(&mut self, rank: u32, stream: Stream, data: &[u8]) -> io::Result<()> {
        let direct = !self.label && data.len() >= BATCH / 16;
        let flushed =
            if direct || stream != self.current || self.buffer.len() >= BATCH { self.flush() } else { Ok(()) };
        self.current = stream;
        let still_open = (!data.ends_with(b"\n")).then_some((rank, stream));
        let open = std::mem::replace(&mut self.open[self.file_of(stream)], still_open);
        if direct {
            return flushed.and(self.emit(data));
        } else if self.label {
            label(&mut self.buffer, rank, open.map(|owner| owner == (rank, stream)), data);
        } else {
            self.buffer.extend_from_slice(data);
        }
        flushed
    }

    /// Lets `speak` write to standard error, at the start of a line.
    pub fn interject(&mut self, speak: impl FnOnce()) -> io::Result<()> {
        let flushed = self.flush();
        let open = self.open[self.file_of(Stream::Err)].take();
        self.watched(Stream::Err, || {
            let _ = io::stderr().write_all(if open.is_some() { b"\n" } else { b"" });
            speak();
        });
        flushed
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let emitted = self.emit(&buffer);
        buffer.clear();
        self.buffer = buffer;
        emitted
    }

    fn file_of(&self, stream: Stream) -> usize {
        if self.merged { 0 } else { stream as usize }
    }

    fn emit(&mut self, mut data: &[u8]) -> io::Result<()> {
        let (stream, fd) = (self.current, descriptor(self.current));
        if data.len() >= BATCH / 4 && !std::mem::replace(&mut self.widened[stream as usize], true) {
            // A pipe that holds a whole batch spares both ends much waking. Anything else refuses.
            let _ = rustix::pipe::fcntl_setpipe_size(fd, 4 * BATCH);
        }
        while !data.is_empty() && !self.broken[stream as usize] {
            let written = self.watched(stream, || match rustix::io::write(fd, &data[..data.len().min(BATCH)]) {
                // Another process has made the shared terminal or pipe non-blocking.
                Err(Errno::AGAIN) => poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None).map(|_| 0),
                written => written,
            });
            match written {
                Ok(length) => data = &data[length..],
                Err(Errno::INTR) => {}
                Err(error) => {
                    self.broken[stream as usize] = true;
                    return Err(error.into());
                }
            }
        }
        Ok(())
    }

    fn watched<T>(&mut self, stream: Stream, write: impl FnOnce() -> T) -> T {
        self.writes += 1;
        let publish = |state| drop(self.writing.lock().map(|mut writing| *writing = state));
        publish(self.has_reader[stream as usize].then_some((self.writes, stream)));
        let result = write();
        publish(None);
        result
    }
}

/// Appends `data` to `buffer` with the rank's label before each line. `open` tells whether the file ends in an
/// unfinished line, and if so whether `data` continues it.
fn label(buffer: &mut Vec<u8>, rank: u32, open: Option<bool>, data: &[u8]) {
    let label = format!("[{rank}] ");
    if open == Some(false) {
        buffer.push(b'\n');
    }
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', data).map(|at| at + 1).chain((!data.ends_with(b"\n")).then_some(data.len()));
    for end in ends {
        if start > 0 || open != Some(true) {
            buffer.extend_from_slice(label.as_bytes());
        }
        buffer.extend_from_slice(&data[start..end]);
        start = end;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_line_gets_one_label() {
        let mut text = Vec::new();
        super::label(&mut text, 1, None, b"one\ntw");
        super::label(&mut text, 1, Some(true), b"o\n\nthr");
        super::label(&mut text, 20, Some(false), b"other\n");
        assert_eq!(text, b"[1] one\n[1] two\n[1] \n[1] thr\n[20] other\n");
    }
}
