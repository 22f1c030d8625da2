//! Decides how much of a rank's output to pass on now, so that lines stay whole.

use std::time::Duration;

/// How long an unfinished line waits for its end.
pub const PATIENCE: Duration = Duration::from_millis(200);

/// The longest line that is sure to stay whole.
pub const LONGEST: usize = 1 << 20;

/// The size of a C library's buffer for a pipe.
const STDIO_BUFFER: usize = 4096;

/// What to do with the bytes held for one stream.
#[derive(Debug, PartialEq, Eq)]
pub struct Cut {
    /// How many to pass on now.
    pub ready: usize,
    /// Whether the rest is to be passed on after [`PATIENCE`], rather than only with its line's end.
    pub impatient: bool,
}

/// Judges `held`, whose last `fresh` bytes have just been read and whose earlier ones hold no newline.
pub fn cut(held: &[u8], fresh: usize) -> Cut {
    let start = held.len() - fresh;
    match memchr::memrchr(b'\n', &held[start..]) {
        // A full buffer of lines that breaks off in one is no prompt: the rest is in the program's next buffer,
        // and passing the start on would let other ranks' lines into the middle.
        Some(at) => Cut { ready: start + at + 1, impatient: !fresh.is_multiple_of(STDIO_BUFFER) },
        None if held.len() >= LONGEST => Cut { ready: held.len(), impatient: true },
        None => Cut { ready: 0, impatient: true },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_lines_go_and_the_rest_waits() {
        assert_eq!(cut(b"one\ntwo\nthr", 9), Cut { ready: 8, impatient: true });
        assert_eq!(cut(b"name? ", 6), Cut { ready: 0, impatient: true });
        assert_eq!(cut(&vec![b'x'; LONGEST], 10).ready, LONGEST);
    }

    #[test]
    fn a_line_cut_by_a_full_buffer_waits_for_its_end() {
        let block = &b"123456789\n".repeat(410)[..STDIO_BUFFER];
        assert_eq!(cut(block, STDIO_BUFFER), Cut { ready: 4090, impatient: false });
    }
}
