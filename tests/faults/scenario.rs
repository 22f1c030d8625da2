//! What one launch of the soak runs, and what befalls it.

use fastrand::Rng;

use crate::support::Signal;

/// The launcher runs on the first.
pub const HOSTS: [&str; 4] = ["head", "n1", "n2", "n3"];

/// The programs that ranks run: without MPI, with PMI-1 and with PMIx.
pub const PROGRAMS: [&str; 3] = ["plain", "mpich4", "ompi4"];

#[derive(Clone, Debug)]
pub struct Scenario {
    pub program: &'static str,
    pub hosts: Vec<&'static str>,
    pub per_node: usize,
    /// Whether each rank leaves a detached child that ignores TERM.
    pub detach: bool,
    /// Whether logins go through the system's `ssh`.
    pub openssh: bool,
    /// Whether the binary has yet to be copied to the nodes.
    pub cold: bool,
    pub fault: Fault,
    /// When the fault comes, as a share of the time that start-up takes.
    pub moment: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    None,
    Death(Death),
    /// A signal to the launcher, or to its process group.
    Signal {
        signal: Signal,
        group: bool,
    },
    /// KILL to a process that stands between the launcher and the ranks of a host.
    Kill(Target, &'static str),
    /// The reader of standard output goes away.
    ClosedPipe,
    /// A host's link stops carrying anything.
    Cut(&'static str),
}

/// A rank's death.
#[derive(Clone, Copy, Debug)]
pub struct Death {
    pub victim: usize,
    /// Its exit status, or minus its signal.
    pub how: i32,
    pub before_mpi: bool,
    /// In how many attempts it dies.
    pub times: u32,
    pub restarts: u32,
    pub keep_going: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// The half of an agent that only waits.
    Keeper,
    /// The half that is the ranks' parent.
    Worker,
    /// The sshd of the agent's session.
    Sshd,
}

impl Scenario {
    /// A launch on every host, to which nothing happens.
    pub fn calm(program: &'static str) -> Self {
        let (hosts, fault) = (HOSTS.to_vec(), Fault::None);
        Self { program, hosts, per_node: 1, detach: false, openssh: false, cold: false, fault, moment: 0.0 }
    }

    pub fn from_seed(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let program = PROGRAMS[if random.u8(..3) == 0 { random.usize(1..3) } else { 0 }];
        let mut hosts = HOSTS.to_vec();
        random.shuffle(&mut hosts);
        hosts.truncate(random.usize(2..=3));
        let per_node = random.usize(1..=2);
        let remote = *hosts.iter().rfind(|host| **host != HOSTS[0]).unwrap();
        let fault = match random.u8(..100) {
            0..8 => Fault::None,
            8..42 => Fault::Death(Death::draw(random, hosts.len() * per_node, program != PROGRAMS[0])),
            42..70 => {
                let signal = pick(random, &[Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL]);
                Fault::Signal { signal, group: random.bool() }
            }
            70..86 => Fault::Kill(pick(random, &[Target::Keeper, Target::Worker]), pick(random, &hosts)),
            86..92 => Fault::Kill(Target::Sshd, remote),
            92..98 => Fault::ClosedPipe,
            _ => Fault::Cut(remote),
        };
        let cold = matches!(fault, Fault::Signal { .. }) && random.u8(..10) == 0;
        // Most steps of a launch come early.
        let moment = 2.0 * random.f64().powi(2);
        let (detach, openssh) = (random.u8(..3) == 0, random.u8(..16) == 0);
        let mut scenario = Self { program, hosts, per_node, detach, openssh, cold, fault, moment };
        // MPICH 4.0 can hang in `MPI_Finalize` over TCP, under any launcher.
        if program == "mpich4" && scenario.status() == 0 {
            scenario.program = "ompi4";
        }
        scenario
    }

    pub fn size(&self) -> usize {
        self.hosts.len() * self.per_node
    }

    /// The status that a shell must see.
    pub fn status(&self) -> i32 {
        match self.fault {
            Fault::None => 0,
            Fault::Death(death) if death.times <= death.restarts => 0,
            Fault::Death(Death { how, .. }) if how < 0 => 128 - how,
            Fault::Death(Death { how, .. }) => how,
            Fault::Signal { signal, .. } => 128 + signal.as_raw(),
            Fault::ClosedPipe => 128 + Signal::PIPE.as_raw(),
            Fault::Kill(..) | Fault::Cut(_) => 125,
        }
    }

    /// The lines that the ranks must print, if they get to their end.
    pub fn lines(&self) -> Option<Vec<String>> {
        let (attempt, victim) = match self.fault {
            Fault::None => (0, None),
            Fault::Death(death) if death.keep_going && self.program == PROGRAMS[0] => (0, Some(death.victim)),
            Fault::Death(death) if death.times <= death.restarts => (death.times, None),
            _ => return None,
        };
        let ranks = (0..self.size()).filter(|&rank| Some(rank) != victim);
        Some(ranks.map(|rank| format!("rank {rank} of attempt {attempt}")).collect())
    }
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "no fault",
            Self::Death(Death { keep_going: true, .. }) => "a rank dies, with --keep-going",
            Self::Death(Death { restarts: 1.., .. }) => "a rank dies, with --max-restarts",
            Self::Death(_) => "a rank dies",
            Self::Signal { signal: Signal::KILL, .. } => "KILL to the launcher",
            Self::Signal { .. } => "INT, TERM or HUP to the launcher",
            Self::Kill(Target::Sshd, _) => "KILL to a session's sshd",
            Self::Kill(..) => "KILL to half of an agent",
            Self::ClosedPipe => "a closed pipe",
            Self::Cut(_) => "a cut link",
        }
    }
}

impl Death {
    fn draw(random: &mut Rng, size: usize, mpi: bool) -> Self {
        let signal = pick(random, &[Signal::SEGV, Signal::ABORT, Signal::KILL]).as_raw();
        let how = if random.bool() { random.i32(20..100) } else { -signal };
        let (restarts, keep_going) =
            pick(random, &[(0, false), (0, false), (0, false), (0, true), (1, false), (2, false)]);
        // Once its peers count on it, whether they can go on without it is the MPI library's affair.
        let before_mpi = random.u8(..3) == 0 || (mpi && keep_going);
        Self {
            victim: random.usize(..size),
            how,
            before_mpi,
            times: random.u32(1..=restarts + 1),
            restarts,
            keep_going,
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
