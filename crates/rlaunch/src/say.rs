//! rlaunch's own words. They go to standard error, unless they are what a command was asked for.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::exit::Failure;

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

/// Writes to standard output, in colour only on a terminal that wants it.
pub fn answer(text: impl Display) -> Result<(), Failure> {
    match anstream::stdout().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(1, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Lays `rows` out in columns. An empty cell shows as a dash.
pub fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let cell = |text: String| if text.is_empty() { "-".into() } else { inert(&text).replace(['\n', '\t'], " ") };
    let rows: Vec<[String; N]> = [heading.map(String::from)].into_iter().chain(rows.map(|row| row.map(cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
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
