//! The links to a job's agents: makes them, reads them and closes them.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use rlaunch_agent::outbox::Outbox;
use rlaunch_core::job::Event;
use rlaunch_core::wire::{Decoder, Errand, Frame, FromAgent, ToAgent};
use rlaunch_spec::JobSpec;
use rlaunch_transport::Link;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::codec::FramedRead;

use super::connect::{Connecting, connect};

/// How many `File` messages may be on their way to one host.
const FILE_WINDOW: usize = 2;

/// The sending side of one link.
#[derive(Clone)]
pub struct Recipient {
    outbox: Outbox,
    /// Closed once the host has failed.
    room: Arc<Semaphore>,
}

impl Recipient {
    /// Sends a `File` message when the host has room for it, or drops it if the host has failed.
    pub async fn send(&self, frame: Frame) {
        if let Ok(permit) = self.room.acquire().await {
            permit.forget();
            self.outbox.send_frame(frame);
        }
    }
}

/// The links to all hosts of a job.
pub struct Links {
    connecting: Connecting,
    /// For each host, whether its link is still wanted but not yet made.
    wanted: Vec<bool>,
    unmade: usize,
    first: Frame,
    open: Vec<Option<Recipient>>,
    sender: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
}

impl Links {
    /// Starts an agent on every host of `spec`. Each gets `first` as soon as it is there.
    pub fn open(spec: &JobSpec, first: ToAgent) -> Self {
        // The daemons' key reaches nodes only over SSH.
        let by_daemon = !matches!(first, ToAgent::Errand(Errand::StartDaemon { .. }));
        let (sender, events) = mpsc::channel(256);
        Self {
            connecting: connect(spec, by_daemon).chain(stream::pending()).boxed(),
            wanted: vec![true; spec.hosts.len()],
            unmade: spec.hosts.len(),
            first: Frame::new(first),
            open: vec![None; spec.hosts.len()],
            sender,
            events,
        }
    }

    /// The next thing to happen on any link. Cancel safe.
    pub async fn next(&mut self) -> Event {
        tokio::select! {
            biased;
            Some(event) = self.events.recv() => event,
            Some((host, link)) = self.connecting.next() => {
                self.unmade -= usize::from(std::mem::take(&mut self.wanted[host]));
                match link {
                    Ok(link) => self.adopt(host, link),
                    Err(reason) => Event::Closed(host, Some(reason)),
                }
            }
        }
    }

    fn adopt(&mut self, host: usize, Link { reader, writer }: Link) -> Event {
        tracing::trace!(host, "connected");
        let (outbox, room) = (Outbox::new(writer), Arc::new(Semaphore::new(FILE_WINDOW)));
        outbox.send_frame(self.first.clone());
        self.open[host] = Some(Recipient { outbox, room: room.clone() });
        let events = self.sender.clone();
        tokio::spawn(async move {
            let mut messages = FramedRead::new(reader, Decoder::<FromAgent>::default());
            let reason = loop {
                match messages.next().await {
                    Some(Ok(FromAgent::FileTaken)) => room.add_permits(1),
                    Some(Ok(message)) => {
                        if matches!(message, FromAgent::Fault(_)) {
                            room.close();
                        }
                        drop(events.send(Event::Message(host, message)).await);
                    }
                    Some(Err(error)) => break Some(error.to_string()),
                    None => break None,
                }
            };
            room.close();
            events.send(Event::Closed(host, reason)).await
        });
        Event::Connected(host)
    }

    /// Whether the link to `host` has been made and not yet closed.
    pub fn is_open(&self, host: usize) -> bool {
        self.open[host].is_some()
    }

    /// The sending sides of those of `hosts` whose links are open.
    pub fn outboxes(&self, hosts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Outbox> {
        hosts.into_iter().filter_map(|host| Some(&self.open[host].as_ref()?.outbox))
    }

    /// The same for files.
    pub fn recipients(&self, hosts: impl IntoIterator<Item = usize>) -> Vec<Recipient> {
        hosts.into_iter().filter_map(|host| self.open[host].clone()).collect()
    }

    /// Sends `message` to `hosts`, encoded once.
    pub fn send(&self, hosts: impl IntoIterator<Item = usize>, message: ToAgent) {
        let frame = Frame::new(message);
        self.outboxes(hosts).for_each(|outbox| outbox.send_frame(frame.clone()));
    }

    /// Closes the input of a host's agent, or gives up connecting to it.
    pub fn close(&mut self, host: usize) {
        self.open[host] = None;
        if std::mem::take(&mut self.wanted[host]) {
            self.unmade -= 1;
            if self.unmade == 0 {
                self.connecting = stream::pending().boxed();
            }
        }
    }
}
