//! The README's examples run as shown, and the manual names only what exists.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rlaunch_spec::options;

use super::docs::names;
use crate::support::{Lab, Sandbox, repository};

/// The text of each file below `folder` whose name has this ending.
fn files(folder: &Path, ending: &str) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| match path.is_dir() {
        true => files(&path, ending),
        false if path.to_string_lossy().ends_with(ending) => vec![(path.clone(), fs::read_to_string(path).unwrap())],
        false => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn manual() -> Vec<(PathBuf, String)> {
    let readme = repository("README.md");
    [files(&repository("docs"), ".md"), vec![(readme.clone(), fs::read_to_string(readme).unwrap())]].concat()
}

#[test]
fn lab_the_readmes_examples_print_what_it_shows() {
    let lab = Lab::start(3);
    for file in ["examples/hello.c", "tests/topologies/2gpu.xml"] {
        lab.write(file, fs::read(repository(file)).unwrap());
    }
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let blocks = readme.split("```console").skip(1).map(|block| block.split_once("\n```").unwrap().0);
    let examples: Vec<&str> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(examples.len() >= 5);
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let printed = lab.shell("head", &format!("exec 2>&1; mpicc() {{ mpicc.openmpi \"$@\"; }}; {command}")).run();
        assert_eq!(printed.stdout.trim_end(), shown, "{command}");
    }
}

#[test]
fn the_manual_names_every_variable_and_no_other() {
    let code = [files(&repository("crates"), ".rs"), files(&repository("config/slurm"), "")].concat();
    let product = code.iter().filter(|(path, _)| {
        !path.components().rev().take(2).any(|part| part.as_os_str().to_string_lossy().starts_with("tests"))
    });
    let mut existing: BTreeSet<String> = product
        .flat_map(|(_, text)| names(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "RLAUNCH_"))
        .collect();
    existing.extend(
        options::all().filter(|option| option.is_setting()).flat_map(|option| names(&option.variable(), "RLAUNCH_")),
    );
    let named: BTreeSet<String> = manual().iter().flat_map(|(_, text)| names(text, "RLAUNCH_")).collect();
    assert_eq!(named.symmetric_difference(&existing).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_manuals_commands_use_only_options_that_exist() {
    let known = names(&fs::read_to_string(repository("docs/options.md")).unwrap(), "--");
    let sandbox = Sandbox::new();
    for (page, text) in manual() {
        let commands = text.lines().filter_map(|line| line.trim_start_matches(['$', ' ']).strip_prefix("rlaunch "));
        let own = commands.flat_map(|line| {
            line.split(' ')
                .take_while(|word| !matches!(*word, "#" | "--" | "bwrap" | "apptainer") && !word.ends_with(".py"))
        });
        for option in own.flat_map(|word| names(word, "--")).filter(|option| !known.contains(option)) {
            let said = sandbox.rlaunch(&format!("--{option}")).run().stderr;
            assert!(!said.contains("unknown option"), "--{option} in {}", page.display());
        }
    }
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (page, text) in manual() {
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0))
            .filter(|link| !link.contains("://"))
        {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(
                target.exists() && (wanted.is_empty() || fs::read_to_string(target).is_ok_and(has_anchor)),
                "{link} in {}",
                page.display()
            );
        }
    }
}
