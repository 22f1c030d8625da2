//! A job as the user asked for it, with every source of settings resolved.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use rlaunch_bind::Policy;
use serde::{Deserialize, Serialize};

/// The most ranks in a job.
pub const MAX_RANKS: u32 = 1 << 20;

/// The most hosts in a job.
pub const MAX_HOSTS: usize = 100_000;

/// Everything needed to launch a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobSpec {
    /// The programs, in rank order. Empty only where a subcommand needs none.
    pub apps: Vec<App>,
    /// Where ranks may run, each host once, less those excluded. Never empty.
    pub hosts: Vec<Host>,
    /// The scheduler in whose allocation the launcher runs.
    pub scheduler: Option<Scheduler>,
    /// Under [`Transport::Slurm`], the steps that start the agents. Each host is in one.
    pub slurm_steps: Vec<SlurmStep>,
    /// `--per-node`.
    pub per_node: Option<NonZeroU32>,
    /// `--map-by`.
    pub map_by: MapBy,
    /// `--oversubscribe`.
    pub oversubscribe: bool,
    /// How ranks are bound.
    pub policy: Policy,
    /// `--topology`.
    pub topology: Option<PathBuf>,
    /// `--torch`, or a torchrun spelling that implies it.
    pub torch: bool,
    /// `--clean-env`.
    pub clean_env: bool,
    /// `--prefix`.
    pub prefix: Option<PathBuf>,
    /// `--pmix-lib`.
    pub pmix_lib: Option<PathBuf>,
    /// `--iface`.
    pub iface: Option<Iface>,
    /// `--master-port`.
    pub master_port: Option<u16>,
    /// `--label`.
    pub label: bool,
    /// `--output-dir`.
    pub output_dir: Option<PathBuf>,
    /// `--stdin`.
    pub stdin: Stdin,
    /// When the job ends.
    pub lifetime: Lifetime,
    /// `--preload-binary`.
    pub preload_binary: bool,
    /// `--preload-files`.
    pub preload_files: Vec<PathBuf>,
    /// `--transport`.
    pub transport: Transport,
    /// Options for SSH, each as `Key=Value`. As with `ssh -o`, the first value of a key wins.
    pub ssh_options: Vec<String>,
    /// `--dry-run`.
    pub dry_run: bool,
    /// `--json`.
    pub json: bool,
    /// `--report-bindings`.
    pub report_bindings: bool,
    /// The number of `-v`, or -1 for `-q`.
    pub verbosity: i8,
}

/// One program of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct App {
    /// The program and its arguments. Empty only for a `doctor` that was given none.
    pub argv: Vec<OsString>,
    /// `-n`. Only the last program may leave it out.
    pub ranks: Option<NonZeroU32>,
    /// The hosts of this program alone, as indexes into [`JobSpec::hosts`], each with the slots it has there.
    /// Empty when the program may use any host.
    pub hosts: Vec<(u32, Option<NonZeroU32>)>,
    /// Variables from `-x`, `--mca` and the like. Later entries win.
    /// A GPU mask is among them only in a job that sets none itself, and must then reach the ranks.
    pub env: Vec<(OsString, OsString)>,
    /// `--wdir`, as typed.
    pub wdir: Option<PathBuf>,
}

/// One machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// Its name, as written.
    pub name: String,
    /// The user to log in as.
    pub user: Option<String>,
    /// Its SSH port.
    pub port: Option<u16>,
    /// Its slots, if stated.
    pub slots: Option<NonZeroU32>,
    /// The most ranks it takes even under `--oversubscribe`.
    pub max_slots: Option<NonZeroU32>,
    /// The ranks that its granted CPUs hold, where a scheduler tells that and no slots. It stands in for its cores.
    pub cpu_slots: Option<NonZeroU32>,
}

impl Host {
    /// A host of which only the name is known.
    pub fn bare(name: impl Into<String>) -> Self {
        Self { name: name.into(), user: None, port: None, slots: None, max_slots: None, cpu_slots: None }
    }
}

/// A batch scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// Slurm.
    Slurm,
    /// PBS Pro, OpenPBS or Torque.
    Pbs,
    /// LSF.
    Lsf,
    /// Grid Engine.
    GridEngine,
}

/// The hosts that one `srun` reaches: those of a job, or of one component of a heterogeneous job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SlurmStep {
    /// The id of the job or component.
    pub job: String,
    /// The component's number.
    pub group: Option<u32>,
    /// How many nodes the job or component has.
    pub allocated: usize,
    /// Each host's index into [`JobSpec::hosts`], and Slurm's name for it.
    pub nodes: Vec<(usize, String)>,
    /// The CPUs of each node, if a step must ask for them by number to get them all.
    pub cpus: Option<u32>,
    /// Whether any GPUs were asked for by the node, so that a step which names none should get them all.
    pub inherits_gpus: bool,
}

/// The order in which ranks go to hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapBy {
    /// Fill hosts in turn.
    #[default]
    Slot,
    /// Deal ranks round.
    Node,
}

/// A network chosen by the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Iface {
    /// The interface of this name on each node.
    Name(String),
    /// The interface with an address in this subnet.
    Subnet(IpNet),
}

/// The ranks that read the launcher's standard input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stdin {
    /// One rank.
    Rank(u32),
    /// Every rank gets a copy.
    All,
    /// None.
    None,
}

impl Default for Stdin {
    fn default() -> Self {
        Self::Rank(0)
    }
}

/// The limits on a job's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifetime {
    /// `--timeout`.
    pub timeout: Option<Duration>,
    /// `--grace`.
    pub grace: Duration,
    /// `--node-timeout`. Never zero.
    pub node_timeout: Duration,
    /// `--connect-timeout`. Never zero.
    pub connect_timeout: Duration,
    /// `--max-restarts`.
    pub max_restarts: u32,
    /// `--keep-going`.
    pub keep_going: bool,
}

impl Default for Lifetime {
    fn default() -> Self {
        Self {
            timeout: None,
            grace: Duration::from_secs(10),
            node_timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(10),
            max_restarts: 0,
            keep_going: false,
        }
    }
}

/// How agents start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    /// Whatever suits the host.
    #[default]
    Auto,
    /// The built-in SSH client.
    Ssh,
    /// The system's `ssh`.
    Openssh,
    /// One `srun`.
    Slurm,
    /// The user's standing daemons.
    Daemon,
}
