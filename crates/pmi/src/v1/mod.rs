//! The PMI-1 server: moves bytes between the ranks' descriptors and the [`Service`].
//!
//! Spawning and name publishing are answered with an error.

mod channel;
mod mapping;
mod segments;
mod service;
mod wire;

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use rustix::event::{Timespec, epoll};
use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use self::segments::Segments;
pub use self::segments::remove_segments;
use self::service::Service;
use self::wire::Decoder;
use crate::{Event, World};

/// What the keys of this protocol's collectives start with.
pub(crate) const KEY_KIND: &str = "barrier";

#[derive(Debug)]
pub(crate) struct Server {
    service: Service,
    segments: Segments,
    links: HashMap<u32, Link>,
    /// An epoll of our own can be asked what is readable now. The runtime knows only what was at its last turn, and
    /// would miss an abort that was written just before the rank's exit was seen.
    readable: AsyncFd<OwnedFd>,
}

#[derive(Debug)]
struct Link {
    channel: OwnedFd,
    decoder: Decoder,
}

impl Server {
    pub(crate) fn start(world: Arc<World>) -> io::Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        #[allow(unsafe_code)]
        // SAFETY: an `OwnedFd` stays open and the same until it is dropped.
        let readable = unsafe { AsyncFd::register_with_interest(epoll, Interest::READABLE) }?;
        Ok(Self {
            segments: Segments::new(world.namespace.clone()),
            service: Service::new(world),
            links: HashMap::new(),
            readable,
        })
    }

    /// Returns the rank's end of a new channel.
    pub(crate) fn attach(&mut self, rank: u32) -> io::Result<OwnedFd> {
        let (channel, theirs) = channel::open()?;
        epoll::add(&self.readable, &channel, epoll::EventData::new_u64(rank.into()), epoll::EventFlags::IN)?;
        self.links.insert(rank, Link { channel, decoder: Decoder::default() });
        Ok(theirs)
    }

    pub(crate) fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Event> {
        // A few rounds take in all that an exited rank left. After them the caller's other work gets a turn.
        for _ in 0..16 {
            if let Some(event) = self.service.events.pop_front() {
                return Poll::Ready(event);
            }
            if !self.serve_readable() {
                match ready!(self.readable.poll_read_ready(context)) {
                    Ok(mut readiness) => readiness.clear_ready(),
                    Err(_runtime_is_ending) => return Poll::Pending,
                }
            }
        }
        context.waker().wake_by_ref();
        self.service.events.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn gathered(&mut self, key: &[u8], data: &Bytes) {
        self.service.gathered(key, data);
        self.send_replies();
    }

    /// Reads once from each channel that has something, and says whether any had.
    fn serve_readable(&mut self) -> bool {
        let mut space = [const { MaybeUninit::uninit() }; 256];
        let Ok((ready, _)) = epoll::wait(&self.readable, &mut space, Some(&Timespec::default())) else { return true };
        for entry in &*ready {
            self.read(entry.data.u64() as u32);
        }
        self.send_replies();
        !ready.is_empty()
    }

    fn read(&mut self, rank: u32) {
        let Some(link) = self.links.get_mut(&rank) else { return };
        match rustix::io::read(&link.channel, &mut [MaybeUninit::uninit(); 4096]) {
            Err(Errno::AGAIN | Errno::INTR) => return,
            Ok(([], _)) | Err(_) => return self.close(rank),
            Ok((bytes, _)) => link.decoder.feed(bytes),
        }
        while let Some(request) = link.decoder.next().transpose() {
            match request {
                Ok(request) => {
                    self.segments.observe(&request);
                    self.service.handle(rank, request);
                }
                Err(fault) => {
                    let remedy = "only its MPI library may write to that descriptor";
                    self.service
                        .fail(rank, format!("rank {rank} wrote {fault} to PMI_FD, which is not PMI-1: {remedy}"));
                    return self.close(rank);
                }
            }
        }
    }

    /// A rank reads each reply before its next request, so a reply always fits.
    fn send_replies(&mut self) {
        while let Some((rank, reply)) = self.service.replies.pop_front() {
            let Some(link) = self.links.get(&rank) else { continue };
            let full = match rustix::io::write(&link.channel, &reply) {
                Ok(written) => written < reply.len(),
                Err(error) => error == Errno::AGAIN,
            };
            if full {
                self.service.fail(rank, format!("rank {rank} sends PMI-1 requests without reading the replies"));
                self.close(rank);
            }
        }
    }

    fn close(&mut self, rank: u32) {
        if let Some(link) = self.links.remove(&rank) {
            // A child that is between fork and exec holds a copy, which would keep the entry alive.
            let _ = epoll::delete(&self.readable, &link.channel);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::{BufRead, BufReader, Write};
    use std::task::Waker;

    use super::*;

    fn attached() -> (Server, File) {
        let mut server = Server::start(Arc::new(World::example(&[0], 0))).unwrap();
        let rank = server.attach(0).unwrap().into();
        (server, rank)
    }

    async fn next(server: &mut Server) -> Event {
        std::future::poll_fn(|context| server.poll_event(context)).await
    }

    #[tokio::test]
    async fn an_abort_is_ready_as_soon_as_its_rank_has_gone() {
        let (mut server, mut rank) = attached();
        let context = &mut Context::from_waker(Waker::noop());
        assert_eq!(server.poll_event(context), Poll::Pending);
        rank.write_all(b"cmd=abort exitcode=7\n").unwrap();
        drop(rank);
        assert_eq!(server.poll_event(context), Poll::Ready(Event::Aborted { rank: 0, code: 7, message: None }));
        assert_eq!(server.poll_event(context), Poll::Pending);
        assert!(server.links.is_empty());
    }

    #[tokio::test]
    async fn a_channel_outlives_a_programs_shutdown() {
        let (mut server, mut rank) = attached();
        for _ in 0..2 {
            rank.write_all(b"cmd=finalize\n").unwrap();
            assert_eq!(next(&mut server).await, Event::Finalized { rank: 0 });
            assert_eq!(BufReader::new(&rank).lines().next().unwrap().unwrap(), "cmd=finalize_ack");
            let _ = rustix::net::shutdown(&rank, rustix::net::Shutdown::Both);
        }
    }

    #[tokio::test]
    async fn stray_output_is_quoted_in_the_failure() {
        let (mut server, mut rank) = attached();
        rank.write_all(b"epoch 1\x1b[0m\n").unwrap();
        let Event::Failed { message, .. } = next(&mut server).await else { panic!() };
        assert!(message.starts_with(r#"rank 0 wrote "epoch 1\u{1b}[0m" to PMI_FD"#), "{message}");
    }
}
