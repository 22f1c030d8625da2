//! The one definition of each option, from which flags, variables, settings, help and completions all come.

/// What an option sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the table below describes each")]
pub enum Key {
    Ranks,
    PerNode,
    Hostfile,
    Host,
    Exclude,
    MapBy,
    Oversubscribe,
    App,
    GpusPerRank,
    Gpus,
    VisibleGpus,
    BindTo,
    CpusPerRank,
    NoBind,
    Torch,
    Module,
    NoPython,
    Nodes,
    MasterPort,
    Export,
    Mca,
    Prefix,
    CleanEnv,
    PmixLib,
    Wdir,
    PreloadBinary,
    PreloadFiles,
    Label,
    OutputDir,
    Stdin,
    Timeout,
    Grace,
    NodeTimeout,
    ConnectTimeout,
    MaxRestarts,
    KeepGoing,
    Iface,
    Transport,
    SshOption,
    DryRun,
    Json,
    ReportBindings,
    Topology,
    Config,
    Verbose,
    Quiet,
    Help,
    Version,
    // Only other launchers' spellings reach the keys from here on.
    /// A variable for one program, wherever it stands.
    OwnExport,
    /// A variable for every program, wherever it stands.
    SharedExport,
    /// torchrun's `--nproc-per-node`.
    Processes,
    /// torchrun's `--standalone`.
    Standalone,
    /// Open MPI's `--rank-by`.
    RankBy,
}

/// What follows an option. The text names the value in the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// Nothing: the option is a switch.
    Nothing,
    /// One word.
    Word(&'static str),
    /// One word, and the option may be repeated.
    Words(&'static str),
    /// One of these, of which the first is the default.
    Choice(&'static [&'static str]),
    /// A path.
    Path(&'static str),
    /// A key and its value.
    Pair,
}

/// One option.
#[derive(Debug)]
pub struct Opt {
    /// What it sets.
    pub key: Key,
    /// Its long name, which is also its key in a settings file.
    pub long: &'static str,
    /// Its one-letter name.
    pub short: Option<char>,
    /// Its value.
    pub takes: Takes,
    /// One line of help.
    pub help: &'static str,
}

impl Opt {
    /// Whether a variable or a settings file may give it. The others describe one command.
    pub fn is_setting(&self) -> bool {
        !matches!(self.key, Key::App | Key::Module | Key::NoPython | Key::Help | Key::Version)
    }

    /// The variable that sets it.
    pub fn variable(&self) -> String {
        format!("RLAUNCH_{}", self.long.to_ascii_uppercase().replace('-', "_"))
    }
}

/// Every option, in the order of the help.
pub fn all() -> impl Iterator<Item = &'static Opt> {
    GROUPS.iter().flat_map(|(_, options)| *options)
}

const fn long(key: Key, long: &'static str, takes: Takes, help: &'static str) -> Opt {
    Opt { key, long, short: None, takes, help }
}

const fn both(key: Key, short: char, long: &'static str, takes: Takes, help: &'static str) -> Opt {
    Opt { key, long, short: Some(short), takes, help }
}

pub(crate) const MAP_BY: &[&str] = &["slot", "node"];
pub(crate) const VISIBLE_GPUS: &[&str] = &["own", "all"];
pub(crate) const BIND_TO: &[&str] = &["gpu", "fill", "core", "numa", "socket", "none"];
pub(crate) const TRANSPORTS: &[&str] = &["auto", "ssh", "openssh", "slurm", "daemon"];

use Takes::{Choice, Nothing, Pair, Path, Word, Words};

/// The options under their headings.
#[rustfmt::skip]
pub static GROUPS: &[(&str, &[Opt])] = &[
    ("Ranks and hosts", &[
        both(Key::Ranks, 'n', "ranks", Word("N"), "Ranks in all [default: the stated slots, else one per GPU or core]"),
        both(Key::PerNode, 'N', "per-node", Word("N"), "Ranks on each node"),
        both(Key::Hostfile, 'f', "hostfile", Path("FILE"), "Hosts, one on each line [default: the allocation, else this machine]"),
        both(Key::Host, 'H', "host", Words("LIST"), "Hosts, such as a:2,n[01-16]"),
        long(Key::Exclude, "exclude", Words("LIST"), "Hosts to leave out"),
        long(Key::Nodes, "nodes", Word("N"), "Use only the first N hosts"),
        long(Key::MapBy, "map-by", Choice(MAP_BY), "Fill hosts in turn, or deal ranks round"),
        long(Key::Oversubscribe, "oversubscribe", Nothing, "Allow more ranks than slots"),
        long(Key::App, "app", Path("FILE"), "Read the programs from a file, one on each line"),
    ]),
    ("GPUs and cores", &[
        long(Key::GpusPerRank, "gpus-per-rank", Word("K|all"), "GPUs for each rank; 0 makes a CPU job [default: 1]"),
        long(Key::Gpus, "gpus", Word("LIST"), "Use only these GPUs of each node, such as 0,2"),
        long(Key::VisibleGpus, "visible-gpus", Choice(VISIBLE_GPUS), "Which of the job's GPUs a rank sees"),
        long(Key::BindTo, "bind-to", Choice(BIND_TO), "Each rank's cores"),
        long(Key::CpusPerRank, "cpus-per-rank", Word("C"), "Cores for each rank; also sets OMP_NUM_THREADS"),
        long(Key::NoBind, "no-bind", Nothing, "Touch neither CPUs nor GPUs"),
    ]),
    ("PyTorch", &[
        long(Key::Torch, "torch", Nothing, "Act as torchrun: all GPUs visible, and PROGRAM may be script.py"),
        both(Key::Module, 'm', "module", Nothing, "PROGRAM is a Python module; implies --torch"),
        long(Key::NoPython, "no-python", Nothing, "Run PROGRAM itself, whatever its name; implies --torch"),
        long(Key::MasterPort, "master-port", Word("PORT"), "MASTER_PORT [default: a free port]"),
    ]),
    ("Environment and files", &[
        both(Key::Export, 'x', "export", Words("NAME[=VALUE]"), "Set a variable, on top of the launcher's environment"),
        long(Key::Mca, "mca", Pair, "Set an Open MPI parameter"),
        long(Key::Prefix, "prefix", Path("DIR"), "The MPI installation to use on every node"),
        long(Key::CleanEnv, "clean-env", Nothing, "Pass on only the variables named with -x"),
        long(Key::PmixLib, "pmix-lib", Path("FILE"), "The libpmix that serves Open MPI programs"),
        long(Key::Wdir, "wdir", Path("DIR"), "The ranks' working folder [default: this one]"),
        long(Key::PreloadBinary, "preload-binary", Nothing, "Copy the program to every node"),
        long(Key::PreloadFiles, "preload-files", Words("A,B"), "Copy these files to every node"),
    ]),
    ("Input and output", &[
        both(Key::Label, 'l', "label", Nothing, "Start each line of output with its rank"),
        long(Key::OutputDir, "output-dir", Path("DIR"), "Keep each rank's output in files under DIR"),
        long(Key::Stdin, "stdin", Word("RANK|all|none"), "Who reads standard input [default: 0]"),
    ]),
    ("Lifetime", &[
        long(Key::Timeout, "timeout", Word("T"), "End the job after this long, such as 90s or 2h"),
        long(Key::Grace, "grace", Word("T"), "Time for ranks to exit before they are killed [default: 10s]"),
        long(Key::NodeTimeout, "node-timeout", Word("T"), "Silence after which a node counts as lost [default: 30s]"),
        long(Key::ConnectTimeout, "connect-timeout", Word("T"), "Time to reach a host [default: 10s]"),
        long(Key::MaxRestarts, "max-restarts", Word("N"), "Start a failed job again, up to N times"),
        long(Key::KeepGoing, "keep-going", Nothing, "Let the other ranks run on when one fails"),
    ]),
    ("Network", &[
        long(Key::Iface, "iface", Word("NAME|CIDR"), "The network for the ranks' TCP traffic [default: chosen by test]"),
        long(Key::Transport, "transport", Choice(TRANSPORTS), "How agents start"),
        long(Key::SshOption, "ssh-option", Words("K=V"), "An ssh_config option, such as Port=2222"),
    ]),
    ("Plans and settings", &[
        long(Key::DryRun, "dry-run", Nothing, "Print the plan and stop"),
        long(Key::Json, "json", Nothing, "Print JSON instead of a table"),
        long(Key::ReportBindings, "report-bindings", Nothing, "Print the plan and run"),
        long(Key::Topology, "topology", Path("FILE.xml"), "Take every node to be this machine, recorded by lstopo"),
        long(Key::Config, "config", Path("FILE"), "Read settings from this file too"),
        both(Key::Verbose, 'v', "verbose", Nothing, "Say what rlaunch does; repeat for more"),
        both(Key::Quiet, 'q', "quiet", Nothing, "Say nothing but errors"),
        both(Key::Help, 'h', "help", Nothing, "Print this help"),
        both(Key::Version, 'V', "version", Nothing, "Print the version"),
    ]),
];
