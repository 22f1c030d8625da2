//! The manual and the example settings agree with the options that exist.

use std::collections::BTreeSet;
use std::fs;

use rlaunch_spec::options::{self, Key};

use super::{PLAN, planned_hosts, planning_sandbox};
use crate::support::{Sandbox, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// What follows `prefix` in each word of `text` that starts with it.
pub fn names(text: &str, prefix: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
    let names = words.filter_map(|word| word.strip_prefix(prefix));
    names
        .filter(|name| name.starts_with(char::is_alphabetic))
        .map(|name| name.trim_end_matches('-').to_owned())
        .collect()
}

#[test]
fn the_options_page_names_every_option_and_no_other() {
    let page = page("docs/options.md");
    let sandbox = Sandbox::new();
    let help = sandbox.rlaunch("--help").run().success().stdout.clone();
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let mut existing: BTreeSet<_> = options::all().map(|option| option.long.to_owned()).collect();
    for command in commands {
        assert!(page.contains(&format!("`rlaunch {command}")), "{command}");
        existing.append(&mut names(
            &sandbox
                .rlaunch(if command == "daemon" { "daemon start" } else { command })
                .arg("--help")
                .run()
                .success()
                .stdout,
            "--",
        ));
    }
    assert_eq!(names(&page, "--"), existing);
    for (short, long) in options::all().filter_map(|option| Some((option.short?, option.long))) {
        assert!(page.contains(&format!("`-{short}`, `--{long}")), "-{short}");
    }
}

#[test]
fn the_options_page_names_every_setting_and_no_other() {
    let variables: Vec<_> = options::all().filter(|option| option.is_setting()).map(options::Opt::variable).collect();
    assert_eq!(names(&page("docs/options.md"), "RLAUNCH_"), names(&variables.join(" "), "RLAUNCH_"));
}

#[test]
fn the_migration_table_tells_which_spellings_work() {
    let page = page("docs/migrating.md");
    let tables = &page[page.find("## Options").unwrap()..page.find("### Not available").unwrap()];
    let rows = tables.lines().filter(|line| line.starts_with('|'));
    let spellings: Vec<_> =
        rows.flat_map(|row| row.split('`').skip(1).step_by(2)).filter(|code| code.starts_with('-')).collect();
    assert!(spellings.len() > 100);
    let sandbox = Sandbox::new();
    for spelling in spellings {
        // With nothing after it, an option that exists asks for its value or for a program.
        let outcome = sandbox.rlaunch("").arg(spelling.split(' ').next().unwrap()).run();
        outcome.status(2).stderr_lacks("unknown option").stderr_lacks("not supported");
    }
}

#[test]
fn the_example_settings_show_every_key_with_a_valid_value() {
    let example = page("config/rlaunch.toml");
    let uncommented: Vec<_> =
        example.lines().filter_map(|line| line.strip_prefix('#')).filter(|line| !line.starts_with(' ')).collect();
    for option in options::all().filter(|option| option.is_setting() && option.key != Key::Config) {
        let shown =
            |line: &&str| line.starts_with(&format!("{} = ", option.long)) || *line == format!("[{}]", option.long);
        assert!(uncommented.iter().any(shown), "{}", option.long);
    }
    let sandbox = planning_sandbox();
    sandbox.write("hosts", "n[01-16]\nhead\n");
    sandbox.write("all.toml", uncommented.join("\n"));
    let plan = sandbox.rlaunch(PLAN).line("--config all.toml --gpus-per-rank 0 --cpus-per-rank 1 true");
    assert_eq!(planned_hosts(plan), "n01 n01 n01 n01 n02 n02 n02 n02");
}
