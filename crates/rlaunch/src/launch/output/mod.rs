//! Writes the ranks' output and rlaunch's own words on a thread, so that a slow reader holds up nothing else.
//!
//! The queue to the thread is bounded by the credit that it hands back to the agents.

mod files;
mod streams;

use std::collections::HashMap;
use std::io;
use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;

use bytes::Bytes;
use rlaunch_core::job::Cause;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{self, Stream};
use tokio::signal::unix::SignalKind;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::say::Voice;
pub use files::Files;
use streams::{Streams, Write};

enum Item {
    Output { host: usize, rank: u32, stream: Stream, data: Bytes },
    Files(Files),
    Say(Voice, String),
    Flush,
}

/// What the thread has to tell.
#[derive(Debug)]
pub enum Progress {
    /// This much of a host's window is free again.
    Credit(usize, u32),
    /// Something can no longer be written.
    Broken(Cause),
    /// All that came before [`Output::flush`] is written.
    Flushed,
}

/// The way to the thread.
pub struct Output {
    items: mpsc::Sender<Item>,
    progress: UnboundedReceiver<Progress>,
    thread: JoinHandle<()>,
    /// The write that is under way to a pipe or terminal, and that which was at the last look.
    writing: Arc<Mutex<Option<Write>>>,
    seen: Option<Write>,
}

impl Output {
    /// Starts the thread. Each host may have `window` bytes waiting.
    pub fn start(label: bool, window: u32) -> Self {
        let (items, queue) = mpsc::channel();
        let (reports, progress) = unbounded_channel();
        let writing = Arc::<Mutex<_>>::default();
        let mut writer = Writer {
            streams: Streams::new(label, writing.clone()),
            files: None,
            window,
            owed: HashMap::new(),
            reports,
        };
        Self { items, progress, thread: std::thread::spawn(move || writer.run(&queue)), writing, seen: None }
    }

    /// Queues a rank's output.
    pub fn write(&self, host: usize, rank: u32, stream: Stream, data: Bytes) {
        let _ = self.items.send(Item::Output { host, rank, stream, data });
    }

    /// Also writes each rank's output to its own files from now on.
    pub fn copy_to(&self, files: Files) {
        let _ = self.items.send(Item::Files(files));
    }

    /// Queues rlaunch's own words, to be given to `say` at the start of a line.
    pub fn say(&self, say: Voice, text: String) {
        let _ = self.items.send(Item::Say(say, text));
    }

    /// Asks for [`Progress::Flushed`].
    pub fn flush(&self) {
        let _ = self.items.send(Item::Flush);
    }

    /// The thread's next report. Cancel safe.
    pub async fn next(&mut self) -> Progress {
        self.progress.recv().await.unwrap_or(Progress::Flushed)
    }

    /// If the write that was waiting at the last call still is, drops all further output to that stream and says so.
    #[allow(unsafe_code)]
    pub fn abandon_if_stalled(&mut self) -> bool {
        let now = self.writing.lock().map_or(None, |write| *write);
        let Some((_, stream)) = std::mem::replace(&mut self.seen, now).filter(|&earlier| Some(earlier) == now) else {
            return false;
        };
        let _ = std::fs::File::create("/dev/null").map(|null| match stream {
            Stream::Out => rustix::stdio::dup2_stdout(null),
            Stream::Err => rustix::stdio::dup2_stderr(null),
        });
        // A signal with a handler makes the write start again, on the new file.
        let _handler = tokio::signal::unix::signal(SignalKind::window_change());
        // SAFETY: the handle keeps the thread's id valid.
        unsafe { libc::pthread_kill(self.thread.as_pthread_t(), libc::SIGWINCH) };
        true
    }
}

struct Writer {
    streams: Streams,
    files: Option<Files>,
    window: u32,
    /// Credit that is too little to be worth a message yet.
    owed: HashMap<usize, u32>,
    reports: UnboundedSender<Progress>,
}

impl Writer {
    fn run(&mut self, queue: &mpsc::Receiver<Item>) {
        while let Ok(first) = queue.recv() {
            std::iter::once(first).chain(queue.try_iter()).for_each(|item| self.take(item));
            self.flush();
        }
    }

    fn take(&mut self, item: Item) {
        match item {
            Item::Output { host, rank, stream, data } => {
                if let Some(Err(reason)) = self.files.as_mut().map(|files| files.write(rank, stream, &data)) {
                    self.files = None;
                    self.report(Progress::Broken(Cause::Launcher(reason)));
                }
                let written = self.streams.write(rank, stream, &data);
                self.check(written);
                let owed = self.owed.entry(host).or_default();
                *owed += wire::cost(data.len(), self.window);
                if *owed >= self.window / 4 {
                    let credit = std::mem::take(owed);
                    self.report(Progress::Credit(host, credit));
                }
            }
            Item::Files(files) => self.files = Some(files),
            Item::Say(say, text) => {
                let said = self.streams.interject(|| say(&text));
                self.check(said);
            }
            Item::Flush => {
                self.flush();
                self.report(Progress::Flushed);
            }
        }
    }

    fn flush(&mut self) {
        let flushed = self.streams.flush();
        self.check(flushed);
    }

    fn check(&self, written: io::Result<()>) {
        if let Err(error) = written {
            self.report(Progress::Broken(match error.kind() {
                io::ErrorKind::BrokenPipe => Cause::Signal(Signal::PIPE),
                _ => Cause::Launcher(format!("cannot write the ranks' output: {error}")),
            }));
        }
    }

    fn report(&self, progress: Progress) {
        let _ = self.reports.send(progress);
    }
}
