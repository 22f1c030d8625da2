//! Lines text up in columns.

use std::fmt::{Display, Write};

use crate::say;

/// `rows` as lines that begin with `indent`, each column as wide as its widest cell.
pub fn align<const N: usize>(indent: &str, rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut text = String::new();
    for row in rows {
        text += indent;
        for (cell, width) in row.iter().zip(widths).filter(|&(_, width)| width > 0) {
            text += cell;
            text.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    say::inert(&text)
}

/// `items` with commas between them, or a dash if there are none.
pub fn cell(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::new();
    for item in items {
        let _ = write!(text, "{}{item}", if text.is_empty() { "" } else { "," });
    }
    if text.is_empty() { "-".into() } else { text }
}

/// `count` with `noun`, in the plural where it has to be.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
