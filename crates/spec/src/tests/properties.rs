//! Properties of the parsers, on input from fixed seeds.

use std::collections::HashSet;

use fastrand::Rng;

use super::{place, show_host};
use crate::hosts::range::{expand, fold};
use crate::{Host, options};

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn jumble(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.usize(..10)).map(|_| pick(rng, pieces)).collect()
}

fn name(rng: &mut Rng) -> String {
    let (stem, end) = (pick(rng, &["n", "gpu-", "r2n", "10.0.0."]), pick(rng, &["", "", ".ib"]));
    format!("{stem}{:01$}{end}", rng.u32(..14), rng.usize(..4))
}

#[test]
fn folding_then_expanding_gives_the_same_names() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let mut names: Vec<_> = (0..rng.usize(..40)).map(|_| name(&mut rng)).collect();
        if rng.bool() {
            names.sort();
        }
        let folded = fold(&names.iter().map(String::as_str).collect::<Vec<_>>());
        let mut expanded = expand(&folded).unwrap();
        names.sort();
        expanded.sort();
        assert_eq!(expanded, names, "{folded}");
    }
}

#[test]
fn a_range_is_the_product_of_its_brackets() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let (mut pattern, mut names) = (String::new(), vec![String::new()]);
        for stem in ["r", "n", "-g"].into_iter().take(rng.usize(1..=3)) {
            let (first, width, single) = (rng.u32(..105), rng.usize(..4), rng.u32(..20));
            let last = first + rng.u32(..5);
            pattern += &format!("{stem}[{first:0width$}-{last:0width$},{single}]");
            let ends: Vec<_> =
                (first..=last).map(|number| format!("{number:0width$}")).chain([single.to_string()]).collect();
            names = names.iter().flat_map(|name| ends.iter().map(move |end| format!("{name}{stem}{end}"))).collect();
        }
        assert_eq!(expand(&pattern).unwrap(), names, "{pattern}");
    }
}

#[test]
fn hosts_survive_any_dialect_and_layout() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..1000 {
        let (mut text, mut expected, mut seen) =
            (pick(&mut rng, &["", "\u{feff}"]).to_owned(), Vec::new(), HashSet::new());
        let newline = pick(&mut rng, &["\n", "\r\n", "\r"]);
        for _ in 0..rng.usize(1..8) {
            let (name, slots) = (name(&mut rng), rng.u32(2..9));
            if !seen.insert(name.clone()) {
                continue;
            }
            let blank = pick(&mut rng, &[" ", "\t", "   ", "\u{a0}"]);
            text += pick(&mut rng, &["", blank, newline]);
            text += &match rng.u8(..6) {
                0 => format!("{name}{blank}slots={slots}"),
                1 => format!("{name}{blank}slots{blank}={blank}{slots}"),
                2 => format!("{name}:{slots}"),
                3 => format!("{name}{blank}{slots}"),
                4 => format!("{name}{blank}{slots}{blank}all.q@{name}{blank}UNDEFINED"),
                _ => vec![name.as_str(); slots as usize].join(newline),
            };
            text.extend([pick(&mut rng, &["", blank, "# a slots=1", " // b", " /* c */"]), newline]);
            expected.push(show_host(&Host { slots: slots.try_into().ok(), ..Host::bare(name) }));
        }
        let text = if rng.bool() { text.trim_end() } else { &text };
        assert_eq!(place().file("f", text).hosts("-f f app"), expected.join(" "), "{text:?}");
    }
}

#[test]
fn any_hostfile_gives_safe_names_or_a_message_that_names_it() {
    let pieces = [
        "a",
        "B",
        "1",
        "07",
        "99999999999",
        " ",
        "\n",
        "\r",
        "[",
        "]",
        "[1-3]",
        "-",
        ",",
        ":",
        "::1",
        "%",
        "@",
        "^",
        "=",
        " slots=",
        " port=",
        "#",
        "/*",
        "*/",
        "\u{e9}",
        "\u{1b}",
        "$(x)",
    ];
    let mut rng = Rng::with_seed(4);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let text = jumble(&mut rng, &pieces);
        match place().file("f", &text).read("-n 1 -f f app") {
            Ok(job) => {
                accepted += 1;
                let safe = |name: &str| {
                    !name.starts_with('-') && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-:%".contains(&b))
                };
                assert!(!job.hosts.is_empty() && job.hosts.iter().all(|host| safe(&host.name)), "{text:?}");
            }
            Err(message) => {
                assert!(message.starts_with("f:") && !message.contains(char::is_control), "{text:?}: {message}")
            }
        }
    }
    assert!(accepted > 200, "{accepted}");
}

#[test]
fn any_command_line_gives_a_whole_job_or_a_message() {
    let flags: Vec<_> = options::all()
        .map(|option| option.long)
        .chain(options::peer_spellings())
        .map(|name| format!("-{name}"))
        .collect();
    let values = [
        "1",
        "2",
        "0",
        "",
        ":",
        ":",
        "--",
        "-",
        "a",
        "a,b",
        "n[1-2]",
        "x=y",
        "node",
        "all",
        "ppr:2:node",
        "\u{e9}",
        "-n",
        "-H",
    ];
    let mut rng = Rng::with_seed(5);
    let mut accepted = 0;
    for _ in 0..5000 {
        let word = |_| {
            if rng.u8(..3) == 0 { flags[rng.usize(..flags.len())].clone() } else { pick(&mut rng, &values).to_owned() }
        };
        let words: Vec<_> = (0..6).map(word).collect();
        let Ok(job) = place().read_words(words.clone()) else { continue };
        accepted += 1;
        let is_whole = |app: &crate::App| {
            !app.argv.is_empty() && app.hosts.iter().all(|(host, _)| (*host as usize) < job.hosts.len())
        };
        assert!(!job.hosts.is_empty() && job.apps.iter().all(is_whole), "{words:?}");
        assert!(job.apps.iter().rev().skip(1).all(|app| app.ranks.is_some()), "{words:?}");
    }
    assert!(accepted > 500, "{accepted}");
}
