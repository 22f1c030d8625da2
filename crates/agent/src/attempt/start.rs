//! Starts the ranks of an attempt.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::process::Stdio;
use std::rc::Rc;

use rlaunch_core::env::{self, Environment, Identity};
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{self, Fault, FaultKind, FromAgent, Setup, Start, Stream};
use rlaunch_pmi::{Conditions, Server, World};
use rlaunch_probe::Pinning;
use rlaunch_spec::Stdin;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::{Attempt, Mpi, Rank};
use crate::folders::Folders;
use crate::outbox::Outbox;
use crate::output::{self, Channel, Pump};
use crate::prepare::{Part, Runnable};
use crate::spawn::{Process, spawn};
use crate::{family, input, keeper};

impl Attempt {
    /// Starts this node's ranks. If one cannot be started, the launcher is told and the others are stopped.
    pub async fn start(
        setup: &Setup,
        part: &Part,
        start: &Start,
        folders: &Folders,
        channel: &Rc<Channel>,
        outbox: &Outbox,
    ) -> io::Result<Self> {
        let world = world(setup, part, start, folders);
        keeper::note_namespace(folders, &world.namespace);
        let (input, chunks) = mpsc::unbounded_channel();
        let mut attempt = Self {
            outbox: outbox.clone(),
            grace: setup.lifetime.grace,
            ranks: Vec::new(),
            running: HashMap::new(),
            mpi: Mpi::new(Server::start(world)?),
            input,
            feeder: JoinSet::new(),
            pumps: JoinSet::new(),
            tails: BTreeMap::new(),
            stop: None,
            gone: watch::Sender::new(false),
            child_ended: signal(SignalKind::child())?,
            oom_kills: ([family::oom_kills(); 2], Instant::now()),
            channel: channel.clone(),
        };
        let shared: BTreeMap<usize, Environment> =
            part.programs.iter().map(|(&index, runnable)| (index, tuned(runnable, part, start, folders))).collect();
        let mut readers = Vec::new();
        let (beat, mut heard) = (wire::beat(setup.lifetime.node_timeout), Instant::now());
        for (local_rank, &rank) in (0..).zip(&part.ranks) {
            // Many ranks from a cold file server can take longer than the launcher waits.
            if heard.elapsed() > beat {
                outbox.send(FromAgent::Heartbeat);
                tokio::task::yield_now().await;
                heard = Instant::now();
            }
            let index = part.layout.app_of(rank);
            let identity = Identity { setup, layout: &part.layout, start, plan: &part.plan, rank, local_rank };
            if let Err(error) = attempt.start_rank(&identity, part, shared[&index].clone(), &mut readers) {
                outbox.send(FromAgent::Fault(start_fault(&error, &part.programs[&index])));
                attempt.stop(Signal::TERM);
                break;
            }
        }
        if !readers.is_empty() {
            attempt.feeder.spawn(input::feed(readers, chunks, outbox.clone()));
        }
        Ok(attempt)
    }

    fn start_rank(
        &mut self,
        identity: &Identity<'_>,
        part: &Part,
        mut environment: Environment,
        readers: &mut Vec<pipe::Sender>,
    ) -> io::Result<()> {
        let &Identity { setup, rank, .. } = identity;
        let attachment = self.mpi.server.attach(rank)?;
        environment.extend(attachment.variables);
        env::identify(&mut environment, identity);

        let input = if setup.stdin == Stdin::All || setup.stdin == Stdin::Rank(rank) {
            let (theirs, ours) = io::pipe()?;
            readers.push(pipe::Sender::from_owned_fd(ours.into())?);
            theirs.into()
        } else {
            Stdio::null()
        };
        let index = part.layout.app_of(rank);
        // Open MPI counts on mpirun's terminal: unlike MPICH, it leaves stdio's buffer on, and aborts without a flush.
        let open_mpi = rlaunch_pmi::open_mpi_library(&part.programs[&index].libraries);
        let terminal = setup.terminals[0].or(open_mpi.map(|_| (0, 0)));
        let ((our_out, out), (our_err, err)) = (output::open(terminal)?, output::open(setup.terminals[1])?);
        let pid = spawn(Process {
            file: &part.programs[&index].file,
            program: &setup.programs[index],
            environment,
            pinning: Pinning::new(identity.binding()),
            limits: part.limits.clone(),
            umask: setup.umask,
            streams: [input, out.into(), err.into()],
            pmi: attachment.socket,
        })?;

        let heard = Rc::new(Cell::new(Instant::now()));
        for (stream, source) in [(Stream::Out, our_out), (Stream::Err, our_err)] {
            let pump = Pump {
                rank,
                stream,
                source,
                channel: self.channel.clone(),
                heard: heard.clone(),
                gone: self.gone.subscribe(),
            };
            self.pumps.spawn_local(pump.run());
        }
        self.running.insert(pid, self.ranks.len());
        self.ranks.push(Rank { number: rank, pid, exit: None, heard });
        Ok(())
    }
}

fn world(setup: &Setup, part: &Part, start: &Start, folders: &Folders) -> World {
    let locality =
        |binding: &rlaunch_bind::Binding| Some((binding.cpus.as_ref()?.to_string(), binding.locality.clone()?));
    World {
        namespace: format!("rlaunch-{}-{}", setup.job, start.attempt),
        hosts: part.layout.hosts.clone(),
        node_of_rank: part.layout.node_of_rank.clone(),
        node: part.node,
        app_sizes: part.layout.app_sizes.clone(),
        universe: part.layout.universe,
        localities: part.plan.ranks.iter().map(locality).collect(),
        folder: folders.files.clone(),
        library: setup.pmix_lib.clone().map(Into::into),
        environment: part.programs.values().take(1).flat_map(|runnable| runnable.environment.clone()).collect(),
    }
}

/// The environment that the ranks of a program share, with the settings of the communication libraries.
fn tuned(runnable: &Runnable, part: &Part, start: &Start, folders: &Folders) -> Environment {
    let mut environment = runnable.environment.clone();
    environment.extend(rlaunch_pmi::tuning(&Conditions {
        environment: &runnable.environment,
        program: &runnable.file,
        libraries: &runnable.libraries,
        fabric: start.fabric,
        crowded: start.crowded,
        network: start.network.as_ref().map(|(interface, address)| (interface.as_str(), *address)),
        network_forced: start.network_forced,
        shared_memory: &folders.memory,
    }));
    env::describe_step(&mut environment, &part.layout, part.node);
    environment
}

fn start_fault(error: &io::Error, runnable: &Runnable) -> Fault {
    let kind = match error.raw_os_error() {
        Some(libc::ENOENT) => FaultKind::NotFound,
        Some(libc::EACCES | libc::ENOEXEC | libc::ETXTBSY | libc::E2BIG) => FaultKind::CannotRun,
        _ => FaultKind::Host,
    };
    Fault::new(kind, format!("cannot start {}: {error}", runnable.file.display()))
}
