//! The PMIx server.
//!
//! libpmix takes milliseconds to start and most programs never call it. So ranks are given the address of a `gate` of
//! our own, and the `library` is loaded only when one connects, by which time it shows which libpmix it uses itself.
//! The library's `callbacks` then arrive here as messages.

mod abi;
mod callbacks;
mod description;
mod dynamic;
mod environ;
mod gate;
mod group;
mod hello;
mod library;
mod loader;
mod owner;
mod processes;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use tokio::net::TcpSocket;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::abi::{DataCallback, InfoCallback, StatusCallback};
use self::callbacks::Reply;
use self::gate::Gate;
use self::library::Library;
use crate::world::collective_key;
use crate::{Event, World};

/// How long a rank that has a message to print is given for that, before its abort ends the job.
const LAST_WORDS: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(
        "the program needs PMIx, and no usable libpmix was found ({}): install one (the package libpmix2 or pmix), \
         or name its file with --pmix-lib",
        rejected.join("; ")
    )]
    NoLibrary { rejected: Vec<String> },
    #[error("libpmix failed to {step} (status {status}): name another with --pmix-lib")]
    Library { step: &'static str, status: abi::Status },
    #[error("libpmix refused the rank: name the one that the program's MPI uses with --pmix-lib")]
    Refused,
    #[error("a rank called MPI_Init as another user (uid {0}): run it as the user who started the job")]
    OtherUser(u32),
    #[error("cannot serve PMIx: {0}")]
    Io(#[from] io::Error),
}

/// From the gate and the library. Each rank waits for its answer, so few are ever queued.
#[derive(Debug)]
enum Message {
    Event(Event),
    Registered(Library),
    Log { rank: u32, reply: Reply<StatusCallback> },
    Abort { rank: u32, code: i32, message: Option<String>, reply: Reply<StatusCallback> },
    Fence { ranks: Vec<u32>, data: Bytes, reply: Reply<DataCallback> },
    Fetch { rank: u32, reply: Reply<DataCallback> },
    Construct { name: String, ranks: Vec<u32>, data: Bytes, reply: Reply<InfoCallback> },
    Destruct { name: String, ranks: Vec<u32>, reply: Reply<InfoCallback> },
}

type Outbox = mpsc::UnboundedSender<Message>;

/// A collective that waits for the other nodes.
#[derive(Debug)]
enum Open {
    Fence(Reply<DataCallback>),
    Construct(Vec<u32>, Reply<InfoCallback>),
    Destruct(Reply<InfoCallback>),
}

#[derive(Debug)]
pub(crate) struct Server {
    world: Arc<World>,
    port: u16,
    gate: JoinHandle<()>,
    outbox: Outbox,
    inbox: mpsc::UnboundedReceiver<Message>,
    library: Option<Library>,
    /// Other nodes' requests, as (node, ticket, rank), that came before any local rank had started the library.
    early: Vec<(u32, u64, u32)>,
    collectives: HashMap<Bytes, Open>,
    fetches: HashMap<u64, Reply<DataCallback>>,
    /// The ranks that have been left to print a message themselves.
    printing: HashSet<u32>,
    /// Numbers tickets and groups.
    serial: u64,
}

impl Server {
    pub(crate) fn start(world: Arc<World>) -> io::Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(4096)?;
        let port = listener.local_addr()?.port();
        let (outbox, inbox) = mpsc::unbounded_channel();
        callbacks::jobs().insert(world.namespace.clone().into(), outbox.clone());
        let gate = Gate { world: world.clone(), outbox: outbox.clone(), port, library_port: Default::default() };
        Ok(Self {
            world,
            port,
            gate: tokio::spawn(gate.run(listener)),
            outbox,
            inbox,
            library: None,
            early: Vec::new(),
            collectives: HashMap::new(),
            fetches: HashMap::new(),
            printing: HashSet::new(),
            serial: 0,
        })
    }

    pub(crate) fn variables(&self, rank: u32) -> Vec<(OsString, OsString)> {
        description::variables(&self.world, self.port, rank)
    }

    pub(crate) fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Event> {
        loop {
            // `poll_recv` alone may hold a message back to let other tasks run.
            let message = match self.inbox.try_recv() {
                Ok(message) => Some(message),
                Err(_) => ready!(self.inbox.poll_recv(context)),
            };
            let Some(message) = message else { return Poll::Pending };
            if let Some(event) = self.handle(message) {
                return Poll::Ready(event);
            }
        }
    }

    pub(crate) fn gathered(&mut self, key: &[u8], data: Bytes) {
        match self.collectives.remove(key) {
            Some(Open::Fence(reply)) => reply.send(Some(data)),
            Some(Open::Construct(ranks, reply)) => reply.send(group::result(&self.world.namespace, ranks, data)),
            Some(Open::Destruct(reply)) => reply.send(Vec::new()),
            None => {}
        }
    }

    pub(crate) fn serve(&mut self, node: u32, ticket: u64, rank: u32) {
        let Some(library) = &self.library else { return self.early.push((node, ticket, rank)) };
        let outbox = self.outbox.clone();
        library.look_up(&self.world.namespace, rank, move |data| {
            let _ = outbox.send(Message::Event(Event::Served { node, ticket, data }));
        });
    }

    pub(crate) fn fetched(&mut self, ticket: u64, data: Option<Bytes>) {
        if let Some(reply) = self.fetches.remove(&ticket) {
            reply.send(data);
        }
    }

    fn handle(&mut self, message: Message) -> Option<Event> {
        self.serial += 1;
        match message {
            Message::Event(event) => Some(event),
            Message::Registered(library) => {
                self.library = Some(library);
                std::mem::take(&mut self.early)
                    .into_iter()
                    .for_each(|(node, ticket, rank)| self.serve(node, ticket, rank));
                None
            }
            // A rank that is refused prints the message on its own standard error, where it belongs.
            Message::Log { rank, reply } => {
                self.printing.insert(rank);
                reply.send(abi::NOT_SUPPORTED);
                None
            }
            Message::Abort { rank, .. } if self.printing.remove(&rank) => {
                let outbox = self.outbox.clone();
                tokio::spawn(async move {
                    tokio::time::sleep(LAST_WORDS).await;
                    let _ = outbox.send(message);
                });
                None
            }
            Message::Abort { rank, code, message, reply } => {
                reply.send(abi::SUCCESS);
                Some(Event::Aborted { rank, code, message })
            }
            Message::Fetch { rank, reply } if rank >= self.world.size() => {
                reply.send(None);
                None
            }
            Message::Fetch { rank, reply } => {
                self.fetches.insert(self.serial, reply);
                Some(Event::Fetch { ticket: self.serial, rank })
            }
            Message::Fence { ranks, data, reply } => {
                self.begin(collective_key("fence", "", &ranks), &ranks, data, Open::Fence(reply))
            }
            Message::Construct { name, ranks, data, reply } => {
                let part = group::part(self.world.node, self.serial as u32, &data);
                self.begin(collective_key("group", &name, &ranks), &ranks, part, Open::Construct(ranks.clone(), reply))
            }
            Message::Destruct { name, ranks, reply } => {
                self.begin(collective_key("ungroup", &name, &ranks), &ranks, Bytes::new(), Open::Destruct(reply))
            }
        }
    }

    fn begin(&mut self, key: Bytes, ranks: &[u32], data: Bytes, open: Open) -> Option<Event> {
        // The library passes a collective up again when a rank dies in it.
        let Entry::Vacant(entry) = self.collectives.entry(key.clone()) else { return None };
        entry.insert(open);
        let whole_job = ranks.iter().any(|&rank| rank >= abi::SPECIAL_RANKS);
        Some(Event::Gather { key, nodes: if whole_job { None } else { self.world.nodes_of(ranks) }, data })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.gate.abort();
        callbacks::jobs().remove(self.world.namespace.as_bytes());
    }
}
