//! The port that ranks connect to. It admits them, starts the library for the first, and relays their bytes to it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use rustix::process::{getegid, geteuid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OnceCell, oneshot};
use tokio::task::JoinSet;

use super::hello::{self, Hello, Version};
use super::library::{self, Registration};
use super::owner::owner;
use super::{Failure, Message, Outbox, processes};
use crate::{Event, World};

pub(super) struct Gate {
    pub(super) world: Arc<World>,
    pub(super) outbox: Outbox,
    pub(super) port: u16,
    /// The library's port, or `None` once its failure has been reported.
    pub(super) library_port: OnceCell<Option<u16>>,
}

impl Gate {
    pub(super) async fn run(self, listener: TcpListener) {
        let (gate, mut clients) = (Arc::new(self), JoinSet::new());
        loop {
            match listener.accept().await {
                Ok((client, from)) => match gate.admits(from) {
                    Ok(true) => drop(clients.spawn(gate.clone().attend(client))),
                    Ok(false) => tracing::debug!("refused another user's connection to the PMIx port"),
                    Err(failure) => drop(clients.spawn(gate.clone().turn_away(client, None, failure))),
                },
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => return gate.turn_away((listener, clients), None, Failure::Io(error)).await,
            }
            while clients.try_join_next().is_some() {}
        }
    }

    /// The job's user is admitted, and root, as whom some container runtimes run ranks.
    fn admits(&self, from: SocketAddr) -> Result<bool, Failure> {
        if from.ip() != Ipv4Addr::LOCALHOST {
            return Ok(false);
        }
        match owner(from.port(), self.port) {
            Ok(user) if user == geteuid().as_raw() || user == 0 => Ok(true),
            Ok(user) if processes::include_user(user) => Err(Failure::OtherUser(user)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Failure::Io(error)),
            _ => Ok(false),
        }
    }

    async fn attend(self: Arc<Self>, mut client: TcpStream) {
        let Some((message, Hello { rank, version, .. })) = self.read_hello(&mut client).await else { return };
        self.post(Message::Event(Event::Initialized { rank }));
        let Some(port) = *self.library_port.get_or_init(|| self.register(rank, version)).await else {
            return std::future::pending().await;
        };
        match introduce(&mut client, port, &message).await {
            Ok(mut server) => {
                let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
                let _ = tokio::join!(relay(from_client, to_server), relay(from_server, to_client));
            }
            Err(failure) => self.turn_away(client, Some(rank), failure).await,
        }
    }

    /// `None` unless the client is one of this job's ranks.
    async fn read_hello(&self, client: &mut TcpStream) -> Option<(Vec<u8>, Hello)> {
        let mut message = vec![0; hello::HEADER];
        client.read_exact(&mut message).await.ok()?;
        message.resize(hello::HEADER + hello::body_length(&message)?, 0);
        let body = &mut message[hello::HEADER..];
        client.read_exact(body).await.ok()?;
        let hello = hello::vouch_for(body, geteuid().as_raw(), getegid().as_raw())?;
        (hello.namespace == self.world.namespace && self.world.is_local(hello.rank)).then_some((message, hello))
    }

    /// Loading may wait on a network file system, so it gets a thread, and one that the agent's exit does not wait for.
    async fn register(&self, rank: u32, client: Version) -> Option<u16> {
        let (world, (sender, receiver)) = (self.world.clone(), oneshot::channel());
        let thread = std::thread::Builder::new().spawn(move || {
            library::block_signals();
            let _ = sender.send(library::register(&world, client));
        });
        let outcome = match thread {
            Ok(_) => receiver.await.unwrap_or_else(|error| Err(Failure::Io(io::Error::other(error)))),
            Err(error) => Err(Failure::Io(error)),
        };
        let Registration { library, port } = outcome.map_err(|failure| self.report(Some(rank), &failure)).ok()?;
        self.post(Message::Registered(library));
        Some(port)
    }

    /// Fails the job and keeps the connection open. A rank of Open MPI 5 that is hung up on carries on alone.
    async fn turn_away<T>(self: Arc<Self>, _connection: T, rank: Option<u32>, failure: Failure) {
        self.report(rank, &failure);
        std::future::pending().await
    }

    fn report(&self, rank: Option<u32>, failure: &Failure) {
        self.post(Message::Event(Event::Failed { rank, message: failure.to_string() }));
    }

    fn post(&self, message: Message) {
        let _ = self.outbox.send(message);
    }
}

/// Passes the hello to the library, and its answer back if that is a welcome.
async fn introduce(client: &mut TcpStream, port: u16, hello: &[u8]) -> Result<TcpStream, Failure> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    server.write_all(hello).await?;
    if server.read_i32().await.ok() != Some(0) {
        return Err(Failure::Refused);
    }
    // A client that has died by now is reported by its exit.
    let _ = client.write_i32(0).await;
    Ok(server)
}

/// libpmix leaves Nagle's algorithm on, so a small write after another waits for an acknowledgement, which the
/// kernel delays by 40 ms. Acknowledging each read at once takes that out of every `MPI_Finalize`.
async fn relay(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
    to.as_ref().set_nodelay(true)?;
    let mut buffer = Vec::with_capacity(32 * 1024);
    loop {
        let _ = rustix::net::sockopt::set_tcp_quickack(from.as_ref(), true);
        buffer.clear();
        if from.read_buf(&mut buffer).await.unwrap_or(0) == 0 {
            return to.shutdown().await;
        }
        to.write_all(&buffer).await?;
    }
}
