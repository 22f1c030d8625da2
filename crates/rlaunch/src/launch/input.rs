//! Reads the launcher's standard input no faster than the ranks take it.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::sync::mpsc;

const CHUNK: usize = 64 << 10;

/// How many chunks may be on their way to one node.
const WINDOW: u32 = 16;

/// How much input is kept for a restart.
const KEPT: usize = 64 << 20;

/// Standard input and the hosts that read it.
#[derive(Debug, Default)]
pub struct Input {
    /// Started with the first attempt. An empty chunk is the end.
    chunks: Option<mpsc::Receiver<io::Result<Bytes>>>,
    /// For each host that reads, how many chunks it has yet to take.
    readers: BTreeMap<usize, u32>,
    /// How many of them have a full window.
    full: usize,
    /// All that has been read, if a restart may need it and it is not too much.
    history: Option<Vec<Bytes>>,
    /// How many bytes have been read, and how many chunks of the history this attempt has had.
    length: usize,
    replayed: usize,
}

impl Input {
    /// Input that every attempt gets from its start, if the job `may_restart`.
    pub fn new(may_restart: bool) -> Self {
        Self { history: may_restart.then(Vec::new), ..Self::default() }
    }

    /// Begins an attempt in which `hosts` read the input.
    pub fn start(&mut self, hosts: impl IntoIterator<Item = usize>) -> Result<(), String> {
        if self.length > 0 && self.history.is_none() {
            return Err(format!(
                "cannot restart a job that has had more than {} MiB of standard input; have the ranks open the file",
                KEPT >> 20
            ));
        }
        self.replayed = 0;
        (self.readers, self.full) = (hosts.into_iter().map(|host| (host, 0)).collect(), 0);
        if self.chunks.is_none() && !self.readers.is_empty() {
            let (sender, receiver) = mpsc::channel(1);
            self.chunks = Some(receiver);
            std::thread::spawn(move || read(&sender));
        }
        Ok(())
    }

    /// The next chunk, which is empty at the end, and the hosts to send it to. Cancel safe.
    pub async fn next(&mut self) -> io::Result<(Vec<usize>, Bytes)> {
        let Some(chunks) = self.chunks.as_mut().filter(|_| self.full == 0 && !self.readers.is_empty()) else {
            return std::future::pending().await;
        };
        let chunk = match self.history.as_ref().and_then(|history| history.get(self.replayed)) {
            Some(chunk) => chunk.clone(),
            None => {
                let chunk = chunks.recv().await.transpose()?.unwrap_or_default();
                self.length = self.length.saturating_add(chunk.len());
                self.history.take_if(|_| self.length > KEPT);
                self.history.iter_mut().for_each(|history| history.push(chunk.clone()));
                chunk
            }
        };
        self.replayed += 1;
        let hosts = self.readers.keys().copied().collect();
        if chunk.is_empty() {
            self.readers.clear();
        }
        self.readers.values_mut().for_each(|waiting| *waiting += 1);
        self.full = self.readers.values().filter(|&&waiting| waiting == WINDOW).count();
        Ok((hosts, chunk))
    }

    /// `host` has passed one chunk on.
    pub fn taken(&mut self, host: usize) {
        if let Some(waiting) = self.readers.get_mut(&host) {
            self.full -= usize::from(*waiting == WINDOW);
            *waiting = waiting.saturating_sub(1);
        }
    }

    /// `host` reads no more.
    pub fn closed(&mut self, host: usize) {
        self.full -= usize::from(self.readers.remove(&host) == Some(WINDOW));
    }
}

fn read(chunks: &mpsc::Sender<io::Result<Bytes>>) {
    let stdin = io::stdin();
    let mut buffer = vec![0; CHUNK];
    loop {
        let _ = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None);
        // Reading a terminal from the background would stop the launcher, and what is typed is the shell's.
        if rustix::termios::tcgetpgrp(&stdin).is_ok_and(|front| front != rustix::process::getpgrp()) {
            std::thread::sleep(Duration::from_millis(100));
            continue;
        }
        let chunk = match rustix::io::read(&stdin, &mut buffer) {
            Err(Errno::INTR | Errno::AGAIN) => continue,
            // `nohup` leaves an input that cannot be read, and a terminal that has closed gives an error.
            Ok(0) | Err(Errno::BADF) => return,
            Err(Errno::IO) if !is_file(&stdin) => return,
            Ok(length) => Ok(Bytes::copy_from_slice(&buffer[..length])),
            Err(error) => Err(error.into()),
        };
        let failed = chunk.is_err();
        if chunks.blocking_send(chunk).is_err() || failed {
            return;
        }
    }
}

/// Whether `stream` is a regular file.
pub fn is_file(stream: impl std::os::fd::AsFd) -> bool {
    rustix::fs::fstat(stream).is_ok_and(|it| rustix::fs::FileType::from_raw_mode(it.st_mode).is_file())
}
