//! A link to a child process. The child is never killed for its link's sake: it ends when its input closes.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::pin::Pin;
use std::process::Stdio;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use crate::Link;
use crate::ending::{Cause, Ending, Tail};

/// How long a failed child's standard error may stay open. A process it left behind can hold it for ever.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Starts `command` with its standard streams on pipes.
///
/// The guard ends the child if it is dropped before [`Unclaimed::claim`], so that an abandoned attempt leaves nothing.
pub fn spawn(command: &mut Command) -> io::Result<(Link, Unclaimed)> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let watcher = tokio::spawn(watch(child, stderr));
    let task = watcher.abort_handle();
    let lost = || Ending { cause: Cause::Lost, stderr: Tail::default() };
    let ending = watcher.map(move |ended| ended.ok().flatten().unwrap_or_else(lost)).boxed().shared();
    let unclaimed = Unclaimed { pid, watcher: task, ending: ending.clone() };
    let reader = Output { stdout, ending: Some(ending) };
    Ok((Link { reader: Box::new(reader), writer: Box::new(stdin) }, unclaimed))
}

/// Sends a child SIGTERM when dropped.
pub struct Unclaimed {
    pid: Option<Pid>,
    watcher: tokio::task::AbortHandle,
    ending: Shared<BoxFuture<'static, Ending>>,
}

impl Unclaimed {
    /// Lets the child live.
    pub fn claim(mut self) {
        self.pid = None;
    }

    /// Waits for the child to end.
    pub(crate) async fn ending(&self) -> Ending {
        self.ending.clone().await
    }
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Some(pid) = self.pid.filter(|_| !self.watcher.is_finished()) {
            // Not SIGKILL: an `ssh` at a prompt must turn the terminal's echo back on.
            let _ = rustix::process::kill_process(pid, Signal::TERM);
        }
    }
}

async fn watch(mut child: Child, mut stderr: ChildStderr) -> Option<Ending> {
    let mut tail = Tail::default();
    let status = tokio::select! {
        status = child.wait() => status.ok()?,
        () = collect(&mut stderr, &mut tail) => child.wait().await.ok()?,
    };
    if !status.success() {
        let _ = tokio::time::timeout(LAST_WORDS, collect(&mut stderr, &mut tail)).await;
    }
    let signal = || Cause::Signal(status.signal().unwrap_or_default().to_string());
    Some(Ending { cause: status.code().map_or_else(signal, Cause::Status), stderr: tail })
}

async fn collect(stderr: &mut ChildStderr, tail: &mut Tail) {
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        tail.push(&buffer[..length]);
    }
}

/// A child's standard output, followed by how it ended.
struct Output {
    stdout: ChildStdout,
    ending: Option<Shared<BoxFuture<'static, Ending>>>,
}

impl AsyncRead for Output {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.stdout).poll_read(cx, buffer))?;
        let at_end = room > 0 && buffer.remaining() == room;
        let Some(ending) = self.ending.as_mut().filter(|_| at_end) else { return Poll::Ready(Ok(())) };
        let ending = ready!(ending.poll_unpin(cx));
        self.ending = None;
        Poll::Ready(ending.into_result())
    }
}

/// What a child may do with the launcher's terminal. Neither kind is hit by its Ctrl-C or Ctrl-Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TerminalAccess {
    /// Nothing: it has a session of its own, so a prompt fails at once.
    None,
    /// Prompt on it. That needs the foreground process group, so the keyboard's signals are blocked instead.
    Prompts,
}

impl TerminalAccess {
    #[allow(unsafe_code)]
    pub(crate) fn apply(self, command: &mut Command) {
        let prepare = move || {
            // Over a cut link, `ssh` would wait for its server long after the launcher has gone.
            rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
            if self == Self::None {
                return rustix::process::setsid().map(drop).map_err(io::Error::from);
            }
            let mut set = std::mem::MaybeUninit::uninit();
            // SAFETY: `sigemptyset` initialises the set before the other calls read it.
            unsafe {
                libc::sigemptyset(set.as_mut_ptr());
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
                    libc::sigaddset(set.as_mut_ptr(), signal);
                }
                libc::sigprocmask(libc::SIG_BLOCK, set.as_ptr(), std::ptr::null_mut());
            }
            Ok(())
        };
        // SAFETY: `prepare` allocates nothing and makes only async-signal-safe calls.
        unsafe { command.pre_exec(prepare) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read_all(script: &str) -> io::Result<String> {
        let (mut link, unclaimed) = spawn(Command::new("sh").args(["-c", script]))?;
        unclaimed.claim();
        drop(link.writer);
        let mut text = String::new();
        link.reader.read_to_string(&mut text).await.map(|_| text)
    }

    #[tokio::test]
    async fn closing_the_input_ends_the_child_cleanly() {
        assert_eq!(read_all("cat; echo noise >&2; echo bye").await.unwrap(), "bye\n");
    }

    #[tokio::test]
    async fn a_failure_gives_the_status_and_the_last_words() {
        assert_eq!(read_all("echo broken >&2; exit 7").await.unwrap_err().to_string(), "exit status 7 (broken)");
        assert_eq!(read_all("kill -9 $$").await.unwrap_err().to_string(), "killed by signal 9");
    }
}
