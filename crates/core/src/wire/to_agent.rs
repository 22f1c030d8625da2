//! What the launcher says.

use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use bytes::Bytes;
use rlaunch_bind::{Policy, Topology};
use rlaunch_spec::{Lifetime, Stdin};
use serde::{Deserialize, Serialize};

use super::{Errand, Message};
use crate::env::Variables;
use crate::layout::Layout;
use crate::signal::Signal;

/// A message from the launcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ToAgent {
    /// The job, which is the same for every node.
    Setup(Box<Setup>),
    /// The next piece of the preloaded file with this index in [`Setup::preloads`].
    File {
        index: u32,
        last: bool,
        #[serde(skip)]
        data: Bytes,
    },
    /// Where the ranks go. Voids whatever was prepared for an earlier layout.
    Layout(Layout),
    /// Bind and check the ranks of this node of the layout, and try a peer's addresses.
    Prepare { node: u32, probe: Option<Probe> },
    /// Start the ranks.
    Start(Start),
    /// Pass a signal to the ranks.
    Signal(Signal),
    /// End the ranks and all they started: with this signal first, and with KILL once the grace has passed.
    Stop(Signal),
    /// The same with TERM, which Slurm may be about to send them itself.
    ExpectCancel,
    /// Hold the ranks, and expect no heartbeat until `Resume`.
    Suspend,
    /// Let the ranks go on.
    Resume,
    /// Standard input. Empty at its end.
    Input(#[serde(skip)] Bytes),
    /// This many bytes of the node's output have been written.
    Credit(u32),
    /// The next piece of the result of a collective.
    Gathered {
        key: Bytes,
        last: bool,
        #[serde(skip)]
        data: Bytes,
    },
    /// Node `node` wants the start-up data of a rank here.
    Serve { node: u32, ticket: u64, rank: u32 },
    /// The answer to a `Fetch`.
    Fetched { ticket: u64, data: Option<Bytes> },
    /// Describe the running ranks.
    Inspect,
    /// Check all that can be checked, bind that many ranks on trial, and try a peer's addresses.
    Examine(u32, Option<Probe>),
    /// Do this instead of a job.
    Errand(Errand),
    /// Answer with a heartbeat.
    Heartbeat,
}

impl Message for ToAgent {
    fn bulk(&mut self) -> Option<&mut Bytes> {
        match self {
            Self::File { data, .. } | Self::Input(data) | Self::Gathered { data, .. } => Some(data),
            _ => None,
        }
    }
}

/// What an agent must know of a job before ranks are placed. Paths are `OsString`s, since serde refuses a
/// `PathBuf` that is not UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The job's name.
    pub job: String,
    /// The launcher's host name.
    pub launcher: String,
    /// The programs, in rank order.
    pub programs: Vec<Program>,
    /// What travels of the launcher's environment.
    pub environment: Variables,
    /// `--clean-env`.
    pub clean_env: bool,
    /// `--prefix`.
    pub prefix: Option<OsString>,
    /// `--pmix-lib`.
    pub pmix_lib: Option<OsString>,
    /// The launcher's soft limits, each by its kernel number; `None` is unlimited.
    pub limits: Vec<(u32, Option<u64>)>,
    /// The launcher's umask.
    pub umask: u32,
    /// How to bind.
    pub policy: Policy,
    /// The machine to take this node for.
    pub topology: Option<Topology>,
    /// Whether to report the node's addresses.
    pub survey_network: bool,
    /// `--torch`.
    pub torch: bool,
    /// `--master-port`.
    pub master_port: Option<u16>,
    /// The ranks that get input.
    pub stdin: Stdin,
    /// For standard output and standard error, the rows and columns of the launcher's terminal, if it is one.
    pub terminals: [Option<(u16, u16)>; 2],
    /// How many bytes of output may be on their way.
    pub window: u32,
    /// The files that will be sent.
    pub preloads: Vec<Preload>,
    /// When the job ends.
    pub lifetime: Lifetime,
    /// What the job is for.
    pub goal: Goal,
}

impl Setup {
    /// The first program with its arguments, for people to read.
    pub fn command(&self) -> String {
        let words = self.programs.iter().take(1).flat_map(|program| &program.argv).map(|word| word.to_string_lossy());
        let words: Vec<_> = words.collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default().chars().take(200).collect()
    }
}

/// How far a job goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// To its end.
    #[default]
    Run,
    /// To its plan, so that nothing need be checked or reserved.
    Plan,
    /// To the checks of `doctor`.
    Examine,
}

/// One program of a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// Its name and arguments. Empty only for a `doctor` that was given no program.
    pub argv: Vec<OsString>,
    /// The variables that the user gave it.
    pub variables: Variables,
    /// Its working folder, absolute.
    pub folder: OsString,
}

impl Program {
    /// Whether it is a Python interpreter.
    pub fn is_python(&self) -> bool {
        let name = self.argv.first().and_then(|word| Path::new(word).file_name()?.to_str()?.strip_prefix("python"));
        name.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
    }

    /// The index of the argument that is its script, if it is Python running one.
    pub fn script(&self) -> Option<usize> {
        let at = (1..self.argv.len()).find(|&at| !["-u", "-O", "-B"].iter().any(|flag| self.argv[at] == *flag))?;
        (self.is_python() && Path::new(&self.argv[at]).extension().is_some_and(|ending| ending == "py")).then_some(at)
    }
}

/// A file that is copied to the nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preload {
    /// The index of the program that it is for.
    pub program: usize,
    /// Whether it is that program, rather than a file for its working folder.
    pub is_program: bool,
    /// Its path below the folder it goes in.
    pub name: OsString,
    /// Its permission bits.
    pub mode: u32,
}

/// A peer's addresses to try.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// The addresses, best first.
    pub addresses: Vec<SocketAddr>,
    /// What the peer, and nothing else, answers.
    pub token: u64,
}

/// What a node learns last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// How many times the job has been restarted.
    pub attempt: u32,
    /// `MASTER_ADDR`.
    pub master_address: String,
    /// `MASTER_PORT`.
    pub master_port: u16,
    /// Whether any node has a fabric.
    pub fabric: bool,
    /// Whether more ranks run on this node's CPUs than there are CPUs.
    pub crowded: bool,
    /// This node's interface and address for TCP traffic.
    pub network: Option<(String, IpAddr)>,
    /// Whether `--iface` chose it.
    pub network_forced: bool,
}
