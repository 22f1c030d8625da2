//! The one table of other launchers' spellings: Open MPI's, Hydra's, Intel MPI's, torchrun's, srun's and DeepSpeed's.
//!
//! An option is accepted without effect only if rlaunch already does what it asks, or if it tunes machinery that
//! rlaunch does not have. Whatever would change the result is translated or refused.

use super::Key;

/// What another launcher's option means here.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// One of ours, with the value that ours takes.
    Same(Key),
    /// One of ours that takes a word, and `--torch` with it.
    Torch(Key),
    /// One of ours with a fixed value.
    Fixed(Key, &'static str),
    /// A switch of ours, which the first listed value turns off and the others on. The rest are refused with the advice.
    Level(Key, &'static [&'static str], &'static str),
    /// `NAME VALUE`, which sets the variable whose name is this prefix and `NAME`.
    Variable(Key, &'static str),
    /// `A,B`, which names variables to pass on.
    Variables(Key),
    /// Arguments for `ssh`.
    SshArguments,
    /// A command, which must be `ssh`, with its arguments.
    SshCommand,
    /// Nothing, whatever the values, of which there are this many.
    Idle(usize),
    /// Nothing for the listed values. Others are refused with the advice.
    IdleIf(&'static [&'static str], &'static str),
    /// Refused, with the nearest equivalent.
    Refused(&'static str),
}

use Meaning::{Fixed, Idle, IdleIf, Level, Refused, Same, SshArguments, SshCommand, Torch, Variable, Variables};

/// The meaning of the option `name`, given without its dashes.
pub(super) fn find(name: &str) -> Option<Meaning> {
    PEERS.iter().find(|(names, _)| names.contains(&name)).map(|(_, meaning)| *meaning)
}

/// Every spelling in the table, without its dashes.
pub fn peer_spellings() -> impl Iterator<Item = &'static str> {
    PEERS.iter().flat_map(|(names, _)| names.iter().copied())
}

pub(super) const CHOOSE_CPUS: &str = "start rlaunch under taskset, or use --cpus-per-rank";
pub(super) const PLACE_BY_HOSTFILE: &str = "order the hosts in a hostfile, and use --per-node or --map-by";

#[rustfmt::skip]
static PEERS: &[(&[&str], Meaning)] = &[
    // Ranks and hosts.
    (&["np", "ntasks"], Same(Key::Ranks)),
    (&["c"], Refused("mpirun means ranks by it and srun means cores; use -n or --cpus-per-rank")),
    (&["ppn", "npernode", "perhost", "grr", "ntasks-per-node", "tasks-per-node"], Same(Key::PerNode)),
    (&["pernode"], Fixed(Key::PerNode, "1")),
    (&["npersocket"], Refused("use --per-node; a node's ranks are spread over its sockets")),
    (&["machinefile", "machine", "default-hostfile"], Same(Key::Hostfile)),
    (&["hosts", "hostlist", "hosts-group", "nodelist", "w"], Same(Key::Host)),
    (&["nolocal", "skip-launch-node"], Refused("name this machine in --exclude")),
    (&["bynode", "rr"], Fixed(Key::MapBy, "node")),
    (&["byslot", "bycore"], Fixed(Key::MapBy, "slot")),
    (&["rank-by"], Same(Key::RankBy)),
    (&["overcommit", "O"], Same(Key::Oversubscribe)),
    (&["nooversubscribe"], Fixed(Key::Oversubscribe, "false")),
    (&["configfile"], Same(Key::App)),
    (&["rankfile", "rf", "rankmap", "distribution"], Refused(PLACE_BY_HOSTFILE)),
    (&["nodefile", "F"], Same(Key::Hostfile)),
    (&["multi-prog"], Refused("separate the programs with `:`, or use --app")),
    (&["include"], Refused("choose hosts with --host and GPUs with --gpus")),
    // GPUs and cores.
    (&["gpus-per-proc", "gpus-per-task", "g"], Same(Key::GpusPerRank)),
    (&["cpus-per-proc", "cpus-per-task"], Same(Key::CpusPerRank)),
    (&["bind-to-core"], Fixed(Key::BindTo, "core")),
    (&["bind-to-socket"], Fixed(Key::BindTo, "socket")),
    (&["bind-to-none"], Fixed(Key::BindTo, "none")),
    (&["binding", "cpu-bind", "numa-binding", "membind", "gpu-bind"], Refused("each rank is bound near its GPU already; to change that, use --bind-to")),
    (&["cpu-set", "cpu-list", "slot-list"], Refused(CHOOSE_CPUS)),
    (&["use-hwthread-cpus"], Refused("give -n and --oversubscribe; ranks beyond the cores then share them")),
    (&["gres", "gpus-per-node", "num-gpus"], Refused("use --per-node for the number of ranks, and --gpus to choose GPUs")),
    // Environment and files.
    (&["genv"], Variable(Key::SharedExport, "")),
    (&["env"], Variable(Key::OwnExport, "")),
    (&["genvlist", "envlist"], Variables(Key::SharedExport)),
    (&["genvall", "envall"], Fixed(Key::CleanEnv, "false")),
    (&["genvnone", "envnone"], Same(Key::CleanEnv)),
    (&["gmca", "omca", "gomca", "prtemca"], Same(Key::Mca)),
    (&["pmixmca", "gpmixmca"], Variable(Key::SharedExport, "PMIX_MCA_")),
    (&["tune", "am"], Refused("give each parameter with --mca, or put them under [mca] in a file for --config")),
    (&["wd", "gwdir", "chdir", "D"], Same(Key::Wdir)),
    (&["path"], Refused("give the program's whole path, or add its folder to PATH")),
    (&["s"], Same(Key::PreloadBinary)),
    (&["bcast"], Refused("use --preload-binary")),
    // Input and output.
    (&["tag-output", "prepend-rank"], Same(Key::Label)),
    (&["output-filename", "output-directory", "log-dir"], Same(Key::OutputDir)),
    (&["output", "o", "outfile-pattern", "errfile-pattern", "prepend-pattern"], Refused("use --label to mark each line with its rank, and --output-dir for files")),
    (&["tee"], Level(Key::Label, &["0", "1", "2", "3"], "use --label, which marks the lines of every rank")),
    (&["redirects", "r"], IdleIf(&["0"], "use --output-dir")),
    (&["local-ranks-filter"], Refused("use --label and filter the lines, or --output-dir")),
    (&["input", "i"], Refused("use --stdin")),
    (&["timestamp-output"], Refused("pipe the output through `ts`")),
    (&["merge-stderr-to-stdout"], Refused("add 2>&1 to the command")),
    (&["xterm", "xml", "gdb", "tv", "debug"], Refused("use --output-dir for each rank's output, and --stdin to reach one rank")),
    // Lifetime.
    (&["disable-auto-cleanup", "enable-recovery", "continuous"], Same(Key::KeepGoing)),
    (&["shutdown-timeout"], Same(Key::Grace)),
    (&["time", "t"], Refused("use --timeout with a unit such as 30m for a time limit, or --label for torchrun's --tee")),
    (&["get-stack-traces", "report-state-on-timeout"], Refused("find the ranks with `rlaunch ps`, and attach a debugger")),
    (&["signals-to-handle"], Refused("remove it; rlaunch passes signals on to the ranks")),
    // Starting agents.
    (&["launcher", "bootstrap"], IdleIf(&["ssh", "fork", "slurm"], "use --transport")),
    (&["launcher-exec", "bootstrap-exec"], SshCommand),
    (&["bootstrap-exec-args", "launcher-args"], SshArguments),
    (&["ssh-port"], Refused("use --ssh-option Port=N")),
    (&["enable-x"], Refused("remove it; rlaunch does not forward X11")),
    (&["allow-run-as-root", "noprefix", "disable-x", "ordered-output", "unbuffered", "kill-on-bad-exit"], Idle(0)),
    (&["mpi"], Idle(1)),
    // Plans.
    (&["display-map", "display-allocation", "display-devel-map", "print-rank-map"], Same(Key::ReportBindings)),
    (&["display"], Refused("use --report-bindings or --dry-run")),
    (&["do-not-launch"], Same(Key::DryRun)),
    // torchrun. Its rendezvous has nothing to do when one launcher starts every node.
    (&["nproc-per-node"], Torch(Key::Processes)),
    (&["nnodes"], Torch(Key::Nodes)),
    (&["num-nodes"], Same(Key::Nodes)),
    (&["standalone"], Same(Key::Standalone)),
    (&["node-rank"], IdleIf(&["0"], "start rlaunch once, on one machine, and name every node with --hostfile or --host")),
    (&["master-addr", "local-addr", "rdzv-backend", "rdzv-endpoint", "rdzv-id", "rdzv-conf", "monitor-interval", "start-method"], Idle(1)),
    (&["use-env"], Idle(0)),
    (&["role"], IdleIf(&["default"], "remove it, and separate different programs with `:`")),
    (&["run-path"], Refused("remove it; each rank runs the script in a Python of its own")),
    (&["virtual-local-rank"], Refused("use --visible-gpus own, and device 0 in the program")),
];
