//! Both protocols behind one face.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;

use crate::{Event, World, pmix, v1};

/// What a rank needs in order to reach the servers.
#[derive(Debug)]
pub struct Attachment {
    /// Variables to set.
    pub variables: Vec<(OsString, OsString)>,
    /// The rank's end of its PMI-1 channel, close-on-exec. The caller passes it on and sets `PMI_FD`.
    pub socket: OwnedFd,
}

/// One node's PMI-1 and PMIx service for one attempt of a job. Needs a tokio runtime.
///
/// Drop it only once the ranks are gone: Open MPI 5 takes an absent server to mean that it runs alone.
#[derive(Debug)]
pub struct Server {
    world: Arc<World>,
    v1: v1::Server,
    pmix: pmix::Server,
}

impl Server {
    /// Starts listening.
    pub fn start(world: World) -> io::Result<Self> {
        let world = Arc::new(world);
        Ok(Self { v1: v1::Server::start(world.clone())?, pmix: pmix::Server::start(world.clone())?, world })
    }

    /// Prepares for a local rank, ahead of its start.
    pub fn attach(&mut self, rank: u32) -> io::Result<Attachment> {
        const CHOICE: &str = "MPIR_CVAR_PMI_VERSION";
        let mut variables = self.pmix.variables(rank);
        // MPICH 5 aborts when it is offered both protocols and not told which to take.
        variables.push((CHOICE.into(), self.world.variable(CHOICE).unwrap_or("1".as_ref()).into()));
        Ok(Attachment { variables, socket: self.v1.attach(rank)? })
    }

    /// The next event. Cancel safe. Once a rank has exited, all that it caused is ready here without waiting.
    pub async fn next(&mut self) -> Event {
        std::future::poll_fn(|context| match self.v1.poll_event(context) {
            Poll::Pending => self.pmix.poll_event(context),
            ready => ready,
        })
        .await
    }

    /// Completes a collective with all nodes' parts, joined in node order.
    pub fn gathered(&mut self, key: &[u8], data: Bytes) {
        if key.starts_with(v1::KEY_KIND.as_bytes()) {
            self.v1.gathered(key, &data)
        } else {
            self.pmix.gathered(key, data)
        }
    }

    /// Looks up a local rank's data for node `node`.
    pub fn serve(&mut self, node: u32, ticket: u64, rank: u32) {
        self.pmix.serve(node, ticket, rank);
    }

    /// Completes an [`Event::Fetch`].
    pub fn fetched(&mut self, ticket: u64, data: Option<Bytes>) {
        self.pmix.fetched(ticket, data);
    }
}
