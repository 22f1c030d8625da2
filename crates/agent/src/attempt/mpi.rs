//! Joins the node's PMI servers to the launcher.

use std::collections::{HashMap, HashSet};

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use rlaunch_core::wire::{Fault, FaultKind, FromAgent, ToAgent};
use rlaunch_pmi::{Event, Server};

use crate::outbox::Outbox;

/// The servers, and what they have told of the ranks.
#[derive(Debug)]
pub struct Mpi {
    pub server: Server,
    /// The ranks between `MPI_Init` and `MPI_Finalize`.
    open: HashSet<u32>,
    aborted: HashSet<u32>,
    /// The results of collectives that have arrived in part.
    arriving: HashMap<Bytes, BytesMut>,
}

impl Mpi {
    pub fn new(server: Server) -> Self {
        Self { server, open: HashSet::new(), aborted: HashSet::new(), arriving: HashMap::new() }
    }

    pub fn is_open(&self, rank: u32) -> bool {
        self.open.contains(&rank)
    }

    pub fn has_aborted(&self, rank: u32) -> bool {
        self.aborted.contains(&rank)
    }

    /// Relays all that the servers have to tell, so that a rank's last words come before its exit.
    pub fn catch_up(&mut self, outbox: &Outbox) {
        while let Some(event) = tokio::task::unconstrained(self.server.next()).now_or_never() {
            self.relay(event, outbox);
        }
    }

    /// Passes an event of the servers on to the launcher.
    pub fn relay(&mut self, event: Event, outbox: &Outbox) {
        outbox.send(match event {
            Event::Initialized { rank } if self.open.insert(rank) => FromAgent::Joined { rank },
            Event::Initialized { rank } => FromAgent::Rejoined { rank },
            Event::Finalized { rank } => {
                self.open.remove(&rank);
                return;
            }
            Event::Aborted { rank, code, message } => {
                self.aborted.insert(rank);
                FromAgent::Aborted { rank, code, message }
            }
            Event::Gather { key, nodes, data } => FromAgent::Gather { key, nodes, data },
            Event::Fetch { ticket, rank } => FromAgent::Fetch { ticket, rank },
            Event::Served { node, ticket, data } => FromAgent::Served { node, ticket, data },
            Event::Failed { message, .. } => FromAgent::Fault(Fault::new(FaultKind::Host, message)),
        });
    }

    /// Passes a message from the launcher on to the servers.
    pub fn handle(&mut self, message: ToAgent) {
        match message {
            ToAgent::Gathered { key, last: false, data } => {
                self.arriving.entry(key).or_default().extend_from_slice(&data)
            }
            ToAgent::Gathered { key, last: true, mut data } => {
                if let Some(mut earlier) = self.arriving.remove(&key) {
                    earlier.extend_from_slice(&data);
                    data = earlier.freeze();
                }
                self.server.gathered(&key, data);
            }
            ToAgent::Serve { node, ticket, rank } => self.server.serve(node, ticket, rank),
            ToAgent::Fetched { ticket, data } => self.server.fetched(ticket, data),
            _ => {}
        }
    }
}
