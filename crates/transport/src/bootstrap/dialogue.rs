//! Picks the bootstrap's words and the agent's greeting out of whatever else a login prints.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use super::Failure;
use crate::Link;
use crate::ending::{Tail, printable};

/// What the node's script puts before each of its words.
pub(super) const MARK: &str = "rlaunch-bootstrap:";

/// Of a longer line only the end matters.
const LONGEST_LINE: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Said {
    Greeting,
    /// The cache lacks this build, and the node waits for the installer.
    Absent,
    /// The node waits for the next piece of the binary.
    Send,
    Unfit(String),
    NoCache(String),
}

impl Said {
    /// Start-up files may print without a line break, so a word need not begin its line.
    fn parse(line: &[u8], greeting: &str) -> Option<Self> {
        if line.ends_with(greeting.as_bytes()) {
            return Some(Self::Greeting);
        }
        let line = String::from_utf8_lossy(line);
        let (_, said) = line.strip_suffix('\n')?.rsplit_once(MARK)?;
        match said.split_once(' ').unwrap_or((said, "")) {
            ("absent", "") => Some(Self::Absent),
            ("send", "") => Some(Self::Send),
            ("unfit", reason) => Some(Self::Unfit(printable(reason))),
            ("nocache", reason) => Some(Self::NoCache(printable(reason))),
            _ => None,
        }
    }
}

pub(super) struct Dialogue {
    reader: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    greeting: &'static str,
}

impl Dialogue {
    pub(super) fn new(link: Link, greeting: &'static str) -> Self {
        // The buffer stays in the link. It is small so that the job's larger reads go around it.
        Self { reader: BufReader::with_capacity(1024, link.reader), writer: link.writer, greeting }
    }

    pub(super) async fn hear(&mut self) -> Result<Said, Failure> {
        let (mut line, mut noise) = (Vec::new(), Tail::default());
        loop {
            let mut piece = (&mut self.reader).take(LONGEST_LINE as u64);
            if piece.read_until(b'\n', &mut line).await.map_err(Failure::Ended)? == 0 {
                noise.push(&line);
                let message = format!("the command ended after printing \"{noise}\"");
                return Err(Failure::Ended(io::Error::new(io::ErrorKind::UnexpectedEof, message)));
            }
            if let Some(said) = Said::parse(&line, self.greeting) {
                return Ok(said);
            }
            let done = if line.ends_with(b"\n") { line.len() } else { line.len().saturating_sub(LONGEST_LINE) };
            noise.push(line.drain(..done).as_slice());
        }
    }

    pub(super) async fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        match self.writer.write_all(bytes).await {
            Ok(()) => Ok(()),
            // The reader knows why the other side has gone.
            Err(error) => Err(self.hear().await.err().unwrap_or(Failure::Ended(error))),
        }
    }

    pub(super) fn into_link(self) -> Link {
        Link { reader: Box::new(self.reader), writer: self.writer }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialogue(output: Vec<u8>) -> Dialogue {
        Dialogue::new(Link { reader: Box::new(io::Cursor::new(output)), writer: Box::new(tokio::io::sink()) }, "hi 1\n")
    }

    #[tokio::test]
    async fn noise_of_any_length_is_skipped_and_no_frame_is_lost() {
        for length in [0, 1, LONGEST_LINE - 2, LONGEST_LINE, 5 * LONGEST_LINE - 3] {
            let mut dialogue = dialogue([b"motd\n", &vec![0xff; length][..], b"hi 1\nframe\n"].concat());
            assert_eq!(dialogue.hear().await.unwrap(), Said::Greeting);
            let mut rest = String::new();
            dialogue.into_link().reader.read_to_string(&mut rest).await.unwrap();
            assert_eq!(rest, "frame\n");
        }
    }

    #[tokio::test]
    async fn the_script_is_heard_after_an_unfinished_line() {
        let mut dialogue = dialogue(format!("\x1b[1m{MARK}absent\n{MARK}unfit too old\nbye").into());
        assert_eq!(dialogue.hear().await.unwrap(), Said::Absent);
        assert_eq!(dialogue.hear().await.unwrap(), Said::Unfit("too old".into()));
        assert!(matches!(dialogue.hear().await, Err(Failure::Ended(error)) if error.to_string().contains("bye")));
    }
}
