//! rlaunch's own words, which all go to standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};

/// Reports what ended the command.
pub fn error(text: &str) {
    print(AnsiColor::Red.on_default().bold(), "rlaunch:", text);
}

/// Reports something that the job survives.
pub fn warning(text: &str) {
    print(AnsiColor::Yellow.on_default().bold(), "rlaunch: warning:", text);
}

/// `text` with its control characters spelt out, so that it cannot drive the terminal.
pub fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            inert.extend(character.escape_default());
        } else {
            inert.push(character);
        }
    }
    inert
}

fn print(style: Style, heading: &str, text: &str) {
    let message = format!("{style}{heading}{style:#} {}\n", inert(text.trim_end()));
    // With standard error gone there is nobody left to tell.
    let _ = anstream::stderr().write_all(message.as_bytes());
}
