//! The links to a job's agents: makes them, reads them and closes them.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use rlaunch_agent::outbox::Outbox;
use rlaunch_core::job::Event;
use rlaunch_core::wire::{Decoder, Frame, FromAgent, GREETING, Setup, ToAgent};
use rlaunch_spec::{JobSpec, Transport};
use rlaunch_transport::{ConnectError, Link, Settings, SshClient, Target};
use tokio::sync::mpsc;
use tokio_util::codec::FramedRead;

/// The links to all hosts of a job.
pub struct Links {
    connecting: BoxStream<'static, (usize, Result<Link, ConnectError>)>,
    /// For each host, whether its link is still wanted but not yet made.
    wanted: Vec<bool>,
    unmade: usize,
    setup: Frame,
    outboxes: Vec<Option<Outbox>>,
    sender: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
}

impl Links {
    /// Starts an agent on every host of `spec`. Each gets `setup` as soon as it is there.
    pub fn open(spec: &JobSpec, setup: Setup) -> Self {
        let targets =
            spec.hosts.iter().map(|host| Target { name: host.name.clone(), user: host.user.clone(), port: host.port });
        let settings = Settings {
            greeting: GREETING,
            client: match spec.transport {
                Transport::Ssh => SshClient::BuiltIn,
                Transport::Openssh => SshClient::System,
                Transport::Auto | Transport::Slurm | Transport::Daemon => SshClient::Auto,
            },
            ssh_options: spec.ssh_options.clone(),
            connect_timeout: spec.lifetime.connect_timeout,
            quiet: spec.verbosity < 0,
        };
        let (sender, events) = mpsc::channel(256);
        Self {
            connecting: rlaunch_transport::connect(targets.collect(), settings).chain(stream::pending()).boxed(),
            wanted: vec![true; spec.hosts.len()],
            unmade: spec.hosts.len(),
            setup: Frame::new(ToAgent::Setup(Box::new(setup))),
            outboxes: vec![None; spec.hosts.len()],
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
                    Err(error) => Event::Closed(host, Some(error.to_string())),
                }
            }
        }
    }

    fn adopt(&mut self, host: usize, Link { reader, writer }: Link) -> Event {
        tracing::trace!(host, "connected");
        self.outboxes[host].insert(Outbox::new(writer)).send_frame(self.setup.clone());
        let events = self.sender.clone();
        tokio::spawn(async move {
            let mut messages = FramedRead::new(reader, Decoder::<FromAgent>::default());
            let reason = loop {
                match messages.next().await {
                    Some(Ok(message)) => drop(events.send(Event::Message(host, message)).await),
                    Some(Err(error)) => break Some(error.to_string()),
                    None => break None,
                }
            };
            events.send(Event::Closed(host, reason)).await
        });
        Event::Connected(host)
    }

    /// The sending sides of those of `hosts` whose links are open.
    pub fn outboxes(&self, hosts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Outbox> {
        hosts.into_iter().filter_map(|host| self.outboxes[host].as_ref())
    }

    /// Sends `message` to `hosts`, encoded once.
    pub fn send(&self, hosts: impl IntoIterator<Item = usize>, message: ToAgent) {
        let frame = Frame::new(message);
        self.outboxes(hosts).for_each(|outbox| outbox.send_frame(frame.clone()));
    }

    /// Closes the input of a host's agent, or gives up connecting to it.
    pub fn close(&mut self, host: usize) {
        self.outboxes[host] = None;
        if std::mem::take(&mut self.wanted[host]) {
            self.unmade -= 1;
            if self.unmade == 0 {
                self.connecting = stream::pending().boxed();
            }
        }
    }
}
