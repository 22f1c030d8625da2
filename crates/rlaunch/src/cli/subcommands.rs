//! The subcommands. Each is one row of [`SUBCOMMANDS`], which also puts it in the help and the completions.

use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use rlaunch_core::signal::Signal;
use rlaunch_spec::options::{Key, help};
use rlaunch_spec::{CommandLine, JobSpec, Settings, Surroundings};

use super::{BindRequest, Command, manual};
use crate::daemon::Verb;
use crate::exit::{Failure, USAGE};

/// A first word with a meaning of its own.
pub struct Subcommand {
    name: &'static str,
    about: &'static str,
    /// Adds its arguments. Those that it shares with a launch come from [`help::arguments`].
    define: fn(clap::Command) -> clap::Command,
    reader: Reader,
}

enum Reader {
    /// It takes the command line of a launch, in any launcher's spelling.
    Launch(fn(Box<JobSpec>) -> Command),
    /// clap reads its arguments.
    Clap(fn(&ArgMatches, &Surroundings) -> Result<Command, Failure>),
}

pub static SUBCOMMANDS: &[Subcommand] = &[
    Subcommand {
        name: "doctor",
        about: "Check every host of a job, and list all faults with their remedies",
        define: |command| manual::with_launch_arguments(command).override_usage("rlaunch doctor [OPTIONS] [PROGRAM]"),
        reader: Reader::Launch(Command::Doctor),
    },
    Subcommand {
        name: "topo",
        about: "Draw this node: packages, NUMA nodes, cores, GPUs and NICs",
        define: |command| command.args(help::arguments(|key| matches!(key, Key::Topology | Key::Config))),
        reader: Reader::Clap(|matches, surroundings| {
            Ok(Command::Topo { topology: settings(matches, surroundings)?.topology })
        }),
    },
    Subcommand {
        name: "bind",
        about: "Under another launcher, bind this one rank and run its program",
        define: define_bind,
        reader: Reader::Clap(read_bind),
    },
    Subcommand {
        name: "daemon",
        about: "Keep an agent ready on each node, so that launches need no SSH",
        define: define_daemon,
        reader: Reader::Clap(read_daemon),
    },
    Subcommand {
        name: "ps",
        about: "List your running jobs, or the ranks of one",
        define: |command| {
            let job = Arg::new("JOB").help("The job whose ranks to list");
            with_hosts(command).arg(job).args(help::arguments(|key| key == Key::Json))
        },
        reader: Reader::Clap(|matches, surroundings| {
            Ok(Command::Ps { job: matches.get_one("JOB").cloned(), hosts: named_hosts(matches, surroundings)? })
        }),
    },
    Subcommand {
        name: "kill",
        about: "Signal one of your jobs",
        define: |command| {
            let signal = Arg::new("signal").short('s').long("signal").value_name("SIGNAL").default_value("TERM");
            let signal = signal.value_parser(|word: &str| word.parse::<Signal>()).help("The signal, by name or number");
            with_hosts(command).arg(signal).arg(Arg::new("JOB").required(true).help("Its id, as `rlaunch ps` lists it"))
        },
        reader: Reader::Clap(|matches, surroundings| {
            let (job, signal) =
                (matches.get_one("JOB").cloned().unwrap_or_default(), matches.get_one("signal").copied());
            Ok(Command::Kill {
                job,
                signal: signal.unwrap_or(Signal::TERM),
                hosts: named_hosts(matches, surroundings)?,
            })
        }),
    },
    Subcommand {
        name: "completions",
        about: "Print completions for a shell, or the man page",
        define: |command| command.arg(Arg::new("SHELL").required(true).value_parser(manual::TARGETS)),
        reader: Reader::Clap(|matches, _| {
            manual::print_for(matches.get_one::<String>("SHELL").map_or("man", String::as_str)).map(|()| Command::Done)
        }),
    },
];

/// The subcommand called `word`.
pub fn find(word: &OsStr) -> Option<&'static Subcommand> {
    SUBCOMMANDS.iter().find(|subcommand| word == subcommand.name)
}

impl Subcommand {
    /// Its name, help and arguments.
    pub fn definition(&self) -> clap::Command {
        (self.define)(clap::Command::new(self.name).about(self.about))
    }

    /// Reads `words`, the first of which is its name.
    pub fn read(&self, mut words: Vec<OsString>, surroundings: &Surroundings) -> Result<Command, Failure> {
        match self.reader {
            Reader::Launch(command) => {
                Ok(super::job(words.split_off(1), Some(self.name), surroundings)?.map_or(Command::Done, command))
            }
            Reader::Clap(read) => {
                // `kill -9 JOB` and `kill -KILL JOB` are what fingers type.
                let signal = words.get(1).and_then(|word| word.to_str()?.strip_prefix('-')?.parse::<Signal>().ok());
                if let Some(signal) = signal.filter(|_| self.name == "kill") {
                    words[1] = format!("--signal={signal}").into();
                }
                match self.definition().bin_name(format!("rlaunch {}", self.name)).try_get_matches_from(words) {
                    Ok(matches) => read(&matches, surroundings),
                    Err(error) if error.use_stderr() => {
                        Err(Failure::new(USAGE, error.to_string().trim_start_matches("error: ")))
                    }
                    Err(help) => crate::say::answer(help.render().ansi()).map(|()| Command::Done),
                }
            }
        }
    }
}

/// The options among `matches` laid over the variables and the settings files: a job with no programs or hosts.
fn settings(matches: &ArgMatches, surroundings: &Surroundings) -> Result<JobSpec, Failure> {
    Ok(Settings::gather(&help::given(matches)?, surroundings)?.job)
}

fn define_bind(command: clap::Command) -> clap::Command {
    use Key::{BindTo, Config, CpusPerRank, Gpus, GpusPerRank, NoBind, ReportBindings, Topology, Torch, VisibleGpus};
    let shared = [GpusPerRank, Gpus, VisibleGpus, BindTo, CpusPerRank, NoBind, Torch, ReportBindings, Topology, Config];
    let task_prolog = Arg::new("task-prolog")
        .long("task-prolog")
        .action(ArgAction::SetTrue)
        .help("Act as a Slurm TaskProlog: print `export` lines and pin SLURM_TASK_PID");
    let program = Arg::new("PROGRAM")
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(clap::value_parser!(OsString))
        .value_hint(ValueHint::CommandWithArguments)
        .required_unless_present("task-prolog")
        .conflicts_with("task-prolog")
        .help("The program and its arguments");
    command.arg(task_prolog).arg(program).args(help::arguments(|key| shared.contains(&key)))
}

fn read_bind(matches: &ArgMatches, surroundings: &Surroundings) -> Result<Command, Failure> {
    let JobSpec { policy, topology, report_bindings, .. } = settings(matches, surroundings)?;
    let argv = matches.get_many("PROGRAM").into_iter().flatten().cloned().collect();
    Ok(Command::Bind(BindRequest {
        policy,
        topology,
        report_bindings,
        task_prolog: matches.get_flag("task-prolog"),
        argv,
    }))
}

/// Adds the options that say which hosts to reach, and how.
fn with_hosts(command: clap::Command) -> clap::Command {
    use Key::{Config, ConnectTimeout, Exclude, Host, Hostfile, Quiet, SshOption, Transport, Verbose};
    let shared = [Hostfile, Host, Exclude, Transport, SshOption, ConnectTimeout, Config, Verbose, Quiet];
    command.args(help::arguments(|key| shared.contains(&key)))
}

/// The hosts that `matches`, the variables and the settings files give: a job with no programs.
fn hosts(matches: &ArgMatches, surroundings: &Surroundings) -> Result<Box<JobSpec>, Failure> {
    let line = CommandLine { options: help::given(matches)?, parts: Vec::new() };
    Ok(Box::new(rlaunch_spec::resolve(line, surroundings)?))
}

/// The same, but with no host unless the command line names some.
fn named_hosts(matches: &ArgMatches, surroundings: &Surroundings) -> Result<Box<JobSpec>, Failure> {
    match help::given(matches)?.iter().any(|given| matches!(given.key, Key::Hostfile | Key::Host)) {
        true => hosts(matches, surroundings),
        false => settings(matches, surroundings).map(Box::new),
    }
}

fn define_daemon(command: clap::Command) -> clap::Command {
    let port = Arg::new("port").long("port").value_name("PORT").value_parser(clap::value_parser!(u16).range(1..));
    let port = port.help("The TCP port to listen on [default: any free one]");
    let verb = |name, about| clap::Command::new(name).about(about);
    command.subcommand_required(true).disable_help_subcommand(true).subcommands([
        with_hosts(verb("start", "Start your daemon on each host, over SSH").arg(port.clone())),
        with_hosts(verb("status", "Tell whether each host's daemon runs and can be used")),
        with_hosts(verb("stop", "Stop each host's daemon; its jobs go on")),
        verb("run", "Be this node's daemon, in the foreground").arg(port),
    ])
}

fn read_daemon(matches: &ArgMatches, surroundings: &Surroundings) -> Result<Command, Failure> {
    let (verb, matches) = match matches.subcommand() {
        Some(("start", matches)) => (Verb::Start(matches.get_one("port").copied()), matches),
        Some(("status", matches)) => (Verb::Status, matches),
        Some(("stop", matches)) => (Verb::Stop, matches),
        run => return Ok(Command::DaemonRun { port: run.and_then(|(_, matches)| matches.get_one("port").copied()) }),
    };
    Ok(Command::Daemons(verb, hosts(matches, surroundings)?))
}
