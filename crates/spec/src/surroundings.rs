//! The variables and files that the caller hands in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use crate::{Origin, Problem, SpecError};

/// The size of the largest hostfile or settings file.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// Everything outside the command line that shapes a job.
pub struct Surroundings<'a> {
    /// The launcher's environment.
    pub variables: BTreeMap<OsString, OsString>,
    /// Gives a file's contents. It need not read beyond the first byte past [`MAX_FILE_BYTES`].
    pub read: &'a dyn Fn(&Path) -> io::Result<Vec<u8>>,
}

impl Surroundings<'_> {
    /// The value of a variable that is set and not empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The text of a file, with every line ending as `\n`.
    ///
    /// Bytes that are not text become U+FFFD, which the parsers refuse everywhere but in comments.
    pub(crate) fn text(&self, path: &Path) -> Result<String, SpecError> {
        let fault = |problem| SpecError { origin: Origin::File(path.to_owned()), problem };
        let bytes = (self.read)(path).map_err(|error| fault(Problem::Unreadable(error)))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(fault(Problem::TooLarge));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            return Err(fault(Problem::NotText));
        }
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
    }
}

/// Whether a character separates words. Pasting brings no-break and zero-width spaces, and joining files brings byte
/// order marks.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}
