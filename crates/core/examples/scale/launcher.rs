//! The launcher's side: a job, and for each link a read buffer and a queue of shared frames.

use std::time::{Duration, Instant};

use bytes::BytesMut;
use rlaunch_core::job::{Action, Event, Job};
use rlaunch_core::wire::{Decoder, Frame, FromAgent, Setup, ToAgent};
use rlaunch_spec::JobSpec;
use rustix::time::{ClockId, clock_gettime};
use tokio_util::codec::Decoder as _;

use crate::Result;

/// What `FramedRead` starts with.
const READ_BUFFER: usize = 8 << 10;

/// What the launcher has spent. `encoded` counts a broadcast once, and `sent` once for each link.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: Duration,
    pub received: usize,
    pub encoded: usize,
    pub sent: usize,
}

#[derive(Default)]
struct Link {
    buffer: BytesMut,
    decoder: Decoder<FromAgent>,
    queue: Vec<Frame>,
    closing: bool,
}

pub struct Launcher<'a> {
    pub job: Job<'a>,
    pub cost: Cost,
    links: Vec<Link>,
}

impl<'a> Launcher<'a> {
    /// Connects to every host, and sends it a setup with 4 kB of variables.
    pub fn connect(spec: &'a JobSpec) -> Self {
        let links = spec.hosts.iter().map(|_| Link { buffer: BytesMut::with_capacity(READ_BUFFER), ..Link::default() });
        let mut launcher = Self { job: Job::new(spec, Instant::now()), cost: Cost::default(), links: links.collect() };
        let environment = (0..64).map(|number| (format!("VARIABLE_{number}").into(), "x".repeat(50).into())).collect();
        launcher.timed(|launcher| {
            launcher.send(0..spec.hosts.len(), ToAgent::Setup(Box::new(Setup { environment, ..Setup::default() })));
            (0..spec.hosts.len()).for_each(|host| launcher.tell(Event::Connected(host)));
        });
        launcher
    }

    /// What waits to go to `host`.
    pub fn take_frames(&mut self, host: usize) -> Vec<Frame> {
        std::mem::take(&mut self.links[host].queue)
    }

    /// Takes in bytes from `host`, a read's worth at a time.
    pub fn receive(&mut self, host: usize, bytes: &[u8]) -> Result<()> {
        self.cost.received += bytes.len();
        bytes.chunks(READ_BUFFER).try_for_each(|read| self.timed(|launcher| launcher.read(host, read)))
    }

    /// Ends the links that the job has closed, and tells whether there were any.
    pub fn end_closed_links(&mut self) -> bool {
        let closed: Vec<_> =
            (0..self.links.len()).filter(|&host| std::mem::take(&mut self.links[host].closing)).collect();
        self.timed(|launcher| closed.iter().for_each(|&host| launcher.tell(Event::Closed(host, None))));
        !closed.is_empty()
    }

    fn read(&mut self, host: usize, bytes: &[u8]) -> Result<()> {
        self.links[host].buffer.extend_from_slice(bytes);
        loop {
            let Link { buffer, decoder, .. } = &mut self.links[host];
            let Some(message) = decoder.decode(buffer)? else { return Ok(()) };
            self.tell(Event::Message(host, message));
        }
    }

    fn tell(&mut self, event: Event) {
        self.job.handle(Instant::now(), event);
        while let Some(action) = self.job.poll() {
            match action {
                Action::Send(hosts, message) => self.send(hosts, message),
                Action::Close(host) => self.links[host].closing = true,
                Action::Planned => self.job.handle(Instant::now(), Event::Approved),
                _ => {}
            }
        }
    }

    fn send(&mut self, hosts: impl IntoIterator<Item = usize>, message: ToAgent) {
        let frame = Frame::new(message);
        self.cost.encoded += frame.size();
        for host in hosts {
            self.cost.sent += frame.size();
            self.links[host].queue.push(frame.clone());
        }
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let start = cpu_time();
        let result = work(self);
        self.cost.cpu += cpu_time() - start;
        result
    }
}
