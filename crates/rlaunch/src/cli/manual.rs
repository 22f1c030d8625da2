//! The help, the man page and shell completions, all drawn from the table of options.

use std::io;

use anstyle::Style;
use clap::{Arg, ValueHint};
use rlaunch_spec::options::help;

use super::subcommands::{SUBCOMMANDS, Subcommand};
use crate::exit::Failure;
use crate::say::answer;

/// What `rlaunch completions` can print.
pub const TARGETS: [&str; 6] = ["bash", "zsh", "fish", "elvish", "powershell", "man"];

const USAGE: &str =
    "rlaunch [OPTIONS] PROGRAM [ARG...] [: [-n N] PROGRAM [ARG...]]...\n       rlaunch COMMAND [ARG...]";

const EXAMPLES: [(&str, &str); 5] = [
    ("rlaunch ./app", "One rank per GPU, here or in the allocation"),
    ("rlaunch -n 6 --hostfile hosts ./app", "Six ranks on the hosts in a file"),
    ("rlaunch -H 'n[1-4]' --torch train.py", "A torchrun script on four nodes"),
    ("rlaunch -f hosts --dry-run ./app", "Show each rank's host, GPU and cores"),
    ("rlaunch doctor -f hosts ./app", "Find out why a job does not start"),
];

const PURPOSE: &str = "rlaunch starts PROGRAM as one MPI or PyTorch job: on this machine, on the hosts of a file over SSH, \
    or in a Slurm allocation. Each rank gets the launcher's environment, one GPU and the cores next to it. When a rank \
    fails, the job ends everywhere and the last lines name the cause.";

const FILES: [(&str, &str); 4] = [
    ("~/.config/rlaunch/config.toml, /etc/rlaunch/config.toml", "Settings."),
    ("~/.cache/rlaunch", "On each node, rlaunch's copies of itself."),
    ("~/.local/state/rlaunch", "The daemons' key and state."),
    ("/usr/share/doc/rlaunch", "The whole manual, where the .deb is installed."),
];

const NOTES: &str = "The options of mpirun, mpiexec and torchrun work too (-np, -ppn, -genv, --nproc-per-node), and long \
    options may have one dash. An option can also be set by a variable (RLAUNCH_BIND_TO=core) or in \
    ~/.config/rlaunch/config.toml (bind-to = \"core\").";

const STATUSES: [(&str, &str); 7] = [
    ("0", "Every rank exited 0."),
    ("2", "A bad command line, hostfile or setting. Nothing was started."),
    ("124", "The time of --timeout passed."),
    ("125", "A host could not be reached, prepared or kept."),
    ("126, 127", "The program cannot be run, or it or one of its libraries was not found."),
    ("130, 143", "The job was interrupted or terminated."),
    ("other", "The status of the first rank that failed, or 128 plus its signal."),
];

/// Adds every option of a launch, and the program.
pub fn with_launch_arguments(command: clap::Command) -> clap::Command {
    let program = Arg::new("PROGRAM").num_args(1..).trailing_var_arg(true).value_hint(ValueHint::CommandWithArguments);
    command.disable_help_flag(true).disable_version_flag(true).args(help::arguments(|_| true)).arg(program.hide(true))
}

fn definition() -> clap::Command {
    with_launch_arguments(clap::Command::new("rlaunch"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage(USAGE)
        .max_term_width(120)
        .disable_help_subcommand(true)
        .subcommands(SUBCOMMANDS.iter().map(Subcommand::definition))
}

/// Prints the help of rlaunch, or of a subcommand.
pub fn print_help(subcommand: Option<&str>) -> Result<(), Failure> {
    let mut command = definition();
    if let Some(subcommand) = subcommand.and_then(|name| command.find_subcommand_mut(name)) {
        return answer(subcommand.render_help().ansi());
    }
    let heading = Style::new().bold().underline();
    let examples: String = EXAMPLES.iter().map(|(line, effect)| format!("  {line:<38}{effect}\n")).collect();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{heading}Examples:{heading:#}\n{examples}\n{{all-args}}{{after-help}}"
    );
    answer(command.help_template(template).after_help(NOTES).render_help().ansi())
}

pub fn print_version() -> Result<(), Failure> {
    answer(definition().render_version())
}

/// Prints the completions or the man page that one of [`TARGETS`] names.
pub fn print_for(target: &str) -> Result<(), Failure> {
    let mut text = Vec::new();
    match target.parse::<clap_complete::Shell>() {
        Ok(shell) => clap_complete::generate(shell, &mut definition(), "rlaunch", &mut text),
        Err(_) => man_page(&mut text).map_err(|error| Failure::new(1, error))?,
    }
    answer(String::from_utf8_lossy(&text))
}

fn man_page(out: &mut Vec<u8>) -> io::Result<()> {
    use clap_mangen::roff::{Roff, bold, roman};
    let list = |title: &str, rows: &[(&str, &str)]| {
        let mut roff = Roff::new();
        roff.control("SH", [title]);
        for (term, meaning) in rows {
            roff.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
        }
        roff
    };
    let page = clap_mangen::Man::new(definition());
    page.render_title(out)?;
    page.render_name_section(out)?;
    let mut opening = Roff::new();
    opening.control("SH", ["SYNOPSIS"]);
    for line in USAGE.lines() {
        opening.text([roman(line.trim())]).control("br", []);
    }
    opening
        .control("SH", ["DESCRIPTION"])
        .text([roman(PURPOSE)])
        .control("PP", [])
        .text([roman(NOTES)])
        .to_writer(out)?;
    page.render_options_section(out)?;
    let commands: Vec<_> = SUBCOMMANDS.iter().map(Subcommand::definition).collect();
    let describe = |command: &clap::Command| {
        let name = command.get_name();
        (format!("rlaunch {name}"), format!("{}. See rlaunch {name} --help.", command.get_about().unwrap_or_default()))
    };
    let commands: Vec<_> = commands.iter().map(describe).collect();
    list("COMMANDS", &commands.iter().map(|(name, about)| (name.as_str(), about.as_str())).collect::<Vec<_>>())
        .to_writer(out)?;
    list("EXAMPLES", &EXAMPLES).to_writer(out)?;
    list("FILES", &FILES).to_writer(out)?;
    list("EXIT STATUS", &STATUSES).to_writer(out)
}
