//! rlaunch's own words, which all go to standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};

/// One of [`error`], [`warning`] and [`note`].
pub type Voice = fn(&str);

/// Reports what ended the command.
pub fn error(text: &str) {
    print(AnsiColor::Red.on_default().bold(), "rlaunch:", text);
}

/// Reports something that the job survives.
pub fn warning(text: &str) {
    print(AnsiColor::Yellow.on_default().bold(), "rlaunch: warning:", text);
}

/// Reports what is neither good nor bad.
pub fn note(text: &str) {
    print(Style::new().bold(), "rlaunch:", text);
}

/// Sends the crates' diagnostics to standard error: some for `-v`, all for `-vv`.
pub fn trace(verbosity: i8) {
    if verbosity > 0 {
        let level = if verbosity > 1 { tracing::Level::TRACE } else { tracing::Level::DEBUG };
        let timer = tracing_subscriber::fmt::time::uptime();
        tracing_subscriber::fmt()
            .with_max_level(level)
            .with_timer(timer)
            .with_target(false)
            .with_writer(std::io::stderr)
            .init();
    }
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
