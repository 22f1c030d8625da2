//! The text of a settings file without its comments and blank lines.
//!
//! The TOML parser keeps some fifty bytes for each token, so it is shown only those that mean something.

use toml_parser::lexer::TokenKind;

use crate::Problem;
use crate::surroundings::is_blank;

/// Enough for a list of as many hosts as a job may have.
const MAX_TOKENS: usize = 500_000;

/// TOML that remembers the lines it stood on.
pub(super) struct Source {
    pub text: String,
    /// Where each line starts in `text`, and its number in the file.
    lines: Vec<(usize, usize)>,
}

impl Source {
    pub fn new(whole: &str) -> Result<Self, Problem> {
        let mut source = Self { text: String::new(), lines: Vec::new() };
        let (mut number, mut tokens) = (1, 0);
        for token in toml_parser::Source::new(whole).lex() {
            let piece = &whole[token.span().start()..token.span().end()];
            let line = number;
            number += piece.bytes().filter(|byte| *byte == b'\n').count();
            let at_line_start = source.text.is_empty() || source.text.ends_with('\n');
            match token.kind() {
                TokenKind::Comment | TokenKind::Eof => continue,
                TokenKind::Newline | TokenKind::Whitespace if at_line_start => continue,
                _ => tokens += 1,
            }
            if tokens > MAX_TOKENS {
                return Err(Problem::TooManyWords);
            }
            if source.lines.last().is_none_or(|(_, last)| *last != line) {
                source.lines.push((source.text.len(), line));
            }
            match token.kind() {
                TokenKind::Atom => source.text += &piece.replace(is_blank, " "),
                _ => source.text += piece,
            }
        }
        Ok(source)
    }

    fn line_at(&self, offset: usize) -> (usize, usize) {
        self.lines[..self.lines.partition_point(|(start, _)| *start <= offset)].last().copied().unwrap_or((0, 1))
    }

    /// The number in the file of the line that holds `offset`.
    pub fn line_number(&self, offset: usize) -> usize {
        self.line_at(offset).1
    }

    /// The line that holds `offset`.
    pub fn line_text(&self, offset: usize) -> &str {
        self.text[self.line_at(offset).0..].lines().next().unwrap_or_default()
    }
}
