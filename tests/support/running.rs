//! A command that has been started.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::wait::holds_within;
use super::{Outcome, send_signal};

/// A process whose output is being collected. Dropping it kills its process group.
pub struct Running {
    title: String,
    child: Child,
    limit: Duration,
    stdout: Collector,
    stderr: Collector,
}

impl Running {
    pub(super) fn new(title: String, mut child: Child, limit: Duration) -> Self {
        let (stdout, stderr) = (Collector::start(child.stdout.take()), Collector::start(child.stderr.take()));
        Self { title, child, limit, stdout, stderr }
    }

    /// The command's own process id, in a lab too: every wrapper execs.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals the process alone, as `kill` does.
    pub fn signal(&self, signal: Signal) {
        send_signal(self.pid(), signal);
    }

    /// Signals its process group, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Writes to its standard input.
    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().expect("standard input is closed").write_all(input.as_ref()).unwrap();
    }

    /// Writes the last of its standard input, without waiting for it to be read.
    pub fn send_and_close(&mut self, input: impl Into<Vec<u8>>) {
        let input = input.into();
        if let Some(mut stdin) = self.child.stdin.take().filter(|_| !input.is_empty()) {
            thread::spawn(move || stdin.write_all(&input));
        }
    }

    /// Standard output so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    /// Standard error so far.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Whether it has yet to exit.
    pub fn is_running(&mut self) -> bool {
        self.exit().is_none()
    }

    /// Waits until standard output holds `count` whole lines, and returns all that it holds.
    #[track_caller]
    pub fn wait_for_lines(&mut self, count: usize) -> Vec<String> {
        self.wait_for(&format!("{count} lines"), |running| running.stdout().matches('\n').count() >= count);
        self.stdout().lines().map(str::to_owned).collect()
    }

    /// Waits until standard output contains `text`.
    #[track_caller]
    pub fn wait_for_stdout(&mut self, text: &str) {
        self.wait_for(&format!("{text:?} on standard output"), |running| running.stdout().contains(text));
    }

    /// Waits until standard error contains `text`.
    #[track_caller]
    pub fn wait_for_stderr(&mut self, text: &str) {
        self.wait_for(&format!("{text:?} on standard error"), |running| running.stderr().contains(text));
    }

    /// Waits until it has exited and its output has ended. Standard input stays as it is.
    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        self.wait_for("its exit and the end of its output", Self::is_over);
        self.outcome()
    }

    #[track_caller]
    fn wait_for(&mut self, what: &str, mut seen: impl FnMut(&mut Self) -> bool) {
        holds_within(self.limit, || seen(self) || self.is_over());
        let limit = self.limit;
        assert!(seen(self), "waited in vain for {what} (limit {limit:?})\n{}", self.outcome());
    }

    fn exit(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    fn is_over(&mut self) -> bool {
        self.exit().is_some() && self.stdout.has_ended() && self.stderr.has_ended()
    }

    fn outcome(&mut self) -> Outcome {
        let exit = self.exit();
        Outcome {
            command: self.title.clone(),
            code: exit.and_then(|exit| exit.code()),
            signal: exit.and_then(|exit| exit.signal()),
            stdout: self.stdout(),
            stderr: self.stderr(),
            stdout_bytes: self.stdout.bytes.lock().unwrap().clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

/// Reads one stream to its end on a thread of its own.
struct Collector {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Collector {
    fn start(stream: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let collected = Arc::clone(&bytes);
        let reader = stream.map(|mut stream| {
            thread::spawn(move || {
                let mut chunk = vec![0; 1 << 16];
                while let Ok(length @ 1..) = stream.read(&mut chunk) {
                    collected.lock().unwrap().extend_from_slice(&chunk[..length]);
                }
            })
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    fn has_ended(&self) -> bool {
        self.reader.as_ref().is_none_or(JoinHandle::is_finished)
    }
}
